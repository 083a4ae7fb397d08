"""The template files of a project, searchable, with their problems grouped by cause."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ...core.config.catalog import Catalog, Entry
from ...core.config.masking import masked
from ...core.errors import Problem
from ...files.syntax.document import FileEntry
from .references import users_in_file
from .showing import shown
from .wire import Cause, FilePage, FileRow, FilesSummary, FindFiles

_SEVERITIES = ("error", "warning", "info")
# What differs between two reports of one cause: a name, a path, a number.
_PARTICULARS = re.compile(r"`[^`]*`|\S*/\S*|\d+")
_PERSONA_CHARS = 2000
_MOST_ROWS = 100
_revisions = itertools.count(1)


@dataclass(frozen=True)
class _File:
    source: str
    entry: Entry | None
    problems: Sequence[Problem]
    words: str


class FileIndex:
    def __init__(
        self, catalog: Catalog, problems: Iterable[Problem], unimported: Sequence[Problem], starters: Iterable[str]
    ) -> None:
        entries = {(it.source, it.template.id): it for it in catalog.entries.values() if it.from_file}
        by_file = defaultdict[str, list[Problem]](list)
        self._causes = defaultdict[str, dict[str, Problem]](dict)
        for problem in problems:
            by_file[problem.file or ""].append(problem)
            self._causes[_cause(problem)].setdefault(problem.file or "", problem)
        loaded = {source for source, _ in entries}
        refused = [source for source, found in by_file.items() if source not in loaded]
        # A file that gives no template comes first, since nothing else would show that its template is missing.
        self._files = [
            *(_file(source, None, by_file[source]) for source in refused),
            *(_file(source, entry, by_file[source]) for (source, _), entry in entries.items()),
        ]
        # What a foreign file names comes from an alias, which counts as the user.
        native = [it for it in entries.values() if isinstance(it, FileEntry) and it.format == "dsh"]
        self.uses = [use for it in native for use in users_in_file(it.template.dump(), PurePath(it.source).name)]
        causes = [
            Cause(name=name, example=shown([next(iter(files.values()))])[0], files=len(files))
            for name, files in self._causes.items()
        ]
        self.summary = FilesSummary(
            revision=next(_revisions),
            total=len(self._files),
            causes=sorted(causes, key=lambda cause: (_SEVERITIES.index(cause.example.severity), -cause.files)),
            unimported=shown(unimported),
            replaced_starters={
                id_: entry.source for id_ in starters if (entry := catalog.entries.get(id_)) and entry.from_file
            },
        )

    def find(self, request: FindFiles) -> FilePage:
        """The files that have every word in their id, name, description or path. Matches in a name come first."""
        words = request.query.casefold().split()
        among = self._causes.get(request.cause, {}) if request.cause else None
        found = [
            file
            for file in self._files
            if (among is None or file.source in among) and all(word in file.words for word in words)
        ]
        if words:
            found.sort(key=lambda file: _distance(file, words))
        start = max(request.offset, 0)
        return FilePage(total=len(found), rows=[_row(it) for it in found[start:][: min(request.count, _MOST_ROWS)]])


def _cause(problem: Problem) -> str:
    if problem.code:  # the name is what the remedy would add or correct
        return f"{problem.severity} {problem.code} {problem.values.get('name', '')}"
    return f"{problem.severity} {problem.path[:1]} {_PARTICULARS.sub('', problem.message)}"


def _file(source: str, entry: Entry | None, problems: Sequence[Problem]) -> _File:
    about = (entry.template.id, entry.template.name, entry.template.description) if entry else ()
    return _File(source, entry, problems, "\n".join([*about, source]).casefold())


def _distance(file: _File, words: list[str]) -> tuple[int, int]:
    title = f"{file.entry.template.id} {file.entry.template.name}" if file.entry else PurePath(file.source).name
    return sum(word not in title.casefold() for word in words), len(title)


def _row(file: _File) -> FileRow:
    template = masked({"templates": [file.entry.template.dump()]})["templates"][0] if file.entry else None
    if template and len(template.get("persona", "")) > _PERSONA_CHARS:
        template["persona"] = f"{template['persona'][:_PERSONA_CHARS]}…"
    return FileRow(source=file.source, template=template, problems=shown(file.problems))
