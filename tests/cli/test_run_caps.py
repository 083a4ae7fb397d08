"""`--max-tokens`, `--max-cost` and `--timeout` bound all that a run does."""

import json

import psutil
import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.cli.running import configure, delegate, served
from tests.stage import Gate
from tests.support import processes

slow = pytest.mark.slow
PRICES = {"a/x": {"input": 2, "output": 10, "cacheRead": 1}}
STEP = {"input_tokens": 600, "cached_tokens": 300, "output_tokens": 100}
STEP_TOKENS, STEP_COST = 1000, (600 * 2 + 300 * 1 + 100 * 10) / 1e6
FREE = {"input_tokens": 1, "output_tokens": 0}
"""As good as free. A reply with no tokens at all would be counted by an estimate."""


def loop(request):
    return Reply(Call("todo_write", todos=[{"content": f"step {request.step}", "status": "pending"}]), **STEP)


@slow
@pytest.mark.parametrize("cap", [("--max-tokens", 120 * STEP_TOKENS), ("--max-cost", 0.3)], ids=["tokens", "cost"])
def test_fifty_looping_children_pass_a_cap_by_no_more_than_a_request_each(command, model, cap):
    def script(request):
        if request.prompt != "top":
            model.wait_for(lambda request: request.prompt == "job 49")
            return loop(request)
        calls = ["Waiting."] if request.step else [delegate(f"c{n}", f"job {n}") for n in range(50)]
        return Reply(*calls, **FREE)

    model.script = script
    configure(command, model, {"maxActiveSubagents": 50, "prices": PRICES})
    done = command("run", "top", "--model", "a/x", *cap, "--json", status=1)
    result = json.loads(done.stdout)

    steps = sum(request.prompt != "top" for request in model.requests)
    paid = (served(model)["input"] + served(model)["output"]) // STEP_TOKENS
    assert 120 <= paid <= steps < 120 + 50
    assert result["outcome"] == "budget" and "of the whole run" in result["cause"]
    assert [child["outcome"] for child in result["children"]] == ["budget"] * 50
    # The stop may cut a reply between the server's last write and DSH's reading of it.
    booked = (result["totalUsage"]["input"] + result["totalUsage"]["output"]) // STEP_TOKENS
    assert 120 <= booked <= paid and result["cost"] == pytest.approx(booked * STEP_COST, abs=1e-5)


@slow
def test_the_top_agents_workflow_counts_and_is_stopped(command, model):
    endless = Call("workflow", script='for (;;) await agent("below")', meta={"name": "w", "description": "W."})
    model.script = lambda request: Reply(endless, **FREE) if request.prompt == "top" else Reply("One.", **STEP)
    configure(command, model, {"prices": PRICES})
    result = json.loads(command("run", "top", "--model", "a/x", "--max-tokens", 3000, "--json", status=1).stdout)

    assert (result["outcome"], result["totalUsage"]) == ("budget", served(model))
    assert len(model.requests) == 1 + 3 and result["cost"] == pytest.approx(3 * STEP_COST, abs=1e-5)


@slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top", "template"])
def test_one_agent_stops_at_the_cap(command, model, options):
    model.script = loop
    configure(command, model, {"prices": PRICES})
    done = command("run", "go", "--model", "a/x", "--max-cost", "0.01", *options, status=1)

    assert [request.provider for request in model.requests] == ["a"] * 4
    error, total = done.stderr.splitlines()[-2:]
    assert error == "error: the task ran out of budget: the cost budget of $0.010 of the whole run"
    assert "4,000 tokens, $0.010, " in total


@slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top", "template"])
def test_a_timeout_stops_a_silent_tree_and_keeps_what_was_said(command, model, stage, options):
    configure(command, model, {"maxDepth": 2})
    hang = stage.delegate("slow", "worker", Gate(), background=False)
    task = stage.cue(Reply("So far.", hang))
    result = json.loads(command("run", task, "--timeout", 10, "--json", *options, status=1).stdout)

    assert (result["outcome"], result["text"]) == ("budget", "So far.") and "time budget of 10 s" in result["cause"]
    assert result["totalUsage"] == served(model) and len(model.requests) == 2


@slow
@pytest.mark.sampled
def test_a_timeout_also_ends_a_dsh_that_hangs(command, stage):
    hang = Gate()
    with command.started("run", stage.cue(hang), "--timeout", 8, "--json") as process:
        hang.wait()
        (host,) = psutil.Process(process.pid).children()
        host.suspend()
        stdout, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(stdout)["outcome"], processes.alive(host)) == (1, "budget", False)


@slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top", "template"])
def test_a_cost_cap_on_a_route_with_no_price_is_refused_before_any_request(command, model, options):
    configure(command, model, {})
    done = command("run", "go", "--model", "a/x", "--max-cost", 1, "--json", *options, status=1)

    assert done.stderr.count("\n") == 1 and "add `a/x: {input: ..., output: ...}` under `prices`" in done.stderr
    assert json.loads(done.stdout)["outcome"] == "failed" and model.requests == []


@pytest.mark.parametrize(
    ("option", "value", "remedy"),
    [
        ("--max-tokens", "-5", "such as 200000"),
        ("--max-tokens", "1.5", "a whole number"),
        ("--max-cost", "$5", "such as 0.50"),
        ("--max-cost", "nan", "such as 0.50"),
        ("--timeout", "0", "above 0"),
        ("--timeout", "10m", "seconds"),
        ("--model", "deepseek-flash", "PROVIDER/MODEL"),
        ("--approvals", "yes", "ask, deny or fail"),
        ("--approvals", "ask", "needs a terminal"),
    ],
)
@pytest.mark.sampled(always=["nan"])
def test_a_bad_value_is_one_line_before_dsh_starts(command, option, value, remedy):
    done = command("run", "go", option, value, "--json", status=2)
    assert done.stderr.count("\n") == 1 and option in done.stderr and remedy in done.stderr
    assert remedy in json.loads(done.stdout)["cause"] and not command.home.exists()
