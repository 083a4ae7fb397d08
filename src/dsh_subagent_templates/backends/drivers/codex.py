"""Codex, through openai-codex. Its asynchronous client takes no handler, so the blocking one is used."""

import asyncio
import json
import os
from dataclasses import replace
from typing import Any

from codex_cli_bin import bundled_codex_path, bundled_path_dir  # type: ignore[import-untyped]
from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError
from pydantic import BaseModel

from ...core.tool_names import ASK_PARENT
from ..base import Result, Text, Usage
from ..options import CodexOptions
from ..process.leash import LAUNCHER, Leash
from ..tools import ASK_DESCRIPTION, ASK_SCHEMA
from .driver import Driver, in_thread

Json = dict[str, Any]
# Delegation and goals would run turns that we do not see.
_FIXED_CONFIG = {"features.multi_agent": False, "features.goals": False, "check_for_update_on_startup": False}
_NOT_TOOLS = ("userMessage", "agentMessage", "reasoning", "plan", "contextCompaction", "hookPrompt")


class AgentDriver(Driver[CodexOptions]):
    _client: CodexClient | None = None
    _turn_id: str | None = None

    async def connect(self, leash: Leash) -> None:
        request = self.request
        path = os.pathsep.join(map(str, filter(None, [bundled_path_dir(), self.env.get("PATH")])))
        env = self.env | {"PATH": path, "TMPDIR": str(leash.scratch)}
        settings = [*self.options.config.items(), *_FIXED_CONFIG.items()]
        config = CodexConfig(
            codex_bin=LAUNCHER,
            env=await leash.hold([str(bundled_codex_path())], env),
            cwd=str(request.cwd),
            config_overrides=tuple(f"{key}={_toml(value)}" for key, value in settings),
        )
        # Without a handler of ours, the SDK accepts every request for approval.
        client = self._client = CodexClient(config, approval_handler=self._answer)
        client.start()
        await in_thread(client.initialize)
        thread = _given(
            cwd=str(request.cwd),
            # Asked for at each turn instead: a wider thread makes Codex trust the project's own settings.
            sandbox="read-only",
            approvalPolicy="never",
            model=request.model,
            modelProvider=request.provider,
            developerInstructions=self.instructions or None,
        )
        if self.id:
            await in_thread(lambda: client.thread_resume(self.id, thread))
            return
        if request.ask_parent:
            tool = {"name": ASK_PARENT, "description": ASK_DESCRIPTION, "inputSchema": ASK_SCHEMA}
            thread["dynamicTools"] = [tool]
        self.id = (await in_thread(lambda: client.thread_start(thread))).thread.id

    async def exchange(self, prompt: str) -> Result:
        return await in_thread(lambda: self._run(prompt))

    async def steer(self, message: str) -> bool:
        client, turn_id = self._client, self._turn_id
        if not (client and turn_id):
            return False
        try:
            await in_thread(lambda: client.turn_steer(self.id, turn_id, message))
        except CodexError:
            return False
        return True

    async def interrupt(self) -> None:
        client, turn_id = self._client, self._turn_id
        if client and turn_id:
            await in_thread(lambda: client.turn_interrupt(self.id, turn_id))

    async def disconnect(self) -> None:
        if self._client:
            await in_thread(self._client.close)

    def _run(self, prompt: str) -> Result:
        client, schema = self._client, self.request.output_schema
        assert client
        settings = _given(
            effort=self.request.reasoning_effort,
            sandboxPolicy=self._policy(),
            outputSchema=schema if schema and schema.get("type") == "object" and _strict(schema) else None,
        )
        turn_id = self._turn_id = client.turn_start(self.id, prompt, settings).turn.id
        answer = ""
        try:
            while True:
                note = client.next_turn_notification(turn_id)
                payload = note.payload
                data = (
                    payload.model_dump(mode="json", by_alias=True) if isinstance(payload, BaseModel) else payload.params
                )
                match note.method, data:
                    case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                        answer = text
                    case "turn/completed", {"turn": dict(turn)}:
                        return replace(_ending(turn), text=answer)
                    case _:
                        self.loop.call_soon_threadsafe(self._follow, note.method, data)
        finally:
            self._turn_id = None
            client.unregister_turn_notifications(turn_id)

    def _follow(self, method: str, data: Json) -> None:
        match method, data:
            case "item/agentMessage/delta", {"delta": str(text)}:
                self.report(Text(text))
            case "item/started", {"item": {"type": str(kind)} as item} if kind not in _NOT_TOOLS:
                paths = [change.get("path") for change in item.get("changes") or []]
                detail = item.get("command") or item.get("arguments") or item.get("query") or paths
                self.report_tool(item.get("tool") or kind, detail)
            case "thread/tokenUsage/updated", {"tokenUsage": {"last": dict(last)}}:
                cached = last["cachedInputTokens"]
                self.report(Usage(last["inputTokens"] - cached, last["outputTokens"], cached))

    def _answer(self, method: str, params: Json | None) -> Json:
        """Runs on the SDK's only reader thread, so it must not wait for long."""
        if method == "item/tool/call" and params and params.get("tool") == ASK_PARENT:
            text, worked = asyncio.run_coroutine_threadsafe(self.ask(params.get("arguments")), self.loop).result()
            return {"contentItems": [{"type": "inputText", "text": text}], "success": worked}
        return {"decision": "decline", "action": "decline", "permissions": {}, "answers": {}}

    def _policy(self) -> Json:
        if self.request.sandbox == "workspace-write":
            roots = [str(self.request.writable_root)]
            return {"type": "workspaceWrite", "writableRoots": roots, "excludeSlashTmp": True}
        return {"type": "readOnly" if self.request.sandbox == "read-only" else "dangerFullAccess"}


def _given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _ending(turn: Json) -> Result:
    if turn["status"] == "completed":
        return Result()
    if turn["status"] == "interrupted":
        return Result(stop_reason="aborted")
    cause = (turn.get("error") or {}).get("message") or f"the turn is {turn['status']}"
    return Result(stop_reason="max-tokens" if "max_output_tokens" in cause else "error", error=cause)


def _strict(schema: Any) -> bool:
    """Codex sends a schema in OpenAI's strict mode, which rejects all but closed, fully required ones."""
    match schema:
        case {"type": "object", "properties": dict(fields), "additionalProperties": False, **rest}:
            required = rest.pop("required", None) and set(schema["required"]) == set(fields)
            return bool(required) and _annotations(rest) and all(map(_strict, fields.values()))
        case {"type": "array", "items": items, **rest}:
            return _annotations(rest) and _strict(items)
        case {"type": "string" | "number" | "integer" | "boolean", **rest}:
            return _annotations(rest)
    return False


def _annotations(keywords: dict[Any, Any]) -> bool:
    return keywords.keys() <= {"title", "description", "enum"}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(str(key))} = {_toml(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
