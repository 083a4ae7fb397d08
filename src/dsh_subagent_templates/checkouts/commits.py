"""A commit of the user's as the files that `git checkout` would make of it, whatever is in their working folder."""

from dataclasses import dataclass

from .exporting import Destination
from .shadow import SUBMODULE
from .workbench import Workbench


@dataclass(frozen=True)
class CommitFiles:
    tree: str
    """In the form of a snapshot: filtered files are as they are on disk, and a submodule is a plain folder."""
    submodules: tuple[str, ...] = ()


async def files_of(bench: Workbench, commit: str | None) -> CommitFiles:
    """Only a repository with filters or submodules has files that differ from its commit's tree."""
    shadow = bench.shadow
    tree = await shadow.tree_of(commit)
    listing = await shadow.git.text("ls-tree", "-r", "-z", tree)
    has_rules = ".gitattributes\0" in listing or (bench.origin.repository / "info" / "attributes").exists()
    if commit is None or not (has_rules or f"{SUBMODULE} commit " in listing):
        return CommitFiles(tree)
    destination = await Destination.of(bench, commit)
    entries, submodules = await destination.working_entries(commit, shadow.objects)
    return CommitFiles(await shadow.edited(tree, entries), tuple(submodules))
