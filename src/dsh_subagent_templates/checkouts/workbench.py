"""Where the parts of one checkout are, and all that an operation on it works with."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from .disk import locked
from .origin import Origin
from .record import Record
from .rewrite import settle
from .shadow import Shadow
from .snapshots import Files


@dataclass(frozen=True)
class Layout:
    folder: Path
    journals: Path
    """Shared by all checkouts, since each must know of a half-done merge into its parent's files."""

    @property
    def label(self) -> str:
        """The same after the checkout is removed, when its folder's name also has the time."""
        return self.folder.name.partition(".")[0]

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
    def included(self) -> Path:
        return self.folder / "included.json"

    @property
    def survey(self) -> Path:
        """What the making of the checkout found out for `dependencies.provide`, until that has used it."""
        return self.folder / "survey.json"

    @property
    def glance(self) -> Path:
        return self.folder / "glance.json"

    @property
    def package_edits(self) -> Path:
        """Of a removed checkout: the files that the child had edited inside its installed packages."""
        return self.folder / "edited-packages"

    @property
    def view(self) -> Path:
        """What its commands need besides its files, such as the layers over the parent's dependencies."""
        return self.folder / "view"

    def uses(self, name: str) -> bool:
        """Whether an entry of that name in `folder` is, or may become, one of ours."""
        parts = (getattr(self, key) for key, value in vars(Layout).items() if isinstance(value, property))
        ours = {part.relative_to(self.folder).parts[0] for part in parts if isinstance(part, Path)}
        return name in ours or name.endswith(".draft")


class Workbench:
    """Valid while the checkout's lock is held."""

    def __init__(self, layout: Layout, record: Record, lock: int, origin: Origin | None = None) -> None:
        self.layout, self.record, self.lock = layout, record, lock
        self.origin, self.head = origin or record.origin.nearest, record.history.head
        self.pin = record.pin or f"refs/subagents/{layout.label}"
        self.shadow = Shadow(layout.shadow, lock, record.created)
        id_length = 64 if self.origin.object_format == "sha256" else 40
        self.parent = Files(self.shadow, self.origin.top, "parent", id_length, record.history)
        self.child = Files(self.shadow, layout.root, "child", id_length, record.history)

    def save(self, record: Record) -> None:
        self.record = record.write(self.layout.record)

    async def hold(self, *trees: str) -> None:
        """Keep these trees readable, whatever the user's `git gc` takes."""
        await self.shadow.hold(self.head, self.origin.repository / "objects", *trees)

    async def settle(self) -> None:
        """Finish or undo a rewrite of files that a crash cut off. It is judged by our record, where that is now."""
        await settle(self.layout.journals, *(it.top for it in self.record.origin.line), self.layout.root)


@contextlib.asynccontextmanager
async def opened(layout: Layout) -> AsyncIterator[Workbench | None]:
    """Take a checkout's lock. Gives None if there is no such checkout."""
    async with contextlib.AsyncExitStack() as stack:
        bench = None
        with contextlib.suppress(FileNotFoundError):
            lock = await stack.enter_async_context(locked(layout.folder))
            if record := Record.read(layout.record):
                bench = Workbench(layout, record, lock)
                bench.shadow.clear_stale_locks()
        yield bench
