"""The templates that a profile gives a folder, and all that is wrong with them, found without starting DSH."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..backends import Registry
from ..core.config.catalog import Catalog, Entry
from ..core.config.models import Config
from ..core.config.raw import expressions
from ..core.errors import ConfigError, Problem
from ..files import Library
from ..files.broken_references import BackendCheck, broken_references
from ..files.discovery.named_paths import read_paths
from ..files.discovery.not_imported import not_imported
from ..files.discovery.project_file import is_project_file, project_file_problems
from ..files.known_models import lacks_aliases, with_known_models
from ..files.syntax.document import Format
from ..files.unusable import Offered, unusable
from ..profile.layout import Profile
from ..profile.patches import Row, read_row
from ..profile.routes import declared_models, declared_routes


@dataclass(frozen=True)
class LoadedTemplates:
    entries: list[Entry]
    problems: list[Problem]
    usable: bool = True
    """Whether DSH would accept the configuration, whatever is wrong with single files."""

    @property
    def failed(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def pressing(self) -> list[Problem]:
        """The problems to show before DSH starts. Unknown routes are left out, since DSH may know more routes."""
        guesses = ("unknown-provider", "unknown-model")
        return [it for it in self.problems if it.severity != "info" and not it.code.startswith(guesses)]

    def dump(self) -> dict[str, Any]:
        return {
            "templates": [{**entry.template.dump(), "source": entry.source} for entry in self.entries],
            "problems": [
                {
                    "severity": problem.severity,
                    "file": problem.file,
                    "line": problem.line,
                    "message": str(replace(problem, file=None)),
                }
                for problem in self.problems
            ],
        }


def load_templates(
    profile: Profile, cwd: Path, paths: Sequence[Path] = (), format_: Format | None = None
) -> LoadedTemplates:
    """All that a session in `cwd` would get from the profile or, given `paths`, only what those hold."""
    row = Row()
    try:
        row = read_row(profile)
        config, problems = row.parse(), []
    except ConfigError as error:
        config, problems = Config(templates=[]), list(error.problems)
    row_is_valid = not problems
    backend_problems, backend_check = _backends(config)
    is_whole = not paths
    if paths:
        problems += [problem for path in paths if is_project_file(path) for problem in project_file_problems(path)]
        paths = [path for path in paths if not is_project_file(path)]
        catalog = _completed(read_paths(paths, format_, profile.home, config, cwd), config, profile)
        problems += catalog.problems
        files = {entry.source for entry in catalog.entries.values()}
        references = broken_references(_among_the_rest(catalog, profile, config, cwd), config, backend_check)
        problems += [problem for problem in references if problem.file in files]
        problems += [problem for problem in _unusable(catalog, config, profile, row.raw) if problem.file]
    else:
        catalog = _completed(Library(profile.home).catalog(config, cwd), config, profile)
        problems += [*row.problems, *backend_problems, *catalog.problems]
        if row_is_valid:
            problems += [*broken_references(catalog, config, backend_check), *not_imported(config, cwd)]
            problems += _unusable(catalog, config, profile, row.raw)
        if row.disabled:
            message = "the plugin is turned off: remove `disabled` from its row"
            problems.append(Problem(message, "warning", file=str(profile.patch_file)))
    # With `importFrom`, other projects may bring templates of their own.
    usable = row_is_valid and not backend_problems and bool(catalog.entries or catalog.blocked or config.import_from)
    if paths and not catalog.entries and all(problem.severity != "error" for problem in problems):
        problems += [Problem("gives no template", file=str(path.absolute())) for path in paths]
    elif is_whole and not (catalog.entries or catalog.blocked) and row_is_valid:
        message = "no template in any source: add one to `templates`, or run `dsh-subagents new ID`"
        problems.append(Problem(message, "warning" if config.import_from else "error"))
    return LoadedTemplates(list(catalog.entries.values()), [row.locate(problem) for problem in problems], usable)


def _among_the_rest(named: Catalog, profile: Profile, config: Config, cwd: Path) -> Catalog:
    """A named file may escalate to any template that a session here has."""
    if not any(entry.template.escalate for entry in named.entries.values()):
        return named
    whole = Library(profile.home).catalog(config, cwd)
    return replace(whole, entries={**whole.entries, **named.entries})


def _completed(catalog: Catalog, config: Config, profile: Profile) -> Catalog:
    if not lacks_aliases(catalog):
        return catalog
    try:
        return with_known_models(catalog, config, declared_routes(profile))
    except ConfigError:  # Reading our own row has reported it.
        return catalog


def _unusable(catalog: Catalog, config: Config, profile: Profile, raw: Any) -> list[Problem]:
    try:
        found, computed = unusable(catalog, config, Offered(declared_models(profile))), expressions(raw)
    except ConfigError:  # Reading our own row has reported it.
        return []
    return [problem for problem in found if problem.file or problem.path not in computed]


def _backends(config: Config) -> tuple[list[Problem], BackendCheck]:
    """What is wrong with the row's backends, and a check of other templates against the backends that work."""
    registry = Registry()
    problems = registry.problems(config)
    broken = {problem.path[1] for problem in problems if problem.path[0] == "backends"}
    working = {name: backend for name, backend in config.backends.items() if name not in broken}
    registry.configure(config.model_copy(update={"backends": working, "templates": None}))
    return (problems, lambda template: [] if template.backend in broken else registry.template_problems(template))
