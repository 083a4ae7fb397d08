"""Imports other tools' skills, MCP servers and memory. What a file may not have is left out, with a warning."""

import re
from collections.abc import Iterable

from ...core.config.equipment import nameable_servers
from ..syntax.document import KeyPath
from .draft import Draft


def take_skills(draft: Draft, key: str) -> None:
    value = draft.fields.get(key) or []
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        draft.warn(key, "ignored: it must list the names of skills, such as `[a, b]`")
    elif names := [name for item in items for name in re.findall(r"[^\s,;，、]+", item)]:
        draft.template["skills"] = list(dict.fromkeys(names))


def take_memory(draft: Draft, key: str) -> None:
    scope = str(draft.fields.get(key) or "").strip().casefold()
    if scope == "user" and not draft.trusted:
        draft.warn(key, "kept for this project only, because a project's file cannot reach the notes of all projects")
    if scope in ("user", "project", "local"):
        draft.template["memory"] = "user" if scope == "user" and draft.trusted else "project"
    elif scope:
        draft.warn(key, "ignored: it is none of `user`, `project`, `local`")


def take_servers(draft: Draft, key: str) -> None:
    """Reads a list of servers' names and definitions, or a map of definitions. Call this once the filter is known."""
    value = draft.fields.get(key) or []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            for name in re.findall(r"[^\s,]+", item):
                take_server(draft, (key,), name)
        else:
            for name in item if isinstance(item, dict) else [str(item)]:
                drop_definition(draft, (key, name))


def take_server(draft: Draft, key: KeyPath, name: str) -> None:
    allowed = draft.template.get("toolFilter", {}).get("allow", [])
    if name not in draft.config.mcp_servers:
        draft.warn(key, f"`{name}` is left out: add it to the configuration's `mcpServers`")
    elif name not in nameable_servers(draft.config, draft.trusted):
        draft.warn(key, f"`{name}` is left out of a project's agent: give its entry `projects: true` to allow it")
    elif f"mcp__{name}__*" not in allowed and any(tool.startswith(f"mcp__{name}__") for tool in allowed):
        draft.warn(key, f"`{name}` is left out, because a child would get all its tools and only some are allowed")
    else:
        _add_server(draft, name)


def take_allowed_servers(draft: Draft, tools: Iterable[str]) -> None:
    """Gives the agent each configured server all of whose tools it is allowed."""
    wanted = set(tools)
    for name in nameable_servers(draft.config, draft.trusted):
        if f"mcp__{name}__*" in wanted:
            _add_server(draft, name)


def drop_definition(draft: Draft, key: KeyPath) -> None:
    """Warns of a server that a file defines. The user's server of that name may differ, so it does not stand in."""
    draft.warn(key, "ignored, because a file cannot start a server: add it to `mcpServers` in the configuration")


def _add_server(draft: Draft, name: str) -> None:
    if name not in draft.template.setdefault("mcpServers", []):
        draft.template["mcpServers"].append(name)
