"""Puts a child's work, and nothing else, in one commit on a branch of the user's, and takes such a commit back."""

import contextlib
import time
from collections.abc import AsyncIterator

from ..core import commit_text
from . import commit_points, signing
from .combining import combine
from .counting import Work
from .disk import locked
from .exporting import Destination
from .git import CheckoutError, Git, GitFailed, listed
from .origin import Origin, short_name
from .record import Landing
from .shadow import set_entries
from .workbench import Workbench

_FAILURE = "Nothing was merged"
WITHOUT_COMMIT = "Merge it into your files without a commit."


@contextlib.asynccontextmanager
async def branches_locked(bench: Workbench) -> AsyncIterator[None]:
    """Siblings that go to one branch take turns."""
    async with locked(bench.origin.repository):
        yield


async def free_branch(origin: Origin, name: str, failure: str) -> str | None:
    """The tip, if any, of a branch that can be moved without anyone's files falling out of step."""
    git, ref = origin.git, f"refs/heads/{name}"
    is_plain = name.isprintable() and name != "HEAD" and not name.startswith("-")
    fields = "--format=%(refname) %(objectname) %(symref)%(worktreepath)"
    if is_plain and (found := (await git.text("for-each-ref", fields, ref)).split(" "))[::2] == [ref, ""]:
        return found[1]
    if not is_plain or (await git.run("check-ref-format", ref, ok=(0, 1)))[0]:
        raise CheckoutError(f"{failure}: Git does not allow {name!r} as the name of a branch. Choose another.")
    if f"branch {ref}" in (await git.text("worktree", "list", "--porcelain", "-z")).split("\0"):
        raise CheckoutError(
            f"{failure}: the branch {name} is checked out. Switch away from it, or name another.", code="branch"
        )
    if await git.text("symbolic-ref", "--quiet", ref, ok=(0, 1)):
        raise CheckoutError(f"{failure}: {name} only points to another branch. Name that branch.")
    return await git.resolve(ref)


async def prepare_on_head(bench: Workbench, work: Work, message: str) -> Landing | None:
    """Make the commit for the branch that the user's files are on."""
    if bench.origin.git_dir is None:
        raise CheckoutError(f"{_FAILURE}: this work goes into another subagent's checkout. Merge it without a commit.")
    git = Git(bench.origin.top)
    head = await git.resolve("HEAD")
    destination, commit = await commit_work(bench, work, head, message)
    if destination.conflicts:
        raise CheckoutError(
            f"{_FAILURE}: the changes in {listed(destination.conflicts)} do not apply to HEAD by themselves. They "
            f"rest on uncommitted work, or conflict with its commits. {WITHOUT_COMMIT}"
        )
    if commit is None:
        return None
    if submodules := destination.changed_submodules:
        raise CheckoutError(
            f"{_FAILURE}: the work changes the submodule {listed(submodules)}, which needs a commit of its own. "
            "Merge it without a commit, or onto a branch."
        )
    tree = await bench.shadow.tree_of(head)
    changed = {it.path for it in await bench.shadow.differences(tree, commit)}
    if staged := changed.intersection(await git.fields("diff-index", "--cached", "--name-only", tree)):
        raise CheckoutError(f"{_FAILURE}: you have staged changes in {listed(staged)}. Commit or unstage them first.")
    await destination.publish(head, commit, "")
    commit = await signing.as_configured(bench, commit, head)
    return Landing(ref=await bench.origin.branch() or "HEAD", old=head, parent=head, commit=commit)


async def commit_on_head(bench: Workbench, landing: Landing) -> None:
    """The files have the work already. The index goes first, so a crash leaves the work staged, not its reverse."""
    try:
        if await Git(bench.origin.top).resolve("HEAD") != landing.old:
            raise CheckoutError("HEAD has moved meanwhile.")
        await _restage(bench, landing.parent, landing.commit)
        commit_points.reached("commit-staged")
        await move(bench, landing.ref, landing.old, landing.commit)
    except CheckoutError as error:
        raise CheckoutError(f"The work was merged into your files, but commit it yourself: {error}") from None


async def move(bench: Workbench, ref: str, old: str | None, new: str | None) -> None:
    """Fails if someone else has moved the ref from `old`."""
    git = Git(bench.origin.top) if ref == "HEAD" else bench.origin.git
    await git.run("update-ref", "-m", "dsh-subagents", *((ref, new) if new else ("-d", ref)), old or "")
    commit_points.reached("branch-moved")


async def finish_interrupted(bench: Workbench) -> None:
    """Bring the record into line with the branch, after a merge to it was cut off."""
    if bench.record.shipping:
        merged, key, result = bench.record.shipping
        assert merged.landing
        landed = await bench.origin.git.contains(merged.landing.ref, merged.landing.commit)
        bench.save(bench.record.after(merged, key, result) if landed else bench.record.but(shipping=None))


async def take_back_from_head(bench: Workbench, landing: Landing) -> None:
    """Drop the commit if nothing rests on it. Otherwise it stays, and the undo is a change in the files."""
    git = Git(bench.origin.top)
    if (await bench.origin.branch() or "HEAD") == landing.ref:
        if await git.resolve("HEAD") == landing.commit and not await _is_pushed(bench, landing.commit):
            await move(bench, landing.ref, landing.commit, landing.old)
        if await git.resolve("HEAD") == landing.old:
            with contextlib.suppress(GitFailed):  # the commit is long gone
                await _restage(bench, landing.commit, landing.parent)


async def take_back_from_branch(bench: Workbench, landing: Landing, failure: str, *, force: bool) -> None:
    """Drop the commit if nothing rests on it, and otherwise revert it. With `force`, a branch that resists is left."""
    git, shadow, name = bench.origin.git, bench.shadow, short_name(landing.ref)
    async with branches_locked(bench):
        tip = await git.resolve(landing.ref)
        if tip is None or not await git.contains(tip, landing.commit):
            return
        with contextlib.suppress(*[CheckoutError] * force):
            await free_branch(bench.origin, name, failure)
            if tip == landing.commit and not await _is_pushed(bench, tip):
                await move(bench, landing.ref, tip, landing.old)
                return
            sides = {"ours": await shadow.tree_of(tip), "theirs": await shadow.tree_of(landing.parent)}
            combined = await combine(shadow, await shadow.tree_of(landing.commit), sides)
            if combined.conflicts:
                raise CheckoutError(
                    f"{failure}: later commits on {name} change the same lines of {listed(combined.conflicts)}. "
                    "Undo those first, or force it, which leaves the branch as it is."
                )
            if combined.tree != sides["ours"]:
                subject = await git.text("log", "-1", "--no-show-signature", "--format=%s", landing.commit)
                message = f'Revert "{subject}"\n\nThis reverts commit {landing.commit}.\n'
                commit = await shadow.commit(combined.tree, tip, message, **_now())
                await (await Destination.of(bench, tip)).publish(tip, commit, "")
                await move(bench, landing.ref, tip, await signing.as_configured(bench, commit, tip))


async def commit_work(bench: Workbench, work: Work, parent: str | None, message: str) -> tuple[Destination, str | None]:
    """The commit is None if `parent` has the work already, and is of no use if the destination has `conflicts`."""
    if work.delta.unclear:
        raise CheckoutError(
            f"{_FAILURE}: the subagent moved its HEAD, so its changes in {listed(work.delta.unclear)} cannot be told "
            f"from your uncommitted work. {WITHOUT_COMMIT}"
        )
    destination = await Destination.of(bench, parent)
    differences = await bench.shadow.differences(work.delta.base, work.delta.tree)
    own = map(commit_text.inert if bench.record.follows else commit_text.printable, work.messages)
    text = "\n\n".join(filter(None, [message.strip(), *own])) or "Work of a subagent"
    commit = await destination.commit(parent, differences, f"{text}\n", _now(), pick=True)
    if destination.left_out:
        raise CheckoutError(
            f"{_FAILURE}: {listed(destination.left_out)} cannot be committed here. Such a file is in another "
            f"repository, or is a copy of a file that you keep encrypted or out of Git. {WITHOUT_COMMIT}"
        )
    return destination, None if commit == parent else commit


async def _restage(bench: Workbench, old: str | None, new: str | None) -> None:
    """Take the user's index from one commit to the other, except where the user has staged something else."""
    git, tree = Git(bench.origin.top), await bench.shadow.tree_of(old)
    staged = set(await git.fields("diff-index", "--cached", "--name-only", tree))
    differences = await bench.shadow.differences(tree, await bench.shadow.tree_of(new))
    await set_entries(git, {it.path: it.new for it in differences if it.path not in staged}, len(tree))


async def _is_pushed(bench: Workbench, commit: str) -> bool:
    return bool(await bench.origin.git.text("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes"))


def _now() -> dict[str, str]:
    return dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{int(time.time())} {time.strftime('%z')}")
