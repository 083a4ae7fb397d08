"""The `accounts` table, which holds sums, and the `usage` table, which has a row for each request."""

from ..core.children.usage import Charge, Spend
from ..core.life.accounts import Account
from ..core.stored import from_json, to_json
from .connection import Connection

_ESTIMATES = "session = ? AND purpose = 'outside-estimate'"


class Accounts:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def get(self, session: str) -> Account:
        return from_json(Account, self._sql.value("SELECT account FROM accounts WHERE session = ?", session))

    def put(self, session: str, account: Account) -> None:
        self._sql.all("INSERT OR REPLACE INTO accounts VALUES (?, ?)", session, to_json(account))

    def has_charge(self, key: str) -> bool:
        return bool(self._sql.value("SELECT 1 FROM usage WHERE key = ?", key))

    def add_charge(self, session: str, charge: Charge, cost: float | None, key: str | None = None) -> None:
        tokens = charge.tokens
        self._sql.all(
            "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(session, charge.at, charge.route, charge.purpose),
            *(tokens.fresh, tokens.cache_read, tokens.cache_write, tokens.output, cost, key),
        )

    def has_answered(self, provider: str, since: float) -> bool:
        latest = "SELECT at > ? FROM usage WHERE instr(route, ?) = 1 ORDER BY rowid DESC LIMIT 1"
        return bool(self._sql.value(latest, since, f"{provider}/"))

    def any_estimate(self) -> bool:
        return bool(self._sql.value("SELECT 1 FROM usage INDEXED BY estimates WHERE purpose = 'estimate' LIMIT 1"))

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
