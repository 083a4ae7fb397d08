import json
import os
import signal
import socket
import threading

import pytest

from dsh_subagent_templates.core.dsh_tools import PRESET_TOOLS
from dsh_subagent_templates.testing import Reply
from tests.cli.running import configure, delegate
from tests.stage import template
from tests.support import processes, wait_until

slow = pytest.mark.slow
NAME = '审查 "A" {{x}} [bold]\x1b[31m'


@slow
@pytest.mark.sampled
def test_the_answer_goes_to_stdout_and_progress_to_stderr_as_plain_text(command, model):
    def script(request):
        if request.prompt == "look":
            return "Found\x1b]0;title\x07 it"
        if request.step == 0:
            return delegate(NAME, "look", "mine")
        return "All\x1b[2J done." if "Found" in request.text else "Waiting."

    model.script = script
    template = {"id": "mine", "name": "Mine", "description": "Mine.", "provider": "b", "model": "y"}
    default = {"id": "agent-default-model", "config": {"provider": "a", "model": "x"}}
    configure(command, model, {"templates": [template]}, default)
    done = command("run", "-", input="\ufeff任务")

    assert done.stdout == "All\\x1b[2J done.\n"
    started, finished, total = done.stderr.splitlines()
    assert started == '审查 "A" {{x}} [bold]\\x1b[31m started as mine: look'
    assert "finished: Found" in finished and "(b/y, 15 tokens" in finished and finished.isprintable()
    assert total.startswith(f"Total: 1 subagent, {15 * len(model.requests)} tokens, cost unknown, ")
    assert {(r.prompt, r.provider) for r in model.requests} == {("任务", "a"), ("look", "b")}
    assert "mine" in command("list").stdout
    assert json.loads(command("status", "--json").stdout)["messages"] == []


@slow
@pytest.mark.sampled
def test_a_template_takes_the_task_itself_and_json_has_its_value(command, model):
    model.script = lambda request: '{"n": "é"}'
    template = {"id": "t", "name": "T", "description": "T.", "inheritRoute": True, "outputSchema": {"type": "object"}}
    configure(command, model, {"templates": [template]})
    command.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = json.loads(command("run", "count", "--template", "t", "--json").stdout)

    assert (result["outcome"], result["value"], result["usage"]) == (
        "completed",
        {"n": "é"},
        {"input": 10, "output": 5},
    )
    assert [(child["name"], child["outcome"]) for child in result["children"]] == [("t", "completed")]
    assert [request.prompt for request in model.requests] == ["count"]


@slow
@pytest.mark.sampled
def test_a_cut_off_answer_is_printed_and_fails(command, model):
    model.script = lambda request: Reply("Half", max_tokens=True)
    done = command("run", "go", status=1)
    assert (done.stdout, done.stderr.splitlines()[:-1]) == ("Half\n", ["error: the task was cut off."])


@slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")])
@pytest.mark.sampled(always=["options0"])
def test_a_missing_key_is_one_line(command, model, options):
    del command.env["DEEPSEEK_API_KEY"]
    done = command("run", "go", *options, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "set DEEPSEEK_API_KEY" in done.stderr


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_nothing_outlives_a_stop(command, model, number):
    gate = threading.Event()

    def script(request):
        if request.prompt == "hang":
            return gate.wait() and "Late."
        return "Waiting." if request.step else delegate("slow", "hang")

    model.script = script
    with command.started("run", "go") as process:
        model.wait_for(lambda request: request.prompt == "hang")
        tree = processes.descendants(process.pid)
        os.killpg(process.pid, number)
        _, stderr = process.communicate(timeout=60)
    wait_until(lambda: not any(map(processes.alive, tree)))
    gate.set()

    assert tree
    if number == signal.SIGINT:
        assert process.returncode == 130 and stderr.splitlines()[1:-1] == ["Stopped."]
        (parent,) = json.loads(command("status", "--json").stdout)["parents"]
        assert [child["status"] for child in parent["children"]] == ["idle"]
        assert list((command.home.parent / "tmp").glob("dsh-subagents-*")) == []


@pytest.mark.parametrize(
    "args", [("run", "go"), ("web", "--no-open", "--port", "0"), ("install", "--profile", "subagents")]
)
def test_a_bad_configuration_stops_the_command_with_file_and_line(command, args):
    patch = command.write_patch("- id: subagent-templates\n  config:\n    maxDepht: 2\n")
    error = command(*args, status=1).stderr
    assert f"{patch}:3" in error and "did you mean `maxDepth`" in error


@pytest.mark.parametrize(
    ("task", "expected"), [(" \n", "task"), ("x" * 2**21, "limit of 1 MiB")], ids=["blank", "huge"]
)
def test_a_task_that_cannot_be_sent_is_refused_before_dsh_starts(command, task, expected):
    assert expected in command("run", "-", input=task, status=1).stderr
    assert not command.home.exists()


def test_a_task_in_another_encoding_is_refused(command):
    assert "not UTF-8" in command("run", os.fsdecode("审查".encode("gbk")), status=1).stderr


@pytest.mark.parametrize("args", [("web",), ("demo", "--web")])
def test_a_port_in_use_is_one_line(command, args):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = command(*args, "--no-open", "--port", taken.getsockname()[1], status=1).stderr
    assert error.count("\n") == 1 and "already in use" in error and "--port" in error


def test_a_home_that_cannot_be_found_is_one_line(command):
    error = command("list", "--home", "~no-such-user/dsh", status=1).stderr
    assert error.count("\n") == 1 and "give its full path" in error


@pytest.mark.slow
def test_a_templates_preset_holds_where_dsh_has_no_presets_or_is_refused(command, model):
    templates = [template("small", preset="minimal"), template("own", preset="mine")]
    configure(command, model, {"templates": templates})

    command("run", "--template", "small", "Go.")
    refused = command("run", "--template", "own", "Go.", status=1)

    (request,) = model.requests
    assert "bash" in request.tools and set(request.tools) <= {*PRESET_TOOLS["minimal"], "ask_parent"}
    assert "only the web app has presets" in refused.stderr


@slow
@pytest.mark.sampled
def test_a_run_leaves_no_untitled_session_in_the_web_apps_list(command, dsh):
    command("run", "--template", "missing", "Count\nthe \x1b files. " + "文" * 3000, status=1)

    assert "Run: Count the files. 文" in str(dsh().api("session/list", {"_request": {}}))
