"""The shared rules, on work other than the recorded: stuck agents are caught, and healthy ones left alone."""

import pickle

import pytest

from diagtui_core.activity import Liveness
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role
from diagtui_core.agent.commands import purpose_of
from diagtui_core.agent.parsing import result_digest
from diagtui_core.agent.rules.recent_calls import RecentCalls
from diagtui_core.agent.usage import wasted
from diagtui_core.instants import SECOND
from tests.acting import Actor

edit, read, fresh = Actor.edit, Actor.read, Actor.run


def same(actor):
    actor.run("command", "output")


def red(actor):
    actor.run("test", "1 failed", failed=True)


def newly_red(actor):
    actor.run("test", failed=True)


def green(actor):
    actor.run("test", "ok")


def passing_check(actor):
    actor.run("suite", "ok", role=Role.CHECK)


def batch(size, **call):
    def step(actor):
        actor.answer()
        for key in [actor.begin(call.get("arguments"), Role.READ) for _ in range(size)]:
            actor.end(key, call.get("result"), call.get("failed", False))

    return step


HEALTHY = {
    "red, green, module after module": (10, *[red, edit] * 5, green, read),
    "seven different failures before each pass": (5, *[newly_red, edit] * 7, green),
    "edits that all answer alike": (200, edit),
    "a suite that stays green, edit after edit": (60, edit, passing_check),
    "paging": (200, read),
    "polling": (50, lambda actor: actor.run("poll", "nothing new", role=Role.WAIT)),
    "a command whose answer keeps changing": (50, lambda actor: actor.run("progress")),
    "a linter that stays quiet beside changing tests": (40, edit, lambda actor: actor.run("test"), same),
    "the same file read again between new commands": (40, lambda actor: actor.read("notes"), fresh, fresh),
    "missing files in one batch": (1, batch(12, result="no such file", failed=True)),
    "one call many times in one batch": (1, batch(12, arguments="file", result="text")),
    "three tries for each prompt": (10, same, same, same, Actor.finish, Actor.prompt),
}
STUCK = {
    "one call": ("tool_loop", 4, same),
    "a cycle of six": ("tool_loop", 4, *(lambda actor, n=n: actor.run(n, n) for n in range(1, 7))),
    "an error printed with exit 0, and edits between": ("tool_loop", 6, edit, same),
    "reading the same nine files round and round": (
        "tool_loop",
        3,
        *(lambda a, n=n: a.read(n) for n in range(1, 10)),
    ),
    "one call, with ever new commands between": ("tool_loop", 12, fresh, same),
    "a green suite with nothing between": ("tool_loop", 4, passing_check),
    "a failing check, with edits between": (
        "failing_streak",
        6,
        edit,
        lambda actor: actor.run("suite", "1 failed", True, Role.CHECK),
    ),
    "one failure, with edits between": ("failing_streak", 6, edit, red),
    "ever new failures of one command": ("failing_streak", 8, edit, fresh, newly_red),
    "one error from ever new commands": (
        "failing_streak",
        5,
        edit,
        lambda actor: actor.run(None, "denied", True),
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_no_alarm(name):
    assert Actor().repeat(*HEALTHY[name]).told() == []


@pytest.mark.parametrize("name", STUCK)
def test_a_rut_is_one_alarm_that_stays_open_until_the_agent_moves_on(name):
    code, times, *steps = STUCK[name]
    assert Actor().repeat(times - 1, *steps).told() == []
    actor = Actor().repeat(20, fresh)
    healthy_until = actor.line
    assert actor.repeat(times, *steps).told() == [code]
    assert actor.repeat(20, *steps).finish().told() == [code]
    assert (actor.verdict().outlook, actor.finding(code).line > healthy_until) == ("stopped", True)
    stuck_until = actor.line
    assert actor.prompt().run().told() == [f"{code} ✓"]
    assert stuck_until - 12 <= actor.finding(code).end_line <= stuck_until


def test_a_streak_ends_when_the_test_passes_and_each_spell_stays_on_record():
    actor = Actor().repeat(2, lambda actor: actor.repeat(9, edit, red).repeat(1, green).repeat(30, fresh))
    actor.repeat(7, edit, red)
    findings = [finding for finding in actor.verdict().findings if finding.code == "failing_streak"]
    assert [(finding.count, finding.resolved) for finding in findings] == [(7, False), (9, True), (9, True)]
    assert findings[0].message.startswith("run has failed 7 times since 0")
    assert findings[0].message.endswith(", with edits between.")


def test_a_long_look_around_between_failures_does_not_split_the_streak():
    actor = Actor().repeat(12, lambda actor: actor.repeat(9, read), newly_red)
    assert (actor.told(), actor.finding("failing_streak").count) == (["failing_streak"], 12)


def test_a_refused_call_is_no_failure():
    actor = Actor()
    for _ in range(12):
        actor.answer().do(acts.CallEnded, actor.begin("command"), Outcome.DROPPED)
    assert actor.finish().verdict().findings == ()


def test_a_script_is_judged_by_its_own_calls():
    actor = Actor().answer()
    script = actor.begin(role=Role.SCRIPT)
    for _ in range(4):
        actor.end(actor.begin("command", inner=True), "output", failed=True)
    actor.end(script)
    assert (actor.told(), actor.state.spent.calls, actor.state.spent.failures) == (["tool_loop"], 1, 1)


def test_a_call_stalls_only_past_the_stall_time_and_its_own_timeout():
    plain, patient = Actor().answer(), Actor().answer()
    plain.begin()
    key = patient.begin(timeout=900 * SECOND)
    assert [plain.told(299), plain.told(300), patient.told(900), patient.told(906)] == [
        [],
        ["tool_stalled"],
    ] * 2
    assert plain.verdict(10).stale_at == plain.time + 300 * SECOND
    assert patient.end(key, after=901).told() == []


def test_a_stall_that_ended_stays_on_record_with_what_it_cost():
    actor = Actor().answer()
    actor.end(actor.begin(), after=400).do(acts.Retried, after=200).answer(after=300)
    assert actor.told() == ["tool_stalled ✓", "model_stalled ✓"]
    lost = wasted(actor.verdict().agent)
    assert (lost.tool_time, lost.model_time) == (400 * SECOND, 500 * SECOND)


@pytest.mark.parametrize(
    ("approval", "code"), [(True, "waiting_for_approval"), (False, "waiting_for_answer")]
)
def test_waiting_for_a_person_is_never_a_stall(approval, code):
    actor = Actor().answer()
    actor.do(acts.PersonAsked, key := actor.begin(), approval)
    assert (actor.told(9000), actor.verdict(9000).outlook) == ([code], "needs_you")
    actor.do(acts.PersonAnswered, key, after=9000)
    assert (actor.told(299), actor.told(300)) == ([], ["tool_stalled"])
    assert actor.end(key).state.spent.waiting_time == 9000 * SECOND


def test_the_night_between_a_death_and_a_resume_is_no_stall_and_no_work():
    actor = Actor().answer()
    actor.begin()
    actor.do(acts.Resumed, after=40_000).prompt()
    assert (actor.told(), actor.state.spent.time < 60 * SECOND) == (["exited_mid_turn"], True)
    assert actor.finish().told() == ["exited_mid_turn ✓"]


def test_a_live_stall_outranks_an_older_error():
    actor = Actor().finish(Ending.FAILED).prompt()
    assert (actor.verdict().outlook, actor.verdict(450).cause.code) == ("working", "model_stalled")


def test_a_failure_that_may_be_tried_again_is_not_reported_at_once():
    actor = Actor().do(acts.TurnEnded, Ending.FAILED, tentative=True, doubt=2 * SECOND, after=200)
    assert (actor.told(1), actor.told(2)) == ([], ["turn_failed"])
    assert actor.do(acts.Retried).told(250) == ["model_stalled"]


@pytest.mark.parametrize(
    ("turn", "output", "needed"),
    [
        (lambda actor: actor.do(acts.TurnStarted), 5, 6),
        (lambda actor: actor.prompt(after=0.1), 5, 18),
        (lambda actor: actor.prompt(after=10), 5, None),
        (lambda actor: actor.do(acts.TurnStarted), 900, 6),
    ],
)
def test_empty_turns_are_a_spin_unless_a_person_is_chatting(turn, output, needed):
    actor, alarms = Actor().finish(), []
    for _ in range(40):
        alarms.append(turn(actor).finish(output=output).told())
    assert next((n for n, told in enumerate(alarms, 1) if told), None) == needed
    assert turn(actor).run().told() == (["turn_spin ✓"] if needed else [])


def test_compactions_are_a_loop_only_with_little_work_between():
    def compact(actor):
        actor.do(acts.Compacted)

    assert Actor().repeat(9, compact, *[read] * 6).told() == []
    assert Actor().repeat(9, compact, Actor.finish, Actor.prompt).told() == []
    actor = Actor().repeat(3, compact, read)
    assert (actor.told(), actor.repeat(6, read).told()) == (["compaction_loop"], ["compaction_loop ✓"])


def test_a_wrong_time_hides_no_later_stall_and_is_no_alarm_in_a_log():
    actor = Actor().run().do(acts.TokensUsed, acts.Tokens(1, 1, 1), after=10**8).answer(after=2 - 10**8)
    assert (actor.told(), actor.finding("clock_ahead").severity) == ([], "info")
    assert actor.answer(after=-3600).told(450) == ["model_stalled"]


def test_memory_does_not_grow_with_the_number_of_acts():
    def night(actor):
        actor.repeat(9, edit, red).repeat(1, green).repeat(4, same).repeat(40, lambda a: a.run(failed=True))
        actor.answer(after=400).finish(Ending.FAILED).prompt().finish().prompt()
        actor.state.forget()

    actor = Actor()
    sizes = [
        len(pickle.dumps((a.state.memory(RecentCalls), a.state.episodes)))
        for a in (actor.repeat(n, night) for n in (40, 160))
    ]
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize("padding", [b"", b"line 12 of a long trace\\n" * 500], ids=["short", "long"])
def test_results_are_compared_without_timings_but_with_counts(padding):
    def digest(address, count, took, at):
        return result_digest(b"<f at %b> " % address + padding + b"%b failed in %b at %b" % (count, took, at))

    first = digest(b"0x7fab12", b"3", b"0.9s", b"09:59:01")
    assert first == digest(b"0x55c0ffee", b"3", b"12.04s", b"10:00:17")
    assert first != digest(b"0x7fab12", b"2", b"0.9s", b"09:59:01")


def test_a_shell_command_may_be_a_poll_a_read_or_a_check():
    roles = {
        "sleep 30; tail job.log": Role.WAIT,
        "cd src && sed -n 1,80p a.py": Role.READ,
        "cat > a.py <<EOF": Role.RUN,
        "pytest tests/test_sleep.py": Role.CHECK,
        "cd web && npm run lint:css && npx tsc 2>&1": Role.CHECK,
        ".venv/bin/python -m pytest": Role.CHECK,
        "pytest | tail": Role.PIPED_CHECK,
        "make || true": Role.PIPED_CHECK,
        "makepkg": Role.RUN,
        "python reproduce.py": Role.RUN,
    }
    assert {command: purpose_of(command).role for command in roles} == roles


@pytest.mark.parametrize(("failed", "told"), [(True, ["failing_streak"]), (False, [])])
def test_a_call_that_yields_is_judged_by_how_its_work_ends(failed, told):
    actor = Actor()
    for attempt in range(10):
        key = actor.edit().answer().begin("slow test")
        actor.do(acts.CallEnded, key, Outcome.YIELDED)
        actor.run("poll", "nothing new", role=Role.WAIT).end(key, attempt, failed)
    assert actor.told() == told


def test_a_background_job_is_work_only_while_something_shows_that_it_may_run():
    actor = Actor().run().do(acts.JobStarted, 1).finish()
    verdicts = (actor.verdict(299), actor.verdict(9000, writer=Liveness.ALIVE), actor.verdict(300))
    assert [verdict.outlook for verdict in verdicts] == ["working", "working", "cannot_tell"]
    assert (actor.told(9000), actor.do(acts.JobEnded, 1).verdict(9000).outlook) == ([], "idle")
