"""Agents that stop without a word, or spend without a result. Each rule has its healthy twin."""

import pytest

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role, Tokens
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import ends_in_call_markup, result_digest
from diagtui_core.agent.usage import wasted
from diagtui_core.instants import SECOND
from tests.acting import Actor


@pytest.mark.parametrize(
    ("how", "code", "found", "words"),
    [
        (Ending.KILLED, acts.CLOSED, "exited_mid_turn", "was closed in the midst of turn 1"),
        (Ending.EMPTY, "", "empty_reply", "ended with no reply"),
        (Ending.UNFINISHED, acts.CALL_AS_TEXT, "turn_unfinished", "wrote a call as plain text"),
    ],
)
def test_a_silent_stop_is_stopped_until_a_turn_completes(how, code, found, words):
    actor = Actor().run().do(acts.TurnEnded, how, code)
    assert (actor.told(), actor.verdict().outlook) == ([found], "stopped")
    assert words in actor.finding(found).message
    assert actor.prompt().finish().told() == [f"{found} ✓"]


@pytest.mark.parametrize(
    ("reply", "is_call"),
    [
        ('Now.\n<invoke name="Bash">\n<parameter name="command">ls</parameter>\n</invoke>\n', True),
        ('<tool_call>{"name": "ls"}</tool_call>', True),
        ("It looks like this:\n```xml\n<invoke></invoke>\n```", False),
        ("```\n<invoke></invoke>", False),
        ("The </invoke> tag closes it.", False),
        ("Here is the page: <html></html>", False),
    ],
)
def test_a_call_written_as_text(reply, is_call):
    assert ends_in_call_markup(reply) is is_call


def sleeping(seconds):
    actor = Actor().run()
    return actor.do(acts.WakeupSet, 1, actor.time + (seconds + 1) * SECOND).finish()


def test_a_wakeup_is_missed_once_it_is_overdue_by_the_stall_time():
    actor = sleeping(1_000)
    assert (actor.told(1_298), actor.told(1_299)) == ([], ["wakeup_missed"])
    assert actor.verdict(1_299).outlook == "stopped"
    assert actor.prompt(after=5_000).finish().told(9_000) == ["wakeup_missed ✓"]


def test_a_notice_that_begins_no_turn_is_a_missed_wakeup():
    actor = Actor().finish()
    actor.do(acts.WakeupSet, 1, actor.time + 50 * SECOND, after=50)
    assert "notice" in actor.finding("wakeup_missed", 300).message


@pytest.mark.parametrize(
    "then",
    [
        lambda actor: actor.do(acts.TurnStarted, after=990).do(acts.Scheduled).finish(),
        lambda actor: actor.do(acts.WakeupCleared, 1),
        lambda actor: actor.do(acts.Closed),
        lambda actor: actor.prompt().finish(),
    ],
)
def test_a_wakeup_that_came_or_was_called_off_is_not_missed(then):
    assert then(sleeping(1_000)).told(9_000) == []


def test_a_subagent_s_failure_stays_open_until_its_parent_does_further_work():
    child = (Actor().finish(Ending.FAILED).as_subagent(),)
    parent = Actor().do(acts.Progressed, after=20).finish()
    assessment = parent.verdict(subagents=child)
    assert (assessment.outlook, assessment.cause.code) == ("stopped", "turn_failed")
    parent.do(acts.TurnStarted).run(role=Role.WAIT_FOR_AGENT).finish()
    assert parent.verdict(subagents=child).outlook == "stopped"
    assert parent.do(acts.TurnStarted).run().finish().verdict(subagents=child).outlook == "idle"


def goal_turns(count, work, after=0.1):
    actor = Actor().finish()
    return actor.repeat(count, lambda actor: work(actor.do(acts.TurnStarted, after=after)).finish(output=900))


def test_turns_that_only_talk_are_a_spin_however_much_they_say():
    assert goal_turns(6, lambda actor: actor).told() == ["turn_spin"]
    assert goal_turns(5, lambda actor: actor).told() == []
    assert goal_turns(20, lambda actor: actor, after=900).told() == []


def test_turns_that_say_nothing_at_all_are_a_spin_too():
    actor = Actor().finish().repeat(6, lambda actor: actor.do(acts.TurnStarted).finish(Ending.EMPTY))
    assert actor.verdict().cause.code == "turn_spin"


def look(actor, result):
    key = actor.answer().begin("goal", Role.OTHER)
    return actor.do(acts.CallEnded, key, Outcome.OK, result_digest(result, Role.OTHER))


def test_turns_that_only_take_one_unchanging_look_are_a_spin():
    assert goal_turns(7, lambda a: look(a, b"active, used %d" % a.line)).told() == ["turn_spin"]
    assert goal_turns(20, lambda a: look(a, b"task " + b"x" * a.line)).told() == []
    assert "turn_spin" not in goal_turns(20, lambda a: look(a, b"active %d" % a.line).edit()).told()


def test_edits_that_keep_failing_to_apply_are_a_streak_but_not_those_of_one_reply():
    def tries(count):
        return Actor().repeat(count, lambda a: a.run(failed=True, role=Role.EDIT).read()).told()

    assert (tries(6), tries(7)) == ([], ["failing_streak"])
    actor = Actor().answer()
    for key in [actor.begin(role=Role.EDIT) for _ in range(9)]:
        actor.end(key, failed=True)
    assert actor.told() == []


def write(actor, file=1):
    return actor.end(actor.answer().begin(role=Role.EDIT, target=file))


def test_one_file_written_whole_again_and_again_is_rework():
    actor = Actor().repeat(8, write, Actor.run)
    assert (actor.told(), actor.verdict().outlook) == (["rework"], "working")
    assert actor.repeat(12, Actor.run).told() == ["rework ✓"]
    assert Actor().repeat(7, write).told() == []
    assert Actor().repeat(30, lambda actor: write(actor, actor.line)).told() == []
    assert Actor().repeat(20, write, *[Actor.run] * 4).told() == []


def poll(actor, result="nothing", seconds=1, context=150_000, role=Role.WAIT):
    actor.do(acts.ModelAnswered, "model", Tokens(100, context, 20))
    return actor.end(actor.begin("job", role), result, after=seconds)


def test_quick_polls_without_output_burn_tokens():
    actor = Actor().repeat(31, poll)
    assessment = actor.verdict()
    assert (actor.told(), assessment.outlook, assessment.cause.count) == (["token_burn"], "working", 30)
    assert f"{assessment.activity.tokens_in_trouble:,} tokens" in assessment.cause.message
    assert actor.run().told() == ["token_burn ✓"]


@pytest.mark.parametrize(
    "healthy",
    [lambda a: poll(a, result=a.line), lambda a: poll(a, seconds=60), lambda a: poll(a, context=5_000)],
)
def test_polls_that_bring_output_take_their_time_or_cost_little_do_not(healthy):
    assert Actor().repeat(80, healthy).told() == []


def request(actor, *, anew, after=20):
    tokens = Tokens(190_000, 10_000, 50, written=190_000) if anew else Tokens(500, 199_500, 50, written=500)
    return actor.end(actor.do(acts.ModelAnswered, "model", tokens, after=after).begin())


def test_a_cache_that_is_written_anew_again_and_again_burns_tokens():
    actor = Actor().repeat(7, lambda a: request(a, anew=False), lambda a: request(a, anew=True))
    assert (actor.told(), actor.verdict().activity.tokens_in_trouble) == (["token_burn"], 7 * 200_050)
    assert (
        "7 requests wrote the cache anew, which took 1,400,350 tokens" in actor.finding("token_burn").message
    )
    assert Actor().repeat(20, lambda a: request(a, anew=True, after=290)).told() == []


def test_waits_for_subagents_that_have_ended_burn_tokens():
    def waiting():
        return Actor().repeat(14, lambda a: poll(a, seconds=30, role=Role.WAIT_FOR_AGENT))

    assessment = waiting().verdict(subagents=(Actor().finish().as_subagent(),))
    assert (assessment.cause.code, assessment.cause.count) == ("token_burn", 14)
    assert wasted(assessment.agent).tokens == 13 * 150_120
    busy = Actor().repeat(200, Actor.run).as_subagent()
    assert waiting().verdict(subagents=(busy,)).cause is None


def test_such_waits_stay_on_record_when_a_later_subagent_is_waited_for():
    def wait(actor):
        poll(actor, seconds=30, role=Role.WAIT_FOR_AGENT)

    actor, later = Actor().repeat(14, wait).run(role=Role.DELEGATE), Actor()
    later.state.first_time = actor.time
    subagents = (Actor().finish().as_subagent(), later.as_subagent("later"))
    findings = actor.repeat(12, wait).verdict(subagents=subagents).findings
    assert [(f.count, f.resolved) for f in findings if f.code == "token_burn"] == [(14, True)]


def test_subagents_that_only_delegate_burn_tokens_unless_work_is_done_below_them():
    def chain(leaf):
        below = leaf.as_subagent()
        for depth in range(6):
            actor = Actor().answer()
            actor.begin(role=Role.DELEGATE)
            below = actor.as_subagent(f"level-{depth}", (below,))
        return Actor().verdict(subagents=(below,))

    assert (chain(Actor()).cause.code, chain(Actor()).activity.tokens_in_trouble) == ("token_burn", 6 * 310)
    assert chain(Actor().run()).cause is None


def test_a_small_fan_out_burns_tokens_but_one_level_of_coordinators_does_not():
    def level(*widths):
        if not widths:
            return ()
        actors = [Actor().answer() for _ in range(widths[0])]
        for actor in actors * bool(widths[1:]):
            actor.begin(role=Role.DELEGATE)
        return tuple(actor.as_subagent(subagents=level(*widths[1:])) for actor in actors)

    assert Actor().verdict(subagents=level(1, 3, 3)).cause.code == "token_burn"
    assert Actor().verdict(subagents=level(8, 2)).cause is None


def test_a_broken_check_begins_at_its_first_failure():
    actor = Actor().check(True).edit().check(False)
    line = actor.line - 1
    assert actor.edit().check(False).finish().finding("check_broken").line == line


def test_a_turn_that_breaks_a_check_and_ends_is_a_warning_on_an_idle_agent():
    actor = Actor().check(True).edit().check(False).run().finish()
    assessment = actor.verdict()
    assert (actor.told(), assessment.outlook) == (["check_broken"], "idle")
    assert (assessment.activity.last_check, "pytest" in assessment.cause.message) == ("failed", True)
    assert actor.prompt().edit().check(True).told() == ["check_broken ✓"]


@pytest.mark.parametrize(
    ("work", "last_check"),
    [
        (lambda a: a.check(True).edit().check(False).check(True, "pytest -x"), "passed"),
        (lambda a: a.edit().check(False), "failed"),
        (lambda a: a.check(True).check(False), "failed"),
        (lambda a: a.check(True, "pytest a").edit().check(False, "pytest b"), "failed"),
        (lambda a: a.check(True).finish().prompt().edit().check(False), "failed"),
        (lambda a: a.check(True).edit().check(False).edit(), "stale"),
        (lambda a: a.check(True).edit(), "stale"),
        (lambda a: a.check(True).run(failed=True, role=Role.EDIT).run(), "passed"),
        (lambda a: a.check(True).check(None, "pytest | head"), None),
        (lambda a: a.edit().run(), None),
    ],
)
def test_the_last_check_is_a_fact_and_no_alarm(work, last_check):
    actor = work(Actor()).finish()
    assert (actor.told(), actor.verdict().activity.last_check) == ([], last_check)


@pytest.mark.parametrize(
    ("command", "role", "runner"),
    [
        ("cd api && TOKEN='a b' uv run python3 -m pytest -q tests/", Role.CHECK, "pytest"),
        ("pnpm --filter web run test:unit 2>&1", Role.CHECK, "pnpm test"),
        ("npm test && git commit -m 'a; b | c'", Role.CHECK, "npm test"),
        ("cargo test 2>&1 | tail -20", Role.PIPED_CHECK, "cargo test"),
        ("go vet ./...; echo done", Role.PIPED_CHECK, "go vet"),
        ("pytest || true", Role.PIPED_CHECK, "pytest"),
        ("make &", Role.PIPED_CHECK, "make"),
        ("git commit -m 'fix; pytest passes'", Role.RUN, ""),
        ("pip install pytest", Role.RUN, ""),
        ("pytest --version", Role.RUN, ""),
        ("cd a && sed -i.bak 's/a|b/c/' x.py", Role.EDIT, ""),
        ("sed -i s/a/b/ x.py && ./x.py", Role.RUN, ""),
        ("perl -Ilib t/a.t", Role.RUN, ""),
        ("pnpm vitest run", Role.CHECK, "vitest"),
        ("make clean", Role.RUN, ""),
        ("ruff format .", Role.RUN, ""),
        ("makepkg -s", Role.RUN, ""),
        ("python - <<EOF\npytest\nEOF", Role.RUN, ""),
        ("grep -r pytest .", Role.READ, ""),
    ],
)
def test_what_a_command_is_for(command, role, runner):
    assert (purpose_of(command).role, purpose_of(command).runner) == (role, runner)


def test_a_check_is_the_same_whatever_is_done_with_its_output():
    assert purpose_of("pytest a 2>&1 | tail -5").target == purpose_of("pytest a").target
    assert purpose_of("cd x && pytest a").target != purpose_of("pytest a").target
    assert purpose_of("cat > a.py <<EOF\n1").target == purpose_of("cat <<'E' > a.py\n2").target != 0


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        (rb"=== 1 failed, 9 passed in 0.2s ===", False),
        (rb"Tests: \u001b[32m12\u001b[39m passed, 0 failed", True),
        (rb"Ran 3 tests in 0.001s\n\nOK\n", True),
        (rb"Ran 3 tests\n\nFAILED (failures=1)", False),
        (rb"ok  \texample/a\t0.1s\nFAIL\texample/b", False),
        (rb"collecting ...", None),
    ],
)
def test_behind_a_pipe_only_the_runner_s_summary_tells(output, passed):
    assert check_passed(Role.PIPED_CHECK, output, failed=False) is passed


def test_a_check_that_was_killed_or_never_ran_tells_nothing():
    results = [check_passed(Role.CHECK, b"", failed=True, exit_code=code) for code in (1, 127, 137, None)]
    assert results == [False, None, None, None]


def test_a_tail_of_unknown_records_is_neither_health_nor_a_stall():
    def unknown(actor):
        actor.do(acts.UnknownRecord, after=0)

    for actor in (Actor().finish(), Actor()):
        assessment = actor.repeat(12, unknown).verdict(9_000)
        assert (assessment.outlook, assessment.cause.code, actor.told(9_000)) == (
            "cannot_tell",
            "records_unknown",
            [],
        )
    assert Actor().repeat(40, Actor.run, unknown).finish().repeat(4, unknown).verdict().outlook == "idle"
