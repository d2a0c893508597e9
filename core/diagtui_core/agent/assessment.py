"""What the rules say of one agent and its subagents at one moment."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import Activity, Outlook, State
from diagtui_core.agent.current_activity import activity_of
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules import (
    RULES,
    burn,
    checks,
    endings,
    jobs,
    rework,
    stall,
    unknown_records,
    wakeup,
)
from diagtui_core.agent.rules.rule import finding_of
from diagtui_core.snapshot import (
    Finding,
    Severity,
    Snapshot,
    in_reading_order,
    worst_open,
)
from diagtui_core.wording.phrases import phrase

_DESCRIBERS = {code: describe for rule in RULES for code, describe in rule.describes.items()}
_RULES_OF_NOW = [rule.now for rule in RULES if rule.now]
_SPINNING = ("tool_loop", "failing_streak", "turn_spin", "compaction_loop")
# What an open alarm says of an agent, the one that matters most first: while it works, and once it does not.
_OUTLOOKS: dict[str, tuple[Outlook | None, Outlook | None]] = {
    "writer_gone": (Outlook.STOPPED, Outlook.STOPPED),
    **dict.fromkeys(("waiting_for_approval", "waiting_for_answer"), (Outlook.NEEDS_YOU, Outlook.NEEDS_YOU)),
    **dict.fromkeys(stall.CODES, (Outlook.STUCK, Outlook.STUCK)),
    "goal_blocked": (None, Outlook.NEEDS_YOU),
    **dict.fromkeys(_SPINNING, (Outlook.STUCK, Outlook.STOPPED)),
    **dict.fromkeys((*endings.CODES.values(), "agent_error", wakeup.CODE), (None, Outlook.STOPPED)),
    **dict.fromkeys(("silent", "stream_silent"), (Outlook.CANNOT_TELL, Outlook.CANNOT_TELL)),
    "clock_ahead": (Outlook.CANNOT_TELL, None),
}
# These say nothing of how the agent stands now, but are what a headline has to tell when nothing else is.
_ASIDES = (burn.CODE, rework.CODE, checks.CODE)
_OUT_OF_SIGHT = (jobs.CODE, unknown_records.CODE, stall.END_MISSING)
_OVER_WITH_A_SUBAGENT = {*_OUTLOOKS, *_ASIDES, "tool_errors", "model_retries"}
_ORDER = {code: rank for rank, code in enumerate(_OUTLOOKS)}


class Assessment(Struct, frozen=True):
    agent: Agent
    activity: Activity
    findings: tuple[Finding, ...]
    outlook: Outlook
    cause: Finding | None
    stale_at: int | None
    # Sorts sessions by their need of attention. Of equals the newest leads, and not the last to write.
    need: tuple[int, int, int]


def judge(agent: Agent, moment: Moment, other_file: str | None = None) -> Assessment:
    findings: list[Finding] = []
    due: list[int] = []
    parents = {child.state: member for member in agent.everyone() for child in member.subagents}
    for member in agent.everyone():
        for found in _found(member, moment):
            if isinstance(found, Deadline):
                due.append(found.time)
                continue
            if member is not agent:
                found = _as_parent_s(found, member, agent, parents[member.state])
            findings.append(replace(found, session=agent.name or None, other_file=other_file))
    if any(finding.code == "writer_gone" for finding in findings):
        findings = [f for f in findings if f.resolved or not f.code.startswith("waiting_for_")]
    findings = [_with_loop_before(f, findings) if f.code in stall.CODES else f for f in findings]
    activity = activity_of(agent)
    outlook, cause = _outlook(agent, activity, findings)
    worst = worst_open(findings)
    latest = agent.state.first_time if agent.state.capabilities.live else agent.state.last_time
    need = (worst.severity.rank if worst else 0, outlook.urgency, latest)
    return Assessment(agent, activity, tuple(findings), outlook, cause, min(due, default=None), need)


def _found(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state = agent.state
    for episode in chain(state.episodes.open.values(), *state.episodes.resolved.values()):
        if episode.confirmed and episode.code in _DESCRIBERS:
            finding = finding_of(episode, _DESCRIBERS[episode.code](state, episode))
            if episode.wasteful and not state.accounts.has_only_sums:
                end = episode.ended.spent if episode.ended else state.spent
                finding = replace(finding, spent=end - episode.began.spent)
            yield (
                replace(finding, error_line=episode.latest.line) if episode.code == "turn_failed" else finding
            )
    for now in _RULES_OF_NOW:
        yield from now(agent, moment)


def _with_loop_before(stalled: Finding, findings: list[Finding]) -> Finding:
    """A stall outranks a loop in a headline, which must not hide the loop."""
    loops = (
        f for f in findings if f.code in _SPINNING and f.is_open_problem and f.subagent == stalled.subagent
    )
    if not stalled.is_open_problem or (loop := next(loops, None)) is None:
        return stalled
    return replace(
        stalled, phrase=phrase("{message} Before that: {loop}", message=stalled.phrase, loop=loop.phrase)
    )


def _as_parent_s(finding: Finding, member: Agent, agent: Agent, parent: Agent) -> Finding:
    """What a subagent left open when it finished is over once its parent has gone on."""
    gone_on_at = agent.state.alive_at
    if finding.code == "turn_failed" and member.name != agent.name:
        # A parent is told that such a subagent has completed, and may just pass that on.
        gone_on_at = max(parent.state.worked_at, agent.state.worked_at)
    is_over = not member.working and gone_on_at > member.state.alive_at
    if is_over and not finding.resolved and finding.code in _OVER_WITH_A_SUBAGENT:
        finding = replace(finding, resolved=True, end_time=member.state.last_time)
    if finding.code == "turn_cancelled":
        # It is its parent that interrupts a subagent.
        finding = replace(finding, severity=Severity.INFO)
    if member.name == agent.name:
        message = phrase(
            "In the earlier log, from before turns were taken back: {message}", message=finding.phrase
        )
    else:
        message = phrase("In subagent {name}: {message}", name=member.name[-8:], message=finding.phrase)
    return replace(
        finding,
        phrase=message,
        line=member.origin_line,
        end_line=None,
        subagent=member.name,
        subagent_line=finding.line,
    )


def _outlook(agent: Agent, activity: Activity, findings: list[Finding]) -> tuple[Outlook, Finding | None]:
    at_rest = activity.state is State.IDLE or agent.process.exited
    alarms = (
        f for f in findings if f.code in _OUTLOOKS and not f.resolved and f.severity is not Severity.INFO
    )
    for finding in sorted(alarms, key=lambda f: _ORDER[f.code]):
        if outlook := _OUTLOOKS[finding.code][at_rest]:
            return outlook, finding
    if unseen := next((f for f in findings if f.code in _OUT_OF_SIGHT), None):
        return Outlook.CANNOT_TELL, unseen
    aside = next((f for f in findings if f.code in _ASIDES and f.is_open_problem), None)
    if not at_rest:
        return Outlook.WORKING, aside
    # A ledger that is written when a turn ends looks the same whether or not the next has begun.
    return Outlook.IDLE if agent.state.capabilities.live or agent.state.closed else Outlook.CANNOT_TELL, aside


def leading(assessments: Sequence[Assessment]) -> Assessment | None:
    """The session that a headline is about. Of a ledger's, one that ended before another began is past."""
    newest = max((assessment.agent.state.first_time for assessment in assessments), default=0)
    present = (v for v in assessments if v.agent.state.capabilities.live or v.agent.state.last_time >= newest)
    return max(present, key=lambda assessment: assessment.need, default=None)


def with_assessments(
    snapshot: Snapshot, assessments: Sequence[Assessment], more: Iterable[Finding | Deadline] = ()
) -> Snapshot:
    """The snapshot with the rules' findings and outlook beside the format's own."""
    findings = [finding for assessment in assessments for finding in assessment.findings]
    deadlines = [snapshot.stale_at, *(assessment.stale_at for assessment in assessments)]
    for found in more:
        if isinstance(found, Deadline):
            deadlines.append(found.time)
        else:
            findings.append(found)
    if lead := leading(assessments):
        # The format may know better than its acts, as when a stream breaks off in mid-turn.
        by_format = snapshot.cause and not (lead.cause and lead.outlook.urgency >= snapshot.outlook.urgency)
        decides = snapshot if by_format else lead
        snapshot = replace(snapshot, activity=lead.activity, outlook=decides.outlook, cause=decides.cause)
    return replace(
        snapshot,
        findings=in_reading_order([*findings, *snapshot.findings], snapshot.session, snapshot.cause),
        stale_at=min(filter(None, deadlines), default=None),
    )
