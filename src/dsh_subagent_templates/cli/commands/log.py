"""`log`."""

from typing import Annotated

import typer

from ...core.errors import CallError
from ...profile.layout import find_home
from ..options import HomeOption, JsonOption


def log(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A subagent, or its path such as `lead/tester`.", show_default=False),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A run's id, or its start. Default: the latest, this folder's first."),
    ] = None,
    top: Annotated[bool, typer.Option("--top", help="The transcript of the top agent.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing until the work ends.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show a run's tree, or one subagent's transcript."""
    import asyncio

    from ..records.reading import Reading

    if top and name is not None:
        raise CallError("Give a subagent's name or --top, not both.")
    reading = Reading(find_home(home), run, follow, as_json)
    asyncio.run(reading.transcript(name) if top or name is not None else reading.tree())
