"""The `cursors` table: how far each session's log has been read."""

from dataclasses import dataclass

from ..core.log.fold import Fold
from .connection import Connection


@dataclass(frozen=True)
class Cursor:
    next_seq: int | None
    """None starts at the log's end, for a session whose past does not concern us."""
    fold: Fold


class Cursors:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def has(self, session: str) -> bool:
        """A child has a cursor once its session is known to be on disk."""
        return bool(self._sql.value("SELECT 1 FROM cursors WHERE session = ?", session))

    def get(self, session: str) -> Cursor | None:
        rows = self._sql.all("SELECT next_seq, fold FROM cursors WHERE session = ?", session)
        return Cursor(rows[0][0], Fold.model_validate_json(rows[0][1])) if rows else None

    def next_seq(self, session: str) -> int | None:
        seq: int | None = self._sql.value("SELECT next_seq FROM cursors WHERE session = ?", session)
        return seq

    def fold(self, session: str) -> Fold:
        return cursor.fold if (cursor := self.get(session)) else Fold()

    def put(self, session: str, cursor: Cursor) -> None:
        fold = cursor.fold.model_dump_json(exclude_none=True)
        self._sql.all("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", session, cursor.next_seq, fold)
