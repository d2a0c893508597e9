"""Pi's habits: how its turns begin and end, its scripts, its extensions' subagents, and its texts."""

import json

import pytest

from diagtui_core.agent.parsing import TextKind
from diagtui_core.formats.pi import FORMAT
from tests.pi_logs import USAGE, PiLog
from tests.revealing import text_on, texts_of_calls
from tests.support import codes, read

FAILED = "1 failed\n\nCommand exited with code 1"
CHILD = "2026-09-01T12-00-00-000Z_s/ab12/run-0/session.jsonl"


@pytest.fixture
def log(tmp_path):
    return PiLog(tmp_path).prompt()


def alarms(snapshot):
    return {finding.code for finding in snapshot.findings if finding.severity != "info"}


def state_of(log):
    return read(log.path.read_bytes()).head


def test_an_abort_is_the_person_s_own(log):
    snapshot = (
        log.call("bash", command="make").result("Command aborted", True).reply(stop="aborted").snapshot()
    )
    assert (codes(snapshot), alarms(snapshot), snapshot.outlook) == ({"turn_cancelled"}, set(), "idle")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ([], {"empty_reply"}),
        ([{"type": "thinking", "thinking": "PRIVATE"}, {"type": "text", "text": "\n"}], {"empty_reply"}),
        ([{"type": "text", "text": "<tool_call>ls</tool_call>"}], {"turn_unfinished"}),
        ([{"type": "text", "text": "Done."}], set()),
    ],
)
def test_a_stop_needs_an_answer(log, content, told):
    assert alarms(log.reply(*content).snapshot()) == told


def test_a_reply_that_is_cut_short_ends_the_turn_unless_pi_goes_on(log):
    assert log.call("write", stop="length").result(failed=True).snapshot().outlook == "working"
    assert alarms(log.call("read").result().reply(stop="length").snapshot()) == {"turn_cut_short"}
    snapshot = log.entry("context_edit", targetId=log.last_id).snapshot()
    assert (alarms(snapshot), snapshot.outlook, snapshot.counts_by_key["turns"]) == (set(), "working", 1)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("429 PRIVATE", "HTTP 429"),
        ("PRIVATE usage limit. Try again in ~90 min.", "usage_limit. The limit resets at"),
        ("terminated", "connection"),
    ],
)
def test_a_failed_turn_names_its_kind(log, error, said):
    (finding,) = log.reply(stop="error", errorMessage=error).snapshot().findings
    assert said in finding.message
    assert "PRIVATE" not in finding.message
    assert text_on(log.path.read_bytes(), finding.error_line, TextKind.ERROR) == error


@pytest.mark.parametrize(("after", "turns"), [(0, 1), (9_000, 2)])
def test_words_typed_in_mid_turn_begin_no_turn_but_a_later_prompt_does(log, after, turns):
    snapshot = log.call("read").result().prompt(after).finish().snapshot()
    assert (snapshot.counts_by_key["turns"], alarms(snapshot)) == (turns, set())


@pytest.mark.parametrize(("pause", "told"), [(0, {"turn_spin"}), (900, set())])
def test_an_extension_s_turns_spin_only_if_they_follow_at_once(log, pause, told):
    log.finish()
    for _ in range(12):
        log.entry("custom_message", pause, customType="goal").call("get_goal").result("active").finish()
    assert alarms(log.snapshot()) & {"turn_spin", "tool_loop"} >= told
    assert bool(alarms(log.snapshot())) == bool(told)


def test_calls_that_a_compaction_gave_up_are_no_sign_of_a_dead_process(log):
    assert alarms(log.call("bash").entry("compaction").prompt().finish().snapshot()) == set()


def test_an_extension_s_message_begins_a_turn_once_its_kind_has_done_so(log):
    assert log.finish().entry("custom_message", customType="goal").snapshot(9_000).outlook == "idle"
    assert log.finish().entry("custom_message", customType="note").snapshot(9_000).outlook == "idle"
    assert alarms(log.entry("custom_message", customType="goal").snapshot(9_000)) == {"model_stalled"}
    assert log.prompt(0).finish().snapshot().counts_by_key["turns"] == 3


@pytest.mark.parametrize("error", [FAILED, "=" * 500])
def test_a_script_s_failing_command_makes_a_streak_although_the_script_succeeds(log, error):
    for number in range(12):
        log.script(("edit", {"edits": number}), ("bash", {"command": "pytest"}, error))
    snapshot = log.snapshot()
    assert ("failing_streak" in alarms(snapshot), snapshot.activity.last_check) == (True, "failed")


def test_different_failures_that_are_cut_to_one_beginning_are_no_streak(log):
    for name in "abcdefghijkl":
        log.script(("bash", {"command": f"pytest {name}"}, "=" * 500), printed=name)
    assert "failing_streak" not in codes(log.snapshot())


def test_scripts_that_poll_or_see_new_output_are_no_loop(log):
    for word in "abcdefghijkl":
        log.script(("bash", {"command": "sleep 60; gh run view"}), after=60)
        log.script(*[("bash", {"command": "git status"})] * 3, printed=word)
    assert alarms(log.snapshot()) == set()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("codemode", {"code": '// @options: {"timeout_ms": 1800000}\nbuild()'}),
        ("codemode", {"code": 'await tools.bash({command: "make", timeout: 1800})'}),
        ("powershell", {"command": "make", "timeout": 1800}),
    ],
)
def test_a_declared_timeout_is_waited_for(log, tool, arguments):
    log.call(tool, **arguments)
    assert [alarms(log.snapshot(later)) for later in (1700, 1900)] == [set(), {"tool_stalled"}]


def test_searches_that_find_nothing_are_no_streak(log):
    for number in range(12):
        log.call("bash", command=f"git grep word{number}")
        log.result("(no output)\n\nCommand exited with code 1", True)
    assert "failing_streak" not in codes(log.snapshot())


def test_a_file_written_whole_again_and_again_is_rework(log):
    for number in range(8):
        log.call("write", path="a.py", content=str(number)).result(f"wrote {number}")
    assert "rework" in alarms(log.snapshot())


@pytest.mark.parametrize("repeated", [{}, {"usage": USAGE}])
def test_a_subagent_is_life_for_its_parent_s_call_and_is_counted_once(log, tmp_path, repeated):
    child = PiLog(tmp_path, CHILD, log.call("subagent").time).prompt(after=900)
    assert log.snapshot(960).outlook == "working"
    child.finish()
    assert log.result(after=910, **repeated).finish().snapshot().activity.tokens == 3 * 210
    assert FORMAT.host.session_of(child.path) == ""


def test_the_usage_of_a_subagent_without_a_log_counts(log):
    snapshot = log.call("subagent").result(usage=USAGE).finish().snapshot()
    assert (snapshot.activity.tokens, codes(snapshot)) == (3 * 210, set())


def test_a_subagent_s_subagents_are_found_and_an_abort_stops_them_all(log, tmp_path):
    child = PiLog(tmp_path, CHILD, log.call("subagent").time).prompt(1).call("subagent")
    PiLog(child.path.parent, "session/cd34/run-1/session.jsonl", child.time).prompt(1).call("bash")
    assert alarms(log.snapshot(900)) == {"tool_stalled"}
    snapshot = log.result(after=20).reply(stop="aborted", usage={}).snapshot(900)
    assert (alarms(snapshot), snapshot.outlook, snapshot.activity.tokens) == (set(), "idle", 3 * 210)


@pytest.mark.parametrize(("total", "cost"), [(0.25, 0.25), (0, None), (-5, None)])
def test_cost_is_pi_s_own_figure_if_it_has_one(total, cost):
    usage = {"input": 1, "cacheWrite": 7, "cacheWrite1h": 3, "cost": {"total": total}}
    line = json.dumps({"type": "usage", "model": "small", "usage": usage}).encode()
    (act,) = FORMAT.parser().read(line, 2)
    tokens = act.tokens
    assert (act.model, tokens.input, tokens.written, tokens.written_for_hour) == ("small", 8, 7, 3)
    assert tokens.cost == cost


def test_another_program_s_entries_are_not_pi_s():
    outer = {"id": "a", "parentId": None, "timestamp": "2026-01-01T00:00:00Z"}
    lines = [
        {"type": "tool.begin"},
        {"type": "message", "message": {"role": "user"}},
        {"type": "message", "message": {"role": "assistant", "stopReason": "stop"}},
    ]
    assert [FORMAT.recognises(json.dumps(outer | line).encode()) for line in lines] == [False, False, True]


def test_texts_are_commands_paths_and_output_and_never_a_file_s_contents(log):
    log.call("bash", command="pytest").result(FAILED, True)
    log.call("bash", command="cat a.py").result()
    log.call("read", path="a.py").result()
    log.call("write", path="a.py", content="PRIVATE").result("Invalid\nReceived arguments: PRIVATE", True)
    log.call("subagent", task="PRIVATE").result()
    log.call("codemode", code='tools.write({content: "PRIVATE"}); tools.bash({command: "say \\"hi\\""})')
    log.call("codemode", code='tools.write({content: "PRIVATE"})')
    log.script(("read", {"path": "b.py"}), ("bash", {"command": "make"}, FAILED), printed="PRIVATE")
    log.script(("bash", {"command": "make"}), printed="built")
    data = log.finish("All green.").entry("session_info", name="Rates").path.read_bytes()
    texts = [(call.partition("run(")[0], output) for call, output in texts_of_calls(data)]
    assert texts == [
        ("pytest", "1 failed"),
        ("cat a.py", ""),
        ("a.py", ""),
        ("a.py", "Invalid"),
        ("", ""),
        ('say "hi"', ""),
        ("tools.write({content:…", ""),
        ("", ""),
        ("b.py", ""),
        ("make", "1 failed"),
        ("", "built"),
        ("make", "built"),
    ]
    assert text_on(data, state_of(log).last_turn.answer_line, TextKind.ANSWER) == "All green."
    assert text_on(data, read(data).parser.info.title_line, TextKind.TITLE) == "Rates"
