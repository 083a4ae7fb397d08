"""The `runs` table: a row for the top of each tree."""

import json
from dataclasses import astuple, dataclass, fields, replace
from typing import Literal

from ..core.life.reports import Outcome
from .connection import Connection


@dataclass(frozen=True)
class RunRecord:
    session: str
    kind: Literal["run", "program", "session"]
    """An agent that we gave a task, Python code that starts children itself, or any other session of DSH."""
    task: str
    cwd: str
    started_at: float
    ended_at: float | None = None
    outcome: Outcome | None = None
    holder: str | None = None
    """The process that began it or, for a `session`, the last one to have it open."""
    active_at: float = 0
    """When anything in its tree last happened."""


_COLUMNS = ", ".join(field.name for field in fields(RunRecord))


class Runs:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def has(self, session: str) -> bool:
        return bool(self._sql.value("SELECT 1 FROM runs WHERE session = ?", session))

    def get(self, session: str) -> RunRecord | None:
        return next(iter(self._where("session = ?", session)), None)

    def add(self, run: RunRecord) -> None:
        """Does nothing if the session has a row."""
        row = astuple(replace(run, active_at=max(run.active_at, run.started_at)))
        self._sql.all(f"INSERT OR IGNORE INTO runs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def touch(self, session: str, now: float, holder: str | None = None) -> None:
        """Something happened in its tree. `holder` has the top session itself open."""
        query = (
            "UPDATE runs SET active_at = max(active_at, ?), holder = coalesce(iif(kind = 'session', ?, NULL), holder)"
        )
        self._sql.all(f"{query} WHERE session = ?", now, holder, session)

    def update(self, run: RunRecord) -> None:
        query = "UPDATE runs SET ended_at = ?, outcome = ?, cwd = ?, holder = ?, active_at = ? WHERE session = ?"
        self._sql.all(query, run.ended_at, run.outcome, run.cwd, run.holder, run.active_at, run.session)

    def end(self, session: str, outcome: Outcome, now: float) -> None:
        query = "UPDATE runs SET ended_at = ?1, active_at = ?1, outcome = ?2 WHERE session = ?3"
        self._sql.all(query, now, outcome, session)

    def forget_session(self, session: str) -> None:
        """For a session of DSH's own whose only delegation failed."""
        self._sql.all("DELETE FROM runs WHERE session = ? AND kind = 'session'", session)

    def count(self, since: float = 0) -> int:
        return int(self._sql.value("SELECT count(*) FROM runs WHERE active_at >= ?", since))

    def latest(self, since: float = 0, limit: int = -1) -> list[RunRecord]:
        """By their last activity, newest first."""
        return self._where("active_at >= ? ORDER BY active_at DESC LIMIT ?", since, limit)

    def latest_in(self, cwd: str) -> list[RunRecord]:
        return self._where("cwd = ? ORDER BY active_at DESC LIMIT 1", cwd)

    def owned_in(self, cwd: str) -> list[RunRecord]:
        """Those that a program began, by their last activity, newest first."""
        return self._where("cwd = ? AND kind <> 'session' ORDER BY active_at DESC", cwd)

    def beginning_with(self, prefix: str, limit: int) -> list[RunRecord]:
        return self._where("session >= ?1 AND session < ?1 || char(1114111) LIMIT ?2", prefix, limit)

    def quiet_since(self, moment: float) -> list[str]:
        return [row[0] for row in self._sql.all("SELECT session FROM runs WHERE active_at < ?", moment)]

    def any_spans(self, start: float, end: float) -> bool:
        """Whether a run had begun by `end`, and was still active at `start` or later."""
        return bool(self._sql.value("SELECT 1 FROM runs WHERE active_at >= ? AND started_at <= ? LIMIT 1", start, end))

    def remove(self, sessions: list[str]) -> None:
        """All that any table has about these sessions, which must make up whole trees or have no children."""
        # Usage goes before the children, while the totals can still tell its template.
        keys = dict.fromkeys(("usage", "accounts", "tasks", "marks", "cursors", "runs"), "session")
        for table, key in {**keys, "outbox": "recipient", "children": "id"}.items():
            self._sql.all(f"DELETE FROM {table} WHERE {key} IN (SELECT value FROM json_each(?))", json.dumps(sessions))

    def _where(self, condition: str, *values: object) -> list[RunRecord]:
        return [RunRecord(*row) for row in self._sql.all(f"SELECT {_COLUMNS} FROM runs WHERE {condition}", *values)]
