"""`dsh-subagents new`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import ConfigError, Problem
from ...profile.layout import find_home
from ..options import HomeOption
from ..render.output import say
from ..render.problems import short_path

_STARTER = """\
---
# The id is this file's name. After an edit, run `dsh-subagents check`.
name: "{name}"
# The parent chooses a template by this line, so say when to use it.
description: Carries out one task and reports the result.

# The route. Keep one of the three forms.
inheritRoute: true
# provider: deepseek-official
# model: deepseek-flash
# pool: cheap

# The rest is optional.
# preset: standard
# reasoningEffort: high
# maxTokens: 64000
# sandbox: read-only
# toolFilter: {{allow: [read, glob, grep]}}
# budget: {{tokens: 200000, seconds: 900, steps: 50}}
# outputSchema: {{type: object}}
# memory: project
# backend: fork

# The text below the next line is the child's persona.
---
You carry out one task. Finish with a short report of what you did, and of anything that you could not do.
"""


def new(
    id_: Annotated[str, typer.Argument(metavar="ID", help="Lowercase letters, digits and hyphens.")],
    user: Annotated[bool, typer.Option("--user", help="Write it in DSH's home, for every project.")] = False,
    home: HomeOption = None,
) -> None:
    """Write a commented template file in this project's .dsh/agents."""
    from ...core.config.catalog import starter_entries
    from ...core.config.models import ID_PATTERN, Config
    from ...files.discovery.places import project_folders
    from ...files.formats.ids import id_from

    if not re.fullmatch(ID_PATTERN, id_):
        message = f"an id is lowercase letters, digits and hyphens: try `{id_from(id_)}`"
        raise ConfigError([Problem(message)])
    folder = find_home(home) if user else project_folders(Path.cwd())[-1] / ".dsh"
    path = folder / "agents" / f"{id_}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_STARTER.format(name=id_.replace("-", " ").strip().capitalize()))
    except FileExistsError:
        raise ConfigError([Problem("already exists: edit it, or choose another id", file=str(path))]) from None
    say(f"Wrote {short_path(str(path))}. Now edit its description and persona.")
    if not user and any(it.template.id == id_ for it in starter_entries(Config(), in_repository=True)):
        say(f"It replaces the starter `{id_}`. If it has wider rights or another route, run `dsh-subagents trust`.")
