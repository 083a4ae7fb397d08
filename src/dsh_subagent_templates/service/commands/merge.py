"""Shows, merges and drops the work in children's checkouts, and undoes that. It needs no host."""

import contextlib
import io
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from ...checkouts import Checkout, Unchecked, changed_since_seen
from ...core import tool_names
from ...core.backlog.records import BacklogRecord, TaskRecord
from ...core.changes import Action, CheckState, Glance, Landed, Merge, Undo, Waiting
from ...core.children.child import Caller, Child
from ...core.errors import CallError, StoreError
from ...core.life import states
from ...core.life.timeline import Handling, Mark
from ...core.wording import quote, work_wording
from ...store import Store
from ..ledger import Ledger
from ..processes import Processes
from ..resources.checker import Checker
from ..resources.checkouts import ChildCheckouts
from ..views import Views
from .branch_queue import BranchQueues
from .landing import CHECKS, KEEPS_CHANGING, Landing, edited_refusal, refuse_failed


@dataclass
class Merging:
    _store: Store
    _ledger: Ledger
    _processes: Processes
    _checkouts: ChildCheckouts
    _checker: Checker
    _current: Callable[[str], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext
    """Within this, the store has all of a session's log, and this process sends the session nothing."""
    _queues: BranchQueues = field(default_factory=BranchQueues)

    @property
    def views(self) -> Views:
        return Views(self._store, self._processes)

    def isolated(self) -> list[Child]:
        """Every child that has a checkout, or whose work was kept on a branch. Oldest first."""
        return [
            child
            for child in self._store.children.isolated()
            if self.has_checkout(child) or (child.spec.isolation and child.spec.isolation.branches)
            if not (child.state is states.SessionState.DELETING and self._is_being_put_away(child))
        ]

    def has_checkout(self, child: Child) -> bool:
        """A removal is recorded before it is made, so a kill can leave a checkout that is no longer on record."""
        isolation = child.spec.isolation
        return isolation is not None and (isolation.made or self._checkouts.checkout(child).exists)

    def backlogs(self) -> list[tuple[BacklogRecord, list[TaskRecord]]]:
        """Each backlog of this home, oldest first, with the tasks of its latest list in their order."""
        backlogs = self._store.backlogs
        listed = ((it, [task for task in backlogs.tasks(it.run) if task.position is not None]) for it in backlogs.all())
        return [(it, sorted(tasks, key=lambda task: task.position or 0)) for it, tasks in listed]

    def _is_being_put_away(self, child: Child) -> bool:
        return self._processes.lives(child.holder) and self._store.children.is_in_failed_attempt(child)

    def is_isolated(self, id_: str) -> bool:
        return bool((child := self._store.children.get(id_)) and child.spec.isolation)

    def label(self, child: Child) -> str:
        """Tells apart children of one name. It is the name of the checkout's folder."""
        return self._checkouts.checkout(child).label

    def repository(self, child: Child) -> Path:
        """The top of the user's files that its work is meant for in the end."""
        line = filter(None, map(self._store.children.get, (*child.ancestors, child.id)))
        return Path(next(it.spec.isolation.top for it in line if it.spec.isolation))

    def target(self, child: Child) -> Path | None:
        """The top of the files that a merge would write now."""
        return self._checkouts.checkout(child).target

    def check(self, child: Child, waiting: Waiting | None) -> CheckState:
        """Of the work that `waiting` describes."""
        if not child.spec.template.verify:
            return "none"
        return waiting.checked.state if waiting and waiting.checked else "stale"

    async def task(self, child: Child) -> str:
        """The first that it was given since its work was last merged or dropped."""
        since = max((action.time for action in await self._checkouts.checkout(child).actions()), default=0)
        return self._store.tasks.first_prompt(child.id, since) or self.views.history.first_prompt(child.id)

    async def waiting(self, child: Child) -> Waiting:
        checkout = self._checkout(child)
        return await checkout.waiting() if checkout else Waiting((), (), (), None, "")

    async def diff(self, child: Child) -> bytes:
        """For reading: a very long one is cut."""
        checkout = self._checkout(child)
        return await checkout.diff() if checkout else b""

    async def open_diff(self, child: Child, *, binary: bool) -> IO[bytes]:
        checkout = self._checkout(child)
        return await checkout.open_diff(binary=binary) if checkout else io.BytesIO()

    async def with_patch(self, child: Child) -> tuple[Waiting, bytes]:
        checkout = self._checkout(child)
        return await checkout.review() if checkout else (Waiting((), (), (), None, ""), b"")

    def glance(self, child: Child) -> Glance | None:
        """What was last read of its checkout. This runs no Git."""
        return self._checkouts.checkout(child).glance()

    async def last_action(self, child: Child) -> Action | None:
        """The one that `undo` takes back."""
        return next(iter(await self._checkouts.checkout(child).actions()), None)

    async def landed(self, child: Child, action: Action) -> Landed | None:
        return await self._checkouts.checkout(child).landed(action)

    async def merge(
        self,
        child: Child,
        caller: Caller | None,
        *,
        key: str | None = None,
        commit: bool = False,
        branch: str | None = None,
        force: bool = False,
        named: bool = True,
        unchecked: bool = False,
        snapshot: str | None = None,
        message: str | None = None,
        marks_conflicts: bool = True,
    ) -> Merge:
        """With the rights of `caller` or, without one, of the person who asks. `force` is never a model's to give.

        Work that passes only with its own edits to what judges it is taken only if it was `named`.
        `unchecked` is the half of `force` that skips the check. The guard of the branch stays.
        With the `snapshot` of the `Waiting` that a person saw, any other work is refused.
        Without `marks_conflicts`, a conflict with a branch leaves the child's checkout as it is.
        """
        within = _writable(caller, "Nothing was merged: a merge")
        branch = await self._own_branch(child) if branch is None and not commit else branch
        passes: tuple[CheckState, ...] = ("passed", "edited") if named else ("passed",)
        takes = passes if child.spec.template.verify and not (force or unchecked) else ()

        async def into_files() -> Merge:
            async with self._at_rest(child) as now:
                if (checkout := self._checkout(now)) is None:
                    return _nothing(snapshot)
                if takes and (waiting := await checkout.waiting()).changes:
                    refuse_failed(now, checkout.label, waiting.checked)
                text = message or await self._commit_message(now) if commit else None
                return await checkout.merge(
                    within=within, key=key, commit=text, force=force, takes=takes, snapshot=snapshot
                )

        if branch is None:
            try:
                merge = await into_files()
            except Unchecked:
                merge = await self._check_and_merge(child, into_files, named=named)
        elif checkout := self._checkout(self._store.children.get(child.id) or child):
            with self._queues.join(str(self.repository(child)), branch) as place:
                text, at_rest = message or await self._commit_message(child), partial(self._at_rest, child)
                landing = Landing(
                    child, checkout, self._checker, at_rest, branch, text, key, takes, snapshot, marks_conflicts
                )
                merge = await landing.run(place)
        else:
            merge = _nothing(snapshot)
        if merge.status == "conflict":
            await self._mark(child, "conflict", json.dumps(merge.files))
        elif merge.status != "check-failed":
            await self._mark(child, "merged")
        return merge

    async def _check_and_merge(self, child: Child, attempt: Callable[[], Awaitable[Merge]], *, named: bool) -> Merge:
        """The child is not held while the check runs. Each attempt sees for itself whether its result has passed."""
        async with self._checker.turn(child):
            for checks in itertools.count():
                try:
                    return await attempt()
                except Unchecked as unchecked:
                    if checks == CHECKS:
                        raise CallError(KEEPS_CHANGING) from None
                    found = await self._checker.of_merge(child, unchecked.result)
                if found.state == "failed":
                    break
                if found.edited and not named:
                    raise edited_refusal(found)
        if found.mendable:
            async with self._at_rest(child):
                await self._checkouts.checkout(child).refresh()
        return Merge("check-failed", output=found.output or found.ending, parent_fails=not found.mendable)

    async def _own_branch(self, child: Child) -> str | None:
        """A backlog's task is merged onto the backlog's branch, unless the user's files are on that."""
        terms = child.spec.isolation.terms if child.spec.isolation else None
        record = self._checkouts.checkout(child).record if terms and terms.branch else None
        return terms.branch if terms and record and await record.origin.branch() != terms.start else None

    async def _commit_message(self, child: Child) -> str:
        return work_wording.commit_message(await self.task(child) or child.name, self.views.latest_text(child))

    async def actions(self) -> list[tuple[Action, Child]]:
        """All that can be undone, in the order in which to take it."""
        owners = {self.label(child): child for child in self._store.children.isolated()}
        return [(it, owners[it.label]) for it in await self._checkouts.checkouts.actions() if it.label in owners]

    async def undo(
        self, child: Child, caller: Caller | None, action: Action | None = None, *, force: bool = False
    ) -> Undo:
        """Take back that action, or the child's last. The work waits for review again."""
        within = _writable(caller, "Nothing was undone: an undo")
        async with self._at_rest(child) as now:
            undone = await self._checkouts.undo(now, action, within, force=force)
            await self._mark(child, "undone")
        return undone

    async def discard(self, child: Child, *, snapshot: str | None = None) -> None:
        """Drop the child's changes. Its next task starts from its parent's files of that time."""
        async with self._at_rest(child) as now:
            if not await self._is_discarded(now):
                if snapshot is not None and (await self.waiting(now)).snapshot != snapshot:
                    raise changed_since_seen("Nothing was discarded")
                self._require_no_checkout_below(now)
                await self._checkouts.discard(now)
        await self._mark(child, "discarded")

    async def _is_discarded(self, child: Child) -> bool:
        """A call that a crash cut short is repeated, and may find its work done."""
        last = None if self._checkout(child) else await self.last_action(child)
        return last is not None and last.kind == "discard"

    def _require_no_checkout_below(self, child: Child) -> None:
        below = [
            it for it in self._store.children.isolated_below(child.id) if it.spec.isolation and it.spec.isolation.made
        ]
        if below:
            raise CallError(
                f"Its own subagent {quote(below[0].name)} has a checkout too. Merge or discard that first.",
                code="checkout-below",
                subject=below[0].name,
            )

    async def retire(self, child: Child) -> None:
        """Free the disk of a child whose work is all on a branch. Its checkout is kept only if it holds more."""
        async with self._at_rest(child) as now:
            checkout = self._checkouts.checkout(now)
            if checkout.exists and not self._store.children.isolated_below(now.id) and await checkout.holds_nothing():
                await checkout.erase()
            await self._checkouts.discard(now)

    def commits(self, child: Child) -> list[str]:
        """Those that its merges have made, and one that a crash may have kept from its branch."""
        return self._checkouts.checkout(child).commits()

    async def tidy(self, child: Child) -> None:
        """Remove its checkout if that has nothing to merge, and no DSH has the child open."""
        if (now := self._store.children.get(child.id)) and not self._processes.lives(now.holder):
            await self._checkouts.tidy(now)

    @contextlib.asynccontextmanager
    async def _at_rest(self, child: Child) -> AsyncIterator[Child]:
        """The child as it is now. No process starts a turn in it while its files are read or written."""
        async with self._current(child.id), self._checkouts.reserved(child):
            self._require_rest(child)
            yield self._store.children.get(child.id) or child

    async def _mark(self, child: Child, kind: Handling, note: str = "") -> None:
        with contextlib.suppress(StoreError):  # the files have changed, and an error would deny it
            async with self._ledger.write(durable=False) as writing:
                self._store.marks.add(child.id, Mark(kind, writing.now, note))
                writing.announce(child.id)

    def _checkout(self, child: Child) -> Checkout | None:
        """None if it has none at present."""
        if child.spec.isolation is None:
            raise CallError(
                f"Subagent {quote(child.name)} is not isolated: it works in its parent's own files, "
                "so its changes are there already."
            )
        return self._checkouts.checkout(child) if self.has_checkout(child) else None

    def _require_rest(self, child: Child) -> None:
        """A child whose process died is on record as working, but does not count."""
        for it in filter(None, (self._store.children.get(child.id), *self._store.children.unfinished_below(child.id))):
            if it.state in states.BUSY and self._processes.runs(it):
                raise CallError(
                    f"Nothing was done: subagent {quote(it.name)} still works. "
                    f"Wait for its result, or stop it with {tool_names.INTERRUPT}.",
                    code="still-works",
                    subject=it.name,
                )


def _nothing(snapshot: str | None) -> Merge:
    """For a child that has no checkout."""
    if snapshot:
        raise changed_since_seen("Nothing was merged")
    return Merge("nothing")


def _writable(caller: Caller | None, refusal: str) -> Path | None:
    """The folder that the caller's rights confine it to, if any."""
    if caller and (caller.planning or caller.rights.sandbox == "read-only"):
        state = "in plan mode" if caller.planning else "read-only"
        raise CallError(f"{refusal} writes to this session's files, and it is {state}.")
    confined = caller and (caller.rights.sandbox == "workspace-write" or caller.rights.reviewed)
    return Path(caller.root) if caller and confined else None
