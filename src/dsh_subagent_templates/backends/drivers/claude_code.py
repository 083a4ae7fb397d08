"""Claude Code, through claude-agent-sdk."""

import asyncio
import contextlib
import json
import shlex
import shutil
import sys
import uuid
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import claude_agent_sdk as sdk
from claude_agent_sdk.types import EffortLevel, HookContext, HookInput, HookJSONOutput

from ...sandbox import Found
from ..base import Request, Result, Tool
from ..options import Options
from ..process.leash import LAUNCHER, Leash
from ..tools import CLAUDE_EDITORS, claude_tools
from . import claude_settings
from .claude_hiding import FileGuard, Transcripts
from .claude_stream import Response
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
    runs_our_scripts = True
    _client: sdk.ClaudeSDKClient | None = None
    _unanswered: set[str] | None = None
    """The ids of messages added to the running turn. None between turns."""

    async def connect(self, leash: Leash) -> None:
        request, fresh = self.request, str(uuid.uuid4())
        found, transcripts = await asyncio.to_thread(self._hide, self.id or fresh)
        banned = transcripts.left_out_of(found).without_exceptions()
        settings, login = claude_settings.for_child(request, self.env, transcripts.left_out_of(found))
        if found.hides(str(transcripts.folder)) and "sandbox" in settings:
            settings["sandbox"]["filesystem"]["denyRead"].append(str(transcripts.folder))
            settings["sandbox"]["filesystem"]["allowRead"] = [transcripts.own_folder]
        if request.sandbox == "workspace-write":
            settings["sandbox"]["filesystem"].setdefault("allowWrite", []).append(str(leash.scratch))
        env = login | self.env | _FIXED_ENV
        if variables := {**self.cache_variables(leash), **found.variables, **request.env}:
            # Each shell command starts with this script. Claude Code itself, outside the sandbox, does not get these.
            exports = (f"export {shlex.quote(f'{name}={value}')}\n" for name, value in variables.items())
            (script := leash.folder / "variables.sh").write_text("".join(exports), encoding="utf-8")
            env["CLAUDE_ENV_FILE"] = str(script)
        hidden = self.hidden.adding(public=[transcripts.own_pattern])
        is_open = request.sandbox == "danger-full-access"
        if prefix := self.unconfined(hidden) if is_open else self.hiding_later("inside", hidden, leash):
            # Claude Code hands this program each shell command, as one word, written for zsh if the user has that.
            own = (env.get("SHELL", "").endswith("/zsh") and shutil.which(env["SHELL"])) or "bash"
            env["CLAUDE_CODE_SHELL_PREFIX"] = str(leash.script("shell", f'{shlex.join([*prefix, own])} -c "$1"'))
        if request.max_tokens:
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(request.max_tokens)
        # Files, because a command line is public and limited in length.
        instructions, settings_file = leash.folder / "instructions", leash.folder / "settings.json"
        instructions.write_text(self.instructions, encoding="utf-8")
        tools = claude_tools(request)
        if "Bash" not in tools:
            settings.pop("sandbox", None)
        settings_file.write_text(json.dumps(settings), encoding="utf-8")
        guards = [_guarding(FileGuard(self.hidden, transcripts, banned))]
        if "sandbox" in settings and request.sandbox == "workspace-write":
            guards.append(self._renewing(settings["sandbox"], transcripts))
        schema = request.output_schema
        options = sdk.ClaudeAgentOptions(
            cli_path=LAUNCHER,
            env=await leash.hold([*self._shield(leash, tools), program()], env, inherit=_SET_BY_SDK),
            cwd=request.cwd,
            add_dirs=[request.writable_root] if request.sandbox == "workspace-write" else [],
            resume=self.id or None,
            session_id=None if self.id else fresh,
            model=request.model,
            effort=cast(EffortLevel | None, request.reasoning_effort),
            system_prompt={"type": "preset", "preset": "claude_code"},
            extra_args={"append-system-prompt-file": str(instructions)},
            tools=tools,
            allowed_tools=[*_needing_no_approval(request, tools), *(f"mcp__{_SERVER}__{name}" for name in self.tools)],
            permission_mode="acceptEdits" if request.sandbox == "workspace-write" else "dontAsk",
            settings=str(settings_file),
            mcp_servers={_SERVER: self._parent_server()} if self.tools else {},
            # Claude Code's output tool takes only an object. Other schemas go by the instructions.
            output_format={"type": "json_schema", "schema": schema}
            if schema and schema.get("type") == "object"
            else None,
            hooks={"PreToolUse": guards},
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
            # A message that came too late to join the turn gets a turn of its own.
            while self._unanswered:
                late = await self._response()
                both = "\n\n".join(filter(None, [result.text, late.text]))
                text = late.text if self.request.output_schema else both
                result = replace(late, text=text, denied=result.denied + late.denied)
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
        assert self._client and self._client._query and self._unanswered is not None
        response = Response(self.report)
        # The SDK's parsed result has only a running total of usage, which a resume may or may not restore.
        async for message in self._client._query.receive_messages():
            if result := response.take(message):
                self._unanswered.difference_update(message.get("user_message_uuids") or ())
                return result
        raise ConnectionError("Claude Code closed its output")

    async def interrupt(self) -> None:
        assert self._client
        await self._client.interrupt()

    async def disconnect(self) -> None:
        if self._client:
            await self._client.disconnect()

    def _hide(self, session: str) -> tuple[Found, Transcripts]:
        folder = (claude_settings.home_of(self.env) / "projects").resolve()
        with contextlib.suppress(OSError):  # only what exists is hidden, and other sessions may start later
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.hidden.find(), Transcripts(folder, session, self.request.cwd)

    def _renewing(self, first: claude_settings.Json, transcripts: Transcripts) -> sdk.HookMatcher:
        """Tells Claude Code's sandbox, before each command, of the hidden files that are new in the workspace.

        Landlock hides those elsewhere, and is cheaper: Claude Code describes each change to its model in 13 kB.
        """
        in_force, root = first, self.request.writable_root.resolve()

        def current() -> claude_settings.Json:
            found = transcripts.left_out_of(self.hidden.find())
            marks = {path: hides for path, hides in found.marks.items() if Path(path).is_relative_to(root)}
            return claude_settings.hiding(first, self.request, Found(marks, found.inodes, found.guarded))

        async def renew(_call: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
            nonlocal in_force
            try:
                assert self._client and self._client._query
                if (wanted := await asyncio.to_thread(current)) != in_force:
                    change = {"subtype": "apply_flag_settings", "settings": {"sandbox": wanted}}
                    await self._client._query._send_control_request(change)
                    in_force = wanted
            except Exception as error:  # Claude Code runs the command after a hook that raises
                return _denial(f"The command did not run, since its sandbox could not be set up: {error}")
            return {}

        return sdk.HookMatcher(matcher="Bash", hooks=[renew])

    def _shield(self, leash: Leash, tools: list[str]) -> list[str]:
        """A wrapper command that keeps a read-only Claude Code from making `.claude` in the working directory."""
        if sys.platform != "linux" or self.request.sandbox != "read-only" or "Bash" not in tools:
            return []
        cwd = self.request.cwd.resolve()
        own = Path(self.env.get("CLAUDE_CONFIG_DIR") or self.env.get("HOME") or Path.home()).resolve()
        if own.is_relative_to(cwd) or leash.folder.is_relative_to(cwd):
            return []
        return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(cwd), str(cwd), "--"]

    def _parent_server(self) -> sdk.McpSdkServerConfig:
        return sdk.create_sdk_mcp_server(_SERVER, tools=[self._served(tool) for tool in self.tools.values()])

    def _served(self, tool: Tool) -> sdk.SdkMcpTool[Any]:
        @sdk.tool(tool.name, tool.description, tool.parameters)
        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            text, worked = await self.call(tool.name, arguments)
            return {"content": [{"type": "text", "text": text}], "is_error": not worked}

        return call


def program() -> str:
    bundled = Path(sdk.__file__).with_name("_bundled") / "claude"
    return str(bundled) if bundled.is_file() else shutil.which("claude") or "claude"


def _guarding(guard: FileGuard) -> sdk.HookMatcher:
    async def judge(call: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
        assert call["hook_event_name"] == "PreToolUse"
        why = await asyncio.to_thread(guard.forbid, call["tool_name"], call["tool_input"], call["cwd"])
        return _denial(why) if why else {}

    return sdk.HookMatcher(matcher="|".join(["Read", "Grep", *CLAUDE_EDITORS]), hooks=[judge])


def _denial(why: str) -> HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": why,
        }
    }


def _needing_no_approval(request: Request, tools: list[str]) -> list[str]:
    """The tools to allow in advance. Claude Code has nobody to ask, so it refuses all else that needs approval."""
    if request.sandbox == "danger-full-access":
        return tools
    return [tool for tool in tools if tool not in CLAUDE_EDITORS]
