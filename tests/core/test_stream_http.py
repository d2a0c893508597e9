"""Following a run over HTTP, against a server on loopback."""

import gzip
import threading
import time
import urllib.error
import urllib.request
from contextlib import closing, contextmanager

import pytest

from diagtui_core.evidence import Options
from diagtui_core.formats import look_up
from diagtui_core.formats.stream.http import Patience, url_source
from diagtui_core.formats.stream.watcher import Watcher
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.sources.http import build_request
from tests.core.test_stream_recorded import everything
from tests.run_server import (
    DONE,
    RECOVERY,
    TRUNCATION,
    Answer,
    Drop,
    EndEarly,
    Hang,
    RunServer,
    frame,
    frames_of,
)
from tests.support import codes, read, view_at

RUN = frames_of("tool-error.sse")
QUICK = (0.001,) * 3
NOW = 1_000


def view_of(reading):
    return reading.view(Instant(NOW), NOW)


def snapshot_of(reading):
    return reading.evidence.snapshot(view_of(reading))


@contextmanager
def watching(url, headers=None, delays=QUICK):
    with closing(url_source(url, headers or {}, follow=True, patience=Patience(delays))) as source:
        yield Reading(source, Options(), "stream")


def settle(reading, until=lambda reading: not reading.source.connected):
    """Steps as the dashboard does. The bound on the loop only keeps a failure from hanging."""
    for _ in range(15_000):
        if not reading.step(NOW):
            if until(reading):
                return snapshot_of(reading)
            time.sleep(0.002)
    raise AssertionError(f"still waiting, with {reading.trouble}")


def has_frames(count):
    return lambda reading: len(reading.evidence.history) == count


def assert_as_captured(reading, frames):
    captured = read(b"".join(frames))
    assert reading.trouble is None
    assert reading.evidence.receipt() == captured.receipt()
    assert reading.evidence.history.lines == captured.history.lines
    assert snapshot_of(reading).findings == captured.snapshot(view_at()).findings


def test_the_server_fails_the_test_on_any_method_but_get():
    with pytest.raises(AssertionError), RunServer(RUN) as server:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="405"):
            direct.open(urllib.request.Request(server.url, method="DELETE"))


def test_a_run_is_followed_as_it_grows_and_only_new_frames_have_times():
    with RunServer([b"".join(RUN[:4])]) as server, watching(server.url) as reading:
        snapshot = settle(reading, has_frames(4))
        assert (snapshot.stage.word, snapshot.integrity.word) == ("open", "in_progress")
        server.append(*RUN[4:])
        assert settle(reading).stage.word == "finished"
    assert_as_captured(reading, RUN)
    assert reading.evidence.event(len(RUN) - 1).time == NOW
    assert reading.source.read_line_at(reading.evidence.history.offsets[6]) == RUN[6].strip()
    assert len(server.requests) == 1


MISHAPS = {
    "interruptions": [EndEarly(3), EndEarly(7), EndEarly(12)],
    "the same interruption again": [EndEarly(7)] * 3,
    "a shorter replay": [EndEarly(9), EndEarly(2)],
    "a recovery": [EndEarly(7, RECOVERY), Answer(503)],
    "lost connections": [Drop(0), Drop(4), Drop(len(RUN) - 1)],
    "a cut in mid-frame": [Drop(6, RUN[6][:30])],
    "a cut before the line's end": [Drop(6, RUN[6].strip())],
    "a clean close without [DONE]": [EndEarly(5, b"")],
    "a ledger that is empty at first": [Answer(409), Answer(409)],
    "more interruptions than delays, each with news": [EndEarly(count) for count in range(1, 9)],
}


@pytest.mark.parametrize("mishaps", MISHAPS.values(), ids=MISHAPS)
def test_reconnecting_counts_nothing_twice(mishaps):
    with RunServer(RUN, mishaps) as server, watching(server.url) as reading:
        settle(reading)
    assert_as_captured(reading, RUN)
    assert len(server.requests) == len(mishaps) + 1


def test_identical_frames_are_not_taken_for_a_replay():
    frames = [RUN[1], *[frame("text-delta", id="0", delta="ha")] * 6, *RUN[-2:]]
    with RunServer(frames, [EndEarly(3), Drop(5)]) as server, watching(server.url) as reading:
        settle(reading)
    assert_as_captured(reading, frames)


def test_keep_alive_comments_do_not_make_a_replay_differ():
    mishaps = [Drop(3, b": keep-alive\n\n" + RUN[3] + b": keep-alive\n\n")]
    with RunServer(RUN, mishaps) as server, watching(server.url) as reading:
        settle(reading)
    assert (reading.notice, reading.evidence.receipt()) == (None, read(b"".join(RUN)).receipt())


def test_a_replay_that_differs_is_read_again():
    with RunServer(RUN, [Drop(3, frame("error", errorText=""))]) as server, watching(server.url) as reading:
        settle(reading)
    assert_as_captured(reading, RUN)
    assert "differed" in reading.notice.message


def test_a_recovery_that_the_ledger_keeps_is_one_event():
    notice = frame("run_recovering", reasonCode="SERVER_DRAINING")
    frames = [*RUN[:8], notice, *RUN[8:]]
    with RunServer(frames, [EndEarly(9), EndEarly(11)]) as server, watching(server.url) as reading:
        assert "stream_resumed" in codes(settle(reading))
    assert_as_captured(reading, frames)


@pytest.mark.parametrize(
    ("mishap", "ending", "code"),
    [
        (EndEarly(6), "interrupted", "interrupted"),
        (EndEarly(6, RECOVERY), "recovering", "recovering"),
        (Drop(6), "cut_off", "connection_lost"),
        (Answer(409), "cut_off", "ledger_incomplete"),
    ],
)
def test_the_wait_before_reconnecting_has_its_own_state(mishap, ending, code):
    with RunServer(RUN, [mishap]) as server, watching(server.url, delays=[600]) as reading:
        snapshot = settle(reading, lambda r: r.trouble and r.trouble.message.endswith("; reconnecting"))
    assert (snapshot.stage.word, snapshot.integrity.word) == (ending, "incomplete")
    assert codes(snapshot) == set(snapshot.reasons) == {code}


def test_back_off_grows_and_ends():
    class Impatient(threading.Event):
        def wait(self, timeout):
            waits.append(timeout)
            return False

    waits, delays = [], Patience().delays[:8]
    with RunServer() as server:
        request = build_request(server.url, {}, accept="*/*", silence=60)
        *_, last = Watcher(request, delays, follow=True).produce(Impatient())
    assert waits == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert len(server.requests) == 9
    assert last.trouble.message.endswith("; no longer reconnecting")
    assert max(Patience().delays) == 30


FINAL_ANSWERS = {
    "204": (Answer(204), "no_active_stream"),
    "401": (Answer(401), "access_denied"),
    "403": (Answer(403), "access_denied"),
    "404": (Answer(404), "unexpected_status"),
    "405": (Answer(405, b'{"code":"UI_MESSAGE_READ_ONLY"}'), "method_refused"),
    "307": (Answer(307, headers={"location": "/api/runs/run-1/stream?moved"}), "redirect_refused"),
    "a web page": (
        Answer(200, b"<html>Sign in</html>", {"content-type": "text/html"}),
        "not_an_event_stream",
    ),
    "gzip": (
        Answer(200, gzip.compress(DONE), {"content-type": "text/event-stream", "content-encoding": "gzip"}),
        "not_an_event_stream",
    ),
    "truncated": (EndEarly(6, TRUNCATION), "chat_sse_truncated"),
    "manual recovery": (
        EndEarly(6, frame("run_recovering", reasonCode="X_AFTER_WRITE") + DONE),
        "recovering",
    ),
}


@pytest.mark.parametrize(("answer", "code"), FINAL_ANSWERS.values(), ids=FINAL_ANSWERS)
def test_a_final_answer_has_its_own_state_and_is_not_asked_for_again(answer, code):
    with RunServer(RUN, [answer]) as server, watching(server.url) as reading:
        snapshot = settle(reading)
    assert codes(snapshot) == set(snapshot.reasons) == {code}
    assert snapshot.integrity.word == "incomplete"
    assert reading.evidence.receipt(view_of(reading))["reason_codes"] == [code]
    assert look_up(code)
    assert len(server.requests) == 1


def test_frames_seen_before_the_ledger_was_truncated_are_kept():
    with RunServer(RUN, [EndEarly(10)], ledger_limit=4) as server, watching(server.url) as reading:
        snapshot = settle(reading)
    assert (snapshot.reasons, len(reading.evidence.history)) == (("chat_sse_truncated",), 10)


def test_a_capture_on_a_plain_file_server_is_read():
    answer = Answer(200, b"".join(RUN), {"content-type": "application/octet-stream"})
    with RunServer(mishaps=[answer]) as server, watching(server.url) as reading:
        settle(reading)
    assert_as_captured(reading, RUN)


def test_a_login_that_changes_ends_the_stream_and_no_credential_is_shown():
    login = {"Authorization": "Bearer hunter2"}
    with RunServer(RUN[:6], authorization=login["Authorization"]) as server:
        url = server.url.replace("//", "//me:hunter2@") + "?key=hunter2#hunter2"
        with watching(url, login) as reading:
            settle(reading, has_frames(6))
            server.require("Bearer another")
            snapshot = settle(reading)
    assert (snapshot.reasons, len(reading.evidence.history)) == (("access_denied",), 6)
    assert reading.source.name == server.url
    assert "hunter2" not in repr((everything(reading.evidence, view_of(reading)), reading.trouble))


def read_once(url, **patience):
    reading = Reading(url_source(url, {}, follow=False, patience=Patience(**patience)), Options(), "stream")
    reading.read_all()
    return reading


def test_reading_once_stops_at_a_silence():
    with RunServer([b"".join(RUN[:6])]) as server:
        reading = read_once(server.url, silence=0.5, total=600)
    assert (snapshot_of(reading).stage.word, len(reading.evidence.history)) == ("open", 6)
    assert "still open" in reading.source.remark


def test_reading_once_stops_although_the_server_never_falls_silent():
    with RunServer(RUN[:6], keep_alive=0.01) as server:
        reading = read_once(server.url, silence=3, total=2)
    assert snapshot_of(reading).stage.word == "open"


def test_reading_once_stops_when_the_server_never_answers():
    with RunServer(RUN, [Hang()]) as server:
        snapshot = snapshot_of(read_once(server.url, total=0.3))
    assert (snapshot.reasons, snapshot.visibility.word) == (("connection_lost",), "no_frames")
