"""Findings, live verdicts, privacy and bad input, on small runs written for each case."""

import json
import os
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagtui_core import limits
from diagtui_core.errors import InputError, LimitExceeded
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.formats.observation import FORMAT
from diagtui_core.snapshot import Severity
from diagtui_core.timeline.fold import CHECKPOINT_EVERY
from tests.core.test_observation_recorded import REGISTRY, RUNS, everything, rows, texts
from tests.support import codes, read, view_at

PI_ID = "pi-session-é"
SESSION = sha256(f'["pi-openviking/observation-session",1,"{PI_ID}"]'.encode()).hexdigest()
MINIMAL = (RUNS / "minimal.jsonl").read_bytes().splitlines(keepends=True)


class Writer:
    def __init__(self):
        self.lines, self.ms, self.ops, self.session = [], 0, 0, None
        self.add("state", "observe_run_start", {"mode": "snapshot"})
        self.session = SESSION

    @property
    def now(self):
        moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(milliseconds=self.ms)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def data(self):
        return b"".join(self.lines)

    def add(self, kind, stage, data, **fields):
        record = {"schemaVersion": 1, "ts": self.now, "run": "0F8FAD5B-D9CB-469F-A165-70867728950E"}
        record |= {"seq": len(self.lines) + 1, "session": self.session, "kind": kind, "stage": stage}
        self.lines.append(json.dumps({**record, "data": data, **fields}).encode() + b"\n")

    def begin(self, route="/a", method="POST", timeout=5000):
        self.ops += 1
        data = {"phase": "begin", "method": method, "route": route, "timeoutMs": timeout}
        self.add("boundary", "client_http", data, op=self.ops)

    def request(self, route="/a", ms=10, status=200, method="POST", outcome=None):
        self.begin(route, method)
        self.ms += ms
        outcome = outcome or {0: "network_error", 200: "success"}.get(status, "http_error")
        data = {"phase": "end", "outcome": outcome, "status": status, "durationMs": ms}
        self.add("boundary", "client_http", data, op=self.ops)
        return self

    def ended(self):
        self.add("state", "observe_run_end", {"mode": "snapshot", "accepted": len(self.lines), "dropped": 0})
        return self.data


def load(data, sizes=(1 << 20,), **options):
    return read(data, sizes, "observation", **options)


def findings(writer, **options):
    return load(writer.data, **options).snapshot(view_at(writer.now, growing=True)).findings


def found(writer, **options):
    return [finding.code for finding in findings(writer, **options)]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"status": 404, "method": "GET"}, []),
        ({"status": 404, "method": "GET", "route": "/health"}, ["http_error"]),
        ({"status": 404}, ["http_error"]),
        ({"status": 401, "method": "GET"}, ["http_error"]),
        ({"status": 0, "ms": 3000}, ["network_error"]),
        ({"status": 0, "ms": 4999}, ["operation_timeout"]),
        ({"outcome": "aborted", "ms": 5001}, ["operation_timeout"]),
        ({"outcome": "aborted"}, ["operation_aborted"]),
        ({"outcome": "failed"}, ["operation_failed"]),
    ],
)
def test_what_an_outcome_means(request_, expected):
    assert found(Writer().request(**request_)) == expected


def test_an_error_softens_when_its_route_works_and_resolves_after_a_calm():
    writer = Writer().request(status=503).request("/b")
    assert findings(writer)[0].severity is Severity.ERROR
    (softened,) = findings(writer.request())
    assert (softened.severity, softened.resolved) == (Severity.WARNING, False)
    writer.ms += 300_000
    assert findings(writer.request())[0].resolved
    (again,) = findings(writer.request(status=503))
    assert (again.severity, again.resolved, again.line, again.count) == (Severity.ERROR, False, 3, 2)


def test_slow_means_noticeable_and_far_above_the_usual():
    assert found(Writer().request(ms=2).request(ms=400)) == []
    assert found(Writer().request(ms=900).request(ms=2000)) == []
    writer = Writer().request(ms=100).request(ms=1500)
    assert found(writer) == ["operation_slow"]
    assert found(writer, thresholds=Thresholds(slow_factor=20)) == []
    for _ in range(30):
        writer.request(ms=1500)
    assert findings(writer)[0].count == 31


def test_a_route_that_was_never_quick_is_judged_by_its_stage_until_that_proves_its_habit():
    writer = Writer().request("/quick")
    for _ in range(20):
        writer.request("/heavy", ms=1500)
    assert [(f.code, f.count) for f in findings(writer)] == [("operation_slow", 5)]


def test_an_open_run_is_in_progress_only_while_it_grows():
    writer = Writer()
    writer.begin()
    run = load(writer.data, evidence_sha256="0" * 64, expectations=RUNS / "expectations.json")
    live = run.snapshot(view_at(writer.now, growing=True))
    assert (live.integrity.word, live.stage.word, live.findings) == ("in_progress", "working", ())
    assert texts(rows(run, "operations", view_at(writer.now, growing=True))[0])[3] == "in flight"
    assert texts(rows(run, "operations")[0])[3] == "unfinished"
    writer.ms += 8000
    assert codes(run.snapshot(view_at(writer.now, growing=True))) == {"operation_overdue"}
    assert run.snapshot(view_at()).integrity.word == "incomplete"
    assert run.receipt()["errors"] == ["run_end_missing", "op_1_unfinished"]
    assert "operation_unfinished" in codes(load(writer.ended()).snapshot(view_at(growing=True)))


def test_a_half_written_line_has_its_grace():
    whole = Writer().request().data
    run = load(whole + b'{"data":{"mo')
    assert run.snapshot(view_at(growing=True, fresh_from=len(whole))).integrity.word == "in_progress"
    assert run.snapshot(view_at(growing=True)).reasons == ("record_4_json",)
    assert run.receipt()["errors"] == ["artifact_missing_final_newline", "record_4_json", "run_end_missing"]


def test_a_session_is_named_by_its_pi_id_or_its_hash():
    writer = Writer()
    writer.session = "b" * 64
    writer.request(status=500)
    writer.session = SESSION
    data = writer.request().ended()
    for name in (PI_ID, SESSION, SESSION.upper()):
        snapshot = load(data, (100,), session_id=name).snapshot(view_at())
        assert (snapshot.session, snapshot.findings) == (SESSION[:12], ())
        assert dict(snapshot.counts)["operations"] == (1, 1)


def test_far_seeks_change_no_answer():
    writer = Writer()
    writer.begin("/long", timeout=10**9)
    for number in range(6 * CHECKPOINT_EVERY):
        writer.request(status=500 if number % 1000 == 999 else 200)
        writer.add("decision", "counted", {"branch": "on", "number": number})
    lines, run = writer.lines, load(writer.data)
    cursor = 4 * CHECKPOINT_EVERY + 5
    replayed = run.snapshot(view_at(cursor=cursor))
    then = load(b"".join(lines[:cursor])).snapshot(view_at(growing=True))
    assert (replayed.counts, replayed.findings) == (then.counts, then.findings)


@pytest.mark.parametrize(
    ("line", "rule", "cause"),
    [
        (b"\xff\xfe{\0", "json", "UTF-16"),
        (b'{"a":"\xff"', "json", "not UTF-8"),
        (b"\0\0\0\0", "json", "NUL"),
        (b"[" * 200_000, "json", "nested too deeply"),
        (b"x" * (limits.LINE_BYTES + 1), "json", "longer than the limit"),
        (b"  ", "json", "not JSON"),
        (b"\r", "json", "not JSON"),
        (b'{"seq":NaN,"x":1e5}', "json", "cannot be read"),
        (b"null", "record_type", "not a JSON object"),
        (b"9" * 5000, "record_type", "not a JSON object"),
        (b'{"\\ud800":1}', "unknown_top_field", "(withheld)"),
        (b'{"schemaVersion":true}', "schema_version", "is not 1"),
        (b'{"schemaVersion":1,"ts":"\xff"}', "timestamp", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_hides_no_other(line, rule, cause):
    run = load(b"".join([*MINIMAL[:5], line + b"\n", *MINIMAL[5:]]))
    assert run.receipt()["errors"][0] == f"record_6_{rule}"
    assert len(run.history) == len(MINIMAL)
    finding = next(f for f in run.snapshot(view_at()).findings if f.code == f"record_6_{rule}")
    assert cause in finding.message
    assert run.first_damage().startswith("line 6: ")


@pytest.mark.parametrize(
    ("line", "old", "new", "error"),
    [
        (9, b'"seq":9', b'"seq":9007199254740992', "seq"),
        (9, b'"seq":9', b'"seq":9,"op":null', "op"),
        (2, b'"session":null,', b"", "session"),
        (9, b'"run":"7d29a594-8d1a-4', b'"run":"7d29a594-8d1a-7', "run"),
        (9, b'"kind":"state"', b'"kind":"decision"', "stage_kind"),
        (12, b'"timeoutMs":1000', b'"timeoutMs":1e3', None),
        (12, b'"timeoutMs":1000', b'"timeoutMs":0.5', "required_data_field"),
        (12, b'"timeoutMs":1000', b'"timeoutMs":-1', "required_data_field"),
        (13, b'"durationMs":8.603612000006251', b'"durationMs":1e999', "required_data_field"),
        (13, b'"status":0', b'"status":false', "optional_data_field"),
        (13, b'"status":0', b'"status":null', "optional_data_field"),
        (13, b'"status":0', b'"status":1000', "optional_data_field"),
        (13, b'"status":0', b'"traceId":null', None),
        (13, b'"status":0', b'"traceId":"ab\\n"', "optional_data_field"),
        (13, b'"status":0', b'"traceId":"%s"' % (b"a" * 65), "optional_data_field"),
        (28, b'"data":{"accepted":27,"dropped":0,"mode":"snapshot","status":"ready"},', b"", "data_type"),
    ],
)
def test_field_rules(line, old, new, error):
    lines = list(MINIMAL)
    assert old in lines[line - 1]
    lines[line - 1] = lines[line - 1].replace(old, new)
    errors = load(b"".join(lines), stage_registry=REGISTRY).receipt()["errors"]
    assert errors[:1] == ([f"record_{line}_{error}"] if error else [])


@pytest.mark.parametrize("line", [0, 8])
@pytest.mark.parametrize("date", [b"9999-12-31", b"0000-00-00"])
def test_one_wild_date_does_not_bend_the_timeline(line, date):
    lines = list(MINIMAL)
    lines[line] = lines[line].replace(b"2026-12-25", date)
    times, sound = (list(load(b"".join(run), (50,)).history.times) for run in (lines, MINIMAL))
    assert times == sorted(times)
    assert max(abs(a - b) for a, b in zip(times, sound, strict=True)) < 100_000


@pytest.mark.parametrize("registry", [None, REGISTRY])
def test_content_and_credentials_are_never_shown(registry):
    prose, key = "the merger closes on Friday", "sk-" + "a1b2c3d4" * 3
    writer = Writer()
    writer.add("decision", "profile_result", {"branch": "omit", "query": prose, "chars": [prose], key: 1})
    writer.add("decision", "profile_result", {"branch": key})
    writer.add("decision", "profile_result", {"branch": "Friday"}, note=prose)
    writer.add("state", "client_namespace", {"mode": "snapshot", "current": prose})
    writer.request(f"/search?api_key={key}", status=500)
    run = load(writer.ended(), stage_registry=registry)
    facts = [run.event_facts(n, writer.lines[run.history.lines[n] - 1]) for n in range(len(run.history))]
    shown = repr((everything(run, view_at()), facts))
    assert "(withheld)" in shown
    assert "Friday" not in shown and key not in shown
    assert key not in json.dumps(run.receipt())


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("stage_registry", None, "No such file"),
        ("stage_registry", b"{\n  oops", "not JSON at line 2"),
        ("stage_registry", b"[]", "Expected `object`"),
        ("stage_registry", b'{"a":{"kind":"state"}}', "missing required field `data`"),
        ("stage_registry", REGISTRY.read_bytes().replace(b"^[a-f0-9]+$", b"("), "regular expression"),
        ("expectations", b"[" * 100_000, "nested too deeply"),
        ("expectations", b'[{"stage":"\xff"}]', "not UTF-8"),
        ("expectations", b'[{"stage":"a","date":{}}]', "unknown field `date`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_side_file_gets_one_line(tmp_path, option, content, cause):
    path = tmp_path / "side.json"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError) as raised:
        FORMAT.open(Options(**{option: path}))
    message = str(raised.value)
    assert str(path) in message and cause in message and "\n" not in message


def test_other_unusable_options_are_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(InputError, match="not a regular file"):
        FORMAT.open(Options(stage_registry=tmp_path / "fifo"))
    with pytest.raises(InputError, match="64 hex digits"):
        FORMAT.open(Options(evidence_sha256="abc"))


def test_a_registry_saved_on_windows_works(tmp_path):
    path = tmp_path / "registry.json"
    path.write_bytes(b"\xef\xbb\xbf" + REGISTRY.read_bytes().replace(b"\n", b"\r\n"))
    assert load(b"".join(MINIMAL), stage_registry=path).receipt()["complete"]


def test_a_flood_of_bad_lines_is_counted_but_not_kept(monkeypatch):
    monkeypatch.setattr(limits, "ERRORS_PER_GROUP", 50)
    run = load(b"x\n" * 5000 + b"".join(MINIMAL))
    assert (len(run.receipt()["errors"]), run.receipt()["errors_omitted"]) == (50, 4950)
    assert run.snapshot(view_at()).first_problem.count == 5000
    assert run.table("integrity", view_at()).count < limits.RETAINED_PROBLEMS + 30


def test_distinct_ids_meet_a_limit(monkeypatch):
    writer = Writer()
    for _ in range(limits.OPEN_OPERATIONS + 1):
        writer.begin()
    with pytest.raises(LimitExceeded, match="operations open"):
        FORMAT.open(Options()).feed(writer.data)
    monkeypatch.setattr(limits, "DISTINCT_LABELS", 10)
    with pytest.raises(LimitExceeded, match="distinct stages"):
        FORMAT.open(Options()).feed(b"".join(b'{"stage":%d}\n' % n for n in range(11)))


FIELDS = "schemaVersion ts run seq session kind stage op data"
DATA_FIELDS = "phase mode outcome branch status durationMs timeoutMs route hook tool accepted dropped from"
WORDS = "begin end boundary failure decision state http_error network_error deny observe_run_end \ud800"
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from([*WORDS.split(), 10**400, 1e308, 404, 2, "0001-01-01T00:00:00.000Z"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
PLACES = st.integers(0, len(MINIMAL) - 1) | st.sampled_from([11, 12, 27])
EDITS = st.tuples(PLACES, st.sampled_from(f"{FIELDS} {DATA_FIELDS}".split()), VALUES)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(EDITS, max_size=6),
    st.lists(st.tuples(st.integers(0, 8000), st.binary(max_size=4)), max_size=2),
    st.lists(st.integers(20, 900), min_size=1, max_size=3),
    st.sampled_from([None, REGISTRY]),
)
def test_any_damage_is_read_the_same_however_it_is_cut(edits, splices, sizes, registry):
    records = [json.loads(line) for line in MINIMAL]
    for index, field, value in edits:
        record = records[index]
        inside = field not in FIELDS.split() and isinstance(record["data"], dict)
        (record["data"] if inside else record)[field] = value
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    for offset, noise in splices:
        data = data[:offset] + noise + data[offset:]
    whole, pieces = (load(data, cut, stage_registry=registry) for cut in ((1 << 20,), sizes))
    assert json.dumps(whole.receipt(), allow_nan=False) == json.dumps(pieces.receipt())
    assert everything(whole, view_at()) == everything(pieces, view_at())
    assert (whole.snapshot(view_at()).integrity.word == "complete") == whole.receipt()["complete"]
    assert list(whole.history.times) == sorted(whole.history.times)
    for position, offset in enumerate(whole.history.offsets):
        whole.event_facts(position, data[offset:].partition(b"\n")[0])
