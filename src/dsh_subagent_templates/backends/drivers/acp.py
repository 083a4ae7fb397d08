"""Any agent that speaks the Agent Client Protocol, through agent-client-protocol."""

import asyncio
import contextlib
import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from ...core.hiding import literal
from ...core.tool_names import ASK_PARENT
from ...sandbox import Access, Policy, secrets, this_machine
from ..base import Result, StopReason, Text, Usage
from ..options import AcpOptions
from ..process.leash import LAUNCHER, Leash
from . import mcp
from .acp_agents import AnyAgent, recognise
from .acp_session import Session
from .driver import Driver, activity, setting

_STOP_REASONS: dict[str, StopReason] = {
    "end_turn": "completed",
    "max_tokens": "max-tokens",
    "refusal": "refusal",
    "cancelled": "aborted",
}
_SERVER = "parent"


@dataclass
class _Turn:
    said: list[str] = field(default_factory=list)
    """The text since the last tool call."""
    calls: dict[str, schema.ToolCallStart] = field(default_factory=dict)
    denied: list[str] = field(default_factory=list)


class AgentDriver(Driver[AcpOptions]):
    _agent: ClientSideConnection
    _session: Session
    _kind: AnyAgent
    _scratch: Path
    _stack: contextlib.AsyncExitStack | None = None
    _turn: _Turn | None = None
    """None between turns, when a loaded session replays its history."""
    _instructed = False
    _awaits_server = False
    _cost: float | None = None
    """The agent's running total in US dollars."""
    _cost_reported: float | None = None

    async def connect(self, leash: Leash) -> None:
        request, options = self.request, self.options
        self._scratch = leash.scratch
        launch = await leash.hold(self._command(leash), self.env | {"TMPDIR": str(leash.scratch)}, peer=self._serve)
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
        session = self._session = Session(self._agent, await self._agent.initialize(acp.PROTOCOL_VERSION), self._kind)
        relay = {"name": _SERVER, "command": leash.relay[0], "args": leash.relay[1:], "env": []}
        servers = [relay] if self.tools and not options.remote else []
        self._instructed, self._awaits_server = self.has_history, bool(servers)
        # What a reopened session had cost before is unknown until the agent says.
        self._cost = self._cost_reported = None if self.id else 0.0
        await session.open(self.id, options.remote_cwd or str(request.cwd), servers)
        if request.model:
            await session.choose_model(request.model)
        if request.reasoning_effort:
            await session.choose_effort(request.reasoning_effort)
        self.id, self.resumable = session.id, session.resumable

    async def exchange(self, prompt: str) -> Result:
        # Agents differ on system prompts, and all of them read the first message.
        blocks = [prompt] if self._instructed or not self.instructions else [f"{self.instructions}\n\n", prompt]
        # An agent takes a leading slash or dollar for one of its commands.
        if blocks[0].lstrip().startswith(("/", "$")):
            blocks[0] = f"Message:\n{blocks[0]}"
        turn = self._turn = _Turn()
        try:
            result = await self._prompt("".join(blocks))
        finally:
            self._turn, self._instructed = None, self.has_history
        if self._awaits_server and result.stop_reason == "completed":
            self._awaits_server = False
            turn.denied += [f"{name} was not available to it: {self._kind.no_server}" for name in self.tools]
        return replace(result, text="".join(turn.said), denied=tuple(turn.denied))

    async def interrupt(self) -> None:
        await self._agent.cancel(session_id=self.id)

    async def disconnect(self) -> None:
        if self._stack:
            await self._stack.aclose()

    def describe(self, error: Exception) -> str:
        details = error.data if isinstance(error, acp.RequestError) else None
        return super().describe(error) + (f" {json.dumps(details, ensure_ascii=False)[:1000]}" if details else "")

    def follow(self, update: object) -> None:
        turn = self._turn
        if isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency == "USD":
            self._cost = update.cost.amount
            if turn is None and self._cost_reported is None:
                self._cost_reported = self._cost
        if turn is None:
            return
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            # Gemini CLI says it all again after a dropped stream.
            if (update.field_meta or {}).get("reset"):
                turn.said.clear()
            turn.said.append(update.content.text)
            self.report(Text(update.content.text))
        elif isinstance(update, schema.ToolCallStart):
            turn.said.clear()
            turn.calls[update.tool_call_id] = update
            self.report_tool(update.title, update.raw_input)

    def permits(self, asked: schema.ToolCallUpdate) -> bool:
        """Answer a request for permission, and note a refusal."""
        if self._turn is None:
            return False
        # A request may carry only the id of a call that was announced before.
        announced = self._turn.calls.get(asked.tool_call_id)
        known = {name: value for name, value in announced or () if name in schema.ToolCallUpdate.model_fields}
        call = asked.model_copy(update={name: value for name, value in known.items() if not getattr(asked, name)})
        if _is_ours(call, {ASK_PARENT, *self.tools}) or self._grants(call):
            return True
        shown = activity(call.title or "a tool", call.raw_input)
        self._turn.denied.append(f"{shown.tool} {shown.detail}".strip())
        return False

    def _grants(self, call: schema.ToolCallUpdate) -> bool:
        request, options = self.request, self.options
        # An agent that confines itself would take a grant as leave to step outside.
        if request.sandbox in options.sandbox_commands:
            return False
        if options.permission or options.remote:
            return options.permission == "allow"
        if request.sandbox == "danger-full-access" or call.kind not in ("edit", "delete", "move"):
            return True
        # Our sandbox would stop these too, but then nobody would be told.
        roots = [self._scratch, *([request.writable_root.resolve()] if request.sandbox == "workspace-write" else [])]
        paths = [(request.cwd / place.path).resolve() for place in call.locations or []] or [request.cwd.resolve()]
        return all(any(path.is_relative_to(root) for root in roots) for path in paths)

    async def _prompt(self, text: str) -> Result:
        try:
            reply = await self._agent.prompt(
                session_id=self.id, prompt=[schema.TextContentBlock(type="text", text=text)]
            )
        except acp.RequestError as error:
            self._count(None)
            return Result(stop_reason="error", error=self.describe(error))
        self._count(reply)
        if reply.stop_reason not in _STOP_REASONS:
            return Result(stop_reason="error", error=f"the agent stopped early: {reply.stop_reason}")
        return Result(stop_reason=_STOP_REASONS[reply.stop_reason])

    def _count(self, reply: schema.PromptResponse | None) -> None:
        now, before, self._cost_reported = self._cost, self._cost_reported, self._cost
        cost = now - before if now is not None and before is not None and now > before else None
        tokens = _tokens(reply.usage, self._kind) if reply and reply.usage else None
        if tokens or cost:
            match reply and reply.field_meta:
                case {"quota": {"model_usage": [{"model": str(ran)}]}}:
                    model: str | None = ran
                case _:
                    model = self._session.model
            self.report(replace(tokens or Usage(), cost=cost, model=model))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._awaits_server = False
        await mcp.serve(self.tools, self.call, reader, writer)

    def _command(self, leash: Leash) -> list[str]:
        sandbox, options = self.request.sandbox, self.options
        own = None if sandbox == "danger-full-access" else options.sandbox_commands.get(sandbox)
        command = own or options.command
        self._kind = AnyAgent(self.env) if options.remote else recognise(command, self.env)
        if self.request.parents_folders and "/" not in command[0]:
            command = [shutil.which(command[0], path=self.whole_path) or command[0], *command[1:]]
        command = [*command, *self._kind.arguments(leash.folder)]
        if own or options.remote:
            return command
        writable = [Path(folder).expanduser() for folder in options.writable]
        # The agent runs inside the sandbox, so it must see its own login, and its own program.
        state = [literal(str(folder)) for folder in writable if not Path.home().is_relative_to(folder)]
        hidden = self.hidden.adding(revealed=[*secrets.own_login(options.command, self.env), *state])
        programs = [Path(word) for word in (*command, *leash.relay)]
        hidden.code = [path for path in hidden.code if not any(it.is_relative_to(path) for it in programs)]
        for folder in writable:
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
        if self.request.env:  # a `PATH` there is for its commands, and must not lose the agent
            program = shutil.which(command[0], path=self.whole_path) if "/" not in command[0] else None
            command = [program or command[0], *command[1:]]
        if sandbox == "danger-full-access":
            return [*self.unconfined(hidden), *setting(self.request.env), *command]
        places: dict[Path, Access] = dict.fromkeys((folder.resolve() for folder in writable), "write")
        places |= self._kind.guarded(writable)
        policy = Policy(
            sandbox, self.request.writable_root, places, temp=leash.scratch, env=self.request.env, hidden=hidden
        )
        return this_machine().confine(policy, command)


class _Client:
    """All that the agent can ask of us. It is offered no files and no terminal."""

    def __init__(self, driver: AgentDriver) -> None:
        self._driver = driver

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        self._driver.follow(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        wanted = "allow_once" if self._driver.permits(tool_call) else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


def _is_ours(call: schema.ToolCallUpdate, names: set[str]) -> bool:
    match call.field_meta:
        case {"gemini-cli": {"mcp": dict(tool)}}:
            return tool.get("server_name") == _SERVER and str(tool.get("tool_name")) in names
    # The title of a command is its text, which the model chooses.
    titles = [title for name in names for title in (f"mcp__{_SERVER}__{name}", f"{name} ({_SERVER} MCP Server)")]
    return call.kind in (None, "other") and call.title in titles


def _tokens(usage: schema.Usage, kind: AnyAgent) -> Usage:
    """Converts an agent's usage. Agents differ on what input and output include, which their total reveals."""
    read, written, thoughts = usage.cached_read_tokens or 0, usage.cached_write_tokens or 0, usage.thought_tokens or 0
    beyond = usage.total_tokens - usage.input_tokens - usage.output_tokens
    cache_apart = beyond in (read + written, read + written + thoughts)
    thoughts_apart = kind.counts_thoughts_apart or beyond in (thoughts, read + written + thoughts)
    fresh = usage.input_tokens if cache_apart else max(0, usage.input_tokens - read - written)
    return Usage(fresh, usage.output_tokens + (thoughts if thoughts_apart else 0), read, written)
