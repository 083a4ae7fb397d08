"""What we know of one checkout. It is kept beside the checkout, where the child cannot write."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..core.changes import Merge
from .disk import write_durably
from .origin import History, Origin


class Record(BaseModel, frozen=True):
    phase: Literal["creating", "ready", "removing"] = "creating"
    origin: Origin
    history: History
    created: int
    """Seconds since the epoch. Our commits all have this date, so that a repeated step makes the same ones."""
    start: str = ""
    """The commit that the child started on."""
    base: str = ""
    """The tree that its changes are counted from: the start, or what the last merge left both sides agreed on."""
    unmarked: tuple[str, ...] = ()
    """Files of the last conflict that cannot hold markers."""
    behind: bool = False
    """A conflict was handed back, and the child's own repository does not yet know of it."""
    rewrite: str = ""
    """The token of the last rewrite of files that was committed."""
    last_merge: tuple[str, Merge] | None = None
    """With the key of the call that asked for it."""
    kept: tuple[str, ...] = ()
    """The branches that hold its unmerged work, once it is being removed."""

    @classmethod
    def read(cls, file: Path) -> "Record | None":
        try:
            return cls.model_validate(json.loads(file.read_bytes()))
        except FileNotFoundError:
            return None

    def write(self, file: Path) -> "Record":
        # Pydantic's own JSON refuses names that are not UTF-8.
        write_durably(file, json.dumps(self.model_dump(), default=str))
        return self

    def but(self, **changes: object) -> "Record":
        return self.model_copy(update=changes)
