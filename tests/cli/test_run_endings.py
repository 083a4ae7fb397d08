"""What `run` prints, however it ends."""

import json
import os
import signal

import psutil
import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.cli.running import configure, served
from tests.stage import Gate
from tests.support import processes, wait_until
from tests.support.terminal import on_terminal

slow = pytest.mark.slow
KEYS = {"id", "outcome", "text", "cause", "usage", "totalUsage", "cost", "denied", "children"}


def finish(process, status):
    stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == status and "Traceback" not in stderr, stderr
    result = json.loads(stdout)
    assert result.keys() >= KEYS
    return result, stderr


@slow
@pytest.mark.parametrize(
    ("number", "options"),
    [(signal.SIGINT, ()), (signal.SIGTERM, ("--template", "worker"))],
    ids=["ctrl-c", "sigterm-template"],
)
@pytest.mark.sampled(always=["ctrl-c"])
def test_a_signal_leaves_what_was_said_and_spent(command, model, stage, number, options):
    configure(command, model, {"maxDepth": 2})
    hang = Gate()
    task = stage.cue(
        Reply("So far.", stage.delegate("slow", "worker", Call("glob", pattern="*"), hang, background=False))
    )
    with command.started("run", task, "--json", *options) as process:
        hang.wait()
        os.killpg(process.pid, number)
        result, stderr = finish(process, 128 + number)

    assert (result["outcome"], result["cause"], result["text"]) == ("interrupted", number.name, "So far.")
    assert result["totalUsage"] == served(model) and result["cost"] > 0 and len(model.requests) == 3
    for words in (stderr.rpartition("Log: dsh-subagents ")[2].split(), ["log", "--run", result["id"]]):
        logged = json.loads(command(*words, "--json").stdout)
        assert (logged["id"], logged["outcome"]) == (result["id"], "interrupted")
        assert logged["children"][-1]["name"] == "slow"


@slow
@pytest.mark.sampled
def test_a_signal_while_dsh_starts(command, model):
    with command.started("run", "go", "--json") as process:
        tree = wait_until(lambda: processes.descendants(process.pid))
        process.terminate()
        result, _ = finish(process, 143)
    assert (result["outcome"], result["id"], model.requests) == ("interrupted", None, [])
    wait_until(lambda: not any(map(processes.alive, tree)))


def test_a_signal_while_the_task_is_read(command):
    with command.started("run", "-", "--json") as process:
        process.stdin.write("x" * 200_000)  # more than a pipe holds, so it is being read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert finish(process, 130)[0]["outcome"] == "interrupted"


@slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top", "template"])
@pytest.mark.sampled
def test_the_death_of_dsh(command, model, stage, options):
    hang = Gate()
    task = stage.cue(Call("glob", pattern="*"), hang)
    with command.started("run", task, "--json", "--max-tokens", 1000, *options) as process:
        hang.wait()
        (host,) = psutil.Process(process.pid).children()
        host.kill()
        result, _ = finish(process, 1)
    assert result["outcome"] == "failed" and "DSH has stopped" in result["cause"] and result["id"]
    assert result["usage"] == result["totalUsage"] == {"input": 10, "output": 5}


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        ({"maxDepht": 2}, (), "dsh-subagents check"),
        pytest.param({}, ("--model", "nobody/m"), "nobody/m cannot be used", marks=slow),
        pytest.param({}, ("--template", "wroker"), "worker", marks=slow),
    ],
    ids=["configuration", "route", "template"],
)
@pytest.mark.sampled
def test_a_failure_to_start(command, model, config, options, cause):
    configure(command, model, config)
    with command.started("run", "go", "--json", *options) as process:
        result, _ = finish(process, 1)
    assert (result["outcome"], result["cost"], model.requests) == ("failed", 0, []) and cause in result["cause"]


@slow
@pytest.mark.sampled
def test_events_are_streamed_as_they_happen_and_the_result_comes_last(command, model, stage):
    (command.workspace / "a.txt").write_text("one\u2028two")
    hang = Gate("Read.")
    task = stage.cue(stage.delegate("审查", "worker", Call("read", file_path="a.txt"), hang, background=False), "Done.")
    with command.started("run", task, "--stream-json") as process:
        early = [json.loads(process.stdout.readline()) for _ in range(4)]
        hang.open()
        *late, result = map(json.loads, process.stdout.read().splitlines())
        assert process.wait(60) == 0

    assert [event["kind"] for event in early + late] == ["prompt", "working", "tool", "tool-result", "result", "idle"]
    assert {(event["id"], event["name"]) for event in early + late} == {(result["id"], "审查")}
    assert early[2]["arguments"] == {"file_path": "a.txt"} and "two" in early[3]["result"]
    assert early[0]["time"] <= early[3]["time"] <= late[0]["time"] and late[0]["answer"]["text"] == "Read."
    assert (result["value"], result["totalUsage"]) == ("Done.", served(model))


@slow
@pytest.mark.sampled
def test_a_run_ends_when_its_reader_has_left(command, model):
    model.script = lambda request: Call("glob", pattern=f"*{request.step}")
    with command.started("run", "go", "--template", "worker", "--stream-json") as process:
        process.stdout.readline()
        process.stdout.close()
        stderr = process.stderr.read()
        assert process.wait(60) == 128 + signal.SIGPIPE and "Error" not in stderr, stderr


@slow
def test_a_top_agent_that_goes_round_in_circles_is_ended(command, model):
    model.script = lambda _: Call("glob", pattern="*")
    result = json.loads(command("run", "go", "--json", status=1).stdout)

    assert (result["outcome"], result["causeCode"], len(model.requests)) == ("failed", "loop", 16)


@slow
@pytest.mark.sampled
def test_under_nohup_a_run_outlives_its_terminal_and_says_what_it_waits_for(command, stage):
    hang = Gate("All done.")
    task = stage.cue(Reply("Too many requests", status=429, retry_after=11), hang)
    with command.started("run", task, "--json", wrapper=["nohup"]) as process:
        assert "waits for deepseek-official (rate limit) until" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGHUP)
        hang.wait().open()
        assert json.load(process.stdout)["text"] == "All done." and process.wait(60) == 0
    refused, answered = stage.requests(task)
    assert answered.time - refused.time >= 11


@slow
@pytest.mark.sampled
def test_the_result_is_printed_though_nobody_reads_the_progress(command, stage):
    hang = Gate()
    with command.started("run", stage.cue(stage.delegate("slow", "worker", hang)), "--json") as process:
        process.stderr.close()
        hang.wait()
        process.send_signal(signal.SIGHUP)
        assert json.load(process.stdout)["cause"] == "SIGHUP" and process.wait(60) == 128 + signal.SIGHUP


@slow
@pytest.mark.sampled
def test_a_childs_background_job_is_waited_for(command, model, stage):
    job = Call("bash", command="until [ -e go ]; do sleep 0.05; done", description="Wait", run_in_background=True)
    task = stage.cue(stage.delegate("builder", "worker", job, "Started.", "Built."), "Waiting.", "Still waiting.")
    with command.started("run", task, "--json") as process:
        model.wait_for(lambda request: "Started." in request.new_text)
        (command.workspace / "go").touch()
        result, _ = finish(process, 0)
    assert result["outcome"] == "completed" and "Built." in stage.requests(task)[-1].new_text


@slow
@pytest.mark.sampled
def test_the_live_table_shows_tools_stalls_stops_and_the_cost(command, model, stage):
    configure(command, model, {"stallSeconds": 2, "prices": {"a/x": {"input": 1000, "output": 0}}})
    wait = Call("bash", command="sleep 100", description="Wait")
    stop, end = Gate(Call("interrupt_subagent", name="sleeper")), Gate("Done.")
    task = stage.cue(stage.delegate("sleeper", "worker", wait), stop, end)
    with on_terminal(command, "run", task, "--model", "a/x") as terminal:
        terminal.expect(r"stalled +sleeper +worker +\d+ s +bash sleep 100")
        terminal.expect(r"1 stalled; 30 tokens, \$0\.020; ")
        stop.open()
        terminal.expect(r"1 stopped; ")
        end.open()
        assert terminal.finish() == "Done.\n"
    assert "Total: 1 subagent, " in terminal.text.splitlines()[-1]
