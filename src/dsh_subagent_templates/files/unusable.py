"""Finds what is valid as written and will fail at the call: a route that DSH lacks, an effort, a `$ref`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core import tool_names
from ..core.config.catalog import Catalog, Entry
from ..core.config.models import Config, ModelAlias, Route, Template
from ..core.config.problems import Severity, problem, under, unknown_name
from ..core.config.schemas import dangling_reference
from ..core.dsh_tools import CLASSIFIED, NATIVE_DELEGATION
from ..core.errors import Problem
from .broken_references import located

Routed = Template | Route | ModelAlias

# Our tool replaces DSH's own tools for delegating, so it may have the name of one of those.
_OTHER_TOOLS = {*CLASSIFIED, tool_names.MEMORY, tool_names.OUTSIDE_ACTIVITY} - {*NATIVE_DELEGATION}


@dataclass(frozen=True)
class Offered:
    """What DSH is known to have."""

    models: Mapping[str, Collection[str]]
    """The model ids of each provider. A provider that lists no model may have any."""
    efforts: Mapping[tuple[str, str], Sequence[str]] = field(default_factory=dict)
    """The efforts of each provider and model, where they are known."""


def unusable(catalog: Catalog, config: Config, offered: Offered) -> list[Problem]:
    """A problem of the row has a path into the row, and a problem of a file has that file and a line."""
    problems: list[Problem] = []
    if config.tool_name in _OTHER_TOOLS or config.tool_name.startswith(tool_names.MCP_PREFIX):
        problems.append(problem("taken-tool-name", ("toolName",)))
    for name, pool in config.pools.items():
        for index, route in enumerate(pool.routes):
            found = [*_route(route, offered), *_effort(route.reasoning_effort, [route], offered)]
            problems += under(("pools", name, "routes", index), found)
    for name, alias in config.model_aliases.items():
        problems += under(("modelAliases", name), _route(alias, offered))
    return [*problems, *located(catalog, config, lambda entry: _template(entry, config, offered))]


def routes_with_effort(config: Config) -> set[tuple[str, str]]:
    """The providers and models whose efforts `unusable` would like to know."""
    routes: list[Routed] = [route for pool in config.pools.values() for route in pool.routes if route.reasoning_effort]
    for template in config.templates or []:
        routes += _routes_of(template, config) if template.reasoning_effort else []
    return {(route.provider, route.model) for route in routes if route.provider and route.model}


def _routes_of(template: Template, config: Config) -> list[Routed]:
    if template.outside:
        return []
    return [*config.pools[template.pool].routes] if template.pool and template.pool in config.pools else [template]


def _template(entry: Entry, config: Config, offered: Offered) -> Iterator[Problem]:
    template = entry.template
    if not template.outside:
        yield from _route(template, offered)
    if template.output_schema and (reference := dangling_reference(template.output_schema)):
        yield problem("dangling-ref", ("outputSchema",), ref=reference)
    if not entry.from_file:  # a file's effort is mapped to the nearest
        yield from _template_effort(template, config, offered)


def _route(route: Routed, offered: Offered) -> Iterator[Problem]:
    if not (route.provider and route.model):
        return
    if route.provider not in offered.models:
        yield unknown_name("unknown-provider", ("provider",), route.provider, offered.models)
    elif (models := offered.models[route.provider]) and route.model not in models:
        yield unknown_name("unknown-model", ("model",), route.model, models, provider=route.provider)


def _template_effort(template: Template, config: Config, offered: Offered) -> Iterator[Problem]:
    routes = _routes_of(template, config)
    bound = [route for route in routes if route is template or not route.reasoning_effort]
    found = list(_effort(template.reasoning_effort, bound, offered))
    # A pool skips such a route, so the call fails only if the pool has no other route.
    severity: Severity = "error" if len(found) == len(routes) else "warning"
    yield from (replace(one, severity=severity) for one in found)


def _effort(effort: str | None, routes: Sequence[Routed], offered: Offered) -> Iterator[Problem]:
    for route in routes if effort else ():
        efforts = offered.efforts.get((route.provider or "", route.model or ""))
        name = f"{route.provider}/{route.model}"
        if efforts and effort not in efforts:
            yield problem("lacking-effort", ("reasoningEffort",), route=name, name=effort, efforts=", ".join(efforts))
        elif efforts is not None and not efforts:
            yield problem("no-efforts", ("reasoningEffort",), route=name)
