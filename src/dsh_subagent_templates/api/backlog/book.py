"""The records of one backlog's tasks. Every change of a task's status goes through here."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...core.backlog.matching import match
from ...core.backlog.records import TaskAttempt, TaskRecord
from ...core.backlog.tasks import Task
from ...core.children.child import Child
from ...service.facade import Service
from .results import TaskResult

_TITLE_CHARS = 200


class Book:
    """Nothing is stored before `save`, so a dry run or a refusal leaves no trace."""

    def __init__(
        self, service: Service, run: str, tasks: Sequence[Task], tell: Callable[[TaskResult], object] | None
    ) -> None:
        self.run, self._service, self._tell = run, service, tell
        stored = service.backlogs.tasks(run)
        self._names = {record.name for record in stored}
        self.unsaved_answers: dict[str, str | None] = {}
        found, numbers = match(tasks, stored), itertools.count(len(stored) + 1)
        self.records: dict[str, TaskRecord] = {}
        """By id, in the order of the list."""
        for position, task in enumerate(tasks):
            record = found.get(task.id) or TaskRecord(next(numbers), task.id, task.digest, "", self._name(task.id))
            self.records[task.id] = replace(record, id=task.id, title=task.title[:_TITLE_CHARS], position=position)
        kept = {record.number for record in found.values()}
        self.dropped = [replace(record, position=None) for record in stored if record.number not in kept]
        """Of tasks that are no longer in the list. They may come back."""

    def child(self, record: TaskRecord) -> Child | None:
        child = self._service.views.named(self.run, record.name)
        return None if child is None or child.ended else child

    def change(self, id_: str, **fields: Any) -> None:
        """In memory only. The attempts are brought up to date too."""
        old = self.records[id_]
        self.records[id_] = new = self._with_attempts(replace(old, **fields))
        if old.child and new.child != old.child:  # what the last attempt said and mended is not this one's
            self.records[id_], self.unsaved_answers[id_] = replace(new, mends=0), None

    def _with_attempts(self, record: TaskRecord) -> TaskRecord:
        if (child := self._service.views.named(self.run, record.name)) is None:
            return record
        attempts = {it.session_id: it for it in record.attempts}
        for it in self._service.views.overview(child).attempts:
            attempts[it.session] = TaskAttempt(it.template, it.outcome, it.cost, it.session)
        return replace(record, attempts=tuple(attempts.values()))

    def start_over(self, id_: str) -> Child | None:
        """Have a new child take the task. Returns the old one."""
        self.change(id_)
        record = self.records[id_]
        child = self.child(record)
        name = self._name(id_) if child or record.attempts else record.name
        self.change(id_, status="pending", commit=None, cause=None, mends=0, name=name)
        return child

    async def save(self) -> None:
        await self._service.backlogs.put_tasks(self.run, [*self.dropped, *self.records.values()])
        while self.unsaved_answers:
            await self.note_answer(*self.unsaved_answers.popitem())

    async def note(self, id_: str, **fields: Any) -> None:
        self.change(id_, **fields)
        if id_ in self.unsaved_answers:
            await self.note_answer(id_, self.unsaved_answers.pop(id_))
        await self._service.backlogs.put_tasks(self.run, [self.records[id_]])
        if self._tell:
            self._tell(TaskResult.of(self.records[id_]))

    def answer(self, id_: str) -> str | None:
        """The first that its child completed. Later ones are only about what it had to mend."""
        return self._service.backlogs.answer(self.run, self.records[id_].number)

    async def note_answer(self, id_: str, answer: str | None) -> None:
        await self._service.backlogs.put_answer(self.run, self.records[id_].number, answer)

    def _name(self, id_: str) -> str:
        """For a child: the task's id, as long as no other child has had that."""
        stem, views = "task" if id_ == "*" else id_, self._service.views
        names = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
        self._names.add(name := next(it for it in names if it not in self._names and not views.named(self.run, it)))
        return name
