"""Saves a checkout's unmerged work on branches of the user's repository."""

import itertools
import re
from pathlib import Path

from . import commit_points
from .disk import locked
from .git import GitFailed
from .workbench import Workbench


async def keep(bench: Workbench, tree: str, name: str) -> tuple[str, ...]:
    """Returns the branches. A repeat finds the same ones, and makes no more."""
    commits = {}
    if tree != bench.record.base:
        commits[_slug(name)] = await _commit_changes(bench, tree, name)
    for ref, commit in (await _set_aside(bench)).items():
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


async def _set_aside(bench: Workbench) -> dict[str, str]:
    """Commits that the child left on another branch or in its stash, and so are not in its files.

    Fetching is the one way in that Git makes safe for a repository that is not trusted.
    """
    git, git_dir = bench.shadow.git.with_env(GIT_ALLOW_PROTOCOL="file"), bench.layout.root / ".git"
    if not _is_plain_repository(git_dir):
        return {}
    try:
        lines = (await git.text("ls-remote", git_dir, "HEAD", "refs/heads/*", "refs/stash")).splitlines()
        refs = {ref: id_ for id_, ref in (line.split("\t") for line in lines)}
        head = refs.pop("HEAD", bench.record.start)
        known = {head, bench.record.start, *bench.record.history.refs.values()}
        refs = {ref: id_ for ref, id_ in refs.items() if id_ not in known}
        if refs:
            fetch = git.with_env(GIT_CONFIG_PARAMETERS="'fetch.fsckObjects=true'")
            options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--no-write-fetch-head")
            await fetch.run("fetch", *options, git_dir, head, *refs)
        return {ref: id_ for ref, id_ in refs.items() if await git.text("rev-list", "-1", id_, f"^{head}")}
    except GitFailed:
        return {}  # the child broke its repository; its files are kept all the same


def _is_plain_repository(git_dir: Path) -> bool:
    return not git_dir.is_symlink() and (git_dir / "HEAD").is_file() and (git_dir / "config").is_file()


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
