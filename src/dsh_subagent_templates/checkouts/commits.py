"""A commit of the user's as the files that `git checkout` would make of it, whatever is in their working folder."""

from dataclasses import dataclass

from .exporting import Destination
from .filtering import has_only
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
    outline = await shadow.outline(tree)
    plain = {path: text for path, text in bench.record.history.attributes.items() if "filter" not in text}
    may_filter = not has_only(outline, plain) or (bench.origin.repository / "info" / "attributes").exists()
    if commit is None or not (may_filter or outline.submodules):
        return CommitFiles(tree)
    destination = await Destination.of(bench, commit)
    entries, submodules = await destination.working_entries(commit, shadow.objects)
    return CommitFiles(await shadow.edited(tree, entries), tuple(submodules))
