"""Recorded run streams end as their scenarios did, however the bytes were cut or saved."""

import json

import pytest

from diagtui_core.formats import look_up
from tests.run_server import STREAMS, frames_of
from tests.support import assert_truth, codes, read, rows_of, view_at

TRUTH = rows_of(STREAMS / "truth.jsonl")
NAMES = [row["file"] for row in TRUTH]


def load(name):
    return read((STREAMS / name).read_bytes())


def rows(stream, page, view=None):
    table = stream.table(page, view or view_at())
    return [table.row(index) for index in range(table.count)]


def texts(stream, page, view=None):
    return [[cell.text for cell in row.cells] for row in rows(stream, page, view)]


def everything(stream, view=None):
    view = view or view_at()
    pages = [
        [(row.cells, row.line, row.detail and row.detail()) for row in rows(stream, page, view)]
        for page in stream.pages
    ]
    events = [stream.event(position) for position in range(stream.count_in(view))]
    return stream.snapshot(view), stream.receipt(), pages, events


def at_once(data, sizes=(1 << 20,)):
    return everything(read(data, sizes, "stream"))


def test_every_recording_has_a_truth():
    assert sorted(NAMES) == sorted(path.name for path in STREAMS.glob("*.sse"))


@pytest.mark.parametrize("truth", TRUTH, ids=NAMES)
def test_truth(truth):
    snapshot = load(truth["file"]).snapshot(view_at())
    assert snapshot.format == "stream"
    assert snapshot.extra["ending"] == snapshot.stage.word == truth["ending"]
    assert_truth(snapshot, truth)
    assert (snapshot.worst_open is None) == truth["quiet"]
    assert snapshot.integrity.word == ("incomplete" if truth["ending"] == "cut_off" else "complete")
    assert snapshot.last_seen is None
    for code in (*codes(snapshot), *snapshot.reasons, snapshot.stage.word, snapshot.visibility.word):
        assert look_up(code), code


@pytest.mark.parametrize("name", NAMES)
def test_cuts_and_line_endings_change_nothing(name):
    data = (STREAMS / name).read_bytes()
    whole = at_once(data)
    for saved in (data, data.replace(b"\n", b"\r\n"), data.replace(b"\n", b"\r"), b"\xef\xbb\xbf" + data):
        for sizes in ((1 << 20,), (1,), (7, 64, 3)):
            assert at_once(saved, sizes) == whole


def respelled(data, **spelling):
    return b"".join(
        b"".join(
            b"data: %b\n" % part
            for part in json.dumps(json.loads(line[5:]), **spelling).encode().split(b"\n")
        )
        if line.startswith(b"data: {")
        else line
        for line in data.splitlines(keepends=True)
    )


SAVINGS = {
    "no blank lines": lambda data: data.replace(b"\n\n", b"\n"),
    "more blank lines": lambda data: b"\n" + data.replace(b"\n\n", b"\n\n \n\n"),
    "no last line ending": bytes.rstrip,
    "no space": lambda data: data.replace(b"data: ", b"data:"),
    "trailing spaces": lambda data: data.replace(b"\n\n", b"  \n\n"),
    "other fields": lambda data: data.replace(b"data: ", b"event: message\nid: 7\nretry: 9\ndata: "),
    "unknown fields": lambda data: data.replace(b"data: ", b"x-trace:1\nflag\ndata\ndata: "),
    "named events": lambda data: data.replace(b"\n\n", b'\n\nevent: ping\ndata: {"type":"ping"}\n\n'),
    "names after data": lambda data: data.replace(b"\n\n", b'\n\ndata: 1\ndata: {"at":2}\nevent: ping\n\n'),
    "named frames": lambda data: data.replace(b"data: ", b"event: chunk\ndata: "),
    "curl -i": lambda data: b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + data,
    "other key order": lambda data: respelled(data, sort_keys=True),
    "frames spread over lines": lambda data: respelled(data, indent=2),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", ["healthy.sse", "tool-loop.sse", "approval-auto-denied.sse"])
def test_other_ways_of_saving_change_only_line_numbers(name, saving):
    def gist(stream):
        snapshot = stream.snapshot(view_at())
        return (
            snapshot.counts,
            [f.message for f in snapshot.findings],
            stream.receipt(),
            texts(stream, "steps"),
        )

    assert gist(read(SAVINGS[saving]((STREAMS / name).read_bytes()))) == gist(load(name))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("abort.sse", {"turn_cancelled"}),
        ("approval-auto-denied.sse", {"tool_denied"}),
        ("approval-request.sse", {"waiting_for_approval"}),
        ("cut-before-done.sse", {"cut_off"}),
        ("cut-mid-frame.sse", {"cut_off", "frame_unreadable"}),
        ("model-error.sse", {"turn_failed"}),
        ("model-error-midstream.sse", {"turn_failed"}),
        ("tool-loop.sse", {"tool_loop", "stopped_after_tools"}),
    ],
)
def test_findings(name, expected):
    assert codes(load(name).snapshot(view_at())) == expected


def test_steps_and_tools_are_tabulated():
    stream = load("tool-error.sse")
    assert texts(stream, "steps") == [
        ["1", "finished", "broken", "1", "-", "-", "7"],
        ["2", "finished", "", "0", "20 B", "-", "5"],
    ]
    assert texts(stream, "tools") == [["broken", "1", "1", "-", "-", "0"]]
    assert rows(stream, "steps")[0].detail().facts[-1][1].text == "failed on line 13"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("healthy.sse", "result on line"),
        ("tool-input-invalid.sse", "invalid call on line"),
        ("approval-auto-denied.sse", "denied on line"),
        ("approval-request.sse", "approval requested on line 13"),
    ],
)
def test_a_step_says_what_became_of_its_calls(name, words):
    assert rows(load(name), "steps")[0].detail().facts[-1][1].text.startswith(words)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "cut-mid-frame.sse"])
def test_replay_by_position_shows_what_the_frames_until_then_showed(name):
    stream = load(name)
    frames = frames_of(name)
    ends = [index + 1 for index, data in enumerate(frames) if data.startswith(b"data:")]
    assert not stream.history.timed
    for count in reversed(range(1, len(ends))):
        then, now = view_at(growing=True), view_at(cursor=count)
        earlier = read(b"".join(frames[: ends[count - 1]]))
        for part in ("stage", "counts", "findings", "visibility"):
            assert getattr(stream.snapshot(now), part) == getattr(earlier.snapshot(then), part)
        for page in ("steps", "tools"):
            assert texts(stream, page, now) == texts(earlier, page, then)


def test_a_long_stream_replays_across_checkpoints():
    start, *steps, finish, done = frames_of("healthy.sse")
    # Each round has calls and results of its own, so that it is no loop.
    rounds = (
        b"".join(steps).replace(b'put":{', b'put":{"round":%d,' % n) for n in range(7_000 // len(steps))
    )
    data = b"".join([start, *rounds, finish, done])
    stream = read(data)
    before = stream.snapshot(view_at())
    assert (before.stage.word, before.integrity.word, before.findings) == ("finished", "complete", ())
    earlier = read(b"".join(data.splitlines(keepends=True)[: 2 * 4_500]))
    assert texts(stream, "steps", view_at(cursor=4_500)) == texts(earlier, "steps", view_at(growing=True))
    assert stream.snapshot(view_at()) == before
    stream.feed(data)
    assert dict(stream.snapshot(view_at()).counts) == dict(read(data * 2).snapshot(view_at()).counts)
