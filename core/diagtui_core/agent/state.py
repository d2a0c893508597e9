"""How one agent stands after some number of acts: its turn, its calls, what it waits for and its totals.

- An act costs the same however many came before it.
- `copy` shares nothing mutable with the original, so a copy can serve as a checkpoint.
- Nothing here judges. A rule keeps what it needs in `episodes`, or in a `memory` of its own.
"""

from copy import copy
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.agent import acts
from diagtui_core.agent.accounts import Accounts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role
from diagtui_core.agent.calls import STAND_IN, CallTable, ToolCall, unnamed
from diagtui_core.agent.episodes import Episodes, Point
from diagtui_core.agent.packed_list import PackedList
from diagtui_core.evidence import Thresholds
from diagtui_core.instants import SECOND
from diagtui_core.prices import PriceList
from diagtui_core.timeline.fold import Copyable, SharedList

MemoryT = TypeVar("MemoryT", bound=Copyable)
_NO_METRICS = acts.MetricsUpdated(0, 0)
_KEPT_METRICS = ("context_window", "plan", "rate_limits")
# Looking a member up on its enum takes longer than most of what is done for an act.
_FAILED, _DROPPED, _YIELDED, _SCRIPT = Outcome.FAILED, Outcome.DROPPED, Outcome.YIELDED, Role.SCRIPT


class Capabilities(Struct, frozen=True):
    """What a format can show. Arguments, results and tokens are known where an act has them."""

    # Written as things happen. A ledger, written at a turn's end, is not.
    live: bool = True
    times: bool = True
    # A time that steps back is a fault of the clock, and not ordinary.
    ordered_times: bool = False
    # It is what a headless run printed, and so has an end unless the run was cut off.
    headless: bool = False


class Turn(Struct, gc=False):
    number: int
    began: Point
    # How long after the turn before it.
    pause: int | None
    # The number is the log's own, and not our count.
    numbered: bool
    # Where its rows begin in the tables of calls and of model waits, and where they end once it has.
    first_rows: tuple[int, int]
    last_rows: tuple[int, int] | None = None
    ended: Point | None = None
    how: Ending | None = None
    # As in `TurnEnded`.
    by_person: bool = False
    answer_line: int | None = None
    # A person spoke in it, or a schedule began it.
    prompted: bool = False
    scheduled: bool = False
    steps: int = 0
    # A script's own calls count here in its place.
    tries: int = 0
    failures: int = 0
    # A search that finds nothing, which exits 1 and prints nothing, is never this.
    first_failure: Point | None = None


class ModelWait(Struct, frozen=True, array_like=True, gc=False):
    """The time from a request to its reply."""

    serial: int
    start: int
    end: int | None = None


class Question(Struct, frozen=True, gc=False):
    """A question to a person, or a request for their approval."""

    act: acts.PersonAsked
    tool: str


_decode_wait = msgspec.msgpack.Decoder(ModelWait).decode


class AgentState:
    # Spelled out: a dataclass is slow to import, and the fields of a `Struct` are slow to set.
    __slots__ = (
        "_asked",
        "_booked_until",
        "_idle_since",
        "_memories",
        "accounts",
        "alive_at",
        "alive_line",
        "alive_mark",
        "attempt",
        "busy_until",
        "calls",
        "capabilities",
        "children",
        "closed",
        "context",
        "episodes",
        "first_line",
        "first_time",
        "had_gated_call",
        "inline",
        "jobs",
        "last_line",
        "last_time",
        "last_turn",
        "metrics",
        "model_waits",
        "name",
        "open_wait",
        "partial",
        "questions",
        "resumed_at",
        "retries",
        "serial",
        "spent",
        "stall_micros",
        "stamp",
        "stamp_before",
        "stamp_line",
        "step",
        "steps",
        "tentative_end",
        "thresholds",
        "turn",
        "turns",
        "worked_at",
    )  # fmt: skip

    def __init__(
        self, name: str, capabilities: Capabilities, thresholds: Thresholds, prices: PriceList | None = None
    ) -> None:
        self.name, self.capabilities, self.thresholds = name, capabilities, thresholds
        self.stall_micros = thresholds.stall_micros

        # How many acts have been applied, and the first and the last of them.
        self.serial = self.first_time = self.first_line = self.last_time = self.last_line = 0
        # The time and line of the last act that told something, and the time of the one before.
        self.stamp = self.stamp_line = self.stamp_before = 0
        # The last sign of progress; and the serial, the model's time and the tools' time as they stood then.
        self.alive_at = self.alive_line = 0
        self.alive_mark = (0, 0, 0)
        # When it last made a call, or a person spoke.
        self.worked_at = 0

        self.turn: Turn | None = None
        self.last_turn: Turn | None = None
        self.turns: SharedList[Turn] = SharedList([])
        self.tentative_end: acts.TurnEnded | None = None
        self.closed = False
        self.resumed_at = 0

        self.steps = self.step = self.retries = 0
        self.model_waits = PackedList(_decode_wait)
        self.open_wait: ModelWait | None = None
        self._asked = False
        self._idle_since = 0

        self.calls = CallTable()
        # The call that has just ended, if it counts as a try: not if it was refused, has only yielded,
        # or is a script whose own calls stand for it.
        self.attempt: ToolCall | None = None
        # Some call may have waited for an approval that the log does not show.
        self.had_gated_call = False
        self.questions: dict[int, Question] = {}
        self.jobs: dict[int, int] = {}
        # Each subagent, with the time at which this agent was told of its end.
        self.children: dict[str, int | None] = {}
        # The subagents whose acts this log repeats.
        self.inline: AgentStates | None = None
        # As in `InChild`.
        self.partial = False

        self.accounts = Accounts(prices)
        self.spent = self.accounts.total
        self._booked_until = 0
        # The same, but for time that was passed over as idle.
        self.busy_until = 0
        self.metrics = _NO_METRICS
        self.context: int | None = None

        self.episodes = Episodes()
        self._memories: dict[type, Any] = {}

    def copy(self, *, branch: bool = False) -> "AgentState":
        """A branch is a state that may never come about, so its further rows stay out of shared tables."""
        twin = copy(self)
        twin.turn, twin.turns = copy(self.turn), self.turns.copy(branch=branch)
        twin.calls, twin.model_waits = self.calls.copy(branch=branch), self.model_waits.copy(branch=branch)
        twin.questions, twin.jobs, twin.children = (
            self.questions.copy(),
            self.jobs.copy(),
            self.children.copy(),
        )
        twin.accounts, twin.episodes = self.accounts.copy(branch=branch), self.episodes.copy()
        twin.spent, twin.inline = twin.accounts.total, self.inline and self.inline.copy()
        twin._memories = {kind: memory.copy() for kind, memory in self._memories.items()}
        return twin

    def forget(self) -> None:
        """Frees what only tables need."""
        for rows in (self.turns, self.calls.closed, self.model_waits):
            rows.forget()
        if self.accounts.journal:
            self.accounts.journal.forget()
        for stats in self.accounts.tools.values():
            stats.durations.forget()

    def memory(self, kind: type[MemoryT]) -> MemoryT:
        """A rule's own state for this agent, made when it is first wanted."""
        found: MemoryT | None = self._memories.get(kind)
        if found is None:
            found = self._memories[kind] = kind()
        return found

    def recall(self, kind: type[MemoryT]) -> MemoryT | None:
        """The same for reading, which must not change a state."""
        return self._memories.get(kind)

    def point(self, line: int, time: int) -> Point:
        turn = self.turn or self.last_turn
        return Point(line, time, self.serial, replace(self.spent), turn.number if turn else None)

    @property
    def model(self) -> str:
        return self.accounts.model

    @property
    def blocking_question(self) -> Question | None:
        return next((q for q in self.questions.values() if q.act.blocking), None) if self.questions else None

    def pass_time(self, time: int, idle: bool = False) -> None:
        """Books the time since the last act to whatever the agent was waiting for."""
        taken = time - self._booked_until
        if taken <= 0:
            # Lines that are a little out of order must not have the same seconds booked twice.
            if taken < -60 * SECOND:
                self._booked_until = time
            return
        if self.turn and self._booked_until and not (idle or self.tentative_end):
            if self.questions and self.blocking_question:
                self.spent.waiting_time += taken
            elif self.calls.open:
                self.spent.tool_time += taken
            else:
                self.spent.model_time += taken
            self.busy_until = time
        self._booked_until = time

    def begin_turn(self, act: Act) -> Turn:
        if self.turn:
            self.close_turn(self.alive_line, self.alive_at, Ending.UNKNOWN)
        last, mark = self.last_turn, self.accounts.tool_mark
        number = act.number if isinstance(act, acts.TurnStarted) else None
        numbered = number is not None
        if number is None:
            number = last.number + 1 if last else 1
        pause = act.time - last.ended.time if last and last.ended else None
        # Turns are kept by the thousand, and most begin with the totals that the last one ended with.
        began = Point(
            act.line, act.time, self.serial, mark if mark == self.spent else copy(self.spent), number
        )
        turn = self.turn = Turn(number, began, pause, numbered, self._row_counts())
        self.step, self.closed, self._idle_since = 0, False, act.time
        return turn

    def end_turn(self, act: acts.TurnEnded) -> None:
        if self.open_wait:
            self._end_wait(act.time)
        if turn := self.turn:
            turn.by_person, turn.answer_line = act.by_person, act.answer_line
        self.close_turn(act.line, act.time, act.how)

    def close_turn(self, line: int, time: int, how: Ending) -> None:
        if turn := self.turn:
            self._give_up_calls()
            if self.open_wait:
                self._end_wait(None)
            turn.ended = Point(line, time, self.serial, self.accounts.tool_mark, turn.number)
            turn.how, turn.last_rows = how, self._row_counts()
            self.turns.append(turn)
            self.accounts.add_turn(self.spent - turn.began.spent)
            self.turn, self.last_turn, self.retries, self._asked = None, turn, 0, False

    def schedule(self, _act: acts.Scheduled) -> None:
        if self.turn:
            self.turn.scheduled = True

    def prompt(self, act: acts.Prompted) -> None:
        self.questions, self.worked_at = {}, act.time
        if self.turn:
            self.turn.prompted = True

    def ask_model(self, act: acts.ModelAsked) -> None:
        self._next_step(act, act.step, gives_up_calls=not act.alongside)
        if self.open_wait:
            self._end_wait(act.time)
        self._asked, self.open_wait = True, ModelWait(self.serial, act.time)

    def answer(self, act: acts.ModelAnswered) -> None:
        if not self._asked:
            self._next_step(act, None)
            self.model_waits.append(ModelWait(self.serial, self._idle_since or act.time, act.time))
        elif self.calls.open:
            self._give_up_calls()
        if self.open_wait:
            self._end_wait(act.time)
        self._asked, self.retries, self._idle_since = False, 0, act.time
        self.use_tokens(act)
        if act.tokens:
            self.context = act.tokens.input + act.tokens.cached + act.tokens.output

    def retry(self, act: acts.Retried) -> None:
        if self.turn is None:
            self.begin_turn(act)
        self.retries += 1

    def use_tokens(self, act: acts.ModelAnswered | acts.TokensUsed) -> None:
        accounts = self.accounts
        if act.model and act.model != accounts.model:
            accounts.use_model(act.model)
        if act.tokens:
            accounts.add_tokens(act.tokens, act.time or self.stamp)

    def request_call(self, act: acts.CallRequested) -> None:
        stats = self.accounts.stats_of(act.tool, act.line)
        stats.calls += 1
        self.had_gated_call |= act.gated
        if act.role not in acts.POLLS:
            self.worked_at = act.time
        if self.turn is None and not act.inner:
            self.begin_turn(act)
        if self.open_wait:
            self._end_wait(act.time)
        # Before it is counted, so that trouble which begins with this call includes it.
        self.calls.begin(act, self.point(act.line, act.time))
        if not act.inner:
            self.retries = 0
            self.accounts.add_call(stats, act.time or self.stamp)

    def await_hidden_calls(self, act: acts.CallsHidden) -> None:
        stand_in = acts.CallRequested(act.time, act.line, STAND_IN, unnamed(), gated=True)
        self.calls.begin(stand_in, self.point(act.line, act.time))

    def run_call(self, act: acts.CallRunning | acts.PersonAnswered) -> None:
        """The wait for a person was no time spent in the tool."""
        self.questions.pop(act.key, None)
        if call := self.calls.open.get(act.key):
            self.calls.mark_running(act.key, act.time)
            waited = act.time - max(call.running_since, self.stamp_before)
            if call.gated and isinstance(act, acts.CallRunning) and waited >= SECOND:
                self._book_as_waiting(waited)

    def end_call(self, act: acts.CallEnded) -> None:
        calls, failed = self.calls, act.outcome is _FAILED
        if act.time - self.alive_at >= SECOND and self.had_gated_call and self.waited_for_approval(act):
            self._book_as_waiting(act.time - self.alive_at)
            calls.mark_running(act.key, act.time)
        call, self.attempt, self._idle_since = calls.end(act), None, act.time
        if self.questions and act.key in self.questions and self.questions[act.key].act.blocking:
            del self.questions[act.key]
        if call is None:
            if not failed:
                return
            # Its request was lost, but its failure still counts.
            here = self.point(act.line, act.time)
            call = ToolCall(
                act.key, unnamed(), Role.OTHER, 0, 0, True, False, 0, 0, "", here, calls.batch, 0, _FAILED
            )
        stats = self.accounts.stats_of(call.tool, act.line)
        if act.time and call.running_since and act.outcome is not _YIELDED:
            stats.add_duration(act.time - call.running_since, call.began.line)
        if call.inner:
            calls.script_failed |= failed
        else:
            self.accounts.charge(stats, self.busy_until)
            if failed or (calls.script_failed and (call.role is _SCRIPT or call.role in acts.POLLS)):
                self.accounts.add_failure(stats, act.time or self.stamp)
        stood_for = call.role is _SCRIPT and calls.script_called and (calls.script_failed or not failed)
        stats.stood_for += stood_for and act.outcome is not _YIELDED
        if stood_for or act.outcome is _DROPPED or act.outcome is _YIELDED:
            return
        self.attempt = call
        if failed:
            stats.add_error(act.code if act.exit_code is None else f"exit {act.exit_code}", act.line)
        if turn := self.turn:
            turn.tries += 1
            if failed:
                turn.failures += 1
                if not turn.first_failure and (act.digest or act.exit_code != 1):
                    turn.first_failure = self.point(act.line, act.time)

    def waited_for_approval(self, act: acts.CallEnded) -> bool:
        """Whether the silence before this result was a permission prompt, which the log does not show."""
        call, limit = self.calls.open.get(act.key), self.calls.approval_limit
        if not (call and call.gated and self.alive_at) or act.unasked:
            return False
        return 0 < limit < act.time - self.alive_at

    def ask_person(self, act: acts.PersonAsked) -> None:
        if len(self.questions) < limits.OPEN_CALLS:
            call = self.calls.open.get(act.key)
            self.questions[act.key] = Question(act, act.tool or (call.tool if call else unnamed()))

    def start_child(self, act: acts.ChildStarted) -> None:
        if len(self.children) <= limits.SUBAGENTS:
            self.children[act.child] = None

    def end_child(self, act: acts.ChildEnded) -> None:
        if act.child in self.children or len(self.children) <= limits.SUBAGENTS:
            self.children[act.child] = act.time

    def start_job(self, act: acts.JobStarted) -> None:
        if len(self.jobs) < limits.OPEN_CALLS:
            self.jobs[act.key] = act.time

    def end_job(self, act: acts.JobEnded) -> None:
        self.jobs.pop(act.key, None)

    def resume(self, act: acts.Resumed | acts.Closed) -> None:
        self.close_turn(self.alive_line, self.alive_at, Ending.UNKNOWN)
        self.jobs, self.resumed_at, self.closed = {}, act.time, isinstance(act, acts.Closed)

    def update_metrics(self, act: acts.MetricsUpdated) -> None:
        if act.model and act.model != self.model:
            self.accounts.use_model(act.model)
        if act.context is not None:
            self.context = act.context
        for name in _KEPT_METRICS:
            if (value := getattr(act, name)) is not None and value != getattr(self.metrics, name):
                self.metrics = replace(self.metrics, **{name: value})

    def charge_open_call(self) -> None:
        """What no ended call has been charged with goes to the open call, or else to no tool."""
        call = next((call for call in self.calls.open.values() if not call.inner), None)
        stats = self.accounts.stats_of(call.tool, call.began.line) if call else None
        self.accounts.charge(stats, self.busy_until)

    def _book_as_waiting(self, micros: int) -> None:
        moved = min(micros, self.spent.tool_time - self.alive_mark[2])
        self.spent.tool_time -= moved
        self.spent.waiting_time += moved

    def _row_counts(self) -> tuple[int, int]:
        return len(self.calls.closed), len(self.model_waits)

    def _next_step(self, act: Act, number: int | None, *, gives_up_calls: bool = True) -> None:
        turn = self.turn or self.begin_turn(act)
        if self.calls.open and gives_up_calls:
            self._give_up_calls()
        turn.steps += 1
        self.steps += 1
        self.step = self.step + 1 if number is None else number
        self.calls.batch += 1

    def _end_wait(self, time: int | None) -> None:
        if wait := self.open_wait:
            self.model_waits.append(ModelWait(wait.serial, wait.start, time))
            self.open_wait = None

    def _give_up_calls(self) -> None:
        self.charge_open_call()
        self.calls.give_up()
        if self.questions:
            self.questions = {key: q for key, q in self.questions.items() if not q.act.blocking}


class AgentStates:
    """The states of several agents. A copy shares each until one side writes to it."""

    def __init__(
        self, capabilities: Capabilities, thresholds: Thresholds, prices: PriceList | None = None
    ) -> None:
        self._settings = (capabilities, thresholds, prices)
        self.states: dict[str, AgentState] = {}
        self.latest: str | None = None
        self._own: set[str] = set()

    def copy(self) -> "AgentStates":
        twin = AgentStates(*self._settings)
        twin.states, twin.latest = self.states.copy(), self.latest
        self._own = set()
        return twin

    @property
    def written_since_copy(self) -> int:
        return len(self._own)

    def state(self, name: str) -> AgentState:
        """The one to give the next acts of this agent to."""
        if name not in self._own:
            self._own.add(name)
            shared = self.states.get(name)
            self.states[name] = shared.copy() if shared else AgentState(name, *self._settings)
        self.latest = name
        return self.states[name]
