"""Endings and findings that no recording shows, and what stays private."""

import pytest

from diagtui_core.evidence import Options, Thresholds
from diagtui_core.formats import look_up
from diagtui_core.formats.stream import FORMAT
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import Severity, View
from tests.core.test_stream_recorded import everything, texts
from tests.run_server import DONE, INTERRUPTION, RECOVERY, TRUNCATION, frame
from tests.support import codes, read, view_at

START, STEP, END_STEP = frame("start"), frame("start-step"), frame("finish-step")
TEXT = frame("text-delta", id="0", delta="hello")
ERROR = frame("error", errorText="An error occurred.")
SECRET = "hunter2"


def finish(reason="stop"):
    return frame("finish", finishReason=reason)


def call(call_id="c", tool="search", **arguments):
    return frame("tool-input-available", toolCallId=call_id, toolName=tool, input=arguments)


def result(call_id="c"):
    return frame("tool-output-available", toolCallId=call_id, output=1)


def snapshot_of(*frames, **options):
    return read(b"".join(frames), input_format="stream", **options).snapshot(view_at())


ASK = frame("tool-approval-request", toolCallId="c", approvalId="a")
APPROVE = frame("tool-approval-response", approvalId="a", approved=True)
ENDINGS = {
    "nothing": ([], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] alone": ([DONE], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] without a finish": ([STEP, TEXT, END_STEP, DONE], "cut_off", "incomplete", {"cut_off"}),
    "a finish without [DONE]": ([STEP, TEXT, finish()], "finished", "incomplete", {"done_missing"}),
    "no reason, after text": ([STEP, TEXT, frame("finish"), DONE], "finished", "complete", set()),
    "no reason, after a tool": (
        [STEP, call(), result(), frame("finish"), DONE],
        "stopped_after_tools",
        "complete",
        {"stopped_after_tools"},
    ),
    "output limit": ([STEP, finish("length"), DONE], "finished", "complete", {"turn_cut_short"}),
    "content filter": ([STEP, finish("content-filter"), DONE], "finished", "complete", {"content_filtered"}),
    "finish as error": ([STEP, finish("error"), DONE], "errored", "complete", {"turn_failed"}),
    "finish as interrupted": (
        [STEP, finish("interrupted"), DONE],
        "interrupted",
        "complete",
        {"interrupted"},
    ),
    "stop straight after an error": ([STEP, ERROR, finish(), DONE], "errored", "complete", {"turn_failed"}),
    "a step after an error": ([STEP, ERROR, STEP, TEXT, finish(), DONE], "finished", "complete", set()),
    "a call left open": ([STEP, call(), finish(), DONE], "finished", "complete", {"tool_result_missing"}),
    "approved": ([STEP, call(), ASK, APPROVE, result(), TEXT, finish(), DONE], "finished", "complete", set()),
    "approved in the next response": (
        [STEP, call(), ASK, finish("tool-calls"), DONE, START, result(), STEP, TEXT, finish(), DONE],
        "finished",
        "complete",
        set(),
    ),
    "a second response cut": ([STEP, finish(), DONE, START, STEP], "cut_off", "incomplete", {"cut_off"}),
    "a step reset": (
        [STEP, call(), frame("reset-step"), TEXT, finish(), DONE],
        "finished",
        "complete",
        set(),
    ),
    "interrupted": ([STEP, INTERRUPTION], "interrupted", "incomplete", {"interrupted"}),
    "watch timeout": (
        [STEP, frame("error", errorText="RUNTIME_WORK_READ_TIMEOUT"), DONE],
        "interrupted",
        "incomplete",
        {"interrupted"},
    ),
    "recovering": ([STEP, RECOVERY], "recovering", "incomplete", {"recovering"}),
    "recovered": ([STEP, RECOVERY, STEP, TEXT, finish(), DONE], "finished", "complete", {"stream_resumed"}),
    "truncated": ([STEP, TRUNCATION], "cut_off", "incomplete", {"chat_sse_truncated"}),
    "unknown types": ([frame("novel", delta=7), finish(), DONE], "finished", "complete", {"frame_unknown"}),
}


@pytest.mark.parametrize(("frames", "ending", "integrity", "standing"), ENDINGS.values(), ids=ENDINGS)
def test_endings(frames, ending, integrity, standing):
    snapshot = snapshot_of(*frames)
    assert (snapshot.stage.word, snapshot.integrity.word) == (ending, integrity)
    assert codes(snapshot, resolved=False) == standing
    assert all(look_up(code) for code in (*codes(snapshot), *snapshot.reasons, snapshot.visibility.word))


@pytest.mark.parametrize("prefix", ["", "data-"])
@pytest.mark.parametrize(
    ("kind", "code"),
    [("interruption", "interrupted"), ("run_recovering", "recovering"), ("chat_sse_truncated",) * 2],
)
def test_the_server_s_frames_count_with_or_without_a_prefix(prefix, kind, code):
    assert snapshot_of(STEP, frame(prefix + kind), DONE).reasons == (code,)


def test_a_recovery_is_an_error_only_when_it_needs_a_person():
    (draining,) = snapshot_of(STEP, RECOVERY).findings
    (written,) = snapshot_of(STEP, frame("run_recovering", reasonCode="DRAINING_AFTER_WRITE"), DONE).findings
    assert (draining.severity, written.severity) == (Severity.WARNING, Severity.ERROR)
    assert "SERVER_DRAINING" in draining.message
    assert "manual_recovery" in written.message


def test_an_error_shows_the_server_s_code_and_nothing_else_of_its_text():
    (finding,) = snapshot_of(STEP, frame("error", errorText=f"LLM_BUSY for {SECRET}"), DONE).findings
    assert finding.message == "The run reported an error in step 1 (LLM_BUSY)."


def test_a_loop_is_the_same_input_in_consecutive_steps():
    def loops(*calls, **options):
        return "tool_loop" in codes(snapshot_of(*(STEP + each + result() for each in calls), **options))

    assert loops(call(a=1, b=2), call(b=2, a=1), call(a=1, b=2))
    assert not loops(call(a=1), call(a=2), call(a=3))
    assert not loops(call(), call(), call(tool="other"), call())
    assert not loops(call("x") + call("y") + call("z"))
    assert not loops(call(), call(), call(), thresholds=Thresholds(identical_steps=4))


def test_an_invalid_call_and_its_echo_are_one_error():
    invalid = frame("tool-input-error", toolCallId="c", toolName="search", input="", errorText="")
    snapshot = snapshot_of(STEP, invalid, frame("tool-output-error", toolCallId="c", errorText=""))
    assert dict(snapshot.counts)["errors"] == dict(snapshot.counts)["tool calls"] == 1


def test_only_frames_that_arrive_while_watched_have_times():
    stream = FORMAT.open(Options())
    stream.feed(STEP + call("early", "before"))
    stream.feed(call("late", "during"), 10 * SECOND)
    stream.feed(result("early") + result("late"), 12 * SECOND)
    assert [stream.event(position).time for position in range(3)] == [None, None, 10 * SECOND]
    assert {row[0]: row[3] for row in texts(stream, "tools")} == {"before": "-", "during": "2.0s"}


def test_an_open_stream_that_falls_silent_is_a_finding_unless_it_waits_for_approval():
    def found(seconds):
        snapshot = stream.snapshot(View(Instant(seconds * SECOND), growing=True))
        assert (snapshot.stage.word, snapshot.integrity.word) == ("open", "in_progress")
        return codes(snapshot)

    stream = FORMAT.open(Options())
    stream.feed(STEP + call(), SECOND)
    assert (found(300), found(301)) == (set(), {"stream_silent"})
    stream.feed(ASK, SECOND)
    assert found(301) == {"waiting_for_approval"}


def test_a_stream_that_hung_before_it_was_watched_falls_silent_too():
    stream = read(STEP + call())
    views = [View(Instant(seconds * SECOND), growing=True) for seconds in (1_000, 1_299, 1_300)]
    assert [codes(stream.snapshot(view)) for view in views] == [set(), set(), {"stream_silent"}]


def test_half_a_frame_is_damage_only_once_the_source_has_ended():
    stream = read(STEP + TEXT[:20])
    assert stream.snapshot(view_at(growing=True)).findings == ()
    assert stream.snapshot(view_at()).reasons == ("cut_off", "frame_unreadable")
    assert stream.first_damage() == "line 3: half a line"


def confidential_stream():
    """Every type of frame with a secret in every field that can carry content, and damaged lines."""
    content = [
        *("delta", "inputTextDelta", "errorText", "reason", "url", "title", "filename", "signature", "kind"),
        *("sourceId", "finishReason", "preliminary", SECRET),
    ]
    nested = [
        *("input", "output", "data", "parts", "citations", "approvalDescriptor", "inputSchemaInput"),
        *("messageMetadata", "providerMetadata", "toolMetadata"),
    ]
    fields = {**dict.fromkeys(content, SECRET), **{name: {SECRET: [SECRET]} for name in nested}}
    fields |= {"toolCallId": "c", "toolName": "search", "approvalId": "a", "id": f"my {SECRET}"}
    kinds = """start start-step text-start text-delta text-end reasoning-start reasoning-delta reasoning-end
        tool-input-start tool-input-delta tool-input-available tool-approval-request tool-approval-response
        tool-output-available tool-output-error tool-output-denied tool-input-error source-url
        source-document file reasoning-file custom steering-message message-metadata data-status novel
        interruption run_recovering chat_sse_truncated reset-step error finish-step abort finish"""
    return b"".join(
        [
            *(frame(kind, **fields) for kind in kinds.split()),
            call(tool=f"Bearer {SECRET}{SECRET}"),
            frame(f"the password is {SECRET}!"),
            frame(f"data-sk-{SECRET}{SECRET}"),
            f': {SECRET}\n{SECRET}\ndata: {SECRET}\ndata: {{"{SECRET}":1}}\ndata: {{"{SECRET}'.encode(),
        ]
    )


def test_no_content_reaches_a_snapshot_a_page_or_an_event():
    data = confidential_stream()
    stream, lines = read(data), data.splitlines()
    details = [stream.event_facts(n, lines[line - 1]) for n, line in enumerate(stream.history.lines)]
    shown = [everything(stream, view_at(cursor=count)) for count in range(len(details) + 1)]
    assert dict(details[3])["delta"].text == "text, 7 B, not shown"
    assert stream.receipt()["unreadable_lines"] == 4
    assert SECRET not in repr((details, shown, stream.first_damage()))
