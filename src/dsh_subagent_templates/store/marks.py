"""The `marks` table: what happened to each child, and when."""

from ..core.life.timeline import Mark
from .connection import Connection


class Marks:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def add(self, session: str, mark: Mark) -> None:
        self._sql.all("INSERT INTO marks VALUES (?, ?, ?, ?)", session, mark.kind, mark.at, mark.note)

    def of(self, session: str) -> list[Mark]:
        """In the order in which they were written."""
        query = "SELECT kind, at, note FROM marks WHERE session = ? ORDER BY rowid"
        return [Mark(*row) for row in self._sql.all(query, session)]
