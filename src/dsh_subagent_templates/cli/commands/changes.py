"""`diff`, `merge`, `discard` and `undo`."""

import shutil
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...profile.layout import find_home
from ..options import HomeOption, JsonOption
from ..render.output import one_line, say, say_json, warn

if TYPE_CHECKING:
    from ...service.offline import Merging

_NAME = typer.Argument(metavar="NAME", help="A subagent's name, or the id that `diff` lists.", show_default=False)


def diff(name: Annotated[str | None, _NAME] = None, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List the work that waits for review, or show one patch."""
    from .. import unmerged

    async def show(work: "Merging") -> None:
        children = unmerged.near(work) if name is None else [unmerged.find(work, name)]
        if as_json or name is None:
            pieces = [await unmerged.Piece.read(work, child) for child in children]
            return say_json([it.json() for it in pieces if it.waits]) if as_json else unmerged.say_list(pieces)
        with await work.open_diff(children[0], binary=not sys.stdout.isatty()) as patch:
            if sys.stdout.isatty():
                for line in iter(lambda: patch.readline(1 << 20), b""):
                    say(line.decode(errors="backslashreplace").removesuffix("\n").removesuffix("\r"))
            else:
                shutil.copyfileobj(patch, sys.stdout.buffer)  # byte for byte, for `git apply`
                sys.stdout.flush()
            if not patch.tell():
                warn("It has no changes.")
        return warn(ignored) if (ignored := (await unmerged.Piece.read(work, children[0])).ignored_text) else None

    _with_work(home, show)


def merge(
    name: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Subagents' names or ids.", show_default=False)
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All completed work that passed its check or has none.")
    ] = False,
    commit: Annotated[bool, typer.Option("--commit", help="Also commit just that work, one commit each.")] = False,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Commit it on that branch, and leave your files alone.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Run no check, and merge even on another branch.")] = False,
    home: HomeOption = None,
) -> None:
    """Apply isolated subagents' changes to your files.

    Each is applied whole or not at all, and `undo` takes it back.
    """
    from .. import shipping

    if bool(name) == everything:
        raise typer.BadParameter("give either names or --all. `dsh-subagents diff` lists the work.")
    _with_work(home, lambda work: shipping.merge(work, name, commit=commit, branch=branch, force=force))


def discard(name: Annotated[str, _NAME], home: HomeOption = None) -> None:
    """Drop an isolated subagent's checkout and changes."""
    from .. import unmerged

    async def drop(work: "Merging") -> None:
        child = unmerged.find(work, name)
        await work.discard(child)
        say(one_line(f"Discarded the checkout of {child.name}. `dsh-subagents undo` brings it back."))
        say("It takes up disk space until `dsh-subagents prune` deletes it.")

    _with_work(home, drop)


def undo(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A subagent's name or id, or an action.", show_default=False)
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the actions that can be undone.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even on another branch, or where the merged lines were edited since.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Take back a merge or a discard, by default the last.

    Later edits stay, and the work waits for review again.
    """
    from .. import shipping

    _with_work(home, lambda work: shipping.say_actions(work, name) if listing else shipping.undo(work, name, force))


def _with_work(home: Path | None, action: "Callable[[Merging], Awaitable[None]]") -> None:
    import asyncio

    from ...service.offline import open_checkouts

    async def run() -> None:
        async with open_checkouts(find_home(home)) as work:
            await action(work)

    asyncio.run(run())
