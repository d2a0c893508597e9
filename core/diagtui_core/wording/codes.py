"""The code map: one table of every reason, signal and finding, gathered from each folder's codes.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path

import msgspec


class Code(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    kind: str
    meaning: str
    produced_by: str
    lands_in: str
    look_at: str
    format: str

    @property
    def whereabouts(self) -> list[tuple[str, str]]:
        return [("comes from", self.produced_by), ("lands in", self.lands_in), ("look at", self.look_at)]


@cache
def code_map() -> dict[str, Code]:
    root = Path(__file__).parent
    entries = {}
    for path in (root / "codes.toml", *sorted(root.parent.glob("formats/*/codes.toml"))):
        owner = "any" if path.parent == root else path.parent.name
        for code, fields in tomllib.loads(path.read_text("utf-8")).items():
            entries[code] = msgspec.convert({"code": code, "format": owner, **fields}, Code)
    return entries


def look_up(code: str) -> Code | None:
    """Finds `record_9_seq` too: a number within a code is written N in the map."""
    return code_map().get(code) or code_map().get(re.sub(r"_\d+_", "_N_", code))
