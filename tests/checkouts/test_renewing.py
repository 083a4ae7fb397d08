"""What a checkout starts a task on, on real Git."""

import pytest

from dsh_subagent_templates.checkouts import CheckoutError
from dsh_subagent_templates.core.changes import Renewal
from tests.checkouts.repos import LINES, Repo, edited, ship


async def paths(checkout):
    return [change.path for change in await checkout.changes()]


async def test_a_refresh_brings_the_parents_files_and_keeps_the_unmerged_work(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1), "mine.txt": "mine\n"}).commit()
    repo.write({"a.txt": edited(20), "new.txt": "new\n", "src/b.txt": None})

    assert await checkout.refresh() == Renewal(("a.txt", "new.txt", "src/b.txt"))
    assert child.read("a.txt") == edited(1, 20) and await paths(checkout) == ["a.txt", "mine.txt"]
    assert "new.txt" not in child.git("status", "--short") and await checkout.refresh() == Renewal()
    await checkout.merge()
    assert repo.files() == child.files()


async def test_a_merge_can_be_undone_after_a_refresh(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1)})
    await checkout.merge()
    repo.write({"a.txt": edited(1, 20)})
    await checkout.refresh()
    assert child.read("a.txt") == edited(1, 20) and await paths(checkout) == []

    await checkout.undo()
    assert repo.read("a.txt") == edited(20) and await paths(checkout) == ["a.txt"]
    await checkout.refresh()
    assert child.read("a.txt") == edited(1, 20)


async def test_a_conflict_is_marked_in_the_checkout_and_holds_the_merge_back(repo, start):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1, by="child")})
    repo.write({"a.txt": edited(1, by="user")})

    assert (await checkout.refresh()).conflicts == ("a.txt",)
    assert {"child 1", "user 1"} <= set(child.read("a.txt").splitlines())
    assert (await checkout.merge()).status == "conflict" and repo.read("a.txt") == edited(1, by="user")


@pytest.mark.parametrize("event", ["shipped", "switched"])
async def test_files_that_lack_its_base_are_not_brought_in(repo, start, event):
    checkout, child = await start(repo)
    child.write({"a.txt": edited(1)})
    await ship(checkout, "work", "Work") if event == "shipped" else repo.git("switch", "-qc", "other")
    repo.write({"new.txt": "new\n"})

    assert await checkout.refresh() == Renewal() and child.read("a.txt") == edited(1)


async def test_a_reviewer_sees_the_work_in_git_diff_and_has_none_of_its_own(repo, start):
    repo.write({"draft.txt": "the user's\n"})
    coder, child = await start(repo, "coder")
    child.write({"a.txt": edited(1), "src/b.txt": None}).commit().write({"new [1].txt": "new\n"})
    repo.commit({"later.txt": "later\n"})
    reviewer, seen = await start(repo, "reviewer")

    await reviewer.adopt(coder, as_own=False)
    assert seen.git("diff", "--name-status") == "M\ta.txt\nA\tnew [1].txt\nD\tsrc/b.txt"
    assert seen.files() == child.files() and await paths(reviewer) == []

    child.write({"a.txt": LINES})
    assert (await reviewer.adopt(coder, as_own=False)).files == ("a.txt",)
    assert seen.git("diff", "--name-only") == "new [1].txt\nsrc/b.txt" and await reviewer.keep("reviewer") == ()


async def test_a_successor_has_the_work_on_the_present_files_and_outlives_the_first(repo, start, checkouts):
    first, child = await start(repo, "first")
    child.write({"a.txt": edited(1), "new.txt": "new\n"})
    repo.commit({"a.txt": edited(20)})
    second, successor = await start(repo, "second")

    await second.adopt(first, as_own=True)
    await first.discard()
    await checkouts.prune(before=float("inf"))
    assert successor.git("diff", "--name-only") == "a.txt\nnew.txt"
    successor.write({"a.txt": edited(1, 10, 20)})
    assert (await second.merge()).files == ("a.txt", "new.txt") and repo.read("a.txt") == edited(1, 10, 20)
    with pytest.raises(CheckoutError, match="no longer there"):
        await second.adopt(first, as_own=True)


async def test_ignored_instructions_and_skills_come_along_and_are_no_work(repo, start):
    wanted = {"AGENTS.md": "a", "src/CLAUDE.local.md": "b", ".agents/skills/ship/SKILL.md": "c"}
    unwanted = {"vendor/lib/AGENTS.md": "theirs", ".agents/login.json": "dummy"}
    repo.commit({".gitignore": "AGENTS.md\n*.local.md\n.agents/\nvendor/\n"}).write(wanted | unwanted)
    checkout, child = await start(repo)

    assert {path: child.read(path) for path in wanted} == wanted
    assert not any((child.top / path).exists() for path in unwanted)
    assert ((waiting := await checkout.waiting()).changes, waiting.ignored) == ((), ())


async def test_a_child_can_fetch_a_partial_clones_history_but_has_no_password_and_cannot_push(scratch, repo, start):
    repo.commit({"a.txt": edited(1)}).git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", f"file://{repo.top}", scratch / "clone")
    (clone := Repo(scratch / "clone")).git("remote", "add", "my.fork", "https://me:dummy@example.invalid/fork.git")
    _, child = await start(clone)

    assert child.git("show", "HEAD~:a.txt") == LINES.strip()
    assert child.git("remote", "get-url", "my.fork") == "https://example.invalid/fork.git"
    child.git("push", "origin", "HEAD:refs/heads/pushed", check=False)
    assert repo.branches() == ["main"]
