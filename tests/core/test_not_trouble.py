"""What is no alarm: a person's own doing, schedules, slow models, signs of life and likely prompts."""

import pytest

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role, Tokens
from diagtui_core.agent.family import Moment
from diagtui_core.agent.usage import usage_of
from diagtui_core.instants import SECOND
from tests.acting import Actor


def interrupt(actor):
    return actor.do(acts.TurnEnded, Ending.CANCELLED, by_person=True)


def test_a_person_s_interrupt_leaves_the_agent_idle():
    actor = interrupt(Actor().run())
    assessment = actor.verdict(9_000)
    assert (assessment.outlook, assessment.activity.interrupted, actor.told()) == ("idle", True, [])
    assert actor.finding("turn_cancelled").message == "A person interrupted turn 1."


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (lambda actor: actor.run("status", "same"), "tool_loop"),
        (lambda actor: actor.edit().run("test", "1 failed", failed=True), "failing_streak"),
        (lambda actor: actor.finish().do(acts.TurnStarted), "turn_spin"),
        (lambda actor: actor.do(acts.Compacted), "compaction_loop"),
    ],
)
def test_a_person_who_interrupts_a_loop_has_ended_it(step, code):
    actor = Actor().repeat(9, step)
    assert actor.told() == [code]
    assert (interrupt(actor).told(), actor.verdict().outlook) == ([f"{code} ✓"], "idle")


def test_a_program_s_abort_stays_a_warning_beside_a_person_s():
    actor = interrupt(Actor().do(acts.TurnEnded, Ending.CANCELLED).prompt())
    assert (actor.told(), actor.verdict().outlook) == (["turn_cancelled"], "stopped")


def test_a_failure_is_over_once_a_later_turn_has_worked_although_it_was_interrupted():
    failed = Actor().finish(Ending.FAILED).prompt()
    assert interrupt(failed.run()).told() == ["turn_failed ✓"]
    assert interrupt(Actor().finish(Ending.FAILED).prompt()).told() == ["turn_failed"]


def test_a_parent_may_interrupt_its_subagent():
    child = Actor().run().do(acts.TurnEnded, Ending.CANCELLED).as_subagent()
    assert [f.severity for f in Actor().verdict(subagents=(child,)).findings] == ["info"]


@pytest.mark.parametrize("work", [lambda actor: actor.run("status", "fine"), lambda actor: actor])
def test_a_scheduled_turn_is_a_fresh_task(work):
    def turns(*opening):
        actor = Actor().finish()
        for _ in range(20):
            for kind in opening:
                actor.do(kind, after=0)
            work(actor).finish()
        return actor.told()

    assert turns(acts.TurnStarted, acts.Scheduled) == []
    assert turns(acts.TurnStarted) != []


def test_a_loop_within_one_scheduled_turn_is_still_a_loop():
    actor = Actor().finish().do(acts.TurnStarted).do(acts.Scheduled)
    assert actor.repeat(4, lambda actor: actor.run("status", "fine")).told() == ["tool_loop"]


def test_a_slow_model_is_info_until_one_and_a_half_stall_times():
    actor = Actor()
    assert (actor.told(449), actor.verdict(449).outlook) == ([], "working")
    assert actor.finding("model_stalled", 300).severity == "info"
    assert actor.verdict(300).stale_at == actor.time + 450 * SECOND
    assert (actor.told(450), actor.verdict(450).outlook) == (["model_stalled"], "stuck")


def test_a_stall_that_is_over_keeps_the_severity_that_it_reached():
    actor = Actor().answer(after=449).answer(after=450).repeat(20, lambda actor: actor.answer(after=310))
    assert actor.told() == ["model_stalled ✓"]


def test_progress_of_a_subagent_without_a_log_is_life_and_its_tokens_count():
    actor = Actor().answer()
    key = actor.begin(role=Role.DELEGATE)
    for _ in range(5):
        actor.do(acts.Progressed, after=200)
    assert actor.told(299) == []
    assert actor.told(300) == ["tool_stalled"]
    actor.do(acts.InChild, "helper", acts.TokensUsed(actor.time, actor.line, Tokens(7, 0, 0))).end(key)
    assert (actor.state.inline.states["helper"].spent.input, actor.state.spent.input) == (7, 10)


def test_a_subagent_at_work_is_life_for_a_tool_of_any_name_but_not_for_a_command():
    def told(role):
        actor, child = Actor().answer(), Actor().run()
        actor.begin(role=role)
        child.time += 1_000 * SECOND
        child.run()
        found = actor.verdict(1_010, subagents=(child.as_subagent(),)).findings
        return [f.code for f in found if not f.subagent]

    assert (told(Role.OTHER), told(Role.RUN)) == ([], ["tool_stalled"])


def prompt_for(role=Role.EDIT, within=10):
    actor = Actor().answer()
    return actor, actor.begin(role=role, gated=True, returns_within=within * SECOND)


def test_a_call_that_never_seems_to_start_probably_needs_a_person():
    actor, _key = prompt_for()
    assert actor.told(69) == []
    assessment = actor.verdict(9_000)
    assert (actor.told(70), actor.told(9_000)) == (["waiting_for_approval"],) * 2
    assert (assessment.outlook, assessment.activity.probably_waits) == ("needs_you", True)
    assert "probably" in assessment.cause.message


def test_the_process_s_own_word_outranks_that_guess():
    actor, _key = prompt_for()
    assert actor.verdict(100, busy=True).outlook == "working"
    assert actor.verdict(400, busy=True).cause.code == "tool_stalled"
    assert "probably" not in actor.verdict(400, awaits_approval=True).cause.message


def test_a_call_that_waits_behind_a_running_one_is_no_prompt():
    actor, _key = prompt_for()
    actor.begin()
    assert actor.told(400) == ["tool_stalled"]


@pytest.mark.parametrize("outcome", [Outcome.OK, Outcome.DROPPED])
def test_the_time_at_a_likely_prompt_was_waiting(outcome):
    actor, key = prompt_for()
    during = usage_of([actor.verdict(500).agent], Moment(actor.time + 500 * SECOND)).totals.spent
    after = actor.do(acts.CallEnded, key, outcome, after=900).state.spent
    assert (during.waiting_time, during.tool_time) == (500 * SECOND, 0)
    assert (after.waiting_time, after.tool_time, actor.told()) == (900 * SECOND, 0, [])


def test_a_call_that_returns_in_its_time_or_was_not_asked_about_was_no_prompt():
    actor, key = prompt_for(Role.RUN, within=120)
    assert actor.end(key, after=100).state.spent.waiting_time == 0
    actor, key = prompt_for()
    assert actor.end(key, after=100, unasked=True).state.spent.waiting_time == 0
