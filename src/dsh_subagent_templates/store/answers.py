"""The `answers` table: how each child's latest work ended, whether or not anybody was told."""

import json
from collections.abc import Iterator

from ..core.delivery.reports import Report
from .connection import Connection

_ALL = 2**31 - 1


class Answers:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def last(self, session: str, chars: int = _ALL) -> Report | None:
        """With the first `chars` of its text."""
        # As bytes, because SQLite's text functions stop at a NUL.
        query = "SELECT report, substr(CAST(text AS BLOB), 1, ?) FROM answers WHERE session = ?"
        for report, start in self._sql.all(query, min(chars * 4, _ALL), session):
            text = (start or b"").decode(errors="ignore")[:chars]
            return Report.model_validate({**json.loads(report), "text": text})
        return None

    def troubled(self, limit: int) -> list[str]:
        """The sessions whose latest work went wrong, newest first."""
        wrong = "json_extract(report, '$.outcome') NOT IN ('completed', 'interrupted')"  # spelt as in the index
        query = f"SELECT session FROM answers INDEXED BY troubles WHERE {wrong} ORDER BY rowid DESC LIMIT ?"
        return [row[0] for row in self._sql.all(query, limit)]

    def texts_of_sizes(self, sizes: set[int]) -> Iterator[str]:
        """Those with one of these lengths in bytes."""
        query = "SELECT session FROM answers WHERE length(CAST(text AS BLOB)) IN (SELECT value FROM json_each(?))"
        for (session,) in self._sql.all(query, json.dumps([*sizes])) if sizes else ():
            yield self._sql.value("SELECT text FROM answers WHERE session = ?", session) or ""

    def put(self, session: str, report: Report) -> None:
        rest = report.model_dump_json(exclude={"text"}, exclude_defaults=True)
        earlier = None if report.text else self.latest_text(session)
        self._sql.all("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", session, rest, report.text, earlier)

    def latest_text(self, session: str) -> str:
        """That of the last report which had any."""
        return self._sql.value("SELECT coalesce(earlier, text) FROM answers WHERE session = ?", session) or ""
