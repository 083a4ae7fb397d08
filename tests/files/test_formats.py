"""What each format's keys become."""

import pytest

from dsh_subagent_templates.core.config.validation import parse_config
from tests.files.samples import SHELLS, WRITERS, Read, claude, codex, copilot, cursor, gemini, markdown, opencode, own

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


@pytest.mark.parametrize(
    "keys",
    [
        "backend: gemini",
        *(f"inheritRoute: true\n{key}" for key in ("preset: cordis", "setup: [make]", "env: {BASH_ENV: run.sh}")),
    ],
)
def test_only_the_users_own_file_reaches_past_the_sandbox(keys):
    content = markdown(f"description: Helps.\n{keys}")
    assert "trust" in Read("dsh", content).refusal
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
        ("copilot", copilot("model: ['Other', 'GPT 5.4 (copilot)']"), {"pool": "cheap"}, ""),
        ("copilot", copilot("model: Other (copilot)"), {"inheritRoute": True}, "`Other (copilot)` is not in"),
        ("gemini", gemini("model: gpt-5.4"), {"pool": "cheap"}, ""),
        (
            "cursor",
            cursor("model: gpt-5.4[context=300k,effort=high]"),
            {"pool": "cheap", "reasoningEffort": "high"},
            "",
        ),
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
    route = {
        k: v for k, v in read.template.items() if k in ("provider", "model", "pool", "inheritRoute", "reasoningEffort")
    }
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


def opencode_deny(*tools):
    """No subagent of OpenCode asks the user, unless a rule allows it."""
    mcp = [tool for tool in tools if "db" in tool]
    return deny(*(tool for tool in tools if tool not in mcp), "ask_user_question", *mcp)


READS = ("read", "read_image")
DELEGATION = ("subagent", "list_subagent_templates", "workflow")
GEMINI_BUDGET = {"budget": {"steps": 30, "seconds": 600}}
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
        ("tools: Read, LSP, mcp__*", allow(*READS), "`LSP`, `mcp__*`"),
        ("tools: Task", allow("subagent", "list_subagent_templates"), ""),
        ("tools: Agent(a, b), Read", allow(*READS), "`Agent(a, b)` is left out"),
        ("tools: Read, Bash(git log:*)", allow(*READS), "part of a tool"),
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
        ("tools: {read: true}", opencode_deny(), ""),
        ("tools: {write: false}", opencode_deny(*EDITORS), ""),
        ("tools: {write: false, edit: true}", opencode_deny("write", "str_replace_editor"), ""),
        ("tools: {'*': false, read: true, db_*: true}", allow(*READS, "mcp__db__*"), ""),
        ("tools: {db_drop: false}", opencode_deny("mcp__db*drop", "db_drop"), ""),
        ("tools: {bash: false}\npermission: {bash: allow}", opencode_deny(), ""),
        ("permission: deny", allow(), ""),
        ("permission: {edit: deny, write: allow}", opencode_deny(*EDITORS), ""),
        ("permission: {bash: ' Deny '}", opencode_deny(*SHELLS), ""),
        ("permission: {bash: ask}", opencode_deny(*SHELLS), "cannot ask"),
        ("permission:\n  bash: {'*': deny, 'ls *': allow}", opencode_deny(*SHELLS), "all of `bash` is denied"),
        ("permission:\n  bash: {'*': allow, 'rm *': deny}", opencode_deny(*SHELLS), "all of `bash` is denied"),
        ("permission:\n  bash: {'rm *': deny, '*': allow}", opencode_deny(), ""),
        ("permission: {grep: allow, '*': deny}", allow(), ""),
        ("permissions: {webfetch: deny}", opencode_deny("web_fetch"), ""),
        (RULES + "  - {action: shell, resource: '*', effect: allow}", allow("bash"), ""),
        (RULES + "  - {action: read, resource: 'src/*', effect: allow}", allow(), "all of `read` is denied"),
        ("steps: 9\nmaxSteps: 4", opencode_deny() | {"budget": {"steps": 4}}, ""),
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
        ("[agents]\nenabled = false", deny(*DELEGATION), ""),
        ("[agents]\nmax_threads = 2", {}, ""),
    ],
    "copilot": [
        ("target: vscode\nuser-invocable: false\nhandoffs: [{label: Next, agent: b}]", {}, ""),
        ("tools: ['*']", {}, ""),
        ("tools: []", allow(), ""),
        ("tools: read, Search", allow(*READS, "glob", "grep"), ""),
        (
            "tools: [Write, shell, web, todo]",
            allow("write", "edit", "bash", "web_fetch", "web_search", "todo_write"),
            "cannot change a file",
        ),
        ("tools: [read/readFile, search/textSearch, web/fetch]", allow(*READS, "grep", "web_fetch"), ""),
        ("tools: [edit/createFile, execute/getTerminalOutput]", allow("write", "job_output", "job_list"), ""),
        ("tools: [edit, search]", allow("write", "edit", "glob", "grep", "read"), ""),
        ("tools: [codebase, runCommands]", allow(*READS, "glob", "grep", "bash"), ""),
        ("tools: [fetch, execute/runTests, read/problems]", allow("web_fetch"), "has lost most of its tools"),
        ("tools: [fetch, ms-python.python/run]", allow("web_fetch"), "no match: `ms-python.python/run`"),
        ("tools: [github/*, db/read]", allow("mcp__github__*", "mcp__db__read"), "`github`, `db` only if DSH has"),
        ("tools: [agent]\nagents: ['*']", allow(*DELEGATION[:2]), ""),
        ("agents: []", deny(*DELEGATION), ""),
        ("agents: [Planner]", deny(*DELEGATION), "only some subagents"),
        ("infer: false\ndisable-model-invocation: false", {}, ""),
        ("mcp-servers: {db: {type: local, command: serve}}", {}, "cannot start a server"),
    ],
    "gemini": [
        ("kind: local\ntemperature: 0.2", deny(*DELEGATION) | GEMINI_BUDGET, ""),
        (
            "tools: ['*']\nmax_turns: 50\ntimeout_mins: 2",
            deny(*DELEGATION) | {"budget": {"steps": 50, "seconds": 120}},
            "",
        ),
        ("tools: [read_file, list_directory, grep_search]", allow(*READS, "glob", "grep") | GEMINI_BUDGET, ""),
        ("tools: [replace, run_shell_command, save_memory]", allow("edit", "bash") | GEMINI_BUDGET, "`save_memory`"),
        ("tools: [mcp_*, mcp_db_*, ci__run]", allow("mcp__*", "mcp__db__*", "mcp__ci__run") | GEMINI_BUDGET, ""),
        ("tools: [glob, 'run_shell_command(git)']", allow("glob") | GEMINI_BUDGET, "part of a tool"),
        ("tools: []\nmcpServers: {db: {command: serve}}", allow() | GEMINI_BUDGET, "cannot start a server"),
    ],
    "cursor": [
        ("readonly: true\nis_background: true", READ_ONLY, ""),
        ("readonly: false", {}, ""),
        ("tools: Read, Grep", allow(*READS, "grep"), ""),
    ],
}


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
        ("codex", 'default_permissions = "strict"', "is not in [permissions]"),
        ("codex", '[mcp_servers.db]\nsandbox_mode = "read-only"', "move it above the first [table]"),
        ("codex", "model = “gpt”", "helper.toml:4: is not valid TOML (Invalid value): replace the curly"),
        ("copilot", "tools: [problems, changes]", "DSH has no match for `problems`, `changes`"),
        ("copilot", "tools: {edit: false}", "must list tools"),
        ("copilot", "hooks: {PreToolUse: [{type: command, command: ./guard}]}", "guards every tool"),
        ("copilot", "disable_model_invocation: true", "did you mean `disable-model-invocation`?"),
        ("gemini", "tools: [Read, Bash]", "such as `read_file, grep_search`"),
        ("gemini", "policy: {deny: [replace]}", "cannot apply these rules"),
        ("gemini", "timeout_mins: soon", "whole number from 1"),
        ("cursor", "readonly: 'yes'", "must be true or false"),
        ("cursor", "readonly:", "must be true or false"),
        ("cursor", "ｒｅａｄｏｎｌｙ: true", "did you mean `readonly`?"),
        ("cursor", "read_only: true", "did you mean `readonly`?"),
    ],
)
def test_a_restriction_that_cannot_be_kept_refuses_the_file(format, keys, message):
    assert message in Read(format, WRITERS[format](keys)).refusal


@pytest.mark.parametrize("format", ["copilot", "cursor"])
def test_where_a_description_is_optional_the_prompts_first_line_stands_in(format):
    read = Read(format, markdown("name: helper", "# Checks the work\nBe strict."))
    assert read.template["description"] == "Checks the work" and "is missing" in read.said("warning")


@pytest.mark.parametrize("keys", ["tools: Read, LSP, Monitor", HOOK.format("PreToolUse", "'*'")])
def test_an_agent_that_lost_most_of_its_tools_says_so_to_the_user_and_to_the_model(keys):
    read = Read("claude-code", claude(keys))
    assert read.template["description"] == "Helps. (Most of its tools are missing here.)"
    assert "has lost most of its tools" in read.said("warning")
    assert Read("claude-code", claude("tools: Read, LSP")).template["description"] == "Helps."


SERVERS = parse_config({"mcpServers": {"db": {"command": ["db"]}, "docs": {"command": ["docs"], "projects": True}}})


@pytest.mark.parametrize(
    ("format", "keys", "trusted", "expected", "warning"),
    [
        ("claude-code", "skills: a, b\nmemory: local", False, {"skills": ["a", "b"], "memory": "project"}, ""),
        ("claude-code", "skills: []\nmemory: user", True, {"memory": "user"}, ""),
        ("claude-code", "memory: user", False, {"memory": "project"}, "for this project only"),
        ("claude-code", "memory: true", False, {}, "memory: ignored"),
        ("claude-code", "mcpServers: [db, docs]", True, {"mcpServers": ["db", "docs"]}, ""),
        ("claude-code", "mcpServers: [db, docs]", False, {"mcpServers": ["docs"]}, "`projects: true`"),
        ("claude-code", "mcpServers: [slack]", True, {}, "add it to the configuration"),
        ("claude-code", "mcpServers: [{db: {command: other}}]", True, {}, "cannot start a server"),
        ("claude-code", "mcpServers: [db]\ntools: mcp__db__query", True, {}, "only some are allowed"),
        ("claude-code", "tools: mcp__db, mcp__docs", False, {"mcpServers": ["docs"]}, ""),
        ("copilot", "tools: [docs/*]\nskills: [a]", False, {"mcpServers": ["docs"], "skills": ["a"]}, ""),
        ("copilot", "tools: [docs/search]", False, {}, "only if DSH has"),
        ("gemini", "tools: [mcp_db_*]", True, {"mcpServers": ["db"]}, ""),
        ("gemini", "tools: [mcp_*]", True, {}, ""),
        ("codex", "[mcp_servers.docs]\nenabled = true", False, {"mcpServers": ["docs"]}, ""),
        ("codex", '[mcp_servers.docs]\nurl = "http://127.0.0.1"', True, {}, "cannot start a server"),
    ],
)
def test_equipment_is_carried_over_as_far_as_the_file_is_trusted(format, keys, trusted, expected, warning):
    read = Read(format, WRITERS[format](keys), trusted=trusted, config=SERVERS)
    assert {k: v for k, v in read.template.items() if k in ("skills", "mcpServers", "memory")} == expected
    assert warning in read.said("warning") and bool(warning) == bool(read.said("warning"))


@pytest.mark.parametrize("keys", ["mcpServers: [db]", "memory: user", "functions: [f]"])
def test_only_the_users_own_file_has_all_equipment(keys):
    assert keys.partition(":")[0] in Read("dsh", own(keys), config=SERVERS).refusal
    assert Read("dsh", own(keys), config=SERVERS, trusted=True).template


def test_our_own_format_cannot_define_a_server():
    assert "not define one" in Read("dsh", own("mcpServers: {db: {command: [x]}}"), trusted=True).refusal


def test_delegation_follows_the_configured_tool_name():
    read = Read("opencode", opencode("permission: {task: deny}"), config=parse_config({"toolName": "ask"}))
    assert read.template["toolFilter"]["deny"][1] == "ask"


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
        ("copilot", "a.agent.md", copilot("disable-model-invocation: true"), "warning", "only a person may start it"),
        ("copilot", "a.agent.md", copilot("infer: false"), "warning", "only a person may start it"),
        ("gemini", "a.md", markdown("kind: remote\nname: a\nagent_card_url: x"), "warning", "a remote agent"),
        ("opencode", "old.md", opencode("disable: true"), "info", "turned off"),
        ("opencode", "crew.md", markdown("description: A crew.\nmembers: [a]"), "warning", "not an agent"),
    ],
)
def test_what_is_no_subagent_is_reported_and_is_no_error(format, file, content, severity, message):
    read = Read(format, content, file=file)
    assert read.template is None
    assert [problem.severity for problem in read.problems] == [severity] and message in read.said(severity)
