"""Reads every place and merges what it finds with the row's own templates."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ...core import limits
from ...core.config.catalog import ROW, STARTER, Catalog, Entry, row_entries, starter_entries
from ...core.config.models import Config
from ...core.errors import Problem
from ...core.text import well_formed
from ..formats.definition import Reading
from .cache import FileCache
from .disk import Disk
from .places import Place

if TYPE_CHECKING:
    from .tool_setup import ToolSetup


class Scan:
    """The catalog that some places give, and the means to tell whether that catalog is still current."""

    def __init__(
        self,
        config: Config,
        places: Iterable[Place],
        cache: FileCache,
        *,
        row: bool = True,
        in_repository: bool = False,
    ) -> None:
        self.config = config
        self.places = tuple(places)
        self.in_repository = in_repository
        self._disk = Disk(cache)
        self.watch = self._disk.watch
        self._setups: dict[Hashable, ToolSetup] = {}
        self._entries: dict[str, Entry] = {}
        self._problems: list[Problem] = []
        for entry in row_entries(config, in_repository=in_repository) if row else []:
            self._add(entry)
        self._read_places()
        for entry in starter_entries(config, in_repository=in_repository) if row else []:
            self._add(entry)
        self.catalog = Catalog(self._entries, tuple(dict.fromkeys(self._problems)))

    def _read_places(self) -> None:
        for place in self.places:
            for path, reading in self._readings(place):
                if len(self._entries) >= limits.TEMPLATES:
                    message = f"not read, nor any later file: the limit is {limits.TEMPLATES:,} templates"
                    self._problems.append(Problem(f"{message}, so remove some", file=well_formed(path)))
                    return
                self._problems += reading.problems
                if reading.entry:
                    self._add(reading.entry)

    def _readings(self, place: Place) -> Iterator[tuple[str, Reading]]:
        files = [(place.path, None)] if place.is_settings else self._disk.files(place)
        if not files:
            return
        from .tool_setup import ToolSetup  # here, so that a start with no files does not pay for the parsers

        key = (place.format, place.layers)
        if (setup := self._setups.get(key)) is None:
            setup = self._setups[key] = ToolSetup(place, self.config, self._disk)
        self._problems += setup.failures
        for found in [] if setup.failures else files:
            if isinstance(found, Problem):
                self._problems.append(found)
            elif place.merges and well_formed(found[0]) in setup.merged:
                yield from ((found[0], reading) for reading in setup.merged[well_formed(found[0])])
            elif found[1]:
                yield found[0], setup.read(found[0], found[1], place, self._terms)

    @cached_property
    def _terms(self) -> str:
        """The part of the configuration that a file's meaning depends on."""
        return self.config.model_dump_json(include={"tool_name", "model_aliases", "mcp_servers"})

    def _add(self, entry: Entry) -> None:
        id_ = entry.template.id
        if entry.source == STARTER and id_ not in self._entries and len(self._entries) >= limits.TEMPLATES:
            return
        winner = self._entries.setdefault(id_, entry)
        if (winner.source, winner.template.name) == (entry.source, entry.template.name):
            return
        if entry.source != STARTER:
            owner = "the configuration" if winner.source == ROW else winner.source
            message = f"not used, because {owner} also has the id `{id_}`: rename one to use both"
            self._problems.append(Problem(message, "warning", file=entry.source, line=1))
        elif winner.from_file:
            self._problems.append(Problem(f"replaces the starter template `{id_}`", "info", file=winner.source))
