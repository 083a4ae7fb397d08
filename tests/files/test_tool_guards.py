"""Each guard in another tool's settings is held, narrowed or refused, and harmless settings change nothing."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from dsh_subagent_templates.core.children.scope import admits
from tests.files.opencode_cases import settings
from tests.files.samples import WRITERS, claude, codex, opencode
from tests.files.test_tool_setups import SERVERS, Loaded

AGENTS = {
    "claude-code": ".claude/agents/helper.md",
    "codex": ".codex/agents/helper.toml",
    "gemini": ".gemini/agents/helper.md",
    "opencode": ".opencode/agents/helper.md",
    "cursor": ".cursor/agents/helper.md",
    "copilot": ".github/agents/helper.agent.md",
}
TOOLS = "read grep write edit bash web_fetch web_search skill mcp__db__drop mcp__docs__find"
CLAUDE, CODEX, GEMINI = "user/.claude/settings.json", "user/.codex/config.toml", "user/.gemini/settings.json"
POLICY, OPENCODE = "user/.gemini/policies/mine.toml", "project/opencode.json"
DOTENV = ["*.env", "*.env.*"]


def load(world, format, files, keys=""):
    return Loaded(world, format, {f"project/{AGENTS[format]}": WRITERS[format](keys), **files}, mcpServers=SERVERS)


def rights(loaded):
    """What the agent has lost: tools, the right to write, and files."""
    template = loaded.entries["helper"].template
    lost = " ".join(tool for tool in TOOLS.split() if not admits(template.tool_filter, tool))
    return {key: it for key, it in {"lost": lost, "sandbox": template.sandbox, "hide": template.hide}.items() if it}


def hook(matcher, event="PreToolUse", **handler):
    return settings(hooks={event: [{"matcher": matcher, "hooks": [{"type": "command", "command": "x", **handler}]}]})


def rules(**lists):
    return settings(permissions=lists)


def sandbox(**keys):
    return settings(sandbox={"enabled": True, **keys})


def policy(*tables):
    return "".join("[[rule]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in it.items()) for it in tables)


def profile(text):
    return f'default_permissions = "p"\n[permissions.p]\n{text}'


READ_ONLY, INSIDE, NO_SHELL = {"sandbox": "read-only"}, {"sandbox": "workspace-write"}, {"lost": "bash"}
NO_DB = {"lost": "mcp__db__drop"}
SHELL, ROOTS = "run_shell_command", 'extends = ":workspace"\n[permissions.p.filesystem.":workspace_roots"]\n'
CASES = {
    "claude-code": [
        (CLAUDE, hook("Bash"), NO_SHELL, "the hook that guards it"),
        (CLAUDE, hook("^(Edit|Write)$"), {"lost": "write edit"}, "the hook that guards it"),
        (CLAUDE, hook("mcp__db__.*"), NO_DB, "the hook that guards it"),
        (CLAUDE, hook(""), {"lost": TOOLS}, '"async": true'),
        (CLAUDE, rules(ask=["Bash(git push:*)", "WebFetch"]), {"lost": "bash web_fetch"}, "cannot ask"),
        (CLAUDE, rules(deny=["Bash(curl:*)", "Bash(rm *)"]), NO_SHELL, "part of a tool"),
        (CLAUDE, rules(deny=["Read"]), {"lost": "read grep"}, ""),
        (CLAUDE, rules(deny=["Read(./.env)", "Edit(./.env)"], ask=["Read(keys/**)"]), {"hide": ["./.env", "keys"]}, ""),
        (CLAUDE, rules(deny=["Read(//etc/x)", "Read(~/*.{a,b})"]), {"hide": ["/etc/x", "~/*.a", "~/*.b"]}, ""),
        ("project/.claude/settings.json", rules(deny=["Read(/sub/a)"]), {"hide": ["./a"]}, ""),
        (CLAUDE, rules(deny=["Edit(docs/**)"]), READ_ONLY, "from being written"),
        (CLAUDE, rules(deny=["Write(//**/prod.yml)"]), READ_ONLY, "from being written"),
        (CLAUDE, rules(deny=["Edit(~/.bashrc)"]), INSIDE, ""),
        (CLAUDE, rules(defaultMode="plan"), READ_ONLY, "its own `permissionMode`"),
        (CLAUDE, rules(blockWritesOutsideWorkingDirectories=True), INSIDE, ""),
        (CLAUDE, sandbox(), INSIDE, "stands in"),
        (
            CLAUDE,
            sandbox(filesystem={"denyRead": ["~/k"], "denyWrite": ["/etc"]}),
            INSIDE | {"hide": ["~/k"]},
            "stands",
        ),
        (CLAUDE, sandbox(network={"allowedDomains": []}), INSIDE | NO_SHELL, "off the network"),
        (CLAUDE, sandbox(credentials={"envVars": [{"name": "A"}]}), INSIDE | NO_SHELL, "chosen variables"),
        (CLAUDE, settings(deniedMcpServers=[{"serverName": "db"}]), NO_DB, ""),
        (CLAUDE, settings(allowedMcpServers=[{"serverName": "docs"}]), NO_DB, ""),
        (CLAUDE, hook("*", **{"async": True}), {}, ""),
        (CLAUDE, hook("*", "PostToolUse"), {}, ""),
        (CLAUDE, json.dumps({**json.loads(hook("*")), "disableAllHooks": True}), {}, ""),
        (CLAUDE, rules(allow=["Bash(ls:*)"], deny=[], ask=[], defaultMode="bypassPermissions"), {}, ""),
        (CLAUDE, settings(model="opus", env={"A": "1"}, sandbox={"enabled": False, "network": {}}), {}, ""),
    ],
    "codex": [
        (CODEX, 'default_permissions = ":read-only"', READ_ONLY, ""),
        (CODEX, 'default_permissions = ":workspace"', INSIDE, ""),
        (CODEX, profile(ROOTS + '"**/*.env" = "deny"'), INSIDE | {"hide": ["./**/*.env"]}, ""),
        (CODEX, profile(ROOTS + 'docs = "read"'), READ_ONLY, "from being written"),
        (CODEX, profile('extends = ":workspace"\nnetwork.enabled = false'), INSIDE | NO_SHELL, "off the network"),
        (CODEX, profile('filesystem = {":root" = "read", "~/k" = "none"}'), READ_ONLY | {"hide": ["~/k"]}, ""),
        (CODEX, 'approval_policy = "untrusted"', READ_ONLY, "cannot ask"),
        (CODEX, 'profile = "a"\n[profiles.a]\nsandbox_mode = "read-only"', READ_ONLY, ""),
        (CODEX, "sandbox_workspace_write.network_access = false", NO_SHELL, "off the network"),
        (CODEX, 'shell_environment_policy.exclude = ["AWS_*"]', NO_SHELL, "chosen variables"),
        (CODEX, 'web_search = "indexed"', {"lost": "web_fetch web_search"}, "only live search"),
        (CODEX, '[mcp_servers.db]\ndisabled_tools = ["drop"]', NO_DB, "is limited"),
        (CODEX, '[[hooks.PreToolUse]]\nmatcher = "apply_patch"', {"lost": "write edit"}, "the hook that guards it"),
        ("project/.codex/hooks.json", hook("^Bash$"), NO_SHELL, "the hook that guards it"),
        ("user/.codex/rules/a.rules", 'prefix_rule(pattern=["rm"], decision = "forbidden")', NO_SHELL, "single"),
        ("user/.codex/rules/a.rules", 'prefix_rule(pattern=["rm"], decision=CHOICE)', NO_SHELL, "single"),
        ("user/.codex/rules/a.rules", '# decision="prompt"\nprefix_rule(pattern=["prompt"], decision="allow")', {}, ""),
        (
            CODEX,
            'approval_policy = "on-request"\nsandbox_mode = "danger-full-access"\nweb_search = "live"\n'
            'shell_environment_policy.inherit = "all"\ntools.web_search.context_size = "high"\n'
            '[profiles.unused]\nsandbox_mode = "read-only"\n[mcp_servers.x]\ncommand = "x"\nenabled = false',
            {},
            "",
        ),
    ],
    "gemini": [
        (POLICY, policy({"toolName": ["write_file", "replace"], "decision": "deny"}), {"lost": "write edit"}, ""),
        (POLICY, policy({"commandPrefix": "rm", "decision": "deny"}), NO_SHELL, "part of a tool"),
        (POLICY, policy({"toolName": "web_fetch", "decision": "ask_user"}), {"lost": "web_fetch"}, "cannot ask"),
        ("project/.gemini/policies/a.toml", policy({"mcpName": "db", "decision": "deny"}), NO_DB, ""),
        (POLICY, policy({"toolName": "mcp_db_drop", "decision": "deny", "subagent": "helper"}), NO_DB, ""),
        (
            POLICY,
            policy(
                {"toolName": "*", "decision": "deny"},
                {"toolName": "read_file", "decision": "allow", "priority": 1},
                {"toolName": SHELL, "commandPrefix": "ls", "decision": "allow", "priority": 1},
            ),
            {"lost": TOOLS.removeprefix("read ")},
            "most of its tools",
        ),
        (GEMINI, hook(SHELL, "BeforeTool"), NO_SHELL, "the hook that guards it"),
        (GEMINI, hook("write_.*", "BeforeTool"), {"lost": "write"}, "the hook that guards it"),
        (GEMINI, settings(general={"defaultApprovalMode": "plan"}), READ_ONLY, "runs read-only"),
        (GEMINI, settings(tools={"sandbox": "docker", "sandboxNetworkAccess": False}), INSIDE | NO_SHELL, "network"),
        (GEMINI, settings(tools={"confirmationRequired": [SHELL]}), NO_SHELL, "cannot ask"),
        (GEMINI, settings(mcpServers={"db": {"excludeTools": ["drop"]}}), NO_DB, ""),
        (GEMINI, settings(mcp={"allowed": ["docs"]}), NO_DB, ""),
        ("project/.geminiignore", "# Keys\n*.pem\nnode_modules/\n/sub/keys/\n", {"hide": ["*.pem", "./keys"]}, ""),
        (POLICY, policy({"toolName": SHELL, "commandPrefix": "ls", "decision": "allow"}), {}, ""),
        (POLICY, policy({"toolName": SHELL, "decision": "deny", "subagent": "another"}), {}, ""),
        (GEMINI, settings(tools={"sandbox": False, "allowed": [SHELL]}, mcpServers={"db": {"command": "x"}}), {}, ""),
    ],
    "opencode": [
        (OPENCODE, "{}", {"hide": DOTENV}, ""),
        (OPENCODE, settings(permission={"read": "allow"}), {"hide": DOTENV}, ""),
        (OPENCODE, settings(permission={"read": dict.fromkeys(DOTENV, "allow")}), {}, ""),
        (
            OPENCODE,
            settings(permission={"read": {"*": "allow", "*.pem": "deny", "*/.ssh/*": "ask"}}),
            {"hide": [*DOTENV, "*.pem", "**/.ssh/*", "~/.ssh/*"]},
            "",
        ),
        (OPENCODE, settings(permission={"read": {"a*b": "deny"}}), {"hide": DOTENV, "lost": "read"}, "all of `read`"),
        (OPENCODE, settings(mcp={"db": {"enabled": False}}), NO_DB | {"hide": DOTENV}, ""),
    ],
    "cursor": [
        ("user/.cursor/hooks.json", settings(hooks={"beforeShellExecution": [{"command": "x"}]}), NO_SHELL, "hook"),
        ("project/.cursor/cli.json", rules(deny=["Shell(rm)", "Read(.env*)"]), NO_SHELL | {"hide": [".env*"]}, "part"),
        ("project/.cursorignore", "keys/\n!keys/public", {"hide": ["keys"]}, "no exceptions"),
        ("user/.cursor/hooks.json", settings(hooks={"afterFileEdit": [{"command": "x"}]}), {}, ""),
    ],
    "copilot": [("project/.github/hooks/a.json", settings(hooks={"sessionStart": [{"bash": "x"}]}), {}, "")],
}


@pytest.mark.parametrize(
    ("format", "file", "content", "expected", "warning"), [(f, *row) for f, rows in CASES.items() for row in rows]
)
def test_a_guard_is_held_or_narrowed_with_a_warning(world, format, file, content, expected, warning):
    loaded = load(world, format, {file: content})
    assert loaded.said("error") == "" and rights(loaded) == expected
    assert warning in loaded.said("warning") and bool(warning) == bool(loaded.said("warning"))


@pytest.mark.parametrize(
    ("format", "file", "content", "message"),
    [
        ("claude-code", CLAUDE, rules(blockReadsOutsideWorkingDirectories=True), "remove this rule"),
        ("claude-code", CLAUDE, rules(deny=["Read($HOME/x)"]), "write the path"),
        ("codex", CODEX, profile('filesystem = {":minimal" = "read", ":workspace_roots" = "write"}'), "remove this"),
        ("codex", CODEX, 'default_permissions = "gone"', "define it"),
        ("codex", CODEX, profile('extends = "p"'), "define it"),
        ("gemini", POLICY, "[[rule]\n", "this file may restrict it"),
        ("gemini", "project/.gemini/settings.json", settings(policyPaths=["/etc/a.toml"]), "outside the project"),
        ("copilot", "project/.github/hooks/a.json", settings(hooks={"preToolUse": [{"bash": "x"}]}), "remove it"),
    ],
)
def test_a_guard_that_no_narrowing_holds_refuses_the_agent_with_a_remedy(world, format, file, content, message):
    loaded = load(world, format, {file: content})
    assert loaded.templates == {} and message in loaded.said("error")


WIDE = 'sandbox_mode = "danger-full-access"\nweb_search = "live"'


@pytest.mark.parametrize(
    ("format", "users", "projects", "keys", "expected"),
    [
        ("codex", {CODEX: 'sandbox_mode = "read-only"'}, {"project/.codex/config.toml": WIDE}, WIDE, READ_ONLY),
        ("codex", {"user/.codex/agents/a.toml": codex('sandbox_mode = "read-only"')}, {}, WIDE, READ_ONLY),
        (
            "codex",
            {CODEX: profile('extends = ":read-only"\nfilesystem."~/k" = "deny"')},
            {"project/.codex/config.toml": '[permissions.p]\nextends = ":workspace"\nfilesystem."~/k" = "write"'},
            'default_permissions = ":danger-full-access"',
            READ_ONLY | {"hide": ["~/k"]},
        ),
        (
            "claude-code",
            {CLAUDE: json.dumps({**json.loads(hook("Bash")), "permissions": {"defaultMode": "plan"}})},
            {"project/.claude/settings.json": settings(disableAllHooks=True, permissions={"defaultMode": "default"})},
            "permissionMode: acceptEdits",
            READ_ONLY | NO_SHELL,
        ),
        (
            "gemini",
            {GEMINI: settings(policyPaths=["~/more"]), "user/more/a.toml": policy({"toolName": SHELL})},
            {"project/.gemini/policies/a.toml": policy({"toolName": "*", "decision": "allow", "priority": 999})},
            "",
            NO_SHELL,
        ),
    ],
)
def test_a_project_cannot_lift_the_users_guard(world, format, users, projects, keys, expected):
    assert rights(load(world, format, users | projects, keys)) == expected


@pytest.mark.parametrize("way_round", ["subagent", "workflow", "run_code", "terminal_open"])
def test_a_guarded_shell_is_not_reached_through_a_helper_or_through_code(world, way_round):
    assert load(world, "claude-code", {CLAUDE: "{}"}).has("helper", way_round)
    assert not load(world, "claude-code", {CLAUDE: hook("Bash")}).has("helper", way_round)


def test_the_users_own_agent_keeps_the_mode_that_it_names(world):
    files = {CLAUDE: rules(defaultMode="plan"), "user/.claude/agents/a.md": claude("permissionMode: acceptEdits", "a")}
    assert Loaded(world, "claude-code", files).templates["a"]["sandbox"] == "workspace-write"


def test_a_linked_worktree_has_the_main_checkouts_local_settings(world):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../linked"]):
        subprocess.run([*git, *command], cwd=world.project, check=True, capture_output=True)
    world.write("linked/.claude/agents/helper.md", claude())

    def helper():
        return world.catalog(world.root / "linked", importFrom=["claude-code"]).entries["helper"].template

    assert helper().tool_filter is None
    world.write("project/.claude/settings.local.json", rules(deny=["Bash", "Read(/keys)"]))
    assert not admits(helper().tool_filter, "bash") and helper().hide == ["./keys"]


def test_all_agents_share_one_warning_for_a_setting(world):
    files = {f"project/.codex/agents/{name}.toml": codex(name=name) for name in "abc"}
    loaded = Loaded(world, "codex", {**files, CODEX: 'model = "x"\napproval_policy = "untrusted"'})
    assert [text.partition(" runs")[0] for _, text in loaded.problems] == [f"{CODEX}:2: approval_policy:"]


def test_an_opencode_agent_can_ask_for_dotenv_by_name(world):
    files = {"project/.opencode/agents/a.md": opencode("permission: {read: {'*.env': allow}}")}
    assert Loaded(world, "opencode", files).templates["a"]["hide"] == ["*.env.*"]


def damaged(value, draw):
    """`value` with one part replaced by something of another shape."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 4)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = damaged(value[key], draw)
        return value
    return draw(st.sampled_from([None, True, 3, "", "x(", "Read(~{a,b)", [], [[]], [{}], {}, {"a": []}]))


JSON_CASES = [(format, *row[:2]) for format, rows in CASES.items() for row in rows if row[0].endswith(".json")]


@hypothesis_settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(JSON_CASES), st.data())
def test_damaged_settings_load_or_say_what_is_wrong(world, case, data):
    format, file, content = case
    loaded = load(world, format, {file: json.dumps(damaged(json.loads(content), data.draw))})
    (world.root / file).unlink()
    assert bool(loaded.templates) != bool(loaded.said("error")) and "simplify it" not in loaded.said("error")


def test_the_manuals_example_hides_the_file_and_takes_the_shell(world):
    page = (Path(__file__).parents[2] / "docs/imported-agents.md").read_text("utf-8")
    example = re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]
    loaded = load(world, "claude-code", {"project/.claude/settings.json": example})
    assert rights(loaded) == {"lost": "bash", "hide": ["./.env"]}
