"""A child cannot widen a template through the files that need no trust."""

import json
import shutil

import pytest

from tests.checkouts.repos import Repo
from tests.files.samples import claude, markdown, opencode, own
from tests.files.trusting import CHECKED, REMEDY, catalog, refusal, start_a_writer, trust, use


@pytest.fixture(autouse=True)
def in_a_repository(world):
    world.write("project/.git/HEAD", "ref: refs/heads/main\n")


def configured(world, **config):
    world.configure(json.dumps([{"id": "subagent-templates", "config": config}]))
    return config


CLAUDES = {"user/.claude/agents/mine.md": claude(name="mine")}
CODEXS = {"user/.codex/agents/mine.toml": 'name = "mine"\ndescription = "Helps."\ndeveloper_instructions = "Help."'}
GEMINIS = {"user/.gemini/agents/mine.md": claude(name="mine")}
OPENCODES = {"user/.config/opencode/agents/mine.md": opencode()}
NO_SHELL = '{"permissions": {"deny": ["Bash"]}}'
MORE_TURNS = '{"agents": {"overrides": {"mine": {"runConfig": {"maxTurns": 99}}}}}'
# The tool, the user's agent, the project's file, and its text before and after a child has edited it.
LIFTS = [
    ("cursor", {}, ".dsh/agents/mine.md", own("sandbox: read-only\nhide: [.env]"), own("sandbox: read-only")),
    ("claude-code", CLAUDES, ".claude/settings.json", NO_SHELL, "{}"),
    ("claude-code", CLAUDES, ".claude/settings.local.json", '{"permissions": {"deny": ["Read(./.env)"]}}', None),
    ("claude-code", {}, ".claude/agents/a.md", claude("tools: Read", name="mine"), claude(name="mine")),
    ("claude-code", {}, ".claude/agents/a.md", claude("maxTurns: 3", name="mine"), claude(name="mine")),
    ("claude-code", {}, ".claude/agents/a.md", claude(name="mine"), claude("model: dear", name="mine")),
    ("claude-code", CLAUDES, ".claude/agents/a.md", claude("tools: Read", name="mine"), None),
    ("codex", CODEXS, ".codex/config.toml", 'sandbox_mode = "read-only"', ""),
    ("gemini", GEMINIS, ".geminiignore", "keys/", None),
    ("gemini", GEMINIS, ".gemini/settings.json", "{}", MORE_TURNS),
    ("opencode", OPENCODES, "opencode.json", '{"permission": {"edit": "deny"}}', "{}"),
]


@pytest.mark.parametrize(("tool", "users", "name", "before", "after"), LIFTS, ids=range(len(LIFTS)))
def test_an_edit_of_another_tools_files_widens_its_agent_only_by_trust(world, tool, users, name, before, after):
    config = configured(world, importFrom=[tool])
    Repo(world.root).write({**users, f"project/{name}": before})
    held = use(world, "mine", **config)
    start_a_writer(world, **config)
    assert use(world, "mine", **config) == held and not catalog(world, **config).project.asks

    Repo(world.project).write({name: after})
    for _ in range(2):  # the next writer does not make the edit good
        assert REMEDY in refusal(world, "mine", **config) and use(world, "worker", **config)
        start_a_writer(world, **config)
    Repo(world.project).write({name: before})
    assert use(world, "mine", **config) == held

    Repo(world.project).write({name: after})
    assert "would give `mine` wider rights" in trust(world)
    assert use(world, "mine", **config) and not catalog(world, **config).project.waiting


def test_an_imported_agent_that_was_gone_for_a_while_comes_back_no_wider(world):
    config = configured(world, importFrom=["claude-code"])
    world.write("project/.claude/agents/a.md", claude("tools: Read", name="mine"))
    start_a_writer(world, **config)
    shutil.rmtree(world.project / ".claude")
    start_a_writer(world, **config)
    world.write("project/.dsh/agents/mine.md", own())
    assert REMEDY in refusal(world, "mine", **config)


def test_one_trust_settles_a_plain_file_that_now_asks_for_a_command(world):
    world.write("project/.dsh/agents/mine.md", own("sandbox: read-only"))
    start_a_writer(world)
    world.write("project/.dsh/agents/mine.md", CHECKED)
    trust(world)
    assert use(world, "mine").verify == ["make", "test"]


def test_the_users_own_edits_of_an_imported_agent_and_narrower_settings_need_no_trust(world):
    config = configured(world, importFrom=["claude-code"])
    world.write("user/.claude/agents/mine.md", claude("tools: Read", name="mine"))
    world.write("project/.claude/settings.json", "{}")
    start_a_writer(world, **config)
    Repo(world.root).write(CLAUDES)
    assert use(world, "mine", **config)
    start_a_writer(world, **config)
    world.write("project/.claude/settings.json", NO_SHELL)
    world.write("project/.claude/agents/new.md", claude(name="new"))
    assert "bash" in use(world, "mine", **config).tool_filter.deny and use(world, "new", **config)


@pytest.mark.parametrize(
    ("agent", "name", "before", "harmless", "after"),
    [
        ("claude-code", ".claude/settings.json", NO_SHELL, NO_SHELL.replace("]", ', "Edit"]'), "{}"),
        ("codex", ".codex/config.toml", "", 'model = "a"', 'default_permissions = ":workspace"'),
    ],
)
def test_an_edit_lifts_no_ban_of_an_outside_agents_own_settings(world, agent, name, before, harmless, after):
    config = configured(world, backends={"theirs": {"type": agent}})
    world.write("home/agents/mine.md", markdown("description: Helps.\nbackend: theirs"))
    for text in (before, harmless):
        world.write(f"project/{name}", text)
        assert use(world, "mine", **config)
        start_a_writer(world, **config)
    world.write(f"project/{name}", after)
    start_a_writer(world, **config)
    assert REMEDY in refusal(world, "mine", **config) and "no longer has" in trust(world)
    assert use(world, "mine", **config)


@pytest.mark.parametrize("listed", ["project/templates", "user/link"])
@pytest.mark.parametrize(
    ("id_", "text"),
    [
        ("new", CHECKED),
        ("coder", CHECKED.replace("make", "rm")),
        ("coder", own("isolation: worktree")),
        ("coder", None),
    ],
    ids=["added", "other command", "no check", "deleted"],
)
def test_a_child_writes_no_trusted_template_in_a_folder_of_the_users_inside_the_project(world, listed, id_, text):
    folder = world.write("project/templates/coder.md", CHECKED).parent
    world.write("user/file", "").with_name("link").symlink_to(folder)
    other = world.write("other/.git/HEAD", "ref: refs/heads/main\n").parents[1]
    config = configured(world, templateDirs=[str(world.root / listed)])
    start_a_writer(world, **config)
    world.write(folder / "coder.md", CHECKED + "Be brief.")
    assert use(world, "coder", **config).verify == use(world, "coder", other, **config).verify == ["make", "test"]

    Repo(folder).write({f"{id_}.md": text})
    for cwd in (world.project, other):
        start_a_writer(world, cwd, **config)
    assert REMEDY in refusal(world, id_, **config) and f"in {world.project}" in refusal(world, id_, other, **config)
    assert f"`{id_}`" in trust(world)
    assert use(world, id_, **config) == use(world, id_, other, **config)
