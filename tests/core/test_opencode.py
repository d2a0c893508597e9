"""OpenCode's habits beyond its recordings, in both layouts: endings, waits, subagents, money and texts."""

from datetime import UTC, datetime

import pytest

from diagtui_core.subjects.texts import LogTexts, Texts
from tests.opencode_logs import Talk, Writer
from tests.support import codes


@pytest.fixture(params=[True, False], ids=["events", "tables"])
def talk(request, tmp_path):
    writer = Writer(tmp_path / "opencode.db", events=request.param)
    yield Talk(writer)
    writer.sql.close()


def logged(talk, *messages, run="a"):
    log = talk.writer.path.parent / "log/opencode.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("a") as file:
        for message in messages:
            talk.time += 10
            time = datetime.fromtimestamp(talk.time / 1000, UTC).isoformat()
            print(f"timestamp={time} level=INFO run={run} message={message}", file=file)


ATTEMPT, FAILURE = (
    f"{word} modelID=m session.id=ses_one small=false" for word in ("stream", '"stream error"')
)


@pytest.mark.parametrize(
    ("said", "end", "alarms"),
    [
        ("Done.", {}, set()),
        (" ", {}, {"empty_reply"}),
        ("<invoke>x</invoke>", {}, {"turn_unfinished"}),
        ("Half", {"finish": "length"}, {"turn_cut_short"}),
        ("No", {"finish": "content-filter"}, {"turn_failed"}),
        ("", {"finish": None, "error": {"name": "ProviderAuthError"}}, {"turn_failed"}),
        ("", {"finish": None, "error": {"name": "MessageAbortedError"}}, set()),
    ],
)
def test_how_a_turn_ends(talk, said, end, alarms):
    assert talk.ask().say(said).end(**end).alarms(later=900) == alarms
    assert talk.snapshot().activity.state == "idle"


def test_words_typed_in_mid_turn_are_no_kill_and_no_new_turn(talk):
    talk.ask().call("bash", command="make").update(metadata={"output": ""}).prompt()
    assert (talk.alarms(), talk.snapshot().activity.tool) == (set(), "bash")
    talk.update(status="completed", metadata={"exit": 0}).end("tool-calls").ask().say("Done.").end()
    assert (talk.alarms(), dict(talk.snapshot().counts)["turns"]) == (set(), 1)


def test_a_prompt_that_queued_behind_a_cancelled_turn_is_no_silent_model(talk):
    assert talk.ask().prompt().end(None, error={"name": "MessageAbortedError"}).alarms(later=900) == set()


def test_a_notice_and_a_person_s_own_command_leave_no_turn_open(talk):
    talk.ask().say("Done.").end().prompt(ignored=True).prompt(synthetic=True).ask()
    talk.call("bash", command="ls").update(status="completed", metadata={"exit": 0}).end(None)
    assert (talk.alarms(later=900), talk.snapshot().activity.state) == (set(), "idle")


def test_an_overflow_that_is_compacted_away_is_no_failure(talk):
    talk.ask().end(None, error={"name": "ContextOverflowError"}).prompt("compaction", auto=True)
    talk.ask(summary=True).say("PRIVATE").end().prompt(synthetic=True).ask().say("Done.").end()
    assert (talk.alarms(), dict(talk.snapshot().counts)["turns"]) == (set(), 1)


def test_compactions_that_make_no_room_are_a_loop(talk):
    for _ in range(6):
        talk.ask().say("On it.").end().prompt("compaction", auto=True)
        talk.ask(summary=True).say("PRIVATE").end().prompt(synthetic=True)
    assert "compaction_loop" in talk.alarms()


def test_a_question_waits_for_its_answer_and_can_be_revealed(talk):
    snapshot = talk.ask().call("question", questions=[{"question": "Which?"}]).snapshot(later=900)
    assert codes(snapshot) == {"waiting_for_answer"}
    assert Texts(talk.subject(), talk.view()).open_call(snapshot.activity).call == "Which?"
    assert (
        talk.update(status="error", error="The user dismissed this question").end("tool-calls").alarms(900)
        == set()
    )


def test_a_command_that_never_started_probably_waits_and_one_that_prints_is_alive(talk):
    assert talk.ask().call("bash", command="make").alarms(later=600) == {"waiting_for_approval"}
    for chunk in range(9):
        talk.time += 100_000
        talk.update(metadata={"output": "." * chunk})
    assert (talk.alarms(), talk.alarms(later=600)) == (set(), {"tool_stalled"})


@pytest.mark.parametrize(
    ("permission", "run", "alarms"),
    [("webfetch", "a", {"waiting_for_approval"}), ("bash", "a", set()), ("webfetch", "b", set())],
)
def test_a_logged_request_for_approval_is_only_its_own_call_s(talk, permission, run, alarms):
    logged(talk.ask(), ATTEMPT)
    logged(
        talk.call("webfetch", url="x"), f'asking id=per_1 permission={permission} patterns="PRIVATE"', run=run
    )
    assert talk.alarms() == alarms


def test_a_call_that_ends_late_does_not_put_off_the_alarm_for_one_beside_it(talk):
    talk.ask().call("lookup").call("bash", command="make", timeout=900_000).time += 280_000
    assert talk.update(status="completed", metadata={"exit": 0}).alarms(later=60) == {"tool_stalled"}


@pytest.mark.parametrize(("before", "alarms"), [(200, {"exited_mid_turn"}), (60_000, set())])
def test_an_abort_just_after_its_process_began_to_close_is_no_interrupt(talk, before, alarms):
    logged(talk.ask(), ATTEMPT, '"disposing instance" directory=/work/shop')
    talk.time += before
    assert talk.end(None, error={"name": "MessageAbortedError"}).alarms() == alarms


@pytest.mark.parametrize(
    ("headless", "after", "alarms"), [(True, 0, {"turn_cancelled"}), (True, 9000, set()), (False, 0, set())]
)
def test_a_refusal_that_no_person_gave_is_an_alarm(talk, headless, after, alarms):
    rules = '[{"permission":"question","pattern":"*","action":"deny"}]'
    talk.writer.sql.execute("UPDATE session SET permission = ?", [rules if headless else None])
    talk.ask().call("bash", command="rm -r build").time += after
    talk.update(status="error", error="The user rejected permission to use this specific tool call.")
    assert talk.end("tool-calls").alarms() == alarms


def test_only_an_error_that_is_tried_again_is_a_retry(talk):
    logged(talk.ask(), ATTEMPT, FAILURE.replace("false", "true"), ATTEMPT, FAILURE)
    assert codes(talk.snapshot()) == set()
    logged(talk, ATTEMPT, FAILURE)
    assert [(f.code, f.count) for f in talk.snapshot().findings] == [("model_retries", 2)]


def test_a_nested_subagent_s_trouble_and_tokens_are_its_top_s(talk):
    child = Talk(talk.ask().call("task").writer, "ses_two", talk.time, parentID="ses_one").ask().call("task")
    last = Talk(talk.writer, "ses_three", child.time, parentID="ses_two")
    for _ in range(8):
        last.run("./deploy", "refused", 7)
    snapshot = talk.subject().snapshot(last.view())
    assert [f.subagent for f in snapshot.findings if f.code == "tool_loop"] == ["ses_three"]
    assert snapshot.activity.tokens == 8 * 249


def test_names_and_texts_are_read_back_and_no_file_is_shown(talk):
    talk.run("cat secret.txt", "PRIVATE", 1).run("pytest", "1 failed", 1).ask().say("It fails.").end()
    subject, snapshot = talk.subject(), talk.snapshot()
    texts, log = Texts(subject, talk.view()), subject.main.evidence
    assert (snapshot.project, texts.title("ses_one")) == ("shop", "Mend the till")
    assert texts.last_answer(snapshot.activity) == "It fails."
    assert texts.last_check(snapshot.activity) == ("pytest", "1 failed")
    first = log.head.calls.requested()[0].place
    assert LogTexts(subject.main, talk.view()).excerpt(first) == ("cat secret.txt", "")


def test_a_record_of_the_newer_interface_is_not_taken_for_rest(tmp_path):
    talk = Talk(Writer(tmp_path / "a.db")).ask().say("Done.").end()
    for _ in range(12):
        talk.writer.write(talk.id, "session.next.step.1", {"text": "PRIVATE"})
    assert talk.snapshot().outlook == "cannot_tell"
    talk.writer.sql.close()
