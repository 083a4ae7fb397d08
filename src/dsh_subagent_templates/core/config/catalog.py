"""The templates that one session can choose from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import Problem
from .models import Config, Template, ToolFilter
from .project import Project

ROW = "configuration"
STARTER = "starter"

_EXPLORING = ["read", "read_image", "glob", "grep", "web_search", "web_fetch", "skill"]
_PRESETS_WITH_FILE_TOOLS = (None, "standard", "ptc", "cordis")


@dataclass(frozen=True)
class Entry:
    """A template and where it came from: `ROW`, `STARTER`, or the path of its file."""

    template: Template
    source: str
    starter: Template | None = field(default=None, kw_only=True)
    """The starter that the template is, or that the row has changed."""
    untrusted: bool = field(default=False, kw_only=True)
    """It comes from a project's file, which the user has not been asked to trust."""

    @property
    def from_file(self) -> bool:
        return self.source not in (ROW, STARTER)

    def under(self, preset: str | None) -> Template:
        """The template under a preset. A starter loses its filter where the shell may be the only way to read."""
        template, starter = self.template, self.starter
        has_its_rights = starter and (template.tool_filter, template.sandbox) == (starter.tool_filter, starter.sandbox)
        if has_its_rights and (template.preset or preset) not in _PRESETS_WITH_FILE_TOOLS:
            return template.model_copy(update={"tool_filter": None})
        return template


@dataclass(frozen=True, eq=False)
class Catalog:
    """Entries by id, in the order shown to the model. Compared by identity, so it can key a cache."""

    entries: Mapping[str, Entry]
    problems: tuple[Problem, ...] = ()
    blocked: Mapping[str, Problem] = field(default_factory=dict)
    """The ids that cannot be used, each with the cause. They are not among the entries, and nothing stands in."""
    project: Project = field(default_factory=Project)
    """The project's own configuration, which the entries already have."""


def row_entries(config: Config, *, in_repository: bool = True) -> list[Entry]:
    """The row's own templates. While the starters are on, a template with a starter's id is that starter, changed.

    So a changed `coder` that is still isolated is offered only in a repository, as the starter is.
    """
    starters = {entry.template.id: entry.template for entry in starter_entries(config, in_repository=True)}
    entries = [Entry(template, ROW, starter=starters.get(template.id)) for template in config.templates or []]
    return [
        it for it in entries if in_repository or not (it.starter and it.starter.isolation and it.template.isolation)
    ]


def starter_entries(config: Config, *, in_repository: bool = False) -> list[Entry]:
    """The starters, if the configuration wants them. Any other template of the same id replaces a starter."""
    if not (config.templates is None if config.starters is None else config.starters):
        return []
    starters = (
        Template(
            id="explorer",
            name="Explorer",
            description="Read-only, no shell. Searches and reads, then reports.",
            inherit_route=True,
            sandbox="read-only",
            tool_filter=ToolFilter(allow=_EXPLORING),
            persona="You explore a codebase to answer one question. Change nothing. "
            "Report what you found with file paths and line numbers, and say what you could not confirm.",
        ),
        Template(
            id="reviewer",
            name="Reviewer",
            description="Read-only. Reviews code or a plan and lists the faults.",
            inherit_route=True,
            sandbox="read-only",
            persona="You review work with fresh eyes. Change nothing. List real faults, worst first, "
            "each with its place and a fix. Say so when you find none.",
        ),
        Template(id="worker", name="Worker", description="Carries out a task, edits included.", inherit_route=True),
    )
    coder = Template(
        id="coder",
        name="Coder",
        description="Makes edits, also in parallel.",
        inherit_route=True,
        isolation="worktree",
    )
    return [Entry(template, STARTER, starter=template) for template in (*starters, *[coder] * in_repository)]
