"""What the page is sent about the work in checkouts."""

from typing import Literal

from ...core.changes import CheckState
from ...host.calls import Complete
from ...service.views import Standing
from ..shapes import Checkout, Group, Used

FileType = Literal["file", "executable", "link", "submodule"]
Doubt = Literal["failed", "edited", "parent-fails"]
"""Why a merge needs a person's word: the check failed, passes only as edited, or fails without this work too."""
TaskStanding = Literal["landed", "unchanged", "review", "failed", "discarded", "blocked", "working", "pending"]


class Line(Complete):
    old: int | None
    """Its number before the change. An added line has none, and a removed line has no `new`."""
    new: int | None
    parts: list[str]
    """Plain text in turn with signs that stand for what could not be seen, such as `⟨U+202E⟩`."""
    ending: Literal["LF", "CRLF", "none"] | None
    """Set where the end of the line is part of the change."""


class Hunk(Complete):
    lines: list[Line]


class ChangedFile(Complete):
    path: str
    old_path: str | None
    kind: Literal["added", "modified", "deleted", "renamed"]
    added: int
    removed: int
    binary: bool
    was: FileType | None
    """None for a new file, and if the patch does not say."""
    now: FileType | None
    only_endings: bool
    """Nothing differs but the ends of lines."""
    hunks: list[Hunk] | None
    """None if they are too long to show."""


class Diff(Complete):
    files: list[ChangedFile]
    more: int
    """How many further files there are."""


class Undoable(Complete):
    id: str
    kind: Literal["merge", "discard", "removal"]
    at: int


class Done(Complete):
    """The last thing that was done with a child's work."""

    undo: Undoable
    diff: Diff | None
    """What a merge took."""
    branch: str | None
    """The branch that got it as a commit."""


class Review(Complete):
    """A child's work at one instant."""

    snapshot: str
    """A merge or a discard must bring this back, and is refused if the work is no longer the same."""
    waits: bool
    diff: Diff
    ignored: list[str]
    """The first of the paths that the child wrote and no merge takes."""
    check: CheckState
    edited: list[str]
    """The files without whose edits the check fails."""
    output: str
    """Of a check that failed."""
    done: Done | None
    """Set while nothing waits."""


class MergeAnswer(Complete):
    asks: Doubt | None
    """Nothing was merged. The request can be made again with this as its `despite`."""


class Refused(Complete):
    """One child that an action on many has left out."""

    child: str
    name: str
    error: str


class Piece(Complete):
    """One child's work in the review list."""

    id: str
    name: str
    task: str
    state: Standing
    group: Group
    stoppable: bool
    checkout: Checkout
    into: str | None
    """The subagent into whose checkout a merge goes, if it does not go to the project's files."""
    onto: str | None
    """The branch of the backlog whose task it is."""
    waits: bool
    ready: bool
    """Its task completed and its check passed, so "Merge all that passed" takes it."""
    used: Used
    undo: Undoable | None
    revision: str


class BacklogTask(Complete):
    id: str
    title: str
    status: TaskStanding
    commit: str | None
    cause: str
    cost: str | None


class TaskCount(Complete):
    status: TaskStanding
    count: int


class Backlog(Complete):
    id: str
    branch: str
    counts: list[TaskCount]
    cost: str | None
    tasks: list[BacklogTask]


class Work(Complete):
    """A project's work, across all sessions and runs."""

    order: list[str] | None
    """What waits, oldest first, and then what was dealt with, latest first. None if it has not changed."""
    pieces: dict[str, Piece]
    """An update has only those that changed."""
    backlogs: list[Backlog] | None
    """The latest first. None if they have not changed."""
    waiting: int
    ready: int
    reading: int
    """Checkouts that have yet to be read, and are in neither count."""
