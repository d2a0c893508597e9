"""Record shapes: the label of a record, without the values that differ from one to the next."""

import re

from msgspec.structs import replace

from diagtui_core.formats.observation.javascript import Record, is_integer
from diagtui_core.formats.observation.redaction import shown
from diagtui_core.formats.observation.rules import END, Refusal
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import Label, Mark
from diagtui_core.wording.language import _
from diagtui_core.wording.text import duration


class RecordShape(Label, frozen=True, kw_only=True):
    """`kind` is "begin", "end", "decision", "state", "failure" or "refused"."""

    stage: str = ""
    # The code of the finding that such a record raises.
    problem: str = ""
    outcome: str = ""
    # On a begin: a 404 would only say that the thing asked for does not exist.
    may_probe: bool = False
    # On an end: the operation did its work, so what failed there before has recovered.
    answered: bool = False
    # On a slow end: how long its kind usually takes.
    usual: str = ""


# A shape depends on no other field of `data`.
NAMING_FIELDS = {
    "boundary": ("phase", "method", "route", "hook", "operation", "outcome", "status"),
    "decision": ("branch", "tool"),
    "state": ("mode",),
    "failure": ("errorClass", "errorCode", "disposition", "branch"),
}
_API_PREFIX = re.compile(r"/api/v\d+(?=/)")
_PROMPT_HOOK = "before_agent_start"
_PROBLEM_OUTCOMES = {
    "network_error": "network_error",
    "http_error": "http_error",
    "timeout": "operation_timeout",
    "error": "operation_failed",
    "failed": "operation_failed",
}
_PROBLEM_BRANCHES = {"block": "tool_refused", "deny": "tool_refused", "deadline": "deadline_reached"}


def shape_of(record: Record, begin: RecordShape | None, *, allowlisted: bool) -> RecordShape:
    """For a record that kept the rules. `begin` is that of the operation which it ends."""
    kind, data = record["kind"], record["data"]
    stage = shown("stage", record["stage"], allowlisted=allowlisted)
    words = {
        name: shown(name, data[name], allowlisted=allowlisted) for name in NAMING_FIELDS[kind] if name in data
    }
    if kind == "decision":
        return _decision(stage, words)
    if kind == "state":
        phase = Tone.MUTED if stage == END else Tone.ACTIVE
        return RecordShape("state", stage, words.get("mode", ""), Tone.MUTED, phase, stage=stage)
    if kind == "failure":
        return _failure(stage, words)
    if data.get("phase") == "end":
        return _end(stage, words, data.get("status"), begin)
    return _begin(stage, words)


def refused(refusal: Refusal) -> RecordShape:
    return _flagged(RecordShape("refused", "", refusal.rule), Tone.ERROR)


def timed_out(end: RecordShape) -> RecordShape:
    return _flagged(replace(end, note="timeout", outcome="timeout"), Tone.ERROR, "operation_timeout")


def slowed(end: RecordShape, usual: int) -> RecordShape:
    spelling = duration(usual) if usual >= 1000 else _("under 1ms")
    return _flagged(
        replace(end, note=_("{note}, slow").format(note=end.note), usual=spelling),
        Tone.WARNING,
        "operation_slow",
    )


def short_name(name: str) -> str:
    """Less the prefix that nearly every route shares, for narrow places."""
    return _API_PREFIX.sub("", name)


def _flagged(shape: RecordShape, tone: Tone, problem: str = "") -> RecordShape:
    mark = Mark.ERROR if tone is Tone.ERROR else Mark.WARNING
    return replace(shape, tone=tone, phase=tone, mark=mark, routine=False, problem=problem)


def _operation_name(stage: str, words: dict[str, str]) -> str:
    if "route" in words:
        return f"{words.get('method', '')} {words['route']}".lstrip()
    return f"hook {words['hook']}" if "hook" in words else words.get("operation", stage)


def _begin(stage: str, words: dict[str, str]) -> RecordShape:
    is_get = words.get("method") == "GET"
    return RecordShape(
        "begin",
        _operation_name(stage, words),
        mark=Mark.TURN if words.get("hook") == _PROMPT_HOOK else Mark.NONE,
        # Most are probes, and the end of any other names the route again.
        routine=is_get,
        stage=stage,
        # A health check that is not found means a wrong address, not an absent file.
        may_probe=is_get and words.get("route") != "/health",
    )


def _end(stage: str, words: dict[str, str], status: object, begin: RecordShape | None) -> RecordShape:
    outcome = words.get("outcome", "")
    name = begin.name if begin else _operation_name(stage, words)
    note = f"HTTP {words['status']}" if outcome == "http_error" and is_integer(status) else outcome
    shape = RecordShape("end", name, note, stage=stage, outcome=outcome)
    # Without its begin, nothing says that a 404 was more than the usual probe.
    if note == "HTTP 404" and (begin is None or begin.may_probe):
        return replace(shape, note=_("404 probe"), tone=Tone.MUTED, routine=True, answered=True)
    if outcome in _PROBLEM_OUTCOMES:
        return _flagged(shape, Tone.ERROR, _PROBLEM_OUTCOMES[outcome])
    if outcome == "aborted":
        return replace(shape, tone=Tone.INFO, problem="operation_aborted")
    if outcome == "skipped":
        return replace(shape, tone=Tone.MUTED)
    return replace(shape, tone=Tone.OK, answered=True)


def _decision(stage: str, words: dict[str, str]) -> RecordShape:
    branch = words.get("branch", "")
    name = _("{stage} for {tool}").format(stage=stage, tool=words["tool"]) if "tool" in words else stage
    shape = RecordShape("decision", name, branch, stage=stage, outcome=branch)
    return _flagged(shape, Tone.WARNING, _PROBLEM_BRANCHES[branch]) if branch in _PROBLEM_BRANCHES else shape


def _failure(stage: str, words: dict[str, str]) -> RecordShape:
    error_class, code, disposition, branch = (words.get(name, "?") for name in NAMING_FIELDS["failure"])
    note = f"{error_class}/{code}: {disposition}, {branch}"
    shape = RecordShape("failure", stage, note, stage=stage, outcome=disposition)
    return _flagged(shape, Tone.WARNING, "failure_absorbed")
