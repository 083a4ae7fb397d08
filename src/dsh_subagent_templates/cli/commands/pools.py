"""`pools reset`."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import CallError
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
    if forgotten := asyncio.run(_forget(find_home(home), providers or [])):
        say(one_line(f"Reset {', '.join(forgotten)}."))
    else:
        say("No provider is barred.")


async def _forget(home: Path, wanted: list[str]) -> list[str]:
    from ...store import Store

    if not Store.path(home).exists():
        return _chosen(wanted, [])
    with closing(await Store.open(home)) as store:
        async with store.write():
            names = _chosen(wanted, store.providers.names())
            for name in names:
                store.providers.reset(name)
    return names


def _chosen(wanted: list[str], known: list[str]) -> list[str]:
    if unknown := [name for name in wanted if name not in known]:
        remedy = f"Name one of {', '.join(known)}, or none for all." if known else "No provider is barred."
        raise CallError(one_line(f"No pool has a record of provider `{unknown[0]}`, so nothing was reset. {remedy}"))
    return list(dict.fromkeys(wanted or known))
