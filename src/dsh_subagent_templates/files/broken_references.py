"""Finds what a valid template names but will not get: a pool, a backend, a capability, a tool."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from ..core import tool_names
from ..core.config.catalog import ROW, Catalog, Entry
from ..core.config.efforts import EFFORTS
from ..core.config.models import Config, Template
from ..core.config.problems import problem
from ..core.config.validation import nearest
from ..core.errors import Problem
from .formats.abilities import matches
from .preset_tools import PRESET_TOOLS
from .syntax.document import FileEntry, KeyPath, line_of

BackendCheck = Callable[[Template], Iterable[Problem]]


def broken_references(catalog: Catalog, config: Config, backend_check: BackendCheck) -> list[Problem]:
    """Problems of the row's templates have paths into the row, and those of files have a file and a line."""
    problems = [
        replace(found, path=("modelAliases", name, "pool"))
        for name, alias in config.model_aliases.items()
        for found in _pool(alias.pool, config)
    ]
    positions = {template.id: index for index, template in enumerate(config.templates or [])}
    for entry in catalog.entries.values():
        for found in _problems(entry, config, backend_check):
            if isinstance(entry, FileEntry):
                problems.append(replace(found, file=entry.source, line=line_of(entry.lines, found.path)))
            elif entry.source == ROW:
                problems.append(replace(found, path=("templates", positions[entry.template.id], *found.path)))
    return problems


def _problems(entry: Entry, config: Config, backend_check: BackendCheck) -> Iterator[Problem]:
    template = entry.template
    # In a foreign file these keys are our own translation, which was explained when it was made.
    if isinstance(entry, FileEntry) and entry.format != "dsh":
        return
    yield from _pool(template.pool, config)
    if not template.outside:
        yield from _effort(template.reasoning_effort)
        yield from _filter(template, config)
    elif entry.from_file:
        yield from backend_check(template)


def _pool(name: str | None, config: Config) -> Iterator[Problem]:
    if name is not None and name not in config.pools:
        yield _unknown("unknown-pool", ("pool",), name, config.pools)


def _effort(effort: str | None) -> Iterator[Problem]:
    if effort is not None and effort not in EFFORTS:
        yield _unknown("unusual-effort", ("reasoningEffort",), effort, EFFORTS)


def _filter(template: Template, config: Config) -> Iterator[Problem]:
    preset = template.preset or "standard"
    if preset not in PRESET_TOOLS:
        found = _unknown("unknown-preset", ("preset",), preset, PRESET_TOOLS)
        yield found if "near" in found.values else replace(found, severity="info")
        return
    if template.tool_filter is None:
        return
    ours = (config.tool_name, tool_names.LIST_TEMPLATES, tool_names.ASK_PARENT, *tool_names.MANAGING)
    equipment = (*(template.functions or ()), *[tool_names.MEMORY] * bool(template.memory))
    tools = sorted({*PRESET_TOOLS[preset], *ours, *equipment, *tool_names.MCP_RESOURCES})
    for key, names in (("allow", template.tool_filter.allow), ("deny", template.tool_filter.deny)):
        for index, name in enumerate(names or []):
            if key == "allow" and name in tool_names.ESCAPES:
                yield problem("escaping-tool", ("toolFilter", key, index), "warning", name=name)
            if name.startswith("mcp__") or any(matches(tool, name) for tool in tools):
                continue
            yield _unknown("unknown-tool", ("toolFilter", key, index), name, tools, preset=preset)


def _unknown(code: str, path: KeyPath, name: str, known: Collection[str], **values: str) -> Problem:
    if close := nearest(name, known):
        return problem(f"{code}.typo", path, "warning", name=name, near=close[0], **values)
    return problem(code, path, "warning", name=name, **values)
