"""The harness's log is followed through damage, resume and new generations. The ledger view goes on."""

import fcntl

import pytest

from diagtui.ui.selection import Selection
from diagtui_core.formats.dsh import FORMAT
from diagtui_core.instants import SECOND
from diagtui_core.monitor.monitor import Monitor
from tests.harness_logs import SESSION, call, entry, frame, header, log_path, plain, result
from tests.ledgers import GOAL, START_MICROS, event, lines, stats, store
from tests.machine import on_linux
from tests.support import Watching, codes

OPENING = (entry(0, "turn/start"), entry(1, "step/start", step=1))
LEDGER = lines(
    event(0, "turn_started", {"turn": 1}, session_id=SESSION, source_refs={"event_seq": "0"}),
    stats(1, buffer_bound=1),
)


@pytest.fixture
def watching(tmp_path):
    store(tmp_path, LEDGER)
    return Watching(
        "--goal-id", GOAL, "--runtime-root", tmp_path, "--harness-home", tmp_path, now=START_MICROS
    )


def doing(snapshot):
    return snapshot.activity.state, snapshot.activity.tool


def why_off(snapshot):
    assert (snapshot.sessions_read, snapshot.integrity.word) == ((), "valid")
    (finding,) = (finding for finding in snapshot.findings if finding.code == "harness_unavailable")
    return finding.message


@pytest.mark.parametrize(("suffix", "pack"), [(".zstd", frame), ("", plain)])
def test_a_torn_batch_is_not_yet_and_resume_may_write_over_it(tmp_path, watching, suffix, pack):
    path, whole = log_path(tmp_path, suffix=suffix), pack(header()) + pack(*OPENING)
    assert "no log of session" in why_off(watching.look())
    path.write_bytes(whole + pack(call(2, "torn"))[:-5])
    assert doing(torn := watching.look()) == ("model_running", None)
    assert torn.worst_open is None
    path.write_bytes(whole + pack(call(2, "read"), call(3, "grep"), result(4, of=2)))
    assert doing(watching.look()) == ("tool_running", "grep")
    path.write_bytes(whole)
    assert doing(watching.look()) == ("model_running", None)


def test_a_log_alone_is_followed_as_its_chain_grows_and_replays(tmp_path):
    path = log_path(tmp_path)
    path.write_bytes(b"")
    watching = Watching(path, now=START_MICROS)
    watching.look()
    for batch, state in (
        (frame(header()) + frame(*OPENING), ("model_running", None)),
        (frame(call(2)), ("tool_running", "bash")),
        (frame(result(3, of=2), entry(4, "turn/end", reason={"kind": "completed"})), ("idle", None)),
    ):
        for byte in batch:
            with path.open("ab") as file:
                file.write(bytes([byte]))
            snapshot = watching.look(0.01)
        assert (snapshot.format, snapshot.stage.word, doing(snapshot)) == ("dsh", state[0], state)
    subject = watching.subject
    view = Selection(subject).narrow(subject.main.view(watching.request.clock.as_of(), 0, cursor=3))
    assert doing(subject.snapshot(view)) == (
        "tool_running",
        "bash",
    )


def test_a_newer_generation_takes_over_and_an_unknown_one_is_refused(tmp_path, watching):
    log_path(tmp_path, 3).write_bytes(frame(header(3)) + frame(*OPENING, call(2, "old")))
    assert doing(watching.look()) == ("tool_running", "old")
    log_path(tmp_path, 4).write_bytes(frame(header(4)) + frame(*OPENING, call(2, "new")))
    assert doing(watching.look()) == ("tool_running", "new")
    log_path(tmp_path, 10).write_bytes(frame(header(10)))
    assert "version 10" in why_off(watching.look())


@pytest.mark.parametrize(
    ("data", "code", "told"),
    [
        (frame(*OPENING)[:-1] + b"\0" + frame(call(2)), "source_unreadable", "damaged"),
        (frame(*OPENING, entry(2, "tool/call", callId=["PRIVATE"]), call(3)), "line_unreadable", "a field"),
        (frame(*OPENING, "PRIVATE", call(3)), "line_unreadable", "not a JSON object"),
        (frame(*OPENING, call(3)), "sequence_gap", "jump in 1 place"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_one_finding_without_content(tmp_path, watching, data, code, told):
    log_path(tmp_path).write_bytes(frame(header()) + data)
    snapshot = watching.look()
    (finding,) = (finding for finding in snapshot.findings if finding.session == SESSION)
    assert (finding.code, told in finding.message, "PRIVATE" in finding.message) == (code, True, False)
    if code != "source_unreadable":
        assert (doing(snapshot), snapshot.sessions_read[0].integrity.word) == (
            ("tool_running", "bash"),
            "degraded",
        )


def test_a_session_is_never_guessed(tmp_path, watching):
    for project in ("--one--", "--two--"):
        log_path(tmp_path, project=project).write_bytes(frame(header()) + frame(*OPENING))
    assert "more than one project" in why_off(watching.look())
    unknown = Watching("--goal-id", "other", "--harness-home", tmp_path).look()
    assert "no session is known" in next(
        f.message for f in unknown.findings if f.code == "harness_unavailable"
    )


def test_a_retry_is_no_answer_and_the_stall_is_announced_by_the_clock_alone(tmp_path, watching):
    log_path(tmp_path).write_bytes(frame(header()) + frame(*OPENING, entry(2, "llm/retry", second=200)))
    monitor = Monitor(watching.scheduler, watching.request.clock)
    early = watching.look(250)
    assert (codes(early), early.lag) == ({"model_retries"}, (2, 200 * SECOND))
    assert [(change.kind, change.findings) for change in monitor.update()] == [("started", ())]
    watching.read(52)
    assert not monitor.update()
    watching.read(150)
    assert [alert.findings[0].code for alert in monitor.update()] == ["model_stalled"]
    assert monitor.summaries[watching.subject].outlook == "stuck"


def test_subagents_are_followed_to_any_depth_and_answer_for_their_own_silence(tmp_path, watching):
    names = [SESSION, *(f"child-{depth}" for depth in range(1, 8))]
    for name, child in zip(names, [*names[1:], None], strict=True):
        work = (
            [call(2, "subagent"), entry(3, "subagent/catalog", childId=child)]
            if child
            else [call(2, second=900)]
        )
        path = log_path(tmp_path) if name == SESSION else log_path(tmp_path, folder=name)
        path.write_bytes(frame(header(session=name)) + frame(*OPENING, *work))
        snapshot = watching.look()
    assert [(agent.agent, agent.tool) for agent in snapshot.activity.subagents][-2:] == [
        ("child-6", "subagent"),
        ("child-7", "bash"),
    ]
    assert watching.look(1000).worst_open is None
    (stall,) = (finding for finding in watching.look(200).findings if finding.is_open_problem)
    assert (stall.code, stall.subagent, stall.session, stall.subagent_line) == (
        "tool_stalled",
        "child-7",
        SESSION,
        4,
    )


def test_a_rerun_shows_the_session_that_runs_now(tmp_path, watching, monkeypatch):
    ended = entry(2, "turn/end", reason={"kind": "completed"})
    log_path(tmp_path).write_bytes(frame(header()) + frame(*OPENING, ended))
    monkeypatch.setenv("LOOPX_DSH_SHADOW_OBSERVER_SESSION_ID", "rerun")
    assert watching.look(100).session == SESSION
    rerun = frame(header(session="rerun")) + frame(entry(0, "turn/start", second=90), call(1, second=91))
    log_path(tmp_path, folder="rerun").write_bytes(rerun)
    snapshot = watching.look()
    assert ([read.id for read in snapshot.sessions_read], doing(snapshot)) == (
        ["rerun"],
        ("tool_running", "bash"),
    )


@on_linux
def test_the_writer_is_seen_by_its_lock_and_missed_only_live_and_at_home(home, tmp_path):
    path = log_path(home / ".dsh")
    path.write_bytes(frame(header()) + frame(*OPENING, call(2)))
    watching = Watching(path, now=START_MICROS + 60 * SECOND)
    assert watching.look().activity.writer == "unknown"
    with path.with_name("session.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert (watching.look().activity.writer, watching.look().outlook) == ("alive", "working")
    gone = watching.look()
    assert (gone.activity.writer, gone.outlook, gone.cause.code) == ("not_visible", "stopped", "writer_gone")
    assert "writer_gone" not in codes(
        Watching(path, "--as-of", "2026-09-01T12:01:00Z", now=watching.now).look()
    )
    copied = (home / ".dsh").rename(tmp_path / "copy") / path.relative_to(home / ".dsh")
    assert "writer_gone" not in codes(Watching(copied, now=watching.now).look())


def test_without_proc_the_writer_is_unknown(home, monkeypatch):
    monkeypatch.setattr("diagtui_core.sources.processes.PROC", home / "no-proc")
    path = log_path(home / ".dsh")
    path.write_bytes(frame(header()) + frame(*OPENING, call(2)))
    path.with_name("session.lock").touch()
    snapshot = Watching(path, now=START_MICROS + 60 * SECOND).look()
    assert (snapshot.activity.writer, snapshot.outlook) == ("unknown", "working")


def test_odd_text_in_private_fields_is_no_damage_and_an_odd_name_is_withheld(tmp_path, watching):
    log_path(tmp_path).write_bytes(frame(header()) + frame(*OPENING, call(2, "cat /PRIVATE", "cut \ud83d")))
    assert doing(watching.look()) == ("tool_running", "(withheld)")


def test_a_folder_s_name_gives_the_session(tmp_path):
    folders = ("a~007Eb", "~002E~002E", "~D83D~DE00")
    assert [FORMAT.host.session_of(tmp_path / name / "session.jsonl") for name in folders] == [
        "a~b",
        "..",
        "😀",
    ]


def test_an_early_session_s_log_is_read_once_it_is_picked(tmp_path, watching):
    names = [f"run-{number}" for number in range(6)]
    events = (event(n, "turn_started", {"turn": 1}, session_id=name) for n, name in enumerate(names))
    store(tmp_path, lines(*events, stats(len(names))))
    for number, name in enumerate(names):
        log = frame(header(session=name)) + frame(entry(0, "turn/start", second=number))
        log_path(tmp_path, folder=name).write_bytes(log)
    selection, whole = Selection(watching.subject), watching.look()
    assert watching.subject.log_of("run-0") is None
    selection.pick("run-0")
    assert watching.look().sessions_read == whole.sessions_read
    narrowed = watching.subject.snapshot(selection.narrow(watching.request.clock.view_of(watching.subject)))
    assert [read.id for read in narrowed.sessions_read] == ["run-0"]
    assert selection.shown_file is watching.subject.log_of("run-0")
