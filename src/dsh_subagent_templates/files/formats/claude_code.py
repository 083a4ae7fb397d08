"""Claude Code's subagent files."""

import re

from ...core.config.validation import nearest
from ..syntax.document import bare_key
from . import abilities
from .abilities import Ability
from .draft import Draft, quoted

_KEYS = (
    "name",
    "description",
    "tools",
    "disallowedTools",
    "model",
    "effort",
    "permissionMode",
    "maxTurns",
    "isolation",
    "hooks",
    "mcpServers",
)
_IGNORED = ("color", "background", "memory", "skills", "initialPrompt")
_MODES = ("default", "manual", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan")
_TOOLS = {
    "Read": abilities.READ,
    "Write": abilities.WRITE,
    "Edit": abilities.EDIT,
    "MultiEdit": abilities.EDIT,
    "Glob": abilities.GLOB,
    "Grep": abilities.GREP,
    "Bash": abilities.BASH,
    "PowerShell": abilities.POWERSHELL,
    "WebFetch": abilities.FETCH,
    "WebSearch": abilities.SEARCH,
    "TodoWrite": abilities.TODO,
    "TaskCreate": abilities.TODO,
    "TaskUpdate": abilities.TODO,
    "Skill": abilities.SKILL,
    "AskUserQuestion": abilities.QUESTION,
    "TaskOutput": Ability(("job_output", "job_list")),
    "BashOutput": Ability(("job_output", "job_list")),
    "TaskStop": Ability(("job_kill",)),
    "KillShell": Ability(("job_kill",)),
    "Workflow": Ability(("workflow",)),
    "ExitPlanMode": Ability(("exit_plan_mode",)),
    "SendUserFile": Ability(("present",)),
    "CronCreate": Ability(("schedule_create",), ("schedule_update",)),
    "CronList": Ability(("schedule_list",)),
    "CronDelete": Ability(("schedule_delete",)),
    "ListMcpResourcesTool": Ability(("list_mcp_resources",), ("list_mcp_resource_templates",)),
    "ReadMcpResourceTool": Ability(("read_mcp_resource",)),
}
_RULE = re.compile(r"(?P<name>[\w*:.@/-]++)(?:\s*+(?P<scope>\((?:[^()]++|\([^()]*+\))*+\)))?")
_SEPARATORS = re.compile(r"[\s,;，、]*")
_MAX_RULES = 500


def read(draft: Draft) -> None:
    draft.report_unused_keys(_KEYS, _IGNORED)
    draft.identify(draft.path.stem, draft.document.body)
    draft.route(draft.text("model"), "effort", draft.text("effort"))
    draft.limit_steps("maxTurns")
    _allow(draft)
    _disallow(draft)
    _permissions(draft)
    _hooks(draft)
    if draft.fields.get("mcpServers"):
        draft.warn("mcpServers", "ignored, because a file cannot start a server: add it to DSH itself")


def _allow(draft: Draft) -> None:
    rules = _rules(draft, "tools")
    if rules is None or ("*", "") in rules:
        return
    granted: list[str] = []
    unknown: list[str] = []
    for name, scope in rules:
        ability = None if name == "mcp__*" else _ability(draft, name)
        if ability is None:
            unknown.append(name)
        elif scope not in ("", "(*)"):
            draft.warn("tools", f"`{name}{scope}` is left out, because DSH cannot allow only part of a tool")
        else:
            granted += ability.grants
    if rules and not granted:
        listed = quoted(name + scope for name, scope in rules)
        draft.refuse("tools", f"DSH has no match for {listed}: list a tool such as Read, or write [] for none")
    elif unknown:
        draft.warn("tools", f"left out, because DSH has no match: {quoted(unknown)}")
    draft.allow_only(granted)


def _disallow(draft: Draft) -> None:
    for name, scope in _rules(draft, "disallowedTools") or []:
        withheld = _withheld(draft, name)
        draft.deny(withheld or [name])
        if not withheld:
            close = "".join(f": did you mean `{match}`?" for match in nearest(name, _TOOLS))
            draft.warn("disallowedTools", f"DSH has no match for `{name}`{close}")
        elif scope:
            draft.warn("disallowedTools", f"all of `{name}` is denied, because DSH cannot deny part of a tool")


def _permissions(draft: Draft) -> None:
    mode = draft.choice("permissionMode", _MODES)
    if mode in ("plan", "dontAsk"):
        draft.confine("read-only")
        draft.say("info" if mode == "plan" else "warning", "permissionMode", f"`{mode}` runs read-only")
    elif mode == "acceptEdits":
        draft.confine("workspace-write")
    elif mode in ("auto", "bypassPermissions"):
        draft.warn("permissionMode", f"`{mode}` is ignored: a child never has more rights than its parent")
    if draft.fields.get("isolation") == "worktree":
        draft.template["isolation"] = "worktree"
    elif draft.fields.get("isolation"):
        draft.confine("read-only")
        draft.warn("isolation", "only `worktree` is known here, so it runs read-only: write that to let it write")


def _hooks(draft: Draft) -> None:
    """A `PreToolUse` hook may be all that stands between the agent and a tool, so that tool goes too."""
    hooks = draft.fields.get("hooks")
    if not hooks:
        return
    draft.warn("hooks", "ignored, because a file cannot run a command")
    guards = hooks.get("PreToolUse", []) if isinstance(hooks, dict) else [{}]
    for guard in guards if isinstance(guards, list) else [guards]:
        matcher = guard.get("matcher") if isinstance(guard, dict) else None
        names = matcher.replace(".*", "*") if isinstance(matcher, str) else ""
        if not re.fullmatch(r"[\w*-]++(?:\s*+[|,]\s*+[\w*-]++){0,50}", names):
            names = "*"
        for name in re.findall(r"[\w*-]+", names):
            draft.deny(_withheld(draft, name))
        message = f"`{names}` is denied, because the hook that guards it cannot run: remove the hook to allow it"
        draft.warn(("hooks", "PreToolUse"), message)


def _rules(draft: Draft, key: str) -> list[tuple[str, str]] | None:
    """Each tool name with the `(scope)` after it, or None if the key is absent or wrong."""
    if key not in draft.fields:
        return None
    value = draft.fields[key]
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, str) for item in items):
        text = ",".join(items)
        rules = [(found["name"], found["scope"] or "") for found in _RULE.finditer(text)]
        if len(rules) > _MAX_RULES:
            draft.refuse(key, f"lists more than {_MAX_RULES} tools: shorten it")
            return None
        if (rules or not items) and _SEPARATORS.fullmatch(_RULE.sub("", text)):
            return rules
    draft.refuse(key, "must list tools, such as `Read, Grep`: do that, write [] for none, or remove the key")
    return None


def _named(draft: Draft) -> dict[str, Ability]:
    delegation = abilities.delegation(draft.config)
    return {**_TOOLS, "Agent": delegation, "Task": delegation}


def _ability(draft: Draft, name: str) -> Ability | None:
    if name.startswith("mcp__"):
        whole_server = "__" not in name.removeprefix("mcp__") and not name.endswith("*")
        return Ability((f"{name}__*" if whole_server else name,))
    named = _named(draft)
    if name in named or "*" in name:
        return named.get(name)
    return next((ability for known, ability in named.items() if bare_key(known) == bare_key(name)), None)


def _withheld(draft: Draft, name: str) -> list[str]:
    if ability := _ability(draft, name):
        return list(ability.withholds)
    if "*" not in name:
        return []
    matched = [ability for known, ability in _named(draft).items() if abilities.matches(known.lower(), name.lower())]
    return ["*"] if name == "*" else [*(tool for ability in matched for tool in ability.withholds), name]
