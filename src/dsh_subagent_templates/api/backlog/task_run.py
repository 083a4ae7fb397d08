"""Takes one task from wherever it stands to its end."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...core import wording
from ...core.backlog.records import TaskStatus
from ...core.backlog.tasks import Task
from ...core.changes import Merge
from ...core.children.child import Caller, Child
from ...core.children.isolation import Terms
from ...core.config.catalog import Entry
from ...core.errors import CallError
from ...core.life.acceptance import reason_for_giving_up
from ...core.life.causes import PROVIDER_TROUBLE
from ...core.life.reports import Report
from ...core.wording import backlog_wording, work_wording
from ...service.facade import BudgetSpent, Order, Service
from ..answers import Answer
from ..forbidden import Forbidden, is_forbidden
from ..runtime import Runtime
from ..subagent import Subagent
from .book import Book
from .branch_keeper import BranchKeeper
from .claims import Claims

MENDS = 3
"""How often a child is given its work back."""
_CAPS = ("budget.shared", "budget.tree", "no-price")
_CUT_OFF = ("interrupted", "restart")


@dataclass(frozen=True)
class Ending:
    status: TaskStatus
    cause: str | None = None
    commit: str | None = None
    halts: bool = False
    """What ended this task would end the next too."""


@dataclass(frozen=True)
class Workshop:
    """What the tasks of a backlog share."""

    runtime: Runtime
    caller: Caller
    branch: str
    book: Book
    keeper: BranchKeeper
    claims: Claims
    forbidden: Forbidden


class TaskRun:
    def __init__(self, shop: Workshop, task: Task, entry: Entry, terms: Terms) -> None:
        self._shop, self._task, self._entry, self._terms = shop, task, entry, terms
        self._service, self._book, self._id = shop.runtime.service, shop.book, task.id

    async def run(self) -> Ending:
        try:
            ending = await self._work()
        except BudgetSpent as refusal:
            ending = Ending("pending", f"{refusal.subject} is used up", halts=True)
        except CallError as refusal:
            halts = refusal.code in ("branch", "pool", "stopped")
            status: TaskStatus = "pending" if halts else "review" if self._child() else "blocked"
            ending = Ending(status, str(refusal), halts=halts)
        finally:
            self._shop.claims.release(self._id)
        await self._book.note(self._id, status=ending.status, cause=ending.cause, commit=ending.commit)
        if child := self._child():
            await clear_away(self._service, child, ending.status)
        return ending

    def _child(self) -> Child | None:
        return self._book.child(self._book.records[self._id])

    async def _work(self) -> Ending:
        child = self._child()
        may_be_cut_off, is_new = child is not None, child is None
        subagent = Subagent[Any](self._shop.runtime, child or await self._start(), None, self._shop.caller)
        await self._book.note(self._id, cause=None)
        while True:
            answer = await subagent.result()
            await self._book.note(self._id)  # another attempt may have taken the task over
            last = self._last_report()
            if is_new:
                self._shop.forbidden.see(self._id, last)
            by_provider = answer.cause_code in PROVIDER_TROUBLE or is_forbidden(last)
            if may_be_cut_off and (answer.outcome in _CUT_OFF or by_provider):
                may_be_cut_off = False
                if not await _tell(subagent, wording.GO_ON if answer.outcome in _CUT_OFF else wording.ASK_AGAIN):
                    return await self._start_over()
            elif is_forbidden(last):
                return Ending("pending", answer.cause, halts=self._shop.forbidden.halts(self._id))
            elif not answer.ok:
                return _unfinished(answer)
            elif ending := await self._hand_in(subagent, answer):
                return ending

    def _last_report(self) -> Report | None:
        return self._service.views.last_answer(child) if (child := self._child()) else None

    async def _start(self) -> Child:
        await self._shop.keeper.follow()
        answers = {id_: self._book.answer(id_) or "" for id_ in self._task.after}
        order = Order(
            caller=self._shop.caller,
            name=self._book.records[self._id].name,
            template=self._entry,
            prompt=backlog_wording.prompt(self._task.prompt, answers),
            key=str(uuid.uuid4()),
            terms=self._terms,
            continues=True,
            unwatched=True,
            paced=True,
        )
        return await self._service.children.start(order)

    async def _start_over(self) -> Ending:
        """For a backend that cannot go on with a task that was cut off."""
        if old := self._book.start_over(self._id):
            await self._book.note(self._id)
            await clear_away(self._service, old, "failed")
        return await self._work()

    async def _hand_in(self, subagent: Subagent[Any], answer: Answer[Any]) -> Ending | None:
        """None if the child has been given its work back."""
        if answer.questions:
            unanswered = f"it asks {wording.quote(answer.questions[-1][:500])}"
            return await self._give_back(subagent, backlog_wording.NOBODY_ANSWERS, unanswered)
        if (said := self._book.answer(self._id)) is None:
            await self._book.note_answer(self._id, said := answer.text[: backlog_wording.ANSWER_CHARS])
        merge = await self._merge(answer, work_wording.commit_message(self._task.prompt, said))
        if merge.status == "conflict":
            cause = f"it conflicts with other tasks in {backlog_wording.listed(merge.files)}"
            return await self._give_back(subagent, backlog_wording.conflict(merge.files), cause)
        if merge.status == "check-failed":
            cause = f"the check fails when it is combined with other tasks. {merge.output}".strip()
            return await self._give_back(subagent, backlog_wording.FAILS_IN_COMBINATION, cause)
        if commit := merge.commit or await self._shop.keeper.landed(self._book.records[self._id]):
            return Ending("landed", commit=commit)
        return self._without_commit(answer)

    def _without_commit(self, answer: Answer[Any]) -> Ending:
        """Only a task that never had changes, or whose changes the branch has already, is `unchanged`."""
        marks = {mark.kind for mark in self._service.views.marks(child)} if (child := self._child()) else set()
        if "discarded" in marks:
            return Ending("failed", backlog_wording.DISCARDED)
        if answer.ignored and not answer.changes:
            return Ending("review", f"it made only files that Git ignores: {backlog_wording.listed(answer.ignored)}")
        if "conflict" in marks and not answer.changes:
            return Ending("failed", f"it dropped all its own changes to end a conflict. {answer.text[-1000:].strip()}")
        return Ending("unchanged")

    async def _merge(self, answer: Answer[Any], message: str) -> Merge:
        """A conflict is marked only when it is this task's turn to resolve it, so that it is the last one."""
        shop, files = self._shop, {path for it in answer.changes or () for path in (it.path, it.old_path) if path}
        for marks in (False, True):
            await shop.claims.until_clear(self._id, files)
            await shop.keeper.follow()
            if (child := self._child()) is None:
                raise CallError("its subagent was deleted")
            try:
                merge = await self._service.checkouts.merge(
                    child, None, branch=shop.branch, named=False, message=message, marks_conflicts=marks
                )
            except CallError as refusal:
                if refusal.code == "check-failed":  # it was handed back, and a crash kept the child from hearing so
                    return Merge("check-failed")
                raise CallError(refusal.subject) if refusal.code == "check-edited" else refusal from None
            if merge.status != "conflict":
                break
            shop.claims.claim(self._id, merge.files)
        return merge

    async def _give_back(self, subagent: Subagent[Any], text: str, cause: str) -> Ending | None:
        if (mends := self._book.records[self._id].mends) >= MENDS:
            return Ending("failed", f"it was given back {MENDS} times, and still {cause}")
        if not await _tell(subagent, text):
            return Ending("review", f"its backend takes no follow-up, and {cause}")
        await self._book.note(self._id, mends=mends + 1)
        return None


async def clear_away(service: Service, child: Child, status: TaskStatus) -> None:
    """Only work that waits for review or goes on keeps its checkout. `undo` brings back that of a failure."""
    if status in ("landed", "unchanged", "failed") and service.checkouts.has_checkout(child):
        with suppress(CallError):  # then it stays in the review list
            await (service.checkouts.discard if status == "failed" else service.checkouts.retire)(child)
        await service.backlogs.release(child)


async def _tell(subagent: Subagent[Any], text: str) -> bool:
    """False if its backend answers only once."""
    try:
        await subagent.message(text)
    except CallError as refusal:
        if refusal.code != "answers-once":
            raise
        return False
    return True


def _unfinished(answer: Answer[Any]) -> Ending:
    cause = answer.cause or f"it ended as `{answer.outcome}`"
    if answer.cause_code in (*_CAPS, *PROVIDER_TROUBLE):
        return Ending("pending", f"{cause} is used up" if answer.cause_code in _CAPS[:2] else cause, halts=True)
    if answer.outcome == "interrupted":
        return Ending("pending", "it was stopped")
    if answer.cause_code == "gave-up":
        return Ending("failed", f"it gave up: {reason_for_giving_up(answer.text)[:1000]}")
    return Ending("failed", f"it used up its {cause}" if answer.outcome == "budget" else cause)
