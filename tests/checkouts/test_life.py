"""Creating a checkout, reading its changes, and removing it."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import CheckoutError, Checkouts, commit_points
from dsh_subagent_templates.core.changes import Change
from tests.checkouts.repos import LINES, Repo, edited, leftovers, remove


def with_work_in_progress(repo):
    repo.write({"stashed.txt": "stashed\n"}).git("stash", "-u")
    repo.write({"staged.txt": "staged\n", "a.txt": edited(1)}).git("add", "-A")
    repo.write({"a.txt": edited(1, 2), "untracked.txt": "untracked\n", "src/b.txt": None, "intended.txt": "soon\n"})
    repo.git("add", "-N", "intended.txt")
    return repo


async def test_it_starts_from_what_the_parent_sees_and_changes_nothing_there(repo, start):
    with_work_in_progress(repo)
    before = repo.everything()[:3]
    checkout, child = await start(repo)
    assert child.files() == repo.files()
    assert repo.everything()[:3] == before
    assert child.git("branch", "--show-current") == "main"
    assert child.git("rev-parse", "HEAD^") == repo.git("rev-parse", "HEAD")
    assert child.git("status", "--porcelain") == ""
    assert await checkout.changes() == []


async def test_a_childs_hard_reset_does_not_undo_the_parents_uncommitted_work(repo, start):
    checkout, child = await start(with_work_in_progress(repo))
    child.write({"a.txt": "oops\n"}).git("reset", "--hard")
    child.git("clean", "-fd")
    assert (await checkout.merge()).status == "nothing"


async def test_the_history_is_shared_and_outlives_the_parents_garbage_collection(repo, start):
    repo.git("tag", "v1")
    repo.commit({"big.bin": os.urandom(1_000_000)}).commit({"big.bin": None})
    repo.write({"staged.txt": "only in the index\n"}).git("add", "-A")
    checkout, child = await start(repo)
    assert sum(file.stat().st_size for file in checkout.root.parent.rglob("*") if file.is_file()) < 50_000
    repo.git("reset", "--hard", "v1")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    child.git("fsck", "--connectivity-only")
    assert child.git("describe", "--tags").startswith("v1-3-")
    child.write({"staged.txt": "changed\n"})
    assert b"-only in the index" in await checkout.diff()


async def test_under_tmp_which_the_sandbox_hides_the_history_is_copied(scratch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        repo = Repo.init(Path(folder, "repo"), {"a.txt": "a\n"}).write({"new.txt": "new\n"})
        checkout = Checkouts(Path(folder, "checkouts")).of("child")
        await checkout.create(repo.top)
        shutil.copytree(checkout.root, scratch / "copy")
    assert Repo(scratch / "copy").git("log", "--format=", "--name-only").split() == ["new.txt", "a.txt"]


async def test_only_the_ignored_files_that_worktreeinclude_lists_come_along_and_none_go_back(repo, start):
    repo.commit({".gitignore": "*.log\n.env\ndeps/\n", ".worktreeinclude": ".env\r\ndeps/\r\n"})
    Repo.init(repo.top / "deps" / "cloned", {"c.js": "c"})
    repo.write({".env": "KEY=1\n", "deps/x/x.js": "x", "deps/bin": Path("x/x.js"), "debug.log": "noise"})
    checkout, child = await start(repo)
    assert child.files() == {name: it for name, it in repo.files().items() if name != "debug.log"}
    child.write({".env": "KEY=2\n"})
    assert await checkout.changes() == []


async def test_creating_again_keeps_the_childs_work(repo, checkouts):
    checkout = checkouts.of("child")
    first, second = await asyncio.gather(checkout.create(repo.top), checkout.create(repo.top))
    Repo(checkout.root).write({"new.txt": "new\n"})
    assert first == second == await checkout.create(repo.top) == checkout.root
    assert [change.path for change in await checkout.changes()] == ["new.txt"]


async def test_a_cancelled_creation_leaves_nothing(repo, checkouts, monkeypatch):
    before = repo.everything()
    task = asyncio.create_task(checkouts.of("child").create(repo.top))
    monkeypatch.setattr(commit_points, "reached", lambda point: point == "history-pinned" and task.cancel())
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (repo.everything(), leftovers(checkouts)) == (before, [])


async def test_changes_are_what_git_sees_committed_or_not(repo, start):
    repo.commit({"old name.txt": edited(*range(21), by="old"), "run.sh": "true\n"})
    checkout, child = await start(repo)
    child.commit({"a.txt": edited(3, 4), "picture.png": b"\0\1\2"})
    child.write({"src/b.txt": None, "noise.log": "x", "forced.log": "x\n", "tab\there\n": "1\n2\n", "caf\udce9": ""})
    child.git("mv", "old name.txt", "新.txt")
    child.git("add", "-f", "forced.log")
    (child.top / "run.sh").chmod(0o755)
    assert await checkout.changes() == [
        Change("a.txt", 2, 2),
        Change("caf\\xe9", 0, 0, "added"),
        Change("forced.log", 1, 0, "added"),
        Change("picture.png", 0, 0, "added", binary=True),
        Change("run.sh", 0, 0),
        Change("src/b.txt", 0, 1, "deleted"),
        Change("tab\there\n", 2, 0, "added"),
        Change("新.txt", 0, 0, "renamed", old_path="old name.txt"),
    ]
    (repo.top.parent / "patch").write_bytes(await checkout.diff(binary=True))
    repo.git("apply", "../patch")
    assert repo.files() == {name: it for name, it in child.files().items() if name != "noise.log"}


async def test_an_unchanged_checkout_leaves_nothing_behind(repo, start, checkouts):
    before, objects = with_work_in_progress(repo).everything(), repo.git("count-objects", "-v")
    checkout, child = await start(repo)
    child.write({"cache.log/inner": "x", "cache.log/CACHEDIR.TAG": ""})
    assert await remove(checkout, "Worker") == ()
    assert (repo.everything(), repo.git("count-objects", "-v"), leftovers(checkouts)) == (before, objects, [])
    assert not list(checkouts.folder.glob("removed/*"))
    assert await remove(checkout, "Worker") == ()


async def test_unmerged_work_is_kept_on_a_branch_without_the_parents_other_files(repo, start, checkouts):
    checkout, child = await start(with_work_in_progress(repo))
    before = repo.everything()[:3]
    child.write({"a.txt": edited(1, 2, 20), "new.txt": "new\n"})
    assert await remove(checkout, "Fix: the 解析器..lock") == (branch := "subagents/fix-the-解析器-lock",)
    assert (repo.everything()[:3], leftovers(checkouts)) == (before, [])
    assert repo.git("show", "--format=", "--numstat", branch) == "1\t1\ta.txt\n1\t0\tnew.txt"
    assert "untracked.txt" not in repo.git("ls-tree", "--name-only", branch)
    repo.git("fsck", "--connectivity-only")


@pytest.mark.parametrize(
    ("taken", "branch"),
    [("subagents/w", "subagents/w-2"), ("subagents", "subagents-w"), ("subagents/w/x", "subagents/w-2")],
)
async def test_a_branch_of_the_users_is_never_moved(repo, start, taken, branch):
    repo.git("branch", taken)
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    assert await remove(checkout, "w") == (branch,)
    assert repo.git("rev-parse", taken) == repo.git("rev-parse", "HEAD")


async def test_work_left_in_a_stash_or_on_another_branch_is_kept_too(repo, start):
    checkout, child = await start(repo)
    child.git("switch", "-c", "idea")
    child.commit({"idea.txt": "idea\n"}).git("switch", "main")
    child.write({"a.txt": edited(5)}).git("stash")
    assert await remove(checkout, "w") == ("subagents/w-idea", "subagents/w-stash")
    assert repo.git("show", "subagents/w-idea:idea.txt") == "idea"
    assert "edited 5" in repo.git("show", "subagents/w-stash:a.txt")


async def test_a_checkout_that_is_gone_is_never_made_anew_and_its_last_seen_work_is_kept(repo, start):
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    await checkout.changes()
    shutil.rmtree(checkout.root)
    for call in (checkout.changes, checkout.merge, lambda: checkout.create(repo.top)):
        with pytest.raises(CheckoutError, match="is gone"):
            await call()
    assert await remove(checkout, "w") == ("subagents/w",)
    assert repo.git("show", "subagents/w:new.txt") == "new"


async def test_work_stays_in_the_checkout_if_the_repository_is_gone_until_it_is_discarded(repo, start, checkouts):
    checkout, child = await start(repo)
    child.write({"a.txt": LINES + "more\n"})
    shutil.rmtree(repo.top)
    with pytest.raises(CheckoutError, match="so the work stays in"):
        await remove(checkout, "w")
    assert child.read("a.txt").endswith("more\n")
    await checkout.discard()
    assert leftovers(checkouts) == []
