"""Where an agent's time and tokens went. Each breakdown adds up to the totals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.activity import Spent
from diagtui_core.agent.episodes import Point
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules import stall
from diagtui_core.agent.track import Track
from diagtui_core.wording.language import _

NO_TOOL, NO_TURN, NO_MODEL = "(no tool)", "(between turns)", "(unknown)"


class Part(NamedTuple):
    name: str
    spent: Spent
    # False where no record behind it counts them: the tokens are then unknown, and not 0.
    tokens_known: bool


class Usage(Struct, frozen=True):
    totals: Part
    # Inside loops, streaks, spins and stalls.
    in_trouble: Part
    by_turn: Sequence[Part]
    by_tool: Sequence[Part]
    by_model: Sequence[Part]
    by_agent: Sequence[Part]
    calls_known: bool
    times_known: bool
    # A record that is written at a turn's end does not tell a wait for a person from a slow tool.
    waits_known: bool


def wasted(track: Track, also_from: Point | None = None) -> Spent:
    starts = [e.began for e in track.episodes.open.values() if e.wasteful and e.confirmed]
    start = min([*starts, *([also_from] if also_from else [])], key=lambda point: point.serial, default=None)
    if start is None:
        return track.episodes.wasted()
    end = track.point(track.last_line, track.last_time)
    return track.episodes.wasted((start, end))


def usage_of(agents: Sequence[Agent], moment: Moment) -> Usage:
    """An open turn counts up to the as-of time. The times of agents that work side by side add up."""
    by_turn: list[Part] = []
    by_agent: list[Part] = []
    by_tool: dict[str, Spent] = defaultdict(Spent)
    by_model: dict[str, Spent] = defaultdict(Spent)
    in_trouble = Spent()
    members = [member for agent in agents for member in agent.everyone()]
    for member in members:
        track = member.track.copy()
        stalled_from = stall.beginning(track) if stall.holds(member, moment) else None
        if member.working and track.knows.live and track.knows.times:
            track.pass_time(max(moment.as_of, track.last_time))
        track.share_out()
        in_trouble += wasted(track, stalled_from)
        by_agent.append(Part(member.name, track.spent, track.counts_tokens))
        prefix = "" if len(agents) == 1 and member is agents[0] else f"{member.name[-8:]} "
        by_turn += _turns(track, prefix)
        for tool, record in track.tools.items():
            by_tool[tool] += record.spent
        for model, spent in track.by_model().items():
            by_model[model or NO_MODEL] += spent
    totals, counted = _sum(part.spent for part in by_agent), any(part.tokens_known for part in by_agent)
    by_tool[NO_TOOL] = totals - _sum(by_tool.values())
    by_turn.append(Part(NO_TURN, totals - _sum(part.spent for part in by_turn), counted))
    timed = any(member.track.knows.times for member in members)
    return Usage(
        Part(_("total"), totals, counted),
        Part(_("in trouble"), in_trouble, counted),
        [part for part in by_turn if part.name != NO_TURN or part.spent != Spent()],
        _largest_first(by_tool, counted),
        _largest_first(by_model, counted),
        by_agent,
        calls_known=bool(members),
        times_known=timed,
        waits_known=timed and any(member.track.knows.live for member in members),
    )


def _turns(track: Track, prefix: str) -> list[Part]:
    turns = [*track.turns.last(len(track.turns)), *([track.turn] if track.turn else [])]
    return [
        Part(
            f"{prefix}{turn.number}",
            (turn.ended.spent if turn.ended else track.spent) - turn.began.spent,
            track.counts_tokens,
        )
        for turn in turns
    ]


def _sum(parts: Iterable[Spent]) -> Spent:
    return sum(parts, Spent())


def _largest_first(shares: dict[str, Spent], counted: bool) -> list[Part]:
    parts = [Part(name, spent, counted) for name, spent in shares.items() if spent != Spent()]
    return sorted(parts, key=lambda part: (-part.spent.tokens, -part.spent.time, part.name))
