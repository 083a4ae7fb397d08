"""The `children` table. Every question about one parent is answered from an index."""

import json
import sqlite3
from functools import lru_cache
from typing import Any

from ..core.children.child import Child, ChildState, Spec
from .connection import Connection

_spec = lru_cache(maxsize=256)(Spec.model_validate_json)


def _child(row: sqlite3.Row) -> Child:
    return Child(
        row["id"],
        row["parent"],
        row["name"],
        row["depth"],
        _spec(row["spec"]),
        ChildState(row["state"]),
        row["created_at"],
        row["awaited_by"],
    )


class Children:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def _where(self, condition: str, *values: object) -> list[Child]:
        return [_child(row) for row in self._sql.all(f"SELECT * FROM children WHERE {condition}", *values)]

    def _one(self, condition: str, *values: object) -> Child | None:
        return next(iter(self._where(condition, *values)), None)

    def get(self, id_: str) -> Child | None:
        return self._one("id = ?", id_)

    def named(self, parent: str, name: str) -> Child | None:
        return self._one("parent = ? AND name = ? AND deleted_by IS NULL", parent, name)

    def created_by(self, call_key: str) -> Child | None:
        return self._one("created_by = ?", call_key)

    def deleted_by(self, parent: str, call_key: str) -> list[Child]:
        return self._where("parent = ? AND deleted_by = ? ORDER BY position", parent, call_key)

    def all(self) -> list[Child]:
        """Deleted ones too, oldest first."""
        return self._where("1 ORDER BY position")

    def of(self, parent: str, newest: int = -1) -> list[Child]:
        """Those not deleted, oldest first."""
        return self._where("parent = ? AND deleted_by IS NULL ORDER BY position DESC LIMIT ?", parent, newest)[::-1]

    def ids_in(self, parent: str, state: ChildState, limit: int = -1) -> list[str]:
        """In the order in which they asked for a slot."""
        query = "SELECT id FROM children WHERE parent = ? AND state = ? ORDER BY ticket LIMIT ?"
        return [row[0] for row in self._sql.all(query, parent, state, limit)]

    def count(self, parent: str, state: ChildState | None = None) -> int:
        if state is None:
            return int(self._sql.value("SELECT count(*) FROM children WHERE parent = ? AND deleted_by IS NULL", parent))
        return int(self._sql.value("SELECT count(*) FROM children WHERE parent = ? AND state = ?", parent, state))

    def is_parent(self, session: str) -> bool:
        """Whether it ever delegated."""
        return bool(self._sql.value("SELECT 1 FROM children WHERE parent = ? LIMIT 1", session))

    def any_busy(self, parent: str) -> bool:
        query = "SELECT 1 FROM children WHERE parent = ? AND state IN ('queued', 'working') LIMIT 1"
        return bool(self._sql.value(query, parent))

    def unfinished_below(self, root: str) -> list[Child]:
        """Descendants that are queued, working or half deleted."""
        return self._where(
            """id IN (WITH RECURSIVE tree (id) AS (
                SELECT ? UNION SELECT c.id FROM children c JOIN tree ON c.parent = tree.id
                WHERE c.state IN ('queued', 'working', 'idle', 'deleting')) SELECT id FROM tree)
            AND id <> ? AND +state IN ('queued', 'working', 'deleting') ORDER BY position""",
            *(root, root),
        )

    def parents(self) -> list[str]:
        query = "SELECT parent FROM children WHERE deleted_by IS NULL GROUP BY parent ORDER BY min(position)"
        return [row[0] for row in self._sql.all(query)]

    def add(self, child: Child, created_by: str | None) -> None:
        self._sql.all(
            "INSERT INTO children (id, parent, name, depth, spec, state, created_at, created_by, awaited_by)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(child.id, child.parent, child.name, child.depth, json.dumps(child.spec.dump()), child.state),
            *(child.created_at, created_by, child.awaited_by),
        )

    def remove(self, id_: str) -> None:
        """For a child whose call failed, and so never was."""
        self._sql.all("DELETE FROM children WHERE id = ?", id_)

    def set_state(self, id_: str, state: ChildState) -> None:
        self._sql.all("UPDATE children SET state = ? WHERE id = ?", state, id_)

    def enqueue(self, child: Child) -> None:
        self._sql.all(
            "UPDATE children SET state = 'queued', ticket = (SELECT coalesce(max(ticket), 0) + 1"
            " FROM children WHERE parent = ? AND state = 'queued') WHERE id = ?",
            *(child.parent, child.id),
        )

    def begin_deleting(self, id_: str, call_key: str) -> None:
        self._sql.all("UPDATE children SET state = 'deleting', deleted_by = ? WHERE id = ?", call_key, id_)

    def set_spec(self, id_: str, spec: Spec) -> None:
        self._sql.all("UPDATE children SET spec = ? WHERE id = ?", json.dumps(spec.dump()), id_)

    def stop_awaiting(self, id_: str) -> None:
        self._sql.all("UPDATE children SET awaited_by = NULL WHERE id = ?", id_)

    def backend_state(self, id_: str) -> Any:
        """What an outside backend stored in order to resume its conversation."""
        return json.loads(self._sql.value("SELECT backend_state FROM children WHERE id = ?", id_) or "null")

    def set_backend_state(self, id_: str, state: Any) -> None:
        self._sql.all("UPDATE children SET backend_state = ? WHERE id = ?", json.dumps(state), id_)
