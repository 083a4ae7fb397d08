"""What we ask of the bridge about sessions, routes and presets, and its answers."""

from typing import Any, Literal

from pydantic import Field

from ..core.children.child import Rights
from ..core.config.models import Model, Route
from ..core.log.events import Event
from .calls import Complete
from .protocol import InboxMessage

Opened = Literal["open", "elsewhere", "missing", "archived"]


class Fork(Model):
    of: str
    before: int


class NewSession(Model):
    id: str
    title: str
    root: str
    cwd: str
    preset: str | None = None
    route: Route
    rights: Rights
    fork: Fork | None = None
    foreign_pool: str | None = None
    in_checkout: bool = False
    summarised: bool = True
    """Whether DSH's web app may run Git around each turn, to show what it changed."""


class OpenSession(Model):
    id: str
    route: Route | None = None


class ReadLog(Complete):
    id: str
    after: int | None
    """With none, only the end is wanted."""


class PeekLog(Complete):
    id: str
    fields: dict[str, list[str]]
    before: int | None


class SendMessages(Model):
    id: str
    messages: list[InboxMessage]
    after: int


class TitleSession(Model):
    id: str
    title: str


class UnloadSession(Model):
    id: str
    after: int


class StopSession(Complete):
    id: str
    reason: str | None
    turn: bool


class PoolName(Model):
    pool: str


class PoolPick(Model):
    mounted: bool
    route: Route | None = None


class PresetId(Complete):
    preset: str | None


class TakeApprovals(Model):
    answers: bool
    """The program answers them. Otherwise it only wants to hear what was refused."""


class CredentialName(Model):
    name: str


class Tried(Model):
    """What a route did with one small request that asks for a tool call."""

    text: str
    called: bool
    has_usage: bool
    cut_off: bool
    error: str | None = None


class Page(Model):
    """Durable events of an open session, and its state at the instant of the last one."""

    events: list[Event]
    next: int
    running: bool
    archived: bool
    calls: list[str]
    """Keys of our tool calls whose result may yet be logged."""
    inbox: dict[str, list[str]] = Field(default_factory=dict)
    route: Route | None = None
    """Of its last request. This and `inbox` are given only with no `after`, to a reader who skips the log so far."""
    requests: list[dict[str, Any]] = Field(default_factory=list)
    """Also only then: the usage of each request of the open turn."""
    jobs: int
    """How many background jobs of it run."""
    quiet: float
    """Seconds since it last logged or streamed anything."""
