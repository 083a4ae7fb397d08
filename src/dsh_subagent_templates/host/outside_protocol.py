"""The shapes that cross the pipe for outside agents: their model route, and providers shared with DSH."""

from typing import Any, Literal

from pydantic import ConfigDict

from ..core.children.child import Caller
from ..core.config.models import Model
from .calls import Complete
from .protocol import TextBlock

# The route that stands for outside backends


class Incoming(Model):
    id: str
    kind: str | None = None
    text: str


class RouteRequest(Model):
    """DSH asks the route for one step."""

    id: str | None = None
    backend: str
    purpose: str | None = None
    continuing: bool
    """The last step left the agent at work."""
    again: bool = False
    """A process that has died was asked for this step too."""
    messages: list[Incoming]
    """Those since the last answer, DSH's own context among them."""


class Rest(Model):
    """A session's turn on the route is over."""

    id: str
    unloaded: bool


# The part of DSH's stream format that the route answers in


class ReasoningBlock(Model):
    type: Literal["reasoning"] = "reasoning"
    text: str


class ToolCallBlock(Model):
    type: Literal["tool-call"] = "tool-call"
    id: str
    name: str
    arguments: str


class BlockStart(Model):
    type: Literal["block-start"] = "block-start"
    index: int
    block_type: Literal["text", "tool-call"]


class TextDelta(Model):
    type: Literal["text-delta"] = "text-delta"
    index: int
    text: str


class BlockEnd(Model):
    type: Literal["block-end"] = "block-end"
    index: int
    block: TextBlock | ReasoningBlock | ToolCallBlock


class StepTokens(Model):
    """Of the step so far. `input_tokens` leaves out the cached ones."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int


class UsageChunk(Model):
    type: Literal["usage"] = "usage"
    usage: StepTokens


class StepError(Model):
    code: str
    message: str


class FinishReason(Model):
    kind: Literal["stop", "max-tokens", "tool-calls", "error"]
    failure: StepError | None = None


class Finish(Model):
    type: Literal["finish"] = "finish"
    reason: FinishReason


Chunk = BlockStart | TextDelta | BlockEnd | UsageChunk | Finish


# One run of a provider, whether ours or another plugin's


class AgentOptions(Model):
    provider: str | None = None
    model: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None


class RunOutcome(Model):
    model_config = ConfigDict(extra="ignore")

    output: list[dict[str, Any]]
    stop_reason: str
    structured: Any = None
    diagnostic: str | None = None


# Our backends, offered to DSH's subagent service


class ExportCapabilities(Model):
    """DSH has no flag for a persona or a tool filter, and asks for neither."""

    agent_options: bool
    agent_preset: bool
    output_schema: bool
    depth_limit: bool


class Export(Model):
    name: str
    inherits_parent_context: bool
    capabilities: ExportCapabilities


class KnownExports(Model):
    known: list[Export] | None


class ExportRun(Model):
    backend: str
    caller: Caller
    label: str | None = None
    prompt: list[dict[str, Any]]
    cwd: str
    agent_options: AgentOptions | None = None
    output_schema: dict[str, Any] | None = None
    parent_depth: int
    max_depth: int | None = None


# Other plugins' providers, used as our backends


class KnownVersion(Complete):
    known: int | None


class ForeignProvider(Model):
    name: str
    agent_options: bool
    output_schema: bool
    depth_limit: bool
    inherits_parent_context: bool
    seeds_session: bool
    """It has `prepareContinuable`, so DSH would run a subagent of its own in place of the provider."""


class ForeignProviders(Model):
    version: int
    providers: list[ForeignProvider]


class ForeignRun(Model):
    id: str
    provider: str
    label: str
    prompt: str
    cwd: str
    agent_options: AgentOptions | None = None
    output_schema: dict[str, Any] | None = None
    levels: int | None = None
    """How much deeper it may delegate, if it can be told."""
    inherits: bool
