import asyncio
import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.config.catalog import Catalog
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.errors import StoreError
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.life.states import BUSY, SessionState
from dsh_subagent_templates.core.messages.message import Kind, Message, State
from dsh_subagent_templates.store import Store, database
from dsh_subagent_templates.store.earlier import import_earlier
from dsh_subagent_templates.store.leases import Leases
from dsh_subagent_templates.store.outbox import KEEP_SECONDS
from dsh_subagent_templates.store.transaction import atomically
from tests.stage import template

SPEC = Spec(template=Template.model_validate(template("a")), root="/", cwd="/", rights=Rights())


def child(number, parent="parent"):
    return Child(f"child-{number}", (parent,), f"n{number}", SPEC, SessionState.IDLE, 0)


def message(id_, body="a secret"):
    return Message(id_, Kind.PROMPT, "parent", "child-0", "n0", body, changed_at=0)


@pytest.fixture
async def store(tmp_path):
    store = await Store.open(tmp_path)
    yield store
    store.close()


async def test_only_its_owner_can_read_it(store, tmp_path):
    assert Store.path(tmp_path).stat().st_mode & 0o077 == 0


async def test_questions_about_one_session_never_scan_a_table(store):
    statements = []
    store.sql._sqlite.set_trace_callback(statements.append)
    children, outbox = store.children, store.outbox
    for ask in (children.is_parent, children.get, children.of, children.any_busy, children.count):
        ask("session")
    for ask in (children.unfinished_below, children.created_by, outbox.undelivered, outbox.dropped, outbox.has):
        ask("session")
    for ask in (children.awaited, children.below, children.busy_branches, outbox.held_keys, outbox.senders):
        ask("session")
    for ask in (store.accounts.get, store.lives.get, store.runs.has):
        ask("session")
    for ask in (store.tasks.current, store.tasks.latest, store.tasks.last_report, store.tasks.first_prompt):
        ask("session")
    children.any_below("session", BUSY)
    outbox.undelivered_from("session", "parent")
    children.named("session", "name")
    children.ids_in("session", SessionState.QUEUED)
    outbox.held_for("session", "key")
    store.sql._sqlite.set_trace_callback(None)

    steps = [row["detail"] for sql in statements for row in store.sql.all(f"EXPLAIN QUERY PLAN {sql}")]
    assert len(statements) >= 24
    assert [step for step in steps if step.startswith("SCAN") and "subquery" not in step] == []


async def test_delivered_messages_do_not_pile_up(store):
    async with atomically(store.sql):
        for id_ in ("seen", "dropped", "waiting"):
            store.outbox.add(message(id_, f"body of {id_}"))
        store.outbox.update(replace(message("seen"), state=State.SEEN))
        store.outbox.update(replace(message("dropped"), state=State.DROPPED))
    assert [row[0] for row in store.sql.all("SELECT body FROM outbox")] == [
        None,
        '"body of dropped"',
        '"body of waiting"',
    ]
    file = store.long_texts.shorten(Report(outcome="completed", text="x" * 200_000)).whole_text_file
    os.utime(file, (0, 0))

    async with atomically(store.sql):
        store.outbox.prune(KEEP_SECONDS + 1)
    store.long_texts.prune(KEEP_SECONDS + 1)
    assert [row[0] for row in store.sql.all("SELECT id FROM outbox")] == ["waiting"] and not Path(file).exists()


async def test_nothing_is_written_outside_a_transaction(store):
    with pytest.raises(AssertionError, match="outside a transaction"):
        store.children.add(child(0), None)


def test_two_probes_at_once_both_find_a_dead_process_dead(tmp_path):
    leases = Leases(tmp_path)
    leases.hold("dead")
    leases.beat(100, 7)
    leases.release()

    with ThreadPoolExecutor(4) as probes:
        assert not any(probes.map(lambda _: any(Leases(tmp_path).lives("dead") for _ in range(2000)), range(4)))
    assert leases.last_beat("dead") == (100, 7)


async def test_a_full_disk_undoes_the_whole_transaction(store):
    store.sql.all(f"PRAGMA max_page_count = {store.sql.value('PRAGMA page_count')}")
    with pytest.raises(StoreError, match="the disk is full"):
        async with atomically(store.sql):
            store.children.add(child(0), "key")
            store.outbox.add(message("prompt", "x" * 100_000))
    assert not store.children.is_parent("parent")


async def test_a_writer_waits_for_another_process_and_then_notices_it(store, tmp_path):
    other, before = await Store.open(tmp_path), store.foreign_commits()

    async def add():
        async with atomically(store.sql):
            store.children.add(child(1), None)

    async with atomically(other.sql):
        other.children.add(child(0), None)
        waiting = asyncio.create_task(add())
        await asyncio.sleep(0)
        assert not waiting.done()
    await waiting
    other.close()
    assert [c.name for c in store.children.of("parent")] == ["n0", "n1"] and store.foreign_commits() != before


async def test_a_migration_is_all_or_nothing(store, tmp_path, monkeypatch):
    async with atomically(store.sql):
        store.children.add(child(0), None)
    step = ("ALTER TABLE children ADD COLUMN later TEXT",)
    released = database.MIGRATIONS

    monkeypatch.setattr(database, "MIGRATIONS", (*released, (*step, "NOT SQL")))
    with pytest.raises(StoreError):
        await Store.open(tmp_path)
    monkeypatch.setattr(database, "MIGRATIONS", (*released, step))
    migrated = await Store.open(tmp_path)
    assert migrated.sql.all("SELECT name, later FROM children")[0][:] == ("n0", None)
    migrated.close()

    monkeypatch.undo()
    with pytest.raises(StoreError, match="newer than this release"):
        await Store.open(tmp_path)


@pytest.mark.parametrize("damage", ["a page", "the end", "another program's"])
async def test_a_damaged_file_is_refused_and_left_alone(tmp_path, damage):
    store, path = await Store.open(tmp_path), Store.path(tmp_path)
    async with atomically(store.sql):
        for number in range(200):
            store.children.add(child(number), None)
    store.close()
    whole = path.read_bytes()
    if damage == "another program's":
        path.unlink()
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE notes (text)")
    else:
        path.write_bytes(whole[:-8192] + (b"\xff" * 8192 if damage == "a page" else b""))
    before = path.read_bytes()

    with pytest.raises(StoreError, match="is damaged"):
        await Store.open(tmp_path)
    assert path.read_bytes() == before


async def test_the_import_keeps_every_record_that_it_can(store, tmp_path, caplog):
    file = tmp_path / "storages" / "subagent_templates.json"
    file.parent.mkdir()
    file.write_text('{"tables": {"child')
    await import_earlier(store, tmp_path, Catalog({}))
    assert "was not imported" in caplog.text

    record = {"parentSessionId": "top", "label": "same", "templateId": "old", "cwd": "/"}
    records = {
        "second": record | {"createdAt": 2000},
        "first": record | {"createdAt": 1000},
        "inner": record | {"createdAt": 3000, "parentSessionId": "first"},
        "broken": {"label": "no parent"},
    }
    file.write_text(json.dumps({"tables": {"children": records}}))
    await import_earlier(store, tmp_path, Catalog({}))

    found = [(child.id, child.name, child.depth, child.created_at) for child in store.children.all()]
    assert found == [("first", "same", 1, 1), ("second", "same (2)", 1, 2), ("inner", "same", 2, 3)]
    assert "child broken was not imported" in caplog.text
