"""An agent's table of tool calls. This is the one place where a call's result is paired with its request.

A row holds no text. It names the lines of the request and the result, from which text can be read back.
"""

from collections.abc import Iterator
from copy import copy

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.activity import CallPlace
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Outcome, Role
from diagtui_core.agent.episodes import Point
from diagtui_core.agent.packed_list import PackedList
from diagtui_core.wording.language import _

# The key of the call that stands in for hidden ones. No hash is -1.
STAND_IN = -1
_YIELDED_KEPT = 100
# Looking a member up on its enum takes longer than most of what is done for an act.
_FAILED, _YIELDED = Outcome.FAILED, Outcome.YIELDED


def others() -> str:
    return _("(others)")


def unnamed() -> str:
    return _("(unnamed)")


class ToolCall(Struct, frozen=True, array_like=True, gc=False):
    # These are as in `CallRequested`.
    key: int
    tool: str
    role: Role
    digest: int
    timeout: int
    inner: bool
    gated: bool
    returns_within: int
    target: int
    runner: str
    began: Point
    # Calls of one reply share this.
    batch: int
    # When it began to run, which is after any approval.
    running_since: int
    # None while it is open, and if no result ever came. The rest are as in `CallEnded`.
    outcome: Outcome | None = None
    ended_at: int = 0
    result_line: int | None = None
    result: int = 0
    exit_code: int | None = None
    code: str = ""
    # This row gives the final result of a call that had yielded, which has an earlier row too.
    follow_up: bool = False

    @property
    def failed(self) -> bool:
        return self.outcome is _FAILED

    @property
    def wrote(self) -> bool:
        """Whether it changed a file. A command that writes one may go on to run it, and fail at that."""
        if self.role is Role.EDIT:
            return self.outcome is Outcome.OK
        return self.target != 0 and self.role not in acts.CHECKS

    @property
    def place(self) -> CallPlace:
        return CallPlace(self.key, self.began.line, self.result_line)


_decode_call = msgspec.msgpack.Decoder(ToolCall).decode


class CallTable:
    __slots__ = ("_yielded", "batch", "closed", "last", "open", "script_called", "script_failed")

    def __init__(self) -> None:
        self.open: dict[int, ToolCall] = {}
        # In the order in which they ended or were given up.
        self.closed = PackedList(_decode_call)
        # The call that the latest `CallEnded` ended. None if its request is not known.
        self.last: ToolCall | None = None
        self.batch = 0
        # Whether the latest script made calls of its own, and whether one of those failed.
        self.script_called = self.script_failed = False
        self._yielded: dict[int, ToolCall] = {}

    def copy(self, *, branch: bool = False) -> "CallTable":
        twin = copy(self)
        twin.open, twin._yielded = self.open.copy(), self._yielded.copy()
        twin.closed = self.closed.copy(branch=branch)
        return twin

    @property
    def main(self) -> ToolCall | None:
        """The open call that the agent most likely waits for. A host may hold a finished read back."""
        return max(self.open.values(), key=lambda c: (c.inner, c.role is not Role.READ), default=None)

    @property
    def approval_limit(self) -> int:
        """The silence after which the open calls seem not to have been allowed to start. 0 if none would."""
        limits = [call.returns_within * call.gated for call in self.open.values()]
        return max(limits) if limits and all(limits) else 0

    def requested(self, start: int = 0, stop: int | None = None) -> list[ToolCall]:
        """In order of request: a range of the closed rows, and the open ones too unless it has an end."""
        calls = [call for call in self._rows(start, stop) if not call.follow_up]
        return sorted(calls, key=lambda call: call.began.serial)

    def begin(self, act: acts.CallRequested, began: Point) -> None:
        calls = self.open
        calls.pop(STAND_IN, None)
        if act.inner:
            self.script_called = True
            self.batch += not (act.alongside or any(call.inner for call in calls.values()))
        elif not calls:
            self.script_called = self.script_failed = False
        if len(calls) >= limits.OPEN_CALLS:
            self.closed.append(calls.pop(next(iter(calls))))
        calls[act.key] = ToolCall(
            act.key, act.tool, act.role, act.digest, act.timeout, act.inner, act.gated,
            act.returns_within, act.target, act.runner, began, self.batch, act.time,
        )  # fmt: skip

    def end(self, act: acts.CallEnded) -> ToolCall | None:
        call = self.open.pop(act.key, None) or self._yielded.pop(act.key, None)
        if call is not None:
            call = ToolCall(
                call.key, call.tool, call.role, call.digest, call.timeout, call.inner,
                call.gated, call.returns_within, call.target, call.runner,
                call.began, call.batch, call.running_since,
                act.outcome, act.time, act.line, act.digest, act.exit_code, act.code,
                call.outcome is _YIELDED,
            )  # fmt: skip
            self.closed.append(call)
            if act.outcome is _YIELDED:
                if len(self._yielded) >= _YIELDED_KEPT:
                    del self._yielded[next(iter(self._yielded))]
                self._yielded[act.key] = call
        self.last = call
        return call

    def mark_running(self, key: int, time: int) -> None:
        self.open[key] = replace(self.open[key], gated=False, running_since=time)

    def note_arguments(self, key: int, digest: int) -> None:
        """For a format in which a call's arguments follow its request."""
        if key in self.open:
            self.open[key] = replace(self.open[key], digest=digest)

    def give_up(self) -> None:
        """The open calls will get no result."""
        for call in self.open.values():
            self.closed.append(call)
        self.open = {}

    def _rows(self, start: int, stop: int | None) -> Iterator[ToolCall]:
        yield from self.closed.between(start, len(self.closed) if stop is None else stop)
        if stop is None:
            yield from self.open.values()
