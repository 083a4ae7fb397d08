"""Claude Code, through claude-agent-sdk."""

import json
import shutil
import sys
import uuid
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import claude_agent_sdk as sdk
from claude_agent_sdk.types import EffortLevel, SandboxSettings, StreamEvent

from ...core.tool_names import ASK_PARENT
from ..base import Request, Result, Text, Usage
from ..options import Options
from ..process.leash import LAUNCHER, Leash
from ..tools import ASK_DESCRIPTION, ASK_SCHEMA, CLAUDE_EDITORS, claude_tools
from .driver import Driver

_SET_BY_SDK = ("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_AGENT_SDK_VERSION", "CLAUDE_CODE_SDK_READS_SESSION_STATE")
_FIXED_ENV = {
    # A background task that ends would start a turn that nobody asked for.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "DISABLE_AUTOUPDATER": "1",
}
_SERVER = "parent"


class AgentDriver(Driver[Options]):
    _client: sdk.ClaudeSDKClient | None = None
    _unanswered: set[str] | None = None
    """The ids of messages added to the running turn. None between turns."""

    async def connect(self, leash: Leash) -> None:
        request = self.request
        env = self.env | _FIXED_ENV
        if request.max_tokens:
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(request.max_tokens)
        # A file, because a command line is public and limited in length.
        instructions = leash.folder / "instructions"
        instructions.write_text(self.instructions, encoding="utf-8")
        tools, fresh = claude_tools(request), str(uuid.uuid4())
        schema = request.output_schema
        options = sdk.ClaudeAgentOptions(
            cli_path=LAUNCHER,
            env=await leash.hold([*self._shield(leash, tools), _program()], env, inherit=_SET_BY_SDK),
            cwd=request.cwd,
            add_dirs=[request.writable_root] if request.sandbox == "workspace-write" else [],
            resume=self.id or None,
            session_id=None if self.id else fresh,
            model=request.model,
            effort=cast(EffortLevel | None, request.reasoning_effort),
            system_prompt={"type": "preset", "preset": "claude_code"},
            extra_args={"append-system-prompt-file": str(instructions)},
            tools=tools,
            allowed_tools=[*_needing_no_approval(request, tools), f"mcp__{_SERVER}__{ASK_PARENT}"],
            permission_mode="acceptEdits" if request.sandbox == "workspace-write" else "dontAsk",
            sandbox=_sandbox(request) if "Bash" in tools else None,
            mcp_servers={_SERVER: self._parent_server()} if request.ask_parent else {},
            # Its output tool takes only an object. Other schemas go by the instructions.
            output_format={"type": "json_schema", "schema": schema}
            if schema and schema.get("type") == "object"
            else None,
            # Settings files can hold hooks, servers and permissions that reach past the sandbox.
            setting_sources=[],
            strict_mcp_config=True,
            verbatim_prompts=True,
            include_partial_messages=True,
            max_buffer_size=64 * 1024 * 1024,
        )
        self._client = sdk.ClaudeSDKClient(options)
        await self._client.connect()
        self.id = self.id or fresh

    async def exchange(self, prompt: str) -> Result:
        assert self._client
        await self._client.query(prompt)
        self._unanswered = set()
        try:
            result = await self._response()
            # A message that came too late to join the turn gets one of its own.
            while self._unanswered:
                late = await self._response()
                both = "\n\n".join(filter(None, [result.text, late.text]))
                result = late if self.request.output_schema else replace(late, text=both)
            return result
        finally:
            self._unanswered = None

    async def steer(self, message: str) -> bool:
        if self._client is None or self._unanswered is None:
            return False
        self._unanswered.add(id_ := str(uuid.uuid4()))

        async def one() -> AsyncIterator[dict[str, Any]]:
            yield {"type": "user", "uuid": id_, "message": {"role": "user", "content": message}}

        await self._client.query(one())
        return True

    async def _response(self) -> Result:
        assert self._client and self._unanswered is not None
        usage: dict[str, Any] = {}
        said, cut = "", False
        async for message in self._client.receive_response():
            if isinstance(message, StreamEvent):
                self._follow(message.event, usage)
            elif isinstance(message, sdk.AssistantMessage):
                for block in message.content:
                    if isinstance(block, sdk.ToolUseBlock) and block.name != "StructuredOutput":
                        self.report_tool(block.name, block.input)
                    elif isinstance(block, sdk.TextBlock) and not message.error:
                        said = block.text
                cut = str(message.error) == "max_output_tokens"
            elif isinstance(message, sdk.ResultMessage):
                self._unanswered.difference_update(message.user_message_uuids or ())
                return Result(said, "max-tokens") if cut else _result(message)
        raise ConnectionError("Claude Code closed its output")

    async def interrupt(self) -> None:
        assert self._client
        await self._client.interrupt()

    async def disconnect(self) -> None:
        if self._client:
            await self._client.disconnect()

    def _shield(self, leash: Leash, tools: list[str]) -> list[str]:
        """Or Claude Code itself would make a `.claude` folder in the working directory."""
        if sys.platform != "linux" or self.request.sandbox != "read-only" or "Bash" not in tools:
            return []
        cwd = self.request.cwd.resolve()
        own = Path(self.env.get("CLAUDE_CONFIG_DIR") or self.env.get("HOME") or Path.home()).resolve()
        if own.is_relative_to(cwd) or leash.folder.is_relative_to(cwd):
            return []
        return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(cwd), str(cwd), "--"]

    def _follow(self, event: dict[str, Any], usage: dict[str, Any]) -> None:
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": str(text)}}:
                self.report(Text(text))
            case {"message": {"usage": dict(counts)}} | {"type": "message_delta", "usage": dict(counts)}:
                usage.update({name: count for name, count in counts.items() if count})
            case {"type": "message_stop"}:
                fresh = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0)
                self.report(Usage(fresh, usage.get("output_tokens", 0), usage.get("cache_read_input_tokens", 0)))
                usage.clear()

    def _parent_server(self) -> sdk.McpSdkServerConfig:
        @sdk.tool(ASK_PARENT, ASK_DESCRIPTION, ASK_SCHEMA)
        async def ask(arguments: dict[str, Any]) -> dict[str, Any]:
            text, worked = await self.ask(arguments)
            return {"content": [{"type": "text", "text": text}], "is_error": not worked}

        return sdk.create_sdk_mcp_server(_SERVER, tools=[ask])


def _program() -> str:
    bundled = Path(sdk.__file__).with_name("_bundled") / "claude"
    return str(bundled) if bundled.is_file() else shutil.which("claude") or "claude"


def _needing_no_approval(request: Request, tools: list[str]) -> list[str]:
    """Whatever else Claude Code would ask about is refused, as it has nobody to ask."""
    if request.sandbox == "danger-full-access":
        return tools
    return [tool for tool in tools if tool not in CLAUDE_EDITORS]


def _sandbox(request: Request) -> SandboxSettings | None:
    if request.sandbox == "danger-full-access":
        return None
    settings: SandboxSettings = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    if request.sandbox == "read-only":
        settings["filesystem"] = {"denyWrite": [str(request.cwd.resolve())]}
    return settings


def _result(message: sdk.ResultMessage) -> Result:
    text = message.result or ""
    if (message.terminal_reason or "").startswith("aborted"):
        return Result(stop_reason="aborted")
    if message.stop_reason == "refusal":
        return Result(text, "refusal")
    if message.is_error:
        return Result(stop_reason="error", error=text or "; ".join(message.errors or []) or message.subtype)
    if message.structured_output is not None:
        text = json.dumps(message.structured_output, ensure_ascii=False)
    return Result(text, "max-tokens" if message.stop_reason == "max_tokens" else "completed")
