"""Opens and migrates the database.

SQL runs on the event loop: a transaction then cannot interleave with anything, and takes less time than
a hand-over to a thread would.
"""

from pathlib import Path
from typing import Self

from ..core.errors import StoreError
from .accounts import Accounts
from .backlogs import Backlogs
from .children import Children
from .connection import DAMAGED, Connection
from .cursors import Cursors
from .leases import Leases
from .lives import Lives
from .long_texts import LongTexts
from .marks import Marks
from .outbox import Outbox
from .quotas import Quotas
from .runs import Runs
from .schema import APPLICATION_ID, MIGRATIONS
from .spare_room import SpareRoom
from .tasks import Tasks
from .totals import Sums
from .transaction import atomically, when_unlocked


def data_dir(home: Path) -> Path:
    return home / "subagent-templates"


class Store:
    def __init__(self, home: Path, sql: Connection) -> None:
        self.home = home
        self.sql = sql
        self.accounts = Accounts(sql)
        self.tasks = Tasks(sql)
        self.backlogs = Backlogs(sql)
        self.lives = Lives(sql)
        self.marks = Marks(sql)
        self.runs = Runs(sql)
        self.totals = Sums(sql)
        self.leases = Leases(data_dir(home) / "leases")
        self.children = Children(self.sql)
        self.outbox = Outbox(self.sql)
        self.cursors = Cursors(self.sql)
        self.quotas = Quotas(self.sql)
        self.long_texts = LongTexts(data_dir(home) / "results")
        self.spare_room = SpareRoom(data_dir(home))

    @staticmethod
    def path(home: Path) -> Path:
        return data_dir(home) / "state.sqlite3"

    @classmethod
    async def open(cls, home: Path) -> Self:
        """Create or migrate the database. A newer or damaged one is refused before anything is written."""
        try:
            data_dir(home).mkdir(mode=0o700, parents=True, exist_ok=True)
            if not cls.path(home).exists():
                cls.path(home).touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"The subagent database {cls.path(home)} cannot be created: {error}") from error
        SpareRoom(data_dir(home)).free_if_needed()
        store = cls(home, Connection(cls.path(home)))
        try:
            if await when_unlocked(store._version) < len(MIGRATIONS):
                await when_unlocked(lambda: store.sql.value("PRAGMA journal_mode = WAL"))
                await store._migrate()
            await when_unlocked(store._probe)
        except BaseException:
            store.close()
            raise
        return store

    def foreign_commits(self) -> int:
        """A number that changes when another process commits."""
        return int(self.sql.value("PRAGMA data_version"))

    def close(self) -> None:
        self.leases.release()
        self.sql.close()

    def _version(self) -> int:
        # One statement, so that another process's first migration cannot fall between the three.
        version, owner, tables = self.sql.all(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )[0]
        if version > len(MIGRATIONS):
            raise self.sql.refusal(
                f"has format {version}, newer than this release reads ({len(MIGRATIONS)}). "
                "It was left as it is. Upgrade dsh-subagent-templates"
            )
        if tables and owner != APPLICATION_ID:
            raise self.sql.refusal(DAMAGED)
        return int(version)

    async def _migrate(self) -> None:
        async with atomically(self.sql):
            for statements in MIGRATIONS[self._version() :]:
                for statement in statements:
                    if callable(statement):
                        statement(self.sql)
                    else:
                        self.sql.all(statement)
            self.sql.all(f"PRAGMA application_id = {APPLICATION_ID}")
            self.sql.all(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _probe(self) -> None:
        """Finds damage before a write adds to it. A large file is only sampled, for a quick start."""
        if self.sql.value("PRAGMA page_count") < 4096 and self.sql.value("PRAGMA quick_check(1)") != "ok":
            raise self.sql.refusal(DAMAGED)
        for table in ("children", "outbox", "cursors", "providers", "accounts", "usage", "tasks", "runs"):
            self.sql.all(f"SELECT max(rowid) FROM {table}")
