"""What gets into the user's repository: kept branches, shipped branches and commits."""

import asyncio
import subprocess

import pytest

from dsh_subagent_templates.checkouts import CheckoutError
from dsh_subagent_templates.core.changes import Change, Merge
from dsh_subagent_templates.core.wording.work_wording import commit_message
from tests.checkouts.repos import LINES, Repo, edited, remove, ship


def every_object(repo):
    """Also those that no ref leads to."""
    return subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=repo.top)


async def put_on_a_branch(checkout, how):
    if how == "kept":
        return (await remove(checkout, "w"))[0]
    assert (await ship(checkout, "shipped", "Work")).status == "merged"
    return "shipped"


@pytest.fixture
def filtered(repo, scratch):
    """With real Git LFS, real git-crypt, and a submodule that has LFS too."""
    library = Repo.init(scratch / "library", {"lib.txt": LINES, ".gitattributes": "*.bin filter=lfs -text\n"})
    repo.git("submodule", "add", library.top, "lib")
    for it in (repo, Repo(repo.top / "lib")):
        it.git("lfs", "install", "--local", "--skip-repo")
    repo.git("crypt", "init")
    attributes = "*.bin filter=lfs -text\n*.key filter=git-crypt\n"
    return repo.commit({".gitattributes": attributes, "model.bin": b"\0weights", "old.key": "first secret\n"})


@pytest.mark.parametrize("how", ["kept", "shipped"])
async def test_a_branch_cherry_picks_with_lfs_git_crypt_and_a_submodule_and_holds_no_secret(filtered, start, how):
    repo = filtered.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"}).write({".env": "a third secret\n"})
    checkout, child = await start(repo)
    child.commit({".gitignore": "", ".gitattributes": "", "old.key": "second secret\n"})
    child.commit({"model.bin": b"\0new weights", "new.key": "new secret\n", "lib/lib.txt": edited(1)})
    child.write({".gitattributes": repo.read(".gitattributes"), "lib/more.bin": b"\0inner weights"})
    files, before = child.files(), repo.files()
    branch = await put_on_a_branch(checkout, how)
    assert repo.files() == before
    for it in (repo, Repo(repo.top / "lib")):
        assert b"secret" not in every_object(it) and b"weights" not in every_object(it)
    repo.git("cherry-pick", branch)
    repo.git("submodule", "update", "--no-fetch")
    assert (repo.files(), repo.git("status", "--porcelain")) == (files, "?? .env")


async def test_a_commit_in_place_goes_through_the_filters_too(filtered, start):
    checkout, child = await start(filtered)
    child.write({"old.key": "second secret\n", "model.bin": b"\0new weights", "lib/lib.txt": edited(1)})
    with pytest.raises(CheckoutError, match="submodule 'lib', which needs a commit of its own"):
        await checkout.merge(commit="Work")
    child.write({"lib/lib.txt": LINES})
    await checkout.merge(commit="Work")
    assert (filtered.files(), filtered.git("status", "--porcelain")) == (child.files(), "")
    assert b"secret" not in every_object(filtered) and b"weights" not in every_object(filtered)


async def test_with_a_locked_repository_the_work_stays_and_is_not_committed_in_the_clear(filtered, start):
    checkout, child = await start(filtered)
    child.write({"old.key": "second secret\n"})
    filtered.git("crypt", "lock")
    with pytest.raises(CheckoutError, match=r"'old.key' with `filter=git-crypt.*unlock"):
        await checkout.keep("w")
    assert checkout.exists and b"secret" not in every_object(filtered)


@pytest.mark.parametrize("when", ["before the start", "after the start"])
async def test_a_rule_that_the_user_has_not_committed_holds_for_a_helper_too(filtered, start, when):
    rules = {".gitattributes": filtered.read(".gitattributes") + "*.pem filter=git-crypt\n"}
    _, child = await start(filtered.write(rules if when == "before the start" else {}))
    filtered.write(rules if when == "after the start" else {".gitattributes": None})
    inner, helper = await start(child.write({".gitattributes": ""}), "helper")
    helper.write({"site.pem": "a secret\n"})
    assert await remove(inner, "w") == ("subagents/w",)
    assert b"secret" not in every_object(filtered)


@pytest.mark.parametrize("how", ["git mv old.key plain.txt", "cp old.key plain.txt", "cp .env plain.txt"])
async def test_a_copy_of_a_secret_under_another_name_is_no_commit(filtered, start, how):
    repo = filtered.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"}).write({".env": "a third secret\n"})
    checkout, child = await start(repo)
    subprocess.run(how.split(), cwd=child.top, check=True)
    child.write({"new.txt": "new\n"})
    with pytest.raises(CheckoutError, match=r"'plain.txt'.*a copy of a file that you keep"):
        await ship(checkout, "shipped", "Work")
    assert await remove(checkout, "w") == ("subagents/w",)
    assert b"secret" not in every_object(repo) and repo.git("show", "subagents/w:new.txt") == "new"


async def test_an_ignored_file_that_a_conflict_showed_the_child_is_no_commit(repo, start):
    checkout, child = await start(repo.write({"notes.log": "a secret\n"}))
    child.write({"notes.log": "the child's\n", "new.txt": "new\n"}).git("add", "-f", "notes.log")
    await checkout.merge()
    child.write({"notes.log": "a secret\nthe child's\n"})
    assert await remove(checkout, "w") == ("subagents/w",)
    assert b"secret" not in every_object(repo)


@pytest.mark.parametrize("committed", [False, True])
async def test_a_branch_kept_in_a_conflict_has_the_childs_side_and_no_markers(repo, start, committed):
    checkout, child = await start(repo.commit({"data": b"\0base"}))
    repo.write({"a.txt": edited(5, by="parent"), "data": b"\0parent"})
    child.write({"a.txt": edited(5, by="child"), "data": b"\0child"})
    assert (await checkout.merge()).status == "conflict"
    if committed:
        child.commit().commit({"later.txt": "later\n"})
    child.write({"later.txt": "later\n"})
    await remove(checkout, "w")
    assert b"<<<<<<<" not in every_object(repo)
    repo.git("reset", "--hard")
    repo.git("cherry-pick", "subagents/w")
    assert repo.git("show", "--format=", "--name-only").split() == ["a.txt", "data", "later.txt"]
    assert (repo.read("a.txt"), repo.read("data")) == (edited(5, by="child"), "\0child")


async def test_a_childs_commits_and_messages_are_kept_without_the_parents_private_files(repo, start):
    checkout, child = await start(repo.write({"draft.md": "a secret\n"}))
    for name in ("One", "Two"):
        child.write({name: f"{name}\n"}).git("add", "-A")
        child.git("commit", "-m", f"Add {name}\n\nBecause of {name}.", "--author", "Kim <kim@example.invalid>")
    child.write({"aside.txt": "aside\n"}).git("stash", "-u")
    child.write({"Three": "three\n"})
    assert await remove(checkout, "w") == ("subagents/w", "subagents/w-commits", "subagents/w-stash")
    assert repo.git("show", "--format=", "--name-only", "subagents/w").split() == ["One", "Three", "Two"]
    assert "Add One\n\nBecause of One.\n\nAdd Two" in repo.git("log", "-1", "--format=%B", "subagents/w")
    assert repo.git("log", "--format=%an: %s", "main..subagents/w-commits").splitlines() == [
        "Subagent: Work that the subagent had not committed",
        "Kim: Add Two",
        "Kim: Add One",
    ]
    assert repo.git("show", "subagents/w-stash:aside.txt") == "aside" and b"secret" not in every_object(repo)


async def test_a_shipped_branch_has_the_work_alone_and_the_users_files_stay(repo, start):
    checkout, child = await start(repo.write({"a.txt": edited(1), "draft.md": "a secret\n"}))
    child.commit({"a.txt": edited(1, 20)})
    before = repo.files(), repo.bookkeeping()
    result = await ship(checkout, "topic/x", commit_message("Edit the end", "I edited it."))
    assert result == Merge("merged", ("a.txt",), repo.git("rev-parse", "topic/x"))
    assert repo.git("log", "--format=%B", "main..topic/x") == "Edit the end\n\nI edited it.\n\nA commit"
    assert repo.git("show", "topic/x:a.txt") + "\n" == edited(20) and b"secret" not in every_object(repo)
    assert ((repo.files(), repo.bookkeeping()), await checkout.changes()) == (before, [])
    await checkout.undo()
    assert (repo.branches(), await checkout.changes()) == (["main"], [Change("a.txt", 1, 1)])


async def test_siblings_ship_to_one_branch_at_once_and_an_earlier_one_is_reverted(repo, start):
    started = [await start(repo, f"child {number}") for number in range(3)]
    for number, (_, child) in enumerate(started):
        child.write({"a.txt": edited(1 + 5 * number)})
    await asyncio.gather(*(ship(checkout, "night", checkout.label) for checkout, _ in started))
    assert repo.git("show", "night:a.txt") + "\n" == edited(1, 6, 11)
    first = next(it for it in started if it[0].label == repo.git("log", "-1", "--format=%s", "night~2"))
    await first[0].undo()
    assert repo.git("show", "night:a.txt") + "\n" == edited(*{1, 6, 11} - {1 + 5 * started.index(first)})
    assert repo.git("log", "-1", "--format=%s", "night").startswith("Revert")


@pytest.mark.parametrize(
    ("branch", "work", "refusal"),
    [
        ("main", {"new.txt": ""}, "main is checked out"),
        ("a..b", {"new.txt": ""}, "does not allow"),
        ("x", {"draft.md": "mine\nmore\n"}, "'draft.md' do not apply to x by themselves"),
        ("x", {"a.txt": edited(1, by="child")}, "rest on uncommitted work"),
        ("x", {"cloned/c.txt": "changed\n"}, "'cloned/c.txt'.* another repository"),
    ],
)
async def test_what_cannot_be_shipped_is_refused(repo, start, branch, work, refusal):
    Repo.init(repo.top / "cloned", {"c.txt": "c\n"})
    checkout, child = await start(repo.write({"a.txt": edited(1), "draft.md": "mine\n"}))
    child.write(work)
    before = repo.everything()
    with pytest.raises(CheckoutError, match=refusal):
        await ship(checkout, branch, "Work")
    assert repo.everything() == before and await checkout.changes()


async def test_a_commit_has_the_work_alone_and_an_undo_takes_it_back(repo, start):
    repo.write({"staged.txt": "staged\n"}).git("add", "-A")
    checkout, child = await start(repo.write({"a.txt": edited(1)}))
    child.write({"a.txt": edited(1, 20), "src/b.txt": None})
    before = repo.files(), repo.git("status", "--porcelain"), repo.git("rev-parse", "HEAD")
    assert await checkout.merge(commit="Work") == Merge("merged", ("a.txt", "src/b.txt"), repo.git("rev-parse", "main"))
    assert repo.git("show", "--format=%s", "--numstat") == "Work\n\n1\t1\ta.txt\n0\t1\tsrc/b.txt"
    assert (repo.read("a.txt"), repo.git("status", "--porcelain")) == (edited(1, 20), before[1])
    await checkout.undo()
    assert (repo.files(), repo.git("status", "--porcelain"), repo.git("rev-parse", "HEAD")) == before
    repo.git("add", "a.txt")
    with pytest.raises(CheckoutError, match=r"staged changes in 'a.txt'"):
        await checkout.merge(commit="Work")


async def test_a_commit_that_was_pushed_stays_and_is_undone_in_the_files(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(20)})
    result = await checkout.merge(commit="Work")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    await checkout.undo()
    assert (repo.git("rev-parse", "HEAD"), repo.read("a.txt")) == (result.commit, LINES)


async def test_the_first_commit_of_a_repository_can_be_a_childs(scratch, start):
    repo = Repo.init(scratch / "fresh")
    checkout, child = await start(repo)
    child.write({"new.txt": "new\n"})
    await checkout.merge(commit="Work")
    assert (repo.git("log", "--format=%s"), repo.git("status", "--porcelain")) == ("Work", "")
    await checkout.undo()
    assert (repo.branches(), repo.git("status", "--porcelain")) == ([], "")


def test_a_long_task_gives_a_short_subject_and_stays_whole_in_the_body():
    task = "Port " + "this and that, " * 9 + "\nMind the tests."
    subject, *body = commit_message(task, "Done.\n").split("\n\n")
    assert (len(subject) <= 72, subject[-3:], body) == (True, "...", [task, "Done."])
