"""The `providers` table: balances and marks of exhaustion, shared by every process of a home."""

from ..core.children.pools import Quota, Window
from .connection import Connection


class Providers:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def quota(self, provider: str) -> Quota:
        for row in self._sql.all("SELECT * FROM providers WHERE provider = ?", provider):
            known = row["remaining"] is not None
            balance = Window(remaining=row["remaining"], capacity=row["capacity"]) if known else None
            return Quota(balance, row["read_at"], row["warning"], row["exhausted_until"], row["exhausted_by"])
        return Quota()

    def set_balance(self, provider: str, balance: Window | None, warning: str | None, now: float) -> None:
        self._sql.all("INSERT OR IGNORE INTO providers (provider) VALUES (?)", provider)
        self._sql.all(
            "UPDATE providers SET remaining = ?, capacity = ?, warning = ?, read_at = ? WHERE provider = ?",
            *(balance and balance.remaining, balance and balance.capacity, warning, now, provider),
        )

    def mark_exhausted(self, provider: str, until: float, error: str) -> None:
        self._sql.all("INSERT OR IGNORE INTO providers (provider) VALUES (?)", provider)
        query = "UPDATE providers SET exhausted_until = ?, exhausted_by = ? WHERE provider = ?"
        self._sql.all(query, until, error, provider)
