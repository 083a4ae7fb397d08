"""What the settings page may ask, and what it is sent. Configuration is in the form of `core/config/masking.py`."""

from typing import Any, Literal

from pydantic import Field

from ...core.config.keys import Kind, Look, Part, Source
from ...core.config.merging import Side
from ...core.config.models import Model, Route
from ...core.config.problems import Severity
from ...host.calls import Complete


class ShownProblem(Complete):
    message: str
    severity: Severity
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


class DeclaredKey(Complete):
    """A key, from which the page makes its control. `core/config/keys.py` explains the fields."""

    name: str
    kind: Kind
    label: Words
    help: Words
    default: object
    required: bool
    part: Part
    rare: bool
    look: Look
    source: Source | None
    empty: Words | None
    secret: bool
    choices: list[str]
    choice_labels: dict[str, Words]
    members: list["DeclaredKey"]
    item: "DeclaredKey | None"


class SessionBackend(Complete):
    inherits_context: bool


class Bar(Complete):
    """A provider that pools skip."""

    provider: str
    until: int | None
    """In milliseconds since the epoch. None while its balance is used up."""
    reason: str


class Cause(Complete):
    """All the problems of files that have one remedy."""

    name: str
    example: ShownProblem
    files: int


class ShownProject(Complete):
    """A project's own configuration, and whether the user trusts what the project asks for."""

    folder: str
    file: str | None
    values: dict[str, Any]
    standing: Literal["plain", "trusted", "untrusted", "broken"]
    """A `plain` project asks for nothing."""
    waiting: list[str]
    """The files that wait for trust, from `folder`."""
    blocked: list[str]
    """The ids of the templates that cannot be used until then."""
    trust_command: str
    problems: list[ShownProblem]


class FilesSummary(Complete):
    revision: int
    total: int
    causes: list[Cause]
    unimported: list[ShownProblem]
    replaced_starters: dict[str, str]
    """The file that has each starter's id."""
    project: ShownProject | None


class Setup(Complete):
    """All that the page needs, apart from the configuration itself."""

    keys: list[DeclaredKey]
    backend_types: dict[str, list[DeclaredKey]]
    """The options of each backend type. `""` has the options that every type takes."""
    starters: list[dict[str, Any]]
    backends: list[str]
    """The backends that need no entry in the configuration's `backends`."""
    default_backend: str
    session_backends: dict[str, SessionBackend]
    """The backends that run DSH's own loop. Any other is an outside agent."""
    own_provider: str
    """The route behind which outside backends stand. It is no choice for a template."""
    revision: str
    """Changes with the saved configuration."""
    rejected_because: list[ShownProblem]
    bars: list[Bar]
    files: FilesSummary | None
    """None until the template files have been read."""


class ShownClash(Complete):
    name: str
    place: list[str]
    was: object
    """The value that both sides began with."""
    mine: object
    theirs: object


class Synced(Complete):
    stored: dict[str, Any] | None
    """None if the file cannot be read. `problems` says why."""
    draft: dict[str, Any]
    """The draft joined with `stored` or, while there are clashes, the draft as it was sent."""
    origins: list[int | None]
    """For each template of `draft`, its index in the draft that was sent."""
    clashes: list[ShownClash]
    problems: list[ShownProblem]
    file: str
    writable: bool
    saved: bool
    users: dict[str, dict[str, list[str]]]
    """For each pool, backend, server and template, the templates, aliases and files that name it."""
    unsupported: dict[str, list[str]]
    """For each backend, the template keys that it cannot take, such as `budget.cost`."""


class FileRow(Complete):
    source: str
    template: dict[str, Any] | None
    """None if the file gives no template."""
    problems: list[ShownProblem]


class FilePage(Complete):
    total: int
    rows: list[FileRow]


class BackendStatus(Complete):
    installed: bool
    signed_in: bool | None
    program: str
    sign_in: str


class Trial(Complete):
    completed: bool
    text: str
    cause: str
    route: str
    tokens: int
    cost: str | None
    """None if a price is unknown."""
    seconds: float


class CheckDraft(Model):
    action: Literal["check"]
    config: dict[str, Any]


class SyncDraft(Model):
    """Join the edits from `base` to `draft` with what is saved now, and check the result."""

    action: Literal["settings-sync"]
    base: dict[str, Any]
    draft: dict[str, Any]
    prefer: dict[str, Side] = Field(default_factory=dict)
    projects: list[str] = Field(default_factory=list)
    """The projects that the page lists, with the shown one first."""
    route: Route | None = None
    """The route of a new session."""
    save: bool = False


class FindFiles(Model):
    action: Literal["settings-files"]
    project: str | None
    query: str = ""
    cause: str | None = None
    offset: int = 0
    count: int = 20


class ProbeBackend(Model):
    action: Literal["settings-backend"]
    entry: dict[str, Any]


class ResetBar(Model):
    action: Literal["settings-reset"]
    provider: str


class TryTemplate(Model):
    action: Literal["settings-try"]
    template: str
    task: str
    project: str | None
    route: Route | None
    """The route for a template that inherits its parent's route."""


SettingsAction = CheckDraft | SyncDraft | FindFiles | ProbeBackend | ResetBar | TryTemplate
SETTINGS_ANSWERS: dict[type[Model], object] = {
    CheckDraft: list[ShownProblem],
    SyncDraft: Synced,
    FindFiles: FilePage,
    ProbeBackend: BackendStatus,
    TryTemplate: Trial,
}
