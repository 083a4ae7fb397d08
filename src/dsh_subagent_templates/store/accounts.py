"""The `accounts` table, which holds sums, and the `usage` table, which has a row for each request."""

from ..core.children.accounts import Account
from ..core.children.usage import Charge, Spend
from .connection import Connection

_ESTIMATES = "session = ? AND purpose = 'outside-estimate'"


class Accounts:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def get(self, session: str) -> Account:
        stored = self._sql.value("SELECT account FROM accounts WHERE session = ?", session)
        return Account.model_validate_json(stored) if stored else Account()

    def put(self, session: str, account: Account) -> None:
        stored = account.model_dump_json(exclude_defaults=True)
        self._sql.all("INSERT OR REPLACE INTO accounts VALUES (?, ?)", session, stored)

    def has_charge(self, key: str) -> bool:
        return bool(self._sql.value("SELECT 1 FROM usage WHERE key = ?", key))

    def add_charge(self, session: str, charge: Charge, cost: float | None, key: str | None = None) -> None:
        tokens = charge.tokens
        self._sql.all(
            "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(session, charge.at, charge.route, charge.purpose),
            *(tokens.fresh, tokens.cache_read, tokens.cache_write, tokens.output, cost, key),
        )

    def by_route(self, session: str) -> dict[str, Spend]:
        """What this session alone used on each route. `steps` counts the requests."""
        rows = self._sql.all(
            "SELECT route, sum(fresh_input + cache_read + cache_write), sum(output), sum(cache_read), sum(cache_write),"
            " count(*), total(cost), sum(cost IS NULL) FROM usage WHERE session = ? GROUP BY route ORDER BY min(rowid)",
            session,
        )
        return {row[0]: Spend(*row[1:]) for row in rows}

    def remove(self, session: str) -> None:
        for table in ("accounts", "usage"):
            self._sql.all(f"DELETE FROM {table} WHERE session = ?", session)

    # An outside agent may name its cost only when its turn ends. Until then its requests hold our estimates.

    def unpriced_estimate(self, session: str) -> str | None:
        """The route of a request that we could not even estimate."""
        route: str | None = self._sql.value(f"SELECT route FROM usage WHERE {_ESTIMATES} AND cost IS NULL", session)
        return route

    def withdraw_estimates(self, session: str, route: str) -> Spend:
        """The agent's own figure replaces them. Returns what they had added to the account."""
        which = f"{_ESTIMATES} AND route = ?"
        dollars, unpriced = self._sql.all(
            f"SELECT total(cost), total(cost IS NULL) FROM usage WHERE {which}", session, route
        )[0]
        self._sql.all(f"UPDATE usage SET cost = 0, purpose = 'outside' WHERE {which}", session, route)
        return Spend(dollars=dollars, unpriced=int(unpriced))

    def keep_estimates(self, session: str) -> None:
        self._sql.all(f"UPDATE usage SET purpose = 'outside' WHERE {_ESTIMATES}", session)
