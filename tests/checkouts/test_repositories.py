"""Each kind of repository is handled, or refused with nothing left behind."""

import os
import subprocess

import pytest

from dsh_subagent_templates.checkouts import CheckoutError
from dsh_subagent_templates.core.changes import Change, Merge
from tests.checkouts.repos import LINES, Repo, edited, leftovers, remove


def no_commit(repo):
    return Repo.init(repo.top.with_name("fresh")).write({"a.txt": LINES})


def detached(repo):
    repo.git("switch", "--detach")
    return repo


def linked_worktree(repo):
    repo.git("worktree", "add", "../linked")
    return Repo(repo.top.with_name("linked")).write({"untracked.txt": "mine\n"})


def clone(repo, *options):
    repo.commit({"src/b.txt": "second\n"}).git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", *options, repo.top.as_uri(), "../clone")
    return Repo(repo.top.with_name("clone")).write({"untracked.txt": "mine\n"})


def shallow(repo):
    return clone(repo, "--depth=1")


def partial_and_sparse(repo):
    return clone(repo, "--filter=blob:none", "--sparse")


def sparse_index(repo):
    repo.git("sparse-checkout", "set", "--sparse-index", "elsewhere")
    return repo


def split_index(repo):
    repo.git("update-index", "--split-index")
    return repo


def assumed_unchanged(repo):
    repo.git("update-index", "--assume-unchanged", "src/b.txt")
    repo.git("update-index", "--skip-worktree", ".gitignore")
    return repo.write({"src/b.txt": "a local setting\n", ".gitignore": "*.tmp\n"})


def conflict_of_a_stash(repo):
    repo.write({"src/b.txt": "stashed\n"}).git("stash")
    repo.commit({"src/b.txt": "committed\n"}).git("stash", "pop", check=False)
    return repo


def sha256(repo):
    return Repo.init(repo.top.with_name("new"), {"a.txt": LINES, "b": "b"}, "--object-format=sha256").write({"b": None})


def odd_path(repo):
    return Repo.init(repo.top.with_name('my "répo": caf\udce9'), {"a.txt": LINES})


KINDS = [no_commit, detached, linked_worktree, shallow, partial_and_sparse, sparse_index, split_index]
KINDS += [assumed_unchanged, conflict_of_a_stash, sha256, odd_path]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
async def test_a_child_starts_commits_merges_and_is_kept(repo, start, checkouts, kind):
    repo = kind(repo)
    before = repo.bookkeeping()
    checkout, child = await start(repo)
    assert (child.files(), child.git("status", "--porcelain")) == (repo.files(), "")
    child.commit({"a.txt": edited(20)}).git("log")
    files = repo.write({"a.txt": edited(1)}).files()
    assert await checkout.changes() == [Change("a.txt", 1, 1)]
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    assert repo.files() == files | {"a.txt": (edited(1, 20).encode(), False)}
    child.write({"later.txt": "later\n"})
    assert await remove(checkout, "w") == ("subagents/w",)
    assert repo.git("show", "--format=", "--name-only", "subagents/w") == "later.txt"
    assert (repo.bookkeeping(), leftovers(checkouts)) == (before, [])


async def test_a_child_can_commit_where_nobody_has_a_name(repo, start):
    for name, owner in ((None, "Subagent"), ('Ann "A" \\ B', 'Ann "A" \\ B')):
        if name:
            repo.git("config", "user.name", name)
        _, child = await start(repo, owner)
        subprocess.run(["git", "commit", "-q", "--allow-empty", "-m", "Work"], cwd=child.top, check=True)
        assert child.git("log", "-1", "--format=%an") == owner


async def test_a_parent_in_a_subfolder_gets_changes_only_where_it_may_write(repo, checkouts):
    checkout, child = checkouts.of("child"), Repo(checkouts.of("child").root)
    assert await checkout.create(repo.top / "src") == child.top / "src"
    child.write({"src/b.txt": None, "a.txt": edited(1)})
    with pytest.raises(CheckoutError, match=r"may write only in .*/src, .* 'a.txt'"):
        await checkout.merge(within=repo.top / "src")
    assert repo.git("status", "--porcelain") == ""
    child.write({"a.txt": LINES})
    assert await checkout.merge(within=repo.top / "src") == Merge("merged", ("src/b.txt",))
    assert (repo.top / "src").is_dir(), "the parent's working directory was removed"


async def test_a_submodules_files_are_seen_and_merged_like_any_others(repo, start, scratch):
    library = Repo.init(scratch / "library", {"lib.txt": LINES, ".gitignore": "*.o\n"})
    for name in ("vendor/lib", "unused"):
        repo.git("submodule", "add", library.top, name)
    repo.commit().git("submodule", "deinit", "unused")
    inner = Repo(repo.top / "vendor/lib").write({"lib.txt": edited(1), "lib.o": "built"})
    before = repo.bookkeeping(), inner.bookkeeping()
    checkout, child = await start(repo)
    assert child.files() == {name: it for name, it in repo.files().items() if not name.endswith(".o")}
    assert child.git("status", "--porcelain") == ""
    child.write({"vendor/lib/lib.txt": edited(1, 20)})
    assert await checkout.merge() == Merge("merged", ("vendor/lib/lib.txt",))
    assert (inner.read("lib.txt"), (repo.bookkeeping(), inner.bookkeeping())) == (edited(1, 20), before)
    child.write({"new.txt": "new\n"})
    await remove(checkout, "w")
    assert repo.git("diff", "--name-only", "HEAD", "subagents/w") == "new.txt"


async def test_lfs_files_arrive_and_return_as_content_not_as_pointers(repo, start, scratch):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit({"one.bin": b"\0one", "two.bin": b"\0two"})
    # As on a machine that has LFS set up for all repositories, and an index that Git trusts.
    repo.git("config", "--file", scratch / "gitconfig", "filter.lfs.process", "git-lfs filter-process")
    for name in ("one.bin", "two.bin"):
        os.utime(repo.top / name, (1, 1))
    repo.git("update-index", "--refresh")
    assert repo.git("show", "HEAD:one.bin").startswith("version ")
    checkout, child = await start(repo)
    assert child.files() == repo.files()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=child.top) == b""
    child.write({"one.bin": b"\0changed"})
    assert await checkout.merge() == Merge("merged", ("one.bin",))
    assert (repo.files(), repo.git("status", "--porcelain")) == (child.files(), " M one.bin")


async def test_a_file_outside_a_sparse_checkout_is_not_overwritten_unseen(repo, start):
    checkout, child = await start(sparse_index(repo))
    child.write({"src/b.txt": "written blind\n"})
    with pytest.raises(CheckoutError, match=r"'src/b.txt'.*git sparse-checkout add"):
        await checkout.merge()
    repo.git("sparse-checkout", "add", "src")
    assert await checkout.merge() == Merge("conflict", ("src/b.txt",))


@pytest.mark.parametrize("setting", ["autocrlf", "attribute", "committed as CRLF"])
async def test_crlf_files_stay_crlf_and_differ_only_where_they_were_edited(repo, start, setting):
    def crlf(text):
        return text.replace("\n", "\r\n")

    if setting == "committed as CRLF":
        repo.commit({"a.txt": crlf(LINES)})
    if setting == "attribute":
        repo.commit({".gitattributes": "*.txt text eol=crlf\n"})
    else:
        repo.git("config", "core.autocrlf", "true")
    repo.write({"a.txt": None}).git("checkout", "a.txt")
    checkout, child = await start(repo)
    assert child.read("a.txt") == crlf(LINES)
    repo.write({"a.txt": crlf(edited(1))})
    child.write({"a.txt": crlf(edited(20))})
    assert await checkout.changes() == [Change("a.txt", 1, 1)]
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    assert repo.read("a.txt") == crlf(edited(1, 20))


async def test_gits_own_merge_attributes_hold(repo, start):
    checkout, child = await start(repo.commit({".gitattributes": "a.txt merge=union\n"}))
    repo.write({"a.txt": LINES + "parent\n"})
    child.write({"a.txt": LINES + "child\n"})
    await checkout.merge()
    assert repo.read("a.txt") == LINES + "parent\nchild\n"


async def test_a_childs_child_merges_into_the_childs_checkout_and_can_outlive_it(repo, start, checkouts):
    checkout, child = await start(repo.write({"untracked.txt": "mine\n"}))
    child.commit({"a.txt": edited(1)}).write({"src/b.txt": "child\n"})
    inner, grandchild = await start(child, "grandchild")
    assert grandchild.files() == child.files()
    grandchild.commit({"a.txt": edited(1, 20)})
    assert await inner.merge(within=child.top) == Merge("merged", ("a.txt",))
    assert (child.read("a.txt"), repo.read("a.txt")) == (edited(1, 20), LINES)
    assert await checkout.merge() == Merge("merged", ("a.txt", "src/b.txt"))
    assert await remove(checkout, "outer") == ()

    grandchild.commit({"src/b.txt": "grandchild\n"})
    assert (inner.target, await inner.merge()) == (repo.top, Merge("merged", ("src/b.txt",)))
    assert (repo.read("a.txt"), repo.read("src/b.txt")) == (edited(1, 20), "grandchild\n")
    await inner.undo()
    assert await remove(inner, "inner") == ("subagents/inner",)
    assert (repo.git("show", "subagents/inner:src/b.txt"), leftovers(checkouts)) == ("grandchild", [])


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
async def test_an_operation_in_progress_stops_starts_and_merges(repo, start, checkouts, operation):
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    repo.git("switch", "-c", "other")
    repo.commit({"a.txt": "other\n"}).git("switch", "main")
    repo.commit({"a.txt": "main\n"}).git(operation, "other", check=False)
    before = repo.everything(), leftovers(checkouts)
    for call in (checkout.merge, lambda: start(repo, "second")):
        with pytest.raises(CheckoutError, match=f"`git {operation} --abort`"):
            await call()
    assert (repo.everything(), leftovers(checkouts)) == before
    repo.git(operation, "--abort")
    assert (await checkout.merge()).status == "merged"


@pytest.mark.parametrize(
    ("folder", "remedy"),
    [("plain", "not in a Git repository. Run `git init`"), ("repo/x.log", "ignores"), ("repo/.git", "work tree")],
)
async def test_a_folder_that_git_does_not_track_is_refused(repo, scratch, checkouts, folder, remedy):
    (scratch / folder).mkdir(exist_ok=True)
    with pytest.raises(CheckoutError, match=remedy):
        await checkouts.of("child").create(scratch / folder)
    assert not checkouts.folder.exists()


@pytest.mark.parametrize(("version", "remedy"), [(None, "not on PATH"), ("2.34.1", "2.38 or later, not 2.34.1")])
async def test_a_missing_or_old_git_is_named(repo, scratch, checkouts, monkeypatch, version, remedy):
    if version:
        (scratch / "git").write_text(f"#!/bin/sh\necho git version {version}\n")
        (scratch / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(scratch))
    with pytest.raises(CheckoutError, match=remedy):
        await checkouts.of("child").create(repo.top)


async def test_the_variables_of_a_hook_that_started_us_do_not_aim_git_elsewhere(repo, start, scratch, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(scratch / "elsewhere"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(scratch / "index"))
    _, child = await start(repo)
    assert child.files() == repo.files()
