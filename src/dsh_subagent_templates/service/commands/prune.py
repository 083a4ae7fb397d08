"""Deletes old removed checkouts and the records of old runs, but for those that somebody may still need."""

import asyncio
import contextlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...checkouts import Checkouts
from ...core.children.child import Child
from ...core.children.run_ids import PROGRAM_PREFIX, is_named
from ...core.life import states
from ...core.life.reports import Report
from ...core.life.states import SessionState
from ...store import Store
from ...store.runs import RunRecord
from ..ledger import Ledger
from ..processes import Processes
from ..resources.surroundings import remove_own_folders
from ..views.session_logs import SessionLogs

_BATCH_RUNS = 50  # a running DSH cannot write while a batch is removed
_PAUSE_SECONDS = 0.06  # longer than a DSH that waits for the database sleeps between its tries
_CLOCK_SLACK_SECONDS = 1
_OPEN_IT = "Open the session in `dsh-subagents web` to let that finish."
_RESUMABLE = "its program has not finished, or not read every result. Start it again with that run id."


@dataclass
class Pruned:
    runs: list[str] = field(default_factory=list)
    children: int = 0
    checkouts: int = 0
    """Removed ones, which could be had back until now."""
    kept: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The old runs that stay, by the reason."""


class Pruning:
    def __init__(self, store: Store, ledger: Ledger, processes: Processes, before: float, dry_run: bool) -> None:
        self._store, self._ledger, self._processes = store, ledger, processes
        self._before = before
        self._dry_run = dry_run
        self._logs = SessionLogs(store.home)
        self._checkouts = Checkouts.in_home(store.home)
        self._done = Pruned()

    async def run(self) -> Pruned:
        store = self._store
        # First, since it makes room on a full disk.
        self._done.checkouts = len(await self._checkouts.prune(self._before, dry_run=self._dry_run))
        store.sql.all("PRAGMA secure_delete = ON")  # or tasks and answers stay in the file's free pages
        old, answered = store.runs.quiet_since(self._before), self._answer_files()
        for start in range(0, len(old), _BATCH_RUNS):
            # Judged within the write, so that a run which wakes meanwhile is either kept or gone whole.
            async with self._ledger.write():
                undoable, tops = self._checkouts.removed_since(self._before), old[start : start + _BATCH_RUNS]
                sessions = [session for top in tops for session in self._choose(top, undoable)]
                if not self._dry_run:
                    store.runs.remove(sessions)
            for checkout in map(self._checkouts.of, [] if self._dry_run else reversed(sessions)):
                if checkout.record:  # only a trial of `compare` can still have one
                    await checkout.erase()
            await remove_own_folders(store.home, [] if self._dry_run else sessions)
            await asyncio.sleep(_PAUSE_SECONDS)
        if not self._dry_run:
            self._remove_files(answered)
        return self._done

    def _choose(self, top: str, undoable: set[str]) -> list[str]:
        """The sessions of this run, if it is to go."""
        run = self._store.runs.get(top)
        if run is None or not self._is_old(run):
            return []
        children = self._store.children.below(top)
        if reason := self._why_kept(run, children, undoable):
            self._done.kept[reason].append(top)
            return []
        self._done.runs.append(top)
        self._done.children += len(children)
        return [top, *(child.id for child in children)]

    def _is_old(self, run: RunRecord) -> bool:
        """The log also knows of use that we did not see, such as in a profile without the plugin."""
        log = self._logs.find(run.session)
        return max(run.active_at, log.path.stat().st_mtime if log else 0) < self._before

    def _why_kept(self, run: RunRecord, children: list[Child], undoable: set[str]) -> str | None:
        """Every reason for which an old run stays is here."""
        store = self._store
        holders = {run.holder, *(child.holder for child in children)} - ({run.holder} if run.outcome else set())
        if any(map(self._processes.lives, holders)):
            return "open in a running DSH."
        if children and store.children.is_in_trial(children[0]):
            return None  # nobody could merge or discard the checkouts of a comparison that was never finished
        if any(child.spec.isolation and child.spec.isolation.keeps_files for child in children):
            return "a subagent still has a checkout. `dsh-subagents diff` lists it, to merge or discard."
        checkouts = [self._checkouts.of(child.id) for child in children if child.spec.isolation]
        if any(it.label in undoable or it.exists for it in checkouts):
            return "a subagent's checkout was removed more recently, and `dsh-subagents undo` can bring it back."
        if is_named(run.session):
            unfinished = children and (run.outcome != "completed" or store.outbox.count_undelivered(run.session))
            return _RESUMABLE if unfinished else None
        # Nothing can take the place of a program without an id, and its children's answers stay in their logs.
        if run.session.startswith(PROGRAM_PREFIX):
            return None
        if any(child.state in states.BUSY or child.state is SessionState.DELETING for child in children):
            return f"subagents have unfinished work. {_OPEN_IT}"
        if any(map(store.outbox.count_undelivered, [run.session, *(child.id for child in children)])):
            return "a message has not been read. Speak to its recipient in `dsh-subagents web` to deliver it."
        return None

    def _answer_files(self) -> set[Path]:
        """The long-result files that hold the answer to a task on record."""
        sizes = set()
        for path in self._store.long_texts.files():
            with contextlib.suppress(FileNotFoundError):
                sizes.add(path.stat().st_size)
        return set(map(self._store.long_texts.path_for, self._store.tasks.texts_of_sizes(sizes)))

    def _remove_files(self, answered_before: set[Path]) -> None:
        """A file is named after its text, so runs can share it. That of an earlier answer is known by its time only."""
        store = self._store
        reports = (message.body for message in store.outbox.all_unseen() if isinstance(message.body, Report))
        needed = self._answer_files() | {Path(report.whole_text_file) for report in reports if report.whole_text_file}
        for path in set(store.long_texts.files()) - needed:
            with contextlib.suppress(FileNotFoundError):
                written = path.stat().st_mtime
                span = written - _CLOCK_SLACK_SECONDS, written + _CLOCK_SLACK_SECONDS
                if written < self._before and (path in answered_before or not store.runs.any_spans(*span)):
                    path.unlink()
