"""Codex's built-in tools: what each is for, how long it may take, and how a command's end is told."""

import re
from typing import Any

from diagtui_core.agent import acts
from diagtui_core.agent.acts import CHECKS, Outcome, Role
from diagtui_core.agent.commands import CommandPurpose, check_passed, purpose_of
from diagtui_core.agent.parsing import result_digest, timeout_of
from diagtui_core.instants import SECOND

COMMAND, PATCH, TYPING, SCRIPT = "exec_command", "apply_patch", "write_stdin", "exec"
SHELLS = frozenset({COMMAND, "shell", "shell_command"})
POLLS = frozenset({"wait", "wait_agent", "list_agents", "sleep"})
# A script or a command returns after this long, and runs on.
YIELDS_AFTER = 30 * SECOND

_PURPOSES = {
    **dict.fromkeys(POLLS, CommandPurpose(Role.WAIT)),
    **dict.fromkeys(("view_image", "read_file", "list_dir", "grep_files"), CommandPurpose(Role.READ)),
    "wait_agent": CommandPurpose(Role.WAIT_FOR_AGENT),
    "spawn_agent": CommandPurpose(Role.DELEGATE),
}
_OTHER = CommandPurpose(Role.OTHER)
_TIMEOUTS = ("yield_time_ms", "timeout_ms", "duration_ms")
_ADDS_FILE = re.compile(r"\n\*\*\* Add File: (.+)")


def command_text(command: object) -> str:
    """A command as it was written, without the shell that Codex puts round it."""
    if isinstance(command, list):
        through_shell = len(command) > 2 and command[-2] in ("-lc", "-c", "-Command")
        return str(command[-1]) if through_shell else " ".join(map(str, command))
    return command if isinstance(command, str) else ""


def command_in(arguments: dict[str, Any]) -> str:
    return command_text(arguments.get("cmd") or arguments.get("command"))


def purpose_of_command(command: str) -> CommandPurpose:
    return _purpose_of_patch(command) if command.startswith(PATCH) else purpose_of(command)


def purpose_of_call(tool: str, arguments: dict[str, Any], text: str) -> CommandPurpose:
    """`text` is the input of a tool that takes no named arguments."""
    if tool in SHELLS:
        return purpose_of_command(command_in(arguments))
    if tool == PATCH:
        return _purpose_of_patch(str(arguments.get("input", text)))
    if tool == TYPING:
        return CommandPurpose(Role.RUN if arguments.get("chars") else Role.WAIT)
    # In older versions the wait for subagents has the name that the wait for a script has now.
    return _PURPOSES.get("wait_agent" if tool == "wait" and "ids" in arguments else tool, _OTHER)


def timeout_of_call(tool: str, arguments: dict[str, Any]) -> int:
    if tool == COMMAND:
        return YIELDS_AFTER
    if tool in POLLS or tool in SHELLS or tool == TYPING:
        return max(timeout_of(arguments.get(name), 1000) for name in _TIMEOUTS)
    return 0


def settle(ended: acts.CallEnded, exit_code: int | None, output: bytes, role: Role) -> None:
    """Fills in how a call ended. Its output may still be encoded as JSON."""
    ended.digest = result_digest(output, role) if output or not exit_code else 0
    ended.exit_code = exit_code or None
    if exit_code:
        # Codex writes -1 for a process that it killed.
        ended.outcome = Outcome.DROPPED if exit_code == -1 else Outcome.FAILED
    if role in CHECKS and exit_code is not None and exit_code != -1:
        ended.passed = check_passed(role, output, failed=bool(exit_code), exit_code=exit_code)


def _purpose_of_patch(patch: str) -> CommandPurpose:
    added = _ADDS_FILE.search(patch)
    return CommandPurpose(Role.EDIT, hash(added[1]) if added else 0)
