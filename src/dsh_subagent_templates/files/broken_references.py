"""Finds what a valid template names but will not get: a pool, a backend, a capability, a tool."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..core import tool_names
from ..core.config.catalog import ROW, Catalog, Entry
from ..core.config.efforts import EFFORTS
from ..core.config.models import Config, Template
from ..core.config.problems import problem, under, unknown_name
from ..core.dsh_tools import ESCAPES, PRESET_TOOLS
from ..core.errors import Problem
from .formats.abilities import matches
from .syntax.document import FileEntry, line_of

BackendCheck = Callable[[Template], Iterable[Problem]]


def broken_references(catalog: Catalog, config: Config, backend_check: BackendCheck) -> list[Problem]:
    """A problem of the row has a path into the row, and a problem of a file has that file and a line."""
    problems: list[Problem] = []
    for name, alias in config.model_aliases.items():
        problems += under(("modelAliases", name), _pool(alias.pool, config))
    return [*problems, *located(catalog, config, lambda entry: _problems(entry, catalog, config, backend_check))]


def located(catalog: Catalog, config: Config, check: Callable[[Entry], Iterable[Problem]]) -> Iterator[Problem]:
    """What `check` finds in each template, with a path into the row or with a file and a line.

    Other tools' files are left out: their keys are our own translation, which was explained when it was made.
    """
    positions = {template.id: index for index, template in enumerate(config.templates or [])}
    for entry in catalog.entries.values():
        if entry.source == ROW:
            yield from under(("templates", positions[entry.template.id]), check(entry))
        elif isinstance(entry, FileEntry) and entry.format == "dsh":
            yield from (replace(it, file=entry.source, line=line_of(entry.lines, it.path)) for it in check(entry))


def _problems(entry: Entry, catalog: Catalog, config: Config, backend_check: BackendCheck) -> Iterator[Problem]:
    template = entry.template
    yield from _pool(template.pool, config)
    yield from _escalation(template, catalog)
    if not template.outside:
        yield from _effort(template.reasoning_effort)
        yield from _filter(template, config)
    elif entry.from_file:
        yield from backend_check(template)


def _pool(name: str | None, config: Config) -> Iterator[Problem]:
    if name is not None and name not in config.pools:
        yield unknown_name("unknown-pool", ("pool",), name, config.pools)


def _escalation(template: Template, catalog: Catalog) -> Iterator[Problem]:
    """What `escalate` names gets only a warning, since another project may have other templates of those ids."""
    if template.escalate and not template.isolation:
        yield problem("not-isolated", ("escalate",), name=template.id)
    for index, name in enumerate(template.escalate or ()):
        if name not in catalog.entries and name not in catalog.blocked:
            yield unknown_name("missing-template", ("escalate", index), name, catalog.entries)
        elif name in catalog.entries and not catalog.entries[name].template.isolation:
            yield problem("not-isolated", ("escalate", index), "warning", name=name)


def _effort(effort: str | None) -> Iterator[Problem]:
    if effort is not None and effort not in EFFORTS:
        yield unknown_name("unusual-effort", ("reasoningEffort",), effort, EFFORTS)


def _filter(template: Template, config: Config) -> Iterator[Problem]:
    preset = template.preset or "standard"
    if preset not in PRESET_TOOLS:
        found = unknown_name("unknown-preset", ("preset",), preset, PRESET_TOOLS)
        yield found if "near" in found.values else replace(found, severity="info")
        return
    if template.tool_filter is None:
        return
    ours = (config.tool_name, tool_names.LIST_TEMPLATES, tool_names.ASK_PARENT, *tool_names.MANAGING)
    equipment = (*(template.functions or ()), *[tool_names.MEMORY] * bool(template.memory))
    tools = sorted({*PRESET_TOOLS[preset], *ours, *equipment, *tool_names.MCP_RESOURCES})
    for key, names in (("allow", template.tool_filter.allow), ("deny", template.tool_filter.deny)):
        for index, name in enumerate(names or []):
            if key == "allow" and name in ESCAPES:
                yield problem("escaping-tool", ("toolFilter", key, index), "warning", name=name)
            if name.startswith("mcp__") or any(matches(tool, name) for tool in tools):
                continue
            yield unknown_name("unknown-tool", ("toolFilter", key, index), name, tools, preset=preset)
