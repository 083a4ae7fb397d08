"""Real projects from the package registries, with their own tests. `make test-projects` runs this, outside CI.

Each template has no key for the project but `verify`. The child's own command is the same as the check.
"""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from dsh_subagent_templates import BlockingSubagents, Subagents
from dsh_subagent_templates.testing import ScriptedModel
from tests.backends.agents import AGENTS
from tests.backends.hosting import outside
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.stage import template
from tests.support import machines

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
IGNORED = ".venv/\nnode_modules/\n__pycache__/\n.pytest_cache/\n*.egg-info/\n"
NPM_INSTALL = "npm install --no-audit --no-fund --ignore-scripts"
SIX = ("1.15.0", "1.16.0", "1.14.0", "1.13.0")
IS_NUMBER = ("6.0.0", "7.0.0", "5.0.0", "4.0.0")


@dataclass(frozen=True)
class Project:
    top: Path
    tests: str
    source: str
    """A file that the tests cannot do without."""

    @property
    def harmless(self):
        return f"printf '\\n{'#' if self.source.endswith('.py') else '//'} A comment\\n' >> {self.source}"

    @property
    def breaking(self):
        return f"printf '\\nbroken_by_the_child()\\n' >> {self.source}"


def sh(command, cwd):
    done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def unpack(command, top):
    """`command` downloads one archive, which has one folder."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        sh(command, folder)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            archive.extractall(f"{folder}/files", filter="data")
        top.parent.mkdir(parents=True, exist_ok=True)
        next(Path(folder, "files").iterdir()).rename(top)


def sdist(requirement, top):
    unpack(f"{sys.executable} -m pip download --no-deps --no-binary {top.name} {requirement}", top)


def npm_package(name, top):
    """Its development tools give way to the test runner, so that the installation stays small."""
    unpack(f"npm pack {name}", top)
    manifest = json.loads((top / "package.json").read_text()) | {"devDependencies": {"tape": "5.9.0"}}
    (top / "package.json").write_text(json.dumps(manifest, indent=2))


def click_in_a_venv(folder):
    sdist("click==8.1.8", top := folder / "click")
    sh(f"{sys.executable} -m venv .venv && .venv/bin/pip install -e . pytest==8.3.4 six=={SIX[0]}", top)
    return Project(top, ".venv/bin/pytest -q tests/test_basic.py tests/test_options.py", "src/click/__init__.py")


def itsdangerous_under_uv(folder):
    sdist("itsdangerous==2.2.0", top := folder / "itsdangerous")
    sh("uv add --dev pytest==8.3.4 freezegun==1.5.1", top)
    return Project(top, "uv run pytest -q", "src/itsdangerous/__init__.py")


def minimist_with_npm(folder):
    npm_package("minimist@1.2.8", top := folder / "minimist")
    sh(f"{NPM_INSTALL} is-number@{IS_NUMBER[0]}", top)
    return Project(top, "npm run tests-only", "index.js")


def linked_workspace(folder):
    """The tests of one package reach the other only through its link in `node_modules`."""
    top = folder / "workspace"
    npm_package("hasown@2.0.2", top / "packages/hasown")
    npm_package("is-core-module@2.16.1", top / "packages/is-core-module")
    npm_package("function-bind@1.1.2", top / "packages/function-bind")
    Repo(top).write(
        {
            "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
            "uses-hasown.js": "require('assert')(require('is-core-module')('fs'))\n",
        }
    )
    sh(NPM_INSTALL, top)
    tests = "npx tape packages/function-bind/test/index.js && node uses-hasown.js"
    return Project(top, tests, "packages/hasown/index.js")


@pytest.fixture(scope="module")
def installed():
    """Makes each project once."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, pytest.MonkeyPatch.context() as patch:
        sh(f"{sys.executable} -m pip install --target tools uv", scratch)
        patch.setenv("PATH", f"{scratch}/tools/bin:{os.environ['PATH']}")
        patch.setenv("UV_NATIVE_TLS", "1")
        made = {}

        def installed(make):
            if make not in made:
                project = make(Path(scratch).resolve())
                if make is minimist_with_npm:
                    sh("npm pkg set scripts.tests-only='tape test/*.js'", project.top)
                sh(project.tests, project.top)
                Repo.init(project.top, {".gitignore": IGNORED})
                made[make] = project
            return made[make]

        yield installed


@pytest.fixture(params=["bubblewrap", "landlock", "full access"])
def env(request, scratch, monkeypatch, installed):
    if request.param == "landlock":
        monkeypatch.setenv("PATH", machines.path_without(scratch, "bwrap"))
    return {"DSH_PERMISSION_MODE": "danger-full-access"} if request.param == "full access" else {}


def shell(request):
    if not any(message.role == "tool" for message in request.messages):
        return bash(request.prompt)
    return next(message.text for message in request.messages if message.role == "tool")


def judge(project, subagents, task=lambda command: command):
    """A correct change passes and a breaking one fails, for the child's own command and for the check."""
    before = Repo(project.top).files()
    run_tests = f'said=$( ({project.tests}) 2>&1) && echo tests-$((1 + 1))-passed || echo "$said" | tail -n 40'
    with BlockingSubagents(subagents) as agents:
        right = agents.spawn("coder", task(f"{project.harmless}; {run_tests}")).result(600)
        assert "tests-2-passed" in right.text and right.verified, (right.text, right.cause)
        assert [change.path for change in right.changes] == [project.source]
        wrong = agents.spawn("coder", task(f"{project.breaking}; {run_tests}")).result(600)
        assert "broken_by_the_child" in wrong.text and "tests-2-passed" not in wrong.text
        assert wrong.verified is False and "broken_by_the_child" in wrong.cause
    assert Repo(project.top).files() == before


every_project = pytest.mark.parametrize(
    "make", [click_in_a_venv, itsdangerous_under_uv, minimist_with_npm, linked_workspace]
)


@every_project
def test_a_correct_change_passes_and_a_breaking_one_fails(installed, env, scratch, make):
    project = installed(make)
    coder = template("coder", isolation="worktree", verify=["sh", "-c", project.tests])
    with ScriptedModel(shell) as model:
        judge(project, Subagents([coder], cwd=project.top, home=scratch / "home", env=model.env | env))


@pytest.mark.parametrize("kind", ["acp", "claude-code", "codex"])
@every_project
def test_the_same_holds_on_an_outside_backend(installed, scratch, make, kind):
    project, agent, commands, answers = installed(make), AGENTS[kind], [], []
    coder = outside("coder", kind, isolation="worktree", verify=["sh", "-c", project.tests])

    def task(command):
        commands.append(command)
        return "Change it."

    def script(request):
        if commands and request.tools:
            return agent.shell(commands.pop())
        answers.extend(request.results)
        return answers[-1] if answers else "Ready."

    with ScriptedModel(script) as model:
        config = {"backends": {kind: agent.entry(model, scratch / "agent")}}
        judge(project, Subagents([coder], config=config, cwd=project.top, home=scratch / "home", env=model.env), task)


@pytest.mark.parametrize("env", ["bubblewrap", "landlock"], indirect=True)
def test_npm_ci_runs_again_only_for_other_packages(installed, env, scratch):
    project = installed(minimist_with_npm)
    setup = ["sh", "-c", "npm ci --no-audit --ignore-scripts && od -N8 -An -tx8 /dev/urandom > node_modules/mark"]
    shown = "echo $(cat node_modules/mark) $(node -p \"require('is-number/package').version\")"
    coder = template(
        "coder", isolation="worktree", setup=setup, verify=["sh", "-c", f"{project.tests}; {shown}; false"]
    )
    with ScriptedModel(lambda request: "GIVE UP: no" if request.step > 1 else shell(request)) as model:
        subagents = Subagents([coder], cwd=project.top, home=scratch / "home", env=model.env | env)
        with BlockingSubagents(subagents) as agents:

            def finish(change):
                """The mark and the version that the child saw, then those that its check saw."""
                agents.spawn("coder", f"{change}; {shown}").result(600)
                told = [message.text for message in model.requests[-1].messages if message.role != "assistant"]
                return re.findall(r"\b([0-9a-f]{16}) (\d\.0\.0)", "\n".join(told)), told[-1]

            (first, made), output = finish(project.harmless)
            assert first != made and "# ok" in output
            seen, output = finish(project.breaking)
            assert seen == [made, made] and "broken_by_the_child" in output
            seen, _ = finish(f"{NPM_INSTALL} --package-lock-only is-number@{IS_NUMBER[1]}")
            assert seen[0] == made and seen[1][0] != made[0] and seen[1][1] == IS_NUMBER[1]


def wheel(folder, version):
    """Of a stand-in for `six`, which has fewer than twenty releases that install today."""
    records = f"six-{version}.dist-info"
    with zipfile.ZipFile(file := folder / f"six-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("six.py", f"__version__ = '{version}'\n")
        archive.writestr(f"{records}/METADATA", f"Metadata-Version: 2.1\nName: six\nVersion: {version}\n")
        archive.writestr(f"{records}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{records}/RECORD", "")
    return file


@pytest.mark.parametrize("env", ["bubblewrap", "landlock"], indirect=True)
async def test_twenty_children_install_their_own_versions_at_once(installed, env, scratch):
    project, versions = await asyncio.to_thread(installed, click_in_a_venv), [f"2.{it}" for it in range(20)]
    before, everyone = Repo(project.top).files(), threading.Barrier(len(versions))

    def script(request):
        """All install at once, and none looks before all have installed."""
        if request.step == 2:
            return request.results[0]
        everyone.wait(600)
        return bash(request.prompt if request.step == 0 else ".venv/bin/python -c 'import six; print(six.__version__)'")

    options = {"config": {"maxActiveSubagents": len(versions)}, "cwd": project.top, "home": scratch / "home"}
    with ScriptedModel(script) as model:
        async with Subagents([template("coder", isolation="worktree")], env=model.env | env, **options) as agents:
            tasks = [f".venv/bin/pip install --no-index {wheel(scratch, it)}" for it in versions]
            children = [await agents.spawn("coder", task) for task in tasks]
            assert [(await child.result()).text.strip() for child in children] == versions
    assert Repo(project.top).files() == before


@pytest.mark.parametrize(
    ("make", "versions", "install", "show"),
    [
        (
            click_in_a_venv,
            SIX,
            ".venv/bin/pip install six==",
            ".venv/bin/python -c 'import six; print(six.__version__)'",
        ),
        (minimist_with_npm, IS_NUMBER, f"{NPM_INSTALL} is-number@", "node -p \"require('is-number/package').version\""),
    ],
    ids=["pip", "npm"],
)
async def test_children_install_their_own_versions(installed, env, scratch, make, versions, install, show):
    project = await asyncio.to_thread(installed, make)
    before, coder = Repo(project.top).files(), template("coder", isolation="worktree")
    with ScriptedModel(shell) as model:
        async with Subagents([coder], cwd=project.top, home=scratch / "home", env=model.env | env) as agents:
            tasks = [f"said=$({install}{shlex.quote(it)} 2>&1) || echo $said; {show}" for it in versions]
            children = [await agents.spawn("coder", task) for task in tasks]
            assert [(await child.result()).text.strip() for child in children] == list(versions)
    assert Repo(project.top).files() == before


def test_tests_git_and_installs_work_beside_hidden_files(installed, env, scratch):
    project = installed(click_in_a_venv)
    Repo(project.top).write({".env": "dummy-secret\n", ".git/info/exclude": ".env\n"})
    coder = template("coder", isolation="worktree", hide=[".env*", "*.pem"], verify=["sh", "-c", project.tests])
    steps = [
        project.harmless,
        f".venv/bin/pip install six=={SIX[1]}",
        project.tests,
        "git commit -am Comment",
        "git log -p",
    ]
    task = f"said=$( ({' && '.join(steps)}) 2>&1) && echo worked || echo $said; cat {project.top}/.env"
    with ScriptedModel(shell) as model:
        subagents = Subagents([coder], cwd=project.top, home=scratch / "home", env=model.env | env)
        with BlockingSubagents(subagents) as agents:
            answer = agents.spawn("coder", task).result(600)
    assert answer.text.startswith("worked") and "dummy-secret" not in answer.text and answer.verified
