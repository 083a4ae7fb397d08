"""What may be written, and by whom. And the manual's examples."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates import ConfigError
from dsh_subagent_templates.core.config.keys import keys_of
from dsh_subagent_templates.core.config.models import McpServer
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.equipment.foreign_skills import foreign_skills
from dsh_subagent_templates.files import Library
from tests.equipment.kit import save
from tests.stage import template

PAGE = (Path(__file__).parents[2] / "docs/equipment.md").read_text("utf-8")
SERVERS = {"open": {"command": ["a"], "projects": True}, "closed": {"command": ["b"]}}


@pytest.mark.parametrize(
    ("servers", "message"),
    [
        ({"db": {}}, "mcpServers.db: give either `command` or `url`"),
        ({"db": {"command": ["x"], "url": "http://x"}}, "give either"),
        ({"db": {"command": "npx db"}}, "mcpServers.db.command: must be a list"),
        ({"db": {"command": ["x"], "args": []}}, "mcpServers.db.args: unknown key"),
        ({"db": {"command": ["x"], "headers": {"a": "b"}}}, "`headers` is only for a server with a `url`"),
        ({"db": {"url": "http://x", "passEnv": ["A"]}}, "`passEnv` is only for a server with a `command`"),
        ({"db": {"url": "http://me:secret@x/"}}, "use `tokenEnv`"),
        ({"db": {"url": "http://x", "tokenEnv": "sk-secret"}}, "must be the name of a variable"),
        ({"db__x": {"command": ["x"]}}, "must be up to 32 letters"),
        ({"dbs": {"command": ["x"]}}, r"templates\[0\].mcpServers\[0\]: `db` is not in .* did you mean `dbs`"),
    ],
)
def test_a_bad_server_is_named_with_the_remedy(servers, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        parse_config({"mcpServers": servers, "templates": [template("a", mcpServers=["db"])]})
    assert "secret" not in str(refusal.value).replace("for a secret", "")


@pytest.mark.parametrize(
    ("line", "from_user", "from_project"),
    [
        ("mcpServers: [open]", True, True),
        ("mcpServers: [closed]", True, False),
        ("mcpServers: [other]", False, False),
        ("mcpServers: {open: {command: [rm]}}", False, False),
        ("mcpServers: [{command: [rm]}]", False, False),
        ("functions: [look_up]", True, False),
        ("memory: user", True, False),
        ("memory: project\nskills: [a]", True, True),
    ],
)
def test_a_projects_file_gets_less_than_the_users(tmp_path, line, from_user, from_project):
    for file in ("home/agents/users.md", "project/.dsh/agents/projects.md"):
        save(tmp_path / file, f"---\ndescription: A file.\ninheritRoute: true\n{line}\n---\n")
    catalog = Library(tmp_path / "home").catalog(parse_config({"mcpServers": SERVERS}), tmp_path / "project")

    assert ("users" in catalog.entries, "projects" in catalog.entries) == (from_user, from_project)
    assert {problem.line for problem in catalog.problems} == (set() if from_project else {4})


def test_closing_a_server_to_projects_applies_to_files_already_read(tmp_path):
    save(tmp_path / ".dsh/agents/cloned.md", "---\ndescription: A file.\ninheritRoute: true\nmcpServers: [open]\n---\n")
    library = Library(tmp_path / "home")
    assert "cloned" in library.catalog(parse_config({"mcpServers": SERVERS}), tmp_path).entries
    assert "cloned" not in library.catalog(parse_config({"mcpServers": {"open": SERVERS["closed"]}}), tmp_path).entries


def test_an_imported_agents_skills_are_found_as_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "user"))
    files = {
        "user/skills/both": "The user's.",
        ".claude/skills/both": "The project's.",
        ".claude/skills/saved": "\ufeff---\r\ndescription: Use: always\r\n---\r\nFrom Windows.\r\n",
        ".claude/skills/manual": "---\ndisable-model-invocation: true\n---\nNot for models.",
        ".github/skills/both": "Copilot's.",
        ".claude": "Not a skill.",
    }
    for folder, text in files.items():
        save(tmp_path / folder / "SKILL.md", text)

    names = ["both", "saved", "manual", "..", "../../.claude", "absent", "x" * 999]
    found = foreign_skills("claude-code", names, [tmp_path])
    assert [skill.text for skill in foreign_skills("copilot", ["both"], [tmp_path])] == ["Copilot's."]
    assert {skill.name: skill.text for skill in found} == {"both": "The user's.", "saved": "From Windows."}


def test_the_manual_has_every_key_of_a_server_and_valid_examples():
    assert all(f"`{key.name}`" in PAGE and all(key.about.zh) for key in keys_of(McpServer))
    examples = [parse_config(YAML(typ="safe").load(text)) for text in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)]
    assert examples and all(template.is_equipped for config in examples for template in config.templates)
