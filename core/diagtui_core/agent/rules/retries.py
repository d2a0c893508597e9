"""Requests to the model are being retried. That is ordinary until one request needs several."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Rule, Telling
from diagtui_core.agent.state import Track
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import counted, phrase

_CODE = "model_retries"
_SEVERAL = 4


def _retried(track: Track, act: acts.Retried) -> None:
    track.episodes.count(_CODE, track.point(act.line, act.time), act.code)


def _turn_ended(track: Track, act: acts.TurnEnded) -> None:
    if act.how is Ending.COMPLETED and _CODE in track.episodes.open:
        track.episodes.resolve(_CODE, kept=1)


def _tell(track: Track, episode: Episode) -> Telling:
    said = counted(
        "A request to the model was retried at {last:time}.",
        "Requests to the model were retried {count} times, last at {last:time}.",
        episode.count,
        last=episode.latest.time,
    )
    if episode.subject:
        said = phrase("{said} The error was {kind}.", said=said, kind=episode.subject)
    return Severity.WARNING if track.retries >= _SEVERAL and not episode.ended else Severity.INFO, said


RULE = Rule(after={acts.Retried: _retried, acts.TurnEnded: _turn_ended}, tells={_CODE: _tell})
