"""Replaces a set of working files, all or nothing, without overwriting anyone's edit.

No file is written in place. The old one is moved aside, and only then compared with what the merge was made from,
so an edit can never come between the check and the write. The new one is put in only if the name is still free.
A journal outside the files lets the next holder of the lock undo all that, unless the record says it was committed.
"""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
import stat
from collections.abc import AsyncIterator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from . import beneath, commit_points
from .beneath import UNREACHABLE, Spot, spot
from .disk import in_thread, is_folder, locked, write_durably
from .record import Record

_SYNCS_AT_ONCE = 16


class Disturbed(Exception):
    """A file is not as it was when the merge looked at it, or something stands in its place."""

    def __init__(self, path: str) -> None:
        self.path = path


@dataclass(frozen=True, slots=True)
class Step:
    path: str
    before: str | None
    after: str | None
    """Fingerprints. None where the file does not exist."""


class Rewrite(BaseModel, frozen=True):
    top: Path
    token: str
    record_file: Path
    steps: list[Step]
    new_folders: list[str]
    emptied_folders: list[str]

    @classmethod
    def plan(
        cls, top: Path, record_file: Path, before: Mapping[str, str | None], new_files: Path, *, keep: str
    ) -> "Rewrite":
        """A path of `before` that `new_files` lacks is deleted. The folder `keep` stays, even if that empties it."""
        steps = []
        for path, old in before.items():
            new = beneath.fingerprint(new_files, path)
            steps.append(Step(path=path, before=old, after=None if new == "other" else new))
        # Deletions first: they make room for a folder in place of a file, and the reverse.
        steps.sort(key=lambda step: step.after is not None)
        needed = _folders_of(step.path for step in steps if step.after)
        left = _folders_of(step.path for step in steps if not step.after)
        return cls(
            top=top,
            token=secrets.token_hex(6),
            record_file=record_file,
            steps=steps,
            new_folders=[folder for folder in needed if not stat.S_ISDIR(beneath.mode(top, folder))],
            emptied_folders=[folder for folder in left if not PurePosixPath(keep).is_relative_to(folder)],
        )

    @property
    def _stage(self) -> str:
        """Among the working files, since a move cannot cross file systems."""
        return f".subagent-merge-{self.token}"

    def perform(self, journals: Path, new_files: Path, record: Record) -> None:
        """Writing `record` is the commit. If this raises, the files are as they were."""
        journal = _journal_file(journals, self.top)
        write_durably(journal, json.dumps(self.model_dump(), default=str))
        try:
            commit_points.reached("merge-journaled")
            with spot(self.top, f"{self._stage}/.gitignore", make_folders=True) as ignore:
                self._prepare(ignore, new_files)
                commit_points.reached("merge-staged")
                self._swap(ignore.folder)
            record.but(rewrite=self.token).write(self.record_file)
            commit_points.reached("merge-committed")
        finally:
            self.settle(journal)

    def settle(self, journal: Path) -> None:
        """Finish or undo it, from any point. Safe to repeat."""
        record = Record.read(self.record_file)
        committed = record is not None and record.rewrite == self.token
        if stat.S_ISDIR(beneath.mode(self.top, self._stage)):
            with spot(self.top, f"{self._stage}/.gitignore") as ignore:
                if committed:
                    self._remove_if_empty(self.emptied_folders)
                else:
                    self._undo(ignore.folder)
            with spot(self.top, self._stage) as stage:
                shutil.rmtree(stage.name, dir_fd=stage.folder)
        journal.unlink()

    def _prepare(self, ignore: Spot, new_files: Path) -> None:
        with os.fdopen(
            os.open(ignore.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=ignore.folder), "w"
        ) as file:
            file.write("*\n")
        for number, step in enumerate(self.steps):
            if step.after:
                # A file that only its owner could read stays so.
                same_kind = step.before and step.before.split()[0] == step.after.split()[0]
                mode = beneath.mode(self.top, step.path) if same_kind else None
                Spot(ignore.folder, f"new-{number}").fill(new_files / step.path, mode)

        def sync(first: int) -> None:
            for number in range(first, len(self.steps), _SYNCS_AT_ONCE):
                Spot(ignore.folder, f"new-{number}").sync()

        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:  # the file system joins them into one write of its journal
            list(pool.map(sync, range(min(_SYNCS_AT_ONCE, len(self.steps)))))

    def _swap(self, stage: int) -> None:
        for number, step in enumerate(self.steps):
            try:
                with spot(self.top, step.path, make_folders=not step.before) as file:
                    _swap_one(step, file, Spot(stage, f"old-{number}"), Spot(stage, f"new-{number}"))
            except UNREACHABLE:
                raise Disturbed(step.path) from None
        # A program that had a file open may have written to it since.
        for number, step in enumerate(self.steps):
            if Spot(stage, f"old-{number}").fingerprint() != step.before:
                raise Disturbed(step.path)

    def _undo(self, stage: int) -> None:
        for number, step in enumerate(self.steps):
            if step.after and (not step.before or Spot(stage, f"old-{number}").mode()):
                self._take_back(step, Spot(stage, f"undone-{number}"))
        self._remove_if_empty(self.new_folders)
        for number, step in enumerate(self.steps):
            if (old := Spot(stage, f"old-{number}")).mode():
                self._put_back(old, step.path)
                commit_points.reached("file-restored")

    def _take_back(self, step: Step, undone: Spot) -> None:
        """Remove the file that we wrote, unless someone has edited it."""
        if not undone.mode() and beneath.fingerprint(self.top, step.path) == step.after:
            with spot(self.top, step.path) as file:
                file.move(undone)
        if undone.fingerprint() not in (None, step.after):
            self._put_back(undone, step.path)

    def _put_back(self, saved: Spot, path: str) -> None:
        """If someone has put another file there, both are kept."""
        name = f"{PurePosixPath(path).name[:50]}.before-merge-{self.token}-{saved.name}"
        for place in (path, str(PurePosixPath(path).with_name(name)), name):
            with contextlib.suppress(*UNREACHABLE), spot(self.top, place, make_folders=True) as file:
                if saved.move_if_free(file) or saved.fingerprint() == file.fingerprint():
                    return

    def _remove_if_empty(self, folders: list[str]) -> None:
        for folder in folders:
            with contextlib.suppress(OSError), spot(self.top, folder) as it:
                os.rmdir(it.name, dir_fd=it.folder)


@contextlib.asynccontextmanager
async def exclusive(journals: Path, top: Path) -> AsyncIterator[None]:
    """Lock a folder of working files, and first settle a rewrite of them that a crash cut off."""
    async with locked(top):
        journal = _journal_file(journals, top)
        if journal.exists():
            await in_thread(Rewrite.model_validate(json.loads(journal.read_bytes())).settle, journal)
        yield


async def settle(journals: Path, *tops: Path) -> None:
    """Finish or undo what a crash cut off in these folders."""
    for top in tops:
        if is_folder(top):
            async with exclusive(journals, top):
                pass


def unsettled(journals: Path) -> list[Path]:
    """The folders in which a rewrite is under way, or was cut off."""
    found = []
    for journal in journals.glob("*.journal"):
        with contextlib.suppress(FileNotFoundError):
            found.append(Path(json.loads(journal.read_bytes())["top"]))
    return found


def _swap_one(step: Step, file: Spot, old: Spot, new: Spot) -> None:
    if step.before:
        file.move(old)
        commit_points.reached("file-set-aside")
        if old.fingerprint() != step.before:
            raise Disturbed(step.path)
    if step.after:
        file.remove_empty_folders()
        if not new.move_if_free(file):
            raise Disturbed(step.path)
        commit_points.reached("file-written")


def _journal_file(journals: Path, top: Path) -> Path:
    return journals / f"{hashlib.sha256(os.fsencode(top)).hexdigest()[:16]}.journal"


def _folders_of(paths: Iterable[str]) -> list[str]:
    """The innermost first."""
    return sorted({str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}, reverse=True)
