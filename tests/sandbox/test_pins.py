"""A command may not carry a hidden file away from its rule by renaming the folder that holds it."""

import os
import shutil
import subprocess
from itertools import pairwise

import pytest

from dsh_subagent_templates.sandbox import Hidden, Policy, keeper_command
from tests.backends.homes import save


@pytest.fixture(params=["ours", "an agent's"])
def run(request, tmp_path):
    """Runs a script in a sandbox, and keeps bubblewrap's arguments in a file."""
    save((workspace := tmp_path / "shop") / "conf/prod/.env", "dummy\n")
    policy = Policy(
        "workspace-write", workspace, temp=workspace, hidden=Hidden().adding(written=[f"{workspace}/**/.env"])
    )

    def run(script):
        record = f'printf "%s\\n" "$@" > {tmp_path}/arguments'
        save(bwrap := tmp_path / "bwrap", f'#!/bin/sh\n{record}\nexec {shutil.which("bwrap")} "$@"\n')
        bwrap.chmod(0o700)
        if request.param == "ours":
            prefix = [*keeper_command("confine"), "bubblewrap", bwrap, *policy.arguments()]
        else:
            mounts = ["--ro-bind", "/", "/", "--bind", workspace, workspace]
            prefix = [*keeper_command("later"), "around", *policy.arguments(), bwrap, *mounts, "--"]
        command = [*prefix, "sh", "-c", f"{script}; echo ran"]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=workspace, env=env, stdout=subprocess.PIPE, text=True).stdout

    return run


def test_the_folders_keep_their_names_and_can_be_written(run, tmp_path):
    assert run("cat conf/prod/.env; mv conf a; mv conf/prod b; touch new; ln new conf/prod/new") == "ran\n"
    assert {it.name for it in (tmp_path / "shop").iterdir()} == {"conf", "new"}
    assert {it.name for it in (tmp_path / "shop/conf/prod").iterdir()} == {".env", "new"}


def test_no_folder_that_a_command_could_swap_for_a_link_gets_a_writable_mount(run, tmp_path):
    assert run(":") == "ran\n"
    words = (tmp_path / "arguments").read_text().splitlines()
    assert [path for word, path in pairwise(words) if word.startswith("--bind")] == [str(tmp_path / "shop")]
