"""What another tool reads besides an agent's own file: its settings, and other definitions of that agent."""

import os
import stat
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ...core.config.models import Config
from ...core.errors import Problem
from ...core.text import well_formed
from ..formats import read_template
from ..formats.definition import Definition, Reading
from .disk import Disk
from .layers import Layer
from .places import Place
from .watch import Stamp


class ToolSetup:
    def __init__(self, place: Place, config: Config, disk: Disk) -> None:
        self._settings: list[Definition] = []
        """The tool's settings files, weakest first."""
        self.failures: list[Problem] = []
        """Settings that cannot be read. They may hold restrictions, so none of this tool's agents loads."""
        self._terms: Hashable = ()
        """A cache key that changes whenever the settings do."""
        self._place, self._config, self._disk = place, config, disk
        for rank, layer in enumerate(place.layers):
            found = self._read_settings(layer) if layer.is_settings else None
            if isinstance(found, Definition):
                self._settings.append(replace(found, rank=rank))
                self._terms = (self._terms, layer.path, layer.text or disk.digest(layer.path))
            elif found:
                tail = f". Until then no `{place.format}` agent is loaded, because this file may restrict it"
                self.failures += [replace(problem, message=problem.message + tail) for problem in found.problems]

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

        return self._disk.load(path, stamp, (place.format, place.trusted, config_terms, self._terms), parse)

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
                    yield replace(parsed, rank=rank) if isinstance(parsed, Definition) else parsed

    def _include(self, owner: Definition, name: str) -> tuple[str, bytes]:
        path = os.path.normpath(Path(owner.file).parent / os.path.expanduser(name))  # noqa: PTH111 - cannot raise
        projects = [layer.project for layer in self._place.layers if layer.project]
        root = None if owner.trusted else min(projects, key=lambda folder: len(folder.parts))
        return well_formed(path), self._disk.include(path, root)


def _parse_settings(layer: Layer, content: bytes) -> Definition | Reading:
    return read_template.parse_settings(content, well_formed(layer.path), trusted=layer.trusted)
