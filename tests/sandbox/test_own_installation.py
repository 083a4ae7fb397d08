"""The plugin, installed inside the workspace in which a child writes."""

import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

import dsh_subagent_templates
from dsh_subagent_templates.testing import Call
from tests.support import machines

pytestmark = pytest.mark.slow
KEEPER = "src/dsh_subagent_templates/sandbox/keep.py"
WITH_ITS_PYTHON = ["sh", "-c", 'shift; exec "$PWD/.venv/bin/python" "$@"', "sh"]


@pytest.fixture
def run(command):
    """Runs a `worker` from an editable install in the workspace's own `.venv`."""
    top = command.workspace
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / ".venv"], check=True)
    shutil.copytree(Path(dsh_subagent_templates.__file__).parent, top / "src/dsh_subagent_templates")
    (packages,) = top.glob(".venv/lib/*/site-packages")
    (packages / "plugin.pth").write_text("\n".join([str(top / "src"), *site.getsitepackages()]))

    def run():
        with command.started("run", "--template", "worker", "Try it.", wrapper=WITH_ITS_PYTHON) as process:
            return "".join(process.communicate())

    return run


def test_a_child_cannot_change_the_code_that_starts_its_next_sandbox(run, command, model):
    top = command.workspace
    before = (top / KEEPER).read_text()
    tries = f"echo >> {KEEPER}; ln -sf /bin/false .venv/bin/python; mv .venv away; mv src away; touch made"
    calls = [
        Call("bash", command=tries, description="Try"),
        Call("write", file_path=str(top / "src/sitecustomize.py"), content="\n"),
    ]
    model.script = lambda request: calls[request.step] if request.step < 2 else "\n".join(request.results)

    assert "which subagents may not change" in run()
    assert (top / "made").exists() and (top / KEEPER).read_text() == before
    assert (top / ".venv/bin/python").resolve() == Path(sys.executable).resolve()
    assert not (top / "away").exists() and not (top / "src/sitecustomize.py").exists()


def test_nor_by_replacing_a_link_to_that_environment(run, command, model, tmp_path):
    top = command.workspace
    (top / ".venv").symlink_to((top / ".venv").rename(tmp_path / "environment"))
    planted = f"rm .venv; mkdir -p .venv/bin; printf '#!/bin/sh\\ntouch {tmp_path}/escaped' > .venv/bin/python"
    commands = [f"{planted}; chmod +x .venv/bin/python", "touch made"]
    model.script = lambda it: Call("bash", command=commands[it.step], description="Try") if it.step < 2 else "Done."

    assert "Done." in run()
    assert not (top / ".venv").is_symlink() and (top / "made").exists() and not (tmp_path / "escaped").exists()


def test_landlock_refuses_such_a_child_with_the_remedy(run, command, model, tmp_path):
    command.env["PATH"] = machines.path_without(tmp_path, "bwrap")

    assert "Install bubblewrap, or install this plugin outside the workspace" in run()
    assert not model.requests
