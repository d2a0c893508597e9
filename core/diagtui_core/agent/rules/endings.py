"""Turns that ended badly, or went missing. A later turn that completes resolves the former."""

from collections.abc import Iterator

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import Phrase, counted, phrase

CODES = {
    Ending.FAILED: "turn_failed",
    Ending.CANCELLED: "turn_cancelled",
    Ending.CUT_SHORT: "turn_cut_short",
    Ending.UNFINISHED: "turn_unfinished",
    Ending.EMPTY: "empty_reply",
    Ending.KILLED: "exited_mid_turn",
}
INTERRUPTED = "turn_cancelled:by_person"
_GRAVE = ("turn_failed", "exited_mid_turn")
_RESOLVED_BY_A_TURN = frozenset({*CODES.values(), INTERRUPTED, "agent_error"})
_RESOLVED_KEPT = 3


def _turn_began(state: AgentState, act: acts.TurnStarted) -> None:
    last = state.turn or state.last_turn
    if last and last.numbered and act.number is not None and (skipped := act.number - last.number - 1) > 0:
        before = state.episodes.open.get("turn_missing")
        here = state.point(act.line, act.time)
        began, count = (before.began, before.count) if before else (here, 0)
        state.episodes.open["turn_missing"] = Episode(
            "turn_missing", began, here, count + skipped, amount=act.number - 1
        )


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    episodes, turn = state.episodes, state.turn
    # A person who interrupts a turn that was getting answers has the agent going again.
    if turn and (
        act.how is Ending.COMPLETED or (act.by_person and state.spent.calls > turn.began.spent.calls)
    ):
        for code in _RESOLVED_BY_A_TURN.intersection(episodes.open):
            episodes.resolve(code, state.point(act.line, act.time), _RESOLVED_KEPT)
    if act.how is Ending.KILLED:
        _died(state, act.code)
    elif act.how in CODES:
        code = INTERRUPTED if act.by_person else CODES[act.how]
        episodes.count(code, state.point(act.line, act.time), act.code, act.resets_at)


def _died(state: AgentState, how: str = "") -> None:
    if state.turn:
        episode = state.episodes.count("exited_mid_turn", state.point(state.alive_line, state.alive_at))
        call = state.calls.main
        state.episodes.open[episode.code] = replace(episode, case=how, call=call.place if call else None)


def _erred(state: AgentState, act: acts.ErrorReported) -> None:
    state.episodes.count("agent_error", state.point(act.line, act.time), act.code)


def _answered(state: AgentState, act: acts.ModelAnswered) -> None:
    if "agent_error" in state.episodes.open:
        state.episodes.resolve("agent_error", state.point(act.line, act.time), _RESOLVED_KEPT)


def _now(agent: Agent, _moment: Moment) -> Iterator[Deadline]:
    if end := agent.state.tentative_end:
        yield Deadline(end.time + end.doubt)


def _describe_ending(_state: AgentState, episode: Episode) -> Description:
    message = _what_happened(episode, episode.count, episode.latest.turn or 1)
    if episode.subject == acts.CALL_AS_TEXT:
        message = phrase("{message} The model wrote a call as plain text, so nothing ran.", message=message)
    elif episode.subject:
        message = phrase("{message} The error was {kind}.", message=message, kind=episode.subject)
    if episode.code == INTERRUPTED:
        return Severity.INFO, message
    if episode.ended:
        message = phrase("{message} A later turn got further.", message=message)
    elif episode.amount:
        message = phrase("{message} The limit resets at {reset:time}.", message=message, reset=episode.amount)
    return Severity.ERROR if episode.code in _GRAVE else Severity.WARNING, message


def _what_happened(episode: Episode, count: int, turn: int) -> Phrase:
    match episode.code:
        case "turn_cancelled:by_person":
            return counted(
                "A person interrupted turn {turn}.",
                "A person interrupted {count} turns, up to turn {turn}.",
                count,
                turn=turn,
            )
        case "empty_reply":
            return counted(
                "Turn {turn} ended with no reply.",
                "{count} turns ended with no reply, up to turn {turn}.",
                count,
                turn=turn,
            )
        case "exited_mid_turn" if episode.case == acts.CLOSED:
            return phrase("The session was closed in the midst of turn {turn}.", turn=turn)
        case "exited_mid_turn" if episode.case == acts.PIPE_CLOSED:
            return phrase("The pipe closed in the midst of turn {turn}, so the process has ended.", turn=turn)
        case "turn_failed":
            return counted(
                "Turn {turn} failed.", "{count} turns failed, up to turn {turn}.", count, turn=turn
            )
        case "turn_cancelled":
            return counted(
                "Turn {turn} was cancelled.",
                "{count} turns were cancelled, up to turn {turn}.",
                count,
                turn=turn,
            )
        case "turn_cut_short":
            return counted(
                "Turn {turn} hit the model's output limit.",
                "{count} turns hit the model's output limit, up to turn {turn}.",
                count,
                turn=turn,
            )
        case "turn_unfinished":
            return counted(
                "Turn {turn} did not finish.",
                "{count} turns did not finish, up to turn {turn}.",
                count,
                turn=turn,
            )
    return counted(
        "The process ended during turn {turn}, and a new one took the session up.",
        "The process ended during {count} turns, up to turn {turn}, and a new one took the session up.",
        count,
        turn=turn,
    )


def _describe_missing(_state: AgentState, episode: Episode) -> Description:
    return Severity.WARNING, counted(
        "Turn {turn} is missing, as when a process dies before writing its events.",
        "{count} turns are missing, up to turn {turn}, as when a process dies before writing its events.",
        episode.count,
        turn=episode.amount,
    )


def _describe_error(_state: AgentState, episode: Episode) -> Description:
    message = counted(
        "The agent reported {count} error.", "The agent reported {count} errors.", episode.count
    )
    if episode.subject:
        message = phrase("{message} The error was {kind}.", message=message, kind=episode.subject)
    if episode.ended:
        return Severity.ERROR, phrase("{message} It then went on.", message=message)
    return Severity.ERROR, message


RULE = Rule(
    before={
        acts.TurnStarted: _turn_began,
        acts.TurnEnded: _turn_ended,
        acts.Resumed: lambda state, _act: _died(state),
    },
    now=_now,
    after={acts.ErrorReported: _erred, acts.ModelAnswered: _answered},
    describes={
        **dict.fromkeys((*CODES.values(), INTERRUPTED), _describe_ending),
        "turn_missing": _describe_missing,
        "agent_error": _describe_error,
    },
)
