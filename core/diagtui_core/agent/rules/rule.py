"""What a rule is made of."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import Struct

from diagtui_core.agent.acts import Act
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import Phrase, phrase

Hooks = Mapping[type[Act], Callable[[AgentState, Any], None]]
Description = tuple[Severity, Phrase]


class Rule(Struct, frozen=True, kw_only=True):
    # Keep episodes as acts come: before an act takes effect on the state, and after.
    before: Hooks = {}
    after: Hooks = {}
    # By code: how grave an episode is, and its sentence.
    describes: Mapping[str, Callable[[AgentState, Episode], Description]] = {}
    # What holds by the clock, or from outside the acts.
    now: Callable[[Agent, Moment], Iterable[Finding | Deadline]] | None = None


def dated(message: Phrase, episode: Episode) -> Phrase:
    """Adds when the episode began and ended, if its log has times."""
    since, until = episode.began.time, episode.ended and episode.ended.time
    if episode.folded:
        message = phrase(
            "This came and went {count} times. {message}", message=message, count=episode.folded + 1
        )
    if not since:
        return message
    if until:
        return phrase(
            "{message} That lasted from {since:time} to {until:time}.",
            message=message,
            since=since,
            until=until,
        )
    return phrase("{message} It began at {since:time}.", message=message, since=since)


def finding_of(episode: Episode, description: Description) -> Finding:
    began, ended = episode.began, episode.ended
    return Finding(
        episode.code.partition(":")[0],
        *description,
        began.line,
        episode.count,
        resolved=ended is not None,
        time=began.time or None,
        end_line=ended.line if ended else None,
        end_time=(ended.time or None) if ended else None,
        call=episode.call,
        spent=episode.spent,
    )
