"""Turns checked records into events."""

from typing import Any, NamedTuple

from diagtui_core.formats.observation import shapes
from diagtui_core.formats.observation.bounds import KEPT_LINE_BYTES
from diagtui_core.formats.observation.durations import SlowDetector
from diagtui_core.formats.observation.javascript import Record, is_number
from diagtui_core.formats.observation.pairing import Begin
from diagtui_core.formats.observation.rules import TIMESTAMP, Refusal
from diagtui_core.formats.observation.run_history import NOWHERE, RunHistory
from diagtui_core.formats.observation.sessions import PROCESS, PiSessions
from diagtui_core.formats.observation.shapes import NAMING_FIELDS, RecordRole
from diagtui_core.timeline.history import NO_NUMBER, Mark

# A failure record follows the operation that caused it within a few records.
NEARBY = 8
_KNOWN_SHAPES = 10_000
_LONGEST_MS = 10**12
# A timer may fire a little before the clock that measures the duration gets there.
_TIMEOUT_SHARE = 0.98


class BeginInfo(NamedTuple):
    """What an end needs to know of its begin."""

    position: int
    label: int | None
    timeout: int


_NO_OPENING = BeginInfo(NOWHERE, None, 0)


class Recorder:
    def __init__(self, slow_factor: float, *, allowlisted: bool, keep_lines: bool) -> None:
        self.history = RunHistory()
        self.sessions = PiSessions(self.history)
        self._allowlisted = allowlisted
        self._keep_lines = keep_lines
        self._slow_detector = SlowDetector(slow_factor)
        self._labels: dict[tuple[Any, ...], int] = {}
        self._prompt = NO_NUMBER
        self._last_end = self._last_bad_end = NOWHERE

    def add(
        self, record: Record, text: bytes, line: int, offset: int, closed: Begin | None, opened: Begin | None
    ) -> None:
        history, data = self.history, record["data"]
        opening = _opening_of(closed)
        label = self._label(record, None if opened else opening.label, len(text))
        shape = history.label_table[label]
        role, amount, earlier = shape.role, 0, opening.position
        if opened:
            amount = _micros(data.get("timeoutMs"))
            opened.token = BeginInfo(len(history), label, amount)
            if shape.mark is Mark.TURN:
                self._prompt = max(self._prompt, 0) + 1
        elif role is RecordRole.END:
            amount = _micros(data.get("durationMs"))
            label = self._judge_duration(label, opening, amount)
        elif role is RecordRole.FAILURE:
            blamed = self._last_bad_end != NOWHERE and len(history) - self._last_bad_end <= NEARBY
            earlier = self._last_bad_end if blamed else self._last_end
        time = history.place_in_time(record["ts"])
        owner = self.sessions.owner(record["session"], line, time)
        history.append(time, line, offset, label, owner, self._prompt, int(record.get("op", NO_NUMBER)))
        self._link(amount, earlier, opening, b"" if role is RecordRole.BEGIN else text)

    def add_refused(
        self, record: Record, refusal: Refusal, line: int, offset: int, closed: Begin | None
    ) -> None:
        """Holds the record's place among the events, with nothing of it but its time."""
        history, ts, opening = self.history, record.get("ts"), _opening_of(closed)
        if isinstance(ts, str) and TIMESTAMP.fullmatch(ts):
            time = history.place_in_time(ts)
        elif opening is not _NO_OPENING:
            time = history.times[-1]
        else:
            # Mere rubbish, of which there may be millions of lines.
            return
        history.append(time, line, offset, history.label_id(shapes.refused(refusal)), PROCESS, self._prompt)
        self._link(0, opening.position, opening, b"")

    def _link(self, amount: int, earlier: int, closed: BeginInfo, text: bytes) -> None:
        history = self.history
        history.amounts.append(amount)
        history.earlier.append(earlier)
        history.later.append(NOWHERE)
        if closed.position != NOWHERE:
            history.later[closed.position] = len(history) - 1
        history.kept.append(text if self._keep_lines else b"")

    def _label(self, record: Record, begin: int | None, size: int) -> int:
        kind = record["kind"]
        key = (record["stage"], kind, begin, *map(record["data"].get, NAMING_FIELDS[kind]))
        try:
            return self._labels[key]
        except KeyError:
            worth_keeping = size <= KEPT_LINE_BYTES and len(self._labels) < _KNOWN_SHAPES
        except TypeError:
            worth_keeping = False
        begin_shape = None if begin is None else self.history.label_table[begin]
        label = self.history.label_id(shapes.shape_of(record, begin_shape, allowlisted=self._allowlisted))
        if worth_keeping:
            self._labels[key] = label
        return label

    def _judge_duration(self, label: int, opening: BeginInfo, took: int) -> int:
        """The label of an end, now that its duration is set against its timeout and its kind."""
        plain = end = self.history.label_table[label]
        usual = self._slow_detector.usual_if_slow(
            end.stage, end.name, opening.position, took, answered=end.answered
        )
        if usual is not None:
            end = shapes.slowed(end, usual)
        elif end.outcome in ("network_error", "aborted") and 0 < opening.timeout * _TIMEOUT_SHARE <= took:
            end = shapes.timed_out(end)
        self._last_end = len(self.history)
        if end.mark is Mark.ERROR:
            self._last_bad_end = self._last_end
        return label if end is plain else self.history.label_id(end)


def _opening_of(begin: Begin | None) -> BeginInfo:
    return begin.token if begin and isinstance(begin.token, BeginInfo) else _NO_OPENING


def _micros(ms: object) -> int:
    return int(min(ms, _LONGEST_MS) * 1000) if is_number(ms) and ms > 0 else 0
