"""Claude Code's subagent files."""

from functools import partial

from ...core.config.problems import nearest
from . import claude_settings, claude_tools, equipment, guards, tool_list
from .draft import Draft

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
_EXAMPLE = "Read, Grep"


def read(draft: Draft) -> None:
    draft.report_unused_keys(_KEYS, _IGNORED)
    draft.identify(draft.path.stem, draft.document.body)
    draft.take_effort("effort")
    draft.take_model(draft.text("model"))
    draft.limit_steps("maxTurns")
    read_tools(draft)
    _permissions(draft)
    with guards.applying(draft):
        _hooks(draft)
        claude_settings.apply(draft)
    equipment.take_skills(draft, "skills")
    equipment.take_servers(draft, "mcpServers")
    equipment.take_memory(draft, "memory")


def read_tools(draft: Draft) -> None:
    ability = partial(claude_tools.ability, draft)
    tool_list.allow(draft, "tools", lambda name: None if name == "mcp__*" else ability(name), _EXAMPLE)
    for name, scope in tool_list.rules_of(draft, "disallowedTools", _EXAMPLE) or []:
        withheld = claude_tools.withheld(draft, name)
        draft.deny(withheld or [name])
        if not withheld:
            close = "".join(f": did you mean `{match}`?" for match in nearest(name, claude_tools.TOOLS))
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
    if draft.fields.get("hooks"):
        draft.warn("hooks", "ignored, because a file cannot run a command")
        guards.deny_hooked(draft, "PreToolUse", partial(claude_tools.withheld, draft))
