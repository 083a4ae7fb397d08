"""The tables `backlogs` and `backlog_tasks`. They outlast a `prune` of the children, so nothing is paid twice."""

from ..core.backlog.records import BacklogRecord, TaskRecord
from ..core.stored import from_json, to_json
from .connection import Connection


class Backlogs:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def all(self) -> list[BacklogRecord]:
        """Oldest first."""
        return [from_json(BacklogRecord, row[0]) for row in self._sql.all("SELECT record FROM backlogs ORDER BY rowid")]

    def put(self, backlog: BacklogRecord) -> None:
        query = "INSERT INTO backlogs VALUES (?1, ?2) ON CONFLICT (run) DO UPDATE SET record = ?2"
        self._sql.all(query, backlog.run, to_json(backlog))

    def tasks(self, run: str) -> list[TaskRecord]:
        query = "SELECT record FROM backlog_tasks WHERE run = ? ORDER BY number"
        return [from_json(TaskRecord, row[0]) for row in self._sql.all(query, run)]

    def put_task(self, run: str, task: TaskRecord) -> None:
        query = (
            "INSERT INTO backlog_tasks VALUES (?1, ?2, ?3, NULL) ON CONFLICT (run, number) DO UPDATE SET record = ?3"
        )
        self._sql.all(query, run, task.number, to_json(task))

    def answer(self, run: str, number: int) -> str | None:
        answer: str | None = self._sql.value(
            "SELECT answer FROM backlog_tasks WHERE run = ? AND number = ?", run, number
        )
        return answer

    def put_answer(self, run: str, number: int, answer: str | None) -> None:
        self._sql.all("UPDATE backlog_tasks SET answer = ? WHERE run = ? AND number = ?", answer, run, number)
