"""A goal's own state: what waits for its owner, its todos, and its last run."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.goals.registry import GoalPlace, ShapeT, decode_as
from diagtui_core.formats.loopx.goals.todos import GoalTodo, TodoStore
from diagtui_core.instants import parse_instant
from diagtui_core.snapshot import Gate, GoalState
from diagtui_core.sources.causes import without_lone_surrogates
from diagtui_core.sources.file import version_of
from diagtui_core.sources.file_lines import blocks_in
from diagtui_core.sources.sqlite import DatabaseBusy
from diagtui_core.wording.masking import shown_name
from diagtui_core.wording.redaction import plain_name

_UNAPPROVED = ("operator_gate_deferred", "operator_gate_rejected")
# Such a run leaves the goal standing as the run before it did.
_BOOKKEEPING = (
    *("quota_slot_spent", "quota_slot_voided", "quota_monitor_poll"),
    "canary_promotion_readiness_smoke_group",
)


class _RunRow(Struct):
    generated_at: str
    classification: object = None
    progress_scope: object = None


class _TodoChange(Struct):
    added: object = None


class _TodoEvent(Struct):
    event_kind: str
    todo_id: str
    recorded_at: str
    details: _TodoChange = field(default_factory=_TodoChange)


class GoalStateReader:
    """Reads one goal's state, and reads it again when its files have changed."""

    def __init__(self, place: GoalPlace) -> None:
        self.place, self._store = place, TodoStore(place)
        self._runs = self._store.root / f"goals/{place.goal}/runs/index.jsonl"
        self._events = self._store.root / f"goals/{place.goal}/rollout-event-log.jsonl"
        self._state: GoalState | None = None
        self._read_at: object = None
        self._added: dict[str, int] = {}
        self._questions: dict[str, str] | None = None

    @property
    def has_state(self) -> bool:
        return self._state is not None

    def is_still(self) -> bool:
        return self._version() == self._read_at

    def state(self) -> GoalState | None:
        """None for a goal of which LoopX keeps nothing."""
        if (version := self._version()) != self._read_at:
            self._read_at, self._questions = version, None
            state, folder = self._read(), self.place.project
            self._state = replace(state, project=shown_name(folder.name)) if state and folder else state
        return self._state

    def question(self, gate: str) -> str:
        """An open gate's text, not yet masked. None is held until one is asked for."""
        if self._questions is None:
            self._questions = {}
            with suppress(InputError):
                self._questions = {t.todo_id: t.text or "" for t in self._store.read() or () if t.is_gate}
        return self._questions.get(gate, "")

    def _version(self) -> object:
        return self._store.version(), version_of(self._runs)

    def _read(self) -> GoalState | None:
        state = GoalState(self.place.stopped, self.place.paused, *self._read_runs())
        try:
            todos = self._store.read()
        except InputError as error:
            if isinstance(error, DatabaseBusy):
                self._read_at = None
            return replace(state, store_problem=str(error))
        if todos is None:
            return state if self.place.markdown or state != GoalState() else None
        work = [todo for todo in todos if todo.role == "agent"]
        return replace(
            state,
            gates=self._gates([todo for todo in todos if todo.is_gate]),
            todos_open=sum(todo.is_open for todo in work),
            todos_done=sum(todo.status == "done" for todo in work),
            todos_deferred=sum(todo.status == "deferred" for todo in work),
        )

    def _read_runs(self) -> tuple[int | None, int | None]:
        """When the last run was, and when the owner withheld approval, if that is how the goal stands."""
        runs = [(time, run) for run in _rows_in(self._runs, _RunRow) if (time := _micros(run.generated_at))]
        runs.sort(key=lambda pair: pair[0])
        unapproved_since = None
        for time, run in runs:
            if run.classification not in _BOOKKEEPING and run.progress_scope != "agent_lane":
                unapproved_since = time if run.classification in _UNAPPROVED else None
        return runs[-1][0] if runs else None, unapproved_since

    def _gates(self, todos: list[GoalTodo]) -> tuple[Gate, ...]:
        """The oldest first. A todo has no time of creation, so the event log is asked when one is new."""
        ids = {todo.todo_id for todo in todos}
        self._added = {id: time for id, time in self._added.items() if id in ids}
        for event in _rows_in(self._events, _TodoEvent) if ids - self._added.keys() else ():
            is_added = event.event_kind == "todo_add" and event.details.added is not False
            if is_added and event.todo_id in ids and (time := _micros(event.recorded_at)):
                self._added[event.todo_id] = time
        gates = (
            Gate(
                todo.todo_id,
                self._added.get(todo.todo_id) or _micros(todo.updated_at),
                plain_name(todo.held_agent or ""),
            )
            for todo in todos
        )
        return tuple(sorted(gates, key=lambda gate: gate.since or 0))


def _rows_in(path: Path, shape: type[ShapeT]) -> Iterator[ShapeT]:
    with suppress(InputError):
        for block in blocks_in(path):
            yield from filter(None, (decode_as(without_lone_surrogates(line), shape) for line in block.lines))


def _micros(text: str | None) -> int | None:
    instant = parse_instant(text or "")
    return instant.micros if instant else None
