"""The verdict on a draft."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...core.config.catalog import Catalog, row_entries
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.config.raw import checkable, expressions, walk
from ...core.errors import ConfigError, HostError, Problem
from ...files.broken_references import broken_references
from ...files.unusable import Offered, routes_with_effort, unusable
from ...service.facade import Service


async def review(service: Service, draft: dict[str, Any]) -> list[Problem]:
    """The errors that would refuse a draft or, if there are none, what would fail later and what is doubtful."""
    settings = service.settings
    try:
        config = await settings.check(checkable(draft))
    except ConfigError as error:
        problems = list(error.problems)
    else:
        catalog = Catalog({entry.template.id: entry for entry in row_entries(config)})
        certain = unusable(catalog, config, await offered(service, config))
        doubts = broken_references(catalog, config, settings.registry.template_problems)
        explained = {found.path for found in certain}
        problems = [
            *await settings.lacks_templates(config),
            *certain,
            *(it for it in doubts if it.path not in explained),
        ]
    computed = expressions(draft)
    own = [it for it in problems if not it.file and (it.path not in computed or it.code.startswith("unknown-key"))]
    values = dict(walk(draft)) if own else {}
    return list(dict.fromkeys(told for found in own for told in _for_a_form(found, values)))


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
