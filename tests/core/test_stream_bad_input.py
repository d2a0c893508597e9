"""Bad input never crashes the reader of run streams, and never hides a good frame."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagtui_core import limits
from diagtui_core.formats import look_up
from diagtui_core.formats.stream.labels import CUES
from tests.core.test_stream_recorded import at_once, everything, texts
from tests.run_server import DONE, frame, frames_of
from tests.support import codes, read, view_at

HEALTHY = frames_of("healthy.sse")
ENDING = frame("finish", finishReason="stop") + DONE
RESULT = b'data: {"type":"tool-output-available","toolCallId":"c","output":%b}\n'
BAD_LINES = {
    "not UTF-8": (RESULT % b'"\xff\xfe"', "bytes that are not UTF-8"),
    "NULs": (b"\0" * 100 + b"\n", "holds NUL bytes"),
    "UTF-16": ("data: {}".encode("utf-16") + b"\n", "UTF-16 or UTF-32 text, where only UTF-8 is read"),
    "deep nesting": (RESULT % (b"[" * 1_000_000 + b"]" * 1_000_000), "nested too deeply"),
    "huge integer": (
        b'data: {"type":"text-delta","delta":%b}\n' % (b"9" * 50_000),
        "holds an integer too long to read",
    ),
    "half a frame": (b'data: {"type":"text-delta","del\n', "half a line"),
    "no type": (b'data: {"type":7}\n', "a JSON object without a usable type"),
    "no call": (frame("tool-output-error"), "an event of type tool-output-error without a usable toolCallId"),
    "no prefix": (b'{"type":"start"}\n', "an event without `data:` before it"),
    "a damaged prefix": (b'ata: {"type":"start"}\n', "an event without `data:` before it"),
    "half a named frame": (b'data: {"type":"text-delta","del\nevent: chunk\n', "half a line"),
    "unnamed data": (b"data: tick\nevent: message\n", "not JSON"),
    "prose": (b"Connection closed by peer\n", "not a line of an event stream"),
}


def look_at_all_of(data):
    stream, lines = read(data, input_format="stream"), data.splitlines()
    for position, line in enumerate(stream.history.lines):
        stream.event_facts(position, lines[line - 1])
    everything(stream)
    return stream


@pytest.mark.parametrize(("line", "cause"), BAD_LINES.values(), ids=BAD_LINES)
def test_a_bad_line_is_named_and_the_frames_around_it_count(line, cause):
    stream = look_at_all_of(b"".join([*HEALTHY[:5], line, *HEALTHY[5:]]))
    receipt = stream.receipt()
    assert (receipt["ending"], receipt["frames"]) == ("finished", len(HEALTHY))
    assert (receipt["status"], receipt["unreadable_lines"]) == ("incomplete", 1)
    assert stream.first_damage() == f"line 11: {cause}"


@pytest.mark.parametrize(
    "value",
    [
        b"9" * 50_000,
        b"1e999",
        rb'"\ud83d"',
        rb'"\\ud83d \ude00"',
        b"[" * 200 + b"]" * 200,
        rb'{"\ud83d":1,"isError":1e999}',
    ],
    ids=range(6),
)
def test_odd_but_legal_payloads_are_frames(value):
    call = b'data: {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":%b}\n' % value
    assert look_at_all_of(call + RESULT % value + ENDING).receipt()["status"] == "complete"


def test_a_delta_may_end_in_the_middle_of_an_emoji():
    halves = [frame("text-delta", id="0", delta=half) for half in ("\ud83d", "\ude00")]
    receipt = look_at_all_of(HEALTHY[0] + b"".join(halves) + ENDING).receipt()
    assert (receipt["status"], receipt["frames"]) == ("complete", 5)


@pytest.mark.parametrize(
    ("after", "ending"), [(b"", "cut_off"), (b'"}\n\n' + ENDING, "finished")], ids=["unended", "ended"]
)
def test_an_endless_line_is_dropped(after, ending):
    stream = read(HEALTHY[0] + b'data: {"type":"text-delta","delta":"' + b"x" * limits.LINE_BYTES + after)
    assert stream.receipt()["ending"] == ending
    assert stream.first_damage() == "line 3: longer than the limit of 16 MiB"


def test_a_flood_of_bad_lines_is_counted_and_only_the_first_are_listed():
    stream = read(HEALTHY[0] + b"some junk\ndata: junk\ndata: {\n\n" * 10_000 + ENDING)
    assert (stream.receipt()["ending"], stream.receipt()["unreadable_lines"]) == ("finished", 30_000)
    assert len(texts(stream, "integrity")) < limits.RETAINED_PROBLEMS + 20


def test_ids_and_names_without_end_do_not_stop_the_reading():
    count = limits.DISTINCT_LABELS // 4 + 1
    flood = b"".join(
        frame("tool-input-available", toolCallId=f"c{n}", toolName=f"t{n}", input=n)
        + frame("tool-approval-request", toolCallId=f"c{n}", approvalId=f"a{n}")
        + frame(f"data-{n}")
        + frame(f"novel-{n}")
        for n in range(count)
    )
    stream = read(flood + frame("error", errorText="") + DONE)
    snapshot = stream.snapshot(view_at())
    assert (snapshot.stage.word, dict(snapshot.counts)["tool calls"]) == ("errored", count)
    assert stream.receipt()["open_tool_calls"] == limits.OPEN_CALLS
    assert len(texts(stream, "tools")) == limits.TOOLS_PER_SESSION + 1


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
KINDS = st.sampled_from([*CUES, "data-x", "novel", "interruption", "run_recovering", "chat_sse_truncated"])
IDS = st.sampled_from("ab")
SOUND_FRAMES = st.just(DONE) | st.builds(
    frame,
    KINDS.filter(lambda kind: kind != "[DONE]"),
    **dict.fromkeys(("toolCallId", "toolName", "approvalId", "delta", "inputTextDelta", "input"), IDS),
    **dict.fromkeys(("approved", "isAutomatic", "preliminary"), st.booleans()),
    finishReason=st.sampled_from([None, "stop", "length", "tool-calls", "error", "interrupted"]),
)
FIELDS = st.sampled_from(["id", "delta", "toolCallId", "toolName", "input", "finishReason", "preliminary"])
ODD_FRAMES = st.builds(lambda kind, fields: frame(kind, **fields), KINDS, st.dictionaries(FIELDS, VALUES))
SCRAPS = st.binary(max_size=8) | st.sampled_from(
    [
        b"data:",
        b"event: ping",
        b"data: {",
        b"data: }",
        b'"type":"start"',
        b"}",
        b"\n",
        b"\r",
        b" ",
        b":",
        b"[DONE]",
        b"\xef\xbb\xbf",
    ]
)
SIZES = st.lists(st.integers(1, 90), min_size=1, max_size=4)


@settings(max_examples=150)
@given(st.lists(SOUND_FRAMES | ODD_FRAMES | SCRAPS, max_size=15).map(b"".join), SIZES)
def test_any_bytes_give_one_answer_however_they_are_cut(data, sizes):
    look_at_all_of(data)
    assert at_once(data, sizes) == at_once(data)


@settings(max_examples=150)
@given(st.lists(SOUND_FRAMES, max_size=20))
def test_any_order_of_sound_frames_is_read_and_judged_honestly(frames):
    stream = look_at_all_of(b"".join(frames))
    snapshot, receipt = stream.snapshot(view_at()), stream.receipt()
    assert (receipt["frames"], receipt["unreadable_lines"]) == (len(frames), 0)
    assert all(look_up(code) for code in (*codes(snapshot), *snapshot.reasons))
    if snapshot.worst_open is None:
        assert (receipt["ending"], receipt["status"]) == ("finished", "complete")
        assert DONE in frames


@given(st.lists(st.tuples(st.integers(0, len(HEALTHY) - 1), st.lists(SCRAPS, max_size=4)), max_size=5))
def test_junk_lines_hide_no_frame(insertions):
    frames = HEALTHY.copy()
    for position, scraps in insertions:
        frames[position] = b"".join(scraps) + b"\n" + frames[position]
    stream = read(b"".join(frames), input_format="stream")
    found = (stream.history.label_at(position).kind for position in range(len(stream.history)))
    expected = [json.loads(data[5:])["type"] for data in HEALTHY[:-1]]
    assert all(kind in found for kind in expected)


@given(st.integers(0, len(b"".join(HEALTHY).rstrip()) - 1))
def test_no_cut_of_a_healthy_stream_passes_for_complete(length):
    snapshot = read(b"".join(HEALTHY)[:length], input_format="stream").snapshot(view_at())
    assert snapshot.integrity.word == "incomplete"
    assert snapshot.worst_open
