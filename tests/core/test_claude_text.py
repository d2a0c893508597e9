"""The texts of Claude Code's log that may be revealed, and those that never are."""

import pytest

from diagtui_core.agent.parsing import TextKind
from tests.claude_logs import log_fixture, text, use
from tests.support import read

log = log_fixture()


def revealed(log, kind, line, key=0):
    data = log.path.read_bytes()
    return read(data).parser.text_of(data.splitlines()[line - 1], kind, key)


@pytest.mark.parametrize(
    ("call", "said", "details", "texts"),
    [
        (
            use(command="ls", description="PRIVATE"),
            "a\n<system-reminder>PRIVATE</system-reminder>",
            None,
            ("ls", "a"),
        ),
        (use("Read", file_path="a.py"), "PRIVATE", None, ("a.py", "")),
        (use("Write", file_path="a.py", content="PRIVATE"), "PRIVATE", None, ("a.py", "")),
        (use("Grep", pattern="todo", path="src"), "PRIVATE", None, ("todo", "")),
        (use("Agent", prompt="PRIVATE", subagent_type="Explore"), [text()], None, ("Explore", "")),
        (use("ExitPlanMode", plan="\n# Mend it\nPRIVATE"), "PRIVATE", None, ("# Mend it", "")),
        (use("AskUserQuestion", questions=[{"question": "Which?"}]), "PRIVATE", None, ("Which?", "")),
        (use("mcp__fs__write", body="PRIVATE"), "PRIVATE", {"stdout": "PRIVATE"}, ("", "")),
        (
            use("TaskOutput", task_id="j"),
            "",
            {"task": {"task_type": "local_bash", "output": "ok"}},
            ("j", "ok"),
        ),
        (
            use("TaskOutput", task_id="j"),
            "",
            {"task": {"task_type": "local_agent", "output": "PRIVATE"}},
            ("j", ""),
        ),
    ],
)
def test_what_a_call_and_its_result_reveal(log, call, said, details, texts):
    (made,) = log.step(call, said, details=details).state().calls.requested()
    asked = revealed(log, TextKind.CALL, made.began.line, made.key)
    assert (asked, revealed(log, TextKind.OUTPUT, made.result_line, made.key)) == texts


@pytest.mark.parametrize(
    ("tool", "said", "shown"),
    [
        ("Bash", "Exit code 2\nno such file", "no such file"),
        ("Edit", "<tool_use_error>Not found.\nString: PRIVATE\nPRIVATE</tool_use_error>", "Not found."),
        ("Edit", "Rejected. To tell you how to proceed, the user said:\nPRIVATE", "Rejected."),
    ],
)
def test_an_error_is_revealed_without_what_it_quotes(log, tool, said, shown):
    (made,) = log.step(use(tool), said, error=True).state().calls.requested()
    assert revealed(log, TextKind.OUTPUT, made.result_line, made.key) == shown


def test_a_subagent_s_call_is_read_from_a_progress_line(log):
    inner = {"type": "assistant", "message": {"id": "m", "content": [use(command="ls"), use(command="pwd")]}}
    log.request().reply(task := use("Task"))
    log.line("progress", parentToolUseID=task["id"], data={"agentId": "a1", "message": inner})
    calls = log.state().inline.states["a1"].calls.requested()
    assert [revealed(log, TextKind.CALL, call.began.line, call.key) for call in calls] == ["ls", "pwd"]


def test_an_answer_and_an_error_are_revealed_and_a_prompt_is_neither(log):
    log.request().reply({"type": "thinking", "thinking": "PRIVATE"}, text("Done."), stop="end_turn")
    assert revealed(log, TextKind.ANSWER, log.seen().activity.answer_line) == "Done."
    log.user().synthetic("Overloaded", isApiErrorMessage=True)
    assert revealed(log, TextKind.ERROR, log.seen().cause.error_line) == "Overloaded"
    assert {revealed(log, kind, 1) for kind in TextKind} == {""}


def test_a_person_s_title_outranks_a_later_automatic_one(log):
    log.line("custom-title", customTitle="Mine").line("ai-title", aiTitle="Automatic")
    assert revealed(log, TextKind.TITLE, read(log.path.read_bytes()).parser.info.title_line) == "Mine"
