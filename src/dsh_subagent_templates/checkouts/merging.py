"""Brings a child's changes into its parent's working files, and records how to undo that."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.changes import CheckState, Merge
from . import conflicts, counting, shipping, writing
from .combining import combine
from .counting import Work
from .disk import is_folder
from .git import CheckoutError, Git, printable
from .record import Merged
from .rewrite import exclusive
from .specimens import Specimen, Unchecked
from .workbench import Workbench

FAILURE = "Nothing was merged"


@dataclass(frozen=True)
class Merger:
    bench: Workbench
    key: str | None
    takes: Collection[CheckState]
    """What the check must have said of the resulting files. Empty if they need no check."""
    snapshot: str | None = None
    """The work that a person saw, which is all that may be merged."""

    async def repeated(self) -> Merge | None:
        """The result of the last merge, if that had our key."""
        bench, last = self.bench, self.bench.record.last_merge
        if not (last and last[0] == self.key):
            return None
        await bench.settle()
        merged = bench.record.merges[-1] if last[1].commit else None
        if (
            merged
            and merged.into
            and merged.landing
            and not await Git(merged.into.top).contains("HEAD", merged.landing.commit)
        ):
            await shipping.commit_on_head(bench, merged.landing)
        return last[1]

    async def into_files(self, within: Path | None, message: str | None, *, force: bool) -> Merge:
        """With `message`, the work is also committed on the branch that the files are on."""
        origin, layout = self.bench.origin, self.bench.layout
        if not is_folder(origin.top):
            raise CheckoutError(f"{FAILURE}: the parent's folder {origin.top} is gone.")
        async with exclusive(layout.journals, origin.top), exclusive(layout.journals, layout.root):
            await origin.require_calm()
            return await writing.until_undisturbed(lambda: self._attempt(within, message, force), FAILURE)

    async def _attempt(self, within: Path | None, message: str | None, force: bool) -> Merge:
        bench, work = self.bench, await counting.read(self.bench)
        work.require(self.snapshot, FAILURE)
        if not force and work.delta.tree != work.delta.base:
            await bench.origin.require_branch(bench.record.history.branch, FAILURE)
        if obstacle := await self._obstacle(work):
            return obstacle
        ours = await bench.parent.snapshot(work.delta.base)
        # Among the parent's files, for their attributes: `merge=union`, `binary` and the like.
        sides = {"ours": ours, "theirs": work.delta.tree}
        combined = await combine(bench.shadow, work.delta.base, sides, bench.parent.git)
        if combined.conflicts:
            return await conflicts.hand_back(bench, work, ours, self.key)
        paths = await self._allowed_paths(ours, combined.tree, within)
        edited = await self._require_pass(ours, combined.tree) if self.takes and paths else ()
        landing = None if message is None else await shipping.prepare_on_head(bench, work, message)
        result = Merge("merged" if paths or landing else "nothing", paths, landing.commit if landing else None, edited)
        await bench.hold(ours, combined.tree)
        into = {"into": bench.origin, "branch": await bench.origin.branch(), "files": (ours, combined.tree)}
        merged = (await merge_entry(bench, work)).model_copy(update={**into, "landing": landing})
        await writing.write(bench, bench.parent, ours, combined.tree, bench.record.after(merged, self.key, result))
        if landing:
            await shipping.commit_on_head(bench, landing)
        return result

    async def _require_pass(self, before: str, after: str) -> tuple[str, ...]:
        """Raises unless the tree `after` has passed. Returns the files without whose edits it would not have."""
        checked = self.bench.record.checks.get(after)
        if checked is None or checked.state not in self.takes:
            await self.bench.hold(before, after)
            raise Unchecked(Specimen.of(self.bench, before, after))
        return checked.edited

    async def _obstacle(self, work: Work) -> Merge | None:
        """The result for work that cannot be merged anywhere."""
        if work.delta.tree == work.delta.base:
            return Merge("nothing")
        return await conflicts.unresolved(self.bench, work.delta)

    async def _allowed_paths(self, old: str, new: str, within: Path | None) -> tuple[str, ...]:
        differences = await self.bench.shadow.differences(old, new)
        await writing.require_allowed(self.bench, differences, within, FAILURE)
        return tuple(printable(it.path) for it in differences)


async def merge_entry(bench: Workbench, work: Work) -> Merged:
    """What undoes a merge of this work, apart from where it went."""
    await bench.hold(work.files, work.delta.base, work.delta.tree)
    return Merged(
        id=secrets.token_hex(6),
        time=time.time(),
        work=(work.delta.base, work.delta.tree),
        earlier=bench.record.agreement,
        later=await counting.agreement(bench, work, work.files),
    )
