"""The format of the database. A released step never changes; a new format appends one."""

from collections.abc import Callable

from . import format_2, format_3
from .connection import Connection

APPLICATION_ID = 0x44534154

MIGRATIONS: tuple[tuple[str | Callable[[Connection], None], ...], ...] = (
    (
        """CREATE TABLE children (
            position INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            parent TEXT NOT NULL,
            name TEXT NOT NULL CHECK (name <> ''),
            depth INTEGER NOT NULL,
            spec TEXT NOT NULL,
            state TEXT NOT NULL,
            ticket INTEGER,
            created_at REAL NOT NULL,
            created_by TEXT UNIQUE,
            awaited_by TEXT,
            deleted_by TEXT,
            backend_state TEXT)""",
        "CREATE UNIQUE INDEX live_names ON children (parent, name) WHERE deleted_by IS NULL",
        "CREATE INDEX by_state ON children (parent, state, ticket)",
        "CREATE INDEX by_age ON children (parent, position)",
        """CREATE TABLE outbox (
            position INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL,
            sender TEXT NOT NULL,
            recipient TEXT NOT NULL,
            name TEXT NOT NULL,
            body TEXT,
            state TEXT NOT NULL,
            call_key TEXT,
            failures INTEGER NOT NULL,
            reason TEXT,
            changed_at REAL NOT NULL)""",
        "CREATE INDEX undelivered ON outbox (recipient, position) WHERE state NOT IN ('seen', 'dropped')",
        "CREATE INDEX dropped ON outbox (recipient, position) WHERE state = 'dropped'",
        "CREATE INDEX settled ON outbox (changed_at) WHERE state IN ('seen', 'dropped')",
        "CREATE TABLE cursors (session TEXT PRIMARY KEY, next_seq INTEGER, fold TEXT NOT NULL)",
        """CREATE TABLE providers (
            provider TEXT PRIMARY KEY,
            remaining REAL,
            capacity REAL,
            read_at REAL NOT NULL DEFAULT 0,
            warning TEXT,
            exhausted_until REAL NOT NULL DEFAULT 0,
            exhausted_by TEXT)""",
        "CREATE TABLE imports (source TEXT PRIMARY KEY)",
    ),
    (*format_2.STATEMENTS, format_2.open_accounts),
    (*format_3.STATEMENTS, format_3.convert),
)
