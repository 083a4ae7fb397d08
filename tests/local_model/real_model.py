"""`make test-model`: the README's lines on a real llama.cpp server and a real small model. `ARGS=-s` shows its work."""

import json
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from tests.local_model import llama

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
ADD, RUN = re.search(r"^dsh-subagents (models add .*)\ndsh-subagents (run .*)$", README, re.MULTILINE).groups()
# No model can guess this, so an answer that has it comes from the file.
CODE = "7391-PELICAN"
QUESTION = "Read the file notes.txt and tell me the door code in it."


@pytest.fixture(scope="module")
def prepared():
    llama.prepare()


@pytest.fixture(scope="module")
def with_tools(prepared, tmp_path_factory):
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with llama.serving(log, "--chat-template-file", llama.TOOL_TEMPLATE) as url:
        yield url


@pytest.fixture
def user(command):
    del command.env["DEEPSEEK_API_KEY"]
    (command.workspace / "notes.txt").write_text(f"Shopping: milk and eggs.\nThe door code is {CODE}.\n")

    def do(*arguments):
        with command.started(*arguments) as process:
            stdout, stderr = process.communicate("", timeout=3600)
        print(f"$ dsh-subagents {shlex.join(arguments)}\n{stderr}{stdout}", flush=True)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    return do


def add(user, url):
    added = user(*shlex.split(ADD.replace("http://127.0.0.1:8080/v1", url)))
    assert "local/smollm3 (16,384 tokens)" in added.stdout and added.stderr == ""


def test_with_the_models_own_template_a_call_stays_text_and_the_run_fails(prepared, user, tmp_path):
    with llama.serving(tmp_path / "server.log") as url:
        add(user, url)
        doctor = user("doctor", "--try")
        ran = user("run", "--template", "explorer", QUESTION, "--json")

    assert doctor.returncode == 1 and "wrote a tool call as text" in doctor.stdout
    assert ran.returncode == 1 and json.loads(ran.stdout)["outcome"] == "failed"
    assert "--chat-template-file" in ran.stdout and CODE not in ran.stdout


def test_a_child_makes_a_real_call_and_answers_from_its_result(with_tools, user):
    add(user, with_tools)
    assert "local/smollm3 calls tools and reports usage" in user("doctor", "--try").stdout

    ran = user("run", "--template", "explorer", QUESTION, "--json")
    user("log", "explorer")

    assert json.loads(ran.stdout)["outcome"] == "completed" and CODE in ran.stdout


def test_the_readmes_lines_start_an_explorer(with_tools, user, command):
    """It stops there. Delegating changes the parent's tools, so the server would next read the whole prompt again."""
    add(user, with_tools)
    (command.workspace / "README.md").write_text("# Pelican\n")

    with command.started(*shlex.split(RUN)) as process:
        first_line = next((line for line in process.stderr if not line.startswith("Thinking;")), "")
    print(first_line)

    assert "started as explorer" in first_line


def test_a_local_route_may_be_silent_for_over_five_minutes(user, model):
    """Scripted, so that the silence is as long on every machine. Not even the headers come before it ends."""
    model.script = lambda request: time.sleep(320) or "At last."
    user("models", "add", "local", "--base-url", f"{model.url}/local/v1", "--model", "slow", "--default")

    assert user("run", "Take your time.").stdout.strip() == "At last."
    assert len(model.requests) == 1
