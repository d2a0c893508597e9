"""A session log's acts as a history: a row for each, and the acts themselves packed away in pages."""

from array import array
from functools import lru_cache

import msgspec

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role
from diagtui_core.agent.calls import CallTable
from diagtui_core.agent.event_words import event_words
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import Event, History, Label, Mark
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

_PAGE = 1024
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[acts.AnyAct]).decode
_unpack_recent = lru_cache(maxsize=4)(_unpack)
# So many events before a step back in time can be strays, and are pulled back into line.
_STRAYS = 16
_NAMED_LABELS = 10_000
# Replay steps through a log without times at this pace.
_STAND_IN_STEP = SECOND // 10
_UNKNOWN_CALL = ("", False, Role.OTHER, False)

_PLAIN_LABELS: dict[type[Act], Label] = {
    acts.Ignored: Label("noted", tone=Tone.MUTED, routine=True),
    acts.TurnStarted: Label("turn_started", tone=Tone.ACTIVE, mark=Mark.TURN),
    acts.UnknownRecord: Label("unknown_record", tone=Tone.MUTED, routine=True),
    acts.Scheduled: Label("scheduled"),
    acts.WakeupSet: Label("wakeup_set", tone=Tone.MUTED, routine=True),
    acts.WakeupCleared: Label("wakeup_cleared", tone=Tone.MUTED, routine=True),
    acts.Progressed: Label("progress", tone=Tone.MUTED, phase=Tone.ACCENT, routine=True),
    acts.InChild: Label("subagent_progress", tone=Tone.MUTED, phase=Tone.ACCENT, routine=True),
    acts.Prompted: Label("user_message"),
    acts.ModelAsked: Label("model_asked", tone=Tone.MUTED, routine=True),
    acts.ModelAnswered: Label("model_answered", tone=Tone.MUTED, routine=True),
    acts.ModelWrote: Label("model_wrote", tone=Tone.MUTED, routine=True),
    acts.TokensUsed: Label("tokens", tone=Tone.MUTED, routine=True),
    acts.Billed: Label("cost", tone=Tone.MUTED, routine=True),
    acts.MetricsUpdated: Label("gauges", tone=Tone.MUTED, routine=True),
    acts.CallsHidden: Label("tools_running", tone=Tone.MUTED, phase=Tone.ACCENT, routine=True),
    acts.CallRunning: Label("tool_started", tone=Tone.MUTED, phase=Tone.ACCENT, routine=True),
    acts.PersonAnswered: Label("person_answered"),
    acts.Compacted: Label("compacted", tone=Tone.INFO, mark=Mark.COMPACTION),
    acts.JobStarted: Label("job_started"),
    acts.JobEnded: Label("job_ended"),
    acts.Resumed: Label("session_resumed", tone=Tone.INFO, phase=Tone.MUTED, mark=Mark.RESTART),
    acts.Inherited: Label("history_inherited", tone=Tone.INFO, phase=Tone.MUTED, mark=Mark.RESTART),
    acts.Closed: Label("session_closed", phase=Tone.MUTED),
}


class ActHistory(History[Label]):
    def __init__(self, *, timed: bool = True) -> None:
        super().__init__(timed=timed)
        # For a log without times. 0 for an act that was there before we looked.
        self._arrivals = array("q")
        self.add_owner("")
        self._pages: list[bytes] = []
        self._fresh: list[Act] = []
        self._plain = {kind: self._id_of(label) for kind, label in _PLAIN_LABELS.items()}
        self._known: dict[tuple[object, ...], int] = {}

    def extend(self, new: list[Act]) -> None:
        """`labels`, `turns` and `steps` are the fold's to fill."""
        self.owners.frombytes(bytes(self.owners.itemsize * len(new)))
        self.lines.fromlist([act.line for act in new])
        times = [act.time for act in new]
        if not self.timed:
            self._arrivals.fromlist(times)
            self.times.extend(n * _STAND_IN_STEP for n in range(len(self), len(self._arrivals)))
        elif times == sorted(times) and times[0] >= (self.times[-1] if self.times else 0) > 0:
            self.times.fromlist(times)
        else:
            for time in times:
                self._append_time(time)
        self._fresh += new

    def event(self, position: int) -> Event:
        event = super().event(position)
        return event if self.timed else msgspec.structs.replace(event, time=self._arrivals[position] or None)

    def acts(self, start: int, stop: int) -> list[Act]:
        first, packed = start // _PAGE, len(self._pages)
        found: list[Act] = []
        for page in self._pages[first : -(-stop // _PAGE)]:
            found += _unpack(page)
        origin = min(first, packed) * _PAGE
        if stop > packed * _PAGE:
            found += self._fresh
        return found[start - origin : stop - origin]

    def act_at(self, position: int) -> Act:
        page, index = divmod(position, _PAGE)
        if page < len(self._pages):
            return _unpack_recent(self._pages[page])[index]
        return self._fresh[position - len(self._pages) * _PAGE]

    def pack(self) -> None:
        while len(self._fresh) >= _PAGE:
            self._pages.append(_pack(self._fresh[:_PAGE]))
            del self._fresh[:_PAGE]

    def _append_time(self, time: int) -> None:
        """Replay needs times that never decrease, and one wrong time must not hold up all that follow."""
        times = self.times
        last = times[-1] if times else 0
        if time and not last:
            times[:] = type(times)("q", [time]) * len(times)
        elif time and last - time >= 60 * SECOND:
            start = self.count_until(time)
            if 0 < start >= len(times) - _STRAYS:
                times[start:] = type(times)("q", [time]) * (len(times) - start)
                last = time
        times.append(max(time, last))

    def label_of(self, act: Act, calls: CallTable) -> int:
        """For the act that was applied last."""
        key: tuple[object, ...]
        if (plain := self._plain.get(type(act))) is not None:
            return plain
        if isinstance(act, acts.CallRequested):
            key = call = (act.tool, act.inner, act.role, False)
        elif isinstance(act, acts.CallEnded):
            call = (
                (last.tool, last.inner, last.role, calls.script_failed)
                if (last := calls.last)
                else _UNKNOWN_CALL
            )
            key = (call, act.outcome, act.exit_code, act.code)
        else:
            return self._id_of(_rare_label(act))
        known = self._known.get(key)
        if known is None:
            known = self._id_of(_call_label(*call, act))
            if len(self._known) < _NAMED_LABELS:
                self._known[key] = known
        return known

    def _id_of(self, label: Label) -> int:
        """The model chooses names, so there may be no end to them."""
        if len(self.label_table) >= _NAMED_LABELS:
            label = msgspec.structs.replace(label, name=_("(others)") if label.name else "", note="")
        return self.label_id(msgspec.structs.replace(label, reads_as=event_words(label.kind)))


def _call_label(
    tool: str, inner: bool, role: Role, inner_failed: bool, act: acts.CallRequested | acts.CallEnded
) -> Label:
    """A script's own calls say more than it does, so it is routine unless it alone fails."""
    script = role is Role.SCRIPT
    if isinstance(act, acts.CallRequested):
        note = "waits" if role in acts.POLLS else ""
        return Label("tool_called", tool, note, Tone.ACCENT, Tone.ACCENT, routine=script, inner=inner)
    if act.outcome is Outcome.FAILED and not (script and inner_failed):
        note = f"exit {act.exit_code}" if act.exit_code is not None else f"error {act.code}".strip()
        return Label("tool_completed", tool, note, Tone.WARNING, mark=Mark.WARNING, inner=inner)
    return Label("tool_completed", tool, act.outcome.value, routine=script, inner=inner)


def _rare_label(act: Act) -> Label:
    match act:
        case acts.TurnEnded(how=Ending.COMPLETED | Ending.UNKNOWN):
            return Label(
                "turn_ended", note=act.how.value, tone=Tone.OK, phase=Tone.MUTED, routine=act.tentative
            )
        case acts.TurnEnded(how=Ending.FAILED | Ending.KILLED):
            return Label(
                "turn_ended", "", f"{act.how.value} {act.code}".strip(), Tone.ERROR, Tone.ERROR, Mark.ERROR
            )
        case acts.TurnEnded(by_person=True):
            return Label("turn_ended", note="interrupted", phase=Tone.MUTED)
        case acts.TurnEnded():
            return Label("turn_ended", "", act.how.value, Tone.WARNING, Tone.MUTED, Mark.WARNING)
        case acts.PersonAsked():
            note = "approval" if act.approval else "question"
            return Label("person_asked", act.tool, note, Tone.WARNING, Tone.WARNING, Mark.WAIT)
        case acts.ChildStarted():
            return Label("subagent_started", plain_name(act.child)[-8:], tone=Tone.INFO)
        case acts.ChildEnded():
            return Label("subagent_ended", plain_name(act.child)[-8:], tone=Tone.INFO)
        case acts.GoalChanged(blocked=False):
            return Label("goal_changed")
        case acts.GoalChanged():
            return Label("goal_changed", "", "blocked", Tone.WARNING, mark=Mark.WAIT)
        case acts.Retried():
            return Label("model_retried", "", act.code, Tone.WARNING, mark=Mark.WARNING)
        case acts.ErrorReported():
            return Label("agent_error", "", act.code, Tone.ERROR, mark=Mark.ERROR)
        case acts.DamageFound():
            return Label(act.code, tone=Tone.WARNING, mark=Mark.WARNING)
    raise TypeError(type(act))
