"""The real Python side, as a process that can be killed, on a database that outlives it."""

import asyncio
import contextlib
import contextvars
import inspect
import sqlite3
from functools import cache
from pathlib import Path

from dsh_subagent_templates.app import App
from dsh_subagent_templates.checkouts import Checkout, Checkouts
from dsh_subagent_templates.checkouts.origin import Origin
from dsh_subagent_templates.core.config import validation
from dsh_subagent_templates.core.config.schemas import read_answer
from dsh_subagent_templates.core.errors import HostError, SubagentError
from dsh_subagent_templates.service import commit_points
from dsh_subagent_templates.service.facade import Clock
from dsh_subagent_templates.service.reconciler import scheduler, unloading
from dsh_subagent_templates.service.resources.checker import Checker
from dsh_subagent_templates.service.resources.checkouts import ChildCheckouts
from dsh_subagent_templates.service.resources.schema_checks import SchemaChecks
from dsh_subagent_templates.service.resources.surroundings import Surroundings
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.connection import Connection, LockedError
from dsh_subagent_templates.store.leases import Leases
from dsh_subagent_templates.store.schema import MIGRATIONS

_current = contextvars.ContextVar("sidecar")


class Died(Exception):
    """The process died before it answered."""


class Refused(Exception):
    pass


def install(monkeypatch):
    """Cut the service's few ties to files and processes."""

    async def open_store(home):
        return Store(home, _current.get().sql)

    async def nothing(*_):
        pass

    async def check(_, text, schema):
        return read_answer(text, schema)

    monkeypatch.setattr(scheduler, "_POLL_SECONDS", 1000)  # it looks for other processes, and there are none
    monkeypatch.setattr(unloading, "KEPT", 0)
    monkeypatch.setattr(unloading, "DELAY_SECONDS", 0.02)
    monkeypatch.setattr(validation, "schema_mistake", lambda schema: None)  # a tenth of all the time
    monkeypatch.setattr(Store, "open", open_store)
    monkeypatch.setattr(Leases, "hold", lambda self, holder: None)
    monkeypatch.setattr(Leases, "lives", lambda self, holder: holder == _current.get().host.epoch)
    monkeypatch.setattr(Leases, "last_beat", lambda self, holder: _current.get().host.deaths.get(holder, (0, 0)))
    monkeypatch.setattr(Checker, "of_work", lambda _, child, gave_up: _current.get().host.check(child))
    monkeypatch.setattr(Checker, "require_program", nothing)
    monkeypatch.setattr(Checker, "begin_task", nothing)
    monkeypatch.setattr(SchemaChecks, "read", check)
    monkeypatch.setattr(commit_points, "reached", lambda point, session: _current.get().reached(point))
    _without_git(monkeypatch, nothing)


def _without_git(monkeypatch, nothing):
    """An isolated child's checkout is never made. The host notes which ones were to be kept on a branch."""

    async def origin_of(_, folder, calm):
        return Origin(folder, "", None, folder, "sha1")

    async def keep(checkout, name):
        _current.get().host.kept.add(checkout.root)

    monkeypatch.setattr(Checkouts, "origin_of", origin_of)
    monkeypatch.setattr(Checkout, "keep", keep)
    monkeypatch.setattr(ChildCheckouts, "is_ready", lambda *_: True)
    monkeypatch.setattr(ChildCheckouts, "reserved", lambda *_: contextlib.nullcontext())
    for owner, name in ((Checkout, "abandon"), (Checkout, "discard"), (Surroundings, "acquire")):
        monkeypatch.setattr(owner, name, nothing)


class Memory(Connection):
    def __init__(self, database, process=None):
        self.path, self._sqlite, self._process = Path("memory"), database, process

    def all(self, sql, *values):
        if process := self._process:
            if process.dead:
                raise asyncio.CancelledError  # a killed process runs no `finally`
            if sql == "BEGIN IMMEDIATE" and process.host.locked:
                raise LockedError("The database is locked.")
        return super().all(sql, *values)

    def close(self):
        pass


@cache
def _empty():
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.row_factory = sqlite3.Row
    sql = Memory(database)
    sql.may_write = True
    for statement in (statement for step in MIGRATIONS for statement in step):
        statement(sql) if callable(statement) else database.execute(statement)
    return database


def new_database():
    database = sqlite3.connect(":memory:", isolation_level=None, cached_statements=256)
    _empty().backup(database)
    database.row_factory = sqlite3.Row
    return database


class Sidecar:
    """To the app it is the peer."""

    def __init__(self, host):
        self.host, self.dead, self.tasks = host, False, set()
        self.sql = Memory(host.database, self)
        self.context = contextvars.copy_context()
        self.context.run(_current.set, self)
        self.app = App(self, clock=Clock(host.wall, host.loop.time))
        self._handlers = self.app._handlers

    @staticmethod
    def owning(context):
        return context.get(_current, None)

    async def call(self, method, params=None):
        if self.dead:
            raise asyncio.CancelledError
        # The host goes on with a request whatever becomes of whoever made it.
        answer = await asyncio.shield(self.host.spawn(self.host.answer(method, params or {})))
        if isinstance(answer, HostError):
            raise answer
        return answer

    def notify(self, method, params):
        self.host.loop.call_soon(lambda: self.dead or self._handlers[method](params), context=self.context)

    async def ask(self, method, params):
        return await self.do(lambda: self._handlers[method](params))

    async def do(self, work):
        """Within this process, as a program that embeds it would."""

        async def answer():
            result = work()
            return await result if inspect.isawaitable(result) else result

        task = self.host.loop.create_task(answer(), context=self.context.copy())
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if self.dead:
            raise Died
        try:
            return task.result()
        except SubagentError as error:
            raise Refused(str(error)) from None

    def reached(self, point):
        if self.host.spring(point):
            raise asyncio.CancelledError

    def kill(self):
        self.dead = True
        self.sql._process = None
        self.sql.rollback()
        self.sql._process = self
        if service := self.app._service:
            service._scheduler._workers._closed = service._scheduler._unloading._sweeper._closed = True
        for task in self.tasks:
            task.cancel()
