"""What the settings page shows beside the draft, and the verdict on the draft."""

from collections.abc import Iterable
from typing import Any

from ..core.children.child import OUTSIDE_PROVIDER
from ..core.config.catalog import Catalog, row_entries, starter_entries
from ..core.config.keys import Key, keys_of
from ..core.config.models import DEFAULT_BACKEND, Config, Model, Template, is_outside
from ..core.config.problems import is_unknown_key
from ..core.errors import ConfigError, Problem
from ..files.broken_references import broken_references
from ..service.facade import Settings
from .shapes import DeclaredChoice, DeclaredKey, DeclaredKeys, FileTemplate, SessionBackend, Setup, ShownProblem, Words


def setup(settings: Settings, catalog: Catalog) -> Setup:
    config = settings.config
    # Problems of the row's own templates are left to `verdict`, which checks the draft.
    reviewed = [
        problem for problem in broken_references(catalog, config, settings.registry.template_problems) if problem.file
    ]
    starters = starter_entries(config.model_copy(update={"templates": None}))
    return Setup(
        tool_name=config.tool_name,
        defaults=Config().dump(),
        starters=[entry.template.dump() for entry in starters],
        backends=settings.registry.names(),
        default_backend=DEFAULT_BACKEND,
        session_backends={
            name: SessionBackend(inherits_context=settings.registry.get(name).inherits_parent_context)
            for name in settings.registry.names()
            if not is_outside(name)
        },
        fields=DeclaredKeys(row=_fields(keys_of(Config)), template=_fields(keys_of(Template))),
        own_provider=OUTSIDE_PROVIDER,
        files=[
            FileTemplate(template=entry.template.dump(), source=entry.source)
            for entry in catalog.entries.values()
            if entry.from_file
        ],
        problems=[_wire(problem) for problem in (*catalog.problems, *reviewed)],
        rejected_because=[_wire(problem) for problem in settings.problems],
    )


async def verdict(settings: Settings, draft: dict[str, Any]) -> list[ShownProblem]:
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


def _fields(keys: Iterable[Key]) -> list[DeclaredKey]:
    return [
        DeclaredKey(
            name=key.name,
            kind=key.kind,
            label=Words(en=key.about.label, zh=key.about.zh[0]),
            help=Words(en=key.about.help, zh=key.about.zh[1]),
            choices=[_choice(key, value) for value in key.choices],
            default=key.default.dump() if isinstance(key.default, Model) else key.default,
            members=_fields(key.members),
        )
        for key in keys
        if key.about.label
    ]


def _choice(key: Key, value: str) -> DeclaredChoice:
    en, zh = key.about.choices.get(value, (value, value))
    return DeclaredChoice(value=value, label=Words(en=en, zh=zh))


def _wire(problem: Problem) -> ShownProblem:
    return ShownProblem(
        message=problem.message,
        severity=problem.severity,
        path=list(problem.path),
        key=problem.key,
        file=problem.file,
        line=problem.line,
        unknown_key=is_unknown_key(problem),
        code=problem.code,
        values=dict(problem.values),
    )
