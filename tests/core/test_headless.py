"""What `claude -p` and `codex exec` print: endings, totals and subagents that no recording has."""

import json
from datetime import timedelta
from itertools import count

import pytest

from diagtui_core.agent.parsing import TextKind
from diagtui_core.evidence import Options
from diagtui_core.formats import named
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.host_logs import START
from tests.support import codes, read

BEGAN = int(START.timestamp()) * SECOND


def joined(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


class ClaudeRun:
    """Each line comes a second after the last. Each reply has 10 tokens of input."""

    def __init__(self):
        self.time, self.lines, self._numbers = START, [], count()

    def add(self, type, *, after=1, **fields):
        self.time += timedelta(seconds=after)
        self.lines.append({"type": type, "session_id": "s1", "written_at": self.time.isoformat(), **fields})
        return self

    def init(self, socket="1"):
        return self.add("system", subtype="init", cwd="/work/shop", messaging_socket_path=socket)

    def reply(self, *blocks, model="small", **fields):
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {"id": f"m{next(self._numbers)}", "model": model, "content": blocks, "usage": usage}
        return self.add("assistant", message=message, **fields)

    def say(self, text="Done.", **fields):
        return self.reply({"type": "text", "text": text}, **fields)

    def call(self, id, tool="Bash", **fields):
        return self.reply({"type": "tool_use", "id": id, "name": tool, "input": {"command": id}}, **fields)

    def returned(self, id, said="ok", failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": id, "content": said, "is_error": failed}
        return self.add("user", message={"content": [block]}, **fields)

    def launch(self, id):
        return self.call(id, "Agent").returned(
            id, tool_use_result={"status": "async_launched", "agentId": "kid"}
        )

    def result(self, input=10, output=50, model="small", **fields):
        totals = {model: {"inputTokens": input, "outputTokens": output}}
        return self.add("result", **{"subtype": "success", "modelUsage": totals, **fields})

    def log(self):
        return read(joined(*self.lines))

    def snapshot(self, silence=0):
        return self.log().snapshot(View(Instant((int(self.time.timestamp()) + silence) * SECOND)))

    def spent(self):
        spent = self.log().agents(View(Instant(0)))[0].spent()
        return spent.input, spent.output, spent.provisional


def alarms(snapshot):
    return {f.code: f.severity.value for f in snapshot.findings if f.is_open_problem}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"terminal_reason": "completed"}, {}),
        ({"is_error": True, "terminal_reason": "api_error"}, {"turn_failed": "error"}),
        ({"is_error": True, "terminal_reason": "max_turns"}, {"turn_failed": "error"}),
        ({"is_error": True, "terminal_reason": "aborted_tools"}, {"turn_cancelled": "warning"}),
        ({"subtype": "error_max_turns"}, {"turn_failed": "error"}),
        ({"terminal_reason": "hook_stopped"}, {"turn_unfinished": "warning"}),
    ],
)
def test_a_result_is_judged_by_more_than_its_subtype(fields, expected):
    assert alarms(ClaudeRun().init().say().result(**fields).snapshot()) == expected


@pytest.mark.parametrize(("said", "code"), [(" ", "empty_reply"), ("</invoke>", "turn_unfinished")])
def test_a_success_whose_last_reply_did_nothing(said, code):
    assert set(alarms(ClaudeRun().init().say(said).result().snapshot())) == {code}


@pytest.mark.parametrize("tool", ["Edit", "AskUserQuestion", "ExitPlanMode"])
def test_nobody_is_waited_for(tool):
    assert set(alarms(ClaudeRun().init().call("a", tool).snapshot(silence=900))) == {"tool_stalled"}


def test_a_killed_run_keeps_its_tokens_beside_the_totals_that_lack_them():
    run = ClaudeRun().init().say().result().init("2").call("a").init("3")
    assert set(alarms(run.snapshot())) == {"exited_mid_turn"}
    run.say().result(input=20, output=90)
    assert (alarms(run.snapshot()), run.spent()) == ({}, (30, 91, 1))


@pytest.mark.parametrize(("second", "expected"), [((20, 90), (20, 90, 0)), ((10, 70), (20, 120, 0))])
def test_totals_are_added_only_where_they_cannot_include_the_earlier_run(second, expected):
    assert ClaudeRun().init().say().result().init("2").say().result(*second).spent() == expected


@pytest.mark.parametrize("spelling", ["small[1m]", "eu.vendor.small-v1:0"])
def test_a_model_that_the_totals_spell_otherwise_counts_once(spelling):
    assert ClaudeRun().init().say().result(model=spelling).spent() == (10, 50, 0)


def test_partial_messages_give_the_output_before_the_end():
    run = ClaudeRun().init().add("stream_event", event={"type": "message_start", "message": {"id": "m0"}})
    run.call("a").add("stream_event", event={"type": "message_delta", "usage": {"output_tokens": 40}})
    assert run.spent() == (10, 40, 0)
    assert run.returned("a").say().result(input=20).spent() == (20, 50, 0)


def test_the_wait_for_a_background_subagent_is_no_silent_model():
    run = ClaudeRun().init().launch("a").say()
    for step in "bcdefg":
        run.call(step, parent_tool_use_id="a", agent_id="kid", after=100)
        run.returned(step, step, parent_tool_use_id="a", agent_id="kid")
    snapshot = run.snapshot()
    assert (codes(snapshot), snapshot.activity.state) == (set(), "background_running")
    run.add("system", subtype="task_notification", task_id="kid", tool_use_id="a", status="completed")
    run.init().call("h").returned("h").result().result(is_error=True, terminal_reason="max_turns")
    assert [turn.how for turn in run.log().head.turns] == ["completed", "failed"]


def test_a_subagent_lives_while_its_own_subagent_works():
    run = ClaudeRun().init().call("a", "Agent").call("b", "Agent", parent_tool_use_id="a")
    for step in "cdefg":
        run.call(step, parent_tool_use_id="b", after=100).returned(step, step, parent_tool_use_id="b")
    assert codes(run.snapshot()) == set()
    assert set(alarms(run.call("h", parent_tool_use_id="b").snapshot(silence=400))) == {"tool_stalled"}


def test_plain_text_is_skipped_but_a_broken_record_is_damage():
    first, *rest = joined(*ClaudeRun().init().say().result().lines).splitlines(keepends=True)
    noise = b'Warning: no stdin\nAPI Error: 529 {"type":"error"}\n{\n  code: 1\n}\n42\n'
    assert read(noise + first + noise + b"".join(rest) + noise).receipt()["status"] == "valid"
    assert read(first + rest[0][:40] + b"\n" + rest[1]).receipt()["status"] == "degraded"


STARTED = ({"type": "thread.started", "thread_id": "t1"}, {"type": "turn.started"})
ANSWERED = {"type": "item.completed", "item": {"id": "z", "type": "agent_message", "text": "Done."}}


def completed(input=10):
    return {"type": "turn.completed", "usage": {"input_tokens": input, "output_tokens": 1}}


def item(id, **fields):
    return [
        {"type": f"item.{phase}", "item": {"id": str(id), **fields}} for phase in ("started", "completed")
    ]


def command(id, written, output="", exit_code=0):
    return item(id, type="command_execution", command=written, aggregated_output=output, exit_code=exit_code)


def codex_at(*records, as_of=BEGAN):
    return read(joined(*records)).snapshot(View(Instant(as_of), live=True))


def test_edits_of_one_file_are_no_loop():
    edits = [
        e for n in range(40) for e in item(n, type="file_change", changes=[{"path": "a", "kind": "update"}])
    ]
    assert codes(codex_at(*STARTED, *edits, ANSWERED, completed())) == set()


def test_a_command_that_was_left_running_hides_no_loop():
    tries = [event for n in range(6) for event in command(n, "bash -lc 'make'", "boom", 2)]
    snapshot = codex_at(*STARTED, command("server", "bash -lc 'npm start'")[0], *tries)
    assert (set(alarms(snapshot)), snapshot.activity.state) == ({"tool_loop"}, "model_running")


def test_a_new_run_in_an_open_turn_means_that_the_last_one_died():
    assert set(alarms(codex_at(*STARTED, command(0, "ls")[0], *STARTED))) == {"exited_mid_turn"}


def test_many_short_runs_without_times_are_no_spin():
    runs = [event for n in range(1, 30) for event in (*STARTED, ANSWERED, completed(10 * n))]
    snapshot = codex_at(*runs)
    assert (codes(snapshot), snapshot.activity.tokens) == (set(), 291)


def test_a_saved_file_has_no_age_and_no_stall():
    retry = {"type": "error", "message": "Reconnecting... 1/5"}
    snapshot = codex_at(*STARTED, retry, command(0, "sleep 1")[0], as_of=2 * BEGAN)
    assert (alarms(snapshot), snapshot.outlook, snapshot.cause.code) == ({}, "cannot_tell", "end_missing")
    assert (snapshot.last_seen, snapshot.activity.since) == (None, None)
    assert not any(":" in f.message for f in snapshot.findings if f.code == "model_retries")


def test_what_was_there_before_we_looked_gets_no_time_from_what_came_later():
    log = named("codex-headless").open(Options())
    log.feed(joined(*STARTED))
    log.feed(joined(ANSWERED, completed()), BEGAN)
    row = log.table("turns", View(Instant(BEGAN))).row(0)
    assert [cell.text for cell in row.cells[:4]] == ["1", "-", "completed", "-"]
    assert (log.event(0).time, log.event(len(log.history) - 1).time) == (None, BEGAN)


@pytest.mark.parametrize("arrived", [BEGAN, None])
def test_silence_counts_from_the_last_arrival_or_the_first_look(arrived):
    log = named("codex-headless").open(Options())
    log.feed(joined(*STARTED, command(0, "make")[0]), arrived)
    early, late = (log.snapshot(View(Instant(BEGAN + s * SECOND), growing=True, live=True)) for s in (0, 301))
    assert (early.outlook, early.last_seen, set(alarms(late))) == ("working", arrived, {"stream_silent"})


@pytest.mark.parametrize(
    ("written", "shown", "output"),
    [
        ("/bin/bash -lc 'pytest -q'", "pytest -q", "PRINTED"),
        ("""/bin/zsh -lc "echo \\"it's\\" "'$HOME'""", """echo "it's" $HOME""", "PRINTED"),
        ("bash -lc 'cat .env'", "cat .env", ""),
        ("""bash -lc "cat > a <<'E'\nPRIVATE\nE\"""", "cat > a <<'E'\n…\nE", "PRINTED"),
    ],
)
def test_a_command_is_revealed_without_its_shell_or_a_file(written, shown, output):
    parser, line = named("codex-headless").parser(), joined(command(0, written, "PRINTED")[1])
    assert (parser.text_of(line, TextKind.CALL), parser.text_of(line, TextKind.OUTPUT)) == (shown, output)
