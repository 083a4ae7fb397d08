"""What each format's keys become."""

import pytest

from dsh_subagent_templates.core.config.validation import parse_config
from tests.files.samples import SHELLS, Read, claude, codex, markdown, opencode, own

EDITORS = ["write", "str_replace_editor", "edit"]


def test_our_own_format_takes_the_id_from_the_file_name_and_the_persona_from_the_body():
    read = Read("dsh", own("toolFilter: {allow: []}\nbudget: {steps: 3}"), file="Log Reader.md")
    assert read.template == {
        "id": "log-reader",
        "name": "Log Reader",
        "description": "Helps.",
        "inheritRoute": True,
        "persona": "Do it.",
        "toolFilter": {"allow": []},
        "budget": {"steps": 3},
    }
    assert read.problems == ()
    assert Read("dsh", own("id: other")).template["id"] == "other"


def test_our_own_format_lists_every_mistake_with_its_line():
    keys = "sandbx: read-only\ntoolFilter:\n  alow: [read]\ntools: Read\nsandbox:\npersona: Twice."
    lines = Read("dsh", own(keys)).refusal.splitlines()
    assert [line.split(": ")[:2] for line in lines] == [
        ["helper.md:4", "sandbx"],
        ["helper.md:6", "toolFilter.alow"],
        ["helper.md:7", "tools"],
        ["helper.md:8", "sandbox"],
        ["helper.md:9", "persona"],
    ]
    assert "did you mean `sandbox`?" in lines[0] and "importFrom" in lines[2]


@pytest.mark.parametrize(
    "keys",
    [
        "backends: {x: {type: acp, command: [x]}}",
        "backend: {type: acp, command: [x]}",
        "pools: {cheap: {routes: []}}",
        "balances: [{provider: a, script: [x]}]",
        "command: [x]",
        "sandbox: danger-full-access",
    ],
)
def test_not_even_the_users_file_defines_a_command_pool_or_backend(keys):
    assert f"helper.md:4: {keys.split(':')[0]}:" in Read("dsh", own(keys), trusted=True).refusal


@pytest.mark.parametrize("keys", ["backend: gemini", "inheritRoute: true\npreset: cordis"])
def test_only_the_users_own_file_reaches_past_the_sandbox(keys):
    content = markdown(f"description: Helps.\n{keys}")
    assert "templateDirs" in Read("dsh", content).refusal
    assert Read("dsh", content, trusted=True).template


def test_a_projects_file_can_fork_on_an_ordinary_preset():
    assert Read("dsh", own("backend: fork\npreset: minimal")).template["backend"] == "fork"


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("pr_explorer", "pr-explorer"),
        ("net-4.8 Expert", "net-4-8-expert"),
        ("Café", "cafe"),
        ("Cafe\u0301", "cafe"),
        ("C++", "c-cedb1bac"),
        ("C#", "c-951a4d36"),
    ],
)
def test_a_foreign_name_is_kept_and_gets_a_stable_id(name, id):
    template = Read("claude-code", claude(name=name)).template
    assert (template["name"], template["id"]) == (name, id)


@pytest.mark.parametrize(
    ("format", "content", "expected", "warning"),
    [
        ("claude-code", claude(), {"inheritRoute": True}, ""),
        ("claude-code", claude("model: inherit"), {"inheritRoute": True}, ""),
        ("claude-code", claude("model: opus"), {"inheritRoute": True}, "`opus` is not in `modelAliases`"),
        ("claude-code", claude("effort: Max"), {"inheritRoute": True, "reasoningEffort": "max"}, ""),
        ("claude-code", claude("effort: lots"), {"inheritRoute": True}, "effort: ignored"),
        ("opencode", opencode("model: openai/gpt-5.4#low"), {"pool": "cheap", "reasoningEffort": "low"}, ""),
        ("opencode", opencode("model: a/y"), {"inheritRoute": True}, "`a/y` is not in `modelAliases`"),
        ("opencode", opencode("variant: high"), {"inheritRoute": True, "reasoningEffort": "high"}, ""),
        (
            "codex",
            codex('model = "gpt-5.4"\nmodel_reasoning_effort = "medium"'),
            {"pool": "cheap", "reasoningEffort": "medium"},
            "",
        ),
    ],
)
def test_a_foreign_model_goes_through_the_aliases(format, content, expected, warning):
    read = Read(format, content)
    route = {k: v for k, v in read.template.items() if k not in ("id", "name", "description", "persona")}
    assert route == expected
    assert warning in read.said("warning") and bool(warning) == bool(read.said("warning"))


def test_the_effort_of_an_alias_beats_the_files():
    config = parse_config({"modelAliases": {"opus": {"pool": "big", "reasoningEffort": "max"}}})
    read = Read("claude-code", claude("model: opus\neffort: low"), config=config)
    assert read.template["reasoningEffort"] == "max"


def allow(*tools):
    return {"toolFilter": {"allow": list(tools)}}


def deny(*tools):
    return {"toolFilter": {"deny": list(tools)}}


READ_ONLY = {"sandbox": "read-only"}
HOOK = "hooks:\n  {}:\n    - matcher: {}\n      hooks: [{{type: command, command: ./guard}}]"
RULES = "permissions:\n  - {action: '*', resource: '*', effect: deny}\n"

RIGHTS = {
    "claude-code": [
        ("color: teal", {}, ""),
        ("tools: '*'", {}, ""),
        ("tools: []", allow(), ""),
        ("tools: Edit, MultiEdit, WebFetch", allow("edit", "web_fetch"), ""),
        ("tools: mcp__db, mcp__git__log, mcp__ci__*", allow("mcp__db__*", "mcp__git__log", "mcp__ci__*"), ""),
        ("tools: Read, LSP, mcp__*", allow("read"), "`LSP`, `mcp__*`"),
        ("tools: Task", allow("subagent", "list_subagent_templates"), ""),
        ("tools: Agent(a, b), Read", allow("read"), "`Agent(a, b)` is left out"),
        ("tools: Read, Bash(git log:*)", allow("read"), "part of a tool"),
        ("disallowedTools: Bash(rm *)", deny(*SHELLS), "all of `Bash` is denied"),
        ("disallowedTools: [Write, Edit, mcp__*]", deny(*EDITORS, "mcp__*"), ""),
        ("disallowedTools: Web*", deny("web_fetch", "web_search", "Web*"), ""),
        ("disallowedTools: Agent", deny("subagent", "list_subagent_templates", "workflow"), ""),
        ("disallowedTools: Wrte", deny("Wrte"), "did you mean `Write`?"),
        ("permissionMode: plan", READ_ONLY, ""),
        ("permissionMode: dontAsk", READ_ONLY, "runs read-only"),
        ("permissionMode: acceptEdits", {"sandbox": "workspace-write"}, ""),
        ("permissionMode: bypassPermissions", {}, "never has more rights"),
        ("permissionMode: acceptEdits\nisolation: remote", READ_ONLY, "runs read-only"),
        ("isolation: worktree", {"isolation": "worktree"}, ""),
        ("maxTurns: 7", {"budget": {"steps": 7}}, ""),
        (HOOK.format("PostToolUse", "Bash"), {}, "cannot run a command"),
        (HOOK.format("PreToolUse", "Write|Edit"), deny(*EDITORS), "the hook that guards it"),
        (HOOK.format("PreToolUse", "^(?!Read)"), deny("*"), "the hook that guards it"),
        ("mcpServers: [{db: {command: serve}}]", {}, "cannot start a server"),
        ("author: me", {}, "unknown key"),
    ],
    "opencode": [
        ("tools: {read: true}", {}, ""),
        ("tools: {write: false}", deny(*EDITORS), ""),
        ("tools: {write: false, edit: true}", deny("write", "str_replace_editor"), ""),
        ("tools: {'*': false, read: true, db_*: true}", allow("read", "mcp__db__*"), ""),
        ("tools: {db_drop: false}", deny("mcp__db*drop", "db_drop"), ""),
        ("tools: {bash: false}\npermission: {bash: allow}", {}, ""),
        ("permission: deny", allow(), ""),
        ("permission: {edit: deny, write: allow}", deny(*EDITORS), ""),
        ("permission: {bash: ask}", deny(*SHELLS), "cannot ask"),
        ("permission:\n  bash: {'*': deny, 'ls *': allow}", deny(*SHELLS), "all of `bash` is denied"),
        ("permission:\n  bash: {'*': allow, 'rm *': deny}", deny(*SHELLS), "all of `bash` is denied"),
        ("permission:\n  bash: {'rm *': deny, '*': allow}", {}, ""),
        ("permission: {grep: allow, '*': deny}", allow(), ""),
        ("permissions: {webfetch: deny}", deny("web_fetch"), ""),
        (RULES + "  - {action: shell, resource: '*', effect: allow}", allow("bash"), ""),
        (RULES + "  - {action: read, resource: 'src/*', effect: allow}", allow(), "all of `read` is denied"),
        ("steps: 9\nmaxSteps: 4", {"budget": {"steps": 4}}, ""),
    ],
    "codex": [
        ('sandbox_mode = "read-only"', READ_ONLY, ""),
        ('sandbox_mode = "danger-full-access"', {}, "never has more rights"),
        ('sandbox_mode = "workspace-write"\napproval_policy = "untrusted"', READ_ONLY, "runs read-only"),
        ('web_search = "disabled"', deny("web_search", "web_fetch"), ""),
        ("[features]\nshell_tool = false", deny(*SHELLS), ""),
        ("[sandbox_workspace_write]\nnetwork_access = false", deny(*SHELLS), "off the network"),
        ('[mcp_servers.db]\ncommand = "serve"', {}, "helper.toml:4: mcp_servers.db: ignored"),
        ('[mcp_servers.db]\ndisabled_tools = ["drop"]', deny("mcp__db__*"), "all of its tools are denied"),
        ('[[skills.config]]\npath = "a"\nenabled = false', deny("skill"), "all skills are denied"),
    ],
}
WRITERS = {"claude-code": claude, "opencode": opencode, "codex": codex}


@pytest.mark.parametrize(
    ("format", "keys", "expected", "warning"), [(f, *row) for f, rows in RIGHTS.items() for row in rows]
)
def test_rights_are_carried_over_or_narrowed_with_a_warning(format, keys, expected, warning):
    read = Read(format, WRITERS[format](keys))
    assert {k: v for k, v in read.template.items() if k in ("toolFilter", "sandbox", "budget", "isolation")} == expected
    assert warning in read.said("warning") and bool(warning) == bool(read.said("warning"))


@pytest.mark.parametrize(
    ("format", "keys", "message"),
    [
        ("claude-code", "tools: LSP, Monitor", "helper.md:4: tools: DSH has no match for `LSP`, `Monitor`"),
        ("claude-code", "allowed-tools: Read", "did you mean `tools`?"),
        ("claude-code", "permissionMode: careful", "must be one of"),
        ("claude-code", "permission: {edit: deny}", "looks like a restriction"),
        ("claude-code", "maxTurns: 0", "whole number from 1"),
        ("opencode", "tools: [read]", "must map tool names"),
        ("opencode", "tools: {bash: 'no'}", "tools.bash: must be"),
        ("opencode", "permission:", "needs an effect"),
        ("opencode", "permission: {edit: never}", "permission.edit: needs an effect"),
        ("opencode", "permission:\n  edit: deny\nbash: deny", "helper.md:6: bash: restricts nothing here"),
        ("opencode", "permissions: [{tool: edit, effect: deny}]", "needs text for its `action`"),
        ("opencode", "permission: {external_directory: deny}", "outside its project"),
        ("codex", 'sandbox_mode = "readable"', "helper.toml:4: sandbox_mode: must be one of"),
        ("codex", 'sandbox = "read-only"', "did you mean `sandbox_mode`?"),
        ("codex", 'default_permissions = "strict"', "looks like a restriction"),
        ("codex", '[mcp_servers.db]\nsandbox_mode = "read-only"', "move it above the first [table]"),
        ("codex", "model = “gpt”", "helper.toml:4: is not valid TOML (Invalid value): replace the curly"),
    ],
)
def test_a_restriction_that_cannot_be_kept_refuses_the_file(format, keys, message):
    assert message in Read(format, WRITERS[format](keys)).refusal


def test_delegation_follows_the_configured_tool_name():
    read = Read("opencode", opencode("permission: {task: deny}"), config=parse_config({"toolName": "ask"}))
    assert read.template["toolFilter"]["deny"][0] == "ask"


def test_an_opencode_agent_is_named_by_its_path_and_cannot_include_a_file():
    read = Read("opencode", markdown("description: Helps.\nsystem: Be brief.", ""), file="agents/web/css.md")
    assert [read.template[key] for key in ("id", "name", "persona")] == ["web-css", "web/css", "Be brief."]
    included = markdown("description: Helps.\nprompt: '{file:./notes.txt}'", "")
    assert "cannot include another file" in Read("opencode", included).refusal


def test_lines_are_right_after_long_toml_text():
    content = 'description = "Helps."\ndeveloper_instructions = """\nmodel = 1\n[x]\n"""\nmodel = "other"\n'
    assert Read("codex", content).said("warning").startswith("helper.toml:6: model:")


@pytest.mark.parametrize(
    ("format", "file", "content", "severity", "message"),
    [
        ("claude-code", "README.md", claude(), "info", "it is a README"),
        ("claude-code", "CHANGELOG.md", "# Changes", "info", "no front matter"),
        ("dsh", "helper.md", "# Title\n" + own(), "warning", "start it with a line `---`"),
        ("dsh", "helper.md", "", "warning", "no front matter"),
        ("opencode", "lead.md", markdown("description: Leads.\nmode: primary"), "warning", "not a subagent"),
        ("opencode", "old.md", opencode("disable: true"), "info", "turned off"),
        ("opencode", "crew.md", markdown("description: A crew.\nmembers: [a]"), "warning", "not an agent"),
    ],
)
def test_what_is_no_subagent_is_reported_and_is_no_error(format, file, content, severity, message):
    read = Read(format, content, file=file)
    assert read.template is None
    assert [problem.severity for problem in read.problems] == [severity] and message in read.said(severity)
