"""Gathers Codex's roles: the roles that `config.toml` declares, and any other files in `agents`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..syntax import toml_data
from ..syntax.document import Unreadable, decode
from . import codex
from .codex import Role
from .definition import Definition, Include
from .merged_agent import MergedAgent, declared, refused


def agents(files: Sequence[Definition], settings: Sequence[Definition], include: Include) -> Iterator[MergedAgent]:
    roles: list[tuple[int, Role]] = []
    for found in (it for file in settings for it in declared(file, "agents")):
        if isinstance(found, MergedAgent):
            yield found
        elif isinstance(role := _declared_role(*found, include), MergedAgent):
            yield role
        else:
            roles.append((found[1].rank, role))
    named = {role.file.file for _, role in roles if role.file}
    roles += [(file.rank, Role(codex.name_of(file), file)) for file in files if file.file not in named]
    weaker: dict[str, Role] = {}
    agents = []
    for _, role in sorted(roles, key=lambda pair: pair[0]):
        involved = [it.file for it in (role.declaration, role.file) if it]
        # A role that lacks a description or a file takes it from a weaker role of the same name.
        below = weaker.get(role.name)
        whole = weaker[role.name] = _completed(role, below) if below else role
        if main := whole.file or whole.declaration:
            agents.append(MergedAgent(main, involved, partial(codex.read, role=whole)))
    # Where two roles name one file, the stronger role must come first.
    yield from reversed(agents)


def _declared_role(name: str, declaration: Definition, include: Include) -> Role | MergedAgent:
    named = declaration.fields.get("config_file")
    if named is None:
        return Role(name, None, declaration)
    if not isinstance(named, str):
        return refused(declaration.table("config_file"), "must be a path: put it in quotes")
    path = None
    try:
        path, content = include(declaration, named)
        file = Definition(toml_data.parse(decode(content)), path, declaration.trusted)
    except Unreadable as error:
        return refused(declaration.table("config_file"), f"`{named}`{f', line {error.line},' if path else ''} {error}")
    return Role(codex.name_of(file, name), file, declaration)


def _completed(role: Role, weaker: Role) -> Role:
    if role.file or not weaker.file:
        users = [weaker.file] if weaker.file and weaker.file.trusted and role.file and not role.file.trusted else []
        return replace(role, described=weaker.describer, replaced=(*weaker.replaced, *users))
    # The description that this role declares beats the one in the borrowed file.
    fields = {key: value for key, value in weaker.file.fields.items() if key != "description"}
    borrowed = replace(weaker.file, document=replace(weaker.file.document, fields=fields))
    return replace(role, file=borrowed, described=weaker.describer, replaced=weaker.replaced)
