"""The `outbox` table. A delivered message loses its body at once, and its row after `KEEP_SECONDS`."""

import json
import sqlite3

from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from .connection import Connection

KEEP_SECONDS = 30 * 24 * 3600
_UNDELIVERED = "state NOT IN ('seen', 'dropped')"


def _message(row: sqlite3.Row) -> Message:
    body = json.loads(row["body"] or '""')
    return Message(
        row["id"],
        Kind(row["kind"]),
        row["sender"],
        row["recipient"],
        row["name"],
        body if isinstance(body, str) else Report.model_validate(body),
        row["changed_at"],
        State(row["state"]),
        row["call_key"],
        row["failures"],
        row["reason"],
    )


class Outbox:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def _where(self, condition: str, *values: object) -> list[Message]:
        rows = self._sql.all(f"SELECT * FROM outbox WHERE {condition} ORDER BY position", *values)
        return [_message(row) for row in rows]

    def has(self, id_: str) -> bool:
        return bool(self._sql.value("SELECT 1 FROM outbox WHERE id = ?", id_))

    def undelivered(self, recipient: str) -> list[Message]:
        return self._where(f"recipient = ? AND {_UNDELIVERED}", recipient)

    def dropped(self, recipient: str) -> list[Message]:
        return self._where("recipient = ? AND state = 'dropped'", recipient)

    def all_unseen(self) -> list[Message]:
        return self._where("state <> 'seen'")

    def count_undelivered(self, recipient: str) -> int:
        return int(self._sql.value(f"SELECT count(*) FROM outbox WHERE recipient = ? AND {_UNDELIVERED}", recipient))

    def recipients(self) -> list[str]:
        return [row[0] for row in self._sql.all(f"SELECT DISTINCT recipient FROM outbox WHERE {_UNDELIVERED}")]

    def held_for(self, recipient: str, call_key: str) -> Message | None:
        return next(iter(self._where(f"recipient = ? AND {_UNDELIVERED} AND call_key = ?", recipient, call_key)), None)

    def add(self, message: Message) -> None:
        body = message.body if isinstance(message.body, str) else message.body.dump()
        self._sql.all(
            "INSERT INTO outbox (id, kind, sender, recipient, name, body, state, call_key, failures, reason,"
            " changed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(message.id, message.kind, message.sender, message.recipient, message.name),
            *(json.dumps(body, ensure_ascii=False), message.state, message.call_key),
            *(message.failures, message.reason, message.changed_at),
        )

    def update(self, message: Message) -> None:
        self._sql.all(
            "UPDATE outbox SET state = ?, failures = ?, reason = ?, changed_at = ?,"
            " body = CASE WHEN ? THEN NULL ELSE body END WHERE id = ?",
            *(message.state, message.failures, message.reason, message.changed_at),
            *(message.state is State.SEEN, message.id),
        )

    def explain(self, id_: str, reason: str) -> None:
        self._sql.all("UPDATE outbox SET reason = ? WHERE id = ? AND state = 'pending'", reason, id_)

    def remove_all_to(self, recipient: str) -> None:
        self._sql.all(f"DELETE FROM outbox WHERE recipient = ? AND {_UNDELIVERED}", recipient)

    def prune(self, now: float) -> None:
        query = "DELETE FROM outbox WHERE state IN ('seen', 'dropped') AND changed_at < ?"
        self._sql.all(query, now - KEEP_SECONDS)
