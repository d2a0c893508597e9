"""The harness's log is followed through damage, resume and new generations. The ledger view goes on."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagtui_core.errors import InputError
from diagtui_core.formats.dsh import metadata
from diagtui_core.formats.dsh.stored import StoredLog, folder_name
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.harness_logs import SESSION, call, entry, frame, header, log_path, plain, result
from tests.ledgers import START_MICROS, event, lines, stats
from tests.support import codes, read

OPENING = (entry(0, "turn/start"), entry(1, "step/start", step=1))
LEDGER = lines(
    event(0, "turn_started", {"turn": 1}, session_id=SESSION, source_refs={"event_seq": "0"}),
    stats(1, buffer_bound=1),
)


@pytest.fixture
def look(tmp_path):
    ledger = read(LEDGER, open_log=partial(StoredLog, tmp_path))

    def look(seconds=10):
        while ledger.catch_up():
            pass
        return ledger.snapshot(View(Instant(START_MICROS + seconds * SECOND)))

    return look


def doing(snapshot):
    activity = snapshot.extra["activity"]
    return activity and (activity["state"], activity["tool"])


def why_off(snapshot):
    assert snapshot.now is None
    assert snapshot.integrity.word == "valid"
    (finding,) = (finding for finding in snapshot.findings if finding.code == "harness_unavailable")
    return finding.message


@pytest.mark.parametrize(("suffix", "pack"), [(".zstd", frame), ("", plain)])
def test_a_torn_batch_is_not_yet_and_resume_may_write_over_it(tmp_path, look, suffix, pack):
    path, whole = log_path(tmp_path, suffix=suffix), pack(header()) + pack(*OPENING)
    assert "no log of session" in why_off(look())
    path.write_bytes(whole + pack(call(2, "torn"))[:-5])
    assert doing(look()) == ("model_running", None)
    path.write_bytes(whole + pack(call(2, "read"), call(3, "grep"), result(4, of=2)))
    assert doing(look()) == ("tool_running", "grep")
    path.write_bytes(whole)
    assert doing(look()) == ("model_running", None)


def test_a_newer_generation_takes_over_and_an_unknown_one_turns_the_panel_off(tmp_path, look):
    log_path(tmp_path, 3).write_bytes(frame(header(3)) + frame(*OPENING, call(2, "old")))
    assert doing(look()) == ("tool_running", "old")
    log_path(tmp_path, 4).write_bytes(frame(header(4)) + frame(*OPENING, call(2, "new")))
    assert doing(look()) == ("tool_running", "new")
    log_path(tmp_path, 10).write_bytes(frame(header(10)))
    assert "version 10" in why_off(look())


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (frame(header()) + frame(*OPENING)[:-1] + b"\0" + frame(call(2)), "does not decompress"),
        (frame(header(session="another")) + frame(*OPENING), "another session"),
        (frame(header(9)) + frame(*OPENING), "version 9"),
        (frame(header()) + frame(*OPENING, entry(2, "tool/call", callId=["PRIVATE"])), "line 4"),
        (frame("PRIVATE"), "not a session header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_gives_a_reason_and_no_content(tmp_path, look, data, reason):
    log_path(tmp_path).write_bytes(data)
    message = why_off(look())
    assert reason in message
    assert "PRIVATE" not in message


def test_a_session_is_never_guessed(tmp_path, look):
    for project in ("--one--", "--two--"):
        log_path(tmp_path, project=project).write_bytes(frame(header()) + frame(*OPENING))
    assert "more than one project" in why_off(look())
    assert (
        "no session is known"
        in read(b"", open_log=partial(StoredLog, tmp_path)).snapshot(View(Instant(0))).findings[-1].message
    )


def test_a_fresh_log_removes_silent_and_a_stale_one_names_what_stalled(tmp_path, look):
    assert "silent" in codes(look(400))
    path = log_path(tmp_path)
    path.write_bytes(frame(header()) + frame(*OPENING, entry(200, "llm/retry")))
    fresh = look(400)
    assert codes(fresh) == set()
    assert fresh.extra["activity"]["ledger_lag"] == {"events": 2, "ms": 200_000}
    assert "model_stalled" in codes(look(500))


def test_a_busy_subagent_keeps_its_parent_from_stalling(tmp_path, look):
    parent = (*OPENING, call(2, "subagent"), entry(3, "subagent/catalog", childId="child"))
    log_path(tmp_path).write_bytes(frame(header()) + frame(*parent))
    log_path(tmp_path, folder="child").write_bytes(
        frame(header(session="child")) + frame(*OPENING, call(900))
    )
    assert look(1000).extra["activity"]["subagents"] == [{"state": "tool_running", "tool": "bash"}]
    assert "tool_stalled" not in codes(look(1000))
    assert "tool_stalled" in codes(look(1200))


def test_a_loop_takes_identical_arguments_in_three_steps(tmp_path, look):
    def steps(*arguments):
        rows = [
            (entry(9 * n, "step/start", step=n), call(9 * n + 1, arguments=a), result(9 * n + 2, 9 * n + 1))
            for n, a in enumerate(arguments)
        ]
        log_path(tmp_path).write_bytes(frame(header()) + frame(*(row for step in rows for row in step)))
        return "tool_loop" in codes(look(60))

    assert not steps("a", "a", "b", "a", "a")
    assert steps("b", "a", "a", "a")


def test_odd_text_in_private_fields_is_no_damage_and_an_odd_name_is_withheld(tmp_path, look):
    log_path(tmp_path).write_bytes(frame(header()) + frame(*OPENING, call(2, "cat /PRIVATE", "cut \ud83d")))
    assert doing(look()) == ("tool_running", "(withheld)")


def test_folder_names():
    assert [folder_name(name) for name in ("a~b", "..", "😀")] == ["a~007Eb", "~002E~002E", "~D83D~DE00"]


ALLOWED_KEYS = ["turn", "name", "callId", "message", "source", "error", "code", "reason", "kind", "detail"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just("PRIVATE text"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "turn",
                    "name",
                    "callId",
                    "message",
                    "source",
                    "error",
                    "code",
                    "reason",
                    "kind",
                    "id",
                    "detail",
                ]
            ),
            inner,
        )
    ),
    max_leaves=8,
)


@given(st.sampled_from(["tool/call", "tool/result", "turn/end", "job/settled", "PRIVATE type"]), values)
def test_any_line_gives_metadata_or_a_clean_refusal(kind, data):
    try:
        told = repr(metadata.read_entry(plain({"type": kind, "seq": 1, "time": 1, "data": data}), 2))
    except InputError as error:
        told = f"{error} {error.__cause__}"
    assert "PRIVATE" not in told
