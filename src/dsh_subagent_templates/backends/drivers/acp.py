"""Any agent that speaks the Agent Client Protocol, through agent-client-protocol."""

import contextlib
import functools
import json
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from ..base import BackendError, Result, StopReason, Text, Usage
from ..options import AcpOptions
from ..process.confinement import bubblewrap
from ..process.leash import LAUNCHER, Leash
from . import mcp
from .driver import Driver

_STOP_REASONS: dict[str, StopReason] = {
    "end_turn": "completed",
    "max_tokens": "max-tokens",
    "refusal": "refusal",
    "cancelled": "aborted",
}


class AgentDriver(Driver[AcpOptions]):
    _agent: ClientSideConnection
    _stack: contextlib.AsyncExitStack | None = None
    _said: list[str] | None = None
    """The text since the last tool call. None between turns, when a loaded session replays its history."""
    _instructed = False

    async def connect(self, leash: Leash) -> None:
        request, options = self.request, self.options
        env = self.env | {"TMPDIR": str(leash.scratch)}
        launch = await leash.hold(self._command(leash), env, peer=functools.partial(mcp.serve, self.ask))
        self._stack = contextlib.AsyncExitStack()
        self._agent, _ = await self._stack.enter_async_context(
            acp.spawn_agent_process(
                cast(acp.Client, _Client(self)),
                LAUNCHER,
                env=launch,
                cwd=request.cwd,
                transport_kwargs={"limit": 64 * 1024 * 1024},
            )
        )
        able = (await self._agent.initialize(acp.PROTOCOL_VERSION)).agent_capabilities
        relay = schema.McpServerStdio(name="parent", command=leash.relay[0], args=leash.relay[1:], env=[])
        place: dict[str, Any] = {
            "cwd": options.remote_cwd or str(request.cwd),
            "mcp_servers": [relay] if request.ask_parent and not options.remote else [],
        }
        session: schema.NewSessionResponse | schema.ResumeSessionResponse | schema.LoadSessionResponse
        session_id, self._instructed = self.id, self.has_history
        if not session_id:
            session = await self._agent.new_session(**place)
            session_id = session.session_id
        elif able and able.session_capabilities and able.session_capabilities.resume:
            session = await self._agent.resume_session(session_id=session_id, **place)
        elif able and able.load_session:
            session = await self._agent.load_session(session_id=session_id, **place)
        else:
            raise BackendError("it cannot reopen a session once its process has ended: start a new subagent")
        self.resumable = bool(
            able and (able.load_session or (able.session_capabilities and able.session_capabilities.resume))
        )
        offered = session.config_options
        for category, value in (("model", request.model), ("thought_level", request.reasoning_effort)):
            if value:
                option, choice = _choose(offered or [], category, value)
                offered = (await self._agent.set_config_option(option, session_id, choice)).config_options
        self.id = session_id

    async def exchange(self, prompt: str) -> Result:
        # Agents differ on system prompts, and all of them read the first message.
        blocks = [prompt] if self._instructed or not self.instructions else [f"{self.instructions}\n\n", prompt]
        # An agent takes a leading slash for one of its commands.
        if blocks[0].lstrip().startswith("/"):
            blocks[0] = f"Message:\n{blocks[0]}"
        said: list[str] = []
        self._said = said
        try:
            content = schema.TextContentBlock(type="text", text="".join(blocks))
            reply = await self._agent.prompt(session_id=self.id, prompt=[content])
        except acp.RequestError as error:
            return Result("".join(said), "error", self.describe(error))
        finally:
            self._said, self._instructed = None, self.has_history
        if usage := reply.usage:
            self.report(Usage(usage.input_tokens, usage.output_tokens, usage.cached_read_tokens or 0))
        if reply.stop_reason not in _STOP_REASONS:
            return Result("".join(said), "error", f"the agent stopped early: {reply.stop_reason}")
        return Result("".join(said), _STOP_REASONS[reply.stop_reason])

    async def interrupt(self) -> None:
        await self._agent.cancel(session_id=self.id)

    async def disconnect(self) -> None:
        if self._stack:
            await self._stack.aclose()

    def describe(self, error: Exception) -> str:
        details = error.data if isinstance(error, acp.RequestError) else None
        return super().describe(error) + (f" {json.dumps(details, ensure_ascii=False)[:1000]}" if details else "")

    def follow(self, update: object) -> None:
        if self._said is None:
            return
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self._said.append(update.content.text)
            self.report(Text(update.content.text))
        elif isinstance(update, schema.ToolCallStart):
            self._said.clear()
            self.report_tool(update.title, update.raw_input)

    @property
    def grants(self) -> bool:
        """An agent that confines itself would take a grant as leave to step outside."""
        return self.options.permission == "allow" and self.request.sandbox not in self.options.sandbox_commands

    def _command(self, leash: Leash) -> list[str]:
        sandbox = self.request.sandbox
        if sandbox == "danger-full-access":
            return self.options.command
        if sandbox in self.options.sandbox_commands:
            return self.options.sandbox_commands[sandbox]
        writable = [Path(folder).expanduser() for folder in self.options.writable]
        for folder in writable:
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
        return bubblewrap(self.request, [leash.scratch, *writable], self.options.command)


class _Client:
    """All that the agent can ask of us. It is offered no files and no terminal."""

    def __init__(self, driver: AgentDriver) -> None:
        self._driver = driver

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        self._driver.follow(update)

    async def request_permission(
        self, session_id: str, tool_call: object, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        wanted = "allow_once" if self._driver.grants else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


def _choose(offered: list[Any], category: str, wanted: str) -> tuple[str, str]:
    """The id of the agent's option for `category`, and its choice with that value or name."""
    for option in offered:
        if isinstance(option, schema.SessionConfigOptionSelect) and option.category == category:
            choices = [choice for group in option.options for choice in getattr(group, "options", [group])]
            for choice in choices:
                # DSH's values are JSON lists of a provider and a model.
                if wanted.casefold() in (choice.value.casefold(), choice.name.casefold()) or (
                    choice.value.endswith(f',"{wanted}"]')
                ):
                    return option.id, choice.value
            raise BackendError(f"it has no `{wanted}`: choose from {', '.join(c.name for c in choices)}")
    key = "model" if category == "model" else "reasoningEffort"
    raise BackendError(f"it offers no choice of `{key}`: remove that from the template")
