"""Turns frames into history. Of their content, only sizes and digests get past this point."""

from array import array
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, TypeVar

from diagtui_core import limits
from diagtui_core.agent.tools import UNNAMED
from diagtui_core.formats.stream.frames import TRUNCATED, Frame, canonical, is_known
from diagtui_core.formats.stream.server import code_in, notice_in
from diagtui_core.formats.stream.shapes import FINISH_REASONS, ROLES, Role, Shape, shape_of
from diagtui_core.timeline.history import NO_NUMBER, History
from diagtui_core.wording.redaction import field_name, screened

# Frames have no times, so replay steps through these stand-ins.
FRAME_MICROS = 100_000
NOT_SEEN_LIVE = -1

_NOTICE_ROLES = {"interrupted": Role.INTERRUPTION, "recovering": Role.RECOVERY, TRUNCATED: Role.TRUNCATION}
_LEAVES_STEP = ("finish-step", "finish", "abort", "[DONE]")
# More than screening looks at, and little enough to cache.
_NAME_CHARACTERS = 500
# The model and the application choose names, so there may be no end to them.
_NAMED_LABELS = 10_000
_OTHER_NAMES = "(others)"
_screened = lru_cache(maxsize=1024)(screened)
_type_name = lru_cache(maxsize=1024)(field_name)

ValueT = TypeVar("ValueT")


class FrameHistory(History[Shape]):
    """`turns` holds the number of the step."""

    def __init__(self) -> None:
        super().__init__(timed=False)
        # The hash of a tool frame's call id.
        self.calls = array("q")
        # The bytes of a text or reasoning delta, or the digest of a call's tool and input.
        self.measures = array("q")
        self.arrivals = array("q")
        self.columns += [self.calls, self.measures, self.arrivals]
        self.add_owner("")

    def arrival(self, position: int) -> int | None:
        arrived = self.arrivals[position]
        return None if arrived == NOT_SEEN_LIVE else arrived


class _Introduced(NamedTuple):
    tool: str
    # The last of the call's `tool-input-*` frames, deltas apart.
    input_frame: str


class Intake:
    def __init__(self) -> None:
        self.history = FrameHistory()
        self.arrived: int | None = None
        self._labels: dict[tuple[str, Role, str, str, bool], int] = {}
        # Results name no tool and approval responses no call, so both are looked up here.
        self._calls: dict[int, _Introduced] = {}
        self._approvals: dict[int, int] = {}
        self._steps = 0
        self._step = NO_NUMBER

    def take(self, frame: Frame, payload: bytes, line: int, offset: int) -> None:
        kind, call, measure = frame.type, 0, 0
        if kind == "text-delta" or kind == "reasoning-delta":
            label, measure = self._label(kind, ROLES[kind]), len(frame.delta.encode())
        elif kind.startswith("tool-") and kind in ROLES:
            label, call, measure = self._tool_frame(frame)
        else:
            label = self._other_frame(frame, payload)
        if kind == "start-step":
            self._step = self._steps = self._steps + 1
        history = self.history
        history.append((history.shed_count + len(history)) * FRAME_MICROS, line, offset, label, 0, self._step)
        history.calls.append(call)
        history.measures.append(measure)
        history.arrivals.append(NOT_SEEN_LIVE if self.arrived is None else self.arrived)
        if kind in _LEAVES_STEP:
            self._step = NO_NUMBER

    def _tool_frame(self, frame: Frame) -> tuple[int, int, int]:
        kind, role = frame.type, ROLES[frame.type]
        if role is Role.APPROVAL_RESPONSE:
            call = self._approvals.pop(hash(frame.approvalId), 0)
        else:
            call = hash(frame.toolCallId)
        tool, input_frame = self._calls.get(call, (UNNAMED, ""))
        note, begins, digest = "", False, 0
        if kind in ("tool-input-start", "tool-input-available", "tool-input-error"):
            begins = kind == "tool-input-start" or input_frame != "tool-input-start"
            tool = _screened(frame.toolName[:_NAME_CHARACTERS]) or UNNAMED
            _remember(self._calls, call, _Introduced(tool, kind))
            digest = 0 if kind == "tool-input-start" else _digest(frame)
        elif role is Role.TOOL_RESULT and frame.preliminary is True:
            role, note = Role.TOOL_PROGRESS, "preliminary"
        elif role is Role.TOOL_ERROR and input_frame == "tool-input-error":
            role, note = Role.TOOL_PROGRESS, "repeats the input error"
        elif role is Role.APPROVAL_REQUEST:
            _remember(self._approvals, hash(frame.approvalId), call)
            if frame.isAutomatic is True:
                role, note = Role.TOOL_PROGRESS, "automatic"
        elif role is Role.APPROVAL_RESPONSE:
            note = "approved" if frame.approved is True else "refused"
        return self._label(kind, role, tool, note, begins), call, digest

    def _other_frame(self, frame: Frame, payload: bytes) -> int:
        kind = frame.type
        if notice := notice_in(frame, payload):
            return self._label(kind.removeprefix("data-"), _NOTICE_ROLES[notice.state], note=notice.code)
        if kind.startswith("data-"):
            return self._label("data", Role.ASIDE, _type_name(kind[5:_NAME_CHARACTERS]))
        if not is_known(kind):
            return self._label("unknown", Role.UNKNOWN, _type_name(kind[:_NAME_CHARACTERS]))
        note = ""
        if kind == "error":
            note = code_in(payload)
        elif kind == "finish" and frame.finishReason is not None:
            note = frame.finishReason if frame.finishReason in FINISH_REASONS else "other"
        return self._label(kind, ROLES.get(kind, Role.ASIDE), note=note)

    def _label(self, kind: str, role: Role, name: str = "", note: str = "", begins: bool = False) -> int:
        key = (kind, role, name, note, begins)
        label = self._labels.get(key)
        if label is None:
            if name and name != _OTHER_NAMES and len(self._labels) >= _NAMED_LABELS:
                return self._label(kind, role, _OTHER_NAMES, note, begins)
            label = self._labels[key] = self.history.label_id(shape_of(*key))
        return label


def _remember(known: dict[int, ValueT], key: int, value: ValueT) -> None:
    known.pop(key, None)
    if len(known) >= limits.OPEN_CALLS:
        del known[next(iter(known))]
    known[key] = value


def _digest(frame: Frame) -> int:
    digest = blake2b(frame.toolName.encode() + b"\0" + canonical(frame.input), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)
