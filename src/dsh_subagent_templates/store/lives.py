"""Each session's life. It is kept in the session's row of `children` or, for a top session, of `runs`."""

from dataclasses import replace

from ..core.life.states import SessionState
from ..core.life.step import Life
from ..core.stored import from_json, to_json
from .connection import Connection

_EITHER = (
    "SELECT state, life, 0 FROM children WHERE id = ?1 UNION ALL SELECT state, life, 1 FROM runs WHERE session = ?1"
)


class Lives:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def get(self, session: str) -> Life:
        for state, rest, is_top in self._sql.all(_EITHER, session):
            return replace(from_json(Life, rest), state=SessionState(state), is_top=bool(is_top))
        return Life(is_top=True)

    def put(self, session: str, life: Life) -> None:
        """The state has a column of its own, which the indexes use."""
        table, key = ("runs", "session") if life.is_top else ("children", "id")
        rest = to_json(replace(life, state=SessionState.IDLE, is_top=False))
        self._sql.all(f"UPDATE {table} SET state = ?, life = ? WHERE {key} = ?", life.state, rest, session)
