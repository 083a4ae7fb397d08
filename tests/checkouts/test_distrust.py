"""What a child plants in its checkout is not run by us, and does not steer a merge."""

import os
import shutil
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import CheckoutError, Checkouts, commit_points
from dsh_subagent_templates.core.changes import Change, Merge
from tests.checkouts.repos import Repo, edited, remove

HOOKS = ["post-checkout", "post-index-change", "reference-transaction", "pre-commit", "post-merge", "pre-auto-gc"]
PROGRAMS = [
    "core.fsmonitor",
    "core.alternateRefsCommand",
    "core.pager",
    "core.sshCommand",
    "filter.trap.clean",
    "filter.trap.smudge",
    "diff.external",
    "diff.trap.textconv",
    "diff.trap.command",
    "merge.trap.driver",
    "uploadpack.packObjectsHook",
]
ATTRIBUTES = {".gitattributes": "* filter=trap diff=trap merge=trap\n"}


@pytest.fixture
def trap(scratch):
    """A program that leaves a mark."""
    program = scratch / "trap"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {scratch}/sprung\n')
    program.chmod(0o755)
    return program


def plant(trap, repo, *scope):
    for key in PROGRAMS:
        repo.git("config", *scope, key, str(trap))
    (repo.top / ".git/hooks").mkdir(exist_ok=True)
    for hook in HOOKS:
        shutil.copy(trap, repo.top / ".git/hooks" / hook)
    repo.write(ATTRIBUTES | {".git/info/attributes": ""})


def sprung(trap):
    mark = trap.with_name("sprung")
    return mark.read_text() if mark.exists() else ""


async def use_in_every_way(repo, start, checkout, child):
    await checkout.changes()
    assert b"+edited 20" in await checkout.diff()
    inner, grandchild = await start(child, "grandchild")
    grandchild.write({"a.txt": edited(15, 20)})
    assert (await inner.merge()).status == "merged"
    grandchild.write({"more.txt": "more\n"})
    assert await remove(inner, "inner") == ("subagents/inner",)
    repo.write({"a.txt": edited(1)})
    assert (await checkout.merge()).status == "merged"
    assert repo.read("a.txt") == edited(1, 15, 20)
    repo.write({"a.txt": edited(1, by="parent")})
    child.write({"a.txt": edited(1, by="child")})
    assert (await checkout.merge()).status == "conflict"
    return await remove(checkout, "child")


async def test_no_hook_filter_or_monitor_of_the_childs_is_run(repo, start, trap, monkeypatch):
    checkout, child = await start(repo)
    child.git("switch", "-c", "aside")
    child.commit({"aside.txt": "aside\n"}).git("switch", "main")
    nested = Repo.init(child.top / "nested", {"n.txt": "n\n"})
    child.commit({"a.txt": edited(20)})
    plant(trap, nested)
    plant(trap, child)
    shutil.copy(trap, child.top / "git")
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    nested.write({"n.txt": "changed\n"})
    shutil.copytree(child.top, control := trap.with_name("control"))

    assert await use_in_every_way(repo, start, checkout, child) == ("subagents/child", "subagents/child-aside")
    assert sprung(trap) == ""
    assert repo.read("nested/n.txt") == "changed\n"
    assert not (repo.top / "nested/.git").exists()
    monkeypatch.undo()
    Repo(control).git("status", check=False)
    assert sprung(trap), "plain Git should have run what was planted"


@pytest.mark.parametrize("where", ["repository", "user"])
async def test_a_child_cannot_pick_a_program_that_the_user_has_set_up(repo, start, trap, scratch, where):
    plant(trap, repo, *(["--file", scratch / "gitconfig"] if where == "user" else []))
    checkout, child = await start(repo.write({".gitattributes": None}))
    child.write(ATTRIBUTES | {"a.txt": edited(20)})
    await use_in_every_way(repo, start, checkout, child)
    assert sprung(trap) == ""


async def test_attributes_cannot_hide_a_change_from_the_diff(repo, start):
    checkout, child = await start(repo)
    child.commit({".gitattributes": "* -diff\n", "a.txt": edited(1)}).git("update-index", "--assume-unchanged", "a.txt")
    assert Change("a.txt", 1, 1) in await checkout.changes()
    assert b"+edited 1" in await checkout.diff()


@pytest.mark.parametrize("damage", ["deleted", "link", "file", "pipe"])
async def test_a_child_that_wrecks_its_repository_still_has_its_work_merged_or_kept(repo, start, damage):
    checkout, child = await start(repo)
    shutil.rmtree(child.top / ".git")
    if damage == "pipe":
        (child.top / ".git").mkdir()
        for name in (".git/index", ".git/HEAD", ".git/config", "pipe"):
            os.mkfifo(child.top / name)
    elif damage != "deleted":
        child.write({".git": repo.top / ".git" if damage == "link" else f"gitdir: {repo.top}/.git\n"})
    before = repo.bookkeeping()
    child.write({"a.txt": edited(1)})
    assert await checkout.merge() == Merge("merged", ("a.txt",))
    child.write({"a.txt": edited(1, 2)})
    assert (await remove(checkout, "w"), repo.bookkeeping()) == (("subagents/w",), before)


async def test_no_path_leads_into_a_repository(repo, start):
    checkout, child = await start(repo)
    config = repo.read(".git/config")
    child.write(dict.fromkeys((".GIT/config", "git~1/config", ".git /config", ".g\u200cit/config"), "planted"))
    child.write({"src/.git/config": "planted", "other/.git": "gitdir: /", "fine.txt": "fine\n"})
    assert await checkout.merge() == Merge("merged", ("fine.txt",))
    assert repo.read(".git/config") == config


async def test_a_link_that_was_merged_is_not_written_through(repo, start, scratch):
    (outside := scratch / "outside").mkdir()
    checkout, child = await start(repo)
    sibling_checkout, sibling = await start(repo, "sibling")
    child.write({"door": outside, "hooks": Path(".git/hooks"), "file": outside / "file"})
    await checkout.merge()
    planted = {"door/planted": "x", "hooks/pre-commit": "x", "file": "x"}
    sibling.write(planted)
    assert (await sibling_checkout.merge()).status == "conflict"
    child.write({"door": None, "hooks": None}).write(planted)
    await checkout.merge()
    assert repo.files() == child.files()
    assert (list(outside.iterdir()), (repo.top / ".git/hooks/pre-commit").exists()) == ([], False)


async def test_an_ignored_link_of_the_parents_is_not_written_through(repo, start, scratch):
    (outside := scratch / "outside").mkdir()
    checkout, child = await start(repo.write({"deps.log": outside}))
    child.write({".gitignore": "", "deps.log/planted": "x"})
    before = repo.everything()
    with pytest.raises(CheckoutError, match="a link are in its way"):
        await checkout.merge()
    assert (list(outside.iterdir()), repo.everything()) == ([], before)


async def test_a_link_swapped_in_while_a_conflict_is_handed_back_is_not_followed(repo, start, scratch, monkeypatch):
    def swap(point):
        if point == "merge-staged" and not (child.top / "src").is_symlink():
            (child.top / "src").rename(scratch / "outside")
            child.write({"src": scratch / "outside"})

    checkout, child = await start(repo)
    repo.write({"src/b.txt": "parent\n", "src/c.txt": "parent\n"})
    child.write({"src/b.txt": "child\n"})
    monkeypatch.setattr(commit_points, "reached", swap)
    assert (await checkout.merge()).status == "conflict"
    assert Repo(scratch / "outside").files() == {"b.txt": (b"child\n", False)}


@pytest.mark.parametrize("path", ["meta/hooks/pre-commit", "home/planted"])
async def test_a_repository_or_our_records_among_the_working_files_are_closed(scratch, path):
    repo = Repo.init(scratch / "repo", None, "--separate-git-dir", scratch / "repo/meta")
    repo.commit({".gitignore": "/meta\n"})
    checkout = Checkouts(repo.top / "home").of("child")
    Repo(await checkout.create(repo.top)).write({".gitignore": "", path: "planted"})
    with pytest.raises(CheckoutError, match="outside the working files"):
        await checkout.merge()
    assert not (repo.top / path).exists()
