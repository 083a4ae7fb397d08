"""A database of each format opens whole. Each in `formats` was left by a host at work."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from dsh_subagent_templates.core import wording
from dsh_subagent_templates.core.children.usage import Tokens
from dsh_subagent_templates.core.config.models import Budget, ToolFilter
from dsh_subagent_templates.service.views import Views
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.schema import MIGRATIONS

FORMATS = Path(__file__).with_name("formats")


def test_every_format_has_a_fixture():
    assert {int(path.stem) for path in FORMATS.iterdir()} == set(range(1, len(MIGRATIONS) + 1))


@pytest.fixture
async def store(tmp_path, request):
    Store.path(tmp_path).parent.mkdir()
    shutil.copy(FORMATS / f"{getattr(request, 'param', 1)}.sqlite3", Store.path(tmp_path))
    store = await Store.open(tmp_path)
    yield store
    store.close()


async def test_format_1_keeps_its_children(store):
    children = store.children.all()
    assert [(child.name, child.state) for child in children] == [
        ('审查 "A"', "idle"),
        ("deleted", "deleted"),
        ("never", "deleted"),
        ("unread", "idle"),
        ("working", "working"),
        ("queued", "queued"),
    ]
    assert children[-1].awaited_by and store.cursors.fold(children[-2].id).turn.steps == 1
    spec = children[0].spec
    assert (spec.template.persona, spec.template.max_tokens, spec.rights.sandbox) == ("Be {{brief}}.", 900, "read-only")
    assert spec.template.tool_filter == ToolFilter(allow=["read"], deny=["write"])
    assert spec.template.budget == Budget(tokens=5000, seconds=600, steps=9)
    assert list(map(str, spec.pool)) == ["a/x", "b/x"]
    seen = Views(store).overview(children[0])
    assert (seen.route, seen.own.tokens, seen.last.moved_from) == ("b/x", Tokens(input=10, output=5), ("a/x",))
    assert seen.own.cost is None and seen.last.cost is None and seen.last.text
    top = children[0].parent
    assert store.runs.get(top).kind == "session" and store.children.below(top) == children
    spent = [store.accounts.get(child.id).own.tokens for child in children]
    assert (
        store.accounts.get(top).below.tokens == sum(spent, Tokens()) and Views(store).used_in_task(top).below.input == 0
    )


async def test_format_1_keeps_its_messages_and_marks(store):
    dropped, waiting, result = store.outbox.all_unseen()

    assert (dropped.state, dropped.reason.code) == ("dropped", "deleted")
    assert (waiting.state, waiting.name, waiting.kind) == ("pending", "queued", "prompt") and waiting.body
    assert (result.state, result.body.text) == ("queued", "the unread answer")
    assert store.cursors.fold(result.recipient).inbox["next-step"] == [result.id]
    quota = store.quotas.quota("a")
    assert quota.balance.remaining == 999_999 and "Insufficient Balance" in quota.bar.error
    end = quota.bar.resets_at
    assert quota.barred_until(end - 1, 10**15) == end


@pytest.mark.parametrize("store", [2], indirect=True)
async def test_format_2_keeps_stops_accounts_and_answers(store):
    seen = {child.name: Views(store).overview(child) for child in store.children.all()}

    assert {name: (it.child.state, it.last and it.last.outcome) for name, it in seen.items()} == {
        "lead": ("stopped", "budget"),
        "paused": ("stopped", "interrupted"),
        "jobs": ("awaiting-jobs", "restart"),
        "deleted": ("deleted", "completed"),
        "working": ("working", "restart"),
        "queued": ("queued", None),
        "leaf": ("stopped", "budget"),
    }
    lead, leaf = seen["lead"], seen["leaf"]
    assert leaf.child.ancestors == (lead.child.top, lead.child.id)
    assert lead.child.spec.template.budget == Budget(steps=4, seconds=60, cost=2)
    assert (lead.own.tokens.total, lead.total.steps, lead.last.text) == (30, 4, "It works.")
    assert lead.last.cost == lead.total.cost == pytest.approx(0.08)
    assert store.cursors.fold(seen["jobs"].child.id).jobs and store.outbox.undelivered(lead.child.id)
    assert (lead.last.code, leaf.last.code) == ("budget.step", "budget.shared")
    assert wording.cause_text(lead.last.cause) == "step budget of 4" and lead.seconds >= lead.last.seconds > 0
    assert store.lives.get(lead.child.id).stop.cause == lead.last.cause and store.lives.get(lead.child.id).stops == 1
    assert Views(store).used_in_task(lead.child.id).total.steps == 4  # its budget stays used up
    assert (
        store.tasks.first_prompt(seen["queued"].child.id) == store.outbox.undelivered(seen["queued"].child.id)[0].body
    )


@pytest.mark.parametrize(("below", "owed"), [("working", "check-put-off"), ("idle", None)])
async def test_a_check_that_format_2_had_put_off_is_owed_while_work_goes_on_below(tmp_path, below, owed):
    Store.path(tmp_path).parent.mkdir()
    shutil.copy(FORMATS / "2.sqlite3", Store.path(tmp_path))
    with contextlib.closing(sqlite3.connect(Store.path(tmp_path), isolation_level=None)) as old:
        (lead,) = old.execute("UPDATE children SET state = 'idle' WHERE name = 'lead' RETURNING id").fetchone()
        old.execute("UPDATE children SET state = ? WHERE name = 'leaf'", [below])
        report = json.dumps({"outcome": "completed", "check_put_off": True})
        old.execute("UPDATE answers SET report = ? WHERE session = ?", [report, lead])

    with contextlib.closing(await Store.open(tmp_path)) as store:
        put_off = store.tasks.current(lead).put_off
    assert (put_off and put_off.code) == owed


@pytest.mark.parametrize("store", [3], indirect=True)
async def test_format_3_keeps_tasks_lives_and_causes(store):
    views = Views(store)
    seen = {child.name: views.overview(child) for child in store.children.all()}

    assert {name: (it.child.state, it.last and it.last.code) for name, it in seen.items()} == {
        "twice": ("idle", None),
        "failing": ("idle", "check"),
        "spent": ("stopped", "budget.step"),
        "waiting": ("idle", None),
        "helper": ("working", "restart"),
    }
    twice, waiting = seen["twice"].child, seen["waiting"].child
    assert (views.task_count(twice.id), store.tasks.first_prompt(twice.id)) == (2, "twice")
    assert (seen["twice"].last.text, seen["twice"].last.verified, seen["twice"].seconds) == (
        "Second.",
        True,
        pytest.approx(0.4),
    )
    assert store.tasks.current(waiting.id).put_off.code == "check-put-off"
    assert store.lives.get(seen["spent"].child.id).stop.cause.values == {"unit": "step", "limit": "1"}


@pytest.mark.parametrize("store", [1, 2, 3], indirect=True)
async def test_each_ends_up_with_the_tables_of_a_new_one(store, tmp_path):
    """It fails when a released step is changed, instead of a new one being added."""
    new = await Store.open(tmp_path / "new")
    ours, theirs = ({tuple(row) for row in it.sql.all("SELECT name, sql FROM sqlite_master")} for it in (store, new))
    new.close()

    assert ours == theirs
