"""diagtui's reading of a LoopX ledger, beside the contract's: its sessions as agents, and its pages."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import asdict, replace

from diagtui_core.agent.acts import Act, CallRequested
from diagtui_core.agent.calls import unnamed
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, ProcessStatus
from diagtui_core.agent.pages.waterfall import MOST_EVENTS
from diagtui_core.agent.reducer import Run, apply
from diagtui_core.agent.state import AgentState, Capabilities, Turn
from diagtui_core.evidence import Options, SessionChoice
from diagtui_core.formats.loopx.acts import findings
from diagtui_core.formats.loopx.acts.integrity_page import integrity_table
from diagtui_core.formats.loopx.acts.translation import LedgerToActs, Walk
from diagtui_core.formats.loopx.acts.visibility import flushed_at_exit, visibility_of
from diagtui_core.formats.loopx.contract import decoding
from diagtui_core.formats.loopx.contract.evidence import Contract
from diagtui_core.formats.loopx.contract.receipt import ReceiptVerdict
from diagtui_core.formats.loopx.contract.records import Envelope, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault
from diagtui_core.snapshot import Badge, Cell, Finding, Snapshot, View
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.redaction import screened

_KNOWS = Capabilities(live=False, ordered_times=True)
_EXITED, _UNSEEN = ProcessStatus(exited=True), ProcessStatus()
_HARNESS_HINT = N_("--harness shows a turn while it runs")


class Ledger(AgentEvidence, Contract):
    pages = ("turns", "tools", "integrity")
    tools_note = N_("errors as reported: a shell command that exits non-zero is recorded as ok")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._walker = LedgerToActs(self._intake)
        self._integrity_page: tuple[object, Table] | None = None
        self._walk = Fold(
            self.history, self._new_walk(), self._walker.advance, lambda walk: walk.run.copy_worth()
        )

    def record(self, view: View) -> Snapshot:
        # First, since moving on to the end may change the state that was had for an earlier point.
        subagent = self._walk.state_at(len(self.history)).started_subagent
        count, verdict = self.count_in(view), self._verdict(view.fresh_from)
        snapshot, walk = Contract.snapshot(self, view), self._walk.state_at(count)
        states, on_show = walk.run.states, self.session_in(view) or walk.run.latest
        state, visibility = states.get(on_show or ""), self._visibility(walk, on_show, view)
        notes = findings.signal_notes(
            verdict, self._progress.state_at(count), walk, self._visibility(walk, walk.run.latest, view)
        )
        return replace(
            snapshot,
            visibility=visibility,
            last_seen=state.last_time if state else None,
            ended=visibility.word in ("closed", "exited_mid_turn"),
            signals=tuple(signal._replace(note=notes[signal.word]) for signal in snapshot.signals or ()),
            findings=tuple(self._findings(walk, verdict, view, subagent)),
            session=on_show,
            session_count=len(states),
            identity=_short_identity(self._stats(walk, on_show) if state or not states else None),
            hint=_(_HARNESS_HINT) if visibility.word in ("nothing", "between_turns", "mid_turn") else "",
        )

    def agents(self, view: View) -> list[Agent]:
        walk = self._walk.state_at(self.count_in(view))
        only = self.session_in(view)
        names = walk.run.states.keys() & {only} if only else walk.run.states
        return [self._agent(walk, name, view) for name in names]

    def agent_named(self, name: str | None, view: View) -> Agent | None:
        walk = self._walk.state_at(self.count_in(view))
        name = name or self.session_in(view) or walk.run.latest
        return self._agent(walk, name, view) if name and name in walk.run.states else None

    def acts_of(self, state: AgentState, turn: Turn) -> Iterable[Act]:
        found: list[Act] = []

        def keep(taker: AgentState, act: Act) -> None:
            apply(taker, act)
            if taker.name == state.name:
                found.append(act)

        end = turn.ended or state.point(state.last_line, state.last_time)
        start = self.history.position_at(turn.began.line, turn.began.time)
        stop = min(self.history.position_at(end.line, end.time) + 1, start + MOST_EVENTS, len(self.history))
        LedgerToActs(self._intake, keep).advance(self._new_walk(), start, stop)
        return found

    def calls_of(self, names: Sequence[str], view: View) -> Iterable[CallRequested]:
        history, count = self.history, self.count_in(view)
        positions: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for start in range(0, count, MOST_EVENTS):
            for position, *_rest in history.as_written(start, min(start + MOST_EVENTS, count)):
                if history.label_at(position).kind == "tool_called":
                    positions[history.sessions[history.owners[position]]].append(position)
        for position in chain.from_iterable(map(positions.__getitem__, names)):
            tool = history.label_at(position).tool_name or unnamed()
            yield CallRequested(history.times[position], history.lines[position], 0, tool)

    def table(self, page: str, view: View) -> Table:
        if page != "integrity":
            return super().table(page, view)
        basis = (self._intake.lines_taken, verdict := self._verdict(view.fresh_from))
        if self._integrity_page is None or self._integrity_page[0] != basis:
            self._integrity_page = (basis, integrity_table(self._intake, verdict))
        return self._integrity_page[1]

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        (event,) = decoding.decode_lines([line], explain=False)
        # The file may have changed since, so the line is judged again before any of it is shown.
        if not isinstance(event, Envelope) or event_fault(event):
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
        walk = self._walk.state_at(min(self.count_in(view), self.history.settled))
        for state in map(walk.run.states.__getitem__, reversed(walk.writers)):
            identity = _short_identity(self._stats(walk, state.name))
            yield SessionChoice(state.name, state.last_time, " · ".join(identity))

    def identity(self) -> dict[str, str]:
        walk = self._walk.state_at(len(self.history))
        stats = self._stats(walk, self.options.session_id or walk.run.latest)
        return {key: screened(value) for key, value in asdict(stats.run_identity).items()} if stats else {}

    def shed(self) -> None:
        before = self.history.shed_count
        super().shed()
        if self.history.shed_count > before:
            for state in self._walk.state_at(len(self.history)).run.states.values():
                state.forget()

    def _work_toward(self, count: int) -> bool:
        self.history.marks()
        return super()._work_toward(count) | self._walk.work_toward(count)

    def _new_walk(self) -> Walk:
        return Walk(Run(_KNOWS, self.options.thresholds))

    def _agent(self, walk: Walk, name: str, view: View) -> Agent:
        state = walk.run.states[name]
        exited = state.turn and flushed_at_exit(
            state, self._intake.writers[walk.writers[name]], view.cut_time
        )
        return Agent(state, name, _EXITED if exited else _UNSEEN)

    def _visibility(self, walk: Walk, name: str | None, view: View) -> Badge:
        writer = self._intake.writers[walk.writers[name]] if name and name in walk.writers else None
        return visibility_of(walk.run.states.get(name or ""), writer, view.cut_time)

    def _stats(self, walk: Walk, name: str | None) -> Stats | None:
        if name and name in walk.writers:
            return self._intake.writers[walk.writers[name]].observer.stats
        return next((o.stats for o in reversed(self._intake.observers.values()) if o.stats), None)

    def _findings(self, walk: Walk, verdict: ReceiptVerdict, view: View, subagent: bool) -> Iterator[Finding]:
        rejecting = self._tally.observers_with("identity_rejected")
        yield from findings.binding_findings(rejecting, walk, self.session_in(view), view.cut_time)
        yield from findings.file_findings(self._intake, walk, self.options.path, view)
        yield from findings.reason_findings(verdict, subagent=subagent, replaying=view.cursor is not None)


def _short_identity(stats: Stats | None) -> tuple[str, ...]:
    return (screened(stats.run_identity.model_id), screened(stats.run_identity.worker_id)) if stats else ()
