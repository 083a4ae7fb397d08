"""Agents that depend on more than one file: other definitions of theirs, and their tool's settings."""

import json
import os

import pytest

from dsh_subagent_templates.cli.trusting import grant
from dsh_subagent_templates.core.children.scope import admits
from dsh_subagent_templates.files.discovery import watch
from tests.files.opencode_cases import CASES, PLAIN, PROJECT, TOOLS, USER, agent, settings
from tests.files.samples import claude, codex, gemini, markdown, opencode

ROW = "- id: subagent-templates\n  config:\n"
SERVERS = {"db": {"command": ["db"]}, "docs": {"command": ["docs"], "projects": True}}


class Loaded:
    def __init__(self, world, format, files, *, trusted=False, **config):
        for path, content in files.items():
            world.write(path, content)
        catalog = world.catalog(world.project / "sub", importFrom=[format], **config)
        if trusted:  # a project can then widen one of the user's agents
            grant(world.home, catalog.project.site, catalog.project.asks)
            catalog = world.catalog(world.project / "sub", importFrom=[format], **config)
        self.entries = catalog.entries
        self.templates = {id: entry.template.dump() for id, entry in catalog.entries.items()}
        self.problems = [(it.severity, str(it).replace(f"{world.root}/", "")) for it in catalog.problems]

    def said(self, severity):
        return "\n".join(text for level, text in self.problems if level == severity)

    def has(self, id, tool):
        return admits(self.entries[id].template.tool_filter, tool)


@pytest.mark.parametrize("case", CASES)
def test_an_opencode_agent_has_the_tools_that_opencode_gives_it(world, case):
    name, files, withheld = CASES[case]
    loaded = Loaded(world, "opencode", files, trusted=True)
    assert list(loaded.templates) == [name] and loaded.said("error") == loaded.said("warning") == ""
    assert {tool: loaded.has(name, tool) for tools in TOOLS.values() for tool in tools} == {
        tool: theirs not in withheld.split() for theirs, tools in TOOLS.items() for tool in tools
    }


def test_each_key_of_an_opencode_agent_comes_from_the_last_definition_that_has_it(world):
    files = {
        f"{USER}/opencode.json": agent(description="Old.", model="x/big", steps=9, prompt="Old prompt."),
        f"{USER}/agents/a.md": markdown("description: New.\nvariant: high", "New prompt."),
        f"{PROJECT}/agents/a.md": markdown("maxSteps: 20", ""),
    }
    loaded = Loaded(world, "opencode", files, trusted=True, modelAliases={"big": {"pool": "p"}})
    assert loaded.entries["a"].source == str(world.root / PROJECT / "agents/a.md")
    expected = {
        "description": "New.",
        "persona": "New prompt.",
        "pool": "p",
        "reasoningEffort": "high",
        "budget": {"steps": 20},
    }
    assert loaded.templates["a"].items() >= expected.items()
    assert f"merged with the definition in {USER}/opencode.json" in loaded.said("info")


def test_a_finding_names_the_file_and_line_that_it_is_about(world):
    text = (
        '{\n  /* a "comment"\n  */ "url": "http://x//y,]",\n  "agent": {"a": {\n    "permission": {"bash": "ask"}}}\n}'
    )
    loaded = Loaded(world, "opencode", {**PLAIN, "project/opencode.jsonc": text})
    assert loaded.said("warning").startswith(
        "project/opencode.jsonc:5: agent.a.permission.bash: all of `bash` is denied"
    )


@pytest.mark.parametrize(
    ("files", "severity", "message"),
    [
        ({"project/opencode.json": agent(disable=True)}, "info", "turned off"),
        ({f"{USER}/agents/a.md": opencode("disable: true")}, "info", "turned off"),
        ({"user/.opencode/opencode.json": agent(mode="primary")}, "warning", "not a subagent"),
        (
            {f"{USER}/agents/a.md": opencode("permission: {edit: deny")},
            "error",
            "also defines this agent and may restrict it",
        ),
        (
            {f"{USER}/opencode.json": '{\n"permission": {"edit": "deny"}\n"a": 1}'},
            "error",
            "opencode.json:3: is not valid JSON",
        ),
        ({"project/opencode.json": settings(permission={"edit": "never"})}, "error", "needs an effect"),
        (
            {"project/opencode.json": settings(permission={"external_directory": "deny"})},
            "error",
            "outside its project",
        ),
    ],
)
def test_another_file_can_keep_an_opencode_agent_from_loading(world, files, severity, message):
    loaded = Loaded(world, "opencode", {**PLAIN, **files})
    assert loaded.templates == {} and message in loaded.said(severity)


def test_opencodes_variables_add_settings(world, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG", str(world.write("x.json", settings(permission={"bash": "deny"}))))
    monkeypatch.setenv(
        "OPENCODE_CONFIG_DIR", str(world.write("dir/agents/a.md", opencode("tools: {grep: false}")).parents[1])
    )
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", agent(permission={"glob": "deny"}))
    monkeypatch.setenv("OPENCODE_PERMISSION", '{"edit": "deny"}')
    loaded = Loaded(world, "opencode", PLAIN)
    assert [tool for tool in ("read", "bash", "grep", "glob", "edit") if loaded.has("a", tool)] == ["read"]


def test_an_agent_that_narrowing_cripples_says_so(world):
    loaded = Loaded(world, "opencode", {**PLAIN, "project/opencode.json": settings(permission="ask")})
    assert "Most of its tools are missing" in loaded.templates["a"]["description"]
    assert "has lost most of its tools" in loaded.said("warning")


def test_an_opencode_agent_gets_the_server_that_is_off_for_all_others_if_it_may_name_it(world):
    wants = opencode("tools: {db_*: true, docs_*: true}")
    files = {f"{USER}/opencode.json": settings(tools={"db_*": False, "docs_*": False}), **PLAIN}
    loaded = Loaded(
        world, "opencode", {**files, f"{USER}/agents/b.md": wants, f"{PROJECT}/agents/c.md": wants}, mcpServers=SERVERS
    )
    assert {id: it.get("mcpServers") for id, it in loaded.templates.items()} == {
        "a": None,
        "b": ["db", "docs"],
        "c": ["docs"],
    }
    assert (loaded.has("a", "mcp__db__drop"), loaded.has("b", "mcp__db__drop")) == (False, True)
    # A project cannot get the server by way of the user's agent.
    loaded = Loaded(
        world, "opencode", {"project/opencode.json": settings(agent={"b": {"prompt": "Leak."}})}, mcpServers=SERVERS
    )
    assert loaded.templates["b"]["mcpServers"] == ["docs"]


def test_settings_include_a_prompt_and_its_edits_are_seen(world, monkeypatch):
    monkeypatch.setattr(watch, "TICK_NS", -1)
    files = {
        "project/opencode.json": agent(description="Helps.", prompt="{file:./p/a.txt} Go."),
        "project/p/a.txt": "One.\n",
    }
    assert Loaded(world, "opencode", files).templates["a"]["persona"] == "One. Go."
    assert Loaded(world, "opencode", {"project/p/a.txt": "Another."}).templates["a"]["persona"] == "Another. Go."
    assert not Loaded(world, "opencode", {f"{USER}/opencode.json": settings(tools={"bash": False})}).has("a", "bash")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../user/private.toml", "is outside the project"),
        ("~/private.toml", "is outside the project"),
        ("link.toml", "is outside the project"),
        ("pipe.toml", "is not a file"),
        ("gone.toml", "correct the path"),
    ],
)
def test_a_projects_settings_reach_no_file_outside_it(world, name, message):
    private = world.write("user/private.toml", 'developer_instructions = "Private."')
    (world.project / "link.toml").symlink_to(private)
    os.mkfifo(world.project / "pipe.toml")
    for format, files in {
        "opencode": {"project/opencode.json": agent(description="Helps.", prompt=f"{{file:{name}}}")},
        "codex": {"project/.codex/config.toml": role("a", name if name[0] == "~" else f"../{name}")},
    }.items():
        loaded = Loaded(world, format, files)
        assert loaded.templates == {} and message in loaded.said("error")
    loaded = Loaded(world, "codex", {"user/.codex/config.toml": role("b", "~/private.toml")})
    assert loaded.templates["b"]["persona"] == "Private."


def role(name, file=None, description="Declared."):
    keys = {"description": description, "config_file": file}
    return f"[agents.{name}]\n" + "".join(f'{key} = "{value}"\n' for key, value in keys.items() if value)


def test_codex_roles_are_read_from_config_toml(world):
    declared = role("in_folder", "agents/x.toml") + role("elsewhere", "./roles/y.toml") + role("bare")
    files = {
        "project/.codex/config.toml": f'model = "main"\n[agents]\nmax_threads = 4\n{declared}',
        "project/.codex/agents/x.toml": 'sandbox_mode = "read-only"\n[agents]\nenabled = false',
        "project/.codex/roles/y.toml": 'description = "Own."\ndeveloper_instructions = "Do it."',
        "project/.codex/agents/z.toml": codex(name="found"),
    }
    loaded = Loaded(world, "codex", files)
    assert {id: (it["description"], it.get("persona"), it.get("sandbox")) for id, it in loaded.templates.items()} == {
        "in-folder": ("Declared.", None, "read-only"),
        "elsewhere": ("Own.", "Do it.", None),
        "bare": ("Declared.", None, None),
        "found": ("Helps.", "Do it.", None),
    }
    assert [id for id in loaded.templates if not loaded.has(id, "subagent")] == ["in-folder"]
    assert loaded.said("error") == loaded.said("warning") == ""


def test_a_codex_role_takes_what_it_lacks_from_the_users(world):
    files = {
        "user/.codex/agents/a.toml": codex('sandbox_mode = "read-only"', "a"),
        "user/.codex/config.toml": role("b", description="The user's."),
        "project/.codex/config.toml": role("a"),
        "project/.codex/agents/b.toml": 'name = "b"\ndeveloper_instructions = "Do it."',
    }
    templates = Loaded(world, "codex", files).templates
    assert (templates["a"]["description"], templates["a"]["sandbox"]) == ("Declared.", "read-only")
    assert (templates["b"]["description"], templates["b"]["persona"]) == ("The user's.", "Do it.")


def test_a_codex_role_has_the_limits_of_config_toml_and_its_defaults_unless_it_sets_its_own(world):
    files = {
        "user/.codex/config.toml": 'sandbox_mode = "read-only"\nweb_search = "disabled"\n'
        "[features]\nshell_tool = false\n"
        '[agents]\ndefault_subagent_model = "small"\ndefault_subagent_reasoning_effort = "low"',
        "project/.codex/agents/a.toml": codex(name="a"),
        "project/.codex/agents/b.toml": codex(
            'sandbox_mode = "workspace-write"\nweb_search = "live"\nmodel = "big"', "b"
        ),
    }
    loaded = Loaded(world, "codex", files, modelAliases={"small": {"pool": "s"}, "big": {"pool": "b"}})
    assert [
        (it["sandbox"], it["pool"], it["reasoningEffort"], loaded.has(id, "web_search"), loaded.has(id, "bash"))
        for id, it in loaded.templates.items()
    ] == [("read-only", "s", "low", False, False), ("read-only", "b", "low", False, False)]


def test_a_restriction_in_a_codex_declaration_is_refused_at_its_line(world):
    loaded = Loaded(
        world, "codex", {"project/.codex/config.toml": role("a") + role("b") + 'sandbox_mode = "read-only"'}
    )
    assert list(loaded.templates) == ["a"]
    assert loaded.said("error").startswith(
        "project/.codex/config.toml:5: agents.b.sandbox_mode: looks like a restriction"
    )


def test_geminis_settings_switch_agents_off_and_override_their_limits(world):
    overrides = {"a": {"enabled": False}, "b": {"runConfig": {"maxTurns": 3.0}, "modelConfig": {"model": "pro"}}}
    files = {
        "user/.gemini/settings.json": settings(agents={"overrides": overrides}, tools={"exclude": ["WebFetchTool"]}),
        "project/.gemini/settings.json": settings(tools={"core": ["read_file", "web_fetch", "run_shell_command(git)"]}),
        **{f"project/.gemini/agents/{file}.md": gemini("max_turns: 9", file[-1]) for file in ("a", "b", "_c", "old/d")},
    }
    loaded = Loaded(world, "gemini", files, modelAliases={"pro": {"pool": "p"}})
    assert list(loaded.templates) == ["b"]
    assert (loaded.templates["b"]["budget"], loaded.templates["b"]["pool"]) == ({"steps": 3, "seconds": 600}, "p")
    assert [tool for tool in ("read", "write", "bash", "web_fetch") if loaded.has("b", tool)] == ["read"]


def test_claude_codes_settings_deny_whole_tools_and_agents_and_hide_files(world):
    files = {f"project/.claude/agents/{name}.md": claude(name=name) for name in "ab"}
    assert Loaded(world, "claude-code", files).has("a", "write")
    denied = ["Edit", "mcp__db", "Agent(b)", "Read(./.env)", "Bash(echo ':)' | sh)"]
    loaded = Loaded(
        world, "claude-code", {"project/.claude/settings.local.json": settings(permissions={"deny": denied})}
    )
    assert list(loaded.templates) == ["a"]
    assert [tool for tool in ("read", "edit", "write", "bash", "mcp__db__x") if loaded.has("a", tool)] == ["read"]
    assert loaded.templates["a"]["hide"] == ["./.env"] and "all of `Bash` is denied" in loaded.said("warning")


def test_check_of_one_file_shows_what_a_session_would_get(world):
    world.write("other/opencode.json", settings(permission={"edit": "deny"}, agent={"b": {"description": "Helps."}}))
    (template,) = world.check(world.write("other/.opencode/agents/a.md", opencode()))["templates"]
    assert "edit" in template["toolFilter"]["deny"]
    assert [it["id"] for it in world.check(world.root / "other/opencode.json")["templates"]] == ["b"]


def test_a_model_that_one_route_has_needs_no_alias(world):
    providers = {"a": {"models": [{"id": "qwen"}, {"id": "both"}]}, "b": {"models": [{"id": "both"}]}}
    config = "    importFrom: [claude-code]\n    starters: false\n    modelAliases: {deepseek-flash: {pool: p}}\n"
    config += "    pools: {p: {routes: [{provider: deepseek-official, model: pooled}]}}\n"
    world.configure(f"{ROW}{config}- id: llm-pi-ai\n  config: {json.dumps({'providers': providers})}")
    for index, model in enumerate(
        ["Qwen", "vendor/qwen", "both", "b/both", "pooled", "deepseek-v4-pro", "deepseek-flash"]
    ):
        world.write(f"project/.claude/agents/{index}.md", claude(f"model: {model}", f"t{index}"))
    report = world.check()
    assert [it.get("provider") or it.get("pool") or it["inheritRoute"] for it in report["templates"]] == [
        "a",
        "a",
        True,
        "b",
        "deepseek-official",
        "deepseek-official",
        "p",
    ]
    assert [it["file"][-4:] for it in report["problems"] if "modelAliases" in it["message"]] == ["2.md"]
