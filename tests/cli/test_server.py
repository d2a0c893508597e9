"""A server's health, asked once: by `server`, `check` and `list`."""

import gzip
import subprocess
import sys

import pytest
import trustme

from diagtui_core import limits
from diagtui_core.formats import look_up
from diagtui_core.formats.server import polling
from diagtui_core.formats.server.poll import ATTENTION, ENDPOINTS, METRICS, READINESS
from tests.cli.test_http import authority, certified  # noqa: F401
from tests.health_server import Drip, HealthServer, as_json, attention, readiness
from tests.ledgers import GOAL, store, worked, written
from tests.run_server import Answer


@pytest.fixture
def ask(diagtui):
    """The JSON answer, once no style shows anything private and `check` is seen to agree with it."""

    def run(answers=(), *flags):
        with HealthServer(answers) as server:
            printed = [
                diagtui("server", server.url, "--format", s, *flags) for s in ("json", "text", "markdown")
            ]
            checked = diagtui("check", "--server", server.url, *flags)
        assert [outcome.code for outcome in printed] == [0, 0, 0]
        assert "private" not in str([*printed, checked]).lower() and "\x1b" not in printed[1].out
        answer = printed[0].json
        assert checked.code == any(finding["severity"] == "error" for finding in answer["findings"])
        assert all(look_up(f["code"]) and f["code"] in printed[1].out for f in answer["findings"])
        return answer | {
            "found": {f["code"]: f["severity"] for f in answer["findings"]},
            "text": printed[1].out,
        }

    return run


def test_a_sound_server(ask):
    answer = ask({ATTENTION: attention("running", "running", "terminal")})
    assert answer["readiness"] == {"status": "ok", "packs": "ok", "missing": [], "argument_drift": []}
    assert answer["attention"] == {"running": 2, "queued": 0, "waiting": 0, "needs_action": 0, "terminal": 1}
    assert answer["metrics"]['chat_admission_total{result="accepted"}'] == {"value": 10, "rate": None}
    assert (answer["found"], "at least 2" in answer["text"]) == ({}, True)


def test_degraded_although_http_says_200(ask):
    answer = ask({READINESS: readiness(["search", "mcp__files.read"], [{"tool": "send", "why": "PRIVATE"}])})
    assert answer["found"] == dict.fromkeys(("tools_missing", "argument_drift", "server_degraded"), "error")
    assert "mcp__files.read, search" in answer["findings"][0]["message"]
    assert answer["readiness"]["argument_drift"] == ["send"]


@pytest.mark.parametrize(
    ("missing", "names"),
    [
        ([{"name": "a", "tenant": "PRIVATE"}, {"anything": "b", "n": 1}], ["a", "b"]),
        ({"a": ["PRIVATE"]}, ["a"]),
        ("a", ["a"]),
        ([{"name": None, "why": "PRIVATE"}], ["(withheld)"]),
        ([{"x": "PRIVATE", "y": "PRIVATE"}, 7, None], ["(withheld)"]),
        (
            ["PRIVATE words", "\x1b[2J", "sk-PRIVATEPRIVATE", "https://PRIVATE", "a@PRIVATE.test", "\ud800"],
            ["(withheld)"],
        ),
    ],
)
def test_only_tool_like_names_are_shown_whatever_an_entry_s_shape(ask, missing, names):
    answer = ask({READINESS: as_json({"toolContracts": {"missing": missing}})})
    assert (answer["readiness"]["missing"], answer["found"]) == (names, {"tools_missing": "error"})


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ({"status": "ok", "packs": "unavailable"}, {"packs_failing"}),
        ({"packs": {"status": "degraded", "tenants": ["PRIVATE"]}, "status": "ready"}, {"packs_failing"}),
        ({"status": "ok", "checks": [{"packs": {"status": "unreachable"}}]}, {"packs_failing"}),
        ({"status": "success", "data": {"status": "degraded", "toolContracts": {}}}, {"server_degraded"}),
        ({"data": {"status": "DEGRADED"}}, {"server_degraded"}),
        (
            {"a": {"toolContracts": {"b": {"argumentDrift": [{"tool": "t", "missing": ["x"]}]}}}},
            {"argument_drift"},
        ),
        ({"status": "ok", "env": {"missing": ["X"]}, "cache": {"status": "off"}, "packs": None}, set()),
        ({"status": "starting"}, {"answer_not_understood"}),
        ({"status": "a PRIVATE sentence"}, {"answer_not_understood"}),
    ],
)
def test_the_published_names_are_found_wherever_they_are_nested(ask, body, found):
    assert ask({READINESS: as_json(body)})["found"] == dict.fromkeys(found, "error")


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ({"items": [], "next": None}, {}),
        ([{"state": "queued", "steps": [{"state": "needs_action"}]}], {"queued": 1}),
        (
            {"data": {"todo": [{"state": "needs_action"}] * 2, "work": [{"state": ["PRIVATE"]}]}},
            {"needs_action": 2},
        ),
    ],
)
def test_work_is_counted_by_state_and_is_no_error(ask, body, counts):
    answer = ask({ATTENTION: as_json(body)})
    assert {state: count for state, count in answer["attention"].items() if count} == counts
    assert answer["found"] == ({"work_needs_action": "warning"} if "needs_action" in counts else {})


@pytest.mark.parametrize("endpoint", ENDPOINTS)
@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, b"<html>PRIVATE sign-in page</html>"),
        Answer(204),
        as_json({}),
        as_json({"status": 7, "items": [{"state": "PRIVATE"}]}),
        Answer(200, b"[" * 100_000),
        Answer(200, b"\xff\x00PRIVATE{"),
        Answer(200, gzip.compress(b'{"status": "ok"}'), {"content-encoding": "gzip"}),
        Answer(200, b'{"status": "ok", "items": []}' + b" " * limits.ANSWER_BYTES),
    ],
    ids=["html", "empty", "nothing", "other", "deep", "binary", "compressed", "huge"],
)
def test_what_is_not_understood_is_never_health(ask, endpoint, answer):
    answer = ask({endpoint: answer})
    assert (answer["found"], answer["endpoints"][endpoint]) == (
        {"answer_not_understood": "error"},
        "not_understood",
    )


@pytest.mark.parametrize(
    ("endpoint", "status", "state", "found"),
    [
        (ATTENTION, 404, "absent", {}),
        (ATTENTION, 401, "refused", {"endpoint_refused": "warning"}),
        (METRICS, 404, "absent", {"endpoint_absent": "warning"}),
        (METRICS, 500, "refused", {"endpoint_refused": "warning"}),
        (READINESS, 404, "absent", {"endpoint_absent": "error"}),
        (READINESS, 403, "refused", {"endpoint_refused": "error"}),
        (READINESS, 503, "refused", {"endpoint_refused": "error"}),
    ],
)
def test_an_absent_or_refused_endpoint_is_shown_as_that(ask, endpoint, status, state, found):
    answer = ask({endpoint: as_json({"status": "ok", "error": "PRIVATE"}, status)})
    assert (answer["found"], answer["endpoints"][endpoint], f"{state}: " in answer["text"]) == (
        found,
        state,
        True,
    )
    assert [answer["attention"], answer["metrics"]].count(None) == (endpoint != READINESS)


def test_a_503_may_still_say_what_is_wrong(ask):
    assert "tools_missing" in ask({READINESS: readiness(["a"])._replace(status=503)})["found"]


def test_metrics_keep_to_json_to_small_labels_and_to_their_limit(ask):
    text = 'a NaN\r\nb{who="PRIVATE words"} 1\r\nb{who="\x1b[2J"} 2\r\n' + "".join(
        f"m{n} 1\n" for n in range(9000)
    )
    answer = ask({METRICS: Answer(200, text.encode())})
    assert [series["value"] for series in answer["metrics"].values()][:3] == [None, 1, 2]
    assert (len(answer["metrics"]), answer["metrics_cut"], "left out" in answer["text"]) == (
        limits.METRIC_LINES,
        True,
        True,
    )


@pytest.mark.parametrize(
    "answer",
    [
        None,
        Drip(b"HTTP/1.1 200 OK\r\nx: y"),
        Drip(b"HTTP/1.1 200 OK\r\n\r\n{"),
        Answer(200, b"{}", {"content-length": 9}),
    ],
)
def test_a_server_that_hangs_up_or_drips_is_unreachable_once(ask, monkeypatch, answer):
    monkeypatch.setattr(polling, "DEADLINE_SECONDS", 0.3)
    assert [f["code"] for f in ask(dict.fromkeys(ENDPOINTS, answer))["findings"]] == ["server_unreachable"]


def test_a_server_that_has_stopped(diagtui):
    with HealthServer() as server:
        pass
    outcome = diagtui("check", "--server", server.url)
    assert (outcome.code, "the connection was refused" in outcome.out) == (1, True)


def test_no_redirect_and_no_proxy_is_followed(ask, monkeypatch):
    with HealthServer() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        answer = ask({READINESS: Answer(302, headers={"location": other.url + READINESS})})
    assert (other.requests, answer["found"]) == ([], {"endpoint_refused": "error"})


@pytest.mark.parametrize("path", ["", "/", "/readyz", "/api/runs/run-1/stream"])
def test_credentials_are_sent_to_three_endpoints_and_never_shown(diagtui, monkeypatch, path):
    monkeypatch.setenv("KEY", "PRIVATE-2")
    with HealthServer(base="/app") as server:
        url = f"{server.url}{path}?key=PRIVATE".replace("//", "//user:PRIVATE@")
        outcome = diagtui(
            "server", url, "--header", "A: PRIVATE-1", "--header-env", "B=KEY", "--format", "json"
        )
    assert (outcome.json["source"], outcome.json["findings"], "PRIVATE" in str(outcome)) == (
        server.url,
        [],
        False,
    )
    assert sorted(r.target for r in server.requests) == sorted(f"/app{e}?key=PRIVATE" for e in ENDPOINTS)
    assert {(r.headers["a"], r.headers["b"], r.headers["authorization"][:5]) for r in server.requests} == {
        ("PRIVATE-1", "PRIVATE-2", "Basic")
    }


def test_https_checks_the_certificate_and_logs_no_secret(diagtui, authority, home, monkeypatch):  # noqa: F811
    with HealthServer(tls=certified(authority)) as ours, HealthServer(tls=certified(trustme.CA())) as other:
        monkeypatch.setenv("SSLKEYLOGFILE", str(home / "keys.log"))
        assert diagtui("check", "--server", ours.url).code == 0
        assert "certificate is not trusted" in diagtui("check", "--server", other.url).out
    assert (other.requests, list(home.iterdir())) == ([], [])


@pytest.mark.parametrize(
    "words", [("server", "runs.example"), ("server",), ("list", "--server", "ftp://PRIVATE")]
)
def test_what_is_no_address_is_refused(diagtui, words):
    outcome = diagtui(*words)
    assert (outcome.code, "PRIVATE" in outcome.err) == (2, False)


def test_servers_are_listed_beside_what_else_is_named(diagtui, home):
    ledger = store(home / ".loopx", written(worked(1)))

    def names(*words):
        rows = diagtui("list", "--server", good.url, "--server", bad.url, *words, "--format", "json").json[
            "goals"
        ]
        return [row["name"] for row in rows]

    with HealthServer() as good, HealthServer({READINESS: readiness(["a"])}) as bad:
        servers = [server.url.removeprefix("http://") for server in (bad, good)]
        assert names() == servers
        for words in (["--goal-id", GOAL], [ledger], [home / ".loopx"], ["--agents"]):
            assert names(*words) == [*servers, GOAL]


def test_the_parser_of_metrics_is_loaded_only_for_a_server(home):
    script = (
        "import sys; from diagtui.__main__ import main; main(['codes']); main(['list']); print(*sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "diagtui_core.formats.server" in out.split() and "prometheus_client" not in out.split()
