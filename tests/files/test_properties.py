"""No file gets more than it declares, runs anything, or makes a reader raise.

The oracles here say what each tool itself would permit. They share no table with the readers.
"""

import json
import sys
from fnmatch import fnmatchcase

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.core.children.scope import admits
from dsh_subagent_templates.core.config.validation import parse_template
from dsh_subagent_templates.core.dsh_tools import PRESET_TOOLS
from tests.files.samples import WRITERS, Read, markdown, opencode

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

EVERY_TOOL = {*PRESET_TOOLS["cordis"], "subagent", "pwsh", "str_replace_editor", "mcp__db__drop", "mcp__ci__run"}
# A DSH tool, and its name in Claude Code and in OpenCode.
PAIRS = {
    "read": ("Read", "read"),
    "read_image": ("Read", "read"),
    "write": ("Write", "edit"),
    "edit": ("Edit", "edit"),
    "str_replace_editor": ("Edit", "edit"),
    "grep": ("Grep", "grep"),
    "bash": ("Bash", "bash"),
    "web_fetch": ("WebFetch", "webfetch"),
    "web_search": ("WebSearch", "websearch"),
    "subagent": ("Agent", "task"),
    "mcp__db__drop": ("mcp__db__drop", "db_drop"),
    "mcp__ci__run": ("mcp__ci__run", "ci_run"),
}
DESCRIPTIONS = st.sampled_from(
    ["Helps.", "Use when: stuck.", "|\n  Helps.", "Like so:\n<example>\nuser: hi", 'Helps.\nuser: "hi"', '"Helps']
)


def tools_of(template):
    tool_filter = parse_template(template).tool_filter
    return {tool for tool in EVERY_TOOL if admits(tool_filter, tool)}


CLAUDE_NAMES = st.sampled_from([*(names[0] for names in PAIRS.values()), "mcp__db", "mcp__ci__*", "LSP"])
CLAUDE_LISTS = st.none() | st.lists(st.tuples(CLAUDE_NAMES, st.sampled_from(["", "", "", "(a, b:*)"])))


def names_claude_tool(rule, name):
    return fnmatchcase(name, rule) or name.startswith(f"{rule}__")


@seeded
@given(CLAUDE_LISTS, CLAUDE_LISTS, DESCRIPTIONS, st.booleans(), st.booleans(), st.randoms())
def test_a_claude_code_file_gets_no_more_than_it_declares(allowed, denied, description, as_list, plan, random):
    keys = [f"description: {description}", "name: a", *(["permissionMode: plan"] if plan else [])]
    for key, rules in (("tools", allowed), ("disallowedTools", denied)):
        if rules is not None:
            spelled = [name + scope for name, scope in rules]
            keys.append(f"{key}: {json.dumps(spelled) if as_list or not rules else ', '.join(spelled)}")
    random.shuffle(keys)
    read = Read("claude-code", markdown("\n".join(keys)))
    usable = not allowed or any(name != "LSP" and not scope for name, scope in allowed)
    assert bool(read.template) == usable, read.problems
    if usable:
        assert read.template.get("sandbox") == ("read-only" if plan else None)
        for tool in tools_of(read.template):
            name = PAIRS.get(tool, ["none"])[0]
            assert allowed is None or any(names_claude_tool(r, name) and not scope for r, scope in allowed)
            assert not any(names_claude_tool(rule, name) for rule, _ in denied or [])


OPENCODE_RULES = st.lists(
    st.tuples(
        st.sampled_from([*(names[1] for names in PAIRS.values()), "*", "*", "db_*", "web*", "write", "?ash"]),
        st.sampled_from(["*", "*", "src/*", "*.env"]),
        st.sampled_from(["allow", "allow", "ask", "deny"]),
    ),
    max_size=6,
)


@seeded
@given(OPENCODE_RULES, st.booleans())
def test_an_opencode_file_gets_no_more_than_it_declares(rules, as_list):
    if as_list:
        value = [dict(zip(("action", "resource", "effect"), rule, strict=True)) for rule in rules]
    else:
        value = {}
        for action, resource, effect in rules:
            value.setdefault(action, {})[resource] = effect
        rules = [(action, *rule) for action, setting in value.items() for rule in setting.items()]
    template = Read("opencode", opencode(f"permissions: {json.dumps(value)}")).template
    for tool in tools_of(template):
        name = PAIRS.get(tool, [None, "other"])[1]
        for resource in ("src/a.py", "src/a.env", "a.env", "a.py"):
            effects = [e for action, glob, e in rules if fnmatchcase(name, action) and fnmatchcase(resource, glob)]
            is_hidden = name == "read" and any(fnmatchcase(resource, it) for it in template.get("hide", ()))
            assert is_hidden or effects[-1:] in ([], ["allow"]), (tool, resource)


KEYS = st.sampled_from(
    [
        *("name", "model", "tools", "disallowedTools", "hooks", "PreToolUse", "matcher", "mcpServers", "command"),
        *("permission", "permissions", "action", "effect", "mode", "prompt", "steps", "maxTurns", "variant"),
        *("sandbox", "sandbox_mode", "mcp_servers", "skills", "config", "features", "approval_policy"),
        *("agents", "infer", "mcp-servers", "kind", "timeout_mins", "readonly", "memory", "functions"),
        *("backend", "backends", "preset", "pool", "pools", "toolFilter", "allow", "budget", "outputSchema"),
    ]
)
WORDS = st.sampled_from(["", " ", "*", "deny", "Bash", "cordis", "gemini", "danger-full-access", "touch x"])
VALUES = st.recursive(
    WORDS | st.booleans() | st.integers(-1, 3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | WORDS, inner, max_size=2),
    max_leaves=5,
)
EFFECTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "socket.connect")


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(inner)}' for key, inner in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.fixture(scope="module")
def effects():
    """Every process that is started and every connection made. Python cannot remove an audit hook."""
    seen, listening = [], [True]
    sys.addaudithook(lambda event, _: seen.append(event) if listening and event in EFFECTS else None)
    yield seen
    listening.clear()


@pytest.mark.parametrize("format", WRITERS)
@seeded
@example(fields={"preset": "cordis"})
@example(fields={"backend": "gemini"})
@given(fields=st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_whatever_its_keys_hold_a_projects_file_runs_nothing_and_widens_nothing(effects, format, fields):
    spell = (lambda k, v: f"{k} = {toml(v)}") if format == "codex" else (lambda k, v: f"{k}: {json.dumps(v)}")
    effects.clear()
    content = WRITERS[format]("\n".join(spell(*field) for field in fields.items()))
    # An outside backend brings its own route.
    read = Read(format, content.replace("inheritRoute: true", "") if "backend" in fields else content)
    assert effects == []
    if read.template is None:
        assert read.problems and all(problem.file and problem.line for problem in read.problems)
    else:
        assert not read.template.keys() & {"backend", "preset", "mcpServers", "functions"}
        assert read.template.get("sandbox") in (None, "read-only", "workspace-write")


PIECES = st.sampled_from([*"\n\t :-#&*!|>'\"[]{},?%@`\\=.", "---\n", "\u2028", "\x85", "description: ", "审"])


@pytest.mark.parametrize("format", WRITERS)
@seeded
@given(edits=st.lists(st.tuples(st.integers(0, 90), st.integers(0, 2), PIECES), min_size=1, max_size=4))
def test_a_damaged_file_loads_or_says_why_not(format, edits):
    text = WRITERS[format]()
    for at, cut, piece in edits:
        text = text[:at] + piece + text[at + cut :]
    read = Read(format, text)
    assert read.template or read.problems
