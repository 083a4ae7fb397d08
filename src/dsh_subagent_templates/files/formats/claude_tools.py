"""What Claude Code's tool names mean in DSH."""

from ..syntax.document import bare_key
from . import abilities
from .abilities import Ability
from .draft import Draft

TOOLS = {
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


def _named(draft: Draft) -> dict[str, Ability]:
    delegation = abilities.delegation(draft.config)
    return {**TOOLS, "Agent": delegation, "Task": delegation}


def ability(draft: Draft, name: str) -> Ability | None:
    if name.startswith("mcp__"):
        whole_server = "__" not in name.removeprefix("mcp__") and not name.endswith("*")
        return Ability((f"{name}__*" if whole_server else name,))
    named = _named(draft)
    if name in named or "*" in name:
        return named.get(name)
    return next((it for known, it in named.items() if bare_key(known) == bare_key(name)), None)


def withheld(draft: Draft, name: str) -> list[str]:
    if known := ability(draft, name):
        return list(known.withholds)
    if "*" not in name:
        return []
    matched = [it for known, it in _named(draft).items() if abilities.matches(known.lower(), name.lower())]
    return ["*"] if name == "*" else [*(tool for it in matched for tool in it.withholds), name]
