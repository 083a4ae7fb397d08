"""The `children` table. Every question about one parent is answered from an index."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..core.children.child import Child, Spec
from ..core.life import states
from ..core.life.states import SessionState
from .connection import Connection

_spec = lru_cache(maxsize=256)(Spec.model_validate_json)
# Spelt as in the index, or SQLite would not use it.
_UNFINISHED = "state IN ('queued', 'working', 'awaiting-jobs', 'jobs-left', 'stopping', 'deleting')"
_ISOLATED = "json_extract(spec, '$.isolation') IS NOT NULL"
NOT_HANDED_OVER = "json_extract(spec, '$.escalation.handedTo') IS NULL"
_BELOW = "lineage >= ?1 AND lineage < ?1 || '~'"


class Active(NamedTuple):
    id: str
    parent: str
    state: SessionState
    holder: str | None


@lru_cache(maxsize=256)
def _ancestors(lineage: str) -> tuple[str, ...]:
    return tuple(json.loads(lineage))


def _child(row: sqlite3.Row) -> Child:
    return Child(
        row["id"],
        _ancestors(row["lineage"]),
        row["name"],
        _spec(row["spec"]),
        SessionState(row["state"]),
        row["created_at"],
        row["awaited_by"],
        row["holder"],
    )


def _lineage(ancestors: Sequence[str]) -> str:
    return json.dumps(ancestors, ensure_ascii=False, separators=(",", ":"))


def _among(wanted: Iterable[SessionState]) -> str:
    return f"state IN ({', '.join(repr(state.value) for state in sorted(wanted))})"


class Children:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def _where(self, condition: str, *values: object) -> list[Child]:
        return [_child(row) for row in self._sql.all(f"SELECT * FROM children WHERE {condition}", *values)]

    def _one(self, condition: str, *values: object) -> Child | None:
        return next(iter(self._where(condition, *values)), None)

    def get(self, id_: str) -> Child | None:
        return self._one("id = ?", id_)

    def current(self, id_: str) -> Child | None:
        """The child or, if it was a failed attempt, the attempt that has its work now."""
        child = self.get(id_)
        return self.current(child.handed_to) if child and child.handed_to else child

    def is_in_failed_attempt(self, child: Child) -> bool:
        """Whether the child, or one above it, has handed its task over to another attempt."""
        return any(it and it.handed_to for it in map(self.get, (child.id, *child.ancestors[1:])))

    def is_in_trial(self, child: Child) -> bool:
        """Whether the child is a trial of `compare`, or is below one."""
        first = self.get(child.ancestors[1]) if child.depth > 1 else child
        return bool(first and (it := first.spec.isolation) and it.terms and it.terms.only_measured)

    def named(self, parent: str, name: str) -> Child | None:
        return self._one("parent = ? AND name = ? AND deleted_by IS NULL", parent, name)

    def created_by(self, call_key: str) -> Child | None:
        child = self._one("created_by = ?", call_key)
        return self.current(child.handed_to) if child and child.handed_to else child

    def deleted_by(self, parent: str, call_key: str) -> list[Child]:
        return self._where("parent = ? AND deleted_by = ? ORDER BY position", parent, call_key)

    def all(self) -> list[Child]:
        """Deleted ones too, oldest first."""
        return self._where("1 ORDER BY position")

    def of(self, parent: str, newest: int = -1) -> list[Child]:
        """Those not deleted, oldest first."""
        return self._where("parent = ? AND deleted_by IS NULL ORDER BY position DESC LIMIT ?", parent, newest)[::-1]

    def ids_in(self, parent: str, state: SessionState, limit: int = -1) -> list[str]:
        """In the order in which they asked for a slot."""
        query = "SELECT id FROM children WHERE parent = ? AND state = ? ORDER BY ticket LIMIT ?"
        return [row[0] for row in self._sql.all(query, parent, state, limit)]

    def count(self, parent: str, state: SessionState | None = None) -> int:
        if state is None:
            return int(self._sql.value("SELECT count(*) FROM children WHERE parent = ? AND deleted_by IS NULL", parent))
        return int(self._sql.value("SELECT count(*) FROM children WHERE parent = ? AND state = ?", parent, state))

    def is_parent(self, session: str) -> bool:
        """Whether it ever delegated."""
        return bool(self._sql.value("SELECT 1 FROM children WHERE parent = ? LIMIT 1", session))

    def any_isolated(self, parent: str) -> bool:
        return bool(self._sql.value(f"SELECT 1 FROM children WHERE parent = ? AND {_ISOLATED} LIMIT 1", parent))

    def isolated(self) -> list[Child]:
        """Deleted ones too, oldest first. The trials of a comparison are left out, as nobody is to merge them."""
        return [child for child in self._where(f"{_ISOLATED} ORDER BY position") if not self.is_in_trial(child)]

    def isolated_below(self, session: str) -> list[Child]:
        return self._where(f"{_BELOW} AND {_ISOLATED} ORDER BY position", self._prefix(session))

    def with_checkout(self, below: str | None = None) -> list[Child]:
        made = f"{_ISOLATED} AND json_extract(spec, '$.isolation.made')"
        return self._where(f"{_BELOW} AND {made}", self._prefix(below)) if below else self._where(made)

    def any_busy(self, parent: str) -> bool:
        query = f"SELECT 1 FROM children WHERE parent = ? AND {_among(states.BUSY)} LIMIT 1"
        return bool(self._sql.value(query, parent))

    def awaited(self, parent: str) -> list[Child]:
        """Those whose next result goes to a foreground call."""
        return self._where("parent = ? AND awaited_by IS NOT NULL", parent)

    def below(self, session: str) -> list[Child]:
        """All descendants, deleted ones too, oldest first."""
        return self._where(f"{_BELOW} ORDER BY position", self._prefix(session))

    def unfinished_below(self, session: str) -> list[Child]:
        """Descendants that are active or half deleted, oldest first."""
        query = f"SELECT * FROM children INDEXED BY unfinished WHERE {_BELOW} AND {_UNFINISHED} ORDER BY position"
        return [_child(row) for row in self._sql.all(query, self._prefix(session))]

    def count_below(self, session: str, wanted: Iterable[SessionState], limit: int = -1) -> int:
        """`wanted` must be unfinished ones."""
        found = f"SELECT 1 FROM children INDEXED BY unfinished WHERE {_BELOW} AND {_UNFINISHED} AND {_among(wanted)}"
        return int(self._sql.value(f"SELECT count(*) FROM ({found} LIMIT ?2)", self._prefix(session), limit))

    def any_below(self, session: str, wanted: Iterable[SessionState]) -> bool:
        return bool(self.count_below(session, wanted, 1))

    def busy_branches(self, parent: str) -> set[str]:
        """The children that are busy, or have a busy descendant."""
        prefix = self._prefix(parent)
        query = (
            "SELECT DISTINCT coalesce(json_extract(lineage, '$[' || json_array_length(?1 || ']') || ']'), id)"
            f" FROM children INDEXED BY unfinished WHERE {_BELOW} AND {_UNFINISHED} AND {_among(states.BUSY)}"
        )
        return {row[0] for row in self._sql.all(query, prefix)}

    def count_all_below(self, session: str) -> int:
        """Deleted ones too. The attempts at one task count as one."""
        query = f"SELECT count(*) FROM children WHERE {_BELOW} AND (deleted_by IS NULL OR {NOT_HANDED_OVER})"
        return int(self._sql.value(query, self._prefix(session)))

    def first_id(self, parent: str) -> str | None:
        """Deleted or not."""
        id_: str | None = self._sql.value("SELECT id FROM children WHERE parent = ? ORDER BY position LIMIT 1", parent)
        return id_

    def active(self) -> list[Active]:
        """In every tree, oldest first."""
        found = f"children INDEXED BY unfinished WHERE {_UNFINISHED} AND {_among(states.ACTIVE)}"
        rows = self._sql.all(f"SELECT id, parent, state, holder FROM {found} ORDER BY position")
        return [Active(id_, parent, SessionState(state), holder) for id_, parent, state, holder in rows]

    def any_active(self) -> bool:
        return bool(self._sql.value(f"SELECT 1 FROM children INDEXED BY unfinished WHERE {_UNFINISHED} LIMIT 1"))

    def stopping(self) -> list[Child]:
        """In every tree."""
        query = f"SELECT * FROM children INDEXED BY unfinished WHERE {_UNFINISHED} AND state = 'stopping'"
        return [_child(row) for row in self._sql.all(query)]

    def _prefix(self, session: str) -> str:
        """What the lineage of each of its descendants begins with."""
        above = self._sql.value("SELECT lineage FROM children WHERE id = ?", session)
        return _lineage([*json.loads(above or "[]"), session]).removesuffix("]")

    def add(self, child: Child, created_by: str | None) -> None:
        self._sql.all(
            "INSERT INTO children (id, parent, lineage, name, depth, spec, state, created_at, created_by, awaited_by)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(child.id, child.parent, _lineage(child.ancestors), child.name, child.depth),
            *(json.dumps(child.spec.dump()), child.state, child.created_at, created_by, child.awaited_by),
        )

    def enqueue(self, child: Child) -> None:
        """Give the child the last place in its parent's queue."""
        last = "SELECT coalesce(max(ticket), 0) FROM children WHERE parent = ? AND state = 'queued'"
        self._sql.all(f"UPDATE children SET ticket = 1 + ({last}) WHERE id = ?", child.parent, child.id)

    def put_first(self, child: Child) -> None:
        """Give the child the first place in its parent's queue, if it is queued."""
        first = "SELECT min(ticket) FROM children WHERE parent = ? AND state = 'queued'"
        query = f"UPDATE children SET ticket = ({first}) - 1 WHERE id = ? AND state = 'queued'"
        self._sql.all(query, child.parent, child.id)

    def set_holder(self, id_: str, holder: str | None) -> None:
        self._sql.all("UPDATE children SET holder = ? WHERE id = ?", holder, id_)

    def free_name(self, id_: str, call_key: str) -> None:
        self._sql.all("UPDATE children SET deleted_by = ? WHERE id = ?", call_key, id_)

    def set_spec(self, id_: str, spec: Spec) -> None:
        self._sql.all("UPDATE children SET spec = ? WHERE id = ?", json.dumps(spec.dump()), id_)

    def stop_awaiting(self, id_: str) -> None:
        self._sql.all("UPDATE children SET awaited_by = NULL WHERE id = ?", id_)

    def backend_state(self, id_: str) -> Any:
        """What an outside backend stored in order to resume its conversation."""
        return json.loads(self._sql.value("SELECT backend_state FROM children WHERE id = ?", id_) or "null")

    def set_backend_state(self, id_: str, state: Any) -> None:
        self._sql.all("UPDATE children SET backend_state = ? WHERE id = ?", json.dumps(state), id_)
