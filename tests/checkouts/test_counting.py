"""What counts as a child's change, whatever it does to its history, and what is named beside that."""

import os
import subprocess
import tracemalloc

import pytest

from dsh_subagent_templates.checkouts import CheckoutError
from dsh_subagent_templates.checkouts.snapshots import _spelled_so
from dsh_subagent_templates.core.changes import Change, Merge
from dsh_subagent_templates.core.wording import work_wording as work_wording
from tests.checkouts.repos import LINES, Repo, edited, remove, ship

MOVES = {
    "a branch from an older commit": "git checkout -b fix origin/old",
    "a branch from a newer commit": "git checkout -b fix origin/new",
    "a hard reset": "git reset --hard HEAD~",
    "a soft reset": "git reset --soft origin/old",
    "a mixed reset": "git reset HEAD~",
    "an amended commit": "git commit --amend -m Mine",
    "a rebase": "git rebase origin/new",
    "a detached HEAD": "git checkout HEAD~2",
    "a new repository": "git checkout HEAD~ && rm -rf .git",
}


def run(repo, line):
    who = {f"GIT_{role}_{part}": "Tester" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    subprocess.run(line, shell=True, cwd=repo.top, env=os.environ | who, check=True, capture_output=True)


@pytest.fixture
def busy(repo):
    """With a remote's branch on either side of it, an uncommitted edit, and a file that exists nowhere else."""
    repo.git("update-ref", "refs/remotes/origin/old", "HEAD")
    repo.commit({"committed.txt": "committed\n"}).commit({"upstream.txt": "upstream\n"})
    repo.git("update-ref", "refs/remotes/origin/new", "HEAD")
    repo.git("reset", "--hard", "HEAD~")
    return repo.write({"a.txt": edited(1), "draft.md": "my only copy\n"})


@pytest.mark.parametrize("move", MOVES)
async def test_a_move_of_head_is_no_change(busy, start, move):
    checkout, child = await start(busy)
    before = busy.files()
    run(child, MOVES[move])
    assert await checkout.changes() == []
    child.write({"a.txt": edited(20, text=child.read("a.txt"))})
    assert await checkout.changes() == [Change("a.txt", 1, 1)]
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    assert busy.files() == before | {"a.txt": (edited(1, 20).encode(), False)}
    child.write({"later.txt": "later\n"})
    assert await checkout.changes() == [Change("later.txt", 1, 0, "added")]


async def test_an_empty_branch_deletes_nothing(busy, start):
    checkout, child = await start(busy)
    child.git("switch", "--orphan", "pages")
    child.write({"index.html": "page\n"})
    assert await checkout.changes() == [Change("index.html", 1, 0, "added")]
    child.commit()
    assert await checkout.merge() == Merge("merged", ("index.html",))


@pytest.mark.parametrize("move", ["git reset --hard", "git stash -u", "git switch -f main", "git reset --hard HEAD~2"])
async def test_a_move_after_a_merge_does_not_take_the_merged_work_back(busy, start, move):
    checkout, child = await start(busy)
    child.git("switch", "-c", "work")
    child.commit({"one.txt": "one\n"}).write({"a.txt": edited(1, 20), "two.txt": "two\n"})
    await checkout.merge()
    run(child, move)
    assert await checkout.merge() == Merge("nothing")


async def test_a_change_that_cannot_be_told_from_the_parents_is_refused(busy, start):
    checkout, child = await start(busy)
    before = busy.files()
    child.git("checkout", "-b", "fix", "origin/old")
    child.write({"a.txt": edited(1, by="child")})
    with pytest.raises(CheckoutError, match=r"'a.txt' cannot be told from your uncommitted work"):
        await ship(checkout, "shipped", "Work")
    assert (await checkout.merge(), busy.files()) == (Merge("conflict", ("a.txt",)), before)
    child.write({"a.txt": edited(1, by="both")})
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    assert busy.files() == before | {"a.txt": (edited(1, by="both").encode(), False)}


async def test_a_history_that_cannot_be_read_is_an_error_and_not_an_empty_list(repo, start):
    checkout, child = await start(repo)
    child.commit({"new.txt": "new\n"})
    tree = child.git("rev-parse", "HEAD^{tree}")
    (child.top / ".git/objects" / tree[:2] / tree[2:]).unlink()
    child.write({"new.txt": "newer\n"})
    with pytest.raises(CheckoutError, match="cannot be told from its parent's"):
        await checkout.changes()
    (child.top / ".git").rename(repo.top.with_name("damaged"))
    assert await checkout.merge() == Merge("merged", ("new.txt",))


async def test_a_merge_on_another_branch_is_refused_unless_forced_and_is_undone_even_if_it_wrote_nothing(repo, start):
    repo.git("switch", "-c", "feature")
    checkout, child = await start(repo.commit({"a.txt": "bug\n"}))
    child.write({"a.txt": LINES})
    repo.git("switch", "main")
    with pytest.raises(CheckoutError, match=r"is on the branch main\. Go back with `git switch feature`"):
        await checkout.merge()
    assert await checkout.merge(force=True) == Merge("nothing")
    assert await remove(checkout, "w") == ()
    await checkout.undo()
    repo.git("switch", "feature")
    assert (await checkout.merge(), repo.read("a.txt")) == (Merge("merged", ("a.txt",)), LINES)


async def test_ignored_files_are_named_without_the_noise_and_outlast_the_checkout(repo, start):
    rules = "*.log\n*.gz\nout/\nbuild/\nnode_modules/\n__pycache__/\n.env*\nmany/\n"
    repo.commit({".gitignore": rules, ".worktreeinclude": ".env*\n"}).write({".env": "KEY=1\n", ".env.b": "B=1\n"})
    checkout, child = await start(repo)
    written = {"out/report.md": "findings\n", "src/fixture.gz": b"\0", ".env.b": "B=22\n", "build/x/y": "built"}
    written |= {"node_modules/x/index.js": "patched", **{f"many/{number}": "" for number in range(30)}}
    files = child.write(written).files()
    child.write({"src/__pycache__/b.pyc": b"\0"})
    waiting = await checkout.waiting()
    assert (waiting.changes, waiting.branch) == ((), "main")
    assert waiting.ignored == (".env.b", "many/", "out/report.md", "src/fixture.gz", "build/")
    assert '- "out/report.md"' in work_wording.ignored(waiting.ignored)
    assert await remove(checkout, "w") == ()
    await checkout.undo()
    assert child.files() == files
    child.git("add", "-f", "out/report.md")
    assert (await checkout.waiting()).snapshot != waiting.snapshot
    assert await checkout.merge() == Merge("merged", ("out/report.md",))


async def test_a_submodule_keeps_its_own_ignore_rules_and_line_ends(repo, start, scratch):
    files = {"tracked.log": "tracked\n", "dos.txt": "one\r\ntwo\r\n", "forced.o": "o\n"}
    library = Repo.init(scratch / "library", files).commit({".gitignore": "*.o\n"})
    repo.commit({".gitattributes": "* text=auto\n"}).git("submodule", "add", library.top, "vendor/l[i]b")
    inner = Repo(repo.commit().top / "vendor/l[i]b").write({"untracked.log": "mine\n"})
    checkout, child = await start(repo)
    assert (child.files(), child.git("status", "--porcelain")) == (repo.files(), "")
    Repo(child.top / "vendor/l[i]b").write({"dos.txt": "one\r\n2\r\n", "new.log": "new\n", "built.o": ""})
    assert (await checkout.waiting()).ignored == ()
    assert await checkout.merge() == Merge("merged", ("vendor/l[i]b/dos.txt", "vendor/l[i]b/new.log"))
    assert inner.read("dos.txt") == "one\r\n2\r\n"


async def test_a_rename_that_changes_only_case_is_merged(repo, start):
    repo.git("config", "core.ignorecase", "true")
    checkout, child = await start(repo)
    (child.top / "a.txt").rename(child.top / "A.txt")
    child.write({"NOISE.LOG": "still ignored"})
    assert await checkout.changes() == [Change("A.txt", 0, 0, "renamed", old_path="a.txt")]
    await checkout.merge()
    assert sorted(repo.files()) == [".gitignore", "A.txt", "src/b.txt"]
    assert _spelled_so(repo.top, ["a.txt", "A.txt", "src/B.txt"]) == {"A.txt"}


async def test_a_cherry_pick_is_seen_where_its_ref_is_not_a_file(repo, start):
    """As in a reftable repository, which the oldest Git that we support cannot make."""
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    repo.write({".git/packed-refs": f"{repo.git('rev-parse', 'HEAD')} CHERRY_PICK_HEAD\n"})
    (repo.top / ".git/reftable").mkdir()
    with pytest.raises(CheckoutError, match="git cherry-pick --abort"):
        await checkout.merge()


async def test_memory_does_not_follow_the_size_of_a_file(repo, start):
    checkout, child = await start(repo)
    child.write({"big.bin": os.urandom(34_000_000)})
    tracemalloc.start()
    try:
        assert await checkout.changes() == [Change("big.bin", 0, 0, "added", binary=True)]
        await checkout.merge()
        await checkout.undo()
        assert await remove(checkout, "w") == ("subagents/w",)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


async def test_a_patch_for_reading_is_cut_and_says_so_and_the_file_has_all(repo, start, monkeypatch):
    monkeypatch.setattr("dsh_subagent_templates.checkouts.checkout._PATCH_BYTES", 100)
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1, 20)})
    assert b"The patch is cut here" in await checkout.diff() == (await checkout.review())[1]
    with await checkout.open_diff() as patch:
        assert patch.read().endswith(b"+edited 20\n")


async def test_a_folder_that_git_cannot_open_is_an_error_and_not_an_empty_list(repo, start):
    """Its path is too long, which stops root too."""
    checkout, child = await start(repo)
    folder = os.open(child.top, os.O_RDONLY)
    for name in ["x" * 250] * 18:
        os.mkdir(name, dir_fd=folder)
        outer, folder = folder, os.open(name, os.O_RDONLY, dir_fd=folder)
        os.close(outer)
    os.close(folder)
    with pytest.raises(CheckoutError, match="The changes could not be read"):
        await checkout.changes()
