"""`run`, `log`, `status` and the report give the same tokens, cost and time for a child."""

import json

import pytest

from dsh_subagent_templates.testing import Call
from tests.backends.hosting import ENV
from tests.cli.running import configure
from tests.stage import template

pytestmark = pytest.mark.slow


def read(command, *words):
    return json.loads(command(*words, "--json").stdout)


@pytest.mark.sampled
def test_a_child_that_reports_twice_in_one_task_is_counted_once(command, model, stage):
    job = Call("bash", description="Wait", command="until [ -e go ]; do sleep 0.05; done", run_in_background=True)

    def release(request):
        (command.workspace / "go").touch()
        return "Waiting."

    task = stage.cue(stage.delegate("twice", "worker", job, "It runs.", "It has ended.", background=False), release)

    (of_run,) = read(command, "run", task)["children"]

    (logged,), (parent,) = read(command, "log")["children"], read(command, "status")["parents"]
    (shown,) = parent["children"]
    assert logged["text"] == "It has ended."
    assert of_run["tokens"] == sum(logged["totalUsage"].values()) == sum(shown["totalUsage"].values()) == 3 * 15
    assert of_run["cost"] == logged["cost"] == shown["totalCost"] > 0
    assert of_run["seconds"] == logged["seconds"] == shown["seconds"] > 0


@pytest.mark.sampled
def test_an_outside_agent_that_reports_no_usage_has_an_unknown_cost_everywhere(command, model, stage):
    silent = {"id": "silent", "name": "Silent", "description": "Shouts.", "backend": "shouter"}
    configure(
        command, model, {"templates": [silent], "backends": {"shouter": {"type": "tests.backends.providers:Shouter"}}}
    )
    command.env |= ENV
    task = stage.cue(Call("subagent", name="s", template="silent", prompt="hello", run_in_background=False))

    result = read(command, "run", task)

    log, status = read(command, "log"), read(command, "status")
    assert "HELLO" in model.requests[-1].results[0] and "cost unknown" in model.requests[-1].results[0]
    costs = [result["cost"], result["children"][0]["cost"], log["cost"], log["children"][0]["cost"]]
    assert [*costs, status["totals"]["cost"], status["parents"][0]["children"][0]["cost"]] == [None] * 6


@pytest.mark.sampled
def test_a_web_sessions_log_has_the_request_that_first_delegated_and_a_report_says_what_it_includes(
    dsh, command, model, stage
):
    host = dsh(config={"templates": [template("plain")], "maxDepth": 2})
    parent = stage.session(host)
    helper = stage.delegate("helper", "plain", background=False)

    report = parent.call(stage.delegate("lead", "plain", helper, background=False))

    assert "45 tokens" in report and ", with its subagents; " in report
    parent.wait_until_idle()
    title_requests = [request for request in model.requests if not request.tools]
    host.wait_until(
        lambda: sum(read(command, "log")["totalUsage"].values()) == 15 * (len(model.requests) - len(title_requests))
    )
