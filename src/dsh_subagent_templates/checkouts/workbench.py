"""Where the parts of one checkout are, and all that an operation on it works with."""

from dataclasses import dataclass
from pathlib import Path

from .record import Record
from .shadow import Shadow
from .snapshots import Files


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def root(self) -> Path:
        """The child's files, and the only part that it can write."""
        return self.folder / "checkout"

    @property
    def record(self) -> Path:
        return self.folder / "record.json"

    @property
    def shadow(self) -> Path:
        return self.folder / "shadow" / ".git"

    @property
    def new_files(self) -> Path:
        return self.folder / "new-files"

    @property
    def journals(self) -> Path:
        """Shared by all checkouts, since each must know of a half-done merge into its parent's files."""
        return self.folder.parent

    @property
    def pin(self) -> str:
        """A ref in the user's repository that keeps the borrowed history from `git gc`."""
        return f"refs/subagents/{self.folder.name}"


class Workbench:
    """Valid while the checkout's lock is held."""

    def __init__(self, layout: Layout, record: Record, lock: int) -> None:
        self.layout, self.record = layout, record
        self.origin, self.head = record.origin, record.history.head
        self.shadow = Shadow(layout.shadow, lock, record.created)
        id_length = 64 if self.origin.object_format == "sha256" else 40
        self.parent = Files(self.shadow, self.origin.top, "parent", id_length)
        self.child = Files(self.shadow, layout.root, "child", id_length)
