"""What the page is sent. `types/generate.py` gives the same shapes to its type checker."""

from typing import Any, Literal

from ..core.config.keys import Kind
from ..host.calls import Complete

RowState = Literal[
    "queued", "working", "stalled", "approval", "answer", "subagents", "jobs", "stopped", "idle", "failed"
]


class Mail(Complete):
    """A message that is held up or was dropped."""

    id: str
    dropped: bool
    to_parent: bool
    wait: Literal["slot", "step"] | None
    """An everyday `reason`, which the page can say in its own language."""
    reason: str
    text: str


class Used(Complete):
    tokens: int
    cost: str | None
    """As `status` prints it. None if a price is unknown, and empty while nothing is spent."""


class ChildRow(Complete):
    id: str
    depth: int
    name: str
    template: str
    route: str
    state: RowState
    stoppable: bool
    """A stop has something to end, in it or below it."""
    has_session: bool
    created: int
    used: Used
    last: str
    mail: list[Mail]


class TemplateTotal(Complete):
    template: str
    children: int
    used: Used


class Parentage(Complete):
    parent: str
    name: str
    template: str


class Family(Complete):
    origin: Parentage | None
    """Set when the watched session is itself a child."""
    may_delegate: bool
    order: list[str]
    """Descendants, each after its parent."""
    children: dict[str, ChildRow]
    ended: list[str]
    by_template: list[TemplateTotal]
    used: Used


class TemplateChoice(Complete):
    id: str
    name: str
    description: str


class ShownProblem(Complete):
    message: str
    severity: Literal["error", "warning", "info"]
    path: list[str | int]
    key: str
    """The path as users write it."""
    file: str | None
    line: int | None
    unknown_key: bool
    code: str
    """Empty for a rare problem, which has no translation."""
    values: dict[str, str]


class Words(Complete):
    en: str
    zh: str


class DeclaredChoice(Complete):
    value: str
    label: Words


class DeclaredKey(Complete):
    """A plain key, whose control the page makes from its declaration."""

    name: str
    kind: Kind
    label: Words
    help: Words
    choices: list[DeclaredChoice]
    default: object
    members: list["DeclaredKey"]


class DeclaredKeys(Complete):
    row: list[DeclaredKey]
    template: list[DeclaredKey]


class FileTemplate(Complete):
    template: dict[str, Any]
    source: str


class SessionBackend(Complete):
    inherits_context: bool


class Setup(Complete):
    """Templates and defaults are in the form that users write, since the page edits them as such."""

    tool_name: str
    defaults: dict[str, Any]
    starters: list[dict[str, Any]]
    backends: list[str]
    default_backend: str
    session_backends: dict[str, SessionBackend]
    """The backends that run DSH's own loop. Any other is an outside agent."""
    fields: DeclaredKeys
    own_provider: str
    """The route behind which outside backends stand. It is no choice for a template."""
    files: list[FileTemplate]
    problems: list[ShownProblem]
    rejected_because: list[ShownProblem]
    """What is wrong with the saved configuration."""
