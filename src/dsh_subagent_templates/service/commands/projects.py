"""Gives a new child what its project sets, whichever door its template came through."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Self

from ...core.children.child import Child, Spec
from ...core.config.catalog import Entry
from ...core.config.ceilings import lowest
from ...core.config.models import COMMAND_KEYS, Template, TreeBudget
from ...core.config.project import Project, refusal
from ...core.errors import CallError
from ..resources.settings import Settings
from .order import Order


@dataclass(frozen=True)
class Projects:
    """The project of the caller and, if the order names a folder in another repository, that one's too."""

    _settings: Settings
    _by_folder: dict[str, Project]

    @classmethod
    async def of(cls, settings: Settings, order: Order) -> Self:
        caller = order.caller
        found = {caller.root: (await settings.catalog(caller.root)).project}
        if (folder := _folder(order)) and folder != caller.root:
            own, other = found[caller.root], (await settings.catalog(folder)).project
            if other.fault or (other.site and own.site and other.site.top != own.site.top):
                found[folder] = other
        return cls(settings, found)

    def applied(self, entry: Entry) -> Entry:
        """Raises `CallError` if the template needs what the user has not trusted."""
        own, *others = self._by_folder.values()
        template = own.applied(entry.template)
        for other in others:
            template = other.in_place_of(own, other.applied(template))
        return replace(entry, template=template)

    def with_check_of(self, sibling: Child, spec: Spec) -> Spec:
        """Work that failed its check must not be merged through a child that has none, or only the project's."""
        own, theirs = spec.template, sibling.spec.template
        gives_way = not own.verify or (self._gave(own, "verify") and "verify" not in sibling.spec.from_top)
        if spec.rights.sandbox == "read-only" or not gives_way:
            return spec
        keys = [key for key in COMMAND_KEYS if getattr(theirs, key) is not None]
        return spec.model_copy(update={"template": own.model_copy(update={key: getattr(theirs, key) for key in keys})})

    async def settle(self, entry: Entry, spec: Spec, sibling: Child | None) -> Spec:
        """The last step before the child is recorded, when it may have taken over the check of a `sibling`."""
        template, projects = spec.template, self._by_folder.values()
        for project in projects:
            if obstacle := project.obstacle(template):
                raise refusal(template.id, obstacle)
        hidden = {*(sibling.spec.template.hide or ())} if sibling else set()
        hidden.update(path for project in projects for path in project.in_force.hide or ())
        if entry.untrusted and template.verify and not hidden.issuperset(template.hide or ()):
            raise CallError(
                f"Template `{template.id}` comes from a project's file and hides files, which could make this "
                "task's check pass. Use another template, or copy that file to your own folder of templates."
            )
        for folder in self._by_folder if spec.rights.sandbox != "read-only" else ():
            await self._settings.hold_guards(folder)
        from_top = tuple(key for key in ("verify", "setup") if spec.isolation and self._gave(template, key))
        return spec.model_copy(update={"from_top": from_top})

    @property
    def tree_budget(self) -> TreeBudget | None:
        return reduce(lowest, (project.in_force.tree_budget for project in self._by_folder.values()))

    def _gave(self, template: Template, key: str) -> bool:
        """Whether the template's command of that name is a project's."""
        return getattr(template, key) in filter(None, (getattr(it.in_force, key) for it in self._by_folder.values()))


def _folder(order: Order) -> str | None:
    """None if `cwd` is no folder, which `folders.place` then explains."""
    try:
        folder = Path(order.caller.cwd, order.cwd or "").resolve()
        return str(folder) if folder.is_dir() else None
    except (OSError, ValueError, RuntimeError):
        return None
