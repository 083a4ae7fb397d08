"""Codex's agent files, which may hold any key of its `config.toml`."""

from dataclasses import dataclass, replace
from pathlib import PurePath

from ..syntax.document import Document
from . import codex_guards, equipment, guards
from .definition import Definition
from .draft import Draft

_KEYS = ("name", "description", "developer_instructions", "model", "model_reasoning_effort", *codex_guards.KEYS)
_IGNORED = ("nickname_candidates", "model_provider", "model_verbosity", "model_reasoning_summary", "personality")
_TOP_ONLY = ("sandbox_mode", "default_permissions", "approval_policy", "web_search")


@dataclass(frozen=True)
class Role:
    name: str
    file: Definition | None
    declaration: Definition | None = None
    """The role's table in a `config.toml`."""
    described: Definition | None = None
    """A weaker role's definition, whose description stands in for a missing one."""
    replaced: tuple[Definition, ...] = ()
    """The files of the user's roles of this name, if this role is a project's. Their guards still hold."""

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
    with guards.applying(own):
        codex_guards.apply(own, role.replaced)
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


def _servers(draft: Draft) -> None:
    for name, server in codex_guards.table(draft, "mcp_servers").items():
        if codex_guards.is_limited(server):
            continue
        if isinstance(server, dict) and server.keys() & {"command", "url"}:
            equipment.drop_definition(draft, ("mcp_servers", name))
        else:
            equipment.take_server(draft, ("mcp_servers", name), name)


def _refuse_strays(draft: Draft, value: object, path: tuple[str, ...]) -> None:
    """A line added at the end of a TOML file falls into the last table, where it would restrict nothing."""
    if isinstance(value, list) and value:
        value = value[-1]
    if isinstance(value, dict) and len(path) < 4:
        for key, inner in value.items():
            if path and key in _TOP_ONLY and isinstance(inner, str):
                draft.refuse((*path, key), "has no effect inside a table: move it above the first [table]")
            _refuse_strays(draft, inner, (*path, key))
