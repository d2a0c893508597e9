"""The file itself is flawed. Reading goes on, and like flaws make one finding."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import counted

CODES = ("line_unreadable", "sequence_duplicate", "sequence_gap")


def _damaged(state: AgentState, act: acts.DamageFound) -> None:
    before = state.episodes.open.get(act.code)
    cause = before.subject if before else act.cause
    episode = state.episodes.count(act.code, state.point(act.line, act.time), cause)
    state.episodes.open[act.code] = replace(episode, count=episode.count + act.count - 1)


def _describe(_state: AgentState, episode: Episode) -> Description:
    if episode.code == "sequence_duplicate":
        message = counted(
            "{count} event repeats a sequence number, as when two processes write one log.",
            "{count} events repeat a sequence number, as when two processes write one log.",
            episode.count,
        )
    elif episode.code == "sequence_gap":
        message = counted(
            "Sequence numbers jump in {count} place, so events are missing.",
            "Sequence numbers jump in {count} places, so events are missing.",
            episode.count,
        )
    else:
        message = counted(
            "{count} line could not be read: {cause}.",
            "{count} lines could not be read; the first: {cause}.",
            episode.count,
            cause=episode.subject,
        )
    return Severity.WARNING, message


RULE = Rule(after={acts.DamageFound: _damaged}, describes=dict.fromkeys(CODES, _describe))
