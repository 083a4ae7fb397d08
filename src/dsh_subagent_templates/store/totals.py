"""The `totals` table. Triggers keep it equal to the sums over `children` and `usage`, which take too long to add up."""

from ..core.children.usage import Spend
from .connection import Connection

_SPEND = "sum(input), sum(output), sum(cache_read), sum(cache_write), 0, round(total(dollars), 9), sum(unpriced)"


class Sums:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def by_template(self) -> dict[str, tuple[int, Spend]]:
        """How many children each has had, deleted ones too, and what they used themselves."""
        query = f"SELECT template, children, {_SPEND} FROM totals WHERE children > 0 GROUP BY template"
        return {row[0]: (row[1], Spend(*row[2:])) for row in self._sql.all(query)}

    def overall(self) -> Spend:
        """With the top agents, whose row has no template."""
        return Spend(*self._sql.all(f"SELECT {_SPEND} FROM totals")[0])
