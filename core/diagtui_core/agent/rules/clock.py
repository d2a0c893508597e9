"""The record's times cannot be right, so ages and silences measured by them are not either."""

from collections.abc import Iterator

from diagtui_core.agent.acts import Act
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Due, Moment
from diagtui_core.agent.rules.rule import Rule, Telling
from diagtui_core.agent.state import Track
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

WELL_OFF = 60 * SECOND


def stepped_back(track: Track, act: Act) -> None:
    by = track.stamp - act.time
    if by < (SECOND if track.knows.ordered_times else WELL_OFF) or not track.knows.times:
        return
    # One stray time, after which the record goes on from where it was.
    stray = by >= WELL_OFF and act.time >= track.stamp_before > 0
    code = "clock_ahead" if stray else "clock_stepped_back"
    before = track.episodes.open.get(code)
    most = max(by, before.amount or 0) if before else by
    track.episodes.count(code, track.point(track.stamp_line if stray else act.line, act.time), amount=most)


def _tell(track: Track, episode: Episode) -> Telling:
    grave = track.knows.ordered_times and (episode.amount or 0) >= WELL_OFF
    if episode.code == "clock_ahead":
        said = phrase("An event is dated {by:elapsed} after the one that follows it.", by=episode.amount)
    else:
        said = phrase(
            "The clock stepped back by {by:elapsed}. Findings follow the order of writing.", by=episode.amount
        )
    return Severity.WARNING if grave else Severity.INFO, said


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Due]:
    track = agent.track
    if moment.wall and track.knows.times and track.last_time >= moment.wall + WELL_OFF:
        said = phrase(
            "The latest event is dated {dated:time}, ahead of this machine's clock,"
            " so a stall would go unnoticed.",
            dated=track.last_time,
        )
        yield Finding("clock_ahead", Severity.WARNING, said, track.last_line, time=track.last_time)
        yield Due(moment.as_of + track.last_time - moment.wall - WELL_OFF + 1)


RULE = Rule(tells={"clock_ahead": _tell, "clock_stepped_back": _tell}, now=_now)
