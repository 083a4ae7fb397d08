"""The results of `setup` that one process has. They go when it ends."""

import contextlib
import fcntl
import functools
import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..disk import delete_tree, in_thread, locked
from ..git import explained
from ..verify import Verdict
from .recording import Recording, Result
from .site import Site, content

_KEPT = 8


class SetUps:
    def __init__(self, folder: Path) -> None:
        """`folder` is shared with other processes, and no child may be able to write there."""
        self._shared, self._folder = folder, folder / secrets.token_hex(6)
        self._claim: int | None = None
        self._results: list[Result] = []
        """The one that was used last is last."""

    async def reuse(self, site: Site, *, for_check: bool) -> bool:
        """Give the checkout a result that fits its files, if there is one.

        A check takes only what was made at its own path: another path could hide in a compressed file, and lead to
        the code of another check.
        """
        offered = [it for it in self._results if it.root == site.root or not (for_check or it.to_move is None)]
        result = await in_thread(_fitting, offered, site) if offered else None
        if result is None or result not in self._results:
            return False
        self._results.remove(result)
        self._results.append(result)
        result.readers += 1
        try:
            with explained("The result of its `setup` could not be copied"):
                await in_thread(result.put, site)
        finally:
            result.readers -= 1
        return True

    async def record(self, site: Site, run: Callable[[], Awaitable[Verdict]]) -> Verdict:
        """Run `setup` in a check's clean copy, and keep what it makes if it passes."""
        recordings = list[Recording]()
        try:
            with contextlib.suppress(OSError):  # what cannot be observed is not kept
                await in_thread(lambda: recordings.append(Recording(site)))
            verdict = await run()
            if verdict.passed and recordings:
                await self._keep(recordings[0])
            return verdict
        finally:
            for recording in recordings:
                recording.close()

    async def close(self) -> None:
        self._results.clear()
        if self._claim is not None:
            with contextlib.suppress(OSError):  # the next process deletes it
                await in_thread(delete_tree, self._folder)
            os.close(self._claim)
            self._claim = None

    async def _keep(self, recording: Recording) -> None:
        folder, result = self._folder / secrets.token_hex(6), None
        with contextlib.suppress(OSError):  # the disk is full, or the command left a file that cannot be read
            await self._make_folder()
            result = await in_thread(recording.store, folder)
        self._results += [result] if result else []
        spare = [it for it in self._results if (it.is_old or it not in self._results[-_KEPT:]) and not it.readers]
        self._results = [it for it in self._results if it not in spare]
        for unwanted in [it.folder for it in spare] + [folder] * (result is None):
            with contextlib.suppress(OSError):
                await in_thread(delete_tree, unwanted)

    async def _make_folder(self) -> None:
        self._shared.mkdir(exist_ok=True)
        async with locked(self._shared):
            if self._claim is None:
                await in_thread(_delete_unclaimed, self._shared)
                self._folder.mkdir()
                self._claim = os.open(self._folder, os.O_RDONLY)
                fcntl.flock(self._claim, fcntl.LOCK_EX)


def _fitting(results: list[Result], site: Site) -> Result | None:
    with contextlib.suppress(OSError):
        outline, borrowed = site.outline(site.files()), functools.cache(site.borrowed)
        digest = functools.cache(lambda path: content(site.root / path))
        for it in (it for it in reversed(results) if it.outline == outline and not it.is_old and it.folder.is_dir()):
            if all(digest(path) == known for path, known in it.deciding.items()) and it.borrowed == borrowed():
                return it
    return None


def _delete_unclaimed(shared: Path) -> None:
    """The folders of processes that were killed."""
    for folder in shared.iterdir():
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            delete_tree(folder)
