"""Finds the calls behind a log's events. It looks around an event when asked, so reading pays nothing."""

from collections.abc import Iterator

from diagtui_core.activity import CallPlace
from diagtui_core.agent.act_history import ActHistory
from diagtui_core.agent.acts import CallEnded, CallRequested, Outcome, PersonAsked, Role
from diagtui_core.tables import ListedCall

# A call's request and its result are looked for within so many events of each other.
_REACH = 3_000


def call_at(history: ActHistory, position: int, count: int) -> ListedCall | None:
    """The call that an event is part of, as the first `count` events show it."""
    act = history.act_at(position)
    if not isinstance(act, CallRequested | CallEnded | PersonAsked):
        return None
    for earlier in range(position, max(position - _REACH, -1), -1):
        request = history.act_at(earlier)
        if isinstance(request, CallRequested) and request.key == act.key:
            result = act if isinstance(act, CallEnded) else _result(history, act.key, position, count)
            place = CallPlace(act.key, request.line, result.line if result else None)
            return ListedCall(place, request.tool, result is not None and result.outcome is Outcome.FAILED)
    return ListedCall(CallPlace(act.key, act.line), act.tool) if isinstance(act, PersonAsked) else None


def latest_calls(history: ActHistory, first: int, last: int, count: int) -> Iterator[ListedCall]:
    """The calls of a stretch of events, the latest first. A script's own calls stand in its place."""
    seen = set()
    for position in range(last, max(first, last - _REACH) - 1, -1):
        call = (
            None if first < last and history.label_at(position).routine else call_at(history, position, count)
        )
        if call and (request := call.place[:2]) not in seen:
            seen.add(request)
            yield call


def is_stood_for(history: ActHistory, position: int) -> bool:
    """Whether an event is a script's, beside a call that the script made."""
    act = history.act_at(position)
    if isinstance(act, CallRequested) and act.role is Role.SCRIPT:
        later = map(history.act_at, range(position + 1, min(position + _REACH, len(history))))
        return next((other.inner for other in later if isinstance(other, CallRequested)), False)
    return isinstance(act, CallEnded) and history.label_at(position).routine


def _result(history: ActHistory, key: int, position: int, count: int) -> CallEnded | None:
    """A call that has yielded may end a second time."""
    result = None
    for act in map(history.act_at, range(position + 1, min(position + _REACH, count))):
        if isinstance(act, CallEnded) and act.key == key:
            result = act
            if act.outcome is not Outcome.YIELDED:
                break
    return result
