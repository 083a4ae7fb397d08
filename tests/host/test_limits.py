"""No way leads round a child's limits."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from dsh_subagent_templates.core.dsh_tools import ESCAPES, FOR_CHILDREN
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.crash.faults import strike
from tests.stage import Gate, Stage, template

pytestmark = pytest.mark.slow

STEP = Call("glob", pattern="*.nothing")
TEMPLATES = [
    template("plain"),
    template("two", budget={"steps": 2}),
    template("tokens", budget={"tokens": 1000}),
    template("dollars", budget={"cost": 0.5}, provider="a", model="x"),
    template("priceless", budget={"cost": 0.5}, provider="b", model="x"),
    template("timed", budget={"seconds": 6}),
    template("typed", budget={"steps": 3}, outputSchema={"type": "array"}),
    template("conductor", toolFilter={"allow": ["workflow"]}, budget={"tokens": 1000}),
    template("starry", toolFilter={"allow": ["*"]}),
]
CONFIG = {"templates": TEMPLATES, "noticeBatchMs": 0, "maxDepth": 2, "prices": {"a/x": {"input": 1000, "output": 0}}}
LAUNCHER = {
    "id": "launcher",
    "name": "@deepseek-ai/dsh-tool-subagent",
    "config": {"provider": "far", "toolName": "hire"},
}
PROVIDER = """export const inject = ["subagents"];
export function apply(ctx) {
  ctx.subagents.registerProvider({ name: "far", capabilities: { depthLimit: true }, start() {} });
}"""


@pytest.fixture(scope="module")
def host(shared_dsh, tmp_path_factory):
    (provider := tmp_path_factory.mktemp("provider") / "far.mjs").write_text(PROVIDER)
    return shared_dsh(config=CONFIG, rows=[{"insert": [{"id": "far", "name": str(provider)}, LAUNCHER]}])


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


REVIEWED = {*FOR_CHILDREN, "ask_parent", "subagent", "list_subagent_templates"}


@pytest.mark.parametrize("preset", ["standard", "minimal", "cordis"])
def test_a_child_has_no_other_way_to_start_agents_or_turns(stage, host, preset):
    parent = stage.session(host, preset=preset)
    child = parent.start("one", "starry", Call("workflow", script="return 1"), Call("hire", prompt="x"), "done")
    parent.received(1)

    assert "hire" in parent.next_request().tools
    assert {tool for request in stage.requests(child.prompt) for tool in request.tools} - REVIEWED == set()
    assert all(request.results[0].startswith("Error") for request in stage.requests(child.prompt)[1:])


def test_code_cannot_reach_them_either(stage, host):
    parent = stage.session(host, preset="ptc")
    cue = stage.cue(Call("run_code", description="List", code="return Object.keys(tools).join(' ')"), "done")
    call = {"name": "one", "template": "plain", "prompt": cue, "run_in_background": False}
    parent.call(Call("run_code", description="Delegate", code=f"return tools.subagent({json.dumps(call)})"))

    reachable = set(stage.requests(cue)[1].results[0].strip('"').split())
    assert "glob" in reachable and not reachable & {*ESCAPES, "hire"}


def test_a_workflow_that_is_allowed_by_name_still_counts_against_the_budget(parent, stage):
    helper = stage.cue(*[Reply(STEP, input_tokens=600)] * 10)
    flow = Call("workflow", script=f"return await agent({json.dumps(helper)})", meta={"name": "w", "description": "W."})
    parent.start("one", "conductor", flow, "done")

    report = parent.received(1)[0]
    assert "token budget of 1,000" in report and "1,225 tokens" in report
    assert len(stage.requests(helper)) == 2


def test_a_job_renews_no_budget(parent, stage, host):
    job = Call("bash", description="Wait", command="until [ -e wake ]; do sleep 0.1; done", run_in_background=True)
    child = parent.start("one", "two", job, "It runs.", "never")
    parent.received(1)
    (host.workspace / "wake").touch()

    assert "used up its step budget of 2" in parent.received(2)[1] and len(stage.requests(child.prompt)) == 2
    parent.message("one", STEP, "It passed.")
    assert "It passed." in parent.received(3)[2]
    assert "wake" in stage.requests(child.prompt)[2].new_text


def test_descendants_spend_the_budget_and_are_in_the_report(parent, stage):
    go = Gate(Reply(STEP, input_tokens=600))
    leaf = stage.delegate("leaf", "plain", go, *[Reply(STEP, input_tokens=600)] * 9)
    child = parent.start("one", "tokens", leaf, "It works.")
    parent.received(1)
    go.open()

    report = parent.received(2)[1]
    assert "used up its token budget of 1,000" in report and "1,240 tokens" in report
    assert len(stage.requests(leaf.arguments["prompt"])) == 2 and len(stage.requests(child.prompt)) == 2
    parent.message("one", "I see.")
    assert 'used up the token budget of 1,000 of "one"' in child.received(3)[1]


def test_time_runs_while_a_child_waits_for_its_own(parent, stage):
    leaf = stage.delegate("leaf", "plain", Gate())
    child = parent.start("one", "timed", leaf, "It works.")

    assert "time budget of 6 s" in parent.received(2)[1]
    assert child.child(leaf).endings()[0]["kind"] == "aborted"


def test_repairs_renew_no_budget(parent, stage):
    child = parent.start("one", "typed", STEP, STEP, "not JSON", "[]")

    assert "step budget of 3" in parent.received(1)[0] and len(stage.requests(child.prompt)) == 3


def test_a_cost_budget_holds_and_needs_a_price(parent, stage, host):
    child = parent.start("one", "dollars", *[Reply(STEP, input_tokens=200)] * 10)
    report = parent.received(1)[0]
    assert "cost budget of $0.50" in report and "$0.60" in report and len(stage.requests(child.prompt)) == 3

    refused = stage.delegate("other", "priceless", "never")
    assert "add `b/x: {input: ..., output: ...}` under `prices`" in parent.call(refused)

    host.select_model(child.id, "b", "y")
    host.select_model(stage.session(host).id, "deepseek-official", "deepseek-flash")  # the pick is also the default
    parent.message("one", "never")
    assert "the price of b/y is not known" in parent.received(2)[1] and len(stage.requests(child.prompt)) == 3
    assert not stage.requests(refused.arguments["prompt"])


def test_a_parent_in_plan_mode_changes_nothing_through_a_child(parent, stage, host):
    parent.start("earlier", "plain", "done")
    parent.received(1)
    parent.wait_until_idle()
    parent.command("/plan")

    parent.call(
        stage.delegate("one", "plain", Call("write", file_path="planned.txt", content="x"), "done", background=False)
    )
    assert not (host.workspace / "planned.txt").exists()
    assert "plan mode" in parent.message("earlier", "never") and "Delivered" in parent.message("one", "fine")


def test_default_and_tree_budgets(dsh, model):
    with closing(Stage(model)) as stage:
        config = {
            "templates": TEMPLATES,
            "noticeBatchMs": 0,
            "defaultBudget": {"steps": 3},
            "treeBudget": {"tokens": 3000},
        }
        parent = stage.session(dsh(config=config))
        few = parent.start("few", "tokens", *[STEP] * 9)
        assert "step budget of 3" in parent.received(1)[0] and len(stage.requests(few.prompt)) == 3

        slow, big = Gate(), Reply(STEP, input_tokens=2000)
        calls = (
            stage.delegate("slow", "plain", slow),
            stage.delegate("big", "plain", lambda _: slow.wait() and big, big, big),
        )
        late = stage.delegate("late", "plain", "allowed now")
        refusals = []
        parent.say(
            Reply(*calls),
            Call("wait_subagents"),
            lambda request: refusals.append(request) or late,
            lambda request: refusals.append(request) or "ok",
        )
        parent.host.wait_until(lambda: len(refusals) == 2)

        assert refusals[0].results[0].count("used up the token budget of 3,000 of the whole tree") == 2
        assert "Only a new message from the user renews it" in refusals[1].results[0]
        assert "has started" in parent.call(late)


@pytest.mark.parametrize("trouble", ["python cannot start", "the database is locked"])
def test_a_budget_that_cannot_be_checked_lets_no_request_through(dsh, model, tmp_path, trouble):
    host = dsh("sdk", config={"templates": TEMPLATES}, start=False)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    (host.profile.bundle_folder / "launch.json").write_text(json.dumps({"python": str(python)}))
    with closing(Stage(model)) as stage:
        parent, first = stage.session(host.start()), Gate(Reply(STEP, input_tokens=600))
        child = parent.start("one", "tokens", first, *[Reply(STEP, input_tokens=600)] * 9)
        with closing(sqlite3.connect(Store.path(host.home), isolation_level=None)) as other:
            if trouble == "python cannot start":
                python.chmod(0o644)
                strike(host, "kill-python")
            else:
                other.execute("BEGIN IMMEDIATE")
            first.open()
            host.wait_until(
                lambda: child.log("step/end") and ("cannot start" in host.stderr or "is locked" in host.stderr)
            )
            assert len(stage.requests(child.prompt)) == 1
            python.chmod(0o755)

        assert "token budget of 1,000" in parent.received(1)[0] and len(stage.requests(child.prompt)) == 2
