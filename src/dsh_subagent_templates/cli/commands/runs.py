"""`runs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...profile.layout import find_home
from ..ages import moment_ago
from ..options import HomeOption, JsonOption
from ..render.output import say, say_json, warn
from ..render.problems import counted

_SHOWN = 50


def runs(
    since: Annotated[
        str | None, typer.Option(metavar="AGE", help="Every run that was active within this time, such as 12h or 7d.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"Every run, not only the latest {_SHOWN}.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List runs with their outcome, tokens and cost."""
    import asyncio

    from ..records.tree_text import say_runs

    start = 0 if since is None else moment_ago("--since", since)
    found, count = asyncio.run(_find(find_home(home), start, -1 if everything or since else _SHOWN))
    if as_json:
        say_json(found)
    elif found:
        say_runs(found)
    else:
        say("No run was active in that time." if since else "No runs yet.")
    if count > len(found):
        warn(f"Not shown: {counted(count - len(found), 'older run')}. Use --since or --all.")


async def _find(home: Path, since: float, limit: int) -> tuple[list[dict[str, Any]], int]:
    from ...service.views import open_views
    from ..records.tree import run_json

    async with open_views(home) as views:
        if views is None:
            return [], 0
        return list(map(run_json, views.history.runs(since, limit))), views.history.count(since)
