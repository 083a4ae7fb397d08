"""The guards in Cursor's `hooks.json`, the settings of its command, and `.cursorignore`."""

from . import abilities, claude_settings, guards, path_guards
from .draft import Draft

_EDITORS = (*abilities.WRITE.withholds, *abilities.EDIT.withholds)
_READERS = (*abilities.READ.withholds, *abilities.GREP.withholds)
_TOOLS = {
    "Shell": abilities.BASH.withholds,
    "Read": _READERS,
    "Grep": abilities.GREP.withholds,
    "WebFetch": abilities.FETCH.withholds,
    "Mcp": ("mcp__*",),
    **dict.fromkeys(("Write", "Edit", "StrReplace", "Delete"), _EDITORS),
}
_EVENTS = {"beforeShellExecution": "Shell", "beforeMCPExecution": "Mcp", "beforeReadFile": "Read"}


def apply(draft: Draft) -> None:
    files = [draft.beside(settings) for settings in draft.settings]
    for file in files:
        path_guards.hide_ignored(file)
        # A name that we do not know may be any tool's.
        guards.deny_hooked(file, "preToolUse", lambda name: _TOOLS.get(name, ("*",)))
        for event, name in _EVENTS.items():
            if file.within("hooks").fields.get(event):
                file.deny(_TOOLS[name])
                guards.take_away(
                    file, ("hooks", event), [name], "the hook that guards it cannot run", "remove the hook"
                )
    for file in files:
        _rules(file.within("permissions"))


def _rules(permissions: Draft) -> None:
    rules = claude_settings.parsed_rules(permissions, "deny")
    path_guards.hide(permissions, "deny", [scope for name, scope in rules if scope and name == "Read"])
    path_guards.protect(permissions, "deny", [scope for name, scope in rules if scope and name == "Write"])
    others = [(name, scope) for name, scope in rules if name in _TOOLS and not (scope and name in ("Read", "Write"))]
    permissions.deny(tool for name, _ in others for tool in _TOOLS[name])
    in_part = [name for name, scope in others if scope]
    guards.take_away(permissions, "deny", in_part, "DSH cannot deny part of a tool", "remove the rule")
