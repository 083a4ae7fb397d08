"""Runs SQL, and turns SQLite's failures into errors that say what to do."""

import sqlite3
from pathlib import Path
from typing import Any

from ..core.errors import StoreError

DAMAGED = (
    "is damaged, or is not this plugin's database. It was left as it is. Restore it from a backup, "
    "or move it away to start anew (sessions are kept, but parents forget their children)"
)
_REMEDIES = {
    sqlite3.SQLITE_FULL: "cannot be written because the disk is full. Free some space",
    sqlite3.SQLITE_IOERR: "cannot be read or written (disk I/O error). Check that the disk is not full",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close whatever holds a transaction on it",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
}


class LockedError(StoreError):
    """Another connection is writing."""


class Connection:
    may_write = False
    """Only `atomically` sets this."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # No busy timeout: waiting here would stall every session, so `Store.write` awaits instead.
            self._sqlite = sqlite3.connect(path, isolation_level=None, timeout=0)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        self._sqlite.row_factory = sqlite3.Row
        # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere these change nothing.
        self.all("PRAGMA fullfsync = ON")
        self.all("PRAGMA checkpoint_fullfsync = ON")

    def all(self, sql: str, *values: object) -> list[sqlite3.Row]:
        assert self.may_write or not sql.startswith(("INSERT", "UPDATE", "DELETE")), "a write outside a transaction"
        try:
            return self._sqlite.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def value(self, sql: str, *values: object) -> Any:
        rows = self.all(sql, *values)
        return rows[0][0] if rows else None

    def rollback(self) -> None:
        if self._sqlite.in_transaction:  # a full disk ends it by itself
            self.all("ROLLBACK")

    def close(self) -> None:
        self._sqlite.close()

    def refusal(self, remedy: str) -> StoreError:
        return StoreError(f"The subagent database {self.path} {remedy}.")

    def _explain(self, error: sqlite3.Error) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        refusal = self.refusal(_REMEDIES.get(code, f"cannot be used: {error}"))
        return LockedError(refusal) if code == sqlite3.SQLITE_BUSY else refusal
