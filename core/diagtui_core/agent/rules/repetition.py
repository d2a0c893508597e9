"""Opens and resolves loops and failing streaks. One of the two is open at a time, and both end alike."""

from msgspec.structs import replace

from diagtui_core.activity import CallPlace
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode, Point
from diagtui_core.agent.rules import failing_streak, loop
from diagtui_core.agent.rules.recent_calls import CompletedCall, Detection, RecentCalls, Repetition
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.agent.state import AgentState

# This many other calls running show that the agent has moved on; fewer will do if its turn then completes.
_MOVED_ON = 8
_MOVED_ON_AND_FINISHED = 3


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    if state.attempt is None or state.attempt.role in acts.POLLS:
        return
    recent, thresholds = state.memory(RecentCalls), state.thresholds
    tried = recent.add(state.attempt)
    key = loop.streak_key(tried)
    counted_in_batch = recent.repetition and tried.call.batch == recent.batch and key in recent.streaks
    looping = loop.detect(recent, tried, key, thresholds)
    failing = failing_streak.detect(recent, tried, thresholds) if tried.failed or recent.failing else None
    detection = _as_streak(recent, looping) or looping if looping else failing
    if detection or recent.repetition:
        here = state.point(act.line, act.time)
        if recent.repetition:
            _follow(state, recent.repetition, tried, key, here, counts=not counted_in_batch)
        if detection:
            _enter(state, detection, here)


def _as_streak(recent: RecentCalls, detection: Detection) -> Detection | None:
    """Editing and failing by turns is better described as the failure than as the cycle."""
    failure = next((t for t in reversed(recent.tries) if t.failed and t.signature in detection.members), None)
    if failure and failing_streak.edited_since(recent, detection.began.serial):
        streak = failing_streak.streak_of(recent, failure)
        return (
            replace(streak, members=streak.members | detection.members)
            if streak.count >= detection.count
            else None
        )
    return None


def _follow(
    state: AgentState, repetition: Repetition, tried: CompletedCall, key: int, here: Point, *, counts: bool
) -> None:
    marks = {tried.signature, key, *((tried.call.digest, tried.result) if tried.failed else ())}
    if not marks.isdisjoint(repetition.members):
        episode = state.episodes.open[repetition.code]
        repeated = (
            tried.failed
            if repetition.code == failing_streak.CODE
            else counts and repetition.culprit in (0, *marks)
        )
        state.episodes.open[repetition.code] = replace(
            episode,
            latest=here,
            count=episode.count + repeated,
            call=tried.call.place if tried.failed else episode.call,
        )
        state.memory(RecentCalls).repetition = replace(repetition, others=0, prompted=False)
    elif tried.call.digest in repetition.members or repetition.prompted or repetition.others + 1 >= _MOVED_ON:
        # The first of these: the call that kept failing has passed.
        _leave(state, repetition)
    else:
        state.memory(RecentCalls).repetition = replace(repetition, others=repetition.others + 1)


def _enter(state: AgentState, detection: Detection, here: Point) -> None:
    episodes, repetition = state.episodes, state.memory(RecentCalls).repetition
    if repetition:
        current = episodes.open[repetition.code]
        outdone = current.case == loop.NAMES_ONLY and detection.case != loop.NAMES_ONLY
        if detection.began.serial <= current.latest.serial and not outdone:
            episodes.open[repetition.code] = replace(current, latest=here)
            # A loop that changes with every try would otherwise remember them all.
            kept = repetition.members if len(repetition.members) < 64 else frozenset({repetition.culprit})
            state.memory(RecentCalls).repetition = Repetition(
                repetition.code, kept | detection.members, repetition.culprit
            )
            return
        _leave(state, repetition)
    wasteful = detection.case != loop.NAMES_ONLY
    episode = Episode(
        detection.code,
        detection.began,
        here,
        detection.count,
        detection.tool,
        detection.case,
        detection.amount,
        wasteful=wasteful,
        call=_call_behind(state, detection),
    )
    past = episodes.resolved.get(detection.code)
    if past and past[-1].latest.serial >= detection.began.serial:
        episodes.reopen(detection.code)
        earlier = episodes.open[detection.code]
        episode = replace(episode, began=earlier.began, count=max(earlier.count + 1, detection.count))
    episodes.open[detection.code] = episode
    state.memory(RecentCalls).repetition = Repetition(detection.code, detection.members, detection.culprit)


def _call_behind(state: AgentState, detection: Detection) -> CallPlace | None:
    """The latest failure among the calls that repeat, or else the latest of them."""
    tries = state.memory(RecentCalls).tries
    members = [t for t in tries if not detection.members.isdisjoint((t.signature, t.call.digest))]
    return max(reversed(members), key=lambda tried: tried.failed).call.place if members else None


def _leave(state: AgentState, repetition: Repetition) -> None:
    state.episodes.resolve(repetition.code)
    state.memory(RecentCalls).repetition = None


def _begin_afresh(state: AgentState, _act: acts.Prompted | acts.Scheduled) -> None:
    recent = state.memory(RecentCalls)
    recent.clear()
    recent.repetition = recent.repetition and replace(recent.repetition, prompted=True)


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    repetition, turn = state.memory(RecentCalls).repetition, state.last_turn
    if repetition and act.by_person:
        _leave(state, repetition)
    elif repetition and turn and act.how is Ending.COMPLETED:
        in_this_turn = state.episodes.open[repetition.code].latest.serial > turn.began.serial
        if repetition.others >= _MOVED_ON_AND_FINISHED or (
            not in_this_turn and (repetition.others or turn.prompted or turn.scheduled)
        ):
            _leave(state, repetition)


RULE = Rule(
    after={
        acts.CallEnded: _call_ended,
        acts.Prompted: _begin_afresh,
        acts.Scheduled: _begin_afresh,
        acts.TurnEnded: _turn_ended,
    },
    describes={loop.CODE: loop.describe, failing_streak.CODE: failing_streak.describe},
)
