"""The `runs` table: a row for the top of each tree."""

from dataclasses import astuple, dataclass
from typing import Literal

from ..core.delivery.reports import Outcome
from .connection import Connection


@dataclass(frozen=True)
class Run:
    session: str
    kind: Literal["run", "program", "session"]
    """An agent that we gave a task, Python code that starts children itself, or any other session of DSH."""
    task: str
    cwd: str
    started_at: float
    ended_at: float | None = None
    outcome: Outcome | None = None
    holder: str | None = None


class Runs:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def has(self, session: str) -> bool:
        return bool(self._sql.value("SELECT 1 FROM runs WHERE session = ?", session))

    def get(self, session: str) -> Run | None:
        return next((Run(*row) for row in self._sql.all("SELECT * FROM runs WHERE session = ?", session)), None)

    def add(self, run: Run) -> None:
        """Does nothing if the session has a row."""
        self._sql.all("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *astuple(run))

    def end(self, session: str, outcome: Outcome, now: float) -> None:
        self._sql.all("UPDATE runs SET ended_at = ?, outcome = ? WHERE session = ?", now, outcome, session)
