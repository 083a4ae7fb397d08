"""Reads every place and merges what it finds with the row's own templates and the project's configuration."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...core import limits
from ...core.config.catalog import Catalog, Entry, row_entries, starter_entries
from ...core.config.models import Config
from ...core.config.project import Project
from ...core.config.trust import Ask, Site, Trust
from ...core.errors import ConfigError, Problem
from ...core.text import well_formed
from ..formats.definition import Reading
from ..formats.refusal import Refused, id_by_name
from ..syntax.document import FileEntry
from ..trust import read_trust, trust_file
from . import agent_bans
from .cache import FileCache
from .choosing import Candidate, Choice, Chooser
from .disk import Disk
from .holding import Group, Holder
from .layers import layers_of
from .places import Place, project_folders
from .project_file import read_project_file
from .sites import site_of

if TYPE_CHECKING:
    from .tool_setup import ToolSetup


class Scan:
    """The catalog that some places give, and the means to tell whether that catalog is still current."""

    def __init__(
        self,
        home: Path,
        config: Config,
        cwd: Path | None,
        places: Iterable[Place],
        cache: FileCache,
        *,
        whole: bool = True,
        in_repository: bool = False,
    ) -> None:
        """Unless `whole`, the row's templates, the starters and the project's configuration are left out."""
        self.config = config
        self.places = tuple(places)
        self.in_repository = in_repository
        self._disk = Disk(cache)
        self.watch = self._disk.watch
        self._top = project_folders(cwd)[-1] if cwd else None
        self._setups: dict[Hashable, ToolSetup] = {}
        self._candidates = defaultdict[str, list[Candidate]](list)
        self._problems: list[Problem] = []
        self._given = defaultdict[str, dict[str, Entry]](dict)
        """The templates of each of the user's own folders."""
        self.trust = Trust(site_of(cwd) if cwd else Site("", "", ""))
        project = self._read_project(home, cwd, whole=whole) if cwd else Project()
        for entry in row_entries(config, in_repository=in_repository) if whole else []:
            self._candidates[entry.template.id].append(Candidate(entry.source, entry))
        self._read_places()
        for entry in starter_entries(config, in_repository=in_repository) if whole else []:
            if entry.template.id in self._candidates or len(self._candidates) < limits.TEMPLATES:
                self._candidates[entry.template.id].append(Candidate(entry.source, entry))
        self.catalog = self._catalog(project, home, cwd if whole else None)

    def _read_project(self, home: Path, cwd: Path, *, whole: bool) -> Project:
        self.watch.add(str(trust_file(home)))
        unconfigured = Project(self.trust.site, default_budget=self.config.default_budget)
        try:
            self.trust = read_trust(home, self.trust.site)
            if not whole:
                return unconfigured
            return Project.of(read_project_file(cwd, self._disk), self.trust, self.config.default_budget)
        except ConfigError as error:
            self._problems += error.problems
            return replace(unconfigured, file=error.problems[0].file, trusted=False, fault=error.problems[0])

    def _read_places(self) -> None:
        is_full = False
        for place in self.places:
            # Past the limit the user's files still count, or a project could crowd out the templates that it replaces.
            for path, reading in self._readings(place) if place.trusted or not is_full else ():
                if not is_full and (is_full := len(self._candidates) >= limits.TEMPLATES):
                    message = f"not read, nor any later file: the limit is {limits.TEMPLATES:,} templates"
                    self._problems.append(Problem(f"{message}, so remove some", file=well_formed(path)))
                if is_full and not place.trusted:
                    break
                if not is_full or (reading.entry and reading.entry.template.id in self._candidates):
                    self._add(place, well_formed(path), reading)
        for place in self.places:
            if place.trusted and place.merges and any(os.path.lexists(it.path) for it in place.layers if it.project):
                self._add_unmerged(replace(place, layers=tuple(it for it in place.layers if it.trusted)))

    def _add_unmerged(self, place: Place) -> None:
        """Some tools merge a project's settings into the user's agent. That takes its place as another file would."""
        for _, reading in self._readings(place):
            if (own := reading.entry) is None:
                continue
            candidates = self._candidates.get(own.template.id, [])
            found = [it for it in candidates if isinstance(it.entry, FileEntry) and it.entry.format == own.format]
            if found and found[0].entry != own and not any(it.is_part for it in found):
                merged = replace(found[0], name=found[0].name or own.source)
                rest = [merged if it is found[0] else it for it in candidates if it is found[0] or it not in found]
                rest.insert(rest.index(merged) + 1, Candidate(own.source, own, is_part=True))
                candidates[:] = rest

    def _readings(self, place: Place) -> Iterator[tuple[str, Reading]]:
        files = [(place.path, None)] if place.is_settings else self._disk.files(place)
        if not files:
            return
        setup = self._setup(place)
        self._problems += setup.failures
        for found in files:
            if isinstance(found, Problem):
                yield found.file or "", Reading(None, (found,))
            elif setup.failures:
                yield found[0], Reading(None, tuple(setup.failures))
            elif place.merges and well_formed(found[0]) in setup.merged:
                yield from ((found[0], reading) for reading in setup.merged[well_formed(found[0])])
            elif found[1]:
                yield found[0], setup.read(found[0], found[1], place, self._terms)

    def _setup(self, place: Place) -> "ToolSetup":
        from .tool_setup import ToolSetup  # here, so that a start with no files does not pay for the parsers

        if (key := (place.format, place.layers)) not in self._setups:
            self._setups[key] = ToolSetup(place, self.config, self._disk)
        return self._setups[key]

    @cached_property
    def _terms(self) -> str:
        """The part of the configuration that a file's meaning depends on."""
        return self.config.model_dump_json(include={"tool_name", "model_aliases", "mcp_servers"})

    def _add(self, place: Place, file: str, reading: Reading) -> None:
        name = None if place.trusted else self._name(file)
        errors = tuple(problem for problem in reading.problems if problem.severity == "error")
        if entry := reading.entry or (reading.awaiting if isinstance(reading, Refused) else None):
            self._problems += [problem for problem in reading.problems if problem.severity != "error"]
            self._candidates[entry.template.id].append(Candidate(entry.source, entry, errors, name))
            if place.trusted and place.format == "dsh":
                self._given[place.path].setdefault(entry.template.id, entry)
            return
        self._problems += reading.problems
        # In a folder of ours, a file that is no template for a lesser reason was meant to be one too.
        warnings = tuple(it for it in reading.problems if it.severity == "warning" and place.format == "dsh")
        declared = reading.id if isinstance(reading, Refused) else ""
        if (causes := errors or warnings) and (declared or (Path(file).suffix and not place.is_settings)):
            self._candidates[declared or id_by_name(file)].append(Candidate(file, None, causes, name))

    def _name(self, file: str) -> str:
        return os.path.relpath(file, self._top) if self._top else file

    def _groups(self, home: Path, choices: dict[str, Choice]) -> Iterator[Group]:
        """The templates that count as the user's or need no trust, although a child may be able to change them."""
        imported = defaultdict[str, dict[str, Entry]](dict)
        for id_, candidates in self._candidates.items():
            for entry in (it.entry for it in candidates if isinstance(it.entry, FileEntry)):
                imported[entry.format].setdefault(id_, entry)
        for format_, layers in {it.format: it.layers for it in self.places if it.layers}.items():
            setup = self._setups.get((format_, layers))
            yield Group(f"importFrom: {format_}", imported[format_ or ""], setup.project_digest if setup else "none")
        chosen = {id_: it.entry for id_, it in choices.items() if isinstance(it.entry, FileEntry)}
        ours = {id_: entry for id_, entry in chosen.items() if entry.untrusted and entry.format == "dsh"}
        setup = self._setups.get(("dsh", ()))
        yield Group(".dsh/agents", ours, setup.project_digest if setup else "none")
        top, guarded = self.trust.site.top, Path(os.path.realpath(home))
        for place in (it for it in self.places if it.trusted and it.format == "dsh"):
            given = self._given[place.path]
            files = [entry.source for entry in given.values() if Path(entry.source).is_symlink()]
            paths = [Path(place.path), *(Path(os.path.realpath(it)) for it in (place.path, *files))]
            in_reach = any(it.is_relative_to(top) and not {home, guarded} & {it, *it.parents} for it in paths)
            yield Group(well_formed(place.path), given, in_reach=in_reach)

    def _holds(self, project: Project, choices: dict[str, Choice], home: Path, cwd: Path) -> Iterator[Ask]:
        holder, on_backend = Holder(project, self.trust, choices), defaultdict[str, list[str]](list)
        yield from filter(None, map(holder.hold, self._groups(home, choices)))
        for id_, choice in choices.items():
            if choice.entry and (name := choice.entry.template.backend):
                on_backend[self.config.backends[name].type if name in self.config.backends else name].append(id_)
        for agent in (it for it in agent_bans.AGENTS if it in on_backend):
            setup = self._setup(Place("", agent, trusted=False, layers=layers_of(agent, project_folders(cwd))))
            bans = agent_bans.bans(agent, setup.project_settings)
            yield holder.hold_bans(f"backend: {agent}", bans, on_backend[agent])

    def _catalog(self, project: Project, home: Path, cwd: Path | None) -> Catalog:
        chooser, gone = Chooser(project, self.trust), self._gone()
        choices = {
            id_: chooser.choose(id_, self._candidates.get(id_, ()), gone.get(id_, ()))
            for id_ in dict.fromkeys([*self._candidates, *gone])
        }
        holds = tuple(self._holds(project, choices, home, cwd)) if cwd else ()
        entries, blocked = dict[str, Entry](), dict[str, Problem]()
        for id_, choice in choices.items():
            _apply(project, choice)
            self._problems += choice.problems
            if choice.entry:
                entries[id_] = choice.entry
            elif choice.block:
                blocked[id_] = choice.block
        asks = (*project.asks, *(ask for choice in choices.values() for ask in choice.asks))
        asks += tuple(ask for ask in holds if not ask.trusted)
        problems = dict.fromkeys([*self._problems, *project.reminders])
        return Catalog(entries, tuple(problems), blocked, replace(project, asks=asks, holds=holds))

    def _gone(self) -> dict[str, list[str]]:
        """For each id, the files that asked for trust under that id, and define it no more."""
        gone = defaultdict[str, list[str]](list)
        for record in self.trust.in_force():
            if not (record.id and self._top and (record.trusted or record.held)):
                continue
            is_looked_for = any((self._top / record.name).is_relative_to(place.path) for place in self.places)
            if not (is_looked_for or record.top != self.trust.site.top):
                continue
            # A file in a folder that the user has since listed in `templateDirs` has no name.
            file = str(self._top / record.name)
            if all(record.name != it.name and file != it.source for it in self._candidates.get(record.id, ())):
                gone[record.id].append(record.name)
        return gone


def _apply(project: Project, choice: Choice) -> None:
    if choice.entry is None:
        return
    if obstacle := project.obstacle(choice.entry.template):
        choice.entry, choice.block = None, obstacle
        choice.problems.append(obstacle)
    elif (template := project.applied(choice.entry.template)) is not choice.entry.template:
        choice.entry = replace(choice.entry, template=template)
