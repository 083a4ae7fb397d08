"""One person runs `init` and commits. Another clones, trusts, and gets the same check and budget."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from dsh_subagent_templates.cli.first_check import file_text, with_time
from dsh_subagent_templates.cli.guessing_checks import guess_checks
from dsh_subagent_templates.core.config.models import ProjectConfig
from dsh_subagent_templates.files.formats.project import parse_project
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.support.command import Command

GUIDE = (Path(__file__).parents[2] / "docs/teams.md").read_text("utf-8")
PROJECT = {"Makefile": "test:\n\t@sh src/a.sh && echo 1 test passed\n", "src/a.sh": "true\n", ".gitignore": "local\n"}


def script(request):
    """Runs its task as one command, or for ever."""
    return bash(request.prompt) if request.step == 0 or request.prompt == "true" else "Done."


def as_in_the_guide(command, line):
    """Runs a command of the guide, which must print what the guide shows, apart from times and paths."""
    shown = re.search(rf"^\$ dsh-subagents {line}\n(.*?)```", GUIDE, re.MULTILINE | re.DOTALL)[1]
    printed = command(*shlex.split(line)).stdout.replace(str(command.workspace), "/home/me/project")
    assert re.sub(r"[\d.]+ s\b", "", printed) == re.sub(r"[\d.]+ s\b", "", shown)


@pytest.mark.slow
def test_a_fresh_clone_with_an_empty_home_gets_the_teams_check_and_budget(command, model, tmp_path):
    model.script, mate = script, Command(tmp_path / "mate", model)
    repo = Repo.init(command.workspace, {**PROJECT, "src/a.sh": "test -f local\n"}).write({"local": ""})
    assert "No check passed" in command("init", "--yes", status=1).stderr, "only an ignored file makes it pass"
    assert repo.git("status", "--short") == ""
    repo.commit(PROJECT)
    as_in_the_guide(command, "init --yes")
    assert repo.git("status", "--short") == "?? .dsh/" and not any((command.home / "subagent-checkouts").iterdir())
    repo.commit({".dsh/subagents.yaml": repo.read(".dsh/subagents.yaml") + "budget: {steps: 6}\n"})
    repo.git("clone", ".", mate.workspace)

    def coder(task, status):
        return json.loads(mate("run", "--template", "coder", "--json", task, status=status).stdout)

    refused = mate("run", "--template", "coder", "true", status=1)
    assert refused.stderr.count("`dsh-subagents trust`") == 1 and not model.requests
    as_in_the_guide(mate, "trust --yes")
    assert coder("echo false > src/a.sh", 1)["verified"] is False
    assert "step budget of 6" in coder("true", 1)["cause"]
    mate.workspace /= "src"  # the project's check still runs at the top
    assert coder("echo : > a.sh", 0)["verified"] is True


def test_the_guides_file_is_valid_and_its_table_has_every_key():
    example = parse_project(re.search(r'```yaml title=".dsh/subagents.yaml"\n(.*?)```', GUIDE, re.DOTALL)[1].encode())
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", GUIDE, re.MULTILINE))
    assert example.verify and all(f"`{key.alias}`" in first_cells for key in ProjectConfig.model_fields.values())


NPM = json.dumps({"scripts": {"test": "tape"}, "devDependencies": {"tape": "5"}})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/unit/test_a.py": "", ".venv/pyvenv.cfg": ""}, [".venv/bin/python -m pytest -q"]),
        ({"a_test.py": "", "uv.lock": ""}, ["uv run python -m pytest -q"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, ["python3 -m pytest -q"]),
        ({"package.json": NPM, "node_modules/tape/index.js": ""}, ["npm test"]),
        ({"package.json": NPM, "package-lock.json": ""}, ["npm ci --no-audit --no-fund; npm test"]),
        ({"package.json": NPM, "pnpm-lock.yaml": ""}, ["pnpm install --frozen-lockfile; pnpm test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, []),
        ({"package.json": "[", "Makefile": "test := 1\nall:\n", ".venv/lib/test_a.py": ""}, []),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"] * 2),
        ({"go.mod": "", "Makefile": "lint check: all\n"}, ["go test ./...", "make check"]),
    ],
)
def test_the_test_command_is_found(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(shutil, "which", lambda _: sys.executable)
    found = guess_checks(Repo(tmp_path).write(files).top)
    assert ["; ".join(map(shlex.join, filter(None, (it.setup, it.verify)))) for it in found] == expected


def test_any_command_is_added_to_a_file_as_it_is_and_the_rest_stays(tmp_path):
    (file := tmp_path / "subagents.yaml").write_text(before := "hide: [.env]  # ours")
    words = ["sh", "-c", "a: b, [c] #d 'e\"", "-", "null", "010", "", "*x", "é\n"]
    wanted = with_time(ProjectConfig(verify=words, hide=[".env"], env={"CI": "1"}), 290)
    text = file_text(file, ProjectConfig(hide=[".env"]), wanted)
    assert text.startswith(before) and parse_project(text.encode()).verify == words and "verifySeconds: 900" in text
