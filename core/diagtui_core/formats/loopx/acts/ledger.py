"""diagtui's reading of a LoopX ledger, beside the contract's: its sessions as agents, and its pages."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, ProcessStatus
from diagtui_core.agent.state import AgentStates, Capabilities
from diagtui_core.evidence import Evictable, Options, SessionChoice
from diagtui_core.formats.loopx.acts import findings
from diagtui_core.formats.loopx.acts.integrity_page import integrity_table
from diagtui_core.formats.loopx.acts.translation import LedgerState, LedgerToActs
from diagtui_core.formats.loopx.acts.visibility import flushed_at_exit, visibility_of
from diagtui_core.formats.loopx.contract import decoding
from diagtui_core.formats.loopx.contract.evidence import ContractEvidence
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.receipt import ReceiptVerdict
from diagtui_core.formats.loopx.contract.records import EventRecord, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault
from diagtui_core.instants import Instant
from diagtui_core.snapshot import Badge, Cell, Finding, Snapshot, View
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import CHECKPOINT_EVERY, Fold
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.redaction import screened

_CAPABILITIES = Capabilities(live=False, ordered_times=True)
_EXITED, _UNSEEN = ProcessStatus(exited=True), ProcessStatus()
# Evicting visits every session, so in the midst of a read it waits for this many events.
_WORTH_EVICTING = 16_384
_HARNESS_HINT = N_("--harness shows a turn while it runs")


class LedgerEvidence(AgentEvidence, Evictable):
    history: LedgerHistory
    lines_per_step = ContractEvidence.lines_per_step
    pages = ("turns", "tools", "integrity")
    tools_note = N_("errors as reported: a shell command that exits non-zero is recorded as ok")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._contract = ContractEvidence(options)
        self._contents, self.history = self._contract.contents, self._contract.history
        initial = LedgerState(AgentStates(_CAPABILITIES, options.thresholds, options.prices))
        self._fold = Fold(self.history, initial, LedgerToActs(self._contents).advance, _checkpoint_spacing)

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._contract.feed(data)

    def reach_end(self) -> None:
        self._contract.reach_end()

    def catch_up(self) -> bool:
        if not self._contract.can_fold:
            return False
        self.history.marks()
        return self._contract.catch_up() | self._fold.work_toward(self.history.settled)

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return self._contract.receipt(view)

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        return self._contract.projection(as_of, view)

    def first_damage(self) -> str | None:
        return self._contract.first_damage()

    def count_until(self, instant: Instant) -> int:
        return self._contract.count_until(instant)

    @property
    def goal(self) -> str | None:
        return self._contract.goal

    def other_goals(self) -> list[str]:
        return self._contract.other_goals()

    def record(self, view: View) -> Snapshot:
        # First, since moving on to the end may change the state that was had for an earlier point.
        subagent = self._fold.state_at(len(self.history)).started_subagent
        count, verdict = self.count_in(view), self._contract.verdict(view.fresh_from)
        snapshot, folded = self._contract.snapshot(view), self._fold.state_at(count)
        states, shown = folded.run.states, self.session_in(view) or folded.run.latest
        state, visibility = states.get(shown or ""), self._visibility(folded, shown, view)
        notes = findings.signal_notes(
            verdict,
            self._contract.progress.state_at(count),
            folded,
            self._visibility(folded, folded.run.latest, view),
        )
        return replace(
            snapshot,
            visibility=visibility,
            last_seen=state.last_time if state else None,
            ended=visibility.word in ("closed", "exited_mid_turn"),
            signals=tuple(signal._replace(note=notes[signal.word]) for signal in snapshot.signals or ()),
            findings=tuple(self._findings(folded, verdict, view, subagent)),
            session=shown,
            session_count=len(states),
            identity=_short_identity(self._stats(folded, shown) if state or not states else None),
            hint=_(_HARNESS_HINT) if visibility.word in ("nothing", "between_turns", "mid_turn") else "",
        )

    def agents(self, view: View) -> list[Agent]:
        folded = self._fold.state_at(self.count_in(view))
        only = self.session_in(view)
        names = folded.run.states.keys() & {only} if only else folded.run.states
        return [self._agent(folded, name, view) for name in names]

    def agent_named(self, name: str | None, view: View) -> Agent | None:
        folded = self._fold.state_at(self.count_in(view))
        name = name or self.session_in(view) or folded.run.latest
        return self._agent(folded, name, view) if name and name in folded.run.states else None

    def table(self, page: str, view: View) -> Table:
        if page != "integrity":
            return super().table(page, view)
        return integrity_table(self._contents, self._contract.verdict(view.fresh_from))

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        (event,) = decoding.decode_lines([line], explain=False)
        # The file may have changed since, so the line is judged again before any of it is shown.
        if not isinstance(event, EventRecord) or event_fault(event):
            return []
        facts: dict[str, str | None] = {
            "sequence": str(event.sequence),
            **{str(name): value for name, value in (event.source_refs or {}).items()},
            _("recorded as"): event.observed_at,
            _("clock"): _("{source}, within {ms:,} ms").format(
                source=event.clock.source, ms=event.clock.uncertainty_ms
            ),
            _("agent"): event.agent_id,
            _("observer"): event.observer_id,
        }
        return [(name, Cell(value)) for name, value in facts.items() if value]

    def sessions(self, view: View) -> Iterator[SessionChoice]:
        folded = self._fold.state_at(min(self.count_in(view), self.history.settled))
        for state in map(folded.run.states.__getitem__, reversed(folded.writers)):
            identity = _short_identity(self._stats(folded, state.name))
            yield SessionChoice(state.name, state.last_time, " · ".join(identity))

    def identity(self) -> dict[str, str]:
        folded = self._fold.state_at(len(self.history))
        stats = self._stats(folded, self.options.session_id or folded.run.latest)
        return {key: screened(value) for key, value in asdict(stats.run_identity).items()} if stats else {}

    def evict(self, *, if_cheap: bool) -> None:
        history = self.history
        if if_cheap and (len(history) < _WORTH_EVICTING or not history.came_in_order):
            return
        # What is kept fills a row's sparkline, and leaves room for an event that is a little late.
        surplus = self._fold.checkpoint_before(len(history) - 2 * CHECKPOINT_EVERY)
        if surplus > 0 and history.evict(surplus):
            self._contract.progress.evict(surplus)
            self._fold.evict(surplus)
            for state in self._fold.state_at(len(history)).run.states.values():
                state.forget()

    def _agent(self, folded: LedgerState, name: str, view: View) -> Agent:
        state = folded.run.states[name]
        exited = state.turn and flushed_at_exit(
            state, self._contents.writers[folded.writers[name]], view.cut_time
        )
        return Agent(state, name, _EXITED if exited else _UNSEEN)

    def _visibility(self, folded: LedgerState, name: str | None, view: View) -> Badge:
        writer = self._contents.writers[folded.writers[name]] if name and name in folded.writers else None
        return visibility_of(folded.run.states.get(name or ""), writer, view.cut_time)

    def _stats(self, folded: LedgerState, name: str | None) -> Stats | None:
        if name and name in folded.writers:
            return self._contents.writers[folded.writers[name]].observer.stats
        return next((o.stats for o in reversed(self._contents.observers.values()) if o.stats), None)

    def _findings(
        self, folded: LedgerState, verdict: ReceiptVerdict, view: View, subagent: bool
    ) -> Iterator[Finding]:
        rejecting = (o for o in self._contents.observers.values() if "identity_rejected" in o.reasons)
        yield from findings.binding_findings(rejecting, folded, self.session_in(view), view.cut_time)
        yield from findings.file_findings(self._contents, folded, self.options.path, view)
        yield from findings.reason_findings(verdict, subagent=subagent, replaying=view.cursor is not None)


def _short_identity(stats: Stats | None) -> tuple[str, ...]:
    return (screened(stats.run_identity.model_id), screened(stats.run_identity.worker_id)) if stats else ()


def _checkpoint_spacing(folded: LedgerState) -> int:
    """After a checkpoint each session that writes has its state copied, so many at once need fewer."""
    return 32 * folded.run.written_since_copy
