"""Saves a checkout's unmerged work on branches of the user's repository."""

import itertools
import re

from . import commit_points, own_repository
from .disk import locked
from .workbench import Workbench


async def keep(bench: Workbench, tree: str, name: str) -> tuple[str, ...]:
    """Returns the branches. A repeat finds the same ones, and makes no more."""
    commits = {}
    if tree != bench.record.base:
        commits[_slug(name)] = await _commit_changes(bench, tree, name)
    for ref, commit in (await own_repository.set_aside(bench)).items():
        commits[f"{_slug(name)}-{_slug(ref.removeprefix('refs/').removeprefix('heads/'))}"] = commit
    if not commits:
        return ()
    ids = await bench.shadow.objects_beyond(bench.head, commits.values())
    await bench.shadow.copy_objects(ids, bench.origin.repository / "objects")
    async with locked(bench.origin.repository):
        return tuple([await _branch(bench, slug, commit) for slug, commit in commits.items()])


async def _commit_changes(bench: Workbench, tree: str, name: str) -> str:
    """The last commit is exactly the child's work. Of the parent's uncommitted files, only those that the child
    changed come along, in a commit before it: the others may be private, and a branch gets pushed."""
    shadow, parent = bench.shadow, bench.head
    differences = await shadow.differences(bench.record.base, tree)
    committed = await shadow.tree_of(parent)
    before = await shadow.edited(committed, {it.path: it.old for it in differences})
    if before != committed:
        parent = await shadow.commit(before, parent, "Uncommitted work that a subagent built on\n")
    after = await shadow.edited(before, {it.path: it.new for it in differences})
    return await shadow.commit(after, parent, f"Unmerged work of the subagent {_slug(name)}\n")


async def _branch(bench: Workbench, slug: str, commit: str) -> str:
    git = bench.origin.git
    lines = (await git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")).split("\n")
    taken = dict(line.lower().split(" ") for line in lines if line)
    # Git cannot have both the branch `a` and the branch `a/b`.
    stem = f"subagents-{slug}" if "subagents" in taken else f"subagents/{slug}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    free = (name for name in names if not any(other.startswith(f"{name}/") for other in taken))
    branch = next(name for name in free if taken.get(name, commit) == commit)
    if branch not in taken:
        await git.run("update-ref", f"refs/heads/{branch}", commit, "")
    commit_points.reached("branch-made")
    return branch


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower())[:30].strip("-") or "work"
