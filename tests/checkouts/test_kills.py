"""A real SIGKILL at each commit point."""

import signal
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from dsh_subagent_templates.checkouts.commit_points import Point
from dsh_subagent_templates.core.changes import Merge
from tests.checkouts.repos import LINES, Repo, edited, leftovers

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
REMOVING = ["branch-made", "removal-recorded", "checkout-deleted"]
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
    assert {*CREATING, *dict(MERGING), "file-restored", *REMOVING} == set(get_args(Point))


@pytest.mark.parametrize("point", CREATING)
async def test_a_creation_is_finished_or_leaves_nothing(repo, checkouts, kill, point):
    before = repo.write({"a.txt": edited(1), "untracked.txt": "mine\n"}).everything()
    checkout = checkouts.of("child")
    kill("create", point)
    assert await checkout.remove("worker") == ()
    assert (repo.everything(), leftovers(checkouts)) == (before, [])
    kill("create", point)
    child = Repo(await checkout.create(repo.top))
    assert (child.files(), child.git("status", "--porcelain")) == (repo.files(), "")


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
    assert (await checkout.remove("worker"), leftovers(checkouts)) == ((), [])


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
    assert await checkout.remove("worker") == ("subagents/worker",)
    assert repo.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "subagents/worker"]
    assert (repo.git("show", "subagents/worker:new/new.txt"), leftovers(checkouts)) == ("new", [])
