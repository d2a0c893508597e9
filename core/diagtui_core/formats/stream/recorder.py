"""Appends frames to a history. Of their content, only sizes and digests are kept."""

from array import array
from zlib import crc32

from msgspec import Struct, field

from diagtui_core.agent.calls import others, unnamed
from diagtui_core.agent.parsing import Pending, result_digest
from diagtui_core.formats.stream import frameworks
from diagtui_core.formats.stream.frames import GAP, TRUNCATED, Chunk, canonical, is_known
from diagtui_core.formats.stream.labels import CUES, FINISH_TONES, Cue, FrameLabel, label_of
from diagtui_core.formats.stream.notices import code_in, notice_in
from diagtui_core.timeline.history import NO_NUMBER, History
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import field_name, screened

# Frames have no times, so replay steps through these stand-ins.
FRAME_MICROS = 100_000

_NOTICE_CUES = {"interrupted": Cue.INTERRUPTION, "recovering": Cue.RECOVERY, TRUNCATED: Cue.TRUNCATION}
_LEAVES_STEP = ("finish-step", "finish", "abort", "[DONE]")
# The model and the application choose names, so there may be no end to them.
_NAMED_LABELS = 10_000


class FrameHistory(History[FrameLabel]):
    """`turns` holds the number of the step."""

    def __init__(self) -> None:
        super().__init__(timed=False)
        # The hash of the id of the frame's call or block.
        self.keys = array("q")
        # The bytes of a text or reasoning delta, or the digest of a result.
        self.measures = array("q")
        # The digest of a call's tool and of its input so far; 0 if none of that has come.
        self.inputs = array("I")
        # 0 for a frame that was there before we looked.
        self.arrivals = array("q")
        self.add_owner("")


class _KnownCall(Struct, gc=False):
    tool: str = field(default_factory=unnamed)
    # The last of the call's `tool-input-*` frames, deltas apart.
    input_frame: str = ""
    input: int = 0
    is_answer: bool = False


class FrameRecorder:
    def __init__(self) -> None:
        self.history = FrameHistory()
        self.arrived = 0
        self._labels: dict[tuple[str, Cue, str, str, bool], int] = {}
        # Results name no tool and approval responses no call, so both are looked up here.
        self._calls: Pending[int, _KnownCall] = Pending()
        self._approvals: Pending[int, int] = Pending()
        self._steps = 0
        self._step = NO_NUMBER

    def take(self, frame: Chunk, payload: bytes, line: int, offset: int) -> None:
        kind, key, measure, given = frame.type, 0, 0, 0
        if kind.startswith(("text-", "reasoning-")) and kind in CUES:
            label = self._label(kind, CUES[kind])
            key = hash((kind[0], frame.id if type(frame.id) is str else ""))
            measure = len(frame.delta.encode()) if kind.endswith("-delta") else 0
        elif kind.startswith("tool-") and kind in CUES:
            label, key, measure, given = self._tool_frame(frame)
        elif call_id := frameworks.call_awaiting_a_person(frame):
            label, key = self._label("data", Cue.APPROVAL_REQUEST, kind[5:]), hash(call_id)
        else:
            label = self._other_frame(frame, payload)
        if kind == "start-step":
            self._step = self._steps = self._steps + 1
        history = self.history
        history.append(len(history) * FRAME_MICROS, line, offset, label, 0, self._step)
        history.keys.append(key)
        history.measures.append(measure)
        history.inputs.append(given)
        history.arrivals.append(self.arrived)
        if kind in _LEAVES_STEP:
            self._step = NO_NUMBER

    def _tool_frame(self, frame: Chunk) -> tuple[int, int, int, int]:
        kind, cue, note, begins = frame.type, CUES[frame.type], "", False
        is_response = kind == "tool-approval-response"
        key = self._approvals.pop(hash(frame.approvalId), 0) if is_response else hash(frame.toolCallId)
        call = self._calls.get(key) or _KnownCall()
        if kind == "tool-input-delta":
            # A running checksum is the same however the input was cut into deltas.
            call.input = crc32(frame.inputTextDelta.encode(), call.input or crc32(call.tool.encode()))
        elif kind.startswith("tool-input"):
            if begins := kind == "tool-input-start" or call.input_frame != "tool-input-start":
                self._calls.put(key, call := _KnownCall())
            call.tool, call.input_frame = screened(frame.toolName) or unnamed(), kind
            call.is_answer |= frameworks.is_structured_answer(frame)
            if frame.input:
                call.input = crc32(canonical(frame.input), crc32(frame.toolName.encode()))
        elif cue is Cue.TOOL_RESULT and frame.preliminary is True:
            cue, note = Cue.TOOL_PROGRESS, "preliminary"
        elif cue is Cue.TOOL_RESULT and frameworks.is_failure(frame):
            cue, note = Cue.TOOL_ERROR, _("a failure")
        elif cue is Cue.TOOL_RESULT and call.is_answer:
            cue, note = Cue.TOOL_ANSWER, _("the answer")
        elif cue is Cue.TOOL_ERROR and call.input_frame == "tool-input-error":
            cue, note = Cue.TOOL_PROGRESS, _("repeats the input error")
        elif cue is Cue.APPROVAL_REQUEST:
            self._approvals.put(hash(frame.approvalId), key)
            if frame.isAutomatic is True:
                cue, note = Cue.TOOL_PROGRESS, "automatic"
        elif is_response:
            note = "approved" if frame.approved is True else "refused"
        result = 0
        if content := frame.errorText or frame.output:
            # A result may quote its call's id, which is new each time.
            result = result_digest(bytes(content).replace(b'"%b"' % str(frame.toolCallId).encode(), b""))
        return self._label(kind, cue, call.tool, note, begins), key, result, call.input

    def _other_frame(self, frame: Chunk, payload: bytes) -> int:
        kind, cue, note = frame.type, CUES.get(frame.type, Cue.ASIDE), ""
        if notice := notice_in(frame, payload):
            return self._label(kind.removeprefix("data-"), _NOTICE_CUES[notice.state], note=notice.code)
        if kind.startswith("data-"):
            cue = Cue.PART if cue is Cue.ASIDE and frame.transient is not True else cue
            return self._label("data", cue, field_name(kind[5:]))
        if kind == GAP:
            return self._label("gap", Cue.GAP)
        if not is_known(kind):
            return self._label("unknown", Cue.UNKNOWN, field_name(kind))
        if kind == "error":
            note = code_in(payload)
        elif kind == "finish" and (reason := frame.finishReason) is not None:
            note = reason if type(reason) is str and reason in FINISH_TONES else "other"
            cue = Cue.BREAK if reason in ("other", "unknown") else cue
        return self._label(kind, cue, note=note)

    def _label(self, kind: str, cue: Cue, name: str = "", note: str = "", begins: bool = False) -> int:
        key = (kind, cue, name, note, begins)
        label = self._labels.get(key)
        if label is None:
            if name and name != others() and len(self._labels) >= _NAMED_LABELS:
                return self._label(kind, cue, others(), note, begins)
            label = self._labels[key] = self.history.label_id(label_of(*key))
        return label
