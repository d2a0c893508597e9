"""The things that an agent does, in words that no format owns. An act never holds text.

Every `str` here is shown as it is, so a parser passes it through `plain_name`. A `key` pairs a beginning
with its end, and a digest says only whether two things are equal; 0 is a digest that the log lacks.
"""

from enum import StrEnum
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from msgspec import Struct

from diagtui_core.activity import RateLimit, Share


class Ending(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    # At the model's output limit.
    CUT_SHORT = "cut_short"
    # Without an error, and without doing its work.
    UNFINISHED = "unfinished"
    # With a reply that has no text and no call, after which the host does not ask again.
    EMPTY = "empty"
    # Its process died, or was closed.
    KILLED = "killed"
    # The log has no end for it, or one that says nothing of success.
    UNKNOWN = "unknown"


class Role(StrEnum):
    READ = "read"
    EDIT = "edit"
    RUN = "run"
    # A command that tests, lints or builds, and says by its exit code whether all is well.
    CHECK = "check"
    # The same, but a pipe or a later command hides its exit code.
    PIPED_CHECK = "piped_check"
    # A poll or a sleep, which repeats in healthy work.
    WAIT = "wait"
    # A poll that asks whether subagents have finished.
    WAIT_FOR_AGENT = "wait_for_agent"
    # It starts a subagent, and may stay open while that works.
    DELEGATE = "delegate"
    # A program of the model's, which makes calls of its own.
    SCRIPT = "script"
    OTHER = "other"


POLLS = (Role.WAIT, Role.WAIT_FOR_AGENT)
CHECKS = (Role.CHECK, Role.PIPED_CHECK)
COMMANDS = (Role.RUN, *CHECKS)


class Outcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    # Refused or interrupted by a person, or lost with its process: no failure of the agent's.
    DROPPED = "dropped"
    # It returned while its work goes on. Where the log tells how that ends, the call ends a second time.
    YIELDED = "yielded"


# The code of a dropped call whose process died.
LOST = "lost"
# The code of a turn that the host gave up, because compacting no longer made room.
THRASHING = "autocompact_thrashing"
# The tool of a question that is a plan to accept.
PLAN = "plan"
# The code of a killed turn whose session was closed on purpose.
CLOSED = "closed"
# The code of a killed turn whose process wrote into a pipe, which has closed.
PIPE_CLOSED = "pipe_closed"
# The code of an unfinished turn whose last reply ends in a call that is written as plain text.
CALL_AS_TEXT = "call_as_text"
# Stands for all of an agent's subagents, in a log that does not say which of them it means.
ANY_CHILD = "subagents"


# Two results that differ only in their counts have digests that differ only in these bits.
COUNT_BITS = 0xFFFF


class Tokens(Struct, frozen=True, array_like=True, gc=False):
    # Not read from a cache; cache writes are included.
    input: int
    cached: int
    output: int
    # 0 where these only add to a request that was counted already.
    requests: int = 1
    # Of `input`: what was written to a cache, and of that what was written for an hour, at a higher rate.
    written: int = 0
    written_for_hour: int = 0
    # In US dollars, where the host logs its own figure for each request.
    cost: float | None = None
    # 1 if the host logged `output` before the reply was finished; -1 when the final count follows after all.
    provisional: int = 0


class Act(Struct, tag=True, array_like=True, gc=False):
    # In microseconds, as recorded, so it may step back. 0 where the log has none.
    time: int
    line: int


class Ignored(Act):
    """Something was written that tells nothing more."""


class UnknownRecord(Act):
    """A record of a type that the parser has never heard of."""


class TurnStarted(Act):
    # The log's own, where it numbers its turns.
    number: int | None = None


class TurnEnded(Act):
    how: Ending = Ending.COMPLETED
    # The kind of error.
    code: str = ""
    # When a usage limit that ended it resets.
    resets_at: int | None = None
    # The log has no sure mark of the end: if the work goes on, this never happened.
    tentative: bool = False
    # For so many microseconds it is likely to go on, and the end is not reported yet.
    doubt: int = 0
    # For a cancelled turn: a person did it on purpose, and not a program or a signal.
    by_person: bool = False
    # The line that holds the final answer, if there is one. An error's text is on this act's own line.
    answer_line: int | None = None


class Prompted(Act):
    """A person spoke, so nothing that went before counts towards a loop. It follows its `TurnStarted`."""


class Scheduled(Act):
    """A schedule, a heartbeat or a monitor began this turn, as a fresh task. It follows its `TurnStarted`."""


class WakeupSet(Act):
    """A turn should begin by itself: at a time that the agent set, or now, for a notice that is queued."""

    key: int
    due: int
    # It is the first of a standing schedule's.
    recurs: bool = False


class WakeupCleared(Act):
    """It was cancelled, or the notice was taken within a turn. A turn that begins clears it unasked."""

    key: int


class ModelAsked(Act):
    """Like an answer, it ends any call that is still open: the model would not go on without its result."""

    # The log's own, where it numbers its steps.
    step: int | None = None
    # Open calls go on, in a format whose results may follow the start of a later step.
    alongside: bool = False


class ModelAnswered(Act):
    """Once for each reply, and before the reply's calls."""

    model: str = ""
    tokens: Tokens | None = None


class ModelWrote(Act):
    """A further part of a reply that has begun, which shows that the model is at work."""


class Progressed(Act):
    """A sign of life from whatever an open call waits for, such as a subagent's progress or new output."""


class Retried(Act):
    """A request failed and is made again. That is no answer."""

    code: str = ""


class TokensUsed(Act):
    """Tokens that are logged apart from a reply. They are no sign of work."""

    tokens: Tokens
    model: str = ""


class Billed(Act):
    """The host's own figure for all that an agent and its inline subagents spent since the last such act."""

    # In US dollars. None if the host will never give one, so that the estimate stands.
    cost: float | None


class CallRequested(Act):
    key: int
    tool: str
    role: Role = Role.OTHER
    # Of the tool and its arguments, less the cosmetic ones.
    digest: int = 0
    # As the call itself declared it, in microseconds.
    timeout: int = 0
    # Made by a script that is open, and not by the model.
    inner: bool = False
    # It may be waiting for an approval that the log would not show.
    gated: bool = False
    # Its script made it together with the call before, in a format that logs them only as they end.
    alongside: bool = False
    # For a gated call: the microseconds after which it would have returned, timed out or shown a sign of
    # running, had it been allowed to start. 0 if there is no such limit.
    returns_within: int = 0
    # A digest of the file that it writes whole, or of the check that it runs. See `commands.py`.
    target: int = 0
    # For a check: the program, such as "pytest".
    runner: str = ""


class CallsHidden(Act):
    """The reply made calls that the log shows only as they end. One without a name stands in until then."""


class CallRunning(Act):
    """A gated call is now really running."""

    key: int


class CallEnded(Act):
    key: int
    outcome: Outcome = Outcome.OK
    # Of the result.
    digest: int = 0
    exit_code: int | None = None
    # The kind of error.
    code: str = ""
    # It was gated, but the log now shows that no person was asked.
    unasked: bool = False
    # For a check that has run to its end: whether it passed, if that can be told.
    passed: bool | None = None
    # Other calls have run beside it and go on, so its end is no sign of their life.
    alongside: bool = False


class PersonAsked(Act):
    """It is over at `PersonAnswered`, at the end of the call that has its key, or at `Prompted`."""

    key: int
    approval: bool
    tool: str = ""
    # False where the agent works on meanwhile. Such a question outlasts its call and its turn.
    blocking: bool = True
    # No parser sets this. The wait is inferred from a gated call's silence.
    probable: bool = False


class PersonAnswered(Act):
    key: int


class Compacted(Act):
    """The context was summarised."""


class ChildStarted(Act):
    # The id by which the subagent's log is found. Unlike other names it is screened only when shown.
    child: str


class ChildEnded(Act):
    child: str


class InChild(Act):
    """An act of a subagent that this log repeats. It counts unless the subagent's own log is read."""

    child: str
    act: "AnyAct"
    # The log repeats only some of its acts, so what it spent is shown beside the totals and not in them.
    partial: bool = False


class JobStarted(Act):
    """Work that goes on after its call has returned."""

    key: int


class JobEnded(Act):
    key: int


class GoalChanged(Act):
    blocked: bool


class ErrorReported(Act):
    """The agent reported an error of its own, which need not end its turn."""

    code: str = ""


class Resumed(Act):
    """A new process took the session up. Whatever the one before left open died with it."""


class Inherited(Act):
    """All that went before proves to be another session's history, which was copied into this log."""


class Closed(Act):
    """The session was ended on purpose."""


class MetricsUpdated(Act):
    """New readings; None leaves one as it was."""

    model: str | None = None
    context: int | None = None
    context_window: int | None = None
    plan: Share | None = None
    rate_limits: tuple[RateLimit, ...] | None = None


class DamageFound(Act):
    """The file is flawed here. `code` is in the code map."""

    code: str
    cause: str = ""
    # Flaws that come one after another may be reported together.
    count: int = 1


KINDS = tuple(Act.__subclasses__())
if TYPE_CHECKING:
    AnyAct = Act
else:
    # For decoding, which goes by each kind's tag.
    AnyAct = reduce(or_, KINDS)
