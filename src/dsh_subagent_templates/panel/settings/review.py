"""The verdict on a draft."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.config.catalog import Catalog, Entry, row_entries, starter_entries
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.config.raw import checkable, expressions, walk
from ...core.errors import ConfigError, HostError, Problem
from ...files.broken_references import broken_references
from ...files.unusable import Offered, routes_with_effort, unusable
from ...service.facade import Service
from .doubts import Context, doubts


async def review(service: Service, draft: dict[str, Any], context: Context) -> list[Problem]:
    """The errors that would refuse a draft or, if there are none, what would fail later and what is doubtful."""
    settings = service.settings
    try:
        config = await settings.check(checkable(draft))
    except ConfigError as error:
        problems = list(error.problems)
    else:
        weakest_first = [*starter_entries(config, in_repository=True), *context.files.values(), *row_entries(config)]
        # The templates of files count only as what the row may name. The Files tab has their own problems.
        catalog = Catalog({it.template.id: Entry(it.template, it.source) for it in weakest_first})
        certain = unusable(catalog, config, await offered(service, config))
        certain += await doubts(service, config, context)
        broken = broken_references(catalog, config, settings.registry.template_problems)
        explained = {found.path for found in certain}
        problems = [
            *await settings.lacks_templates(config),
            *certain,
            *[await _if_pool_is_missing(service, it, context) for it in broken if it.path not in explained],
        ]
    computed = expressions(draft)
    own = [it for it in problems if not it.file and (it.path not in computed or it.code.startswith("unknown-key"))]
    values = dict(walk(draft)) if own else {}
    return list(dict.fromkeys(told for found in own for told in _for_a_form(found, values)))


async def _if_pool_is_missing(service: Service, found: Problem, context: Context) -> Problem:
    """Makes it an error that the draft begins to name a pool that nobody has, such as one that another tab removed."""
    name = found.values.get("name", "")
    is_new = found.code.startswith("unknown-pool") and name not in context.stored_pools
    if not is_new or await service.lookups.plugin_may_have_pool(name):
        return found
    return (
        replace(found, severity="error") if "near" in found.values else problem("missing-pool", found.path, name=name)
    )


async def offered(service: Service, config: Config) -> Offered:
    efforts = {}
    for route in routes_with_effort(config):
        with suppress(HostError):  # an unknown route has a problem of its own
            efforts[route] = await service.lookups.efforts(*route)
    return Offered(await service.lookups.models(), efforts)


def _for_a_form(found: Problem, values: dict[Any, Any]) -> Iterator[Problem]:
    """Rewords the problems whose advice suits a file but not a form."""
    if found.code == "repeated-id":
        one, other = found.path[1], int(found.values["other"])
        for here, there in ((one, other), (other, one)):
            name = values.get(("templates", there, "name")) or found.values["id"]
            yield problem("id-in-use", ("templates", here, "id"), name=name)
    elif found.code == "not-mapping" and isinstance(text := values.get(found.path), str):
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            yield problem("bad-json", found.path, line=error.lineno, column=error.colno)
        except RecursionError:
            yield found
        else:
            yield found
    else:
        yield found
