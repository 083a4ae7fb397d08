"""Merges, conflicts, and people who edit meanwhile."""

import asyncio
import errno
import os
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import CheckoutError, commit_points
from dsh_subagent_templates.checkouts.conflicts import NOTE
from dsh_subagent_templates.core.changes import Change, Merge
from tests.checkouts.repos import LINES, edited, remove


async def test_a_merge_changes_only_working_files_and_later_changes_count_from_it(repo, start):
    repo.write({"a.txt": edited(1)}).git("add", "-A")
    checkout, child = await start(repo)
    repo.write({"a.txt": edited(1, 10)})
    before = repo.bookkeeping()
    child.commit({"a.txt": edited(1, 20), "src/b.txt": None, "deep/er/new.txt": "new\n"})
    assert await checkout.merge() == Merge("merged", ("a.txt", "deep/er/new.txt", "src/b.txt"))
    assert (repo.read("a.txt"), repo.bookkeeping()) == (edited(1, 10, 20), before)
    assert sorted(file.name for file in repo.top.iterdir()) == [".git", ".gitignore", "a.txt", "deep"]
    assert (await checkout.changes(), await checkout.merge()) == ([], Merge("nothing"))

    child.write({"a.txt": edited(1, 15, 20)})
    assert await checkout.changes() == [Change("a.txt", 1, 1)]
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    assert repo.read("a.txt") == edited(1, 10, 15, 20)
    assert await remove(checkout, "w") == ()


async def test_a_repeated_call_gets_its_first_answer(repo, start):
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    assert await checkout.merge(key="call") == await checkout.merge(key="call") == Merge("merged", ("new.txt",))
    assert await checkout.merge(key="another") == Merge("nothing")


async def test_siblings_merge_at_once(repo, start):
    started = await asyncio.gather(*(start(repo, f"child {number}") for number in range(6)))
    for number, (_, child) in enumerate(started):
        child.write({"a.txt": edited(1 + 3 * number)})
    results = await asyncio.gather(*(checkout.merge() for checkout, _ in started))
    assert set(results) == {Merge("merged", ("a.txt",))}
    assert repo.read("a.txt") == edited(1, 4, 7, 10, 13, 16)


async def test_a_conflict_goes_to_the_child_and_is_merged_only_without_its_markers(repo, start):
    checkout, child = await start(repo)
    repo.write({"a.txt": edited(5, by="parent"), "theirs.txt": "parent\n"})
    child.write({"a.txt": edited(5, by="child"), "clean.txt": "clean\n"})
    before = repo.everything()
    for _ in range(2):
        assert await checkout.merge() == Merge("conflict", ("a.txt",))
        assert repo.everything() == before
    assert "child 5\n=======\nparent 5\n" in child.read("a.txt")
    assert child.read("theirs.txt") == "parent\n"

    (child.top / "a.txt").rename(child.top / "moved.txt")
    assert await checkout.merge() == Merge("conflict", ("moved.txt",))
    child.write({"moved.txt": None, "a.txt": edited(5, by="both"), "about.md": "<<<<<<< HEAD\n>>>>>>> other\n"})
    assert await checkout.merge() == Merge("merged", ("a.txt", "about.md", "clean.txt"))
    assert repo.read("a.txt") == edited(5, by="both")


@pytest.mark.parametrize("detached", [False, True])
async def test_after_a_conflict_the_childs_git_cannot_revert_the_parents_newer_work(repo, start, detached):
    checkout, child = await start(repo)
    repo.write({"a.txt": edited(5, by="parent"), "src/b.txt": "newer\n", "theirs.txt": "parent\n"})
    child.git("switch", "--detach" if detached else "-cwork")
    own = child.commit({"a.txt": edited(5, by="child")}).git("rev-parse", "HEAD")
    await checkout.merge()
    assert (child.git("status", "--porcelain"), child.git("rev-parse", "HEAD^")) == (" M a.txt", own)
    child.git("reset", "--hard")
    child.git("clean", "-fd")
    assert (await checkout.merge(), await remove(checkout, "w")) == (Merge("nothing"), ())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(b"\0parent", b"\0child"), (None, b"\0child"), (b"\0parent", None), (Path("parent"), Path("child"))],
    ids=["binary", "parent deleted", "child deleted", "links"],
)
async def test_a_conflict_without_markers_holds_until_the_child_deletes_the_note(repo, start, ours, theirs):
    checkout, child = await start(repo.commit({"data": b"\0base"}))
    before = repo.write({"data": ours}).everything()
    its_own = child.write({"data": theirs}).files().get("data")
    for _ in range(2):
        assert await checkout.merge() == Merge("conflict", ("data",))
    assert repo.everything() == before
    assert child.files()["data"] == (its_own or before[0]["data"])
    assert "data" in child.read(NOTE)
    child.write({NOTE: None, "data": b"\0settled"})
    assert await checkout.merge() == Merge("merged", ("data",))


async def test_files_and_folders_trade_places(repo, start):
    checkout, child = await start(repo)
    child.write({"src": "now a file\n", "a.txt": None}).write({"a.txt/inner": "now a folder\n"})
    assert (await checkout.merge()).status == "merged"
    assert repo.files() == child.files()


async def test_a_private_file_stays_private(repo, start):
    (repo.top / "a.txt").chmod(0o600)
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1)})
    await checkout.merge()
    assert (repo.top / "a.txt").stat().st_mode & 0o777 == 0o600


async def test_an_ignored_file_of_the_parents_is_never_overwritten(repo, start):
    checkout, child = await start(repo.write({"notes.log": "mine\n"}))
    child.write({"notes.log": "the child's\n"}).git("add", "-f", "notes.log")
    assert await checkout.merge() == Merge("conflict", ("notes.log",))
    assert repo.read("notes.log") == "mine\n"


async def test_a_folder_with_ignored_files_is_not_replaced_by_a_file(repo, start):
    checkout, child = await start(repo.write({"src/kept.log": "mine\n"}))
    before = repo.everything()
    child.write({"src": "now a file\n", "a.txt": edited(1)})
    with pytest.raises(CheckoutError, match="'src' keeps changing, or ignored files"):
        await checkout.merge()
    assert repo.everything() == before


async def test_a_merged_file_that_the_parent_ignores_can_be_merged_again(repo, start):
    checkout, child = await start(repo)
    child.write({"forced.log": LINES}).git("add", "-f", "forced.log")
    await checkout.merge()
    child.write({"forced.log": edited(1)})
    assert await checkout.merge() == Merge("merged", ("forced.log",))


def edit_in_place(file):
    with file.open("r+") as stream:
        stream.write("LINE")


def edit_and_hide_it(file):
    times = file.stat()
    edit_in_place(file)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def save_as_editors_do(file):
    file.with_name("saved").write_text(LINES.replace("line", "LINE", 1))
    file.with_name("saved").replace(file)


def once_at(monkeypatch, wanted, action):
    waiting = [action]
    monkeypatch.setattr(commit_points, "reached", lambda point: point == wanted and waiting and waiting.pop()())
    return waiting


@pytest.mark.parametrize("edit", [edit_in_place, edit_and_hide_it, save_as_editors_do])
@pytest.mark.parametrize("point", ["merge-journaled", "merge-staged", "file-set-aside", "file-written"])
async def test_an_edit_between_the_check_and_the_write_is_merged_too(repo, start, monkeypatch, point, edit):
    checkout, child = await start(repo.commit({"z.txt": LINES}))
    child.write({"a.txt": edited(20), "z.txt": edited(20)})
    waiting = once_at(monkeypatch, point, lambda: edit(repo.top / "z.txt"))
    assert await checkout.merge() == Merge("merged", ("a.txt", "z.txt"))
    assert not waiting
    assert (repo.read("a.txt"), repo.read("z.txt")) == (edited(20), edited(20).replace("line", "LINE", 1))
    assert repo.files().keys() == child.files().keys()


async def test_a_write_through_a_file_that_was_already_open_is_not_lost(repo, start, monkeypatch):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(20)})
    with (repo.top / "a.txt").open("r+b", buffering=0) as stream:
        once_at(monkeypatch, "file-written", lambda: stream.write(b"LINE"))
        await checkout.merge()
    assert repo.read("a.txt") == edited(20).replace("line", "LINE", 1)


async def test_a_file_saved_in_the_instant_that_its_name_is_free_is_kept_with_the_old_one(repo, start, monkeypatch):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(20)})
    once_at(monkeypatch, "file-set-aside", lambda: repo.write({"a.txt": edited(1)}))
    await checkout.merge()
    assert repo.read("a.txt") == edited(1, 20)
    assert [file.read_text() for file in repo.top.glob("a.txt.before-merge-*")] == [LINES]


async def test_a_new_file_made_meanwhile_under_the_same_name_is_a_conflict(repo, start, monkeypatch):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(20), "new.txt": "the child's\n"})
    once_at(monkeypatch, "merge-staged", lambda: repo.write({"new.txt": "mine\n"}))
    assert await checkout.merge() == Merge("conflict", ("new.txt",))
    assert (repo.read("a.txt"), repo.read("new.txt")) == (LINES, "mine\n")


async def test_a_full_disk_in_the_middle_undoes_the_merge(repo, start, monkeypatch):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    checkout, child = await start(repo)
    child.write({"a.txt": edited(20), "new/new.txt": "new\n", "src/b.txt": None})
    before = repo.everything()
    once_at(monkeypatch, "file-written", fail)
    with pytest.raises(CheckoutError, match=r"Nothing was merged: .*No space left"):
        await checkout.merge()
    assert repo.everything() == before
    assert (await checkout.merge()).status == "merged"


async def test_a_file_system_without_hard_links_will_do(repo, start, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    checkout, child = await start(repo)
    child.write({"a.txt": edited(20)})
    monkeypatch.setattr(os, "link", refuse)
    await checkout.merge()
    assert repo.files() == child.files()


async def test_a_cancelled_merge_is_whole_by_the_time_it_returns(repo, start, monkeypatch):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(20), "z.txt": "new\n"})
    loop, task = asyncio.get_running_loop(), asyncio.create_task(checkout.merge())
    once_at(monkeypatch, "file-set-aside", lambda: loop.call_soon_threadsafe(task.cancel))
    await asyncio.wait([task])
    assert task.cancelled()
    assert repo.files() == child.files()
    assert await checkout.changes() == []
