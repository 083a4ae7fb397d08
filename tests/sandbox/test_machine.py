"""Which sandbox is found, what `doctor` says of it, and which backends are refused without it."""

import subprocess
import sys

import pytest

from dsh_subagent_templates.sandbox import Policy, environment, this_machine
from dsh_subagent_templates.sandbox.keeper import landlock
from tests.support import machines, processes

ASK = """
import sys
from pathlib import Path
from dsh_subagent_templates.backends import Request, builtin
from dsh_subagent_templates.cli.doctor.sandbox_check import check_sandbox
from dsh_subagent_templates.profile.layout import Profile

print(*check_sandbox(Profile(Path(sys.argv[1]))))
for provider in (builtin.ClaudeCode(), builtin.Acp(command=["agent"])):
    print(provider.objections(Request(sandbox="read-only")).get("sandbox", "accepted"))
"""


def ask(tmp_path, *lacking, path=None, around=()):
    """The lines for `doctor`, Claude Code and an ACP agent, from a process that has tried no sandbox yet."""
    env = processes.scratch_env(tmp_path) | ({} if path is None else {"PATH": path})
    command = [*around, sys.executable, "-c", ASK, tmp_path]
    said = machines.without(*lacking, run=lambda: subprocess.check_output(command, env=env, cwd=tmp_path, text=True))
    return said.splitlines()


def test_bubblewrap_comes_first(tmp_path):
    assert ask(tmp_path) == ["ok sandbox bubblewrap", "accepted", "accepted"]


def test_a_bwrap_in_the_working_directory_is_never_run(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\n: > ran")
    (tmp_path / "bwrap").chmod(0o755)
    doctor, claude, acp = ask(tmp_path, path=".:")
    assert (doctor, acp) == ("ok sandbox Landlock", "accepted") and "install both" in claude


def test_a_bwrap_that_cannot_work_is_named_with_its_reason(tmp_path):
    doctor, claude, acp = ask(tmp_path, machines.NAMESPACES)
    assert doctor.startswith("ok sandbox Landlock, since bubblewrap does not work here (bwrap: ")
    assert "allow user namespaces" in claude and acp == "accepted"


@pytest.mark.parametrize(("path", "remedy"), [("", "Install bubblewrap"), (None, "Allow user namespaces")])
def test_with_no_sandbox_the_remedy_fits_the_cause(tmp_path, path, remedy):
    doctor, claude, acp = ask(tmp_path, machines.NAMESPACES, machines.LANDLOCK, path=path)
    assert doctor.startswith("warning sandbox none") and remedy in doctor
    assert "without bubblewrap" in claude and "needs bubblewrap or Landlock" in acp


def test_where_another_program_has_the_one_listener_attributes_are_refused_and_doctor_says_so(tmp_path):
    runner = [*this_machine().runner[:-2], "landlock", str(landlock.abi())]
    doctor, _, _ = ask(tmp_path, around=[*runner, *Policy("workspace-write", tmp_path).arguments()])
    assert doctor.startswith("warning sandbox Landlock, but here a command cannot change the mode")


def test_a_secret_reaches_a_process_only_by_its_name(monkeypatch):
    ours = {"JAVA_HOME": "a", "npm_token": "b", "MY_API_KEY": "c", "DSH_HOME": "d", "TZ": "UTC"}
    for name, value in ours.items():
        monkeypatch.setenv(name, value)
    assert environment().keys() & ours == {"TZ"}
    assert environment(like_shell=True).keys() & ours == {"TZ", "JAVA_HOME"}
    assert environment(["MY_API_KEY"], {"TZ": "Z"}).items() >= {"MY_API_KEY": "c", "TZ": "Z"}.items()
