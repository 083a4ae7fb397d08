"""A project's own configuration, as the page shows it."""

import shlex
from collections.abc import Iterable

from ...core.config.catalog import Catalog
from ...core.config.masking import masked
from ...core.config.project import UNTRUSTED
from ...core.errors import Problem
from .showing import shown
from .wire import ShownProject


def is_of_project(problem: Problem, catalog: Catalog) -> bool:
    """Whether the problem is one of the project's configuration, and so of no template file."""
    return problem.file in (catalog.project.file, catalog.project.distrust.file)


def shown_project(catalog: Catalog, problems: Iterable[Problem], profile: str) -> ShownProject | None:
    """None where there is no project. Which files a project has to be trusted for depends on the `profile`."""
    project = catalog.project
    if project.site is None:
        return None
    waiting = list(dict.fromkeys(ask.name for ask in project.waiting))
    return ShownProject(
        folder=project.site.top,
        file=project.file,
        values=masked({"templates": [project.written.dump()]})["templates"][0],
        standing="broken" if project.fault else "untrusted" if waiting else "trusted" if project.asks else "plain",
        waiting=waiting,
        blocked=[id_ for id_, cause in catalog.blocked.items() if cause.code == UNTRUSTED],
        trust_command=f"dsh-subagents trust --profile {shlex.quote(profile)}",
        problems=shown(it for it in problems if is_of_project(it, catalog) and it.code != UNTRUSTED),
    )
