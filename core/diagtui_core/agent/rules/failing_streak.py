"""The same failure keeps coming back, or one call keeps failing, whatever lies between the tries."""

from itertools import islice

from diagtui_core.agent.acts import COMMANDS, Role
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.recent_calls import CompletedCall, Detection, RecentCalls
from diagtui_core.agent.rules.rule import Description, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.evidence import Thresholds
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

CODE = "failing_streak"
_WINDOW = 12
_CALLS_FOLLOWED = 200


def detect(recent: RecentCalls, tried: CompletedCall, thresholds: Thresholds) -> Detection | None:
    """`tried` is the last of `recent.tries`."""
    call = tried.call
    failures, began = recent.failing.pop(call.digest, (0, call.began))
    if not tried.failed or not call.digest:
        return None
    if len(recent.failing) >= _CALLS_FOLLOWED:
        del recent.failing[next(iter(recent.failing))]
    recent.failing[call.digest] = (failures + 1, began)
    if failures + 1 >= thresholds.failing_tries:
        return streak_of(recent, tried)
    if call.role is Role.EDIT and (detection := _edits_fail(recent, thresholds.failing_edits)):
        return detection
    # A search that finds nothing exits 1 and prints nothing, which is no error in common with another.
    if call.role is Role.READ or not tried.result:
        return None
    window = islice(reversed(recent.tries), max(_WINDOW, thresholds.same_failures))
    same = [t for t in window if t.failed and t.result == tried.result and t.call.role is not Role.READ]
    # Running one test again after an edit is how tests are made to pass, so it is one attempt here.
    attempts = {t.call.digest if t.call.role in COMMANDS else t.call.began.serial for t in same}
    if min(len(attempts), len({t.call.batch for t in same})) >= thresholds.same_failures:
        return streak_of(recent, tried, same)
    return None


def _edits_fail(recent: RecentCalls, needed: int) -> Detection | None:
    """Many recent edits did not apply, each for a reason of its own. Those of one reply count once."""
    edits = [t for t in recent.tries if t.call.role is Role.EDIT]
    # An edit that applied on a later try, as after the file was read, was only held up.
    applied_at = {t.call.digest: t.call.began.serial for t in edits if t.call.digest and not t.failed}
    failed = [t for t in edits if t.failed and applied_at.get(t.call.digest, 0) < t.call.began.serial]
    if len({t.call.batch for t in failed}) < needed:
        return None
    first, last = failed[0].call, failed[-1].call
    return Detection(CODE, first.began, len(failed), last.tool, 0, frozenset(t.result for t in failed) - {0})


def streak_of(
    recent: RecentCalls, tried: CompletedCall, same: list[CompletedCall] | None = None
) -> Detection:
    """`same` has the failures that share its result, the latest first."""
    count, began = recent.failing.get(tried.call.digest) or (1, tried.call.began)
    if same and len(same) > count:
        count, began = len(same), same[-1].call.began
    members = frozenset({tried.call.digest, tried.result}) - {0}
    case = "edits" if edited_since(recent, began.serial) else ""
    return Detection(CODE, began, count, tried.call.tool, tried.call.digest, members, case)


def edited_since(recent: RecentCalls, serial: int) -> bool:
    return any(
        t.call.role is Role.EDIT and not t.failed and t.call.began.serial >= serial for t in recent.tries
    )


def describe(_state: AgentState, episode: Episode) -> Description:
    values = {"tool": episode.subject, "count": episode.count, "since": episode.began.time}
    edits = episode.case == "edits"
    if episode.ended or not episode.began.time:
        if edits:
            message = phrase("{tool} failed {count} times, with edits between.", **values)
        else:
            message = phrase("{tool} failed {count} times.", **values)
        return Severity.ERROR, dated(message, episode)
    if edits:
        return Severity.ERROR, phrase(
            "{tool} has failed {count} times since {since:time}, with edits between.", **values
        )
    return Severity.ERROR, phrase("{tool} has failed {count} times since {since:time}.", **values)
