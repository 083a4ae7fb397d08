"""Python that cannot start, keeps dying, hangs, or loses its host."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from deepseek_harness_runtime import bundled_runtime_path

from dsh_subagent_templates.testing import Call
from tests.crash.faults import CONFIG
from tests.stage import Gate
from tests.support.processes import alive

pytestmark = pytest.mark.slow


def launch_with(host, python):
    launch = host.home / "profiles" / host.profile.name / "node_modules" / "dsh-subagent-templates" / "launch.json"
    launch.write_text(json.dumps({"python": str(python)}))


def test_without_python_dsh_works_and_a_child_does_not_run_unlimited(dsh, stage):
    host = dsh(config=CONFIG)
    parent = stage.session(host)
    child = parent.start("one", "plain")
    parent.received(1)
    launch_with(host, "/no/such/python")
    host.restart()

    assert "subagent_fork" in parent.next_request().tools
    assert "Python (/no/such/python) cannot start" in host.stderr and "doctor" in host.stderr
    child.say("must not run")
    assert "cannot start" in child.endings(2)[1]["error"]["message"]
    assert len(stage.requests(child.prompt)) == 1


@pytest.mark.sampled
def test_when_python_keeps_dying_calls_say_why_and_it_all_comes_back(dsh, stage, tmp_path):
    host = dsh(config=CONFIG)
    parent, gate = stage.session(host), Gate(Call("glob", pattern="*"))
    child = parent.start("one", "plain", gate, "the answer")
    broken = tmp_path / "python"
    broken.write_text("#!/bin/sh\necho 'ImportError: half upgraded' >&2\nexit 1\n")
    broken.chmod(0o755)
    launch_with(host, broken)
    os.kill(host.sidecar_pid, signal.SIGKILL)

    refusal = parent.call(stage.delegate("two", "plain"))
    assert "Subagents are unavailable" in refusal and "ImportError: half upgraded" in refusal
    assert "bash" in stage.session(host).next_request().tools
    gate.open()
    child.endings()
    assert sorted(stage.requests(child.prompt)[1].tools) == ["ask_parent", "glob"]

    launch_with(host, sys.executable)
    assert "the answer" in parent.received(1)[0]


@pytest.mark.sampled
def test_a_hung_python_does_not_stop_ordinary_sessions_and_dies_with_its_host(dsh, stage):
    host = dsh("sdk", config=CONFIG)
    sidecar = psutil.Process(host.sidecar_pid)
    sidecar.suspend()
    try:
        assert "bash" in stage.session(host).next_request().tools
        host.kill()
    finally:
        sidecar.resume()
    host.wait_until(lambda: not alive(sidecar))


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_python_does_not_outlive_its_host_and_logs_no_prompt(dsh, stage, end):
    host = dsh("sdk", config=CONFIG)
    child = stage.session(host).start("one", "plain", Gate())
    sidecar = psutil.Process(host.sidecar_pid)
    getattr(host, end)()

    host.wait_until(lambda: not alive(sidecar))
    assert child.prompt not in host.stderr and "Traceback" not in host.stderr


def test_a_dsh_that_only_loads_the_row_does_not_wait_for_python(dsh, tmp_path):
    host = dsh("sdk", config=CONFIG, start=False)
    deaf, pid_file = tmp_path / "python", tmp_path / "pid"
    deaf.write_text(f"#!/bin/sh\necho $$ > {pid_file}\nexec sleep 600\n")
    deaf.chmod(0o755)
    launch_with(host, deaf)

    command = [bundled_runtime_path(), "--profile", host.profile.name, "--dump-config-schema"]
    assert "maxActiveSubagents" in subprocess.run(command, env=host.env, capture_output=True, text=True).stdout
    python = psutil.Process(int(pid_file.read_text()))
    assert alive(python)  # a DSH that waited would have killed it
    python.kill()


@pytest.mark.sampled
def test_python_ends_when_the_row_never_starts(dsh):
    host = dsh("sdk", config=CONFIG, rows=[{"id": "subagent-templates", "inject": ["noSuchService"]}])
    assert host.sidecar_pid
    host.wait_until(lambda: not host.sidecar_pid)
    assert host.process.poll() is None
