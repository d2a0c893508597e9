"""One habit gets one verdict in every host that can show it, and its healthy twin gets none."""

from itertools import count

import pytest

from diagtui_core.agent.commands import gist_of, purpose_of, without_document
from diagtui_core.agent.scripts import commands_in
from diagtui_core.formats.codex.scripts import read_script
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests import claude_logs, codex_logs, harness_logs, pi_logs
from tests.claude_logs import notification, use
from tests.ledgers import START_MICROS
from tests.support import read

_fresh = count(1)


class Host:
    """A session in which a person has begun a turn. Each request reads and writes so much cache."""

    cached, written = 60_000, 0

    def snapshot(self, later=5):
        return read(self.data).snapshot(View(Instant(self.now + later * SECOND)))

    def alarms(self, later=5):
        return [f.code for f in self.snapshot(later).findings if f.is_open_problem]

    def edit(self):
        return self.run(f"sed -i 's/a|b/{next(_fresh)}/' app.py")


class Claude(Host):
    def __init__(self, folder):
        self.log = claude_logs.Log(folder / "log.jsonl", old=True).user()

    data = property(lambda self: self.log.path.read_bytes())
    now = property(lambda self: (claude_logs.START + self.log.second) * SECOND)

    def call(self, call, said="", **more):
        usage = {"cache_read_input_tokens": self.cached, "cache_creation_input_tokens": self.written}
        message = {"id": call["id"], "content": [call], "stop_reason": "tool_use", "usage": usage}
        self.log.line("assistant", message=message).result(call, said, **more)
        return self

    def run(self, command, output="", code=0):
        said = f"Exit code {code}\n{output}" if code else output
        return self.call(use(command=command), said, error=bool(code))

    def finish(self):
        self.log.finish()
        return self


class Codex(Host):
    def __init__(self, _folder):
        self.log = codex_logs.Rollout().prompt()

    data = property(lambda self: self.log.data)
    now = property(lambda self: self.log.time)

    def charged(self):
        usage = codex_logs.usage(self.cached + self.written, self.cached)
        usage["cache_write_input_tokens"] = self.written
        return self.log.add("token_usage_record", response_id=f"r{next(_fresh)}", usage=usage)

    def run(self, command, output="", code=0):
        self.log.call("exec_command", cmd=command)
        self.charged().returned(f"exited with code {code}", output)
        return self

    def finish(self):
        self.log.finish()
        return self


class CodexScripts(Codex):
    def run(self, command, output="", code=0):
        self.log.script(f"text(await tools.exec_command({{cmd: {command!r}}}))")
        self.charged().command(command, code, output).printed(self.log.result(output, exit_code=code))
        return self


class Pi(Host):
    def __init__(self, folder):
        self.log = pi_logs.PiLog(folder).prompt()

    data = property(lambda self: self.log.path.read_bytes())
    now = property(lambda self: int(self.log.time.timestamp()) * SECOND)

    def run(self, command, output="", code=0):
        id, usage = f"c{next(_fresh)}", {"cacheRead": self.cached, "cacheWrite": self.written}
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}
        said = (output or "(no output)") + f"\n\nCommand exited with code {code}" * bool(code)
        content = [{"type": "text", "text": said}]
        result = {"role": "toolResult", "toolCallId": id, "content": content, "isError": bool(code)}
        self.log.reply(call, stop="toolUse", usage=usage).entry("message", message=result)
        return self

    def finish(self):
        self.log.finish()
        return self


class Harness(Host):
    def __init__(self, _folder):
        self.records = []
        self.add("turn/start").add("user/message", source={"kind": "user"})

    data = property(lambda self: harness_logs.plain(harness_logs.header(), *self.records))
    now = property(lambda self: START_MICROS + len(self.records) * SECOND)

    def add(self, kind, **data):
        self.records.append(harness_logs.entry(len(self.records), kind, **data))
        return self

    def run(self, command, output="", code=0):
        id, said = f"c{next(_fresh)}", (output or "(no output)") + f"\n[exit code: {code}]" * bool(code)
        self.add(
            "assistant/message", usage={"cacheReadTokens": self.cached, "cacheWriteTokens": self.written}
        )
        self.add("tool/call", callId=id, name="bash", arguments={"command": command})
        return self.add("tool/result", message={"source": {"callId": id}, "content": [{"text": said}]})

    def finish(self):
        return self.add("turn/end", reason={"kind": "completed"})


@pytest.fixture(params=[Claude, Codex, CodexScripts, Pi, Harness])
def host(request, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def claude(tmp_path):
    return Claude(tmp_path)


def word(number):
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))


@pytest.mark.parametrize(("polls", "alarms"), [(12, []), (25, ["token_burn"])])
def test_short_sleeps_burn_tokens(host, polls, alarms):
    for _ in range(polls):
        host.run("sleep 1")
    assert host.alarms() == alarms


def test_polls_that_bring_output_burn_none(host):
    for number in range(50):
        host.run("sleep 1; tail -1 build.log", f"compiled {number} of 50")
    assert host.alarms() == []


def test_a_sleep_and_a_poll_by_turns_burn_tokens(claude):
    for second in range(15):
        said = f"<status>running</status>\n\n<timestamp>2026-01-01T10:00:{second:02}.{second}17Z</timestamp>"
        claude.run("sleep 1").call(use("BashOutput", bash_id="a"), said)
    assert claude.alarms() == ["token_burn"]


@pytest.mark.parametrize("output", ["", "."])
@pytest.mark.parametrize("in_script", [False, True])
def test_polls_of_a_process_burn_tokens_unless_it_prints(output, in_script):
    codex = Codex(None)
    for _ in range(30):
        if in_script:
            codex.log.script(codex_logs.POLL)
            codex.charged().printed(codex.log.result(output, session_id=7))
        else:
            codex.log.call("write_stdin", session_id=7, chars="")
            codex.charged().returned("running with session ID 7", output)
    assert codex.alarms() == ["token_burn"] * (not output)


@pytest.mark.parametrize("rewrites", [3, 6])
def test_rewrites_of_the_cache_burn_tokens(host, rewrites):
    for number, written in enumerate([0, 120_000] * rewrites):
        host.cached, host.written = 150_000 - written, written
        host.run(f"step {number}", word(number))
    snapshot = host.snapshot()
    assert host.alarms() == ["token_burn"] * (rewrites == 6)
    if rewrites == 6:
        assert (snapshot.cause.spent.requests, snapshot.cause.spent.input) == (6, 720_000)
        assert snapshot.cause.spent.tokens == snapshot.activity.tokens_in_trouble


@pytest.mark.parametrize(
    ("command", "green", "red", "code"),
    [
        ("npm test", "fine", "broken", 1),
        ("npm run -s test 2>&1 | tail", "Tests: 5 passed, 5 total", "Tests: 1 failed, 4 passed", 0),
        ("node --test | tail", "# pass 5\n# fail 0", "# pass 4\n# fail 1", 0),
        ("cargo +nightly test", "test result: ok. 5 passed", "test result: FAILED. 4 passed; 1 failed", 101),
        ("go test ./... 2>&1 | tail", "ok  \tshop\t0.1s", "ok  \tshop/a\t0.1s\nFAIL\tshop/b", 0),
        ("uv run --extra dev pytest", "5 passed in 1s", "1 failed, 4 passed in 1s", 1),
    ],
)
@pytest.mark.parametrize("mended", [False, True])
def test_a_check_is_broken_unless_it_passes_again(host, command, green, red, code, mended):
    host.run(command, green).edit().run(command, red, code)
    if mended:
        host.edit().run(command, green)
    verdict = (host.finish().alarms(), host.snapshot().activity.last_check)
    assert verdict == (([], "passed") if mended else (["check_broken"], "failed"))


def test_a_commit_that_fails_after_a_check_has_not_broken_it(host):
    host.run("pytest", "5 passed").edit().run("pytest && git commit", "5 passed\nnothing to commit", 1)
    assert host.finish().alarms() == []


@pytest.mark.parametrize("opening", ["cat > 'a.py' <<E", "mkdir -p x && cat <<'E' >x/a.py", "tee a.py <<E"])
def test_a_file_that_is_written_and_run_again_and_again_is_rework(host, opening):
    for number in range(8):
        assert host.alarms() == []
        host.run(f"{opening}\nsleep {number}\nE\nsh a.py", word(number), 2)
    assert host.alarms() == ["rework"]


def test_searches_that_find_nothing_are_no_trouble(host):
    for number in range(20):
        host.run(f"rg {word(number)} src", code=1)
    assert host.alarms() == host.finish().alarms() == []


@pytest.mark.parametrize(("commands", "alarms"), [(1, []), (2, ["tool_errors"])])
def test_one_command_that_fails_may_be_the_answer(host, commands, alarms):
    for number in range(commands):
        host.run(f"./try {number}", word(number), 2)
    assert host.finish().alarms() == alarms


def test_a_stall_names_the_loop_before_it(host):
    for _ in range(5):
        host.run("./try", "refused", 2)
    cause = host.snapshot(900).cause
    assert cause.code == "model_stalled"
    assert "was called 5 times" in cause.message


def test_notices_that_have_piled_up_are_no_spin(claude):
    claude.run("ls").finish()
    for number in range(9):
        claude.log.user(notification(f"job{number}"), after=0).finish()
    assert claude.alarms() == []


@pytest.mark.parametrize("leaves_work", [False, True])
def test_a_fan_out_is_followed_through_the_logs_of_its_subagents(tmp_path, leaves_work):
    def fan_out(log, depth):
        for _ in range(2 * (depth < 4)):
            id = f"a{next(_fresh):08x}"
            log.step(use("Agent"), details={"status": "async_launched", "agentId": id})
            root.second = log.second
            fan_out(root.subagent(id, spawnDepth=depth), depth + 1)
        if depth == 4 and leaves_work:
            log.step(use())

    root = claude_logs.Log(tmp_path / f"{claude_logs.SESSION}.jsonl").user()
    fan_out(root, 1)
    assert ("token_burn" in root.told(30)) is not leaves_work


def with_cron_job(claude):
    details = {"id": "a1", "recurring": True, "nextFireAt": claude.now / 1000 + 600_000}
    return claude.call(use("CronCreate", cron="*/10 * * * *"), details=details)


def test_a_cron_job_s_first_time_is_awaited(claude):
    with_cron_job(claude).finish()
    assert claude.snapshot().activity.wakes_at
    assert (claude.alarms(800), claude.alarms(1_000)) == ([], ["wakeup_missed"])
    claude.log.user(after=600, turnOrigin="scheduled").finish()
    assert (claude.alarms(1_000), claude.snapshot().activity.recurs) == ([], True)


def test_a_cron_job_that_was_deleted_is_not(claude):
    assert with_cron_job(claude).call(use("CronDelete", id="a1")).finish().alarms(9_000) == []


def test_an_interrupt_leaves_no_alarm(claude):
    claude.call(use("Read", file_path="gone"), "No such file", error=True)
    claude.log.line("queue-operation", operation="enqueue", content=notification("job"))
    claude.log.user("[Request interrupted by user]")
    snapshot = claude.snapshot(9_000)
    assert (snapshot.outlook, snapshot.first_problem) == ("idle", None)


@pytest.mark.parametrize("piece", ['\\"', "\\`", "_", "for(", "(a=", "cat <<", " -a", "cd a && ", " "])
def test_text_that_never_closes_is_read_to_its_end(piece):
    """A pattern that starts over at each piece would not finish."""
    text = "tools.a" + piece * 300_000
    assert (commands_in(text), read_script(text).role, purpose_of(text).runner) == ([], "script", "")
    assert gist_of(text).startswith("tools.")
    assert without_document(text).startswith("tools.")
