"""The `providers` table: balances, bars and holds, shared by every process of a home."""

from ..core.children.pools import Bar, Quota, Window
from ..core.life.waiting import Hold
from ..core.stored import from_json, to_json
from .connection import Connection

_NO_BAR = "exhausted_at = 0, exhausted_until = 0, exhausted_by = NULL"


class Quotas:
    """`exhausted_until` is the reset time that the error gave, or 0. The cool-down is applied on reading."""

    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def quota(self, provider: str) -> Quota:
        for row in self._sql.all("SELECT * FROM providers WHERE provider = ?", provider):
            known = row["remaining"] is not None
            balance = Window(remaining=row["remaining"], capacity=row["capacity"]) if known else None
            bar = Bar(row["exhausted_at"], row["exhausted_by"], row["exhausted_until"] or None)
            return Quota(balance, row["read_at"], row["warning"], bar if bar.since else None)
        return Quota()

    def hold(self, provider: str) -> Hold:
        return from_json(Hold, self._sql.value("SELECT hold FROM providers WHERE provider = ?", provider))

    def set_hold(self, provider: str, hold: Hold) -> None:
        self._sql.all("INSERT OR IGNORE INTO providers (provider) VALUES (?)", provider)
        self._sql.all("UPDATE providers SET hold = ? WHERE provider = ?", to_json(hold), provider)

    def names(self) -> list[str]:
        return [row["provider"] for row in self._sql.all("SELECT provider FROM providers ORDER BY provider")]

    def set_balance(self, provider: str, balance: Window | None, warning: str | None, now: float) -> None:
        self._sql.all("INSERT OR IGNORE INTO providers (provider) VALUES (?)", provider)
        self._sql.all(
            "UPDATE providers SET remaining = ?, capacity = ?, warning = ?, read_at = ? WHERE provider = ?",
            *(balance and balance.remaining, balance and balance.capacity, warning, now, provider),
        )

    def set_bar(self, provider: str, bar: Bar) -> None:
        self._sql.all("INSERT OR IGNORE INTO providers (provider) VALUES (?)", provider)
        query = "UPDATE providers SET exhausted_at = ?, exhausted_until = ?, exhausted_by = ? WHERE provider = ?"
        self._sql.all(query, bar.since, bar.resets_at or 0, bar.error, provider)

    def lift_bar(self, provider: str, *, set_before: float) -> None:
        self._sql.all(f"UPDATE providers SET {_NO_BAR} WHERE provider = ? AND exhausted_at < ?", provider, set_before)

    def reset(self, provider: str) -> None:
        """Lifts its bar and its hold, and drops its last reading so that its script is run again."""
        unread = "remaining = NULL, capacity = NULL, warning = NULL, read_at = 0, hold = NULL"
        self._sql.all(f"UPDATE providers SET {_NO_BAR}, {unread} WHERE provider = ?", provider)
