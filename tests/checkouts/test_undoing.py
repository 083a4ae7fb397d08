"""Taking back merges and discards, and pruning what they left."""

import asyncio
import errno
import os
import time

import pytest

from dsh_subagent_templates.checkouts import CheckoutError, record
from dsh_subagent_templates.core.changes import Change, Merge
from tests.checkouts.repos import LINES, Repo, edited, leftovers, remove

DAY = 86_400


async def test_an_undo_brings_back_uncommitted_work_keeps_later_edits_and_lets_the_work_wait(repo, start):
    repo.write({"a.txt": edited(1), "draft.md": "my only copy\n", "staged.txt": "staged\n"}).git("add", "staged.txt")
    checkout, child = await start(repo)
    child.commit({"a.txt": edited(20), "draft.md": None, "staged.txt": None}).write({"new.txt": "new\n"})
    waiting, before = await checkout.waiting(), repo.files()
    merge = await checkout.merge()
    assert await remove(checkout, "w") == ()
    repo.write({"a.txt": edited(10, 20)}).git("reset")
    repo.git("gc", "--prune=now")
    undo = await checkout.undo()
    assert (undo.action.kind, undo.files, undo.conflicts) == ("merge", merge.files, ())
    assert repo.files() == before | {"a.txt": (edited(1, 10).encode(), False)}
    assert await checkout.waiting() == waiting
    with pytest.raises(CheckoutError, match="no merge or discard"):
        await checkout.undo()


async def test_an_undo_of_edited_lines_is_refused_and_with_force_keeps_both_versions(repo, start):
    checkout, child = await start(repo.write({"a.txt": edited(5, by="mine"), "data": b"\0mine"}))
    child.write({"a.txt": edited(5, by="child"), "data": b"\0child"})
    await checkout.merge()
    before = repo.write({"a.txt": edited(5, by="later"), "data": b"\0later"}).files()
    await remove(checkout, "w")
    with pytest.raises(CheckoutError, match=r"'a.txt', 'data' have been edited since"):
        await checkout.undo()
    assert (repo.files(), checkout.exists) == (before, False)
    assert (await checkout.undo(force=True)).conflicts == ("a.txt", "data")
    assert "later 5\n=======\nmine 5\n" in repo.read("a.txt")
    assert [file.read_bytes() for file in sorted(repo.top.glob("data*"))] == [b"\0later", b"\0mine"]


async def test_an_undo_needs_the_branch_and_the_rights_that_the_merge_did(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1)})
    await checkout.merge()
    with pytest.raises(CheckoutError, match="may write only in"):
        await checkout.undo(within=repo.top / "src")
    repo.git("switch", "-c", "other")
    with pytest.raises(CheckoutError, match="`git switch main`"):
        await checkout.undo()
    assert repo.read("a.txt") == edited(1)


async def test_the_last_action_comes_first_and_any_can_be_undone(repo, checkouts, start):
    (first, one), (second, two) = await start(repo, "first"), await start(repo, "second")
    for line in (1, 10):
        one.write({"a.txt": edited(line, text=one.read("a.txt"))})
        await first.merge()
    two.write({"two.txt": "two\n"})
    await second.discard()
    await remove(first, "w")
    actions = await checkouts.actions()
    assert [(it.kind, it.label) for it in actions] == [
        ("discard", second.label),
        *[("merge", first.label)] * 2,
        ("removal", first.label),
    ]
    assert {it.top for it in actions} == {str(repo.top)}
    await checkouts.undo(actions[2])
    assert (repo.read("a.txt"), await first.changes()) == (edited(10), [Change("a.txt", 1, 1)])
    with pytest.raises(CheckoutError, match="undone or pruned already"):
        await checkouts.undo(actions[2])
    await first.merge()
    assert repo.read("a.txt") == edited(1, 10)


async def test_a_discarded_checkout_comes_back_whole(repo, start):
    checkout, child = await start(repo.write({"link": repo.top / "src"}))
    for line in (1, 2):
        child.write({"a.txt": edited(line)}).git("stash")
    child.commit({"src/b.txt": None, "run.sh": "true\n"}).write({"new.txt": "new\n", "notes.log": "notes\n"})
    (child.top / "run.sh").chmod(0o755)
    Repo.init(child.top / "cloned", {"c.txt": "c\n"})
    before = child.everything()
    await checkout.discard()
    assert not checkout.root.parent.exists()
    (stored,) = checkout.root.parent.parent.glob("removed/*/checkout")
    assert list(Repo(stored).files()) == ["notes.log"], "what the shadow has should take no room twice"
    assert (await checkout.undo()).action.kind == "discard"
    assert (child.everything(), Repo(child.top / "cloned").git("log", "--format=%s")) == (before, "A commit")


async def test_an_undo_does_not_displace_newer_work(repo, checkouts, start):
    checkout, child = await start(repo)
    child.write({"old.txt": "old\n"})
    await checkout.discard()
    (old,) = await checkouts.actions()
    await checkout.create(repo.top)
    child.write({"new.txt": "new\n"})
    with pytest.raises(CheckoutError, match="has newer work"):
        await checkouts.undo(old)
    await checkout.merge()
    await checkouts.undo(old)
    assert await checkout.merge() == Merge("merged", ("old.txt",))


async def test_a_discard_needs_no_room_on_the_disk(repo, start, checkouts, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    checkout, child = await start(repo)
    before = child.write({"a.txt": edited(1)}).files()
    with monkeypatch.context() as full:
        full.setattr(record, "write_durably", fail)
        await checkout.discard()
    assert leftovers(checkouts) == []
    await checkout.undo()
    assert child.files() == before


async def test_a_call_that_waited_for_a_discard_finds_the_checkout_gone(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1)})
    _, merge = await asyncio.gather(checkout.discard(), checkout.merge(), return_exceptions=True)
    assert (merge.code, repo.read("a.txt")) == ("checkout-gone", LINES)


async def test_only_prune_deletes_and_by_default_after_30_days(repo, checkouts, start, monkeypatch):
    before, now = repo.everything(), time.time()
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n", "locked.log/inner": "x"})
    (child.top / "locked.log").chmod(0o500)
    await checkout.discard()
    monkeypatch.setattr(time, "time", lambda: now + 29.9 * DAY)
    assert await checkouts.prune() == []
    monkeypatch.setattr(time, "time", lambda: now + 30.1 * DAY)
    assert await checkouts.prune(dry_run=True) == [checkout.label] and await checkouts.actions()
    assert await checkouts.prune() == [checkout.label]
    assert (repo.everything(), list(checkouts.folder.glob("removed/*"))) == (before, [])


async def test_prune_leaves_waiting_work(repo, checkouts, start):
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    assert await checkouts.prune(time.time() + DAY) == []
    assert await checkout.merge() == Merge("merged", ("new.txt",))
