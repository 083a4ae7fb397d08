"""Whether Python's SQLite is new enough for the store."""

import sqlite3

from .finding import Finding

LEAST_SQLITE = (3, 33)
"""The store uses `UPDATE ... FROM`."""


def check_sqlite() -> Finding:
    if sqlite3.sqlite_version_info >= LEAST_SQLITE:
        return Finding("ok", "SQLite", sqlite3.sqlite_version)
    least = ".".join(map(str, LEAST_SQLITE))
    remedy = "install this package under a Python with a newer one, such as uv's or conda's"
    return Finding("error", "SQLite", f"this Python has {sqlite3.sqlite_version}, and {least} is the least: {remedy}")
