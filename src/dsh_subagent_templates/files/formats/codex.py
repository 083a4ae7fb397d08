"""Codex's agent files, which may hold any key of its `config.toml`."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from ..syntax.document import Document
from . import abilities, equipment
from .definition import Definition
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
    "agents",
)
_IGNORED = ("nickname_candidates", "model_provider", "model_verbosity", "model_reasoning_summary", "personality")
_WEB = (*abilities.SEARCH.withholds, *abilities.FETCH.withholds)


@dataclass(frozen=True)
class Role:
    name: str
    file: Definition | None
    declaration: Definition | None = None
    """The role's table in a `config.toml`."""
    described: Definition | None = None
    """A weaker role's definition, whose description stands in for a missing one."""

    @property
    def describer(self) -> Definition | None:
        sources = (self.file, self.declaration, self.described)
        return next((source for source in sources if source and "description" in source.fields), None)


def name_of(file: Definition, declared: str | None = None) -> str:
    name = file.fields.get("name")
    return name.strip() if isinstance(name, str) and name.strip() else declared or PurePath(file.file).stem


def read(draft: Draft, role: Role | None = None) -> None:
    """Reads a role. `draft` is made from the role's file or, for a role with no file, from its declaration."""
    role = role or Role(name_of(draft.definition), draft.definition)
    if role.declaration:
        draft.trusted &= role.declaration.trusted
        draft.beside(role.declaration).report_unused_keys(("description", "config_file"), ("nickname_candidates",))
    own = draft if role.file else draft.beside(replace(draft.definition, document=Document({}, draft.document.lines)))
    own.report_unused_keys(_KEYS, _IGNORED)
    persona = own.text("developer_instructions")
    if persona is None and draft.loads and not role.declaration:
        own.refuse("developer_instructions", "is required: add it, above any [table]")
    description = draft.beside(role.describer).text("description") if role.describer else None
    own.identify(role.name, persona, description=description)
    _route(own)
    _sandbox(own)
    _switches(own)
    _inherit(own)
    _servers(own)
    _refuse_strays(own, own.fields, ())


def _route(draft: Draft) -> None:
    source, key = _deciding(draft, "model_reasoning_effort", "default_subagent_reasoning_effort")
    source.take_effort(key)
    source, key = _deciding(draft, "model", "default_subagent_model")
    source.take_model(source.text(key), key=key)


def _deciding(draft: Draft, key: str, default_key: str) -> tuple[Draft, str]:
    """The role's own key, or else the default that `[agents]` gives all roles."""
    tables = [] if key in draft.fields else [settings.table("agents") for settings in reversed(draft.settings)]
    return next(((draft.beside(it), default_key) for it in tables if default_key in it.fields), (draft, key))


def _inherit(draft: Draft) -> None:
    """A role has the sandbox and the switches of `config.toml`, unless it sets its own."""

    def inherited(*path: str) -> object:
        own, *others = (it.table(*path[:-1]).fields for it in (draft.definition, *reversed(draft.settings)))
        return None if path[-1] in own else next((table[path[-1]] for table in others if path[-1] in table), None)

    if (mode := inherited("sandbox_mode")) in ("read-only", "workspace-write"):
        draft.confine("read-only" if mode == "read-only" else "workspace-write")
    if inherited("web_search") == "disabled":
        draft.deny(_WEB)
    for table in ("features", "tools"):
        for name, tools in _switched(draft).items():
            if inherited(table, name) is False and tools != _WEB:
                draft.deny(tools)
    if inherited("agents", "enabled") is False:
        draft.deny(abilities.delegation(draft.config).withholds)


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
    withheld = _switched(draft)
    for table in ("features", "tools"):
        for name, value in _table(draft, table).items():
            if name in withheld and value is not True:
                draft.deny(withheld[name])
                draft.say("info", (table, name), "the matching tools are denied")
            else:
                draft.say("info", (table, name), "ignored: it changes nothing in DSH")
    agents = _table(draft, "agents")
    if agents.get("enabled", True) is not True or agents.get("max_depth") in (0, 1):
        draft.deny(withheld["multi_agent"])
        draft.say("info", "agents", "it cannot delegate")
    if skills := _table(draft, "skills"):
        entries = skills.get("config")
        if isinstance(entries, list) and all(isinstance(e, dict) and e.get("enabled", True) is True for e in entries):
            draft.say("info", "skills", "ignored: a child has the skills of DSH")
        else:
            draft.deny(abilities.SKILL.withholds)
            draft.warn("skills", "all skills are denied, because a template cannot turn off only some")


def _switched(draft: Draft) -> dict[str, tuple[str, ...]]:
    """The tools behind each key of `[features]` and `[tools]`."""
    return {
        "web_search": _WEB,
        "web_search_request": _WEB,
        "view_image": ("read_image",),
        "shell_tool": abilities.BASH.withholds,
        "multi_agent": abilities.delegation(draft.config).withholds,
    }


def _servers(draft: Draft) -> None:
    for name, server in _table(draft, "mcp_servers").items():
        settings = server if isinstance(server, dict) else {}
        if settings.get("enabled") is False or settings.keys() & {"enabled_tools", "disabled_tools"}:
            draft.deny([f"mcp__{name}__*"])
            draft.warn(("mcp_servers", name), "is limited here, so all of its tools are denied")
        elif settings.keys() & {"command", "url"}:
            equipment.drop_definition(draft, ("mcp_servers", name))
        else:
            equipment.take_server(draft, ("mcp_servers", name), name)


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
