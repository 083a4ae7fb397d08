"""The template files of a project, searchable, with their problems grouped by cause."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ...core.config.catalog import Catalog, Entry
from ...core.config.masking import masked
from ...core.errors import Problem
from ...files.syntax.document import FileEntry
from .project import is_of_project, shown_project
from .references import Use, users_in_file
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
        self,
        catalog: Catalog,
        problems: Sequence[Problem],
        unimported: Sequence[Problem],
        starters: Iterable[str],
        profile: str,
    ) -> None:
        entries = {(it.source, it.template.id): it for it in catalog.entries.values() if it.from_file}
        by_file = defaultdict[str, list[Problem]](list)
        self._causes = defaultdict[str, dict[str, Problem]](dict)
        for problem in (it for it in problems if not is_of_project(it, catalog)):
            by_file[problem.file or ""].append(problem)
            self._causes[_cause(problem)].setdefault(problem.file or "", problem)
        loaded = {source for source, _ in entries}
        files = [
            *(_file(source, entry, by_file[source]) for (source, _), entry in entries.items()),
            *(_file(source, None, found) for source, found in by_file.items() if source not in loaded),
        ]
        self._files = sorted(files, key=_rank)
        self.uses = list(uses_of_files(entries.values(), lambda source: PurePath(source).name))
        self.entries = {id_: entry for (_, id_), entry in entries.items()}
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
            project=shown_project(catalog, problems, profile),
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


def uses_of_files(entries: Iterable[Entry], title: Callable[[str], str]) -> Iterator[Use]:
    """What the templates that come from files name. `title` says how to call a file."""
    for entry in entries:
        # The pool of another tool's file comes from an alias, which counts as the pool's user.
        aliased = isinstance(entry, FileEntry) and entry.format != "dsh"
        uses = users_in_file(entry.template.dump(), title(entry.source)) if entry.from_file else ()
        yield from (use for use in uses if not (aliased and use[0] == "pools"))


def _rank(file: _File) -> int:
    """A file that failed to load comes first, since its template is missing. A README or the like comes last."""
    if file.entry:
        return 1
    worst = min(_SEVERITIES.index(problem.severity) for problem in file.problems)
    return worst and worst + 1


def _cause(problem: Problem) -> str:
    """What the problems with one remedy share. Their key is part of that, since the summary names it."""
    key = [part for part in problem.path if isinstance(part, str)]
    if problem.code:  # the name is what the remedy would add or correct
        return f"{problem.severity} {key} {problem.code} {problem.values.get('name', '')}"
    return f"{problem.severity} {key} {_PARTICULARS.sub('', problem.message)}"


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
