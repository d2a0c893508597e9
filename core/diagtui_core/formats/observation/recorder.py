"""Turns checked records into events."""

from typing import Any

from diagtui_core import limits
from diagtui_core.formats.observation import shapes
from diagtui_core.formats.observation.durations import SlowDetector
from diagtui_core.formats.observation.javascript import Record, is_number
from diagtui_core.formats.observation.pairing import Begin
from diagtui_core.formats.observation.rules import TIMESTAMP, Refusal
from diagtui_core.formats.observation.run_history import NOWHERE, RunHistory
from diagtui_core.formats.observation.sessions import PROCESS, PiSessions
from diagtui_core.formats.observation.shapes import NAMING_FIELDS
from diagtui_core.timeline.history import NO_NUMBER, Mark

# A failure record follows the operation that caused it within a few records.
NEARBY = 8
_KNOWN_SHAPES = 10_000
_LONGEST_MS = 10**12
# A timer may fire a little before the clock that measures the duration gets there.
_TIMEOUT_SHARE = 0.98


class Recorder:
    def __init__(self, slow_factor: float, *, allowlisted: bool) -> None:
        self.history = RunHistory(allowlisted=allowlisted)
        self.sessions = PiSessions(self.history)
        self._slow_detector = SlowDetector(slow_factor)
        self._labels: dict[tuple[Any, ...], int] = {}
        self._prompt = NO_NUMBER
        self._last_end = self._last_bad_end = NOWHERE

    def add(
        self, record: Record, text: bytes, line: int, offset: int, closed: Begin | None, opened: Begin | None
    ) -> None:
        history, data = self.history, record["data"]
        begun = _position_of(closed)
        label = self._label(record, None if opened or begun == NOWHERE else history.labels[begun], len(text))
        shape = history.label_table[label]
        kind, amount, earlier = shape.kind, 0, begun
        if opened:
            amount = _micros(data.get("timeoutMs"))
            opened.position = len(history)
            if shape.mark is Mark.TURN:
                self._prompt = max(self._prompt, 0) + 1
        elif kind == "end":
            amount = _micros(data.get("durationMs"))
            label = self._judge_duration(label, begun, amount)
        elif kind == "failure":
            blamed = self._last_bad_end != NOWHERE and len(history) - self._last_bad_end <= NEARBY
            earlier = self._last_bad_end if blamed else self._last_end
        time = history.place_in_time(record["ts"])
        owner = self.sessions.owner(record["session"], line, time)
        history.append(time, line, offset, label, owner, self._prompt, int(record.get("op", NO_NUMBER)))
        self._link(amount, earlier, begun, b"" if kind == "begin" else text)

    def add_refused(
        self, record: Record, refusal: Refusal, line: int, offset: int, closed: Begin | None
    ) -> None:
        """Holds the record's place among the events, with nothing of it but its time."""
        history, ts, begun = self.history, record.get("ts"), _position_of(closed)
        if isinstance(ts, str) and TIMESTAMP.fullmatch(ts):
            time = history.place_in_time(ts)
        elif begun != NOWHERE:
            time = history.times[-1]
        else:
            # Mere rubbish, of which there may be millions of lines.
            return
        history.append(time, line, offset, history.label_id(shapes.refused(refusal)), PROCESS, self._prompt)
        self._link(0, begun, begun, b"")

    def _link(self, amount: int, earlier: int, closed: int, text: bytes) -> None:
        history = self.history
        history.amounts.append(amount)
        history.earlier.append(earlier)
        history.later.append(NOWHERE)
        if closed != NOWHERE:
            history.later[closed] = len(history) - 1
        history.kept.append(text)

    def _label(self, record: Record, begin: int | None, size: int) -> int:
        kind = record["kind"]
        key = (record["stage"], kind, begin, *map(record["data"].get, NAMING_FIELDS[kind]))
        try:
            return self._labels[key]
        except KeyError:
            worth_keeping = size <= limits.KEPT_LINE_BYTES and len(self._labels) < _KNOWN_SHAPES
        except TypeError:
            worth_keeping = False
        begin_shape = None if begin is None else self.history.label_table[begin]
        label = self.history.label_id(
            shapes.shape_of(record, begin_shape, allowlisted=self.history.allowlisted)
        )
        if worth_keeping:
            self._labels[key] = label
        return label

    def _judge_duration(self, label: int, begun: int, took: int) -> int:
        """The label of an end, now that its duration is set against its timeout and its kind."""
        plain = end = self.history.label_table[label]
        timeout = 0 if begun == NOWHERE else self.history.amounts[begun]
        usual = self._slow_detector.usual_if_slow(end.stage, end.name, begun, took, answered=end.answered)
        if usual is not None:
            end = shapes.slowed(end, usual)
        elif end.outcome in ("network_error", "aborted") and 0 < timeout * _TIMEOUT_SHARE <= took:
            end = shapes.timed_out(end)
        self._last_end = len(self.history)
        if end.mark is Mark.ERROR:
            self._last_bad_end = self._last_end
        return label if end is plain else self.history.label_id(end)


def _position_of(begin: Begin | None) -> int:
    return NOWHERE if begin is None or begin.position is None else begin.position


def _micros(ms: object) -> int:
    return int(min(ms, _LONGEST_MS) * 1000) if is_number(ms) and ms > 0 else 0
