"""Endings and findings that no recording shows, and what stays private."""

import pytest

from diagtui_core.activity import Outlook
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
SAY = frame("text-start", id="0") + TEXT + frame("text-end", id="0")
TRIP = frame("data-tripwire", data={"reason": "no"})
ERROR = frame("error", errorText="An error occurred.")
SECRET = "hunter2"


def finish(reason="stop"):
    return frame("finish", finishReason=reason)


def call(call_id="c", tool="search", **arguments):
    return frame("tool-input-available", toolCallId=call_id, toolName=tool, input=arguments)


def result(call_id="c", output=1):
    return frame("tool-output-available", toolCallId=call_id, output=output)


def delta(text, call_id="c"):
    return frame("tool-input-delta", toolCallId=call_id, inputTextDelta=text)


def snapshot_of(*frames, **options):
    return read(b"".join(frames), input_format="stream", **options).snapshot(view_at())


ASK = frame("tool-approval-request", toolCallId="c", approvalId="a")
MASTRA_ASK = frame("data-tool-call-approval", data={"toolCallId": "c", "toolName": "search"})
OUTPUT_CALL = frame(
    "tool-input-available",
    toolCallId="c",
    toolName="reply",
    providerMetadata={"pydantic_ai": {"tool_kind": "output"}},
)
APPROVE = frame("tool-approval-response", approvalId="a", approved=True)
ENDINGS = {
    "nothing": ([], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] alone": ([DONE], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] without a finish": ([STEP, SAY, END_STEP, DONE], "finished", "complete", set()),
    "[DONE] in a step": ([STEP, SAY, DONE], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] in a block": ([STEP, TEXT, END_STEP, DONE], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] in a call": ([call(), DONE], "cut_off", "incomplete", {"cut_off"}),
    "[DONE] after a strange frame": (
        [SAY, frame("bye"), DONE],
        "cut_off",
        "incomplete",
        {"cut_off", "frame_unknown"},
    ),
    "data alone": ([frame("data-card", data=1), DONE], "finished", "complete", set()),
    "a file alone": ([STEP, frame("file"), finish(), DONE], "finished", "complete", set()),
    "no reply after a tool": (
        [STEP, call(), result(), STEP, finish(), DONE],
        "finished",
        "complete",
        {"empty_reply"},
    ),
    "no reply, then data": (
        [STEP, frame("text-start"), END_STEP, frame("data-usage"), finish(), DONE],
        "finished",
        "complete",
        {"empty_reply"},
    ),
    "no reply, then one": ([STEP, finish(), SAY, DONE], "finished", "complete", set()),
    "a merged stream's second close": (
        [STEP, SAY, finish(), START, frame("finish"), DONE],
        "finished",
        "complete",
        set(),
    ),
    "the provider stops": (
        [STEP, TEXT, finish("unknown"), DONE],
        "finished",
        "complete",
        {"turn_unfinished"},
    ),
    "a reason of its own": ([STEP, SAY, finish("end_turn"), DONE], "finished", "complete", set()),
    "a guardrail": ([STEP, TEXT, TRIP, finish("other"), DONE], "finished", "complete", {"content_filtered"}),
    "a guardrail, then a retry": ([STEP, TRIP, STEP, SAY, finish(), DONE], "finished", "complete", set()),
    "two frames for one wait": (
        [STEP, call(), ASK, MASTRA_ASK, DONE],
        "waiting_for_approval",
        "complete",
        {"waiting_for_approval"},
    ),
    "a wait, then the resumed response": (
        [STEP, call(), MASTRA_ASK, DONE, result(), END_STEP, STEP, SAY, finish(), DONE],
        "finished",
        "complete",
        set(),
    ),
    "a structured answer": (
        [STEP, call(tool="final_result_City"), result(), finish("tool-calls"), DONE],
        "finished",
        "complete",
        set(),
    ),
    "a renamed one": ([STEP, OUTPUT_CALL, result(), frame("finish"), DONE], "finished", "complete", set()),
    "one without a result": (
        [STEP, OUTPUT_CALL, frame("finish"), DONE],
        "stopped_after_tools",
        "complete",
        {"stopped_after_tools"},
    ),
    "it opens in reasoning": (
        [frame("reasoning-delta", id="r", delta="x"), STEP, SAY, finish(), DONE],
        "finished",
        "incomplete",
        {"run_start_missing"},
    ),
    "it opens in a call": (
        [delta("}"), call(), result(), STEP, SAY, finish(), DONE],
        "finished",
        "incomplete",
        {"run_start_missing"},
    ),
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
    "a second response cut": ([STEP, SAY, finish(), DONE, START, STEP], "cut_off", "incomplete", {"cut_off"}),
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
    "unknown types": (
        [frame("novel", delta=7), SAY, finish(), DONE],
        "finished",
        "complete",
        {"frame_unknown"},
    ),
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
    assert finding.message == "Turn 1 failed. The error was LLM_BUSY."


def loops(*frames, **options):
    return any(f.code == "tool_loop" and f.is_open_problem for f in snapshot_of(*frames, **options).findings)


def in_deltas(call_id, text, cut):
    begin = frame("tool-input-start", toolCallId=call_id, toolName="search")
    return begin + delta(text[:cut], call_id) + delta(text[cut:], call_id)


LAYOUTS = {
    "a step a round": lambda asked, told: STEP + asked + told + END_STEP,
    "a step for the result": lambda asked, told: STEP + asked + END_STEP + STEP + told + END_STEP,
    "no steps": lambda asked, told: asked + told,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_loop_is_the_same_input_and_result_round_after_round(layout):
    def rounds(asked, output=lambda name: {"tool_call_id": name, "content": "none"}, count=4, **options):
        names = "abcdefgh"[:count]
        return loops(*(layout(asked(name), result(name, output(name))) for name in names), **options)

    assert rounds(lambda name: call(name, a=1, b=2) if name < "c" else call(name, b=2, a=1))
    assert rounds(lambda name: in_deltas(name, '{"q":"same"}', ord(name) % 8))
    assert not rounds(lambda name: in_deltas(name, f'{{"q":"{name}"}}', 3))
    assert not rounds(lambda name: call(name, q=name))
    assert not rounds(call, count=3)
    assert not rounds(call, lambda name: f"page {name}", count=8)
    assert rounds(call, count=3, thresholds=Thresholds(loop_rounds=3))


def test_one_batch_is_no_loop():
    assert not loops(STEP, *(call(name) + result(name) for name in "abcdef"))
    assert not loops(*map(call, "abcdef"), *map(result, "abcdef"))


@pytest.mark.parametrize(
    ("output", "errors"),
    [
        ({"content": [], "isError": True}, 1),
        ({"lc": 1, "kwargs": {"status": "error"}}, 1),
        ({"isError": False, "content": {"isError": True}}, 0),
        ({"isError": "true"}, 0),
        ('{"isError": true}', 0),
        ({"kwargs": {"status": "error"}}, 0),
    ],
)
def test_a_result_may_be_a_failure(output, errors):
    assert dict(snapshot_of(STEP, call(), result(output=output)).counts)["errors"] == errors


def test_the_same_failure_from_other_calls_is_a_streak():
    failures = (call(n, q=n) + frame("tool-output-error", toolCallId=n, errorText="down") for n in "abcde")
    cause = snapshot_of(*(STEP + failure for failure in failures)).cause
    assert (cause.code, cause.message) == ("failing_streak", "search failed 5 times.")


@pytest.mark.parametrize(
    ("frames", "growing", "outlook", "cause"),
    [
        ([], True, Outlook.CANNOT_TELL, "no_frames"),
        ([STEP, call()], True, Outlook.WORKING, None),
        ([STEP, call()], False, Outlook.CANNOT_TELL, "cut_off"),
        ([STEP, INTERRUPTION], False, Outlook.CANNOT_TELL, "interrupted"),
        ([STEP, TRUNCATION], False, Outlook.CANNOT_TELL, "chat_sse_truncated"),
        ([STEP, frame("run_recovering", reasonCode="X_AFTER_WRITE")], False, Outlook.NEEDS_YOU, "recovering"),
        ([STEP, call(), ASK, finish("tool-calls"), DONE], False, Outlook.NEEDS_YOU, "waiting_for_approval"),
        ([STEP, SAY, finish(), DONE], False, Outlook.IDLE, None),
        ([STEP, finish(), DONE], False, Outlook.STOPPED, "empty_reply"),
        ([STEP, call(), finish("tool-calls"), DONE], False, Outlook.STOPPED, "stopped_after_tools"),
        ([STEP, ERROR, DONE], False, Outlook.STOPPED, "turn_failed"),
    ],
)
def test_outlook(frames, growing, outlook, cause):
    snapshot = read(b"".join(frames), input_format="stream").snapshot(view_at(growing=growing))
    assert (snapshot.outlook, snapshot.cause and snapshot.cause.code) == (outlook, cause)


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
        assert snapshot.stale_at == (301 * SECOND if snapshot.outlook is Outlook.WORKING else None)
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
        data-tripwire data-tool-call-approval
        interruption run_recovering chat_sse_truncated reset-step error finish-step abort finish"""
    return b"".join(
        [
            *(frame(kind, **fields) for kind in kinds.split()),
            call(tool=f"Bearer {SECRET}{SECRET}"),
            frame(f"the password is {SECRET}!"),
            frame(f"data-sk-{SECRET}{SECRET}"),
            f'{SECRET}\n{SECRET} !\ndata: {SECRET}\ndata: {{"{SECRET}":1}}\ndata: {{"{SECRET}'.encode(),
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
