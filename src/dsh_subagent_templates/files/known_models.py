"""Gives an imported agent the route that has its model, if exactly one route has that model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..core.config.catalog import Catalog
from ..core.config.models import Config, ModelAlias, Route, Template
from .syntax.document import FileEntry


def lacks_aliases(catalog: Catalog) -> bool:
    return any(problem.code == "no-alias" for problem in catalog.problems)


def with_known_models(catalog: Catalog, config: Config, routes: Iterable[Route]) -> Catalog:
    """Gives each agent without an alias its route, from DSH's `routes` and the routes in the configuration."""
    by_name: dict[str, set[tuple[str, str]]] = {}
    for provider, model in {*((route.provider, route.model) for route in routes), *_configured(config)}:
        for name in (model, f"{provider}/{model}"):
            by_name.setdefault(name.casefold(), set()).add((provider, model))
    entries, answered = dict(catalog.entries), set()
    for id_, entry in catalog.entries.items():
        if not isinstance(entry, FileEntry) or entry.unaliased is None:
            continue
        found = next((by_name[name] for name in entry.unaliased.names if len(by_name.get(name, ())) == 1), None)
        for provider, model in found or ():
            template = entry.template.model_copy(update={"provider": provider, "model": model, "inherit_route": None})
            entries[id_] = replace(entry, template=template, unaliased=None)
            answered.add(entry.unaliased.warning)
    if not answered:
        return catalog
    return replace(catalog, entries=entries, problems=tuple(it for it in catalog.problems if it not in answered))


def _configured(config: Config) -> Iterator[tuple[str, str]]:
    yield from ((route.provider, route.model) for pool in config.pools.values() for route in pool.routes)
    inside: list[Template | ModelAlias] = [it for it in config.templates or () if not it.outside]
    for source in inside + list(config.model_aliases.values()):
        if source.provider and source.model:
            yield source.provider, source.model
