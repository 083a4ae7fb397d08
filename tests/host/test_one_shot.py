"""The headless and sdk profiles, which end when their session does and have nobody to ask."""

import psutil
import pytest
from deepseek_harness import DeepSeekHarness

from dsh_subagent_templates.testing import Call, Reply
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

CONFIG = {"templates": [template("plain", preset="standard"), template("reader", sandbox="read-only")], "maxDepth": 2}


def slow_tree(stage):
    """A task whose answer comes from a grandchild, well after the top session's first reply."""
    gate = Gate("the deep answer")

    def echo(request):
        return request.new_text.splitlines()[1]

    def wait(_):
        gate.open()
        return "waiting"

    middle = stage.delegate("middle", "plain", stage.delegate("deep", "plain", gate), "delegated", echo)
    return stage.cue(middle, "started", wait, echo)


def test_headless_waits_for_the_whole_tree(dsh, stage):
    host = dsh("headless", config=CONFIG)
    held = slow_tree(stage)
    host.start(held)

    assert host.wait() == 0 and host.stdout == "the deep answer\n"
    assert not {"subagent_fork", "send_message"} & set(stage.first_request(held).tools)


@pytest.mark.sampled
def test_headless_waits_for_its_children_even_after_its_turn_failed(dsh, stage):
    host, gate = dsh("headless", config=CONFIG), Gate("the answer")
    task = stage.cue(stage.delegate("one", "plain", gate), Reply("Bad request", status=400), "recovered")
    host.start(task)
    parent = stage.first_request(task).session_id
    assert host.wait_for_turns(parent)[0]["data"]["reason"]["kind"] == "error"
    gate.open()

    assert host.wait() == 0 and host.stdout == "recovered\n"


@pytest.mark.sampled
def test_headless_waits_although_python_missed_a_step(dsh, stage):
    host, child, paused = dsh("headless", config=CONFIG), Gate("the answer"), []

    def slow_sibling(_):
        paused.append(psutil.Process(host.sidecar_pid))
        paused[0].suspend()
        (host.workspace / "go").touch()
        return child(_)

    def resume(_):
        paused[0].resume()
        child.open()
        return "waiting"

    # The step outlasts the delegation, so Python is frozen when the next one asks for its scope.
    wait = Call("bash", command="until [ -e go ]; do sleep 0.05; done", description="Wait")
    host.start(stage.cue(Reply(stage.delegate("one", "plain", slow_sibling), wait), resume, "the end"))
    assert host.wait() == 0 and host.stdout == "the end\n"


@pytest.mark.sampled
def test_the_sdks_run_waits_for_the_whole_tree(dsh, stage, monkeypatch):
    host = dsh("sdk", config=CONFIG, start=False)
    monkeypatch.setattr("os.environ", host.env)

    with DeepSeekHarness(dsh_home=str(host.home), cwd=str(host.workspace), model="deepseek-flash") as harness:
        assert harness.run(slow_tree(stage)).final_response == "the deep answer"


@pytest.mark.sampled
def test_a_waiting_sdk_session_still_takes_prompts(dsh, stage):
    parent, gate = stage.session(dsh("sdk", config=CONFIG)), Gate("at last")
    parent.start("one", "plain", gate)

    assert parent.statuses() == {"one": "working"}
    gate.open()
    assert "at last" in parent.received(1)[0]


def test_with_nobody_to_ask_an_approval_is_refused_at_once(dsh, stage):
    host = dsh("sdk", config=CONFIG)
    parent = stage.session(host)
    escalate = Call("write", file_path="x", content="x", sandbox_permissions="workspace-write", justification="Please.")
    child = parent.start("one", "reader", escalate)

    parent.received(1)
    assert [event["data"]["outcome"] for event in child.log("approval/decided")] == ["rejected"]
    assert not (host.workspace / "x").exists()
