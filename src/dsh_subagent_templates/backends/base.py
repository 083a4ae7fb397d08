"""The provider protocol. A provider makes an agent, of any kind, usable as a subagent."""

import asyncio
import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ..core.config.models import ToolFilter
from ..core.errors import CallError, SubagentError
from ..core.log.transcript import Utterance
from ..sandbox import Hidden, secrets

Sandbox = Literal["read-only", "workspace-write", "danger-full-access"]
StopReason = Literal["completed", "aborted", "max-tokens", "refusal", "error"]


class BackendError(SubagentError):
    """The backend itself is broken or cannot start. A task that fails is a `Result` instead."""


class UnsupportedCapability(CallError):
    """The request needs something that the provider cannot do. Nothing was started."""

    code = "UNSUPPORTED_CAPABILITY"

    def __init__(self, backend: str, reasons: Iterable[str]) -> None:
        super().__init__(f"{self.code}: backend `{backend}` {'; '.join(reasons)}")


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """Which parts of a `Request` a provider honours. A request that needs more never reaches the provider."""

    agent_options: bool = False
    """`provider`, `model`, `reasoning_effort` and `max_tokens`."""
    output_schema: bool = False
    depth_limit: bool = False
    tool_filter: bool = False
    persona: bool = False
    sandbox: bool = False
    """The agent writes no more than `Request.sandbox` allows. True of any agent that cannot write at all."""
    usage: bool = False
    """The agent reports `Usage` as it goes, without which a token budget would never run out."""
    tools: bool = False
    """The agent is offered `Request.tools`, which carry a template's functions and memory."""
    hide: bool = False
    """The agent reads none of `Request.hidden_paths()`. True of any agent that cannot read files at all."""
    env: bool = False
    """The agent's commands get `Request.env`. Otherwise only the template's `setup` and `verify` get its `env`."""


@dataclass(frozen=True)
class Tool:
    """A tool that runs in the plugin's process."""

    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    call: Callable[[Any], Awaitable[str]]
    """Checks the arguments and runs the tool. The message of a `SubagentError` is shown to the model."""


@dataclass(frozen=True)
class Text:
    """The next piece of what the agent is saying."""

    text: str


@dataclass(frozen=True)
class Activity:
    """The agent is using a tool. Text before this was commentary, not the answer."""

    tool: str
    detail: str = ""


@dataclass(frozen=True)
class Usage:
    """Tokens spent since the last `Usage`. Cache reads and writes are not counted in `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """The agent's own figure in US dollars. It covers all `Usage` of this turn and model since the last figure."""
    model: str | None = None
    """The model that really ran, for pricing."""


Progress = Text | Activity | Usage


@dataclass(frozen=True)
class Result:
    """How a turn ended. With an `output_schema`, `text` is JSON."""

    text: str = ""
    stop_reason: StopReason = "completed"
    error: str | None = None
    """The cause, when the turn did not complete."""
    denied: tuple[str, ...] = field(default=(), compare=False)
    """What the agent tried in this turn and was not permitted to do. The parent is told."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What one child is asked to be and do. Fields that are None were not asked for."""

    prompt: str = ""
    name: str = "subagent"
    cwd: Path = field(default_factory=Path.cwd)
    sandbox: Sandbox = "read-only"
    workspace: Path | None = None
    """What `workspace-write` may change, if that is not `cwd`."""
    isolated: bool = False
    """The workspace is a private checkout, so not even the shared temporary folders should be writable."""
    provider: str | None = None
    model: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    persona: str | None = None
    tool_filter: ToolFilter | None = None
    output_schema: dict[str, Any] | None = None
    max_depth: int | None = None
    """How many further levels the agent may delegate."""
    context: str | None = None
    """Tells the agent its name and how its answer is delivered. Pass it on with the persona."""
    history: tuple[Utterance, ...] = ()
    """The parent's ended turns. Only a provider that `inherits_parent_context` is given any."""
    conversation_id: str | None = None
    """The `Conversation.id` to carry on from."""
    session_id: str | None = None
    """The DSH session that shows this child."""
    state_dir: Path | None = None
    """A private folder that is this backend's own, and is kept across restarts."""
    report: Callable[[Progress], None] = lambda progress: None
    """Shows progress in the child's session and counts it against the budget. Call it on the event loop."""
    ask_parent: Callable[[str], Awaitable[None]] | None = None
    """Sends the parent a question. The reply comes as a later prompt."""
    tools: tuple[Tool, ...] = ()
    """Tools that the agent gets besides its own, whatever `tool_filter` says."""
    parents_folders: tuple[Path, ...] = ()
    """The parent's folders of which the checkout has its own. Programs there run the parent's code."""
    project: Path | None = None
    """The user's folder that a private checkout stands for. The checkout lacks the settings that Git ignores there."""
    launcher: tuple[str, ...] = ()
    """Goes before the agent's command in a checkout, so that it finds the packages there, and the checkout's code."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The template's variables. They may name programs in the workspace, so nothing outside the sandbox gets them."""
    hide: tuple[str, ...] | None = None
    """The entries of `hide` that cover the child, as they were written."""
    hidden: Hidden = field(default_factory=secrets.secrets, compare=False, repr=False)
    """All that it may not read, keys and logins included."""

    def hidden_paths(self) -> list[Path]:
        """The files and folders that the agent may not read, as they are now. Blocks while it looks for them."""
        return [Path(path) for path in self.hidden.find().hidden]

    @property
    def writable_root(self) -> Path:
        return self.workspace or self.cwd


class Run:
    """One turn in progress. `work` begins at once, and cancelling it is how a turn is interrupted."""

    def __init__(
        self, work: Coroutine[Any, Any, Result | str], cleanup: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self.id = uuid.uuid4().hex
        self._work = asyncio.create_task(work)
        self._cleanup = cleanup
        self._disposal: asyncio.Task[None] | None = None
        self._outcome = asyncio.create_task(self._settle())

    @property
    def result(self) -> asyncio.Future[Result]:
        """Await it for the outcome. Giving up the wait does not stop the run; `dispose` does."""
        return asyncio.shield(self._outcome)

    async def dispose(self) -> None:
        """Stop the work if it still runs, and wait until all is released. Safe to repeat."""
        if self._disposal is None:
            self._disposal = asyncio.create_task(self._release())
        await asyncio.shield(self._disposal)

    async def _settle(self) -> Result:
        await asyncio.wait([self._work])
        if self._work.cancelled():
            return Result(stop_reason="aborted")
        outcome: object = self._work.result()
        if isinstance(outcome, str):
            return Result(outcome)
        if not isinstance(outcome, Result):
            raise BackendError(f"a turn must return text or a Result, not {type(outcome).__name__}")
        return outcome

    async def _release(self) -> None:
        self._work.cancel()
        await asyncio.gather(self._outcome, return_exceptions=True)
        if self._cleanup:
            await self._cleanup()


class Conversation(ABC):
    """An agent that remembers earlier turns. It is given one turn at a time."""

    id: str
    """Stored before and after each turn, and handed back as `Request.conversation_id`."""
    resumable = True
    """Whether `id` can reopen the conversation after `close`. If not, it is kept open while idle."""

    @abstractmethod
    async def turn(self, prompt: str) -> Result | str:
        """Answer one prompt. When cancelled, stop the work and stay ready for the next turn."""

    async def steer(self, message: str) -> bool:
        """Add a message to the running turn. On False, the message becomes the prompt of the next turn."""
        return False

    async def close(self) -> None:  # noqa: B027
        """Release what is held, but keep the history. Must be safe to repeat."""


class Provider(ABC):
    """A one-shot provider: each child answers once. Calls for different children may overlap."""

    name: str
    capabilities = Capabilities()
    inherits_parent_context = False
    """Whether a child sees its parent's conversation. It says nothing about tools or rights."""
    route_defaults: Mapping[str, Any] = {}
    """Values for `provider`, `model`, `reasoning_effort` and `max_tokens` where a request has none."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or getattr(self, "name", type(self).__name__.lower())

    @abstractmethod
    async def start(self, request: Request) -> Run:
        """Begin `request.prompt`. If this raises, it must leave nothing behind."""

    def objections(self, request: Request) -> Mapping[str, str]:
        """Limits finer than `capabilities`: a template key, and why its value cannot be honoured."""
        return {}


class ContinuableProvider(Provider):
    """A provider whose children take follow-up messages."""

    @abstractmethod
    async def prepare_continuable(self, request: Request) -> Conversation:
        """Open a conversation, or reopen `request.conversation_id`. Prompts come through `turn`."""

    async def start(self, request: Request) -> Run:
        conversation = await self.prepare_continuable(replace(request, prompt=""))
        return Run(conversation.turn(request.prompt), conversation.close)
