"""Translates OpenCode's tool calls and their results."""

import re

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, CallEnded, CallRequested, Outcome, Role
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import call_digest, result_digest, timeout_of
from diagtui_core.formats.opencode.records import CallState, OpenCodePart
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

SHELL = "bash"
QUESTIONS = {"question": "", "plan_exit": acts.PLAN}
_ROLES = {
    **dict.fromkeys(("read", "list", "glob", "grep"), Role.READ),
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), Role.EDIT),
    "task": Role.DELEGATE,
}
_DEFAULT_TIMEOUT = 120 * SECOND
# By then a command has shown that it runs, and a file's tool has returned.
_STARTS_WITHIN = 30 * SECOND
_REFUSED = ("The user rejected permission", "The user dismissed")
_TRAILER = re.compile(r"<(shell|bash)_metadata>\n(?P<said>[^<]*)</\1_metadata>\s*\Z")
_TRAILER_LENGTH = 600


def request(part: OpenCodePart, time: int, line: int) -> CallRequested:
    tool, arguments = plain_name(part.tool), part.state.input if isinstance(part.state.input, dict) else {}
    digest = call_digest(tool, part.state.input, ("description", "timeout") if tool == SHELL else ())
    began = CallRequested(time, line, hash(part.id), tool, _ROLES.get(tool, Role.OTHER), digest)
    if tool == SHELL or began.role in (Role.READ, Role.EDIT):
        began.gated, began.returns_within = True, _STARTS_WITHIN
    if tool == SHELL:
        began.role, began.target, began.runner = purpose_of(arguments.get("command"))
        began.timeout = timeout_of(arguments.get("timeout"), 1000) or _DEFAULT_TIMEOUT
    elif tool == "write" and isinstance(path := arguments.get("filePath"), str):
        began.target = hash(path)
    return began


def needs(call: CallRequested, permission: str) -> bool:
    """Whether a permission of this name may have been asked for this call."""
    if permission == "external_directory":
        return call.gated
    return permission in (call.tool, "doom_loop") or (
        permission == "edit" and _ROLES.get(call.tool) is Role.EDIT
    )


def is_refused(state: CallState) -> bool:
    return state.error.startswith(_REFUSED)


def result(state: CallState, call: CallRequested, time: int, line: int, *, alongside: bool) -> list[Act]:
    # A call of no known tool, or with bad arguments, completes as one of `invalid`.
    failed = state.status == "error" or call.tool == "invalid"
    ended = CallEnded(time, line, call.key, Outcome.FAILED if failed else Outcome.OK, alongside=alongside)
    if call.tool == SHELL and state.status == "completed":
        _note_command_end(ended, state, call.role)
    else:
        ended.digest = result_digest((state.error or state.output).encode(), call.role)
    if is_refused(state) or state.error == "Tool execution aborted":
        ended.outcome = Outcome.DROPPED
    if is_refused(state) or (call.tool in QUESTIONS and state.status == "completed"):
        return [ended, acts.Prompted(time, line)]
    match call.tool, state.status, state.input:
        case "todowrite", "completed", {"todos": list(todos)}:
            done = sum(isinstance(todo, dict) and todo.get("status") == "completed" for todo in todos)
            return [ended, acts.MetricsUpdated(time, line, plan=Share(done, len(todos)))]
    return [ended]


def unwrapped(output: str) -> tuple[str, str]:
    """What a command printed, and what the host says of its end."""
    trailer = _TRAILER.search(output, max(len(output) - _TRAILER_LENGTH, 0))
    printed = output[: trailer.start() if trailer else None].strip()
    return "" if printed == "(no output)" else printed, trailer["said"] if trailer else ""


def _note_command_end(ended: CallEnded, state: CallState, role: Role) -> None:
    """Its status is `completed` however it ended."""
    (printed, said), code = unwrapped(state.output), state.metadata and state.metadata.exit
    exited, output = isinstance(code, int) and abs(code) < 2**32, printed.encode()
    ended.exit_code = code if exited and code else None
    ended.digest = 0 if ended.exit_code == 1 and not printed else result_digest(output, role)
    # Without events nothing shows when it started, and its silence must not pass for a wait.
    ended.unasked = True
    if exited:
        ended.outcome = Outcome.FAILED if code else Outcome.OK
        ended.passed = check_passed(role, output, failed=bool(code), exit_code=ended.exit_code)
    elif "User aborted" in said:
        ended.outcome = Outcome.DROPPED
    elif "timeout" in said:
        ended.outcome, ended.code = Outcome.FAILED, "timeout"
