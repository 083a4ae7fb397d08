"""The `tasks` table: every task with its prompt and its latest report, whether or not anybody was told."""

import json
from collections.abc import Iterator

from ..core.life.reports import Report
from ..core.life.task import Task
from ..core.stored import from_json, to_json
from .children import NOT_HANDED_OVER
from .connection import Connection

_ALL = 2**31 - 1
_WENT_WRONG = "outcome NOT IN ('completed', 'interrupted')"  # spelt as in the index


class Tasks:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def _first(self, session: str, rest: str, *values: object) -> Task:
        return from_json(Task, self._sql.value(f"SELECT task FROM tasks WHERE session = ? {rest}", session, *values))

    def latest(self, session: str) -> Task:
        """The last one that was given, from which budgets count. Like the next two, a blank one if there is none."""
        return self._first(session, "ORDER BY number DESC LIMIT 1")

    def current(self, session: str) -> Task:
        """The last one that the session has read, which its next report is about."""
        return self._first(session, "ORDER BY begun DESC LIMIT 1")

    def given_by(self, session: str, message: str) -> Task:
        return self._first(session, "AND message = ?", message)

    def put(self, session: str, task: Task, prompt: str | None = None) -> None:
        self._sql.all(
            "INSERT INTO tasks (session, number, begun, message, task, prompt) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT (session, number) DO UPDATE SET begun = ?3, task = ?5",
            *(session, task.number, task.begun, task.message, to_json(task), prompt),
        )

    def first_prompt(self, session: str, since: float = 0) -> str | None:
        """Of the tasks that had not ended by `since`.

        None if a person typed it, or an earlier release delivered it. It is then only in the session's log.
        """
        query = "SELECT prompt FROM tasks WHERE session = ? AND coalesce(ended_at >= ?, 1) ORDER BY number"
        prompt: str | None = self._sql.value(query, session, since)
        return prompt

    def prompts(self, session: str) -> list[str | None]:
        """Of all its tasks, in order, with None for one that a person typed."""
        return [row[0] for row in self._sql.all("SELECT prompt FROM tasks WHERE session = ? ORDER BY number", session)]

    def put_report(self, session: str, report: Report, now: float) -> None:
        """On the current task. A report with no text leaves the text of an earlier one for `latest_text`."""
        rest = report.model_dump(mode="json", exclude={"text"}, exclude_defaults=True)
        self._sql.all(
            "UPDATE tasks SET outcome = ?, ended_at = ?, report = ?, text = coalesce(nullif(?, ''), text)"
            " WHERE session = ?5 AND begun = (SELECT max(begun) FROM tasks WHERE session = ?5)",
            *(report.outcome, now, json.dumps(rest if report.text else {**rest, "text": ""}), report.text, session),
        )

    def last_report(self, session: str, chars: int = _ALL) -> Report | None:
        """With the first `chars` of its text."""
        # As bytes, because SQLite's text functions stop at a NUL.
        query = "SELECT report, substr(CAST(text AS BLOB), 1, ?) FROM tasks WHERE session = ? AND outcome NOT NULL"
        for report, start in self._sql.all(f"{query} ORDER BY begun DESC LIMIT 1", min(chars * 4, _ALL), session):
            return Report.model_validate({"text": (start or b"").decode(errors="ignore")[:chars], **json.loads(report)})
        return None

    def latest_text(self, session: str) -> str:
        """That of the last report which had any."""
        query = "SELECT text FROM tasks WHERE session = ? AND text <> '' ORDER BY begun DESC LIMIT 1"
        return self._sql.value(query, session) or ""

    def troubled(self, limit: int) -> list[str]:
        """The sessions whose latest report says that the work went wrong, newest first."""
        later = "SELECT 1 FROM tasks WHERE session = t.session AND begun > t.begun AND outcome NOT NULL"
        handed_over = f"SELECT 1 FROM children WHERE id = t.session AND NOT {NOT_HANDED_OVER}"
        found = f"tasks t INDEXED BY troubles WHERE {_WENT_WRONG} AND NOT EXISTS ({later} UNION ALL {handed_over})"
        return [row[0] for row in self._sql.all(f"SELECT session FROM {found} ORDER BY ended_at DESC LIMIT ?", limit)]

    def outcomes_below(self, parent: str) -> dict[str, int]:
        """How many of the parent's children last ended in each way."""
        last = "SELECT outcome FROM tasks WHERE session = id AND outcome NOT NULL ORDER BY begun DESC LIMIT 1"
        found = f"children WHERE parent = ? AND (deleted_by IS NULL OR {NOT_HANDED_OVER})"
        query = f"SELECT ({last}) AS outcome, count(*) FROM {found} GROUP BY 1 HAVING outcome NOT NULL"
        return dict(map(tuple, self._sql.all(query, parent)))

    def texts_of_sizes(self, sizes: set[int]) -> Iterator[str]:
        """The answers with one of these lengths in bytes."""
        query = "SELECT rowid FROM tasks WHERE length(CAST(text AS BLOB)) IN (SELECT value FROM json_each(?))"
        for (row,) in self._sql.all(query, json.dumps([*sizes])) if sizes else ():
            yield self._sql.value("SELECT text FROM tasks WHERE rowid = ?", row) or ""
