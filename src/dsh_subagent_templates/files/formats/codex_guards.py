"""The guards of a Codex role, of each `config.toml`, and of the hooks and rules beside those. The narrowest holds."""

from collections.abc import Sequence
from typing import Any

from ..syntax.document import bare_key
from . import abilities, codex_permissions, guards
from .definition import Definition
from .draft import Draft

RULES_KEY = "decisions"
"""The key under which the decisions of a `.rules` file are read."""
KEYS = (
    "sandbox_mode",
    "sandbox_workspace_write",
    "default_permissions",
    "permissions",
    "shell_environment_policy",
    "approval_policy",
    "web_search",
    "mcp_servers",
    "skills",
    "features",
    "tools",
    "agents",
    "hooks",
)
_WEB = (*abilities.SEARCH.withholds, *abilities.FETCH.withholds)
_EDITORS = (*abilities.WRITE.withholds, *abilities.EDIT.withholds)
_HOOKED = {
    **dict.fromkeys(("bash", "shell", "execcommand"), abilities.BASH.withholds),
    **dict.fromkeys(("applypatch", "edit", "write"), _EDITORS),
    "viewimage": ("read_image",),
    "websearch": _WEB,
}


def apply(role: Draft, replaced: Sequence[Definition]) -> None:
    """Applies every layer's guards. `replaced` are the user's roles whose place a project's role takes."""
    files = [role.beside(settings) for settings in role.settings]
    chosen = {name for file in files if isinstance(name := file.fields.get("profile"), str)}
    layers = [it for file in files for it in (file, *(file.within("profiles", name) for name in sorted(chosen)))]
    layers += map(role.beside, replaced)
    for layer in (*layers, role):
        _sandbox(layer)
        _switches(layer)
        _limit_servers(layer)
        guards.deny_hooked(layer, "PreToolUse", lambda name: _hooked(role, name))
    for file in files:
        if set(guards.texts(file, RULES_KEY)) - {"allow"}:
            guards.deny_shell(file, (), "DSH cannot forbid single commands or ask before them")
    codex_permissions.apply([*layers, role])
    if role.fields.get("sandbox_mode") == "danger-full-access":
        role.warn("sandbox_mode", "`danger-full-access` is ignored: a child never has more rights than its parent")


def is_limited(server: object) -> bool:
    """Whether a table of `[mcp_servers]` keeps any of the server's tools from the agent."""
    settings = server if isinstance(server, dict) else {}
    tools = settings.get("tools")
    modes = (
        [it.get("approval_mode") for it in tools.values() if isinstance(it, dict)] if isinstance(tools, dict) else []
    )
    asks = "prompt" in (settings.get("default_tools_approval_mode"), *modes)
    return asks or settings.get("enabled") is False or bool(settings.keys() & {"enabled_tools", "disabled_tools"})


def table(draft: Draft, key: str) -> dict[str, Any]:
    found = draft.fields.get(key, {})
    if isinstance(found, dict):
        return found
    draft.refuse(key, f"must be a table, written [{key}]")
    return {}


def _sandbox(layer: Draft) -> None:
    mode = layer.choice("sandbox_mode", ("read-only", "workspace-write", "danger-full-access"))
    if mode in ("read-only", "workspace-write"):
        layer.confine("read-only" if mode == "read-only" else "workspace-write")
    if layer.fields.get("approval_policy") in ("untrusted", "unless-trusted"):
        _ask_before_commands(layer, "approval_policy")
    for folder in layer.definition.project_folders:
        if (project := layer.within("projects", str(folder))).fields.get("trust_level") == "untrusted":
            _ask_before_commands(project, "trust_level")
    if table(layer, "sandbox_workspace_write").get("network_access") is False:
        guards.keep_off_network(layer, "sandbox_workspace_write")
    policy = table(layer, "shell_environment_policy")
    if policy.get("inherit", "all") != "all" or any(map(policy.get, ("exclude", "include_only", "filters"))):
        guards.keep_variables(layer, "shell_environment_policy")
    elif policy.get("set"):
        layer.warn(("shell_environment_policy", "set"), "ignored: only a template of your own can set variables")


def _ask_before_commands(layer: Draft, key: str) -> None:
    layer.confine("read-only")
    why = "a template cannot ask before each command"
    layer.warn(key, f"runs read-only, because {why}: remove that, {guards.OWN_TEMPLATE}")


def _switches(layer: Draft) -> None:
    search = layer.choice("web_search", ("disabled", "cached", "indexed", "live"))
    if search and search != "live":
        layer.deny(_WEB)
    if search in ("cached", "indexed"):
        layer.warn("web_search", "the web is denied, because DSH has only live search: write `live` to allow it")
    delegation = abilities.delegation(layer.config).withholds
    switched = {
        "web_search": _WEB,
        "web_search_request": _WEB,
        "view_image": ("read_image",),
        "shell_tool": abilities.BASH.withholds,
        "multi_agent": delegation,
    }
    for key in ("features", "tools"):
        for name, value in table(layer, key).items():
            is_on = value is True or (isinstance(value, dict) and not value.keys() & {"allowed_domains", "enabled"})
            if name in switched and not is_on:
                layer.deny(switched[name])
                layer.say("info", (key, name), "the matching tools are denied")
    agents = table(layer, "agents")
    if agents.get("enabled", True) is not True or agents.get("max_depth") in (0, 1):
        layer.deny(delegation)
        layer.say("info", "agents", "it cannot delegate")
    skills = table(layer, "skills").get("config", [])
    if not isinstance(skills, list) or not all(
        isinstance(it, dict) and it.get("enabled", True) is True for it in skills
    ):
        layer.deny(abilities.SKILL.withholds)
        layer.warn("skills", "all skills are denied, because a template cannot turn off only some")


def _limit_servers(layer: Draft) -> None:
    for name, server in table(layer, "mcp_servers").items():
        if is_limited(server):
            guards.deny_servers(layer, [name])
            matters = name in layer.config.mcp_servers or layer.definition.file not in [
                it.file for it in layer.settings
            ]
            message = "is limited here, so all of its tools are denied"
            layer.say("warning" if matters else "info", ("mcp_servers", name), message)


def _hooked(draft: Draft, name: str) -> list[str]:
    if name == "*" or name.startswith("mcp_"):
        return [name, *([f"{name}__*"] if name.count("__") == 1 else ())]
    delegation = abilities.delegation(draft.config).withholds
    known = {**_HOOKED, "agent": delegation, "spawnagent": delegation}
    pattern = "*".join(map(bare_key, name.split("*")))
    return [tool for it, tools in known.items() if abilities.matches(it, pattern) for tool in tools]
