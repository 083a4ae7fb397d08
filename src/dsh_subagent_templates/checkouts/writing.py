"""Takes a folder of working files from one tree to another, together with a new record."""

from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import TypeVar

from . import beneath
from .disk import delete_tree, in_thread
from .git import CheckoutError, is_under, joined, listed
from .record import Record
from .rewrite import Disturbed, Rewrite
from .shadow import Difference
from .snapshots import Files
from .workbench import Workbench

T = TypeVar("T")
_TRIES = 4


async def until_undisturbed(attempt: Callable[[], Awaitable[T]], failure: str) -> T:
    """Repeat `attempt` while someone edits the files that it writes."""
    for _ in range(_TRIES):
        try:
            return await attempt()
        except Disturbed as disturbed:
            path = disturbed.path
    raise CheckoutError(
        f"{failure}: {listed([path])} keeps changing, or ignored files or a link are in its way. "
        "Clear the way, and try again."
    )


async def require_allowed(bench: Workbench, differences: list[Difference], within: Path | None, failure: str) -> None:
    """Refuses what may not be written among the parent's files."""
    origin, paths = bench.origin, [it.path for it in differences]
    # A repository's folder need not be called `.git`, and DSH's home can be among the working files.
    closed = [it for it in (origin.repository, origin.git_dir, bench.layout.journals) if it]
    if inside := _among(origin.top, paths, [it for it in closed if it.is_relative_to(origin.top)]):
        raise CheckoutError(f"{failure}: {listed(inside)} would be written outside the working files.")
    if within and (beyond := set(paths) - _among(origin.top, paths, [within])):
        raise CheckoutError(
            f"{failure}: the parent may write only in {within}, and the subagent also changed "
            f"{listed(beyond)}. Have it undo that, or ask the user to run `dsh-subagents merge`."
        )
    if hidden := await origin.left_out() & {it.path for it in differences if it.old is None}:
        raise CheckoutError(
            f"{failure}: the subagent made {listed(hidden)}, which the repository already has outside "
            "its sparse checkout. Bring that in with `git sparse-checkout add`, and try again."
        )


async def write(bench: Workbench, files: Files, old: str, new: str, record: Record) -> None:
    """Take `files` from the tree `old` to `new`, and commit `record` with that. Raises `Disturbed` after an edit."""
    layout, shadow = bench.layout, bench.shadow
    differences = await shadow.differences(old, new)
    before = await in_thread(
        lambda: {it.path: beneath.fingerprint(files.top, it.path) if it.old else None for it in differences}
    )
    wanted = joined(it.path for it in differences if it.new)
    differences.clear()  # there may be 100,000
    # Only now is it certain that the fingerprints are of the content that was merged.
    if moved := await shadow.differences(old, await files.reread(before.keys())):
        raise Disturbed(moved[0].path)
    await in_thread(delete_tree, layout.new_files)
    layout.new_files.mkdir()
    try:
        git = shadow.on(layout.new_files, "scratch")
        await git.run("read-tree", new)
        await git.run("checkout-index", "-z", "--stdin", stdin=wanted)
        keep = bench.origin.subfolder
        rewrite = await in_thread(Rewrite.plan, files.top, layout.record, before, layout.new_files, keep=keep)
        await in_thread(rewrite.perform, layout.journals, layout.new_files, record)
        bench.record = record.but(rewrite=rewrite.token)
    finally:
        await in_thread(delete_tree, layout.new_files)


def _among(top: Path, paths: Collection[str], folders: list[Path]) -> set[str]:
    """Those of the paths under `top` that are, or are in, one of `folders`."""
    if any(top.is_relative_to(folder) for folder in folders):
        return set(paths)
    inner = [str(folder.relative_to(top)) for folder in folders if folder.is_relative_to(top)]
    return {path for path in paths if is_under(f"{path}/", inner)}
