"""The `outbox` table. A delivered message loses its body at once, and its row after `KEEP_SECONDS`."""

import json
import sqlite3
from collections.abc import Collection

from ..core.life.reports import Report
from ..core.messages.message import Kind, Message, Reason, State
from ..core.stored import from_json, to_json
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
        from_json(Reason, row["reason"]) if row["reason"] else None,
    )


def _body(message: Message) -> str:
    return json.dumps(message.body if isinstance(message.body, str) else message.body.dump(), ensure_ascii=False)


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

    def undelivered_except(self, recipient: str, senders: Collection[str]) -> list[Message]:
        others = "sender NOT IN (SELECT value FROM json_each(?))"
        return self._where(f"recipient = ? AND {_UNDELIVERED} AND {others}", recipient, json.dumps([*senders]))

    def undelivered_from(self, sender: str, recipient: str) -> list[Message]:
        return self._where(f"sender = ? AND +recipient = ? AND {_UNDELIVERED}", sender, recipient)

    def senders(self, recipient: str, *kinds: Kind) -> set[str]:
        """Of its undelivered messages of these kinds, but for those that a call has taken."""
        query = f"SELECT sender, kind FROM outbox WHERE recipient = ? AND {_UNDELIVERED} AND state <> 'held'"
        rows = self._sql.all(query, recipient)
        return {sender for sender, kind in rows if kind in kinds}

    def dropped(self, recipient: str) -> list[Message]:
        return self._where("recipient = ? AND state = 'dropped'", recipient)

    def all_unseen(self) -> list[Message]:
        return self._where("state <> 'seen'")

    def latest_unseen(self, dropped_since: float, limit: int) -> tuple[list[Message], int]:
        """The newest that wait or were dropped lately, and how many there are in all."""
        found = (
            f"SELECT position FROM outbox INDEXED BY undelivered WHERE {_UNDELIVERED} UNION ALL"
            " SELECT position FROM outbox INDEXED BY dropped WHERE state = 'dropped' AND changed_at >= ?"
        )
        newest = self._where(f"position IN ({found} ORDER BY position DESC LIMIT ?)", dropped_since, limit)
        return newest, int(self._sql.value(f"SELECT count(*) FROM ({found})", dropped_since))

    def count_undelivered(self, recipient: str) -> int:
        return int(self._sql.value(f"SELECT count(*) FROM outbox WHERE recipient = ? AND {_UNDELIVERED}", recipient))

    def recipients(self) -> list[str]:
        return [row[0] for row in self._sql.all(f"SELECT DISTINCT recipient FROM outbox WHERE {_UNDELIVERED}")]

    def held_keys(self, recipient: str) -> dict[str, str]:
        """The call that each held message is kept for, by the message's id."""
        query = f"SELECT id, call_key FROM outbox WHERE recipient = ? AND {_UNDELIVERED} AND state = 'held'"
        return dict(map(tuple, self._sql.all(query, recipient)))

    def held_for(self, recipient: str, call_key: str) -> list[Message]:
        return self._where(f"recipient = ? AND {_UNDELIVERED} AND state = 'held' AND call_key = ?", recipient, call_key)

    def add(self, message: Message) -> None:
        self._sql.all(
            "INSERT INTO outbox (id, kind, sender, recipient, name, body, state, call_key, failures, reason,"
            " changed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(message.id, message.kind, message.sender, message.recipient, message.name),
            *(_body(message), message.state, message.call_key),
            *(message.failures, message.reason and to_json(message.reason), message.changed_at),
        )

    def update(self, message: Message) -> None:
        self._sql.all(
            "UPDATE outbox SET state = ?, call_key = ?, failures = ?, reason = ?, changed_at = ?,"
            " body = CASE WHEN ? THEN NULL ELSE body END WHERE id = ?",
            *(
                message.state,
                message.call_key,
                message.failures,
                message.reason and to_json(message.reason),
                message.changed_at,
            ),
            *(message.state is State.SEEN, message.id),
        )

    def restore(self, message: Message) -> None:
        """One that was seen is pending again, in its old place."""
        query = "UPDATE outbox SET state = 'pending', body = ? WHERE id = ? AND state = 'seen'"
        self._sql.all(query, _body(message), message.id)

    def change_sender(self, old: str, new: str, recipient: str) -> None:
        """For the messages that the recipient has yet to read."""
        query = f"UPDATE outbox SET sender = ? WHERE sender = ? AND +recipient = ? AND {_UNDELIVERED}"
        self._sql.all(query, new, old, recipient)

    def explain(self, id_: str, reason: Reason) -> None:
        self._sql.all("UPDATE outbox SET reason = ? WHERE id = ? AND state = 'pending'", to_json(reason), id_)

    def withdraw(self, id_: str) -> None:
        """If it has not been sent."""
        self._sql.all("DELETE FROM outbox WHERE id = ? AND state IN ('pending', 'held')", id_)

    def prune(self, now: float) -> None:
        query = "DELETE FROM outbox WHERE state IN ('seen', 'dropped') AND changed_at < ?"
        self._sql.all(query, now - KEEP_SECONDS)
