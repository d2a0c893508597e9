"""Translates Pi's tool calls and their results, with the calls that a script makes."""

import re

from diagtui_core.agent import acts
from diagtui_core.agent.acts import CHECKS, Act, CallEnded, CallRequested, Outcome, Role
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import call_digest, call_key, result_digest, timeout_of
from diagtui_core.formats.pi import records
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

SHELLS, SCRIPT = ("bash", "powershell"), "codemode"
_ROLES = {
    **dict.fromkeys(("read", "grep", "find", "ls"), Role.READ),
    **dict.fromkeys(("edit", "write"), Role.EDIT),
    SCRIPT: Role.SCRIPT,
    # An extension's, by the name that the common ones use.
    "subagent": Role.DELEGATE,
}
# In a result that is still encoded as JSON, or in a nested call's error, which is not.
_COMMAND_END = re.compile(
    rb'Command (?:exited with code (-?\d{1,4})|(timed out) after [\d.]+ seconds|aborted)(?:\\n)*(?:"|\s*\Z)'
)
_NO_OUTPUT = re.compile(rb'(?:\A|")(?:\(no output\))?(?:\\n|\n)*Command exited')
_SCRIPT_TIMEOUT = re.compile(r'\A\s*// ?@options:.*"timeout_ms"\s*:\s*(\d{1,12})')
_COMMAND_TIMEOUT = re.compile(r"""\btimeout["']?\s*:\s*(\d{1,9})\b""")
# Pi keeps so many characters of a nested call's error.
_KEPT_OF_ERROR = 500
_OTHER, _OK, _READ = Role.OTHER, Outcome.OK, Role.READ


def request(call: records.PiBlock | records.NestedCall, time: int, line: int) -> CallRequested:
    tool, arguments = call.name, call.arguments if isinstance(call.arguments, dict) else {}
    digest = call_digest(tool, call.arguments, ("timeout",))
    if tool in SHELLS:
        role, target, runner = purpose_of(arguments.get("command"))
        key, timeout = (
            call_key(call.id, prints=role is not _READ),
            timeout_of(arguments.get("timeout"), SECOND),
        )
        return CallRequested(time, line, key, tool, role, digest, timeout, target=target, runner=runner)
    began = CallRequested(time, line, call_key(call.id), plain_name(tool), _ROLES.get(tool, _OTHER), digest)
    if tool == "write" and isinstance(path := arguments.get("path"), str):
        began.target = hash(path)
    elif tool == SCRIPT and isinstance(code := arguments.get("code"), str):
        began.timeout = _script_timeout(code)
    elif began.role is Role.DELEGATE and arguments.get("action") == "status":
        began.role = Role.WAIT_FOR_AGENT
    return began


def result(key: int, role: Role, text: bytes, time: int, line: int, *, failed: bool) -> CallEnded:
    ended = CallEnded(time, line, key, _OK, result_digest(text, role))
    if failed:
        how = _COMMAND_END.search(text[-120:])
        ended.outcome = Outcome.DROPPED if how and not how.lastindex else Outcome.FAILED
        ended.exit_code = int(how[1]) if how and how[1] else None
        ended.code = "timeout" if how and how[2] else ""
        if ended.exit_code == 1 and _NO_OUTPUT.search(text[:100]):
            ended.digest = 0
    if role in CHECKS and ended.outcome is not Outcome.DROPPED:
        ended.passed = check_passed(role, text, failed=failed, exit_code=ended.exit_code)
    return ended


def nested(calls: list[records.NestedCall], printed: bytes, since: int, time: int, line: int) -> list[Act]:
    """A script's calls. They are logged as it ends, with durations but no times, and without their output."""
    durations = [timeout_of(call.duration_ms, 1000) for call in calls]
    clock, of_printed = min(max(time - sum(durations), since), time), result_digest(printed)
    found: list[Act] = []
    for call, duration in zip(calls, durations, strict=True):
        began = request(call, clock, line)
        began.inner, began.alongside = True, bool(found)
        if call.arguments is None:
            began.digest = 0
        clock = min(clock + duration, time)
        found += (began, _nested_result(call, began, printed, of_printed, clock))
    return found


def _nested_result(
    call: records.NestedCall, began: CallRequested, printed: bytes, of_printed: int, time: int
) -> acts.CallEnded:
    """What the script printed stands in for the output that is not logged."""
    if call.status == "ok":
        passed = check_passed(began.role, printed, failed=False)
        return CallEnded(time, began.line, began.key, _OK, of_printed, passed=passed)
    if call.status != "error":
        return CallEnded(time, began.line, began.key, Outcome.DROPPED)
    ended = result(began.key, began.role, call.error.encode(), time, began.line, failed=True)
    if len(call.error) >= _KEPT_OF_ERROR:
        # Different failures begin alike, and how the command ended is cut off with the rest.
        ended.digest = hash((ended.digest, of_printed))
        if began.role is Role.CHECK and not 0 < began.timeout <= time - began.time:
            ended.passed = False
    return ended


def _script_timeout(code: str) -> int:
    """Its own, or else those of its commands together."""
    if declared := _SCRIPT_TIMEOUT.match(code):
        return timeout_of(int(declared[1]), 1000)
    return timeout_of(sum(map(int, _COMMAND_TIMEOUT.findall(code))), SECOND)
