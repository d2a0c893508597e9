"""The code map's entries: what each reason, signal, state and finding means."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from diagtui_core.wording.language import _, pgettext

SHARED_CODES = Path(__file__).with_name("codes.toml")
# The fields that the catalogue holds, and the context in which it does.
WORDED, CONTEXT = ("kind", "meaning", "produced_by", "lands_in", "look_at"), "code map"


class Code(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    kind: str
    meaning: str
    produced_by: str
    lands_in: str
    look_at: str
    format: str

    def translated(self) -> "Code":
        return replace(self, **{name: pgettext(CONTEXT, getattr(self, name)) for name in WORDED})

    @property
    def whereabouts(self) -> list[tuple[str, str]]:
        labels = (_("comes from"), _("shown in"), _("look at"))
        return list(zip(labels, (self.produced_by, self.lands_in, self.look_at), strict=True))


def read_codes(path: Path, owner: str) -> Iterator[Code]:
    for code, fields in msgspec.toml.decode(path.read_bytes()).items():
        yield msgspec.convert({"code": code, "format": owner, **fields}, Code)
