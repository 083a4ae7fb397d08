"""`diff`, `merge` and `discard`."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import CallError
from ...profile.layout import find_home
from ..options import HomeOption
from ..render.output import one_line, say, warn

if TYPE_CHECKING:
    from ...service.offline import Merging

_HELP = "A subagent's name, or the id that `diff` lists."
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help=_HELP)]


def diff(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help=_HELP, show_default=False)] = None,
    home: HomeOption = None,
) -> None:
    """Show what an isolated subagent changed.

    Without NAME, list the unmerged work in this repository.
    """
    from .. import unmerged

    async def show(work: "Merging") -> None:
        if name is None:
            return await unmerged.say_list(work, Path.cwd())
        on_terminal = sys.stdout.isatty()
        patch = await work.diff(unmerged.find(work, name, Path.cwd()), binary=not on_terminal)
        if not patch:
            warn("It has no changes.")
        elif on_terminal:
            say(patch.decode(errors="backslashreplace").removesuffix("\n"))
        else:
            sys.stdout.buffer.write(patch)  # byte for byte, for `git apply`
        return None

    _with_work(home, show)


def merge(name: NameArgument, home: HomeOption = None) -> None:
    """Apply an isolated subagent's changes to your files.

    It applies all or nothing, and makes no commit.
    """
    from .. import unmerged

    async def apply(work: "Merging") -> None:
        child = unmerged.find(work, name, Path.cwd())
        result = await work.merge(child, None)
        files = "".join(f"\n  {one_line(path)}" for path in result.files)
        if result.status == "conflict":
            raise CallError(
                f"nothing was merged, because these files conflict:{files}\n"
                f"The conflicts are marked in {child.spec.root}, or listed in MERGE_CONFLICTS.txt there.\n"
                "Resolve them in that folder, or have the subagent do it, and merge again."
            )
        assert child.spec.isolation
        merged = f"Merged into {child.spec.isolation.top}. Nothing was committed.{files}"
        say(merged if result.files else "It has no changes that your files lack.")
        await work.tidy(child)

    _with_work(home, apply)


def discard(name: NameArgument, home: HomeOption = None) -> None:
    """Drop an isolated subagent's checkout and changes."""
    from .. import unmerged

    async def drop(work: "Merging") -> None:
        child = unmerged.find(work, name, Path.cwd())
        await work.discard(child)
        say(one_line(f"Discarded the checkout of {child.name}."))

    _with_work(home, drop)


def _with_work(home: Path | None, action: "Callable[[Merging], Awaitable[None]]") -> None:
    import asyncio

    from ...service.offline import open_checkouts

    async def run() -> None:
        async with open_checkouts(find_home(home)) as work:
            await action(work)

    asyncio.run(run())
