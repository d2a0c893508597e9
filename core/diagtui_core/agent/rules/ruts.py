"""A loop and a failing streak are two names for being in a rut: one is open at a time, and both end alike."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Role
from diagtui_core.agent.calls import Hit, Recent, Rut, Try
from diagtui_core.agent.episodes import Episode, Point
from diagtui_core.agent.rules import failing_streak, loop
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.agent.state import Track

# This many other calls running show that the agent has moved on; fewer will do if its turn then completes.
_MOVED_ON = 8
_MOVED_ON_AND_FINISHED = 3
_WAIT = Role.WAIT


def _call_ended(track: Track, act: acts.CallEnded) -> None:
    tried, recent, thresholds = track.tried, track.recent, track.thresholds
    if tried is None or tried.call.role is _WAIT:
        return
    if tried.call.digest:
        recent.remember(tried)
    key = loop.streak_key(tried, thresholds)
    counted_in_batch = recent.rut and tried.call.batch == recent.batch and key in recent.streaks
    looping = loop.detect(recent, tried, key, thresholds)
    failing = failing_streak.detect(recent, tried, thresholds) if tried.failed or recent.failing else None
    hit = _as_streak(recent, looping) or looping if looping else failing
    if hit or recent.rut:
        here = track.point(act.line, act.time)
        if recent.rut:
            _follow(track, recent.rut, tried, key, here, counts=not counted_in_batch)
        if hit:
            _enter(track, hit, here)


def _as_streak(recent: Recent, hit: Hit) -> Hit | None:
    """Editing and failing by turns is better told as the failure than as the cycle."""
    failure = next((t for t in reversed(recent.tries) if t.failed and t.outcome in hit.members), None)
    if failure and failing_streak.edited_since(recent, hit.began.serial):
        streak = failing_streak.streak_of(recent, failure)
        return replace(streak, members=streak.members | hit.members) if streak.count >= hit.count else None
    return None


def _follow(track: Track, rut: Rut, tried: Try, key: int, here: Point, *, counts: bool) -> None:
    marks = {tried.outcome, key, *((tried.call.digest, tried.result) if tried.failed else ())}
    if not marks.isdisjoint(rut.members):
        episode = track.episodes.open[rut.code]
        repeated = tried.failed if rut.code == failing_streak.CODE else counts and rut.culprit in (0, *marks)
        track.episodes.open[rut.code] = replace(episode, latest=here, count=episode.count + repeated)
        track.recent.rut = replace(rut, others=0, prompted=False)
    elif tried.call.digest in rut.members or rut.prompted or rut.others + 1 >= _MOVED_ON:
        # The first of these: the call that kept failing has passed.
        _leave(track, rut)
    else:
        track.recent.rut = replace(rut, others=rut.others + 1)


def _enter(track: Track, hit: Hit, here: Point) -> None:
    episodes, rut = track.episodes, track.recent.rut
    if rut:
        standing = episodes.open[rut.code]
        outdone = standing.case == loop.NAMES_ONLY and hit.case != loop.NAMES_ONLY
        if hit.began.serial <= standing.latest.serial and not outdone:
            episodes.open[rut.code] = replace(standing, latest=here)
            # A rut that changes with every try would otherwise remember them all.
            kept = rut.members if len(rut.members) < 64 else frozenset({rut.culprit})
            track.recent.rut = Rut(rut.code, kept | hit.members, rut.culprit)
            return
        _leave(track, rut)
    wasteful = hit.case != loop.NAMES_ONLY
    episode = Episode(hit.code, hit.began, here, hit.count, hit.tool, hit.case, hit.amount, wasteful=wasteful)
    past = episodes.resolved.get(hit.code)
    if past and past[-1].latest.serial >= hit.began.serial:
        episodes.reopen(hit.code)
        earlier = episodes.open[hit.code]
        episode = replace(episode, began=earlier.began, count=max(earlier.count + 1, hit.count))
    episodes.open[hit.code] = episode
    track.recent.rut = Rut(hit.code, hit.members, hit.culprit)


def _leave(track: Track, rut: Rut) -> None:
    track.episodes.resolve(rut.code)
    track.recent.rut = None


def _prompted(track: Track, _act: acts.Prompted) -> None:
    rut = track.recent.rut
    track.recent = Recent(rut and replace(rut, prompted=True))


def _turn_ended(track: Track, act: acts.TurnEnded) -> None:
    rut, turn = track.recent.rut, track.last_turn
    if rut and turn and act.how is Ending.COMPLETED:
        in_this_turn = track.episodes.open[rut.code].latest.serial > turn.began.serial
        if rut.others >= _MOVED_ON_AND_FINISHED or (not in_this_turn and (rut.others or turn.prompted)):
            _leave(track, rut)


RULE = Rule(
    after={acts.CallEnded: _call_ended, acts.Prompted: _prompted, acts.TurnEnded: _turn_ended},
    tells={loop.CODE: loop.tell, failing_streak.CODE: failing_streak.tell},
)
