"""Pairs the begin and the end of each operation, as the verifier does."""

from collections.abc import Hashable

from msgspec import Struct

from diagtui_core import limits
from diagtui_core.errors import check_room
from diagtui_core.formats.observation.faults import ErrorGroup
from diagtui_core.formats.observation.javascript import ABSENT, Record, as_key, identity, is_integer
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.redaction import plain_name

_TOO_MANY = N_("more than {limit:,} operations open at once")


class Begin(Struct, gc=False):
    op: int | str
    stage: Hashable
    session: Hashable
    line: int
    # Its place in the history. A refused record has none.
    position: int | None = None


class Pairing:
    def __init__(self) -> None:
        self.open: dict[Hashable, Begin] = {}
        self.errors = ErrorGroup()

    def take(self, record: Record, phase: object, line: int) -> tuple[Begin | None, Begin | None]:
        """The begin that this boundary closes or replaces, and the one that it opens."""
        if phase not in ("begin", "end"):
            return None, None
        value = record.get("op", ABSENT)
        key: Hashable
        op: int | str
        if is_integer(value):
            key = op = int(value)
        else:
            # The verifier repeats a refused `op` in its codes. We do so only if it is no more than a name.
            key, op = identity(value), plain_name(value) if isinstance(value, str) else as_key(value)
        stage, session = identity(record.get("stage", ABSENT)), identity(record.get("session", ABSENT))
        if phase == "begin":
            if earlier := self.open.get(key):
                self.errors.add("op", op, "duplicate_begin", line, _("an operation begins a second time"))
            else:
                check_room(len(self.open), limits.OPEN_OPERATIONS, _(_TOO_MANY))
            opened = self.open[key] = Begin(op, stage, session, line)
            return earlier, opened
        begin = self.open.pop(key, None)
        if begin is None:
            self.errors.add("op", op, "end_without_begin", line, _("an operation ends that never began"))
            return None, None
        if begin.stage != stage:
            self.errors.add("op", op, "stage_mismatch", line, _("an operation ends in another stage"))
        if begin.session != session:
            self.errors.add("op", op, "session_mismatch", line, _("an operation ends in another session"))
        return begin, None
