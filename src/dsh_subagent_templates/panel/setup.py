"""What the settings page shows beside the draft, and the verdict on the draft."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ..core.children.child import OUTSIDE_PROVIDER
from ..core.config.catalog import Catalog, row_entries, starter_entries
from ..core.config.keys import Key, keys_of
from ..core.config.models import DEFAULT_BACKEND, Config, Model, Template, is_outside
from ..core.config.problems import is_unknown_key
from ..core.errors import ConfigError, Problem
from ..files.broken_references import broken_references
from ..service.facade import Settings


def setup(settings: Settings, catalog: Catalog) -> dict[str, Any]:
    config = settings.config
    # Problems of the row's own templates are left to `verdict`, which checks the draft.
    reviewed = [
        problem for problem in broken_references(catalog, config, settings.registry.template_problems) if problem.file
    ]
    starters = starter_entries(config.model_copy(update={"templates": None}))
    return {
        "toolName": config.tool_name,
        "defaults": Config().dump(),
        "starters": [entry.template.dump() for entry in starters],
        "backends": settings.registry.names(),
        "defaultBackend": DEFAULT_BACKEND,
        "sessionBackends": {
            name: {"inheritsContext": settings.registry.get(name).inherits_parent_context}
            for name in settings.registry.names()
            if not is_outside(name)
        },
        "fields": {"row": _fields(keys_of(Config)), "template": _fields(keys_of(Template))},
        "ownProvider": OUTSIDE_PROVIDER,
        "files": [
            {"template": entry.template.dump(), "source": entry.source}
            for entry in catalog.entries.values()
            if entry.from_file
        ],
        "problems": [_wire(problem) for problem in (*catalog.problems, *reviewed)],
        "rejected": "\n".join(map(str, settings.problems)) or None,
        "rejectedBecause": [_wire(problem) for problem in settings.problems],
    }


async def verdict(settings: Settings, draft: dict[str, Any]) -> list[dict[str, Any]]:
    """The errors that would refuse the draft or, if there are none, the warnings about it."""
    try:
        config = await settings.check(draft)
    except ConfigError as error:
        return [_wire(problem) for problem in error.problems if not problem.file]
    catalog = Catalog({entry.template.id: entry for entry in row_entries(config)})
    warnings = [
        *await settings.lacks_templates(config),
        *broken_references(catalog, config, settings.registry.template_problems),
    ]
    return [_wire(problem) for problem in warnings if not problem.file]


def _fields(keys: Iterable[Key]) -> list[dict[str, Any]]:
    """The keys whose controls the page makes from their declaration."""
    return [
        {
            "name": key.name,
            "kind": key.kind,
            "label": {"en": key.about.label, "zh": key.about.zh[0]},
            "help": {"en": key.about.help, "zh": key.about.zh[1]},
            "choices": [
                {
                    "value": value,
                    "label": dict(zip(("en", "zh"), key.about.choices.get(value, (value, value)), strict=True)),
                }
                for value in key.choices
            ],
            "default": key.default.dump() if isinstance(key.default, Model) else key.default,
            "members": _fields(key.members),
        }
        for key in keys
        if key.about.label
    ]


def _wire(problem: Problem) -> dict[str, Any]:
    return {**asdict(problem), "key": problem.key, "unknownKey": is_unknown_key(problem)}
