"""The account of time and tokens, on generated work and on work whose cost can be counted by hand."""

import os
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagtui.cli.usage import usage_json
from diagtui_core.activity import Liveness, UsageTotals
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role, Tokens
from diagtui_core.agent.family import Agent, Moment, ProcessStatus
from diagtui_core.agent.figures import format_trouble
from diagtui_core.agent.reducer import apply, settled
from diagtui_core.agent.slices import TokensOverTime
from diagtui_core.agent.state import AgentState, Capabilities
from diagtui_core.agent.usage import usage_of
from diagtui_core.evidence import Thresholds
from diagtui_core.instants import SECOND
from diagtui_core.wording.text import amount
from tests.accounts import assert_adds_up
from tests.acting import Actor

MINUTE = 60 * SECOND
# What one of `Actor`'s answers costs.
REQUEST = 310
# `make fuzz` raises this.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "4"))
# No time at all, parts of a millisecond, stalls, and steps back both small and large.
PAUSES = (None, 0, 499, 1_999_999, 1_500_700, 400 * SECOND + 1, -30 * SECOND, -90 * SECOND)
PLAIN = (
    acts.TurnStarted,
    acts.Prompted,
    acts.ModelAsked,
    acts.Retried,
    acts.Compacted,
    acts.Resumed,
    acts.Ignored,
)


def passage(random, live):
    """A step with a call, or a few acts in no sensible order."""
    pick, key, flag = random.choice, random.randint(1, 3), random.random() < 0.3
    model, tokens = pick(("", "small", "large")), Tokens(*random.choices(range(200), k=3), pick((0, 1)))
    step = [
        (acts.ModelAnswered, model, pick((None, tokens, tokens))),
        (acts.CallRequested, key, pick("ab"), pick([*Role]), key, 0, random.random() < 0.2, live and flag),
        (acts.CallEnded, key, pick([*Outcome]), pick((1, 2))),
    ]
    others = [
        *((kind,) for kind in PLAIN),
        (acts.TurnEnded, pick([*Ending]), "", None, flag),
        (acts.TurnEnded, Ending.COMPLETED),
        (acts.TokensUsed, tokens, model),
        (acts.MetricsUpdated, model),
    ]
    if live:
        others += [
            (acts.PersonAsked, key, True, "", not flag),
            (acts.CallRunning, key),
            (acts.PersonAnswered, key),
        ]
    return step if random.random() < 0.3 else random.choices(step + others, k=random.randint(1, 5))


def generated(random):
    """Repeats make for loops, streaks and spins."""
    live, time = random.random() < 0.8, 10**15
    state = AgentState("", Capabilities(live=live), Thresholds(loop_rounds=2, spin_turns=2))
    for _ in range(random.choice((0, 2, 5, 40))):
        for kind, *values in passage(random, live) * random.choice((1, 1, 7)):
            time += (pause := random.choice(PAUSES)) or 0
            apply(state, kind(0 if pause is None else time, state.last_line + 1, *values))
    return state


@pytest.mark.parametrize("batch", range(ROUNDS))
def test_every_breakdown_adds_up_and_trouble_is_a_part_of_the_whole(batch):
    troubled = 0
    for random in map(Random, range(100 * batch, 100 * batch + 100)):
        states = [generated(random) for _ in range(random.randint(1, 3))]
        as_of = max(state.last_time for state in states) + random.choice((-MINUTE, 777, 20 * MINUTE))
        first, *others = (Agent(settled(state, as_of), f"agent-{n}") for n, state in enumerate(states))
        nested = Agent(first.state, first.name, subagents=tuple(others))
        usage = usage_of(random.choice(([nested], [first, *others])), Moment(as_of))
        assert_adds_up(usage_json(usage))
        for field, peak in usage.by_turn.peak._asdict().items():
            assert peak == max((getattr(turn.spent, field) for turn in usage.by_turn), default=0)
        troubled += usage.in_trouble.spent.tokens > 0
    assert troubled > 10


def usage(actor, later=0, **process):
    as_of = actor.time + later * SECOND
    agent = Agent(settled(actor.state, as_of), "actor", ProcessStatus(**process))
    return usage_of([agent], Moment(as_of, live=True))


def red(actor):
    actor.run("test", "1 failed", failed=True)


def hang(actor, arguments=None):
    actor.answer().end(actor.begin(arguments), arguments, after=400)


def healthy(actor):
    actor.repeat(10, Actor.run)


def test_a_loop_costs_all_from_its_first_call_to_its_last():
    actor = Actor().repeat(1, healthy).repeat(10, red)
    loop = UsageTotals(9, 90, 900, 1800, calls=10, failures=10, model_time=18 * SECOND, tool_time=10 * SECOND)
    assert usage(actor).in_trouble.spent == loop
    assert format_trouble(usage(actor)) == "2.8k tokens and 28 seconds since it went wrong"
    healthy(actor)
    assert usage(actor).in_trouble.spent == loop
    assert format_trouble(usage(actor)) == "2.8k tokens and 28 seconds went into trouble that is over"


def test_a_stall_that_follows_another_at_once_adds_to_it():
    actor = Actor().repeat(1, hang)
    assert usage(actor, later=299).in_trouble.spent == UsageTotals(tool_time=400 * SECOND)
    assert usage(actor, later=600).in_trouble.spent == UsageTotals(
        tool_time=400 * SECOND, model_time=10 * MINUTE
    )
    assert (
        format_trouble(usage(actor, later=600)) == "10 minutes since it went wrong again; 16 minutes in all"
    )


def test_retries_and_late_token_counts_do_not_shorten_a_stall():
    actor = (
        Actor().answer().do(acts.TokensUsed, Tokens(5, 0, 0)).do(acts.Retried, after=199).answer(after=300)
    )
    assert usage(actor).in_trouble.spent == UsageTotals(model_time=500 * SECOND)


@pytest.mark.parametrize("stalls", [5, 100])
def test_stalls_inside_a_loop_count_once_and_healthy_work_between_troubles_never(stalls):
    actor = Actor().repeat(1, hang, healthy).repeat(stalls, lambda actor: hang(actor, "same"))
    expected = (400 + 402 * stalls - 2) * SECOND, (stalls - 1) * REQUEST
    for _ in range(2):
        spent = usage(actor).in_trouble.spent
        assert (spent.time, spent.tokens) == expected
        healthy(actor)


def test_work_between_a_loop_s_end_and_a_stall_is_no_trouble():
    actor = Actor().repeat(10, red).repeat(3, Actor.run).repeat(1, hang, healthy)
    spent = usage(actor).in_trouble.spent
    assert (spent.time, spent.tokens) == ((28 + 400) * SECOND, 9 * REQUEST)


def test_any_number_of_separate_stalls_add_up():
    actor = Actor().repeat(100, hang, Actor.run)
    assert usage(actor).in_trouble.spent == UsageTotals(tool_time=100 * 400 * SECOND)


def test_a_wait_for_a_person_is_neither_tool_time_nor_trouble():
    actor = Actor().answer()
    key = actor.begin(gated=True)
    actor.do(acts.PersonAsked, key, True, after=5).do(acts.CallRunning, key, after=900).end(key)
    spent = usage(actor).totals.spent
    assert (spent.tool_time, spent.waiting_time) == (6 * SECOND, 900 * SECOND)
    assert usage(actor).in_trouble.spent == UsageTotals()


def test_an_open_turn_counts_up_to_now_unless_its_writer_is_gone():
    actor = Actor().run()
    assert usage(actor, later=3600).totals.spent.time == 3603 * SECOND
    dead = usage(actor, later=3600, writer=Liveness.NOT_VISIBLE, original=True)
    assert (dead.totals.spent.time, dead.in_trouble.spent) == (3 * SECOND, UsageTotals())


def test_an_account_stands_while_the_agent_works_on():
    actor = Actor().run().finish()
    before = usage(actor)
    told = usage_json(before)
    actor.do(acts.TokensUsed, Tokens(5, 0, 0)).prompt().run().finish().prompt().run()
    assert usage_json(before) == told


def test_a_look_at_a_turn_that_only_seemed_over_changes_nothing():
    actor = Actor().answer().do(acts.TurnEnded, tentative=True)
    earlier = actor.state.copy()
    actor.run().run().finish()
    seeming = settled(earlier, actor.time)
    assert [turn.steps for turn in seeming.copy().turns.last(5)] == [seeming.turns[-1].steps] == [1]
    assert [turn.spent.requests for turn in usage(actor).by_turn] == [4]


@given(st.lists(st.tuples(st.integers(1, 10**13), st.integers(1, 99)), max_size=200))
def test_tokens_over_time_stay_few_and_each_lies_in_its_own_slice(charges):
    charges = [(10**15 + time, tokens) for time, tokens in charges]
    halves = [TokensOverTime(), TokensOverTime()]
    for index, charge in enumerate(charges):
        halves[index % 2].add(*charge)
    slices = list(TokensOverTime.merged(halves))
    assert len(slices) < 40
    assert [s.end for s in slices[:-1]] == [s.start for s in slices[1:]]
    assert sum(s.tokens for s in slices) == sum(tokens for _, tokens in charges)
    for start, end, held in slices:
        assert held == sum(tokens for time, tokens in charges if start <= time < end)


def test_amounts():
    counts = (0, 999, 1_000, 99_960, 999_400, 999_600, 1_234_567, 45 * 10**9)
    assert [*map(amount, counts)] == ["0", "999", "1.0k", "100k", "999k", "1.0M", "1.2M", "45.0B"]
