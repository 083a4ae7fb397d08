"""Another DSH, through deepseek-harness-sdk. `dsh_child.mjs` adds what that SDK lacks."""

import asyncio
import json
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepseek_harness import DeepSeekHarness, DeepSeekHarnessConfig, Notification, Session
from deepseek_harness_runtime import resolve_bundled_launch_args

from ...core.uploads import UPLOADING_ROWS
from ...sandbox import Policy, keeper_command, secrets, spills
from ...sandbox.installation import PYTHON
from ..base import BackendError, Result, StopReason, Text, Usage
from ..options import DshSdkOptions
from ..process.leash import LAUNCHER, Leash
from ..threads import in_thread
from . import dsh_patch
from .driver import Driver, setting

_STOP_REASONS: dict[str, StopReason] = {"completed": "completed", "max-tokens": "max-tokens", "aborted": "aborted"}
_LINK_SECONDS = 5


class AgentDriver(Driver[DshSdkOptions]):
    _harness: DeepSeekHarness | None = None
    _session: Session
    _plugin: asyncio.StreamWriter | None = None
    _linked: asyncio.Event
    _steered: asyncio.Future[bool] | None = None

    async def connect(self, leash: Leash) -> None:
        request, self._linked = self.request, asyncio.Event()
        home = self._home()
        env = self.env | {"DSH_HOME": home, "DSH_PERMISSION_MODE": request.sandbox}
        patch, session_id = leash.folder / "patch.yml", self.id or f"session-{uuid.uuid4()}"
        patch.write_text(json.dumps(self._patch(leash, session_id)), encoding="utf-8")
        config = DeepSeekHarnessConfig(
            dsh_bin=LAUNCHER,
            env=await leash.hold(resolve_bundled_launch_args("exe"), env, peer=self._serve),
            dsh_home=home,
            cwd=str(request.writable_root),
            patches=(*self.options.patches, str(patch)),
            provider=request.provider or "deepseek-official",
            model=request.model or "deepseek-flash",
            reasoning_effort=request.reasoning_effort,
            max_tokens=request.max_tokens,
            initialize_timeout_seconds=80,
        )
        harness = self._harness = DeepSeekHarness(config)
        if self.id:
            session = await in_thread(lambda: harness.resume_session(self.id))
        else:
            session = await in_thread(lambda: harness.start_session(session_id))
        await in_thread(lambda: session.set_working_directory(str(request.cwd)))
        # The plugin has connected by now, but this loop may not have accepted it yet.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._linked.wait(), _LINK_SECONDS)
        # DSH only warns of a plugin that fails, and would then run without the filter.
        if self._plugin is None:
            raise BackendError("DSH did not load the plugin that applies the template")
        self._session, self.id = session, session.id

    async def exchange(self, prompt: str) -> Result:
        def notice(notification: Notification) -> None:
            if notification.method == "session.event" and notification.payload.get("sessionId") == self.id:
                self.loop.call_soon_threadsafe(self._follow, notification.payload["event"])

        run = await in_thread(lambda: self._session.run(prompt, on_notification=notice))
        if run.finish_reason in _STOP_REASONS:
            return Result(run.final_response, _STOP_REASONS[run.finish_reason])
        for event in reversed(run.events):
            match event:
                case {"type": "turn/end", "data": {"reason": {"error": {"message": str(cause)}}}}:
                    return Result(run.final_response, "error", cause)
        return Result(run.final_response, "error", f"the turn ended as {run.finish_reason}")

    async def steer(self, message: str) -> bool:
        if self._plugin is None:
            return False
        self._steered = self.loop.create_future()
        self._plugin.write(f"{json.dumps({'steer': message})}\n".encode())
        return await self._steered

    async def interrupt(self) -> None:
        assert self._plugin
        self._plugin.write(b'{"interrupt": true}\n')

    async def disconnect(self) -> None:
        self._plugin = None
        if self._harness:
            await in_thread(self._harness.close)

    def _follow(self, event: Any) -> None:
        match event:
            case {"type": "assistant/message", "data": {"message": {"content": list(blocks)}} as data}:
                for block in blocks:
                    if block["type"] == "text":
                        self.report(Text(block["text"]))
                if usage := data.get("usage"):
                    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
                    model = data["message"].get("source", {}).get("model")
                    self.report(replace(Usage(*(usage.get(name, 0) for name in names)), model=model))
            case {"type": "tool/call", "data": {"name": str(name), "arguments": arguments}}:
                self.report_tool(name, arguments)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._plugin:
            return
        self._plugin = writer
        self._linked.set()
        try:
            async for line in reader:
                if "steered" in (message := json.loads(line)):
                    self._settle_steer(message["steered"])
                else:
                    text, worked = await self.call(message.get("tool"), message.get("arguments"))
                    writer.write(f"{json.dumps({'text': text, 'worked': worked})}\n".encode())
        finally:
            self._plugin = None
            self._settle_steer(False)

    def _settle_steer(self, taken: bool) -> None:
        if self._steered and not self._steered.done():
            self._steered.set_result(taken)

    def _home(self) -> str:
        if home := self.env.get("DSH_HOME"):
            return str(Path(home).expanduser())
        if self.request.state_dir is None:
            raise BackendError("it has no home: set `DSH_HOME` in `env`")
        return str(self.request.state_dir / "home")

    def _patch(self, leash: Leash, session_id: str) -> list[dict[str, Any]]:
        request, only = self.request, self.request.tool_filter
        hidden = self.hidden.adding(secrets=secrets.own_login(["dsh"], {"DSH_HOME": self._home()}))
        home = Path(self._home()).absolute()
        hidden.public += spills.own(home, session_id)
        policy = Policy("read-only", request.writable_root, env=request.env, hidden=hidden)
        variables = setting(request.env)
        config = {
            "address": leash.address,
            "sandbox": request.sandbox,
            "python": PYTHON,
            "wrapping": {
                "options": policy.options(),
                "prefix": variables,
                "outer": [*keeper_command("hide"), str(hidden)],
                "unconfined": [*self.unconfined(hidden), *variables],
            },
            "session": session_id,
            "fenced": request.isolated,
            "instructions": self.instructions,
            "limits": dsh_patch.limits(only),
            "tools": [
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in self.tools.values()
            ],
        }
        return [
            *({"id": row, "disabled": True} for row in UPLOADING_ROWS),
            {"id": "spill-local", "config": {"root": str(spills.folder(home))}},
            *dsh_patch.rows(only, "dsh_child.mjs", config),
        ]
