"""A real SIGKILL at each commit point."""

import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import pytest

from dsh_subagent_templates.checkouts import disk
from dsh_subagent_templates.checkouts.commit_points import Point
from dsh_subagent_templates.core.changes import Merge
from tests.checkouts.repos import LINES, Repo, edited, leftovers, remove, ship

CREATING = ["checkout-recorded", "history-pinned", "checkout-filled", "checkout-ready"]
MERGING = [
    ("merge-journaled", 1),
    ("merge-staged", 1),
    ("file-set-aside", 1),
    ("file-set-aside", 2),
    ("file-written", 1),
    ("file-written", 3),
    ("merge-committed", 1),
]
REMOVING = ["branch-made", "removal-recorded", "checkout-moved", "checkout-packed"]
SHIPPING = [("ship", "commit-planned"), ("ship", "branch-moved")]
SHIPPING += [("commit", "merge-committed"), ("commit", "commit-staged"), ("commit", "branch-moved")]
UNDOING = ["file-written", "merge-committed", "checkout-unpacked"]
WORK = {"a.txt": edited(20), "new/new.txt": "new\n", "src": "a file in place of a folder\n"}
MERGED = Merge("merged", ("a.txt", "new/new.txt", "src", "src/b.txt"))


@pytest.fixture
def kill(checkouts, repo):
    def kill(operation, point, count=1):
        victim = [sys.executable, Path(__file__).with_name("victim.py")]
        status = subprocess.call([*victim, checkouts.folder, operation, repo.top, point, str(count)])
        assert status == -signal.SIGKILL

    return kill


def test_every_point_is_tried():
    tried = {*CREATING, *dict(MERGING), *REMOVING, *(point for _, point in SHIPPING), *UNDOING}
    assert {*tried, "file-restored", "checkout-deleted"} == set(get_args(Point))


@pytest.mark.parametrize("point", CREATING)
async def test_a_creation_is_finished_or_leaves_nothing(repo, checkouts, kill, point):
    before = repo.write({"a.txt": edited(1), "untracked.txt": "mine\n"}).everything()
    checkout = checkouts.of("child")
    kill("create", point)
    assert await remove(checkout, "worker") == ()
    assert (repo.everything(), leftovers(checkouts)) == (before, [])
    kill("create", point)
    child = Repo(await checkout.create(repo.top))
    assert (child.files(), child.git("status", "--porcelain")) == (repo.files(), "")


async def test_a_creation_goes_on_when_another_erases_what_a_kill_had_left(repo, checkouts, kill, monkeypatch):
    kill("create", "checkout-filled")
    checkout, try_lock = checkouts.of("child"), disk._try_lock

    def lose_to_the_other(_):
        monkeypatch.setattr(disk, "_try_lock", try_lock)
        disk.delete_tree(checkout.root.parent)
        return False

    monkeypatch.setattr(disk, "_try_lock", lose_to_the_other)
    assert Repo(await checkout.create(repo.top)).files() == repo.files()


@pytest.mark.parametrize(("point", "count"), MERGING)
async def test_a_merge_is_undone_or_finished_once(repo, checkouts, start, kill, point, count):
    checkout, child = await start(repo)
    before = repo.write({"a.txt": edited(1)}).everything()
    after = child.write(WORK).files() | {"a.txt": (edited(1, 20).encode(), False)}
    kill("merge", point, count)
    await checkouts.recover()
    assert repo.files() == (after if point == "merge-committed" else before[0])
    assert (repo.top / "new").exists() == (point == "merge-committed")
    assert await checkout.merge(key="call") == MERGED
    assert (repo.files(), repo.bookkeeping()) == (after, before[1])
    assert (await remove(checkout, "worker"), leftovers(checkouts)) == ((), [])


@pytest.mark.parametrize(("point", "count"), [*MERGING[:3], ("file-written", 1), ("merge-committed", 1)])
async def test_a_conflict_is_handed_back_once(repo, start, kill, point, count):
    checkout, child = await start(repo)
    before = repo.write({"a.txt": edited(5, by="parent"), "z.txt": "z\n"}).everything()
    child.write({"a.txt": edited(5, by="child")})
    kill("merge", point, count)
    assert await checkout.merge(key="call") == Merge("conflict", ("a.txt",))
    assert [child.read("a.txt").count(part) for part in ("<<<<<<<", "child 5", "parent 5")] == [1, 1, 1]
    assert child.git("status", "--porcelain") == " M a.txt"
    assert (repo.everything(), child.files().keys()) == (before, repo.files().keys())


@pytest.mark.parametrize("count", [1, 2])
async def test_a_kill_while_undoing_changes_nothing_either(repo, checkouts, start, kill, count):
    _, child = await start(repo)
    before = repo.everything()
    child.write(WORK)
    kill("merge", "file-written", 3)
    kill("recover", "file-restored", count)
    await checkouts.recover()
    assert repo.everything() == before


async def test_a_sibling_never_starts_from_half_a_merge(repo, start, kill):
    _, child = await start(repo)
    before = repo.files()
    child.write(WORK)
    kill("merge", "file-written")
    _, sibling = await start(repo, "sibling")
    assert sibling.files() == repo.files() == before


async def test_an_edit_made_after_the_crash_is_not_undone(repo, checkouts, start, kill):
    _, child = await start(repo)
    child.write(WORK)
    kill("merge", "file-written", 2)
    repo.write({"a.txt": "rewritten by hand\n"})
    await checkouts.recover()
    assert (repo.read("a.txt"), repo.read("src/b.txt")) == ("rewritten by hand\n", "b\n")
    assert [file.read_text() for file in repo.top.glob("a.txt.before-merge-*")] == [LINES]


async def test_discarding_does_not_undo_a_merge_that_was_committed(repo, checkouts, start, kill):
    checkout, child = await start(repo)
    after = child.write(WORK).files()
    kill("merge", "merge-committed")
    await checkout.discard()
    await checkouts.recover()
    assert repo.files() == after


@pytest.mark.parametrize("point", REMOVING)
async def test_a_removal_keeps_the_work_on_one_branch(repo, checkouts, start, kill, point):
    checkout, child = await start(repo)
    child.write(WORK)
    kill("remove", point)
    is_moved = point.startswith("checkout-")  # by then the caller has stored the names
    assert await remove(checkout, "worker") == (() if is_moved else ("subagents/worker",))
    assert repo.branches() == ["main", "subagents/worker"]
    assert (repo.git("show", "subagents/worker:new/new.txt"), leftovers(checkouts)) == ("new", [])
    await checkout.undo()
    assert child.read("new/new.txt") == "new\n"


@pytest.mark.parametrize(("operation", "point"), SHIPPING)
async def test_a_commit_is_made_once(repo, start, kill, operation, point):
    checkout, child = await start(repo)
    before = repo.files()
    child.write(WORK)
    kill(operation, point)
    if operation == "ship":
        branch, result = "shipped", await ship(checkout, "shipped", "Work", key="call")
    else:
        branch, result = "main", await checkout.merge(key="call", commit="Work")
    assert result == Merge("merged", MERGED.files, repo.git("rev-parse", branch))
    assert (repo.git("log", "--format=%s", branch), repo.git("status", "--porcelain")) == ("Work\nA commit", "")
    await checkout.undo()
    assert (repo.files(), repo.git("log", "--format=%s", "--branches")) == (before, "A commit")


@pytest.mark.parametrize("point", UNDOING)
async def test_an_undo_is_finished_by_the_next(repo, checkouts, start, kill, point):
    checkout, child = await start(repo)
    before, work = repo.files(), child.write(WORK).files()
    await checkout.merge()
    await remove(checkout, "worker")
    kill("undo", point)
    await checkout.undo()
    assert (repo.files(), child.files(), await checkouts.actions()) == (before, work, [])
    assert await checkout.merge() == MERGED


async def test_a_pruning_is_finished_by_the_next(repo, checkouts, start, kill):
    before = repo.everything()
    checkout, _ = await start(repo)
    await checkout.discard()
    kill("prune", "checkout-deleted")
    assert await checkouts.actions() == []
    await checkouts.prune(time.time())
    assert (repo.everything(), list(checkouts.folder.glob("removed/*"))) == (before, [])
