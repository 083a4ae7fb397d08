"""A merge onto a branch, in two steps: the commit is made, and the branch is moved once that has passed its check."""

from dataclasses import dataclass, replace

from ..core.changes import CheckResult, Merge
from . import commit_points, commits, conflicts, counting, renewing, shipping, signing
from .counting import Work
from .exporting import slug
from .git import CheckoutError, listed, printable
from .merging import FAILURE, merge_entry
from .record import Agreement, Landing
from .rewrite import exclusive
from .specimens import Specimen
from .workbench import Workbench


@dataclass(frozen=True)
class Proposal:
    """A commit of a child's work. It is in the user's repository, and no branch leads to it yet."""

    branch: str
    work: Work
    agreement: Agreement
    """What that work was counted from."""
    parent: str | None
    result: Merge
    """What landing it would give."""
    files: Specimen | None = None
    """The commit's files as `git checkout` would write them, if there is a commit."""
    checked: CheckResult | None = None
    """What the check has found in those very files."""
    own_check: CheckResult | None = None
    """What it has found in the child's own files, if they have changes."""

    @property
    def commit(self) -> str | None:
        return self.result.commit


async def propose(bench: Workbench, branch: str, message: str, onto: str | None, snapshot: str | None) -> Proposal:
    """On top of the commit `onto`, or else of the branch as it is."""
    work, checks = await _read(bench), bench.record.checks
    work.require(snapshot, FAILURE)
    parent = onto or (await _tips(bench, branch))[1]
    proposal = Proposal(branch, work, bench.record.agreement, parent, Merge("nothing"))
    if work.delta.tree == work.delta.base:
        return proposal
    if marked := await conflicts.unresolved(bench, work.delta):
        return replace(proposal, result=marked)
    proposal = replace(proposal, own_check=checks.get(work.delta.tree))
    destination, commit = await shipping.commit_work(bench, work, parent, message)
    if destination.conflicts:
        await _refuse_if_on_uncommitted_work(bench, work, branch, destination.conflicts)
        return replace(proposal, result=conflicts.conflict_in(destination.conflicts))
    if commit is None:
        return proposal
    await destination.publish(parent, commit, slug(branch))
    commit = await signing.as_configured(bench, commit, parent)
    changed = await bench.shadow.differences(await bench.shadow.tree_of(parent), await bench.shadow.tree_of(commit))
    before, after = [(await commits.files_of(bench, it)).tree for it in (parent, commit)]
    result = Merge("merged", tuple(printable(it.path) for it in changed), commit)
    return replace(proposal, result=result, files=Specimen.of(bench, before, after), checked=checks.get(after))


async def still_holds(bench: Workbench, proposal: Proposal) -> bool:
    """Whether the work and the branch are as they were when the proposal was made."""
    _, parent = await _tips(bench, proposal.branch)
    return parent == proposal.parent and await _read(bench) == proposal.work


async def land(bench: Workbench, proposal: Proposal, key: str | None, checked: CheckResult | None) -> Merge | None:
    """Move the branch, and record how to undo that. None, with nothing done, if the proposal no longer holds.

    What the child has changed since the proposal is not in the commit, and waits for the next merge.
    """
    work, result = proposal.work, replace(proposal.result, edited=checked.edited if checked else ())
    if bench.record.agreement != proposal.agreement:
        return None
    if work.delta.tree == work.delta.base:
        return result
    merged = await merge_entry(bench, work)
    async with shipping.branches_locked(bench):
        ref, (old, parent) = f"refs/heads/{proposal.branch}", await _tips(bench, proposal.branch)
        if parent != proposal.parent:
            return None
        if result.commit:
            landing = Landing(ref=ref, old=old, parent=parent, commit=result.commit)
            merged = merged.model_copy(update={"landing": landing})
            bench.save(bench.record.but(shipping=(merged, key, result)))
            commit_points.reached("commit-planned")
            await shipping.move(bench, ref, old, result.commit)
        bench.save(bench.record.after(merged, key, result))
    return result


async def hand_back(bench: Workbench, proposal: Proposal) -> tuple[str, ...]:
    """Put the work on top of the branch, in the child's checkout. Returns the files in which a conflict is marked."""
    if marked := await conflicts.unresolved(bench, proposal.work.delta):
        return marked.files
    return (await renewing.rest_on(bench, f"refs/heads/{proposal.branch}", proposal.parent)).conflicts


async def _read(bench: Workbench) -> Work:
    async with exclusive(bench.layout.journals, bench.layout.root):
        return await counting.read(bench)


async def _tips(bench: Workbench, branch: str) -> tuple[str | None, str | None]:
    """The branch's tip, and the parent of its next commit. A new branch starts where the child's first one now is."""
    tip, home = await shipping.free_branch(bench.origin, branch, FAILURE), bench.record.history.branch
    return tip, tip or (home and await bench.origin.git.resolve(home)) or bench.head


async def _refuse_if_on_uncommitted_work(bench: Workbench, work: Work, branch: str, paths: set[str]) -> None:
    """A child that resolved such a conflict would bring the user's uncommitted lines onto the branch."""
    record = bench.record
    if record.follows:
        return
    home = record.history.branch and await bench.origin.git.resolve(record.history.branch)
    landed = [merged.landing.commit for merged in record.merges[-1:] if merged.landing]
    for start in dict.fromkeys([bench.head, home or bench.head, *landed]):
        if not (await shipping.commit_work(bench, work, start, ""))[0].conflicts:
            return
    raise CheckoutError(
        f"{FAILURE}: the changes in {listed(paths)} do not apply to {branch} by themselves. They rest on "
        f"uncommitted work. {shipping.WITHOUT_COMMIT}"
    )
