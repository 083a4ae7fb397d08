"""With default settings, work that would go on for ever ends, and healthy work does not."""

import itertools

import pytest

from dsh_subagent_templates.core import wording
from dsh_subagent_templates.service.ledger import budgets
from dsh_subagent_templates.service.ledger.budgets import Budgets
from dsh_subagent_templates.testing import Call, Reply
from tests.simulated.agent import HANG
from tests.simulated.machine import delegate
from tests.simulated.test_long_life import notices
from tests.stage import template

TEST = Call("pytest", description="Run the tests")


def cycle(*calls):
    endless = itertools.cycle(calls)
    return lambda _: next(endless)


def never_the_same():
    numbers = itertools.count()
    return lambda _: Call("read", offset=next(numbers))


@pytest.mark.parametrize("length", [1, 2, 4])
def test_a_cycle_is_warned_of_once_and_then_stopped(machine, length):
    host = machine(top=[delegate("a", "plain")], a=cycle(*(Call("glob", pattern=n) for n in range(length))))

    (notice,) = notices(host, 1)
    assert notice.startswith('subagent "a" failed') and "went round in circles" in notice and "glob" in notice
    assert host.heard("a") == ["a", wording.LOOP_WARNING] and host.asked["a"] == 16 * length


def test_a_new_description_does_not_hide_a_loop(machine):
    numbers = itertools.count()
    host = machine(top=[delegate("a", "plain")], a=lambda _: Call("pytest", description=f"Try {next(numbers)}"))

    assert "went round in circles" in notices(host, 1)[0]


def test_a_message_continues_a_child_that_was_stopped_for_a_loop(machine):
    host = machine(top=[delegate("a", "plain")], a=[*[TEST] * 19, "Done."])
    notices(host, 1)
    host.panel(action="message", child=host.session("a"), text="Three more.")

    assert notices(host, 2)[1].startswith('subagent "a" finished.\nDone.')


def test_a_restart_does_not_hide_a_loop_for_long(machine):
    host = machine(top=[delegate("a", "lasting")], a=cycle(TEST))
    host.restart()

    assert "went round in circles" in notices(host, 1)[0] and host.asked["a"] <= 32


def test_a_child_that_heeds_the_warning_goes_on_and_is_warned_again_later(machine):
    host = machine(top=[delegate("a", "plain")], a=[*[*[TEST] * 12, Call("edit", line=1)] * 2, "Done."])

    assert notices(host, 1)[0].startswith('subagent "a" finished.')
    assert host.heard("a").count(wording.LOOP_WARNING) == 2


HEALTHY = {
    "test, edit, test again": [call for line in range(40) for call in (TEST, Call("edit", line=line))],
    "a long file in pages": [Call("read", file_path="log.txt", offset=200 * page) for page in range(60)],
    "waiting on a job": [Call("bash", command="sleep 9"), *[Call("job_output", id="bash-1")] * 60],
    "waiting on a subagent": [delegate("slow", "plain"), *[Call("list_subagents")] * 60],
}


@pytest.mark.parametrize("work", HEALTHY)
def test_healthy_work_is_no_loop(machine, work):
    host = machine(top=[delegate("a", "plain")], a=[*HEALTHY[work], "Done."], slow=[HANG])
    host.wait_until(lambda: host.asked["a"] > len(HEALTHY[work]))

    assert host.heard("a") == ["a"]


@pytest.mark.parametrize("work", [Call("bash", command="sleep 4"), delegate("slow", "plain")], ids=["job", "subagent"])
def test_the_end_of_a_long_wait_does_not_turn_it_into_a_loop(machine, work):
    slow = [Call("read", offset=n) for n in range(40)]
    host = machine(top=[delegate("a", "plain")], a=[work, *[Call("job_list")] * 45, "Done."], slow=slow)

    assert notices(host, 1)[0].startswith('subagent "a" finished.')


def test_polling_whose_results_change_is_no_loop(machine):
    host = machine(top=[delegate("a", "plain")], a=[*[Call("web_fetch", url="build")] * 60, "Done."])
    percent = itertools.count()
    host.result_of = lambda _: f"{next(percent)}% built"

    assert notices(host, 1)[0].startswith('subagent "a" finished.') and host.heard("a") == ["a"]


def test_asking_after_a_job_that_has_ended_is_a_loop(machine):
    host = machine(top=[delegate("a", "plain")], a=cycle(Call("job_output", id="bash-1")))

    assert "went round in circles" in notices(host, 1)[0]


def test_a_task_has_500_steps_by_default(machine):
    host = machine(top=[delegate("a", "plain")], a=never_the_same())

    assert "step budget of 500" in notices(host, 1)[0] and host.asked["a"] == 500


@pytest.fixture
def default_of_60(monkeypatch):
    monkeypatch.setattr(budgets, "DEFAULT_STEPS", 60)


@pytest.mark.parametrize(("budget", "steps"), [({"tokens": 10**9}, 60), ({"steps": 70}, 70)])
def test_only_a_figure_for_steps_replaces_the_default(machine, default_of_60, budget, steps):
    host = machine({"defaultBudget": budget}, top=[delegate("a", "plain")], a=never_the_same())

    assert f"step budget of {steps}" in notices(host, 1)[0] and host.asked["a"] == steps


def test_the_gate_and_the_stop_name_a_childs_own_budget_alike(machine, monkeypatch):
    """Either of them may be the first to end the turn."""
    enforce, causes = Budgets.enforce, []

    async def noting(*args, **options):
        causes.append(cause := await enforce(*args, **options))
        return cause

    monkeypatch.setattr(Budgets, "enforce", noting)
    host = machine(top=[delegate("a", "short")], a=never_the_same())

    assert "It used up its step budget of 2." in notices(host, 1)[0]
    assert [wording.cause_text(cause) for cause in causes if cause] == ["step budget of 2"]


def test_the_default_budget_can_be_lifted(machine, default_of_60):
    reads = [Call("read", offset=n) for n in range(70)]
    host = machine({"defaultBudget": {"steps": 0}}, top=[delegate("a", "plain")], a=[*reads, "Done."])

    assert notices(host, 1)[0].startswith('subagent "a" finished.')


def test_short_tasks_below_a_child_count_towards_its_default_budget(machine, default_of_60):
    names = itertools.count()
    leaf = Call("subagent", template="plain", prompt="leaf", run_in_background=False)
    host = machine(top=[delegate("a", "plain")], a=lambda _: Call("subagent", name=f"n{next(names)}", **leaf.arguments))

    assert "step budget of 60" in notices(host, 1)[0] and host.asked["a"] + host.asked["leaf"] == 60


@pytest.mark.parametrize(("steps", "is_asked"), [(4, False), (5, True)])
def test_the_last_step_asks_for_a_summary_and_the_outcome_is_still_budget(machine, steps, is_asked):
    def reply(agent):
        return "Found two bugs." if wording.SUM_UP in host.heard("a") else Call("read", offset=host.asked["a"])

    config = {"templates": [template("few", budget={"steps": steps}, verify=["sleep", "0"])]}
    host = machine(config, top=[delegate("a", "few")], a=reply)

    (notice,) = notices(host, 1)
    assert f"step budget of {steps}" in notice and ("Found two bugs." in notice) == is_asked
    assert host.asked["a"] == steps and not host.checks
    assert host.view("a").last.outcome == "budget"


def test_a_compaction_with_no_usage_counts_at_the_size_of_the_conversation(machine):
    def compacted(agent):
        if host.asked["a"] == 1:
            return Reply(Call("read"), input_tokens=60_000)
        agent.append("compaction/summary", **agent.log.route)
        return Call("read", offset=host.asked["a"])

    config = {"templates": [template("capped", budget={"tokens": 100_000})]}
    host = machine(config, top=[delegate("a", "capped")], a=compacted)

    assert "token budget of 100,000" in notices(host, 1)[0] and host.asked["a"] == 2


def test_a_stall_ends_a_child_whose_parent_is_code_and_frees_its_slot(machine):
    host = machine({"maxActiveSubagents": 1, "stallSeconds": 10}, a=[HANG], b=["Done."])
    host.enter()
    a, b = host.order("a", unwatched=True), host.order("b", unwatched=True)

    assert host.result(b).text == "Done." and 20 <= host.elapsed < 30
    assert (host.result(a).outcome, host.result(a).code) == ("failed", "stalled")


def test_a_stall_that_a_model_has_heard_of_is_left_to_it(machine):
    host = machine({"stallSeconds": 10}, top=[delegate("a", "plain")], a=[HANG])
    host.sleep(100)

    assert host.view("a").status == "working"
