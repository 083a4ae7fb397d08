"""Claude Code's subagent files."""

import re

from ...core.config.problems import nearest
from ...core.dsh_tools import PRESET_TOOLS
from ..syntax.document import bare_key
from . import abilities, equipment, tool_list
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
    "skills",
    "memory",
)
_IGNORED = ("color", "background", "initialPrompt")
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
    "TaskOutput": abilities.JOB_OUTPUT,
    "BashOutput": abilities.JOB_OUTPUT,
    "TaskStop": abilities.JOB_KILL,
    "KillShell": abilities.JOB_KILL,
    "Workflow": Ability(("workflow",)),
    "ExitPlanMode": Ability(("exit_plan_mode",)),
    "SendUserFile": Ability(("present",)),
    "CronCreate": Ability(("schedule_create",), ("schedule_update",)),
    "CronList": Ability(("schedule_list",)),
    "CronDelete": Ability(("schedule_delete",)),
    "ListMcpResourcesTool": Ability(("list_mcp_resources",), ("list_mcp_resource_templates",)),
    "ReadMcpResourceTool": Ability(("read_mcp_resource",)),
}
_EXAMPLE = "Read, Grep"


def read(draft: Draft) -> None:
    draft.report_unused_keys(_KEYS, _IGNORED)
    draft.identify(draft.path.stem, draft.document.body)
    draft.take_effort("effort")
    draft.take_model(draft.text("model"))
    draft.limit_steps("maxTurns")
    read_tools(draft)
    _permissions(draft)
    _hooks(draft)
    for settings in draft.settings:
        _denied_to_all(draft.beside(settings.table("permissions")))
    equipment.take_skills(draft, "skills")
    equipment.take_servers(draft, "mcpServers")
    equipment.take_memory(draft, "memory")


def read_tools(draft: Draft) -> None:
    tool_list.allow(draft, "tools", lambda name: None if name == "mcp__*" else _ability(draft, name), _EXAMPLE)
    for name, scope in tool_list.rules_of(draft, "disallowedTools", _EXAMPLE) or []:
        withheld = _withheld(draft, name)
        draft.deny(withheld or [name])
        if not withheld:
            close = "".join(f": did you mean `{match}`?" for match in nearest(name, _TOOLS))
            draft.warn("disallowedTools", f"DSH has no match for `{name}`{close}")
        elif scope:
            draft.warn("disallowedTools", f"all of `{name}` is denied, because DSH cannot deny part of a tool")


def _denied_to_all(permissions: Draft) -> None:
    """Applies the settings' deny rules. A partial rule such as `Read(.env)` only warns, or no agent could read."""
    rules = permissions.fields.get("deny") or []
    in_part: dict[str, None] = {}
    for rule in rules if isinstance(rules, list) else [rules]:
        name, _, scope = str(rule).strip().removesuffix(")").partition("(")
        if scope in ("", "*"):
            # In these rules `Edit` stands for every tool that changes a file.
            permissions.deny([*_withheld(permissions, name), *(abilities.WRITE.grants if name == "Edit" else ())])
        elif name not in ("Agent", "Task"):
            in_part[name] = None
        elif scope == permissions.template["name"]:
            permissions.skip("info", "deny", f"`{scope}` is not loaded, because it is turned off")
    if in_part:
        message = f"the rules about parts of {quoted(in_part)} do not hold in DSH, which can only deny a whole tool"
        permissions.warn("deny", message)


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
    """Denies each tool that a `PreToolUse` hook guards, since the hook cannot run and may be the only guard."""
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
    if tool_filter := draft.template.get("toolFilter") if guards else None:
        had = tool_filter.get("allow", PRESET_TOOLS["standard"])
        lost = sum(any(abilities.matches(tool, it) for it in tool_filter.get("deny", ())) for tool in had)
        draft.note_losses("hooks", kept=len(had) - lost, lost=lost)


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
