"""Saves a checkout's unmerged work on branches of the user's repository."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from . import conflicts, counting, own_repository
from .counting import Commit, Delta, Work
from .disk import is_folder, locked
from .exporting import Destination, slug
from .git import GitFailed, is_under, joined
from .shadow import Difference
from .workbench import Workbench


@dataclass(frozen=True)
class _Step:
    """One commit of a kept branch. `delta` is all that the child had changed by then."""

    delta: Delta
    message: str
    author: Mapping[str, str]


async def keep(bench: Workbench, work: Work, name: str) -> tuple[str, ...]:
    """Returns the branches. A repeat finds the same ones, and makes no more.

    The first ends in one commit of all the work, so that one `git cherry-pick` takes it.
    """
    name, branches = slug(name), []
    whole = _Step(work.delta, "\n\n".join([f"Unmerged work of the subagent {name}", *work.messages]), {})
    series = {name: [replace(whole, message=work.messages[0]) if len(work.messages) == 1 else whole]}
    if len(work.messages) > 1:
        rest = _Step(work.delta, "Work that the subagent had not committed", {})
        series[f"{name}-commits"] = [*await _steps(bench, work.anchor, work.commits), rest]
    for ref, steps in (await _set_aside(bench, work)).items():
        series[f"{name}-{slug(ref.removeprefix('refs/').removeprefix('heads/'))}"] = steps
    for stem, steps in series.items():
        if any(step.delta.tree != step.delta.base for step in steps):
            destination = await Destination.of(bench, bench.head)
            if commit := await _commit(bench, destination, steps):
                async with locked(bench.origin.repository):
                    await destination.publish(bench.head, commit, stem)
                    branches.append(await destination.branch(stem, commit))
    return tuple(branches)


async def _commit(bench: Workbench, destination: Destination, steps: list[_Step]) -> str | None:
    """Of the parent's uncommitted files, only those that the child changed come along, in a commit before the child's:
    the others may be private, and a branch gets pushed."""
    deltas = [await conflicts.without_markers(bench, step.delta) for step in steps]
    changes = [{it.path: it for it in await bench.shadow.differences(delta.base, delta.tree)} for delta in deltas]
    start = {path: it.old for changed in reversed(changes) for path, it in changed.items()}
    private = await _ignored_by_user(bench, {path for path, entry in start.items() if entry})
    start = {path: entry for path, entry in start.items() if path not in private}
    built_on = [Difference(path, None, entry) for path, entry in start.items()]
    first = tip = await destination.commit(
        bench.head, built_on, "Uncommitted work that a subagent built on\n", {}, pick=False
    )
    files = start
    for step, changed in zip(steps, changes, strict=True):
        wanted = {path: changed[path].new if path in changed else entry for path, entry in start.items()}
        differences = [Difference(path, files[path], entry) for path, entry in wanted.items() if entry != files[path]]
        tip, files = await destination.commit(tip, differences, f"{step.message}\n", step.author, pick=False), wanted
    return None if tip == first else tip


async def _ignored_by_user(bench: Workbench, paths: set[str]) -> set[str]:
    """Those that the user keeps out of Git. A conflict, or a helper's parent, can bring such a file into a base."""
    top = bench.record.origin.line[-1].top
    paths = paths - set(await bench.shadow.entries(await bench.shadow.tree_of(bench.head), paths))
    paths = {path for path in paths if not is_under(path, bench.record.history.nested)}
    if not (paths and is_folder(top)):
        return set()
    # `./` keeps a name from being read as a pathspec. Git cannot answer for a path that leads through a link.
    plain = (f"./{path}" for path in paths if (top / path).parent.resolve() == (top / path).parent)
    git = bench.shadow.on(top, "empty")
    return {
        path.removeprefix("./") for path in await git.fields("check-ignore", "--stdin", stdin=joined(plain), ok=(0, 1))
    }


async def _steps(bench: Workbench, anchor: str, commits: list[Commit]) -> list[_Step]:
    return [_Step(await counting.delta(bench, anchor, it.tree), it.message, it.author) for it in commits]


async def _set_aside(bench: Workbench, work: Work) -> dict[str, list[_Step]]:
    """What the child left on another branch or in its stash, and so is not in its files."""
    refs, found = await own_repository.list_refs(bench), {}
    for ref, tip in refs.others.items() if refs else ():
        try:
            anchor, commits = await counting.history(bench, tip)
        except GitFailed:
            continue  # the child broke it; its repository is kept as it is all the same
        if commits and not (work.head and await bench.shadow.git.contains(work.head, tip)):
            if ref == "refs/stash" and (untracked := await bench.shadow.git.resolve(f"{tip}^3")):
                added = await bench.shadow.differences(await bench.shadow.tree_of(None), untracked)
                tree = await bench.shadow.edited(commits[-1].tree, {it.path: it.new for it in added})
                commits[-1] = replace(commits[-1], tree=tree)
            found[ref] = await _steps(bench, anchor, commits)
    return found
