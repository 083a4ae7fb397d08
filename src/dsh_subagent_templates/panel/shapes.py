"""What the page is sent. `types/generate.py` gives the same shapes to its type checker."""

from typing import Literal

from ..core.changes import CheckState
from ..core.life.causes import CauseCode
from ..core.life.timeline import Phase
from ..core.life.waiting import WaitReason
from ..host.calls import Complete
from ..service.views import Standing

Group = Literal["you", "stalled", "failed", "working", "waiting", "queued", "stopped", "idle", "ended"]
"""What the counts and filters go by, the most pressing first."""
MailReason = Literal[
    "slot", "step", "stopped", "batch", "closed", "archived", "deleted", "discarded", "removed", "unread", "other"
]


class Mail(Complete):
    """A message that is held up or was dropped."""

    id: str
    dropped: bool
    to_parent: bool
    why: MailReason
    reason: str
    """The same in English, and more exact."""
    text: str


class Used(Complete):
    tokens: int
    cost: str | None
    """As `status` prints it. None if a price is unknown, and empty while nothing is spent."""
    dollars: float
    """The known part."""
    estimated: bool


class Doing(Complete):
    kind: Literal["tool", "thinking", "checking", "jobs", "subagents", "slot", "approval", "answer"]
    subject: str
    """The tool with its argument, the jobs' labels, or the start of the question."""


class ProviderWait(Complete):
    provider: str
    reason: WaitReason
    until: int


class Trouble(Complete):
    code: CauseCode | Literal["never-ran", "renewed"]
    raw: str


class Stretch(Complete):
    """All times are in milliseconds since 1970."""

    phase: Phase
    start: int
    end: int | None


class Moment(Complete):
    kind: Literal["moved", "stopped", "failed", "merged", "escalated"]
    at: int
    subject: str


class Checkout(Complete):
    """Where an isolated child's work stood when we last saw it."""

    status: Literal[
        "open", "reading", "unreadable", "unmerged", "conflict", "merging",
        "merged", "discarded", "kept", "left", "removed",
    ]  # fmt: skip
    """`open` has no changes that we know of. `kept` and `left` are unmerged work of a deleted child."""
    files: int
    added: int
    removed: int
    check: CheckState
    snapshot: str
    """Names the work that these figures are of. It is empty while they may be out of date."""
    branch: str | None
    """The one that the child started from."""
    names: list[str]
    """The files that conflict, the branches that keep its work, or why it was left or cannot be read."""


class Choice(Complete):
    label: str
    description: str


class Question(Complete):
    id: str
    text: str
    choices: list[Choice]
    multiple: bool


class AttemptRow(Complete):
    template: str
    trouble: Trouble | None
    """Why it failed or was stopped."""
    cost: str | None
    worked: int


class ChildRow(Complete):
    id: str
    """Of its first attempt, so the row stays the same through an escalation."""
    session: str
    """Of its latest attempt."""
    attempts: list[AttemptRow]
    """Empty unless it has been escalated."""
    depth: int
    name: str
    template: str
    route: str
    pool: str | None
    state: Standing
    group: Group
    below: int
    """Its descendants that have not ended."""
    stoppable: bool
    """A stop has something to end, in it or below it."""
    has_session: bool
    created: int
    used: Used
    """With all below it, as in its reports."""
    own: Used
    """Of all its attempts, without those below it."""
    worked: int
    """The time in which it, or anything below it, was at work. While that time grows, `since` has it."""
    since: int | None
    """The present, less that time."""
    task: str
    """The start of the one that it was made for."""
    doing: Doing | None
    question: Question | None
    """What it asks a person, if that can be answered from here."""
    wait: ProviderWait | None
    trouble: Trouble | None
    last: str
    """The start of its answer. Like `trouble` and `verified`, it is left out while later work goes on."""
    verified: bool | None
    checkout: Checkout | None
    mail: list[Mail]
    stretches: list[Stretch]
    moments: list[Moment]
    revision: str
    """Changes when its `Details` may have."""


class Details(Complete):
    tasks: list[str]
    answer: str


class Count(Complete):
    group: Group
    count: int


class TemplateTotal(Complete):
    template: str
    children: int
    used: Used


class Allowance(Complete):
    """One limit of `treeBudget`, since a person last spoke."""

    kind: Literal["cost", "tokens"]
    used: str
    limit: str
    share: float


class Parentage(Complete):
    parent: str
    name: str
    template: str


class Family(Complete):
    origin: Parentage | None
    """Set when the watched session is itself a child."""
    may_delegate: bool
    order: list[str] | None
    """All descendants, each after its parent. An update leaves it out if it is the same."""
    children: dict[str, ChildRow]
    """An update has only those that changed."""
    living: int
    counts: list[Count]
    stoppable: bool
    by_template: list[TemplateTotal]
    used: Used
    """Deleted children count too."""
    budget: list[Allowance]
    paused: int
    """How many children `treeBudget` stopped that can go on, now that it is renewed."""
    crowded_out: str | None
    """The top session, if its descendants are enough to push it out of DSH's list of sessions."""
    now: int


class TemplateChoice(Complete):
    id: str
    name: str
    description: str
