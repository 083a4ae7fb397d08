"""`pools reset`."""

from typing import Annotated

import typer

from ...profile.layout import find_home
from ..options import HomeOption
from ..render.output import one_line, say

pools = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Manage pools. `status` shows them.")


@pools.command()
def reset(
    providers: Annotated[
        list[str] | None, typer.Argument(metavar="PROVIDER", help="Default: every provider.", show_default=False)
    ] = None,
    home: HomeOption = None,
) -> None:
    """Let pools try spent providers again, and read their balances anew. A running DSH follows at once."""
    import asyncio

    from ...service.offline import reset_providers

    if forgotten := asyncio.run(reset_providers(find_home(home), providers or [])):
        say(one_line(f"Reset {', '.join(forgotten)}."))
    else:
        say("No provider is barred.")
