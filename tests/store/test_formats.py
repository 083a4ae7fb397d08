"""A database of each released format opens whole. `formats/1.sqlite3` was left by a host killed at work."""

import shutil
from pathlib import Path

import pytest

from dsh_subagent_templates.core.children.usage import Tokens
from dsh_subagent_templates.core.config.models import Budget, ToolFilter
from dsh_subagent_templates.service.views import Views
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.schema import MIGRATIONS

FORMATS = Path(__file__).with_name("formats")


def test_every_earlier_format_has_a_fixture():
    assert {int(path.stem) for path in FORMATS.iterdir()} >= set(range(1, len(MIGRATIONS)))


@pytest.fixture
async def store(tmp_path):
    Store.path(tmp_path).parent.mkdir()
    shutil.copy(FORMATS / "1.sqlite3", Store.path(tmp_path))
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
        store.accounts.get(top).below.tokens == sum(spent, Tokens()) and store.accounts.get(top).task_below.input == 0
    )


async def test_format_1_keeps_its_messages_and_marks(store):
    dropped, waiting, result = store.outbox.all_unseen()

    assert (dropped.state, dropped.reason) == ("dropped", "its recipient was deleted")
    assert (waiting.state, waiting.name, waiting.kind) == ("pending", "queued", "prompt") and waiting.body
    assert (result.state, result.body.text) == ("queued", "the unread answer")
    assert store.cursors.fold(result.recipient).inbox["next-step"] == [result.id]
    quota = store.quotas.quota("a")
    assert quota.balance.remaining == 999_999 and "Insufficient Balance" in quota.bar.error
    end = quota.bar.resets_at
    assert quota.barred_until(end - 1, 10**15) == end
