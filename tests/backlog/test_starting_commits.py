"""A checkout that starts from a commit has that commit's files, and nothing that the user has not committed."""

import pytest

from dsh_subagent_templates.checkouts import CheckoutError
from tests.checkouts.repos import LINES, Repo, edited, ship
from tests.checkouts.test_branches import every_object, filtered  # noqa: F401


async def test_it_has_the_branch_without_the_users_work_and_follows_it(repo, checkouts):
    repo.git("switch", "-c", "night")
    repo.commit({"night.txt": "night\n"}).git("switch", "main")
    repo.write({"a.txt": edited(1), "draft.md": "mine\n", ".git/MERGE_HEAD": repo.git("rev-parse", "night")})
    checkout, before = checkouts.of("child"), (repo.files(), repo.bookkeeping())
    child = Repo(await checkout.create(repo.top, "refs/heads/night"))
    assert sorted(child.files()) == [".gitignore", "a.txt", "night.txt", "src/b.txt"] and child.read("a.txt") == LINES
    assert child.git("status", "--porcelain", "--branch") == "## night"
    assert (repo.files(), repo.bookkeeping()) == before

    child.write({"new.txt": "new\n"})
    repo.git("branch", "-f", "night", "main")
    assert (await checkout.refresh()).files == ("night.txt",)
    assert [change.path for change in await checkout.changes()] == ["new.txt"]
    with pytest.raises(CheckoutError, match="has no gone to start from"):
        await checkouts.of("other").create(repo.top, "refs/heads/gone")


async def test_filtered_files_and_submodules_are_the_commits_own(filtered, checkouts):  # noqa: F811
    wanted, commit = filtered.files(), filtered.git("rev-parse", "HEAD")
    Repo(filtered.top / "lib").commit({"lib.txt": edited(1)})
    filtered.commit({"model.bin": b"\0later"}).write({"old.key": "uncommitted secret\n", "lib/draft": ""})
    checkout = checkouts.of("child")
    child = Repo(await checkout.create(filtered.top, commit))
    assert child.files() == wanted and await checkout.changes() == []

    filtered.git("branch", "night", commit)
    child.write({"old.key": "second secret\n"})
    assert (await ship(checkout, "night", "Work")).files == ("old.key",)
    assert b"secret" not in every_object(filtered)
