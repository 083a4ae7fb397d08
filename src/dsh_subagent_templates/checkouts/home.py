"""The checkouts of one home, present and removed."""

import hashlib
import time
from pathlib import Path

from ..core.changes import KEEP_DAYS, Action, Undo
from . import attic, baselines, history
from .checkout import Checkout, origin_of
from .disk import delete_tree, in_thread
from .git import explained
from .origin import Origin
from .rewrite import settle, unsettled
from .specimens import Specimen
from .workbench import Layout, opened


class Checkouts:
    """`folder` should be outside every workspace, so that no sandboxed agent can change our records."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    @classmethod
    def in_home(cls, home: Path) -> "Checkouts":
        return cls(home / "subagent-checkouts")

    def of(self, owner: str) -> Checkout:
        """The checkout of this child, whether or not it exists. Its path does not give the child's id away."""
        return Checkout(Layout(self.folder / hashlib.sha256(owner.encode()).hexdigest()[:12], self.folder))

    def around(self, path: Path) -> Checkout | None:
        """The checkout that this path lies in, if any."""
        if self.folder not in path.parents:
            return None
        return Checkout(Layout(self.folder / path.relative_to(self.folder).parts[0], self.folder))

    async def origin_of(self, cwd: Path, *, calm: bool = True) -> Origin:
        """Raises, with the remedy, if no checkout can be made from this folder. Changes nothing.

        One that starts from a commit needs no `calm`: the user may be in the middle of a rebase.
        """
        return (await origin_of(self.folder, cwd, calm=calm))[0]

    async def take_baseline(self, folder: Path, cwd: Path) -> None:
        """Remember in `folder` how the files around `cwd` are now."""
        await baselines.take(Layout(folder, self.folder), cwd)

    async def since_baseline(self, folder: Path) -> Specimen | None:
        return await baselines.changes(Layout(folder, self.folder))

    async def recover(self) -> None:
        """Finish or undo the merges that a crash cut off."""
        with explained("An interrupted merge could not be undone"):
            await settle(self.folder, *unsettled(self.folder))

    async def actions(self) -> list[Action]:
        """All that can be undone, in the order in which `undo` should take it."""
        return await in_thread(history.actions, self.folder)

    async def undo(self, action: Action, *, within: Path | None = None, force: bool = False) -> Undo:
        """Take back a merge or a removal. Afterwards the checkout exists, and the work waits in it.

        `force` undoes a merge on another branch too, and where the merged lines have been edited since.
        """
        return await history.undo(self.folder, action, within, force=force)

    def removed_since(self, moment: float) -> set[str]:
        """The labels of the removed checkouts that a `prune` up to that moment leaves."""
        return {layout.label for layout in attic.layouts(self.folder) if attic.removed_at(layout) >= moment}

    async def prune(self, before: float | None = None, *, dry_run: bool = False) -> list[str]:
        """Delete for good the checkouts that were removed before that moment. Returns their labels."""
        before = time.time() - KEEP_DAYS * 86_400 if before is None else before
        old = [layout for layout in attic.layouts(self.folder) if attic.removed_at(layout) < before]
        with explained("A removed checkout could not be deleted"):
            for layout in [] if dry_run else old:
                async with opened(layout) as bench:
                    if bench:
                        await bench.settle()
                    await (attic.erase(bench) if bench else in_thread(delete_tree, layout.folder))
        return sorted(layout.label for layout in old)
