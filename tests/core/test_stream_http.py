"""Following a run over HTTP, against a server on loopback."""

import gzip
import threading
import time
import urllib.error
import urllib.request
from contextlib import closing, contextmanager

import pytest
from msgspec.structs import replace

from diagtui_core.activity import Outlook
from diagtui_core.evidence import Options
from diagtui_core.formats import look_up
from diagtui_core.formats.stream.http import Timeouts, url_source
from diagtui_core.formats.stream.requester import Requester
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.sources.http import build_request
from tests.core.test_stream_recorded import everything
from tests.run_server import (
    DONE,
    INTERRUPTION,
    RECOVERY,
    TRUNCATION,
    Answer,
    Drop,
    EndEarly,
    Hang,
    RunServer,
    Send,
    frame,
    frames_of,
)
from tests.support import codes, read, view_at

RUN = frames_of("tool-error.sse")
LOOP = frames_of("tool-loop.sse")
QUICK = (0.001,) * 3
NOW = 1_000


def view_of(reading):
    return reading.view(Instant(NOW), NOW)


def snapshot_of(reading):
    return reading.evidence.snapshot(view_of(reading))


@contextmanager
def watching(url, headers=None, delays=QUICK):
    with closing(
        url_source(url, headers or {}, lambda: NOW, follow=True, patience=Timeouts(delays))
    ) as source:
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
    untimed = tuple(replace(finding, time=None) for finding in snapshot_of(reading).findings)
    assert untimed == captured.snapshot(view_at()).findings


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
    "lost connections": [Drop(0), Drop(4), Drop(len(RUN) - 2)],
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


def followed(*replies):
    with (
        RunServer(mishaps=[Send(b"".join(reply)) for reply in replies]) as server,
        watching(server.url) as reading,
    ):
        snapshot = settle(reading)
    assert len(server.requests) == len(replies)
    return reading, snapshot, [request.headers.get("last-event-id") for request in server.requests]


def assert_counts_as_captured(snapshot, frames):
    captured = read(b"".join(frames)).snapshot(view_at())
    assert (snapshot.counts, snapshot.integrity, codes(snapshot)) == (
        captured.counts,
        captured.integrity,
        codes(captured),
    )


def test_a_replay_that_differs_drops_nothing_and_repeats_no_call():
    _, snapshot, _ = followed([*RUN[:3], frame("error", errorText=""), *RUN[3:8]], RUN)
    assert codes(snapshot) == {"turn_failed", "tool_errors", "stream_gap"}
    assert (snapshot.stage.word, dict(snapshot.counts)["tool calls"]) == ("finished", 1)


def test_a_replay_may_have_a_new_message_id():
    assert_counts_as_captured(followed([frame("start", messageId="a"), *RUN[1:8]], RUN)[1], RUN)


@pytest.mark.parametrize("opening", [[], RUN[:1]], ids=["bare", "after a start"])
@pytest.mark.parametrize("first", range(8, len(RUN)))
def test_a_server_that_sends_only_later_frames_leaves_a_named_gap(first, opening):
    _, snapshot, _ = followed(RUN[:7], [*opening, *RUN[first:]])
    assert {"tool_errors", "stream_gap"} <= codes(snapshot, resolved=False)
    assert (snapshot.integrity.word, snapshot.reasons[0]) == ("incomplete", "stream_gap")
    assert opening or dict(snapshot.counts)["frames"] == 7 + len(RUN[first:])
    assert "empty_reply" not in codes(snapshot)


def test_a_frame_that_only_looks_like_the_last_one_hides_no_gap():
    second_step = LOOP.index(LOOP[1], 2)
    third_step = LOOP.index(LOOP[1], second_step + 1)
    assert followed(LOOP[: second_step + 1], LOOP[third_step:])[1].reasons == ("stream_gap",)


def test_a_server_that_repeats_the_latest_step_leaves_none():
    assert_counts_as_captured(followed(LOOP[:20], LOOP[LOOP.index(LOOP[1], 10) :])[1], LOOP)


def with_ids(frames, id_of=str, spelling=b"id: %(id)b\n%(data)b\n"):
    return [spelling % {b"id": id_of(n).encode(), b"data": data[:-1]} for n, data in enumerate(frames, 1)]


@pytest.mark.parametrize(
    "spelling", [b"id: %(id)b\n%(data)b\n", b"%(data)bid:%(id)b\r\n\r\n", b"id: %(id)b\n%(data)b"]
)
@pytest.mark.parametrize(
    "id_of", [str, "17000-{}".format, "{}00".format], ids=["counted", "opaque", "offsets"]
)
@pytest.mark.parametrize("again", [0, 1, 2, 7], ids="{} again".format)
def test_the_last_event_id_is_sent_and_the_run_goes_on_from_there(again, id_of, spelling):
    events = with_ids(RUN, id_of, spelling)
    _, snapshot, sent = followed([*events[:7], events[7][:20]], events[7 - again :])
    assert sent == [None, id_of(7)]
    assert_counts_as_captured(snapshot, RUN)


def test_a_start_that_follows_other_frames_is_no_replay():
    frames = frames_of("data-parts.sse")
    cut = next(index for index, data in enumerate(frames) if b'"start"' in data)
    assert_counts_as_captured(followed(with_ids(frames)[:cut], with_ids(frames)[cut:])[1], frames)


def test_frames_after_the_last_id_come_again_and_count_once():
    events = [*with_ids(RUN[:5]), *RUN[5:]]
    _, snapshot, sent = followed(events[:8], events[5:])
    assert sent == [None, "5"]
    assert_counts_as_captured(snapshot, RUN)


@pytest.mark.parametrize(
    "later", [with_ids(RUN)[9:], with_ids(RUN[9:]), RUN[9:]], ids=["jump", "anew", "none"]
)
def test_ids_that_do_not_go_on_are_a_gap(later):
    assert followed(with_ids(RUN)[:7], later)[1].reasons == ("stream_gap",)


@pytest.mark.parametrize(
    ("field", "sent"), [(b"id", None), (b"id: a\x01", None), (b"id: a\0", "3"), ("id: é".encode(), "Ã©")]
)
def test_an_odd_id_breaks_no_request(field, sent):
    assert followed([*with_ids(RUN[:3]), field + b"\n\n"], RUN)[2] == [None, sent]


def test_a_resumed_stream_is_open_although_nothing_comes():
    with (
        RunServer([b": open\n\n"], [Send(b"".join(with_ids(RUN[:5])))]) as server,
        watching(server.url) as reading,
    ):
        snapshot = settle(
            reading,
            lambda r: (
                len(server.requests) == 2
                and has_frames(5)(r)
                and r.source.position > len(b"".join(with_ids(RUN[:5])))
            ),
        )
    assert (snapshot.stage.word, snapshot.outlook) == ("open", Outlook.WORKING)


def test_pings_and_unknown_fields_do_not_make_a_replay_differ():
    def noisy(word):
        return [b"x-trace: %b\n%bdata: %b\nevent: ping\n\n" % (word, data, word) for data in RUN]

    assert_counts_as_captured(followed(noisy(b"a")[:7], noisy(b"b"))[1], RUN)


@pytest.mark.parametrize("name", ["healthy.sse", "abort.sse"])
@pytest.mark.parametrize("close", [Drop, EndEarly])
def test_a_run_that_has_ended_is_not_asked_for_again(close, name):
    frames = frames_of(name)[:-1]
    with RunServer(frames, [close(len(frames), b"")]) as server, watching(server.url) as reading:
        assert settle(reading).reasons == ("done_missing",)
    assert_as_captured(reading, frames)
    assert len(server.requests) == 1


def test_an_interruption_after_the_finish_changes_nothing():
    assert followed([*RUN[:-1], INTERRUPTION])[1].integrity.word == "complete"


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


def waits_after(mishaps, delays):
    class Impatient(threading.Event):
        def wait(self, timeout):
            waits.append(timeout)
            return False

    waits = []
    with RunServer(mishaps=mishaps) as server:
        request = build_request(server.url, {}, accept="*/*", silence=60)
        *_, last = Requester(request, delays, lambda: NOW, follow=True).produce(Impatient())
    assert len(server.requests) == len(waits) + 1
    assert last.trouble.message.endswith("; no longer reconnecting")
    return waits


def test_back_off_grows_and_ends():
    assert waits_after([], Timeouts().delays[:8]) == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert max(Timeouts().delays) == 30


@pytest.mark.parametrize(
    ("mishap", "waits"),
    [
        (Send(b"retry: 20000\n\n"), [20, 20, 30]),
        (Send(b"retry: 20000\n"), [20, 20, 30]),
        (Send(b"retry:20000\n" + RUN[0]), [20, 20, 30]),
        (Send(b"retry: 0\n\nretry: soon\n\n"), [1, 2, 30]),
        (Send(b"retry: 999999999999\n\n"), [3600] * 3),
        (Answer(429, headers={"retry-after": "20"}), [20, 2, 30]),
        (Answer(503, headers={"retry-after": "20"}), [20, 2, 30]),
    ],
)
def test_the_server_may_ask_for_a_longer_wait(mishap, waits):
    assert waits_after([mishap], [1, 2, 30]) == waits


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
    reading = Reading(
        url_source(url, {}, lambda: NOW, follow=False, patience=Timeouts(**patience)), Options(), "stream"
    )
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
