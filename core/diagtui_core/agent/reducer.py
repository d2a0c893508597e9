"""Folds acts into a track for each agent, and lets the rules follow along."""

from collections.abc import Callable
from typing import Any

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Noted, TurnEnded
from diagtui_core.agent.rules import RULES, clock, stall
from diagtui_core.agent.state import Knows, Track
from diagtui_core.evidence import Thresholds
from diagtui_core.timeline.fold import Branch

Step = Callable[[Track, Any], object]

_EFFECTS: dict[type[Act], Step] = {
    acts.TurnBegan: Track.begin_turn,
    acts.TurnEnded: Track.end_turn,
    acts.Prompted: Track.prompt,
    acts.ModelAsked: Track.ask_model,
    acts.ModelAnswered: Track.take_answer,
    acts.Retried: Track.retry,
    acts.Charged: Track.charge,
    acts.CallBegan: Track.begin_call,
    acts.CallStarted: Track.start_call,
    acts.CallEnded: Track.end_call,
    acts.PersonAsked: Track.ask_person,
    acts.PersonAnswered: Track.start_call,
    acts.ChildStarted: Track.start_child,
    acts.ChildEnded: Track.end_child,
    acts.JobStarted: Track.start_job,
    acts.JobEnded: Track.end_job,
    acts.Resumed: Track.resume,
    acts.Closed: Track.resume,
    acts.Gauged: Track.gauge,
}
# What shows that a turn went on after all, and what shows that it had ended.
_GOES_ON = {
    acts.TurnEnded,
    acts.ModelAsked,
    acts.ModelAnswered,
    acts.ModelWrote,
    acts.Retried,
    acts.CallBegan,
}
_BEGINS_ANEW = {acts.TurnBegan, acts.Resumed, acts.Closed}
_PROGRESS = (_GOES_ON - {acts.Retried}) | {
    *(acts.TurnBegan, acts.CallStarted, acts.CallEnded, acts.PersonAsked, acts.PersonAnswered, acts.Compacted)
}
# For each kind of act: whether it is progress, whether it begins anew, and all that it sets going.
_HANDLING: dict[type[Act], tuple[bool, bool, tuple[Step, ...]]] = {
    kind: (
        kind in _PROGRESS,
        kind in _BEGINS_ANEW,
        (
            *(rule.before[kind] for rule in RULES if kind in rule.before),
            *([_EFFECTS[kind]] if kind in _EFFECTS else []),
            *(rule.after[kind] for rule in RULES if kind in rule.after),
        ),
    )
    for kind in acts.KINDS
}
# A copy of a track takes about as much memory as this many events do.
_EVENTS_PER_COPY = 64


def take(track: Track, act: Any) -> None:
    """Takes any act, and costs the same however long the track is."""
    kind, time, line = type(act), act.time, act.line
    if not track.first_time:
        track.first_time, track.first_line = time, track.first_line or line
    track.last_time, track.last_line = time or track.last_time, line
    if kind is Noted:
        return
    progress, begins_anew, steps = _HANDLING[kind]
    if track.tentative_end:
        if begins_anew:
            _confirm_end(track)
        elif kind in _GOES_ON:
            track.tentative_end = None
    if kind is TurnEnded and act.tentative:
        # A failure that may be tried again is no progress.
        progress, steps = not act.doubt, (_hold_end,)
    track.serial += 1
    if time:
        if time < track.stamp:
            clock.stepped_back(track, act)
            stall.take_back(track, act)
        if time != track.stamp:
            # Nobody worked between a death and the next process's first word.
            track.pass_time(time, begins_anew)
        track.stamp_before, track.stamp, track.stamp_line = track.stamp, time, line
        if time - track.alive_at >= track.stall_micros and progress and track.turn:
            stall.ended(track, act)
    for step in steps:
        step(track, act)
    if progress:
        track.alive_at, track.alive_line = track.stamp, line
        track.alive_mark = (track.serial, track.spent.model_time, track.spent.tool_time)


def settled(track: Track, as_of: int) -> Track:
    """As it stands if nothing more is written."""
    if (end := track.tentative_end) and not end.time <= as_of < end.time + end.doubt:
        track = track.copy()
        track.turns = Branch(track.turns)
        _confirm_end(track)
    return track


def _hold_end(track: Track, end: TurnEnded) -> None:
    track.tentative_end = end


def _confirm_end(track: Track) -> None:
    end, track.tentative_end = track.tentative_end, None
    for step in _HANDLING[TurnEnded][2]:
        step(track, end)


class Run:
    """A fold's state. A copy shares each track until one side writes to it."""

    def __init__(self, knows: Knows, thresholds: Thresholds) -> None:
        self._knows, self._thresholds = knows, thresholds
        self.tracks: dict[str, Track] = {}
        self.latest: str | None = None
        self._own: set[str] = set()
        self._copied = 0

    def copy(self) -> "Run":
        twin = Run(self._knows, self._thresholds)
        twin.tracks, twin.latest = self.tracks.copy(), self.latest
        self._own, self._copied = set(), 0
        return twin

    def copy_worth(self) -> int:
        """A new track is held either way, and each costs a copy of the run its entry."""
        return self._copied * _EVENTS_PER_COPY + len(self.tracks)

    def track(self, name: str) -> Track:
        """The one to give the next acts of this agent to."""
        if name not in self._own:
            self._own.add(name)
            shared = self.tracks.get(name)
            self._copied += shared is not None
            self.tracks[name] = shared.copy() if shared else Track(name, self._knows, self._thresholds)
        self.latest = name
        return self.tracks[name]
