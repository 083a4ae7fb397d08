import json
import os

import pytest
from typer.testing import CliRunner

from dsh_subagent_templates.cli import app
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.files import Library
from dsh_subagent_templates.profile.layout import Profile

OTHER_TOOLS = ("CODEX_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "COPILOT_HOME", "GEMINI_CLI_HOME", "OPENCODE_")


class World:
    """A user, a DSH home and a project, all in one scratch folder."""

    def __init__(self, root):
        self.root, self.user, self.home, self.project = root, root / "user", root / "home", root / "project"
        (self.project / ".git").mkdir(parents=True)
        self.library = Library(self.home)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def catalog(self, cwd=None, **config):
        return self.library.catalog(parse_config({"templates": [], **config}), cwd or self.project)

    def configure(self, text):
        return self.write(Profile(self.home).patch_file, text)

    def run(self, *args):
        return CliRunner().invoke(app, [os.fspath(arg) for arg in args])

    def check(self, *args):
        result = self.run("check", "--json", *args)
        report = json.loads(result.stdout)
        assert result.exit_code == any(problem["severity"] == "error" for problem in report["problems"])
        return report


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path.resolve())
    for name in [name for name in os.environ if name.startswith(OTHER_TOOLS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(world.user))
    monkeypatch.setenv("DSH_HOME", str(world.home))
    monkeypatch.chdir(world.project)
    return world
