"""How one agent stands after some number of acts: its turn, its open calls and its totals."""

from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.activity import Size, UsageTotals, peak_of
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role
from diagtui_core.agent.calls import Call, CompletedCall, Recent, ToolRecord, others, unnamed
from diagtui_core.agent.episodes import Episodes, Point
from diagtui_core.agent.slices import Slices
from diagtui_core.evidence import Thresholds
from diagtui_core.instants import SECOND
from diagtui_core.timeline.fold import Log

_NO_GAUGES = acts.MetricsUpdated(0, 0)
_YIELDED_KEPT = 100
_KEPT_GAUGES = ("context_window", "plan", "rate_limits")
# Looking a member up on its enum takes longer than most of what is done for an act.
_FAILED, _DROPPED, _YIELDED, _SCRIPT = Outcome.FAILED, Outcome.DROPPED, Outcome.YIELDED, Role.SCRIPT


class Capabilities(Struct, frozen=True):
    """What a format's record can show. Arguments, results and tokens are known where an act has them."""

    # Written as things happen. A ledger, written at a turn's end, is not.
    live: bool = True
    times: bool = True
    # A time that steps back is a fault of the clock, and not ordinary.
    ordered_times: bool = False


class Turn(Struct, gc=False):
    number: int
    began: Point
    # How long after the turn before it.
    pause: int | None
    # The number is the record's own, and not our count.
    numbered: bool
    ended: Point | None = None
    how: Ending | None = None
    prompted: bool = False
    steps: int = 0
    # A script's own calls count here in its place.
    tries: int = 0
    failures: int = 0
    first_failure: Point | None = None


class Ask(Struct, frozen=True, gc=False):
    act: acts.PersonAsked
    tool: str


class AgentState:
    # Spelled out: a dataclass is slow to import, and the fields of a `Struct` are slow to set.
    __slots__ = (
        "_asked",
        "_batch",
        "_booked_until",
        "_model_mark",
        "_models",
        "_script_called",
        "_script_failed",
        "_tool_mark",
        "_yielded",
        "alive_at",
        "alive_line",
        "alive_mark",
        "asks",
        "calls",
        "capabilities",
        "children",
        "closed",
        "context",
        "counts_tokens",
        "episodes",
        "first_line",
        "first_time",
        "gauges",
        "had_gated_call",
        "in_turns",
        "jobs",
        "last_line",
        "last_time",
        "last_turn",
        "model",
        "name",
        "over_time",
        "recent",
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
        "tools",
        "tried",
        "turn",
        "turn_peak",
        "turns",
    )  # fmt: skip

    def __init__(self, name: str, capabilities: Capabilities, thresholds: Thresholds) -> None:
        self.name, self.capabilities, self.thresholds = name, capabilities, thresholds
        self.serial = 0
        self.first_time = 0
        self.first_line = 0
        self.last_time = 0
        self.last_line = 0
        # The time and line of the last act that told something, and the time of the one before.
        self.stamp = 0
        self.stamp_line = 0
        self.stamp_before = 0
        # The last sign of progress.
        self.alive_at = 0
        self.alive_line = 0
        # The serial, the model's time and the tools' time as they stood then.
        self.alive_mark = (0, 0, 0)
        self.turn: Turn | None = None
        self.last_turn: Turn | None = None
        self.turns: Log[Turn] = Log([])
        self.tentative_end: acts.TurnEnded | None = None
        self.steps = 0
        self.step = 0
        self.retries = 0
        self.closed = False
        self.resumed_at = 0
        self.calls: dict[int, Call] = {}
        # The call that the last `CallEnded` ended, unless a script's own calls stand for it.
        self.tried: CompletedCall | None = None
        self.asks: dict[int, Ask] = {}
        self.jobs: dict[int, int] = {}
        # Each subagent, with the time at which this agent was told of its end.
        self.children: dict[str, int | None] = {}
        self.gauges = _NO_GAUGES
        self.model = ""
        self.context: int | None = None
        self.spent = UsageTotals()
        self.counts_tokens = False
        # Some call may have waited for an approval that the record does not show.
        self.had_gated_call = False
        # What the ended turns took together, and the most that any one did.
        self.in_turns = UsageTotals()
        self.turn_peak = Size()
        self.over_time = Slices()
        self.tools: dict[str, ToolRecord] = {}
        self.recent = Recent()
        self.episodes = Episodes()
        self.stall_micros = thresholds.stall_micros
        self._yielded: dict[int, Call] = {}
        self._models: dict[str, UsageTotals] = {}
        # The totals when they were last shared out to a model, and to a tool.
        self._model_mark = UsageTotals()
        self._tool_mark = UsageTotals()
        self._booked_until = 0
        self._batch = 0
        self._asked = False
        self._script_called = False
        self._script_failed = False

    def copy(self) -> "AgentState":
        twin = copy(self)
        twin.turn, twin.turns, twin.spent = copy(self.turn), self.turns.copy(), copy(self.spent)
        twin.calls, twin.asks, twin.jobs = self.calls.copy(), self.asks.copy(), self.jobs.copy()
        twin.children, twin.recent, twin.episodes = (
            self.children.copy(),
            self.recent.copy(),
            self.episodes.copy(),
        )
        twin._yielded = self._yielded.copy()
        twin.over_time = self.over_time.copy()
        twin.tools = {tool: record.copy() for tool, record in self.tools.items()}
        return twin

    def forget(self) -> None:
        """Frees what only tables need."""
        self.turns.forget()
        for record in self.tools.values():
            record.durations.forget()

    def point(self, line: int, time: int) -> Point:
        turn = self.turn or self.last_turn
        return Point(line, time, self.serial, replace(self.spent), turn.number if turn else None)

    @property
    def blocking_ask(self) -> Ask | None:
        return next((ask for ask in self.asks.values() if ask.act.blocking), None) if self.asks else None

    @property
    def main_call(self) -> Call | None:
        """The open call that the agent most likely waits for. A host may hold a finished read back."""
        return max(
            self.calls.values(), key=lambda call: (call.inner, call.role is not Role.READ), default=None
        )

    def by_model(self) -> dict[str, UsageTotals]:
        latest = self._models.get(self.model, UsageTotals()) + self.spent - self._model_mark
        return {**self._models, self.model: latest}

    def pass_time(self, time: int, idle: bool = False) -> None:
        """Books the time since the last act to whatever the agent was waiting for."""
        taken = time - self._booked_until
        if taken <= 0:
            # Lines that are a little out of order must not have the same seconds booked twice.
            if taken < -60 * SECOND:
                self._booked_until = time
            return
        if self.turn and self._booked_until and not (idle or self.tentative_end):
            if self.asks and self.blocking_ask:
                self.spent.waiting_time += taken
            elif self.calls:
                self.spent.tool_time += taken
            else:
                self.spent.model_time += taken
        self._booked_until = time

    def begin_turn(self, act: Act) -> Turn:
        if self.turn:
            self.close_turn(self.alive_line, self.alive_at, Ending.UNKNOWN)
        last = self.last_turn
        number = act.number if isinstance(act, acts.TurnStarted) else None
        numbered = number is not None
        if number is None:
            number = last.number + 1 if last else 1
        pause = act.time - last.ended.time if last and last.ended else None
        # Turns are kept by the thousand, and most begin with the totals that the last one ended with.
        spent = self._tool_mark if self._tool_mark == self.spent else replace(self.spent)
        began = Point(act.line, act.time, self.serial, spent, number)
        turn = self.turn = Turn(number, began, pause, numbered)
        self.step, self.closed = 0, False
        return turn

    def end_turn(self, act: acts.TurnEnded) -> None:
        self.close_turn(act.line, act.time, act.how)

    def close_turn(self, line: int, time: int, how: Ending) -> None:
        if turn := self.turn:
            self.share_out()
            # That has just copied the totals, and a mark is never altered.
            turn.ended, turn.how = Point(line, time, self.serial, self._tool_mark, turn.number), how
            self.turns.append(turn)
            took = self.spent - turn.began.spent
            self.in_turns, peak = self.in_turns + took, self.turn_peak
            if took.time > peak.time or took.tokens > peak.tokens or took.calls > peak.calls:
                self.turn_peak = peak_of((peak, took.size))
            self.turn, self.last_turn, self.calls = None, turn, {}
            self.retries, self._asked = 0, False
            if self.asks:
                self.asks = {key: ask for key, ask in self.asks.items() if not ask.act.blocking}

    def prompt(self, _act: acts.Prompted) -> None:
        self.asks = {}
        if self.turn:
            self.turn.prompted = True

    def ask_model(self, act: acts.ModelAsked) -> None:
        self._next_step(act, act.step, drops_calls=not act.alongside)
        self._asked = True

    def take_answer(self, act: acts.ModelAnswered) -> None:
        if not self._asked:
            self._next_step(act, None)
        elif self.calls:
            self._drop_calls()
        self._asked, self.retries = False, 0
        self.charge(act)
        if act.tokens:
            self.context = act.tokens.input + act.tokens.cached + act.tokens.output

    def retry(self, act: acts.Retried) -> None:
        if self.turn is None:
            self.begin_turn(act)
        self.retries += 1

    def charge(self, act: acts.ModelAnswered | acts.TokensUsed) -> None:
        if act.model and act.model != self.model:
            self._switch_model(act.model)
        if tokens := act.tokens:
            spent, self.counts_tokens = self.spent, True
            spent.requests += tokens.requests
            spent.input += tokens.input
            spent.cached += tokens.cached
            spent.output += tokens.output
            self.over_time.add(act.time or self.stamp, tokens.input + tokens.cached + tokens.output)

    def begin_call(self, act: acts.CallRequested) -> None:
        calls = self.calls
        record = self.tools.get(act.tool) or self._record(act.tool, act.line)
        record.calls += 1
        self.had_gated_call |= act.gated
        if act.inner:
            self._script_called = True
            self._batch += not (act.alongside or any(call.inner for call in calls.values()))
        else:
            if self.turn is None:
                self.begin_turn(act)
            if not calls:
                self._script_called = self._script_failed = False
            self.retries = 0
        if len(calls) >= limits.OPEN_CALLS:
            del calls[next(iter(calls))]
        # Before it is counted, so that trouble which begins with this call includes it.
        began = self.point(act.line, act.time)
        if not act.inner:
            self.spent.calls += 1
            record.spent.calls += 1
        calls[act.key] = Call(
            act.tool, act.role, act.digest, began, self._batch, act.timeout, act.inner, act.gated, act.time
        )

    def start_call(self, act: acts.CallRunning | acts.PersonAnswered) -> None:
        """The wait for a person was no time spent in the tool."""
        self.asks.pop(act.key, None)
        if call := self.calls.get(act.key):
            self.calls[act.key] = replace(call, gated=False, running_since=act.time)
            waited = act.time - max(call.running_since, self.stamp_before)
            if call.gated and isinstance(act, acts.CallRunning) and waited >= SECOND:
                moved = min(waited, self.spent.tool_time - self.alive_mark[2])
                self.spent.tool_time -= moved
                self.spent.waiting_time += moved

    def end_call(self, act: acts.CallEnded) -> None:
        call = self.calls.pop(act.key, None) or self._yielded.pop(act.key, None)
        failed = act.outcome is _FAILED
        if self.asks and act.key in self.asks and self.asks[act.key].act.blocking:
            del self.asks[act.key]
        if call is None:
            self.tried = None
            if not failed:
                return
            call = Call(
                unnamed(), Role.OTHER, 0, self.point(act.line, act.time), self._batch, 0, True, False, 0
            )
        elif act.call_digest:
            call = replace(call, digest=act.call_digest)
        record = self.tools.get(call.tool) or self._record(call.tool, act.line)
        if act.outcome is _YIELDED:
            if len(self._yielded) >= _YIELDED_KEPT:
                del self._yielded[next(iter(self._yielded))]
            self._yielded[act.key] = call
        elif act.time and call.running_since:
            record.took(act.time - call.running_since, call.began.line)
        if call.inner:
            self._script_failed |= failed
        else:
            self._share_with(record.spent)
            if failed or (self._script_failed and call.role in (_SCRIPT, Role.WAIT)):
                self.spent.failures += 1
                record.spent.failures += 1
        stood_for = call.role is _SCRIPT and self._script_called and (self._script_failed or not failed)
        if stood_for or act.outcome is _DROPPED or act.outcome is _YIELDED:
            self.tried = None
            return
        self.tried = CompletedCall(call, act.digest, failed, hash((call.digest or call.tool, act.digest)))
        if failed:
            record.failed(act.code if act.exit_code is None else f"exit {act.exit_code}", act.line)
        if turn := self.turn:
            turn.tries += 1
            if failed:
                turn.failures += 1
                turn.first_failure = turn.first_failure or self.point(act.line, act.time)

    def ask_person(self, act: acts.PersonAsked) -> None:
        if len(self.asks) < limits.OPEN_CALLS:
            call = self.calls.get(act.key)
            self.asks[act.key] = Ask(act, act.tool or (call.tool if call else unnamed()))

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

    def gauge(self, act: acts.MetricsUpdated) -> None:
        if act.model and act.model != self.model:
            self._switch_model(act.model)
        if act.context is not None:
            self.context = act.context
        for name in _KEPT_GAUGES:
            if (value := getattr(act, name)) is not None and value != getattr(self.gauges, name):
                self.gauges = replace(self.gauges, **{name: value})

    def share_out(self) -> None:
        """What no ended call has been charged with goes to the open call, or else to no tool."""
        for call in self.calls.values():
            if not call.inner:
                self._share_with(self._record(call.tool, call.began.line).spent)
        self._tool_mark = replace(self.spent)

    def _share_with(self, share: UsageTotals) -> None:
        spent, mark = self.spent, self._tool_mark
        if self.counts_tokens:
            share.requests += spent.requests - mark.requests
            share.input += spent.input - mark.input
            share.cached += spent.cached - mark.cached
            share.output += spent.output - mark.output
        share.model_time += spent.model_time - mark.model_time
        share.tool_time += spent.tool_time - mark.tool_time
        share.waiting_time += spent.waiting_time - mark.waiting_time
        self._tool_mark = replace(spent)

    def _next_step(self, act: Act, number: int | None, *, drops_calls: bool = True) -> None:
        turn = self.turn or self.begin_turn(act)
        if self.calls and drops_calls:
            self._drop_calls()
        turn.steps += 1
        self.steps += 1
        self.step = self.step + 1 if number is None else number
        self._batch += 1

    def _drop_calls(self) -> None:
        self.share_out()
        self.asks = {key: ask for key, ask in self.asks.items() if not ask.act.blocking}
        self.calls = {}

    def _switch_model(self, model: str) -> None:
        if self.model:
            self._models, self._model_mark = self.by_model(), copy(self.spent)
        full = model not in self._models and len(self._models) >= limits.TOOLS_PER_SESSION
        self.model = others() if full else model

    def _record(self, tool: str, line: int) -> ToolRecord:
        if tool not in self.tools and len(self.tools) >= limits.TOOLS_PER_SESSION:
            tool = others()
        return self.tools.get(tool) or self.tools.setdefault(tool, ToolRecord(line))
