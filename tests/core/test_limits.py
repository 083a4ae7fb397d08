"""Properties of the pure rules for a child's life, its budgets, and the room that results share."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.core.children.child import Spec
from dsh_subagent_templates.core.children.scope import admits, child_filter
from dsh_subagent_templates.core.children.usage import Spend, Tokens, money
from dsh_subagent_templates.core.config.models import Budget, ToolFilter
from dsh_subagent_templates.core.life import states
from dsh_subagent_templates.core.life.accounts import Stopwatch
from dsh_subagent_templates.core.life.budget import with_defaults
from dsh_subagent_templates.core.life.states import SessionState, Trigger
from dsh_subagent_templates.core.life.step import Effect, Halted, JobsEnded, Life, Stop, step
from dsh_subagent_templates.core.messages import room

seeded = settings(derandomize=True, database=None, max_examples=300, deadline=None)
SPEECH = (Trigger.PROMPTED, Trigger.ADDRESSED)
EVENTS = [*Trigger, Stop(), Stop(pauses=True), Stop("failed", cut=True), JobsEnded(("job",)), Halted(), Halted(True, 1)]


@seeded
@given(st.lists(st.sampled_from([event for event in EVENTS if event not in SPEECH])))
def test_nothing_but_speech_brings_a_stopped_child_back(events):
    life = Life(SessionState.STOPPED, stop=Stop())
    for event in events:
        life, effects = step(life, event)
        assert life.state not in states.ACTIVE and Effect.REPORT_STOP not in effects


@seeded
@given(st.booleans(), st.lists(st.sampled_from(EVENTS), max_size=30))
def test_a_session_has_a_stop_exactly_while_it_is_held_and_each_stop_is_reported_once(is_top, events):
    life, reports = Life(is_top=is_top), 0
    for event in events:
        life, effects = step(life, event)
        reports += Effect.REPORT_STOP in effects
        held = life.state in (SessionState.STOPPING, *states.HALTED)
        assert life.state in states.ENDED or held == (life.stop is not None)
        assert reports == life.stops and not (is_top and (effects or life.state is SessionState.QUEUED))


@pytest.mark.parametrize("is_top", [False, True])
def test_a_stop_reaches_every_state_that_could_run(is_top):
    could_run = {*states.ACTIVE, SessionState.IDLE}

    assert {step(Life(state, is_top), Stop())[0].state for state in could_run} == {SessionState.STOPPING}


@seeded
@given(st.lists(st.integers(1, 200_000), max_size=60), st.integers(0, 100_000))
def test_shares_fit_are_fair_and_waste_nothing(sizes, available):
    shares = room.shares(sizes, available)
    cut = [share for share, size in zip(shares, sizes, strict=False) if share < size]

    assert sum(shares) <= available
    assert all(min(size, room.LEAST_SHARE) <= share <= size for share, size in zip(shares, sizes, strict=False))
    assert shares or not sizes or available < room.LEAST_SHARE
    if cut:
        assert max(shares) - min(cut) <= 1 and sum(shares) == available


@seeded
@given(st.lists(st.tuples(st.integers(1, 10**6), st.none() | st.floats(0, 100)), min_size=1))
def test_one_unknown_price_makes_the_sum_unknown(requests):
    total = sum((Spend.of(Tokens(input=tokens), cost) for tokens, cost in requests), Spend())
    costs = [cost for _, cost in requests]

    assert total.cost == (None if None in costs else pytest.approx(sum(costs), abs=1e-9))


@pytest.mark.parametrize(
    ("dollars", "shown"),
    [(None, "cost unknown"), (0, "$0.00"), (0.0000042, "$0.0000042"), (0.0561, "$0.056"), (1234.5, "$1,234.50")],
)
def test_a_small_cost_does_not_read_as_none(dollars, shown):
    assert money(dollars) == shown


def test_a_stopwatch_ignores_the_time_between_two_hosts():
    clocks = {"first": 100, "second": 7}
    watch = Stopwatch().set("first", clocks.get)
    clocks["first"] = 103  # its last beat
    watch = watch.set("second", clocks.get)
    clocks["second"] = 8

    assert watch.read(clocks.get) == watch.set(None, clocks.get).elapsed == 4


def test_the_default_budget_fills_only_what_is_open():
    assert with_defaults(Budget(steps=9), Budget(steps=3, cost=1)) == Budget(steps=9, cost=1)


@pytest.mark.parametrize(
    ("allow", "offered"), [(None, False), (["*"], False), (["work*"], False), (["workflow"], True)]
)
def test_only_its_exact_name_allows_a_tool_that_starts_agents(allow, offered):
    assert admits(child_filter(ToolFilter(allow=allow) if allow else None), "workflow") == offered


def test_a_stored_child_is_read_whatever_the_rules_have_become():
    template = {"id": "NOT VALID NOW", "laterKey": 1, "budget": {"steps": 2, "laterKey": 1}, "maxTokens": -1}
    stored = {"template": template, "root": "/", "cwd": "/", "rights": {"laterKey": 1}, "laterKey": 1}
    spec = Spec.model_validate({**stored, "pool": [{"provider": "a", "model": "x", "laterKey": 1}]})

    assert (spec.template.id, spec.template.budget.steps, str(spec.pool[0])) == ("NOT VALID NOW", 2, "a/x")
