"""The real DSH on machines that lack one sandbox, or both."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import template
from tests.support import machines

pytestmark = pytest.mark.slow
SERVER = str(Path(__file__).with_name("touching_server.py"))
NO_SANDBOX = (machines.NAMESPACES, machines.LANDLOCK)


def bash(command):
    return Call("bash", command=command, description="Run it")


def config(outside):
    check = ["sh", "-c", f"touch {outside}/by-check; touch by-check"]
    return {
        "mcpServers": {"toucher": {"command": [sys.executable, SERVER, "by-server", f"{outside}/by-server"]}},
        "templates": [
            template("plain"),
            template("checked", verify=check),
            template("served", mcpServers=["toucher"]),
            template("shell", toolFilter={"allow": ["bash"]}),
            template("all", verify=check, mcpServers=["toucher"]),
        ],
    }


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    return tmp_path / "outside"


def test_where_bwrap_cannot_work_landlock_holds_shells_checks_and_servers(dsh, stage, outside):
    assert shutil.which("bwrap")
    host = machines.without(machines.NAMESPACES, run=lambda: dsh(config=config(outside)))
    parent = stage.session(host)
    denial = parent.call(bash(f"touch by-parent {outside}/by-parent"))
    assert "[sandbox: file access denied under workspace-write mode]" in denial

    work = stage.delegate("one", "all", bash(f"touch by-child {outside}/by-child"), "Touched.", background=False)
    assert "Touched." in parent.call(work)
    assert names(host.workspace) == ["by-check", "by-child", "by-parent", "by-server"] and names(outside) == []

    # DSH makes its sandbox service anew when that row changes.
    host.set_rows([{"id": "sandbox", "config": {"runnerCommand": ["false"], "runnerFailureSignatures": ["no"]}}])
    host.wait_until(lambda: "begun" not in parent.call(bash("echo begun")))
    host.set_rows([{"id": "sandbox", "config": {"probeTimeoutMs": 9000}}])
    host.wait_until(lambda: "begun" in parent.call(bash("echo begun")))


def test_with_no_sandbox_nothing_runs_and_a_template_that_needs_one_costs_nothing(dsh, stage, outside):
    host = machines.without(*NO_SANDBOX, run=lambda: dsh("sdk", config=config(outside)))
    parent = stage.session(host)
    for name, need in {"checked": "`verify`", "served": "server `toucher`", "shell": "`bash`"}.items():
        refusal = parent.call(stage.delegate(name, name, "Done.", background=False))
        assert need in refusal and "Allow user namespaces" in refusal and "Landlock" in refusal
    assert {request.session_id for request in stage.model.requests} == {parent.id}

    tries = stage.delegate("plain", "plain", bash("touch ran"), lambda request: request.results[0], background=False)
    assert "refusing to run the command unconfined" in parent.call(tries)
    assert names(host.workspace) == []


def test_a_runner_of_the_users_own_is_used_and_counts_as_a_sandbox(dsh, stage, outside):
    runner = ["sh", "-c", f'echo "$1" >> {outside}/ran; until [ "$1" = -- ]; do shift; done; shift; exec "$@"', "-"]
    rows = [{"id": "sandbox", "config": {"runnerCommand": runner, "runnerFailureSignatures": ["mine: "]}}]
    host = machines.without(*NO_SANDBOX, run=lambda: dsh("sdk", config=config(outside), rows=rows))
    assert "Done." in stage.session(host).call(stage.delegate("one", "checked", bash(":"), "Done.", background=False))
    assert (outside / "ran").read_text().split() == ["--ro-bind"] * 3  # a look for the check, the shell, the check


def test_run_checks_a_checkout_under_landlock_and_keeps_its_shell_from_the_parent(command, model, tmp_path):
    command.env["PATH"] = machines.path_without(tmp_path, "bwrap")
    subprocess.run(["git", "init", "-q", command.workspace], check=True)
    coder = template("coder", isolation="worktree", verify=["test", "-x", "made"])
    command.write_patch(json.dumps([{"id": "subagent-templates", "config": {"templates": [coder]}}]))
    tries = bash(f"touch made; chmod +x made; touch {command.workspace}/stray {command.home}/stray")
    model.script = lambda request: request.results[0] if request.results else tries

    assert command("run", "--template", "coder", "Make it.").stdout.count("Permission denied") == 2
    assert not (command.workspace / "stray").exists() and not (command.home / "stray").exists()
