"""The texts that are read back from a Codex log. PRIVATE marks what must never be among them."""

import json

import pytest

from diagtui_core.agent.parsing import TextKind
from diagtui_core.formats.codex.home import HOST
from tests.codex_logs import POLL, RUN, Rollout, seen
from tests.support import Watching, read

PATCH = "*** Begin Patch\n*** Update File: a.py\n+cmd: 'PRIVATE'\n*** End Patch"
UNPATCHED = "apply_patch verification failed: Failed to find expected lines in a.py:"


def text(log, line, kind, key=0):
    return read(log.data).parser.text_of(log.lines[line - 1].encode(), kind, key) if line else None


def calls(log):
    return [
        (text(log, c.began.line, TextKind.CALL, c.key), text(log, c.result_line, TextKind.OUTPUT, c.key))
        for c in read(log.data).head.calls.requested()
    ]


def shell(command, exit_code, output):
    return lambda log: log.call("exec_command", cmd=command).returned(f"exited with code {exit_code}", output)


CALLS = {
    "a command": (shell("make", 2, "no rule"), [("make", "no rule")]),
    "a read": (shell("cat a.py", 0, "PRIVATE"), [("cat a.py", "")]),
    "a read that fails": (shell("cat a b", 1, "PRIVATE\ncat: b: gone\n"), [("cat a b", "cat: b: gone")]),
    "a here-document": (shell("cat > a <<E\nPRIVATE\nE", 0, ""), [("cat > a <<E\n…\nE", "")]),
    "a patch through the shell": (shell(f"apply_patch <<E\n{PATCH}\nE", 0, ""), [("a.py", "")]),
    "a command of 2025": (
        lambda log: log.call("shell", command=["bash", "-lc", "make"]).output(
            json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
        ),
        [("make", "no rule")],
    ),
    "a patch": (
        lambda log: log.patch("*** Update File: a.py\n+PRIVATE").output(f"{UNPATCHED}\nPRIVATE"),
        [("a.py", UNPATCHED)],
    ),
    "an open script": (
        lambda log: log.script(
            f"// it's\nawait tools.apply_patch({json.dumps(PATCH)}); {RUN};"
            f" await tools.exec_command({json.dumps({'cmd': 'echo 箱 😀', 'justification': 'PRIVATE'})})"
        ),
        [("make test\necho 箱 😀", None)],
    ),
    "a script's command": (
        lambda log: log.script(RUN).command("make test", 0, "ok").printed("PRIVATE"),
        [("make test", ""), ("make test", "ok")],
    ),
    "a script's read": (
        lambda log: (
            log.script("await tools.exec_command({cmd})").command("cat a").printed(log.result("PRIVATE"))
        ),
        [("exec_command", ""), ("cat a", "")],
    ),
    "a script without items": (
        lambda log: log.script(RUN).printed(log.result("no rule", exit_code=2)),
        [("make test", "no rule")],
    ),
    "a script's patch": (
        lambda log: log.script(f"await tools.apply_patch({json.dumps(PATCH)})").printed(
            f"Script error:\n{UNPATCHED}\nPRIVATE", "failed"
        ),
        [("a.py", UNPATCHED), ("a.py", UNPATCHED)],
    ),
    "a script's poll": (lambda log: log.script(POLL), [(POLL, None)]),
    "a poll": (
        lambda log: log.call("write_stdin", session_id=7, chars="PRIVATE").returned(
            "exited with code 0", "ok"
        ),
        [("session_id 7", "ok")],
    ),
    "a subagent": (
        lambda log: log.call("spawn_agent", task_name="docs", message="PRIVATE").output("{}"),
        [("docs", "")],
    ),
    "a script's subagent": (
        lambda log: log.script("await tools.spawn_agent({message: 'PRIVATE'})"),
        [("spawn_agent", None)],
    ),
    "a subagent's reply": (
        lambda log: log.call("wait", ids=["a"]).output('{"status":{"a":{"completed":"PRIVATE"}}}'),
        [("", "")],
    ),
    "an MCP call": (lambda log: log.call("read", "mcp__fs", path="a").output("PRIVATE"), [("a", "")]),
    "an MCP call that fails": (
        lambda log: (
            log.call("read", "mcp__fs", path="a")
            .item("McpToolCall", id=log.call_id, status="failed")
            .output("Wall time: 1 seconds\nOutput:\ngone")
        ),
        [("a", "gone")],
    ),
    "a question": (
        lambda log: log.call("request_user_input", questions=[{"question": "Which?"}]).output("PRIVATE"),
        [("Which?", "")],
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_s_text_and_its_output(name):
    step, expected = CALLS[name]
    assert calls(step(Rollout().prompt())) == expected


def test_a_waiting_plan_is_told_by_its_first_line():
    log = Rollout().prompt().item("Plan", text="# Fix the rate\n\nPRIVATE").finish()
    assert text(log, seen(log).findings[0].call.request_line, TextKind.CALL) == "Fix the rate"


def test_a_turn_s_answer_and_its_error():
    for log in (Rollout().prompt().finish("Done."), Rollout().prompt().say("Done.").event("task_complete")):
        assert text(log, read(log.data).head.last_turn.answer_line, TextKind.ANSWER) == "Done."
    log = Rollout().prompt().event("task_complete", error={"message": "Out of credit"})
    assert text(log, seen(log).findings[0].error_line, TextKind.ERROR) == "Out of credit"


def test_the_title_is_the_last_name_in_the_home_s_index(tmp_path):
    path = (log := Rollout()).write(tmp_path)
    assert HOST.title(path, log.id) == ""
    names = [(log.id, "First"), (log.id, "Second"), ("other", f"About {log.id}")]
    lines = [json.dumps({"id": id, "thread_name": name}) for id, name in names]
    (tmp_path / "session_index.jsonl").write_text("\n".join([*lines, f'{{"id": "{log.id}", "thr']))
    assert HOST.title(path, log.id) == "Second"


def test_an_older_log_holds_its_own_title():
    log = Rollout(old=True).event("thread_name_updated", thread_name="Rates").prompt()
    assert text(log, read(log.data).parser.info.title_line, TextKind.TITLE) == "Rates"


@pytest.mark.parametrize(("kind", "is_named"), [("other", False), ("internal_server_error", True)])
def test_an_error_of_no_kind_is_not_given_one(home, kind, is_named):
    snapshot = Watching(Rollout().prompt().fail(kind).write(home)).look()
    assert snapshot.cause.code == "turn_failed" and ("The error was" in snapshot.cause.message) == is_named
