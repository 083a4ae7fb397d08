"""Finds the templates of a backlog, and what would keep one of them from working later in the night."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ...core.backlog.tasks import Task
from ...core.children.checks import find_template
from ...core.children.escalation import successors
from ...core.config.catalog import Catalog, Entry
from ...core.errors import CallError
from ...core.wording import quote
from ...profile.layout import Profile
from ...profile.patches import key_variable
from ...service.facade import Service


def find_entries(catalog: Catalog, tasks: Sequence[Task], default: str | Entry) -> dict[str, Entry]:
    """By id: those that the tasks use, and the backlog's own, whose check holds for all tasks."""
    own = default if isinstance(default, str) else default.template.id
    entries = {} if isinstance(default, str) else {own: default}
    for task in tasks:
        if (id_ := task.template or own) not in entries:
            try:
                entries[id_] = find_template(catalog, id_)
            except CallError as error:
                whose = f"The task {quote(task.id)} cannot start. " if task.template else ""
                raise CallError(f"{whose}{error}", code=error.code, subject=error.subject) from None
    if own not in entries:
        with suppress(CallError):  # no task uses it, so it need not exist
            entries[own] = find_template(catalog, own)
    return entries


def with_successors(catalog: Catalog, entries: Iterable[Entry]) -> list[Entry]:
    """Raises `CallError` if an `escalate` cannot be followed."""
    isolated = [replace(it, template=it.template.model_copy(update={"isolation": "worktree"})) for it in entries]
    return [found for entry in isolated for found in (entry, *successors(entry, catalog))]


async def missing_keys(service: Service, entries: Iterable[Entry]) -> dict[str, str]:
    """By the template's id, the variable that should hold its provider's API key."""
    profile, missing = Profile(service.settings.home), {}
    for id_, provider in {it.template.id: it.template.provider for it in entries}.items():
        variable = provider and key_variable(profile, provider)
        if variable and not await service.lookups.has_credential(variable):
            missing[id_] = variable
    return missing
