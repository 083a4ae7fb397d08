"""Finds other tools' agents that a session will not see, so that `check` can point them out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ...core.config.models import Config, ForeignFormat
from ...core.config.problems import problem
from ...core.errors import Problem
from ...core.text import well_formed
from .cache import read_bytes
from .places import Place, foreign_places
from .walk import Walk
from .watch import Watch

_INLINE_AGENTS = re.compile(rb'"agents?"\s*:\s*\{\s*["/]|^\[agents\.', re.MULTILINE)


def not_imported(config: Config, cwd: Path) -> Iterator[Problem]:
    """Agents of other tools that a session in `cwd` will not see."""
    for format_ in get_args(ForeignFormat):
        for place in [] if format_ in config.import_from else foreign_places(format_, cwd):
            if count := _files_with_agents(place):
                yield replace(
                    problem("not-imported", (), "info", format=format_, count=count), file=well_formed(place.path)
                )


def _files_with_agents(place: Place) -> int:
    if not place.is_settings:
        return sum(not isinstance(found, Problem) for found in Walk(place, Watch()))
    try:
        return int(Path(place.path).is_file() and _INLINE_AGENTS.search(read_bytes(place.path)) is not None)
    except OSError:
        return 0
