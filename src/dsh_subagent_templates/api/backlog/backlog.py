"""One call of `work`: it refuses what it can before anything is spent, and then works through the tasks."""

import hashlib
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...checkouts import Branch
from ...core.backlog.records import DONE
from ...core.backlog.tasks import Task, slug
from ...core.children import run_ids
from ...core.children.child import Child
from ...core.config.catalog import Entry
from ...core.errors import CallError, SubagentError
from ...core.life import states
from ...core.life.reports import Outcome
from ...core.wording import backlog_wording
from ..forbidden import Forbidden
from ..mailbox import Mailbox
from ..runtime import Runtime
from . import schedule, templates
from .book import Book
from .branch_keeper import REFUSAL, BranchKeeper
from .claims import Claims
from .results import BacklogResult, TaskResult
from .task_run import Ending, TaskRun, Workshop, clear_away
from .terms import TermsMaker

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class BacklogRequest:
    tasks: list[Task]
    branch: str
    template: str | Entry
    """For the tasks that name none."""
    retry: bool = False
    dry_run: bool = False
    checks: int | None = None
    """How many may run at once. None leaves that to us."""
    on_task: Callable[[TaskResult], object] | None = None
    on_note: Callable[[str], object] = _log.warning

    @property
    def template_id(self) -> str:
        return self.template if isinstance(self.template, str) else self.template.template.id


class Backlog:
    def __init__(self, runtime: Runtime, cwd: Path, request: BacklogRequest, on_open: Callable[[str], None]) -> None:
        self._runtime, self._service, self._cwd = runtime, runtime.service, cwd
        self._request, self._tasks, self._on_open = request, request.tasks, on_open
        self._notes: list[str] = []
        self._book: Book | None = None
        """None until the backlog has passed every reason to refuse it."""

    def result(self) -> BacklogResult | None:
        """So far. It can be read after `run` has been cancelled, and is None if that had not got to the tasks."""
        if (book := self._book) is None:
            return None
        tasks, run_id = tuple(map(TaskResult.of, book.records.values())), run_ids.short_id(book.run)
        return BacklogResult(branch=self._request.branch, tasks=tasks, notes=tuple(self._notes), run_id=run_id)

    async def run(self) -> BacklogResult:
        request, backlogs = self._request, self._service.backlogs
        catalog = await self._service.settings.catalog(str(self._cwd))
        entries = templates.find_entries(catalog, self._tasks, request.template)
        used = dict.fromkeys(task.template or request.template_id for task in self._tasks)
        keyless = await templates.missing_keys(
            self._service, templates.with_successors(catalog, map(entries.__getitem__, used))
        )
        branch = await backlogs.branch(self._cwd, request.branch)
        await branch.require_free(REFUSAL)
        for id_, variable in keyless.items():
            self._note(backlog_wording.no_key(id_, variable))
        async with backlogs.reserved(run := _run_of(branch), branch.name):
            await self._run(branch, entries, Book(self._service, run, self._tasks, request.on_task))
        result = self.result()
        assert result
        return result

    async def _run(self, branch: Branch, entries: dict[str, Entry], book: Book) -> None:
        request, service = self._request, self._service
        keeper = BranchKeeper(service, branch, book, self._cwd)
        await keeper.survey(self._tasks, retry=request.retry)
        replaced = [child for task in self._tasks if (child := self._take_up(book, task))]
        mailbox = Mailbox(self._runtime, self._on_open, book.run, renews=True)
        if (caller := await mailbox.lend("A backlog")).rights.sandbox == "read-only":
            raise CallError(f"{REFUSAL}: DSH's permission mode is read-only, so no task could change a file.")
        width = service.settings.config.max_active_subagents
        service.backlogs.share_checks(book.run, request.checks or width, None if request.checks else self._go_alone)
        maker = TermsMaker(service, caller, entries, request.template_id, branch.ref, self._note)
        if left := self._block(book, lambda _: None):
            if await branch.has_uncommitted_work():
                self._note(backlog_wording.UNCOMMITTED)
            if not request.dry_run:
                await branch.require_signing(keeper.start)
            await maker.try_checks(left, keeper.start, run=not request.dry_run)
            left = self._block(book, maker.refusal)
            replaced += self._renew_lapsed(book, maker, left)
        if request.dry_run:
            self._book = book
            return
        if left or keeper.is_on_record:
            await keeper.take()
            await self._put_aside(book, replaced)
        self._book = book
        if left:
            shop = Workshop(self._runtime, caller, branch.name, book, keeper, Claims(), Forbidden())

            async def run(task: Task) -> Ending:
                return await TaskRun(shop, task, entries[task.template or request.template_id], maker.terms(task)).run()

            await self._work(mailbox, shop, lambda: schedule.work_through(book, self._tasks, width, run))

    async def _work(self, mailbox: Mailbox, shop: Workshop, work: Callable[[], Awaitable[str | None]]) -> None:
        book = shop.book
        outcome: Outcome = "interrupted"
        await mailbox.caller(f"The backlog on the branch {shop.branch}")
        try:
            halt = await work()
            try:
                await shop.keeper.follow()
            except CallError as moved:
                halt = str(moved)
            if halt:
                self._note(f"The backlog stopped early: {halt.rstrip('.')}. The same command goes on with it.")
            outcome = "interrupted" if halt else "completed"
        finally:
            await mailbox.close(outcome)
            for id_ in [id_ for id_, record in book.records.items() if record.status == "pending" and record.attempts]:
                with suppress(SubagentError):
                    await book.note(id_)  # with what its child had spent when it was stopped

    def _renew_lapsed(self, book: Book, maker: TermsMaker, left: list[Task]) -> list[Child]:
        """Start anew each task whose work would land without a check that it now has. Returns their old children."""
        lapsed = [it.id for it in left if (child := book.child(book.records[it.id])) and maker.has_lapsed(it, child)]
        if lapsed:
            self._note(backlog_wording.begun_without(lapsed))
        return [*filter(None, map(book.start_over, lapsed))]

    def _take_up(self, book: Book, task: Task) -> Child | None:
        """Decide whether a task is to be worked on in this call. Returns its old child if it needs a new one."""
        record, old = book.records[task.id], None
        if record.status in DONE:
            return None
        child = book.child(record)
        if record.status == "review" and not (child and child.spec.isolation and child.spec.isolation.made):
            book.change(task.id, status="failed", cause=backlog_wording.DISCARDED)
        status = book.records[task.id].status
        if record.terms not in ("", task.terms) or (status == "failed" and self._request.retry):
            old = book.start_over(task.id)
        elif status in ("blocked", "pending"):
            book.change(task.id, status="pending", cause=None)
        book.records[task.id] = replace(book.records[task.id], terms=task.terms)
        return old

    def _block(self, book: Book, refusal: Callable[[Task], str | None]) -> list[Task]:
        """Mark the tasks that cannot start, and return those that are left to do."""
        for task in schedule.in_order(self._tasks):
            if book.records[task.id].status == "pending" and (cause := schedule.obstacle(book, task) or refusal(task)):
                book.change(task.id, status="blocked", cause=cause)
        return [task for task in self._tasks if book.records[task.id].status == "pending"]

    async def _put_aside(self, book: Book, replaced: list[Child]) -> None:
        """Opening the mailbox lets every child go on that was cut off, so those that must not are stopped first."""
        service = self._service
        for child in replaced:
            await self._stop(child)
            await clear_away(service, child, "failed")
        await book.save()
        may_go_on = {task.id for task in self._tasks if all(book.records[it].status in DONE for it in task.after)}
        for record in (*book.records.values(), *book.dropped):
            goes_on = record.position is not None and record.status == "pending" and record.id in may_go_on
            if not goes_on and (found := book.child(record)):
                await self._stop(found)
                if record.status != "failed":  # a person may have brought that back
                    await clear_away(service, found, record.status)

    async def _stop(self, child: Child) -> None:
        if child.state is states.SessionState.PAUSED or self._service.views.is_busy(child):
            await self._service.children.interrupt(child)

    def _go_alone(self, reason: str) -> None:
        self._note(backlog_wording.checks_alone(reason))

    def _note(self, text: str) -> None:
        self._notes.append(text)
        self._request.on_note(text)


def _run_of(branch: Branch) -> str:
    """The id of the mailbox, which is the same for every call on this branch of this repository."""
    digest = hashlib.sha256(os.fsencode(f"{branch.origin.repository}\0{branch.name}")).hexdigest()[:8]
    return run_ids.named(f"{slug(branch.name) or 'work'}-{digest}")
