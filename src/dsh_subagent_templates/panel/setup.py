"""What the settings page shows beside the draft, and the verdict on the draft."""

from dataclasses import asdict
from typing import Any

from ..core.children.child import OUTSIDE_PROVIDER
from ..core.config.catalog import Catalog, row_entries, starter_entries
from ..core.config.models import IN_PROCESS_BACKENDS, Config
from ..core.errors import ConfigError, Problem
from ..files.broken_references import broken_references
from ..service.settings import Settings


def setup(settings: Settings, catalog: Catalog) -> dict[str, Any]:
    config = settings.config
    # Those of the row's own templates come with the draft, at their fields.
    reviewed = [
        problem for problem in broken_references(catalog, config, settings.registry.template_problems) if problem.file
    ]
    starters = starter_entries(config.model_copy(update={"templates": None}))
    return {
        "toolName": config.tool_name,
        "defaults": Config().dump(),
        "starters": [entry.template.dump() for entry in starters],
        "backends": list(dict.fromkeys([*IN_PROCESS_BACKENDS, *settings.registry.names()])),
        "ownProvider": OUTSIDE_PROVIDER,
        "files": [
            {"template": entry.template.dump(), "source": entry.source}
            for entry in catalog.entries.values()
            if entry.from_file
        ],
        "problems": [_wire(problem) for problem in (*catalog.problems, *reviewed)],
        "rejected": "\n".join(map(str, settings.problems)) or None,
    }


async def verdict(settings: Settings, draft: dict[str, Any]) -> list[dict[str, Any]]:
    """The errors that would refuse the draft or, if there are none, the warnings about it."""
    try:
        config = await settings.check(draft)
    except ConfigError as error:
        return [_wire(problem) for problem in error.problems if not problem.file]
    catalog = Catalog({entry.template.id: entry for entry in row_entries(config)})
    return [_wire(problem) for problem in broken_references(catalog, config, settings.registry.template_problems)]


def _wire(problem: Problem) -> dict[str, Any]:
    return {**asdict(problem), "key": problem.key, "unknownKey": problem.message.startswith("unknown key")}
