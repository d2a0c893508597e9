"""The plain commands on run streams: files, pipes and URLs."""

import json
import socket
import subprocess
import sys
from base64 import b64encode

import pytest

from tests.core.test_stream_rules import SECRET, confidential_stream, in_deltas
from tests.run_server import PATH, RECOVERY, STREAMS, Answer, Drop, EndEarly, RunServer, frames_of
from tests.support import rows_of

TRUTH = rows_of(STREAMS / "truth.jsonl")
HEALTHY = frames_of("healthy.sse")
COMMANDS = ("explain", "check", "list", "status", "receipt")
JSON = ("--format", "json")
LOGIN = f"Bearer {SECRET}"


@pytest.mark.parametrize("truth", TRUTH, ids=lambda truth: truth["file"])
def test_explain_gives_the_ending_of_a_file_and_of_the_same_bytes_served(diagtui, truth):
    path = STREAMS / truth["file"]
    with RunServer([path.read_bytes()], [EndEarly(1, b"")]) as server:
        answers = [diagtui("explain", source, *JSON).json for source in (path, server.url)]
    for answer in answers:
        summary = {f["code"] for f in answer["findings"] if not f["resolved"] and f["severity"] != "info"}
        assert (answer["format"], answer["ending"]) == ("stream", truth["ending"])
        assert set(truth["open"]) <= summary
        assert bool(summary) != truth["quiet"]
    assert answers[0]["counts"] == answers[1]["counts"]


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [
        ("healthy.sse", [], 0),
        ("tool-error.sse", [], 0),
        ("tool-error.sse", ["--fail-on", "warning"], 1),
        ("approval-request.sse", ["--fail-on", "waiting_for_approval"], 1),
        ("model-error.sse", [], 1),
        ("cut-before-done.sse", [], 1),
    ],
)
def test_check(diagtui, name, options, code):
    assert diagtui("check", STREAMS / name, *options).code == code


def test_two_streams_are_compared_by_their_calls(diagtui, home):
    for name, last in (("a.sse", "same"), ("b.sse", "other")):
        (home / name).write_bytes(in_deltas("x", "first", len(name)) + in_deltas("y", last, 2))
    assert diagtui("compare", "a.sse", "b.sse", *JSON).json["diverges_at"]["call"] == 2
    assert diagtui("usage", "a.sse", *JSON).json["totals"]["tool_calls"] == 2


def test_status_receipt_and_list(diagtui):
    with RunServer(HEALTHY) as server:
        status = diagtui("status", server.url, *JSON).json["projection"]
        receipt = diagtui("receipt", server.url, *JSON).json["receipt"]
        (row,) = diagtui("list", server.url, *JSON).json["goals"]
    assert status["ending"] == receipt["ending"] == row["stage"] == "finished"
    assert (receipt["status"], receipt["frames"]) == ("complete", len(HEALTHY))
    assert len(server.requests) == 3


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_ends_although_the_run_does_not(diagtui, command):
    with RunServer(HEALTHY[:5]) as server:
        outcome = diagtui(command, server.url, *JSON)
    assert (outcome.code, len(server.requests)) == (0, 1)
    assert outcome.json
    assert "stream_silent" not in outcome.out
    assert "1970-" not in outcome.out
    if command != "receipt":
        assert '"open"' in outcome.out


@pytest.mark.parametrize(
    ("mishap", "ending", "code"),
    [
        (Answer(409), "cut_off", "ledger_incomplete"),
        (Answer(204), "cut_off", "no_active_stream"),
        (Answer(401), "cut_off", "access_denied"),
        (Answer(403), "cut_off", "access_denied"),
        (Answer(405), "cut_off", "method_refused"),
        (Answer(500), "cut_off", "unexpected_status"),
        (Drop(5), "cut_off", "connection_lost"),
        (EndEarly(5), "interrupted", "interrupted"),
        (EndEarly(5, RECOVERY), "recovering", "recovering"),
        (None, "cut_off", "chat_sse_truncated"),
    ],
)
def test_missing_evidence_is_named_and_fails_the_check(diagtui, mishap, ending, code):
    with RunServer(HEALTHY, [mishap] * 2, ledger_limit=5) as server:
        check = diagtui("check", server.url, *JSON)
        receipt = diagtui("receipt", server.url, *JSON).json["receipt"]
    assert (check.code, check.json["ending"], receipt["status"]) == (1, ending, "incomplete")
    assert [finding["code"] for finding in check.json["findings"]] == [code]
    assert check.json["integrity"]["reason_codes"] == receipt["reason_codes"] == [code]
    assert len(server.requests) == 2


def test_a_409_is_not_listed_as_empty(diagtui):
    with RunServer() as server:
        (row,) = diagtui("list", server.url, *JSON).json["goals"]
    assert (row["condition"], row["worst_finding"]["code"]) == ("no_evidence", "ledger_incomplete")


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_is_followed(diagtui, status):
    with (
        RunServer(HEALTHY) as target,
        RunServer(mishaps=[Answer(status, b"", {"location": target.url})]) as server,
    ):
        answer = diagtui("explain", server.url, *JSON).json
    assert answer["integrity"]["reason_codes"] == ["redirect_refused"]
    assert target.requests == []


def test_no_proxy_and_no_netrc_is_used(diagtui, monkeypatch, home):
    (home / ".netrc").write_text(f"default login me password {SECRET}\n")
    with RunServer(HEALTHY) as server, RunServer() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        assert diagtui("check", server.url).code == 0
    assert proxy.requests == []
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("options", "environment"),
    [
        (["--header", f"Authorization: {LOGIN}"], {}),
        (["--header-env", "Authorization=LOGIN"], {"LOGIN": LOGIN}),
        ([], {"DIAGTUI_HEADER": f"Authorization: {LOGIN}"}),
        (["--header", f"Authorization: {LOGIN}"], {"DIAGTUI_HEADER": "authorization: stale"}),
    ],
)
def test_credentials_are_sent(diagtui, monkeypatch, options, environment):
    with RunServer(HEALTHY, authorization=LOGIN) as server:
        assert "401" in diagtui("check", server.url).out
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        assert diagtui("check", server.url, *options).code == 0


def test_a_url_s_credentials_and_query_are_sent_and_not_shown(diagtui):
    with RunServer(HEALTHY, authorization="Basic " + b64encode(f"me:{SECRET}".encode()).decode()) as server:
        answer = diagtui("explain", server.url.replace("//", f"//me:{SECRET}@") + "?key=k", *JSON).json
    assert (answer["ending"], answer["source"]) == ("finished", server.url)
    assert server.requests[0].target == f"{PATH}?key=k"


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_private_is_printed_or_saved(diagtui, home, command):
    echo = {"location": f"/{SECRET}", "content-type": SECRET, "www-authenticate": SECRET}
    mishaps = [EndEarly(1, b""), *(Answer(status, SECRET.encode(), echo) for status in (200, 302, 401, 409))]
    with RunServer([confidential_stream()], mishaps * 2) as server:
        url = server.url.replace("//", f"//{SECRET}:{SECRET}@") + f"?key={SECRET}#{SECRET}"
        for options in ((), JSON):
            for _ in mishaps:
                outcome = diagtui(command, url, "--header", f"X-Key: {SECRET}", *options)
                assert outcome.code in (0, 1)
                assert outcome.out
                assert SECRET not in outcome.out + outcome.err
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    "options",
    [
        ["--header", SECRET],
        ["--header", f"Bearer {SECRET}: x"],
        ["--header", f"X-Key: {SECRET}\r\nX-Other: 1"],
        ["--header", f"X-Key: {SECRET}é"],
        ["--header-env", f"Authorization={SECRET}"],
        ["--heder", f"X-Key: {SECRET}"],
    ],
)
def test_a_malformed_header_is_refused_without_being_repeated(diagtui, options):
    with RunServer(HEALTHY) as server:
        outcome = diagtui("explain", server.url, *options)
    assert (outcome.code, server.requests) == (2, [])
    assert SECRET not in outcome.out + outcome.err


@pytest.mark.parametrize("url", [f"http://?{SECRET}", f"http://127.0.0.1:{SECRET}/"])
def test_a_malformed_url_is_refused_without_being_repeated(diagtui, url):
    outcome = diagtui("explain", url)
    assert outcome.code == 2
    assert "malformed" in outcome.err
    assert SECRET not in outcome.err


def test_a_refused_connection_is_a_read_error(diagtui):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}{PATH}"
        outcome = diagtui("explain", f"{url}?key={SECRET}")
    assert outcome.code == 2
    assert outcome.err.endswith(f"cannot connect to {url}: the connection was refused\n")


def test_until_is_refused_because_frames_have_no_times(diagtui):
    outcome = diagtui("explain", STREAMS / "healthy.sse", "--until", "2026-01-01T00:00:00Z")
    assert outcome.code == 2
    assert "has none" in outcome.err


@pytest.mark.parametrize(("name", "ending"), [("healthy.sse", "finished"), ("cut-mid-frame.sse", "cut_off")])
def test_a_pipe_is_read_to_its_end_without_loading_httpx(name, ending):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "diagtui", "explain", "-", *JSON],
        input=(STREAMS / name).read_bytes(),
        capture_output=True,
        check=True,
        timeout=60,
    )
    imported = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert json.loads(done.stdout)["ending"] == ending
    assert "diagtui_core.formats.stream.reducer" in imported
    assert not imported & {"httpx", "textual", "rich"}
