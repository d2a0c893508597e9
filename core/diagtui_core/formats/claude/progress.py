"""Translates the `progress` lines of versions 2.0 and 2.1: signs that a call runs, and a subagent's work."""

from collections.abc import Callable, Sequence

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import Parser, Pending
from diagtui_core.formats.claude.calls import ClaudeCalls
from diagtui_core.formats.claude.records import ProgressReport
from diagtui_core.formats.claude.tools import SHELLS
from diagtui_core.instants import SECOND

# Makes a parser for a subagent's lines, and gives its calls with it.
ChildFactory = Callable[[], tuple[Parser, ClaudeCalls]]


class ClaudeProgress:
    def __init__(self, calls: ClaudeCalls, new_child: ChildFactory) -> None:
        self._calls, self._new_child = calls, new_child
        # By the call that waits for it: a subagent's id, its parser and its calls.
        self.children: Pending[str, tuple[str, Parser, ClaudeCalls]] = Pending()
        # By each call that is known to run: how many lines it has printed.
        self._printed: Pending[str, int | None] = Pending()

    def report(self, call: str, report: ProgressReport, time: int, line: int) -> Sequence[Act]:
        if call not in self._calls.open:
            return ()
        if report.agent_id and report.message:
            return self._in_child(call, report.agent_id, bytes(report.message), time, line)
        if report.type == "hook_progress":
            # Other hooks run before the permission prompt.
            return (
                self._running(self._calls, call, report, time, line)
                if report.hook_event == "PostToolUse"
                else ()
            )
        if report.type == "bash_progress" and call in self.children:
            # A subagent's command is reported under the call that started the subagent.
            child, _, calls = self.children[call]
            command = next((id for id, (tool, *_) in calls.open.items() if tool in SHELLS), None)
            found = self._running(calls, command, report, time, line) if command else []
            return (
                [
                    *(acts.InChild(time, line, child, act, partial=True) for act in found),
                    acts.Progressed(time, line),
                ]
                if found
                else ()
            )
        self._calls.start_signs.add(report.type)
        return self._running(self._calls, call, report, time, line)

    def end_children(self, time: int, line: int) -> list[Act]:
        """Those whose call is over. Neither a last reply nor work in the background is repeated here."""
        over = [self.children.pop(call)[0] for call in list(self.children) if call not in self._calls.open]
        return [
            acts.InChild(time, line, child, acts.TurnEnded(0, line, Ending.UNKNOWN), partial=True)
            for child in over
        ]

    def _in_child(self, call: str, child: str, message: bytes, time: int, line: int) -> list[Act]:
        found: list[Act] = []
        if call not in self.children:
            self.children.put(call, (child, *self._new_child()))
            found += self._calls.start(call, time, line)
        _, parser, calls = self.children[call]
        calls.may_ask = self._calls.may_ask
        found += [acts.InChild(time, line, child, act, partial=True) for act in parser.read(message, line)]
        return [*found, acts.Progressed(time, line)]

    def _running(
        self, calls: ClaudeCalls, call: str, report: ProgressReport, time: int, line: int
    ) -> list[Act]:
        """A command is reported every second, hung or not, so only new output is a sign of life."""
        is_first, printed = call not in self._printed, self._printed.get(call)
        self._printed.put(call, report.total_lines)
        if is_first:
            # The seconds that it has run are rounded down.
            ran = int(report.elapsed_time_seconds + 1) * SECOND if report.elapsed_time_seconds else 0
            return calls.start(call, max(time - ran, 0), line)
        return (
            []
            if report.total_lines is not None and report.total_lines == printed
            else [acts.Progressed(time, line)]
        )
