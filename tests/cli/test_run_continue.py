"""`run --continue` and `run --resume`."""

import json
import os
import signal

import pytest

from dsh_subagent_templates.core.wording import GO_ON
from dsh_subagent_templates.testing import Call, Reply
from tests.cli.running import configure
from tests.stage import Gate, template
from tests.support import processes, wait_until

slow = pytest.mark.slow


def run(command, *words, status=0):
    return json.loads(command("run", *words, "--json", status=status).stdout)


@pytest.mark.parametrize(
    ("words", "status", "remedy"),
    [
        ((), 2, "TASK is missing"),
        (("--continue",), 1, "no earlier run to continue. Start one without --continue"),
        (("--resume", "abc"), 1, "has no runs"),
        (("--continue", "--resume", "abc"), 2, "Give only one"),
        (("go", "--continue", "--template", "worker"), 2, "Leave --template out"),
    ],
)
def test_what_cannot_be_continued_is_refused_with_the_remedy(command, words, status, remedy):
    assert remedy in run(command, *words, status=status)["cause"]


@slow
@pytest.mark.sampled
def test_a_run_is_finished_after_ctrl_c_and_a_kill_and_then_takes_a_further_task(command, model, stage, tmp_path, dsh):
    configure(
        command, model, {"templates": [template("plain", persona="Be plain."), template("on", onRestart="continue")]}
    )
    first, second, wait = Gate(), Gate(), Call("wait_subagents")
    quick = stage.delegate("quick", "plain", "Quick.", background=False)
    slow_one = stage.delegate("slow", "on", first, second, "Slow.")
    task = stage.cue(quick, slow_one, wait, wait, wait, "Finished.")

    with command.started("run", task, "--model", "deepseek-official/deepseek-v4-pro") as process:
        first.wait()
        wait_until(lambda: len(stage.requests(task)) == 3)
        assert "still running" in run(command, "--continue", status=1)["cause"]
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    with command.started("run", "--continue") as process:
        second.wait()
        wait_until(lambda: len(stage.requests(task)) == 4)
        processes.kill_all([process, *processes.descendants(process.pid)])
    finished = run(command, "--continue")

    assert finished["outcome"] == "completed" and stage.requests(task)[-1].text.count('subagent "slow" ') == 1
    assert 'subagent "slow" finished.\nSlow.' in stage.requests(task)[-1].text
    assert stage.requests(slow_one.arguments["prompt"])[-1].text.count(GO_ON) == 2
    assert "nothing was cut off" in run(command, "--continue", status=1)["cause"]

    # From another folder, it works in its own, and its children are still its own.
    folder, command.workspace, before = command.workspace, tmp_path, len(model.requests)
    assert "no earlier run" in run(command, "more", "--continue", status=1)["cause"]
    more = Call("message_subagent", name="quick", message=stage.cue("Again."))
    further = stage.cue(Reply(Call("write", file_path="here.txt", content="x"), more, wait), "All done.")
    last = run(command, further, "--resume", finished["id"].removeprefix("session-")[:8])

    assert last["id"] == finished["id"] and (folder / "here.txt").exists()
    assert 'subagent "quick" finished.\nAgain.' in stage.requests(task)[-1].text
    assert last["totalUsage"]["output"] == 5 * len(model.requests[before:]) == last["usage"]["output"] + 5
    assert "Be plain." in stage.requests(quick.arguments["prompt"])[1].system
    assert {request.model for request in model.requests} == {"deepseek-v4-pro"}

    # A refusal leaves no mark on a session that a person has open.
    dsh("web").open(last["id"])
    assert "go on with it there" in run(command, "more", "--resume", last["id"], status=1)["cause"]
    (listed,) = json.loads(command("runs", "--json").stdout)
    assert (listed["outcome"], listed["subagents"]) == ("completed", 2)


@slow
@pytest.mark.sampled
def test_a_killed_run_of_a_template_is_settled_and_can_be_continued(command, stage):
    hang = Gate()
    task = stage.cue(hang, "Done.")
    with command.started("run", task, "--template", "worker") as process:
        hang.wait()
        tree = processes.descendants(process.pid)
        process.kill()
    wait_until(lambda: not any(map(processes.alive, tree)))

    assert "keeps its route" in run(command, "--continue", "--model", "a/b", status=2)["cause"]
    assert run(command, "--continue")["text"] == "Done."
    assert [request.prompt for request in stage.model.requests] == [task, task]
