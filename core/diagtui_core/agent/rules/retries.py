"""Requests to the model are being retried. That is ordinary until one request needs several."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import counted, phrase

_CODE = "model_retries"
_SEVERAL = 4


def _retried(state: AgentState, act: acts.Retried) -> None:
    state.episodes.count(_CODE, state.point(act.line, act.time), act.code)


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    if act.how is Ending.COMPLETED and _CODE in state.episodes.open:
        state.episodes.resolve(_CODE, kept=1)


def _describe(state: AgentState, episode: Episode) -> Description:
    if episode.latest.time:
        message = counted(
            "A request to the model was retried at {last:time}.",
            "Requests to the model were retried {count} times, last at {last:time}.",
            episode.count,
            last=episode.latest.time,
        )
    else:
        message = counted(
            "A request to the model was retried.",
            "Requests to the model were retried {count} times.",
            episode.count,
        )
    if episode.subject:
        message = phrase("{message} The error was {kind}.", message=message, kind=episode.subject)
    return Severity.WARNING if state.retries >= _SEVERAL and not episode.ended else Severity.INFO, message


RULE = Rule(after={acts.Retried: _retried, acts.TurnEnded: _turn_ended}, describes={_CODE: _describe})
