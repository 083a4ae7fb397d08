"""Knows where the backlog left its branch, and notices when someone else has moved it."""

import asyncio
from dataclasses import replace
from pathlib import Path

from ...checkouts import Branch
from ...core.backlog.matching import match
from ...core.backlog.records import BacklogRecord, TaskRecord
from ...core.backlog.tasks import Task
from ...core.errors import CallError
from ...core.wording import backlog_wording
from ...service.facade import Service
from .book import Book

REFUSAL = "Nothing was started"


class BranchKeeper:
    """The branch says what has landed. The records only say which of its commits is whose."""

    def __init__(self, service: Service, branch: Branch, book: Book, folder: Path) -> None:
        self._service, self._branch, self._book, self._folder = service, branch, book, folder
        self._record: BacklogRecord
        self._found: str | None = None
        self.is_on_record = False
        self._turn = asyncio.Lock()

    @property
    def start(self) -> str:
        """The commit that the next task would start from."""
        return self._record.tip

    async def survey(self, tasks: list[Task], *, retry: bool) -> None:
        """Bring the book into line with the branch, in memory. Refuses a branch that cannot be worked on."""
        branch, book = self._branch, self._book
        stored = next((it for it in self._service.backlogs.all() if it.run == book.run), None)
        tip, head = await branch.tip(), await branch.users_head()
        if stored and stored.folder != str(self._folder):
            raise CallError(
                f"{REFUSAL}: the backlog on {branch.name} belongs to the folder {stored.folder}. Start it there."
            )
        if stored and tip and tip != stored.next_tip and not await self._is_ours(stored.tip, tip):
            raise CallError(f"{REFUSAL}: {backlog_wording.moved(branch.name, stored.tip)}")
        made = tip is None or bool(stored and stored.made_branch)
        # A branch of ours that has nothing which HEAD lacks takes up what the user has committed since.
        start = head if head and made and (tip is None or await branch.among([tip], head)) else tip
        if start is None:
            raise CallError(f"{REFUSAL}: the repository has no commit to start from. Commit your files first.")
        self._found, self.is_on_record = tip, stored is not None
        self._record = BacklogRecord(book.run, str(branch.origin.top), str(self._folder), branch.name, start, made)
        lost = await self._find_commits()
        if lost and stored and not tip and not retry:
            raise CallError(f"{REFUSAL}: {backlog_wording.gone(branch.name, stored.tip, lost)}")
        for id_ in lost:
            book.start_over(id_)
        if not made:
            await self._inherit(tasks)

    async def take(self) -> None:
        """Put the branch on the starting commit. The record goes first, so that the branch is never a stranger's."""
        if self._found != self.start:
            await self._service.backlogs.put(replace(self._record, tip=self._found or self.start, next_tip=self.start))
            await self._branch.move(self._found, self.start)
        await self._service.backlogs.put(self._record)

    async def follow(self) -> None:
        """Note where our own merges have taken the branch. Raises if anything else has moved it."""
        async with self._turn:
            if (tip := await self._branch.tip()) != self.start:
                if tip is None or not await self._is_ours(self.start, tip):
                    raise CallError(backlog_wording.moved(self._branch.name, self.start), code="branch")
                self._record = replace(self._record, tip=tip)
                await self._service.backlogs.put(self._record)

    async def landed(self, record: TaskRecord) -> str | None:
        """The commit of the task's child that is on the branch, if there is one."""
        commits = self._commits(record)
        found = await self._branch.among(commits, self._branch.ref)
        return next((commit for commit in reversed(commits) if commit in found), None)

    async def _is_ours(self, old: str, new: str) -> bool:
        """Whether only merges of this backlog's children lie between the two commits."""
        if old == new:
            return True
        if (commits := await self._branch.since(old, new)) is None:
            return False
        records = [*self._book.records.values(), *self._book.dropped]
        unknown = set(commits).difference(record.commit for record in records)
        tried = [record for record in records if record.attempts and not record.commit]
        for record in sorted(tried, key=lambda it: it.status != "pending"):
            unknown.difference_update(self._commits(record) if unknown else ())
        return not unknown

    async def _find_commits(self) -> list[str]:
        """Mark what a crash or a person's `merge` has landed. Returns the tasks whose commit the branch has lost."""
        book, lost = self._book, []
        claimed = {id_: self._commits(record) for id_, record in book.records.items()}
        found = await self._branch.among({commit for commits in claimed.values() for commit in commits}, self.start)
        for id_, commits in claimed.items():
            if commit := next((commit for commit in reversed(commits) if commit in found), None):
                book.records[id_] = replace(book.records[id_], status="landed", commit=commit, cause=None)
            elif book.records[id_].status == "landed":
                lost.append(id_)
        return lost

    async def _inherit(self, tasks: list[Task]) -> None:
        """On a branch that a person made from another backlog's, that backlog's commits count."""
        backlogs, book = self._service.backlogs, self._book
        new = [
            task for task in tasks if book.records[task.id].status == "pending" and not book.records[task.id].attempts
        ]
        for other in (it for it in backlogs.all() if it.top == self._record.top and it.run != book.run):
            theirs = match(new, (record for record in backlogs.tasks(other.run) if record.commit))
            found = await self._branch.among([it.commit for it in theirs.values() if it.commit], self.start)
            for id_, record in ((id_, record) for id_, record in theirs.items() if record.commit in found):
                book.change(id_, status="landed", commit=record.commit)
                book.unsaved_answers[id_] = backlogs.answer(other.run, record.number)

    def _commits(self, record: TaskRecord) -> list[str]:
        if record.commit:
            return [record.commit]
        child = self._book.child(record)
        return self._service.checkouts.commits(child) if child else []
