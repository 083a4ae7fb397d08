"""Gemini CLI's subagent files, with what its `settings.json` says about them."""

from collections.abc import Sequence

from ..syntax.document import Document
from . import abilities, equipment, gemini_guards, gemini_tools, guards, tool_list
from .draft import Draft

_SERVER_KEYS = ("mcpServers", "mcp_servers")
_KEYS = ("name", "description", "kind", "tools", "model", "max_turns", "timeout_mins", "policy", *_SERVER_KEYS)
_IGNORED = ("display_name", "temperature")
_DEFAULT_BUDGET = {"steps": 30, "seconds": 600}


def recognises(document: Document) -> bool:
    tools = document.fields.get("tools")
    named = {tool for tool in tools if isinstance(tool, str)} if isinstance(tools, list) else set()
    own_tools = gemini_tools.TOOLS.keys() - {"glob", "web_fetch"}
    return bool(document.fields.keys() & {"kind", "max_turns", "timeout_mins"} or named & own_tools)


def read(draft: Draft) -> None:
    name = draft.text("name") or draft.path.stem
    overrides = [draft.beside(settings.table("agents", "overrides", name)) for settings in draft.settings]
    if _is_left_out(draft, overrides):
        return
    draft.report_unused_keys(_KEYS, _IGNORED)
    draft.identify(name, draft.document.body)
    model = _overridden(draft, "model", overrides, "modelConfig", "model")[0]
    model.take_model(model.text("model"))
    _limits(draft, overrides)
    tool_list.allow(draft, "tools", gemini_tools.ability, gemini_tools.EXAMPLE)
    # No subagent of Gemini CLI can call another, whatever its tools.
    if "toolFilter" not in draft.template:
        draft.deny(abilities.delegation(draft.config).withholds)
    with guards.applying(draft):
        gemini_guards.apply(draft)
    if "policy" in draft.fields:
        draft.refuse("policy", "DSH cannot apply these rules: remove them, and list what is allowed in `tools`")
    for key in _SERVER_KEYS:
        equipment.take_servers(draft, key)


def _is_left_out(draft: Draft, overrides: Sequence[Draft]) -> bool:
    in_subfolder = any(folder.match(".gemini/agents") for folder in draft.path.parent.parents)
    switch = next((it for it in reversed(overrides) if "enabled" in it.fields), None)
    if draft.path.name.startswith("_") or in_subfolder:
        draft.skip("info", (), "not loaded: Gemini CLI reads no subfolder, and no file whose name starts with `_`")
    elif draft.choice("kind", ("local", "remote")) == "remote" or "agent_card_url" in draft.fields:
        draft.skip("warning", "kind", "not loaded: a remote agent runs on another server, which a file cannot name")
    elif switch and not switch.flag("enabled"):
        switch.skip("info", "enabled", "not loaded, because it is turned off")
    else:
        return False
    return True


def _overridden(draft: Draft, key: str, overrides: Sequence[Draft], table: str, name: str) -> tuple[Draft, str]:
    """The definition and key that decide a setting: the strongest override, or else the file."""
    tables = (draft.beside(override.definition.table(table)) for override in reversed(overrides))
    return next(((found, name) for found in tables if name in found.fields), (draft, key))


def _limits(draft: Draft, overrides: Sequence[Draft]) -> None:
    source, key = _overridden(draft, "max_turns", overrides, "runConfig", "maxTurns")
    source.limit_steps(key)
    source, key = _overridden(draft, "timeout_mins", overrides, "runConfig", "maxTimeMinutes")
    minutes = source.count(key)
    given = {**draft.template.get("budget", {}), **({"seconds": minutes * 60} if minutes else {})}
    draft.template["budget"] = _DEFAULT_BUDGET | given
