"""What another tool reads besides an agent's own file: its settings, and other definitions of that agent."""

import hashlib
import os
import stat
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ...core.config.models import Config
from ...core.errors import Problem
from ...core.text import well_formed
from ..formats import codex_guards, path_guards, read_template
from ..formats.definition import Definition, Reading
from ..syntax import guard_lists
from ..syntax.document import Document
from .disk import Disk
from .guard_files import guard_files, named_policies
from .layers import Layer
from .places import Place
from .watch import Stamp

_MAX_FILES = 100


class ToolSetup:
    def __init__(self, place: Place, config: Config, disk: Disk) -> None:
        self._settings: list[Definition] = []
        """The tool's settings files, weakest first."""
        self.failures: list[Problem] = []
        """Settings that cannot be read. They may hold restrictions, so none of this tool's agents loads."""
        self._terms: tuple[Hashable, ...] = ()
        """A cache key that changes whenever the settings do."""
        self._of_project: dict[str, bytes] = {}
        """The digest of each of the project's files that was read."""
        self._place, self._config, self._disk = place, config, disk
        projects = {layer.project for layer in place.layers if layer.project}
        self._folders = tuple(sorted(projects, key=lambda folder: len(folder.parts)))
        for rank, layer in enumerate([*place.layers, *guard_files(place, disk.watch)]):
            if layer.is_settings:
                self._take(self._read_settings(layer), layer, rank)
        for layer in list(named_policies(self._settings, disk.watch)) if place.format == "gemini" else []:
            self._take(self._read_named(layer), layer, 0)

    @property
    def project_settings(self) -> list[Definition]:
        return [file for file in self._settings if file.project]

    @property
    def project_digest(self) -> str:
        """Changes with any file of the project's that has shaped the agents read so far."""
        return hashlib.sha256(repr(sorted(self._of_project.items())).encode()).hexdigest()[:16]

    @cached_property
    def merged(self) -> dict[str, list[Reading]]:
        """Each agent, under every file that defines a part of it."""
        by_file: dict[str, list[Reading]] = {}
        for files, reading in read_template.read_merged(
            self._place.format, list(self._agent_files()), self._settings, self._config, self._include
        ):
            for file in files:
                by_file.setdefault(file, []).append(reading)
        return by_file

    def read(self, path: str, stamp: Stamp, place: Place, config_terms: str) -> Reading:
        """One agent's file by itself. `config_terms` is the part of the configuration that its meaning depends on."""

        def parse(content: bytes) -> Reading:
            return read_template.read(
                content, well_formed(path), place.format, self._config, trusted=place.trusted, settings=self._settings
            )

        reading = self._disk.load(path, stamp, (place.format, place.trusted, config_terms, self._terms), parse)
        if not place.trusted:
            self._of_project[path] = self._disk.digest(path)
        return reading

    def _take(self, found: Definition | Reading | None, layer: Layer, rank: int) -> None:
        if found and len(self._settings) >= _MAX_FILES:
            found = Reading.failed(self._settings[-1].file, f"is the last of {_MAX_FILES} files read: join some")
        if isinstance(found, Definition):
            self._settings.append(replace(found, rank=rank, project=layer.project, project_folders=self._folders))
            self._terms += (self._folders, layer.path, layer.text or self._disk.digest(layer.path))
            if layer.project:
                self._of_project[layer.path] = self._disk.digest(layer.path)
        elif found:
            tail = f". Until then no `{self._place.format}` agent is loaded, because this file may restrict it"
            self.failures += [replace(problem, message=problem.message + tail) for problem in found.problems]

    def _read_named(self, layer: Layer) -> Definition | Reading | None:
        if layer.project and not Path(os.path.realpath(layer.path)).is_relative_to(os.path.realpath(self._folders[0])):
            message = "is outside the project, where a project's settings may not reach: move it in"
            return Reading.failed(well_formed(layer.path), message)
        return self._read_settings(layer)

    def _read_settings(self, layer: Layer) -> Definition | Reading | None:
        if layer.text is not None:
            return _parse_settings(layer, well_formed(layer.text).encode())
        found = self._disk.watch.add(layer.path)
        if isinstance(found, Stamp):
            # Sandboxes put a device or an empty folder in the place of settings that do not exist.
            parse = partial(_parse_settings, layer)
            return self._disk.load(layer.path, found, layer, parse) if stat.S_ISREG(found.mode) else None
        if os.path.lexists(layer.path):
            return Reading.failed(well_formed(layer.path), f"cannot be read ({found}): mend or remove it")
        return None

    def _agent_files(self) -> Iterator[Definition | Reading]:
        for rank, layer in enumerate(self._place.layers):
            folder = Place(layer.path, self._place.format, layer.trusted)
            for found in [] if layer.is_settings else self._disk.files(folder):
                if not isinstance(found, Problem):
                    parse = partial(read_template.parse, file=well_formed(found[0]), trusted=layer.trusted)
                    parsed = self._disk.load(*found, layer, parse)
                    if layer.project:
                        self._of_project[found[0]] = self._disk.digest(found[0])
                    yield replace(parsed, rank=rank) if isinstance(parsed, Definition) else parsed

    def _include(self, owner: Definition, name: str) -> tuple[str, bytes]:
        path = os.path.normpath(Path(owner.file).parent / os.path.expanduser(name))  # noqa: PTH111 - cannot raise
        root = None if owner.trusted else self._folders[0]
        content = self._disk.include(path, root)
        if root:
            self._of_project[path] = hashlib.sha256(content).digest()
        return well_formed(path), content


def _parse_settings(layer: Layer, content: bytes) -> Definition | Reading:
    file = well_formed(layer.path)
    if file.endswith(".rules"):
        fields = {codex_guards.RULES_KEY: guard_lists.rule_decisions(content.decode("utf-8-sig", "replace"))}
    elif file.endswith((".geminiignore", ".cursorignore")):
        fields = {path_guards.IGNORE_KEY: guard_lists.ignore_patterns(content.decode("utf-8-sig", "replace"))}
    else:
        return read_template.parse_settings(content, file, trusted=layer.trusted)
    return Definition(Document(fields, {}), file, layer.trusted)
