"""What another tool reads besides an agent's own file: its settings, and other definitions of that agent."""

import os
import stat
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ...core.config.models import Config
from ...core.errors import Problem
from ..formats.definition import Definition, Reading
from .disk import Disk
from .layers import Layer
from .places import Place
from .walk import shown
from .watch import Stamp


class ToolSetup:
    def __init__(self, place: Place, config: Config, disk: Disk) -> None:
        self.settings: list[Definition] = []
        """Weakest first."""
        self.failures: list[Problem] = []
        """Settings that cannot be read. They may hold restrictions, so none of this tool's agents loads."""
        self.terms: Hashable = ()
        """Differs whenever the settings do."""
        self._place, self._config, self._disk = place, config, disk
        for rank, layer in enumerate(place.layers):
            found = self._read_settings(layer) if layer.is_settings else None
            if isinstance(found, Definition):
                self.settings.append(replace(found, rank=rank))
                self.terms = (self.terms, layer.path, layer.text or disk.digest(layer.path))
            elif found:
                tail = f". Until then no `{place.format}` agent is loaded, because this file may restrict it"
                self.failures += [replace(problem, message=problem.message + tail) for problem in found.problems]

    @cached_property
    def merged(self) -> dict[str, list[Reading]]:
        """Each agent, under every file that defines a part of it."""
        from ..formats.read_template import read_merged

        by_file: dict[str, list[Reading]] = {}
        for files, reading in read_merged(
            self._place.format, list(self._agent_files()), self.settings, self._config, self._include
        ):
            for file in files:
                by_file.setdefault(file, []).append(reading)
        return by_file

    def _read_settings(self, layer: Layer) -> Definition | Reading | None:
        if layer.text is not None:
            return _parse_settings(layer, layer.text.encode(errors="replace"))
        found = self._disk.watch.add(layer.path)
        if isinstance(found, Stamp):
            # Sandboxes put a device or an empty folder in the place of settings that do not exist.
            parse = partial(_parse_settings, layer)
            return self._disk.load(layer.path, found, layer, parse) if stat.S_ISREG(found.mode) else None
        if os.path.lexists(layer.path):
            return Reading.failed(shown(layer.path), f"cannot be read ({found}): mend or remove it")
        return None

    def _agent_files(self) -> Iterator[Definition | Reading]:
        from ..formats.read_template import parse

        for rank, layer in enumerate(self._place.layers):
            folder = Place(layer.path, self._place.format, layer.trusted)
            for found in [] if layer.is_settings else self._disk.files(folder):
                if not isinstance(found, Problem):
                    parsed = self._disk.load(*found, layer, partial(parse, file=shown(found[0]), trusted=layer.trusted))
                    yield replace(parsed, rank=rank) if isinstance(parsed, Definition) else parsed

    def _include(self, owner: Definition, name: str) -> tuple[str, bytes]:
        path = os.path.normpath(Path(owner.file).parent / os.path.expanduser(name))  # noqa: PTH111 - cannot raise
        projects = [layer.project for layer in self._place.layers if layer.project]
        root = None if owner.trusted else min(projects, key=lambda folder: len(folder.parts))
        return shown(path), self._disk.include(path, root)


def _parse_settings(layer: Layer, content: bytes) -> Definition | Reading:
    from ..formats.read_template import parse_settings

    return parse_settings(content, shown(layer.path), trusted=layer.trusted)
