"""The harness's habits: who ends and begins a turn, its polls, its commands' endings, forks and texts."""

from itertools import count

import pytest

from diagtui_core.agent.parsing import TextKind
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.harness_logs import entry, header, plain
from tests.revealing import text_on, texts_of_calls
from tests.support import read


class Session:
    """A prompt has begun its first turn. Each event comes a second after the last."""

    def __init__(self, **of_header):
        self.data, self._numbers = plain(header() | of_header), count()
        self.begin()

    def event(self, kind, /, **data):
        self.number = next(self._numbers)
        self.data += plain(entry(self.number, kind, **data))
        return self

    def begin(self, kind="user", **more):
        return self.event("turn/start").event("user/message", source={"kind": kind, **more})

    def reply(self, *content):
        usage = {"inputTokens": 10, "outputTokens": 200}
        return self.event("assistant/message", message={"content": content}, usage=usage)

    def call(self, tool, /, **arguments):
        self.id = f"c{self.number}"
        return self.reply({"type": "tool-call"}).event(
            "tool/call", callId=self.id, name=tool, arguments=arguments
        )

    def result(self, text="PRIVATE", failed=False):
        message = {"source": {"callId": self.id}, "content": [{"text": text}], "isError": failed}
        return self.event("tool/result", message=message)

    def end(self, kind="completed", **more):
        return self.event("turn/end", reason={"kind": kind, **more})

    def finish(self):
        return self.reply({"type": "text", "text": "Done."}).end()

    def snapshot(self, later=10):
        log = read(self.data)
        return log.snapshot(View(Instant(log.head.last_time + later * SECOND)))

    def alarms(self, later=10):
        return {finding.code for finding in self.snapshot(later).findings if finding.severity != "info"}


@pytest.mark.parametrize(("cause", "told"), [("user", set()), ("disposed", {"turn_cancelled"})])
def test_only_a_person_s_abort_is_no_trouble(cause, told):
    assert Session().call("bash").end("aborted", reason={"kind": cause}).alarms() == told


@pytest.mark.parametrize(
    ("part", "told"),
    [
        ({"type": "reasoning", "text": "PRIVATE"}, {"empty_reply"}),
        ({"type": "text", "text": "</｜DSML｜function_calls>"}, {"turn_unfinished"}),
        ({"type": "text", "text": "Done."}, set()),
        ({"type": "tool-call"}, set()),
    ],
)
def test_a_turn_s_last_reply_needs_text_or_a_call(part, told):
    assert Session().reply(part).end().alarms() == told


@pytest.mark.parametrize(("source", "is_loop"), [("schedule", False), ("webhook", False), ("goal", True)])
def test_a_scheduled_turn_is_a_fresh_task(source, is_loop):
    session = Session().finish()
    for _ in range(9):
        session.begin(source).call("bash", command="curl health").result("up").finish()
    assert session.alarms() == ({"tool_loop"} if is_loop else set())


def test_each_pending_question_waits_for_its_own_answer():
    session = Session()
    asked = [session.call("ask_user_question", n=n).result('{"pending":true}').id for n in range(2)]
    session.finish()
    assert [session.begin("user-question-reply", callId=id).finish().alarms() for id in asked] == [
        {"waiting_for_answer"},
        set(),
    ]


def test_a_rejected_plan_is_no_failure():
    session = Session()
    for _ in range(9):
        session.call("exit_plan_mode", plan="# Plan").result("Error: The user chose to keep planning", True)
    assert (session.alarms(), session.snapshot().counts_by_key["errors"]) == (set(), 0)


def test_waiting_for_an_agent_is_a_poll_that_may_take_an_hour():
    session = Session()
    for _ in range(9):
        session.call("wait_agent").result('{"timedOut":true}')
    session.call("wait_agent", timeout_ms=1_800_000)
    assert [session.alarms(later) for later in (1700, 1900)] == [set(), {"tool_stalled"}]


@pytest.mark.parametrize(
    ("text", "ending", "last_check"),
    [
        ("ok", ("ok", None, ""), "passed"),
        ("1 failed\n[exit code: 1]", ("failed", 1, ""), "failed"),
        ("..\n[killed by signal: SIGKILL]", ("failed", None, "SIGKILL"), None),
        ("..\n[timed out after 60000ms]\n[killed by signal: SIGTERM]", ("failed", None, "timeout"), None),
    ],
)
@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_how_a_command_ended(shell, text, ending, last_check):
    session = Session().call(shell, command="pytest").result(text)
    call = read(session.data).head.calls.last
    assert (call.outcome, call.exit_code, call.code) == ending
    assert session.snapshot().activity.last_check == last_check


def test_a_check_that_moved_to_the_background_has_not_passed():
    session = Session().call("bash", command="pytest")
    session.event("job/registered", jobId="j", toolCall={"callId": session.id}).result("[still running]")
    assert session.snapshot().activity.last_check is None


def test_searches_that_find_nothing_are_no_streak():
    session = Session()
    for number in range(12):
        session.call("bash", command=f"git grep word{number}").result("(no output)\n[exit code: 1]")
    assert "failing_streak" not in session.alarms()


def test_a_fork_of_a_fork_owns_only_what_follows_its_last_marker():
    session = Session(isSeeded=True).finish().event("session/end-seed", inherited=True).begin()
    for _ in range(9):
        session.call("grep", pattern="same").result()
    session.finish().event("session/end-seed", inherited=True).begin().finish().event("session/end-seed")
    assert (session.alarms(), session.snapshot().activity.tokens) == (set(), 210)


def test_bookkeeping_does_not_hide_the_present():
    session = Session().finish()
    for kind in ("hook/invoked", "hook/result", "team/task", "workspace/changes") * 4:
        session.event(kind)
    assert session.snapshot().outlook == "idle"


def test_texts_are_commands_paths_and_output_and_never_a_file_s_contents():
    session = Session().call("bash", command="pytest").result("1 failed\n[exit code: 1]")
    session.call("read", file_path="a.py").result().call("bash", command="cat a.py").result()
    session.call("edit", file_path="a.py", old_string="PRIVATE").result("Error: no match\nPRIVATE", True)
    session.call("subagent", prompt="PRIVATE").result()
    session.call("ask_user_question", questions=[{"question": "Which?"}]).result()
    session.call("exit_plan_mode", plan="# Rates\nPRIVATE").result()
    session.call("run_code", code="tools.bash({command: 'make'})").result()
    session.finish().begin().end("error", error={"code": "AUTH", "message": "bad key"})
    data = session.event("session/title", title="Rates").event("working-directory/change", cwd="/a/shop").data
    assert texts_of_calls(data) == [
        ("pytest", "1 failed"),
        ("a.py", ""),
        ("cat a.py", ""),
        ("a.py", "Error: no match"),
        ("", ""),
        ("Which?", ""),
        ("# Rates", ""),
        ("make", ""),
    ]
    log, failure = read(data), session.snapshot().cause
    assert text_on(data, log.head.turns[0].answer_line, TextKind.ANSWER) == "Done."
    assert text_on(data, failure.error_line, TextKind.ERROR) == "bad key"
    assert (text_on(data, log.parser.info.title_line, TextKind.TITLE), log.parser.info.project) == (
        "Rates",
        "shop",
    )
