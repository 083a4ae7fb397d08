"""Tells what a child changed from what came with a move of its `HEAD`.

A child's own commits rest on an *anchor*: a commit of ours or of the user's. While that is the one that we last gave
it, its change is the difference between `Record.base` and its files. On any other anchor, such as `origin/main`, the
files also differ by all that lies between the two, the parent's uncommitted work among it. That part is taken out.
"""

from collections.abc import Collection
from dataclasses import dataclass

from . import ignored, own_repository
from .combining import combine
from .disk import is_folder
from .git import CheckoutError, GitFailed
from .record import Agreement
from .workbench import Workbench

# Stand for the anchor of a history that has nothing in common with ours, and of one that cannot be read.
_UNRELATED, _WRECKED = "unrelated", "wrecked"


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    message: str
    author: dict[str, str]
    """As Git's variables."""


@dataclass(frozen=True)
class Delta:
    """A change, as the tree before it and the tree after."""

    base: str
    tree: str
    unclear: frozenset[str] = frozenset()
    """Files in which the child's change cannot be told from the parent's. They count from the anchor, and conflict."""


@dataclass(frozen=True)
class Work:
    files: str
    """The tree of the checkout's files as they are."""
    delta: Delta
    head: str | None
    anchor: str
    commits: list[Commit]
    """The child's own, oldest first."""

    @property
    def snapshot(self) -> str:
        """Names the files and what their changes count from, and so the diff that a person was shown."""
        return f"{self.delta.base}-{self.files}"

    def require(self, snapshot: str | None, failure: str) -> None:
        """Refuses work that is no longer what a person saw."""
        if snapshot not in (None, self.snapshot):
            raise changed_since_seen(failure)

    @property
    def messages(self) -> tuple[str, ...]:
        ours = (own_repository.START_MESSAGE.strip(), own_repository.MARK_MESSAGE.strip())
        return tuple(commit.message for commit in self.commits if commit.message not in ours)


def changed_since_seen(failure: str) -> CheckoutError:
    return CheckoutError(f"{failure}: the work has changed since you saw it. Look at it again.", code="changed")


async def snapshot(bench: Workbench) -> str:
    """The child's files. If someone deleted them, what we last saw of them."""
    if not is_folder(bench.layout.root):
        return await bench.shadow.on(bench.shadow.folder, "child").text("write-tree")
    return await bench.child.snapshot(bench.record.base, await ignored.included(bench))


async def read(bench: Workbench) -> Work:
    """Needs the lock of the child's files."""
    files, refs = await snapshot(bench), await own_repository.list_refs(bench)
    head = refs.head if refs else None
    try:
        anchor, commits = await history(bench, head) if head else (_UNRELATED if refs else _WRECKED, [])
        return Work(files, await delta(bench, anchor, files), head, anchor, commits)
    except GitFailed as error:
        raise CheckoutError(
            f"The history in {bench.layout.root} cannot be read, so the subagent's changes cannot be told from its "
            f"parent's: {error} If that history is damaged, move the `.git` there out of the checkout."
        ) from None


async def has_side_branches(bench: Workbench) -> bool:
    """Whether the child may have a stash, or commits on a branch that it is not on."""
    record, refs = bench.record, await own_repository.list_refs(bench)
    known = {record.start, *record.marks, *record.history.refs.values()}
    return refs is None or not known.issuperset(set(refs.others.values()) - {refs.head})


async def history(bench: Workbench, tip: str) -> tuple[str, list[Commit]]:
    """The anchor of a commit in the child's repository, and the child's own commits from there."""
    record = bench.record
    known = {record.start, *record.marks, *record.history.refs.values()}
    if tip in known:
        return tip, []
    await own_repository.fetch(bench, tip)
    options = ("--first-parent", "--reverse", "--date=raw", "--format=%H%n%P%n%T%n%an%n%ae%n%ad%n%B")
    wanted = "".join(f"{line}\n" for line in (tip, *(f"^{it}" for it in known))).encode()
    anchor, commits = tip, list[Commit]()
    for entry in await bench.shadow.git.fields("log", *options, "--ignore-missing", "--stdin", stdin=wanted):
        id_, parents, tree, name, email, date, message = entry.split("\n", 6)
        anchor = anchor if commits else parents.partition(" ")[0] or _UNRELATED
        author = {"GIT_AUTHOR_NAME": name or "Subagent", "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
        commits.append(Commit(id_, tree, message.strip(), author))
    return anchor, commits


async def delta(bench: Workbench, anchor: str, tree: str) -> Delta:
    """What the child changed in `tree`, which it made on `anchor`."""
    shadow, base, unclear = bench.shadow, bench.record.base, set[str]()
    if anchor != (bench.record.anchor or bench.record.start):
        # With no history to go by, at least the parent's uncommitted work is never taken for deleted.
        start = await shadow.tree_of({_UNRELATED: None, _WRECKED: bench.head}.get(anchor, anchor))
        start, tree = await _without_submodules(bench, start), await _without_submodules(bench, tree)
        combined = await combine(shadow, start, {"files": tree, "base": base})
        unclear = combined.involved
        base, tree = await shadow.taking(base, start, unclear), await shadow.taking(combined.tree, tree, unclear)
    return Delta(base, await _without(bench, base, tree, await ignored.included(bench)), frozenset(unclear))


async def agreement(bench: Workbench, work: Work, base: str) -> Agreement:
    """Has the child's later changes count from the tree `base`."""
    if work.head is None:
        return Agreement(base=base, marks=bench.record.marks, anchor=work.anchor)
    mark = await own_repository.mark(bench, work.head, base)
    return Agreement(base=base, marks=(*bench.record.marks, mark), anchor=mark)


async def _without_submodules(bench: Workbench, tree: str) -> str:
    """Our trees have a submodule's files in place of its entry."""
    return await bench.shadow.edited(tree, dict.fromkeys(await bench.shadow.submodules(tree)))


async def _without(bench: Workbench, base: str, tree: str, private: Collection[str]) -> str:
    differences = await bench.shadow.differences(base, tree) if private else []
    return await bench.shadow.edited(tree, {it.path: None for it in differences if not it.old and it.path in private})
