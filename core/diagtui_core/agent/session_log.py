"""Any host's session log as `Evidence`. No contract stands behind it: its integrity is its soundness."""

from collections.abc import Iterable, Sequence
from typing import Any

from diagtui_core.activity import State
from diagtui_core.agent import acts
from diagtui_core.agent.act_history import ActHistory
from diagtui_core.agent.acts import Act
from diagtui_core.agent.current_activity import activity_of
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.log_decoder import LogDecoder
from diagtui_core.agent.pages.integrity import integrity_table
from diagtui_core.agent.parsing import Parser
from diagtui_core.agent.reducer import apply, settled
from diagtui_core.agent.rules import damage
from diagtui_core.agent.state import AgentState, Capabilities
from diagtui_core.evidence import Options, SessionChoice
from diagtui_core.snapshot import (
    DEGRADED,
    INVALID,
    VALID,
    Badge,
    Cell,
    Finding,
    Integrity,
    Severity,
    Snapshot,
    Tone,
    View,
)
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.phrases import phrase
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import elapsed, labelled, on_line

STATE_TONES = {
    State.IDLE: Tone.PLAIN,
    State.MODEL_RUNNING: Tone.ACTIVE,
    State.TOOL_RUNNING: Tone.ACCENT,
    State.RETRYING: Tone.WARNING,
    State.WAITING_FOR_APPROVAL: Tone.WARNING,
    State.WAITING_FOR_ANSWER: Tone.WARNING,
    State.BACKGROUND_RUNNING: Tone.ACCENT,
}


class SessionLog(AgentEvidence):
    history: ActHistory
    pages = ("turns", "tools", "integrity")
    lines_per_step = 400
    reads_back = False

    def __init__(self, options: Options, host: str, parser: Parser, blind_spots: Sequence[str] = ()) -> None:
        super().__init__(options)
        self.host, self._blind_spots = host, blind_spots
        self.history = ActHistory(timed=parser.timed)
        parser.inherited = options.inherited_replies
        self._decoder = LogDecoder(parser)
        self._fold = self._new_fold()
        # For a log without times: when its latest bytes came, and when it was first seen to be growing.
        self._arrived = self._watched_since = 0
        # It takes the other's place when it has caught up, after prices came late.
        self._priced_fold: Fold[AgentState] | None = None

    @property
    def parser(self) -> Parser:
        return self._decoder.parser

    @property
    def name(self) -> str:
        return plain_name(self.parser.info.id or "")

    @property
    def head(self) -> AgentState:
        return self._fold.state_at(len(self.history))

    def offset_of(self, line: int) -> int:
        """Where a line begins in the log, so that the request or the result of a call can be read back."""
        return self._decoder.offsets[line - 1]

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._arrived = arrived or 0
        self._take(self._decoder.feed(data))

    def reach_end(self) -> None:
        self._take(self._decoder.reach_end())

    def pipe_closed(self) -> None:
        head = self.head
        if self.parser.headless and head.turn:
            killed = acts.TurnEnded(0, head.last_line, acts.Ending.KILLED, acts.PIPE_CLOSED)
            self._take([killed, acts.Closed(head.last_time, head.last_line)])

    def catch_up(self) -> bool:
        self.history.marks()
        prices, accounts = self.options.prices, self.head.accounts
        if prices is None or accounts.prices:
            return False
        if prices.deferred:
            prices.wanted |= accounts.counts_tokens
            return False
        self._priced_fold = self._priced_fold or self._new_fold()
        if not self._priced_fold.work_toward(len(self.history)):
            self.history.on_reorder.remove(self._fold.rewind)
            self._fold = self._priced_fold
        return True

    def agents(self, view: View) -> list[Agent]:
        state = settled(self._fold.state_at(self.count_in(view)), view.as_of.micros)
        state.name = self.name
        inline = state.inline.states.items() if state.inline else ()
        subagents = (
            Agent(
                settled(child, view.as_of.micros),
                plain_name(name),
                origin_line=child.first_line,
                over=max(state.children.get(name) or 0, state.resumed_at) >= child.alive_at,
            )
            for name, child in inline
        )
        return [Agent(state, self.name, subagents=tuple(subagents))]

    def moment(self, view: View) -> Moment:
        moment = super().moment(view)
        if self.parser.timed:
            return moment
        # In replay the as-of time is a stand-in, which cannot be set against an arrival.
        if view.cursor is not None:
            return moment._replace(silent_since=moment.as_of)
        # A run that hung before we looked has no arrival to count from, so the first look stands in.
        if view.live and view.growing:
            self._watched_since = self._watched_since or moment.as_of
        return moment._replace(silent_since=self.head.last_time or self._watched_since or None)

    def record(self, view: View) -> Snapshot:
        return self.record_of(self.agents(view)[0], view)

    def record_of(self, agent: Agent, view: View) -> Snapshot:
        """`agent` is this log's, with any subagents that were found for it."""
        state, activity, spent = agent.state, activity_of(agent), agent.spent()
        integrity, reasons = self.integrity()
        if self.count_in(view):
            visibility = Badge("as_written", Tone.OK, _("The agent's own log, written as things happen"))
        else:
            visibility = Badge("nothing", Tone.WARNING, _("The log shows no work yet"))
        return Snapshot(
            format=self.host,
            name=None,
            authority=None,
            stage=Badge(activity.state.value, STATE_TONES[activity.state], activity.tool or ""),
            integrity=integrity,
            reasons=reasons,
            visibility=visibility,
            last_seen=activity.last_event,
            ended=state.closed,
            counts=(
                ("turns", len(state.turns) + bool(state.turn)),
                ("steps", state.steps),
                ("tool calls", spent.calls),
                ("errors", spent.failures),
            ),
            findings=tuple(self.own_findings(view)),
            session=self.name or None,
            session_count=1,
            identity=tuple(self.identity().values()),
        )

    def own_findings(self, view: View) -> Iterable[Finding]:
        framer = self._decoder.framer
        if framer.partial.strip() and view.fresh_from is None and view.cursor is None:
            message = phrase("The last line is unfinished: it is being written, or the file was cut.")
            yield Finding("line_unfinished", Severity.INFO, message, framer.next_line, page="integrity")

    def integrity(self) -> tuple[Integrity, tuple[str, ...]]:
        reasons = tuple(code for code in damage.CODES if code in self.head.episodes.open)
        records = self._decoder.records
        if records == self._decoder.unreadable:
            return INVALID.noting(_("no readable line")), ("no_observations", *reasons)
        if reasons:
            return DEGRADED.noting(" ".join(reasons)), reasons
        note = ngettext("{count:,} line", "{count:,} lines", records)
        return VALID.noting(note.format(count=records)), ()

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        integrity, reasons = self.integrity()
        return {
            "status": integrity.word,
            "reason_codes": list(reasons),
            "host": self.host,
            "host_version": self.parser.info.version,
            "session_id": self.name or None,
            "records": self._decoder.records,
            "unknown_records": self.parser.unknown,
            "unreadable_lines": self._decoder.unreadable,
            "cannot_show": [_(blind_spot) for blind_spot in self._blind_spots],
        }

    def first_damage(self) -> str | None:
        first = self.head.episodes.open.get("line_unreadable")
        return labelled(on_line(first.began.line), first.subject) if first else None

    def table(self, page: str, view: View) -> Table:
        if page == "integrity":
            return integrity_table(self.integrity()[0], self.receipt(), self.head)
        return super().table(page, view)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        return _facts(self.history.acts(position, position + 1)[0])

    def sessions(self, view: View) -> list[SessionChoice]:
        return [SessionChoice(self.name, self.head.last_time or None)] if self.name else []

    def identity(self) -> dict[str, str]:
        known = {
            "model": self.head.model,
            "host_version": f"{self.host} {self.parser.info.version or ''}".strip(),
        }
        return {key: value for key, value in known.items() if value}

    def _new_fold(self) -> Fold[AgentState]:
        prices = None if self.options.prices and self.options.prices.deferred else self.options.prices
        capabilities = Capabilities(times=self.parser.timed, headless=self.parser.headless)
        initial = AgentState("", capabilities, self.options.thresholds, prices)
        return Fold(self.history, initial, self._advance)

    def _take(self, new: list[Act]) -> None:
        if not self.parser.timed:
            for act in new:
                act.time = self._arrived
        if new:
            self.history.extend(new)
            self._fold.state_at(len(self.history))
            self.history.pack()

    def _advance(self, state: AgentState, start: int, stop: int) -> None:
        history = self.history
        if start < len(history.turns):
            for act in history.acts(start, stop):
                apply(state, act)
            return
        turns, steps, labels = [], [], []
        for act in history.acts(start, stop):
            apply(state, act)
            turn = state.turn or state.last_turn
            turns.append(turn.number if turn else NO_NUMBER)
            steps.append(state.step or NO_NUMBER)
            labels.append(history.label_of(act, state.calls))
        history.labels.fromlist(labels)
        history.turns.fromlist(turns)
        history.steps.fromlist(steps)


def _facts(act: Act) -> list[tuple[str, Cell]]:
    facts: dict[str, object] = {}
    if isinstance(act, acts.ModelAnswered | acts.TokensUsed):
        facts[_("model")] = act.model
        if tokens := act.tokens:
            text = _("{input:,} in, {cached:,} cached, {output:,} out")
            facts[_("tokens")] = text.format(input=tokens.input, cached=tokens.cached, output=tokens.output)
    elif isinstance(act, acts.CallRequested):
        facts[_("kind of call")] = act.role.value
        facts[_("its own timeout")] = act.timeout and elapsed(act.timeout)
    elif isinstance(act, acts.DamageFound):
        facts[_("cause")] = act.cause
    return [(label, Cell(str(value))) for label, value in facts.items() if value]
