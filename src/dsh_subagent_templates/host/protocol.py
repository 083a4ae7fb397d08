"""What the bridge asks, and our answers. The other `_protocol` modules have the remaining shapes of the pipe."""

from typing import Any, Literal, Self

from ..core import wording
from ..core.children.child import OUTSIDE_PROVIDER, Caller, Sandbox
from ..core.children.usage import money
from ..core.config.models import Model, Route
from ..core.life.causes import CauseCode
from ..core.life.reports import Report
from ..core.log.events import MESSAGE_SOURCE, NOTICE_SOURCE
from ..core.messages.message import Kind, Message

PROTOCOL = 3


class Nothing(Model):
    pass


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


class PatchPlace(Model):
    file: str
    """The profile's patch."""
    overlaid: bool
    """A `--patch` file sets our configuration."""


class Configured(Model):
    usable: bool
    problems: list[str]


class SessionId(Model):
    id: str


class SessionIds(Model):
    ids: list[str]


class SharedBeginning(Model):
    """The tools and the system prompt of a child's first request, which a sibling has just sent too."""

    route: Route
    characters: int


class Attach(Model):
    id: str
    resumed: bool


class Hint(Model):
    id: str
    urgent: bool


class NextRequest(Model):
    """A session that is about to make a request."""

    id: str
    root: str | None = None
    native: bool = False
    """One of DSH's own subagents, such as a workflow's, which ends before a child could answer it."""
    owner: str | None = None
    """For one of DSH's own subagents, the nearest ordinary session above it."""
    attended: bool = False
    route: Route | None = None
    picked: bool = False
    """Somebody has chosen `route`, and it has not run yet."""
    sandbox: Sandbox | None = None
    """A child's sandbox as it is now."""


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
    for_forks: bool = False
    """The session lists it only so that a fork's tools can be the same. Some models let a fork add it later."""


class Scope(Model):
    """The whole wanted state of one session."""

    tools: list[ToolDefinition]
    hide: list[str]
    """Native tools to take away."""
    evict: dict[str, str]
    """Native tools that only go with their provider, by name."""
    filter: str | None = None
    """Matches the names of the tools that the session may keep."""
    dsh_tools: list[str] | None = None
    """If set, the session keeps no other tool that DSH itself has registered."""
    omit: list[str] | None = None
    """Tools and sections to leave out of its prompt. This saves bytes, and forbids nothing."""
    persona: str | None = None
    context: str | None = None
    fork_note: str | None = None
    """If set, a fork lists its parent's tools. This goes before the names of those that it cannot call."""
    briefing: str | None = None
    """Its skills and notes, for the system prompt."""
    servers: list[str] | None = None
    """MCP servers that must run before it makes a request."""
    lent: list[str] | None = None
    """Tools that it may use on those servers only."""
    lack: str | None = None
    """Why it cannot work in this process."""
    max_tokens: int | None = None
    failover: bool = False
    """Ask what to do about a failed request."""
    unasked_steps: int | None = None
    """After so many steps of a turn the gate is `strict`, whatever `gate` says."""
    fenced: bool = False
    """Its file tools may write only in its root, though DSH would let them into the temporary folders."""
    wrapped: bool = False
    """Ask how to run each of its commands."""
    verify: list[str] | None = None
    """A command to have run, in its sandbox, before each turn ends."""
    linger: bool = False
    """Its process ends when it does, so it must wait for its children."""
    gate: Literal["none", "light", "ask", "strict"] = "none"
    """Whether to ask before this step.

    With `light`, only if its messages or a compaction could change the answer. With `strict`, no request may be made
    without an answer.
    """
    route: Route | None = None
    """For this step only."""


class Wrapping(Model):
    """How one of a child's commands gets its temporary folder, its variables and its checkout's dependencies."""

    options: list[str]
    """For our sandbox, after the mode and the workspace."""
    prefix: list[str]
    """Goes before the command in any other sandbox."""
    outer: list[str]
    """Goes before the whole command line of that other sandbox."""
    unconfined: list[str]
    """Goes before a command that has full access."""


class HiddenFiles(Model):
    """What a child's file tools may not read."""

    marks: dict[str, bool]
    """Whether each real path is hidden, with all beneath it. The innermost decides."""
    inodes: list[str]
    """`DEVICE:NUMBER` of each hidden file that has more than one name."""
    guarded: list[str]
    """The real paths of the folders that they may read, but not write."""
    options: list[str]
    """For our sandbox, around a search."""


class Confinement(Model):
    mode: Literal["read-only", "workspace-write"]
    root: str
    command: list[str]


class Verification(Model):
    id: str
    sandbox: Literal["read-only", "workspace-write", "danger-full-access"]
    """The session's at present, which a person may have narrowed."""


class Claimed(Model):
    id: str
    kind: str | None = None


class NextStep(Model):
    """A step that has taken its messages from the inbox, and asks whether it may go on."""

    id: str
    owner: str | None = None
    number: int = 1
    """Within its turn."""
    claimed: list[Claimed] = []
    route: Route | None = None
    compacted: bool = False
    """Since the last step."""
    given: int = 0
    """The bytes of our tools' results that this request will carry."""


class TextBlock(Model):
    type: Literal["text"] = "text"
    text: str


class Gist(Model):
    """What the lines around a report's text tell a model, for the chat to say in a person's language."""

    before: int
    after: int
    """How many such lines there are."""
    trouble: CauseCode | None = None
    route: str | None = None
    moved_from: list[str] | None = None
    tokens: int
    cost: str | None = None
    """None if a price is unknown."""
    seconds: float
    estimated: bool | None = None
    has_work_below: bool | None = None
    """The figures include its own subagents."""
    verified: bool | None = None
    doubt: Literal["edited", "stale"] | None = None
    """The state of a check that neither passed nor failed."""
    calls: int | None = None
    files: int | None = None
    """How many it had changed and not merged."""
    jobs: int | None = None

    @classmethod
    def of(cls, report: Report) -> Self:
        before, after = wording.frame(report)
        return cls(
            before=before,
            after=after,
            trouble=report.code,
            route=report.route and report.route.removeprefix(f"{OUTSIDE_PROVIDER}/"),
            moved_from=list(report.moved_from) or None,
            tokens=report.usage.total,
            cost=None if report.cost is None else money(report.cost),
            seconds=report.seconds,
            estimated=report.estimated or None,
            has_work_below=report.has_work_below or None,
            verified=report.verified,
            doubt="stale" if report.stale else "edited" if report.edited else None,
            calls=report.calls,
            files=len(report.changes or ()) or None,
            jobs=len(report.jobs) or None,
        )


class Source(Model):
    kind: str
    form: Literal["relay", "notice"]
    sender_session_id: str | None = None
    sender_name: str | None = None
    recipient_name: str | None = None
    summary: str | None = None
    stalled: bool | None = None
    """It says that its sender has stalled."""
    gist: Gist | None = None

    @classmethod
    def of(cls, message: Message) -> Self:
        is_result, is_prompt = message.kind is Kind.RESULT, message.kind is Kind.PROMPT
        return cls(
            kind=NOTICE_SOURCE if is_result else MESSAGE_SOURCE,
            form="notice" if is_result else "relay",
            sender_session_id=message.sender,
            sender_name=None if is_prompt else message.name,
            recipient_name=message.name if is_prompt else None,
            summary=wording.opening(message) if is_result else None,
            stalled=message.kind is Kind.STALL or None,
            gist=Gist.of(message.body) if isinstance(message.body, Report) else None,
        )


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
    request_bytes: int | None = None
    """Set, with `reply_bytes`, if the provider gave no usage."""
    reply_bytes: int = 0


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


class Failure(Model):
    """A model request that the provider refused."""

    id: str
    turn: int
    step: int = 0
    route: Route
    code: str | None = None
    status: int | None = None
    message: str
    retry_after_ms: float | None = None
    endless: bool = False
    """DSH would retry it for ever."""
    final: bool = False
    """DSH has given up on it, so the turn is about to fail."""


class Advice(Model):
    """What to do about a failure. With nothing set, it is left to DSH."""

    route: Route | None = None
    retry: bool = False
    """Ask the same route again."""
    give_up: bool = False
    """The turn fails with this error, and DSH does not retry."""
    fail: str | None = None
    code: str | None = None
    """The turn fails with this message and code instead."""
    hold: str | None = None
    """The turn ends with this reason, as at the gate."""
    rate_limit: bool = False
    """DSH should retry it as one, whatever it took it for."""


class ToolCall(Model):
    key: str
    """Minted by the bridge, and the same when it repeats the call after our crash."""
    action: str
    arguments: str
    """As JSON text, since a model can nest values deeper than a frame may."""
    caller: Caller
    bulky_calls: int = 1
    """How many calls of this step share the room for results."""
    is_repeat: bool = False
    """An earlier call of this step was to the same tool."""


class ToolResult(Model):
    value: Any
    text: str
    """What the model reads."""
    meta: dict[str, Any] = {}
    """Logged with the result, and never shown to the model."""
    ends_turn: bool = False
    yields_to: str | None = None
    """A new child whose first request should go ahead of the caller's next."""


class DelegationMeta(Model):
    """The `meta` of a delegation, from which the chat draws its card."""

    child_id: str
    name: str
    template: str
    route: str | None = None
    receipt: str | None = None
    """The id of the message that a foreground call returned."""
    returned: list["Returned"] | None = None
    """That message, as in the `meta` of a wait."""


class Returned(Model):
    """One of the messages in a result's text, where they stand in order with a blank line between."""

    source: Source
    lines: int

    @classmethod
    def of(cls, message: Message, text: str) -> Self:
        return cls(source=Source.of(message), lines=text.count("\n") + 1)


class WaitMeta(Model):
    """The `meta` of a wait, from which the chat draws the messages that it returned."""

    receipts: list[str]
    returned: list[Returned]


class PanelCall(Model):
    key: str
    """Minted by the bridge, and the same when it repeats the call after our crash."""
    request: object = None


class PanelCommand(Model):
    key: str
    session: str
    text: str
