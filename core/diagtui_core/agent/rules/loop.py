"""The same call, or a short cycle of calls, keeps giving the same results."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from diagtui_core.agent.acts import Role
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.recent_calls import CompletedCall, Detection, RecentCalls
from diagtui_core.agent.rules.rule import Description, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.evidence import Thresholds
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase
from diagtui_core.wording.text import listing

CODE = "tool_loop"
NAMES_ONLY = "names"
_LONGEST_CYCLE = 6
_KEYS_PER_BATCH = 1_000


def streak_key(tried: CompletedCall) -> int:
    """What must be equal from one step to the next."""
    return tried.signature if tried.call.digest else hash(tried.call.tool)


def detect(recent: RecentCalls, tried: CompletedCall, key: int, thresholds: Thresholds) -> Detection | None:
    """`tried` is the last of `recent.tries`."""
    call = tried.call
    if call.batch != recent.batch:
        recent.batch, recent.streaks_before, recent.streaks = call.batch, recent.streaks, {}
    # Doing a thing twice within one step, as a parallel batch does, counts once.
    if key not in recent.streaks and len(recent.streaks) < _KEYS_PER_BATCH:
        steps, began = recent.streaks_before.get(key) or (0, call.began)
        recent.streaks[key] = (steps := steps + 1, began)
        if steps >= (thresholds.loop_rounds if call.digest else thresholds.loop_steps):
            case = "" if call.digest else NAMES_ONLY
            return Detection(CODE, began, steps, call.tool, key, frozenset({key}), case)
    if not call.digest:
        return None
    made = recent.calls.count(call.digest)
    # Most calls are new, and can be in no cycle.
    if made <= 1 and not tried.repeat:
        return None
    repeats = thresholds.loop_repeats
    if made > 1:
        rounds, tries = thresholds.loop_rounds, thresholds.loop_tries
        if recent.signatures.count(tried.signature) >= rounds and (detection := _cycle(recent, rounds)):
            return detection
        if made >= tries and (detection := _tries_in_vain(recent, tried, tries)):
            return detection
        if made >= repeats and (detection := _over_and_over(recent, tried, repeats)):
            return detection
    return _nothing_new(recent, repeats) if tried.repeat else None


def _comparable(recent: RecentCalls, tried: CompletedCall) -> Iterator[CompletedCall]:
    """The latest first. A check that passes again after a new edit has told something new."""
    if tried.failed or tried.call.role is not Role.CHECK:
        return reversed(recent.tries)
    return takewhile(lambda t: t.call.role is not Role.EDIT or t.failed or t.repeat, reversed(recent.tries))


def _tries_in_vain(recent: RecentCalls, tried: CompletedCall, needed: int) -> Detection | None:
    """One call is tried again and again, and its answer does not keep changing."""
    tries: list[CompletedCall] = []
    for earlier in _comparable(recent, tried):
        if earlier.call.digest != tried.call.digest:
            if earlier.news:
                break
        elif earlier.failed != tried.failed:
            break
        elif not tries or earlier.call.batch != tries[-1].call.batch:
            tries.append(earlier)
    changed = [later.result != earlier.result for later, earlier in pairwise(tries[: needed + 1])]
    if len(tries) < needed or changed[0] or any(map(all, pairwise(changed))):
        return None
    members = frozenset(earlier.signature for earlier in tries[:needed])
    return Detection(CODE, tries[needed - 1].call.began, needed, tried.call.tool, 0, members, "tries")


def _over_and_over(recent: RecentCalls, tried: CompletedCall, needed: int) -> Detection | None:
    """One call, always with the same result, makes up much of the latest work, whatever the rest is."""
    same = [earlier.call for earlier in _comparable(recent, tried) if earlier.signature == tried.signature]
    if len(same) < recent.calls.count(tried.call.digest) or len({call.batch for call in same}) < needed:
        return None
    return Detection(
        CODE, same[-1].began, len(same), tried.call.tool, tried.signature, frozenset({tried.signature})
    )


def _nothing_new(recent: RecentCalls, needed: int) -> Detection | None:
    """Since a command last printed something new, many calls only read or wrote again what they had."""
    since_news = takewhile(lambda earlier: not earlier.news, reversed(recent.tries))
    repeats = [earlier for earlier in since_news if earlier.repeat]
    if len({earlier.call.batch for earlier in repeats}) < needed:
        return None
    tools = listing(dict.fromkeys(earlier.call.tool for earlier in repeats))
    members = frozenset(earlier.signature for earlier in repeats)
    return Detection(CODE, repeats[-1].call.began, len(repeats), tools, 0, members, "repeats")


def _cycle(recent: RecentCalls, rounds: int) -> Detection | None:
    signatures = recent.signatures
    for length in range(2, _LONGEST_CYCLE + 1):
        turn = signatures[-length:]
        if len(set(turn)) > 1 and signatures[-length * rounds :] == turn * rounds:
            first, last = recent.tries[-length * rounds], recent.tries[-1]
            tools = dict.fromkeys(recent.tries[index].call.tool for index in range(-length, 0))
            if last.call.batch - first.call.batch >= rounds - 1:
                members = frozenset(turn)
                return Detection(
                    CODE, first.call.began, rounds, listing(tools), last.signature, members, "cycle", length
                )
    return None


def describe(_state: AgentState, episode: Episode) -> Description:
    values = {"tool": episode.subject, "count": episode.count, "calls": episode.amount}
    if episode.case == NAMES_ONLY:
        return Severity.INFO, phrase(
            "{tool} was called in {count} steps in a row. Names alone prove nothing:"
            " the agent's own log would show whether the calls were the same.",
            **values,
        )
    if episode.case == "cycle":
        message = phrase(
            "The same {calls} calls of {tool} were made {count} times over, with the same results.", **values
        )
    elif episode.case == "tries":
        message = phrase("The same call of {tool} was tried {count} times and got no further.", **values)
    elif episode.case == "repeats":
        message = phrase(
            "{count} calls of {tool} only repeated earlier ones, with the same results.", **values
        )
    else:
        message = phrase(
            "{tool} was called {count} times with the same arguments and the same result.", **values
        )
    return Severity.ERROR, dated(message, episode)
