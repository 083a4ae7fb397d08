"""Finds the settings that are valid and still cannot work, by asking the running DSH and this machine."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.config.catalog import Entry, row_entries, starter_entries
from ...core.config.models import Config, Route, Template
from ...core.config.problems import Path as KeyPath
from ...core.config.problems import problem, unknown_name
from ...core.errors import Problem
from ...service.facade import Service
from .backends import unsupported


@dataclass(frozen=True)
class Context:
    """Where the templates of a draft would be used."""

    projects: Sequence[str] = ()
    route: Route | None = None
    """The route of a new session, which stands for the parent's."""
    files: Mapping[str, Entry] = field(default_factory=dict)
    """The templates that come from files, by id."""
    stored_pools: frozenset[str] = field(default_factory=frozenset)
    """The pools that the saved configuration has or names."""


async def doubts(service: Service, config: Config, context: Context) -> list[Problem]:
    """Warnings, with paths into the row."""
    return [
        *[found async for found in _prices(service, config, context)],
        *[found async for found in _skills(service, config, context)],
        *[found async for found in _variables(service, config)],
        *_unmetered(service, config),
        *_templates(config, context),
        *await asyncio.to_thread(lambda: list(_on_disk(config, service.settings.home))),
    ]


def _budgets(config: Config, template: Template, path: KeyPath, key: str) -> Iterator[KeyPath]:
    """The paths of the limits on `key` that cover a template."""
    if getattr(template.budget, key, None):
        yield (*path, "budget", key)
    elif getattr(config.default_budget, key, None):
        yield ("defaultBudget", key)
    if getattr(config.tree_budget, key, None):
        yield ("treeBudget", key)


def _offered(config: Config) -> Iterator[tuple[KeyPath, Template]]:
    own = {entry.template.id for entry in row_entries(config)}
    yield from ((("templates", index), template) for index, template in enumerate(config.templates or []))
    starters = (entry.template for entry in starter_entries(config, in_repository=True))
    yield from ((("starters", template.id), template) for template in starters if template.id not in own)


def _routes(template: Template, config: Config, context: Context) -> list[str]:
    if template.outside:
        return []
    if template.pool:
        return [str(route) for route in pool.routes] if (pool := config.pools.get(template.pool)) else []
    if template.provider:
        return [f"{template.provider}/{template.model}"]
    return [str(context.route)] if context.route else []


async def _prices(service: Service, config: Config, context: Context) -> AsyncIterator[Problem]:
    limited: dict[str, list[KeyPath]] = {}
    for path, template in _offered(config):
        for limit in _budgets(config, template, path, "cost"):
            for route in _routes(template, config, context):
                limited.setdefault(route, []).append(limit)
    for route, limits in limited.items():
        if not await service.lookups.has_price(route, config.prices):
            for limit in dict.fromkeys(limits):
                yield problem("unpriced", limit, "warning", route=route)


def _unmetered(service: Service, config: Config) -> Iterator[Problem]:
    """A template's own budget is checked with its backend. These are the row's budgets, which cover it too."""
    outside = [(path, template) for path, template in _offered(config) if template.outside]
    refused = unsupported(config.dump(), service.settings.registry) if outside else {}
    for path, template in outside:
        for key in ("tokens", "cost"):
            if {"budget", f"budget.{key}"} & {*refused.get(str(template.backend), ())}:
                for limit in _budgets(config, template, path, key):
                    yield problem("unmetered", limit, "warning", backend=template.backend, name=template.name)


async def _skills(service: Service, config: Config, context: Context) -> AsyncIterator[Problem]:
    folders = [*context.projects, str(service.settings.home)]
    wanted: dict[str | None, dict[KeyPath, str]] = {}
    for path, template in _offered(config):
        for index, name in enumerate(template.skills or ()):
            wanted.setdefault(template.preset, {})[(*path, "skills", index)] = name
    for preset, names in wanted.items():
        skills = await service.lookups.skills(sorted({*names.values()}), folders, preset)
        found = {skill.name for skill in skills.found}
        for path, name in names.items():
            if name not in found:
                yield unknown_name("unknown-skill", path, name, skills.known)


async def _variables(service: Service, config: Config) -> AsyncIterator[Problem]:
    for name, server in config.mcp_servers.items():
        named = {("headerEnv", header): variable for header, variable in server.header_env.items()}
        for path, variable in [(("tokenEnv",), server.token_env), *named.items()]:
            if variable and not await service.lookups.has_credential(variable):
                yield problem("unset-variable", ("mcpServers", name, *path), "warning", name=variable)


def _templates(config: Config, context: Context) -> Iterator[Problem]:
    for index, template in enumerate(config.templates or []):
        if template.functions:
            yield problem("no-functions", ("templates", index, "functions"), "warning")
        if entry := context.files.get(template.id):
            yield problem("hides-file", ("templates", index, "id"), "warning", file=entry.source)


def _on_disk(config: Config, home: Path) -> Iterator[Problem]:
    for index, folder in enumerate(config.template_dirs):
        if not os.path.exists(home / os.path.expanduser(folder)):  # noqa: PTH110, PTH111 - these cannot raise
            yield problem("no-folder", ("templateDirs", index), "warning", name=folder)
    commands: list[tuple[KeyPath, Sequence[str] | None]] = [
        *((("mcpServers", name, "command"), server.command) for name, server in config.mcp_servers.items()),
        *((("balances", index, "script"), balance.script) for index, balance in enumerate(config.balances)),
    ]
    for path, command in commands:
        # A relative path starts at a project, which is known only at the call.
        if command and (Path(command[0]).is_absolute() or os.sep not in command[0]) and not shutil.which(command[0]):
            yield problem("no-program", path, "warning", name=command[0])
