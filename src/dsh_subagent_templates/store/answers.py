"""The `answers` table: how each child's latest work ended, whether or not anybody was told."""

import json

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

    def put(self, session: str, report: Report) -> None:
        rest = report.model_dump_json(exclude={"text"}, exclude_defaults=True)
        self._sql.all("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", session, rest, report.text)
