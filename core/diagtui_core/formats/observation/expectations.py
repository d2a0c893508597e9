"""The records that an investigator expects a run to hold."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from diagtui_core.formats.observation.javascript import ABSENT, Record, identity
from diagtui_core.formats.observation.side_files import read_side_file
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import screened


class Expected(Struct, frozen=True, forbid_unknown_fields=True):
    stage: str
    data: dict[str, Any] = {}


class Expectations:
    def __init__(self, path: Path | None) -> None:
        listed = read_side_file(path, _("expected records"), list[Expected]) if path else []
        self.total = len(listed)
        # By stage, then by place in the list.
        self._unmet: dict[str, dict[int, Record]] = {}
        for place, expected in enumerate(listed, 1):
            self._unmet.setdefault(expected.stage, {})[place] = expected.data

    def offer(self, stage: object, data: Record) -> None:
        if type(stage) is str and (unmet := self._unmet.get(stage)):
            for place in [place for place, wanted in unmet.items() if _contains(data, wanted)]:
                del unmet[place]

    def missed(self) -> list[str]:
        places = sorted((place, stage) for stage, unmet in self._unmet.items() for place in unmet)
        return [f"{screened(stage)}#{place}" for place, stage in places]


def _contains(data: Record, part: Record) -> bool:
    pairs: list[tuple[Any, Any]] = [(data, part)]
    while pairs:
        found, wanted = pairs.pop()
        if isinstance(wanted, dict) and isinstance(found, dict):
            pairs += [(found.get(name, ABSENT), value) for name, value in wanted.items()]
        elif isinstance(wanted, list) and isinstance(found, list) and len(found) == len(wanted):
            pairs += zip(found, wanted, strict=True)
        elif identity(found) != identity(wanted):
            return False
    return True
