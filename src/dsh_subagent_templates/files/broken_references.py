"""Finds what a valid template names but will not get: a pool, a backend, a capability, a tool."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..core import tool_names
from ..core.config.catalog import ROW, Catalog, Entry
from ..core.config.efforts import EFFORTS
from ..core.config.models import Config, Template
from ..core.config.validation import nearest
from ..core.errors import Problem
from .formats.abilities import matches
from .preset_tools import PRESET_TOOLS
from .syntax.document import FileEntry, line_of

BackendCheck = Callable[[Template], Iterable[Problem]]


def broken_references(catalog: Catalog, config: Config, backend_check: BackendCheck) -> list[Problem]:
    """Problems of the row's templates have paths into the row, and those of files have a file and a line."""
    problems = [
        replace(problem, path=("modelAliases", name, "pool"))
        for name, alias in config.model_aliases.items()
        for problem in _pool(alias.pool, config)
    ]
    positions = {template.id: index for index, template in enumerate(config.templates or [])}
    for entry in catalog.entries.values():
        for problem in _problems(entry, config, backend_check):
            if isinstance(entry, FileEntry):
                problems.append(replace(problem, file=entry.source, line=line_of(entry.lines, problem.path)))
            elif entry.source == ROW:
                problems.append(replace(problem, path=("templates", positions[entry.template.id], *problem.path)))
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
        remedy = _hint(name, config.pools) or "add it there"
        message = f"`{name}` is not in `pools`, so it works only if the quota-retry plugin has it: {remedy}"
        yield Problem(message, "warning", ("pool",))


def _effort(effort: str | None) -> Iterator[Problem]:
    if effort is not None and effort not in EFFORTS:
        remedy = _hint(effort, EFFORTS) or "make sure that the route offers it"
        yield Problem(f"`{effort}` is not a usual effort: {remedy}", "warning", ("reasoningEffort",))


def _filter(template: Template, config: Config) -> Iterator[Problem]:
    preset = template.preset or "standard"
    if preset not in PRESET_TOOLS:
        hint = _hint(preset, PRESET_TOOLS, "; ")
        message = f"`{preset}` does not come with DSH, so it and its tools are not checked{hint}"
        yield Problem(message, "warning" if hint else "info", ("preset",))
        return
    if template.tool_filter is None:
        return
    ours = (config.tool_name, tool_names.LIST_TEMPLATES, tool_names.ASK_PARENT, *tool_names.MANAGING)
    tools = sorted({*PRESET_TOOLS[preset], *ours})
    for key, names in (("allow", template.tool_filter.allow), ("deny", template.tool_filter.deny)):
        for index, name in enumerate(names or []):
            if name.startswith("mcp__") or any(matches(tool, name) for tool in tools):
                continue
            remedy = _hint(name, tools) or "remove it, unless a plugin of yours adds that tool"
            message = f"the preset `{preset}` has no tool `{name}`: {remedy}"
            yield Problem(message, "warning", ("toolFilter", key, index))


def _hint(word: str, choices: Iterable[str], lead: str = "") -> str:
    return "".join(f"{lead}did you mean `{match}`?" for match in nearest(word, list(choices)))
