"""Every shape that crosses the pipe to the bridge, apart from DSH's own events and stream chunks."""

from typing import Any, Literal

from ..core.children.child import Caller, Rights, Sandbox
from ..core.config.models import Model, Route
from ..core.delivery.log import Event

PROTOCOL = 2
Opened = Literal["open", "elsewhere", "missing", "archived"]


# What the bridge asks, and our answers


class Hello(Model):
    protocol: int
    home: str
    epoch: str = ""
    """Names this DSH process."""


class Welcome(Model):
    fields: dict[str, list[str]]
    """Which events we read, and which parts of them."""


class Configure(Model):
    config: Any = None
    last_good: Any = None
    """It outlives our process in the bridge, so that a bad edit and then a crash lose nothing."""


class Configured(Model):
    usable: bool
    problems: list[str]


class SessionId(Model):
    id: str


class SessionIds(Model):
    ids: list[str]


class Attach(Model):
    id: str
    resumed: bool


class Hint(Model):
    id: str
    urgent: bool


class Outlook(Model):
    """A session that is about to make a request."""

    id: str
    root: str | None = None
    native: bool = False
    """One of DSH's own subagents, such as a workflow's, which ends before a child could answer it."""
    owner: str | None = None
    """For such a one, the nearest session above it that is not."""
    attended: bool = False
    route: Route | None = None
    picked: bool = False
    """Somebody has chosen `route`, and it has not run yet."""
    launchers: list[str] = []
    """Tools that other rows made for starting DSH's own subagents."""


class ToolDefinition(Model):
    name: str
    action: str
    """Which of our tools this is, whatever the user has named it."""
    description: str
    parameters: dict[str, Any]
    output: dict[str, Any]
    parallel: bool
    bulky: bool
    """Its result can be as long as a child's answer."""


class Scope(Model):
    """The whole wanted state of one session."""

    tools: list[ToolDefinition]
    hide: list[str]
    """Native tools to take away."""
    evict: dict[str, str]
    """Native tools that only go with their provider, by name."""
    filter: str | None = None
    """Matches the names of the tools that the session may keep."""
    persona: str | None = None
    context: str | None = None
    max_tokens: int | None = None
    failover: bool = False
    linger: bool = False
    """Its process ends when it does, so it must wait for its children."""
    gate: Literal["none", "ask", "strict"] = "none"
    """Whether to ask before each step. With `strict`, no request may be made without an answer."""
    route: Route | None = None
    """For this step only."""


class Claimed(Model):
    id: str
    kind: str | None = None


class Step(Model):
    """A step that has taken its messages from the inbox, and asks whether it may go on."""

    id: str
    owner: str | None = None
    first: bool = False
    """Of its turn."""
    claimed: list[Claimed] = []
    route: Route | None = None
    compacted: bool = False
    """Since the last step."""
    given: int = 0
    """The bytes of our tools' results that this request will carry."""


class TextBlock(Model):
    type: Literal["text"] = "text"
    text: str


class Source(Model):
    kind: str
    form: Literal["relay", "notice"]
    sender_session_id: str | None = None
    sender_name: str | None = None
    recipient_name: str | None = None
    summary: str | None = None


class InboxMessage(Model):
    id: str
    role: Literal["user"] = "user"
    content: list[TextBlock]
    source: Source


class Admission(Model):
    hold: str | None = None
    """Instead of the step, the turn ends with this reason, and its messages go back to the inbox."""
    cut: dict[str, str] = {}
    """Shorter texts for messages, by id."""
    defer: list[str] = []
    """Messages that wait for the next step."""
    add: list[InboxMessage] = []


class NativeUsage(Model):
    """A request of one of DSH's own subagents, whose log is gone too soon for us to read."""

    key: str
    owner: str
    route: Route
    usage: dict[str, Any]


class Asking(Model):
    """An approval or a question, in a DSH that a program started."""

    kind: Literal["approval", "question"]
    id: str
    """The session or, for one of DSH's own subagents, its owner."""
    text: str
    tool: str = ""
    arguments: dict[str, Any] = {}
    sandbox: Sandbox | None = None
    planning: bool = False
    options: dict[str, str] = {}
    multiple: bool = False


class Decision(Model):
    granted: bool = False
    """Or, for a question, answered."""
    selected: list[str] = []
    custom: str | None = None


class ToolCall(Model):
    key: str
    """Minted by the bridge, and the same when it repeats the call after our crash."""
    action: str
    arguments: str
    """As JSON text, since a model can nest values deeper than a frame may."""
    caller: Caller
    bulky_calls: int = 1
    """How many calls of this step share the room for results."""


class ToolResult(Model):
    value: Any
    text: str
    """What the model reads."""
    meta: dict[str, Any] = {}
    """Logged with the result, and never shown to the model."""
    ends_turn: bool = False


# What we ask of the bridge, and its answers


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


class Page(Model):
    """Durable events of an open session, and its state at the instant of the last one."""

    events: list[Event]
    next: int
    running: bool
    archived: bool
    calls: list[str]
    """Keys of our tool calls whose result may yet be logged."""
    inbox: dict[str, list[str]]
    route: Route | None = None
    """Of its last request. It is given only with no `after`, to a reader who skips the log so far."""
    jobs: int
    """How many background jobs of it run."""
    quiet: float
    """Seconds since it last logged or streamed anything."""
