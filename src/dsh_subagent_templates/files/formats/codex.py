"""Codex's agent files, which may hold any key of its `config.toml`."""

from typing import Any

from . import abilities
from .draft import Draft

_KEYS = (
    "name",
    "description",
    "developer_instructions",
    "model",
    "model_reasoning_effort",
    "sandbox_mode",
    "sandbox_workspace_write",
    "shell_environment_policy",
    "approval_policy",
    "web_search",
    "mcp_servers",
    "skills",
    "features",
    "tools",
)
_IGNORED = ("nickname_candidates", "model_provider", "model_verbosity", "model_reasoning_summary", "personality")
_WEB = (*abilities.SEARCH.withholds, *abilities.FETCH.withholds)


def read(draft: Draft) -> None:
    draft.report_unused_keys(_KEYS, _IGNORED)
    persona = draft.text("developer_instructions")
    if persona is None and draft.loads:
        draft.refuse("developer_instructions", "is required: add it, above any [table]")
    draft.identify(draft.path.stem, persona)
    draft.route(draft.text("model"), "model_reasoning_effort", draft.text("model_reasoning_effort"))
    _sandbox(draft)
    _switches(draft)
    _servers(draft)
    _refuse_strays(draft, draft.fields, ())


def _sandbox(draft: Draft) -> None:
    mode = draft.choice("sandbox_mode", ("read-only", "workspace-write", "danger-full-access"))
    if mode == "danger-full-access":
        draft.warn("sandbox_mode", f"`{mode}` is ignored: a child never has more rights than its parent")
    elif mode:
        draft.confine("read-only" if mode == "read-only" else "workspace-write")
    if draft.fields.get("approval_policy") == "untrusted":
        draft.confine("read-only")
        draft.warn("approval_policy", "runs read-only, because a template cannot ask before each command")
    elif "approval_policy" in draft.fields:
        draft.warn("approval_policy", "ignored: a child has its parent's approval policy")
    if _table(draft, "sandbox_workspace_write").get("network_access") is False:
        draft.deny(abilities.BASH.withholds)
        draft.warn("sandbox_workspace_write", "the shell is denied, because DSH cannot keep it off the network")
    elif "sandbox_workspace_write" in draft.fields:
        draft.warn("sandbox_workspace_write", "ignored: a child has the sandbox of DSH")
    if _table(draft, "shell_environment_policy"):
        draft.deny(abilities.BASH.withholds)
        draft.warn("shell_environment_policy", "the shell is denied, because a template cannot set its variables")


def _switches(draft: Draft) -> None:
    search = draft.choice("web_search", ("disabled", "cached", "live"))
    if search in ("disabled", "cached"):
        draft.deny(_WEB)
    if search == "cached":
        draft.warn("web_search", "the web is denied, because DSH has only live search: write `live` to allow it")
    withheld = {
        "web_search": _WEB,
        "web_search_request": _WEB,
        "view_image": ("read_image",),
        "shell_tool": abilities.BASH.withholds,
        "multi_agent": abilities.delegation(draft.config).withholds,
    }
    for table in ("features", "tools"):
        for name, value in _table(draft, table).items():
            if name in withheld and value is not True:
                draft.deny(withheld[name])
                draft.say("info", (table, name), "the matching tools are denied")
            else:
                draft.say("info", (table, name), "ignored: it changes nothing in DSH")
    if skills := _table(draft, "skills"):
        entries = skills.get("config")
        if isinstance(entries, list) and all(isinstance(e, dict) and e.get("enabled", True) is True for e in entries):
            draft.say("info", "skills", "ignored: a child has the skills of DSH")
        else:
            draft.deny(abilities.SKILL.withholds)
            draft.warn("skills", "all skills are denied, because a template cannot turn off only some")


def _servers(draft: Draft) -> None:
    for name, server in _table(draft, "mcp_servers").items():
        settings = server if isinstance(server, dict) else {}
        if settings.get("enabled") is False or settings.keys() & {"enabled_tools", "disabled_tools"}:
            draft.deny([f"mcp__{name}__*"])
            draft.warn(("mcp_servers", name), "is limited here, so all of its tools are denied")
        else:
            draft.warn(("mcp_servers", name), "ignored, because a file cannot start a server: add it to DSH itself")


def _refuse_strays(draft: Draft, value: object, path: tuple[str, ...]) -> None:
    """A line added at the end of a TOML file falls into the last table, where it would restrict nothing."""
    if isinstance(value, list) and value:
        value = value[-1]
    if isinstance(value, dict) and len(path) < 4:
        for key, inner in value.items():
            if path and key in ("sandbox_mode", "approval_policy", "web_search") and isinstance(inner, str):
                draft.refuse((*path, key), "has no effect inside a table: move it above the first [table]")
            _refuse_strays(draft, inner, (*path, key))


def _table(draft: Draft, key: str) -> dict[str, Any]:
    table = draft.fields.get(key, {})
    if isinstance(table, dict):
        return table
    draft.refuse(key, f"must be a table, written [{key}]")
    return {}
