"""Codex, through openai-codex. Its asynchronous client takes no handler, so the blocking client is used."""

import asyncio
import contextlib
import json
import os
import shlex
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from codex_cli_bin import bundled_codex_path, bundled_path_dir  # type: ignore[import-untyped]
from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError, JsonRpcError
from openai_codex.models import Notification
from pydantic import BaseModel

from ...sandbox import Found, has_namespaces, secrets, this_machine
from ..base import BackendError, Result, Text, Usage
from ..options import CodexOptions
from ..process.leash import LAUNCHER, Leash
from ..threads import in_thread
from . import codex_settings, mcp
from .driver import Driver

Json = dict[str, Any]
_NOT_TOOLS = ("userMessage", "agentMessage", "reasoning", "plan", "contextCompaction", "hookPrompt")
_OWN_TOOLS = {
    *("apply_patch", "exec", "exec_command", "shell", "shell_command", "wait", "write_stdin"),
    *("request_user_input", "tool_search", "update_plan", "view_image"),
}


class _Settings(BaseModel):
    config: Json
    origins: Json


class _Client(CodexClient):
    """Shows every notification. The SDK drops those of earlier turns, such as a resumed thread's totals."""

    overhear: Callable[[str, Any], object]

    def _coerce_notification(self, method: str, params: object) -> Notification:
        self.overhear(method, params)
        return super()._coerce_notification(method, params)


class AgentDriver(Driver[CodexOptions]):
    runs_our_scripts = True
    _client: CodexClient | None = None
    _turn_id: str | None = None
    _rights: Json
    _model: str | None = None
    _totals: Json
    _latest_turn: str | None = None
    """The last turn that this process began."""
    _placeholders: Sequence[Path] = ()
    _explained = False
    """Whether Codex has shown why the current request is not the turn's last."""
    _unexplained = False
    """Whether the last request ended before Codex had shown such a reason."""

    async def connect(self, leash: Leash) -> None:
        request = self.request
        for name in self.tools.keys() & _OWN_TOOLS:
            raise BackendError(f"Codex has a tool of its own named `{name}`: rename the function")
        path = os.pathsep.join(map(str, filter(None, [bundled_path_dir(), self.env.get("PATH")])))
        path = await asyncio.to_thread(self._with_our_bubblewrap, path, leash)
        env = self.env | {"PATH": path, "TMPDIR": str(leash.scratch)}
        no_git, git_for_commands = codex_settings.without_own_git(request, env)
        env |= no_git
        found, prefix = await asyncio.to_thread(self._hide)
        variables = {**self.cache_variables(leash), **found.variables, **request.env}
        for_commands = git_for_commands | codex_settings.variables(variables)
        settings = [*self.options.config.items(), *(codex_settings.fixed(request) | for_commands).items()]
        config = CodexConfig(
            codex_bin=LAUNCHER,
            env=await leash.hold([*prefix, str(bundled_codex_path())], env),
            cwd=str(request.cwd),
            config_overrides=tuple(f"{key}={_toml(value)}" for key, value in settings),
        )
        # Without a handler of ours, the SDK accepts every request for approval.
        client = self._client = _Client(config, approval_handler=self._answer)
        client.overhear = lambda method, data: self.loop.call_soon_threadsafe(self._follow, method, data)
        self._totals, self._latest_turn = {}, None
        self._placeholders = [path for path in codex_settings.guarded(request) if not path.exists()]
        client.start()
        await in_thread(client.initialize)
        thread = _given(
            cwd=str(request.cwd),
            # Asked for at each turn instead: a wider thread makes Codex trust the project's own settings.
            sandbox="read-only",
            approvalPolicy="never",
            config=await in_thread(lambda: self._confine(client, leash, found)),
            model=request.model,
            modelProvider=request.provider,
            developerInstructions=self.instructions or None,
        )
        if self.id:
            self._model = (await in_thread(lambda: client.thread_resume(self.id, thread))).model
            return
        if self.tools:
            thread["dynamicTools"] = mcp.listed(self.tools)
        started = await in_thread(lambda: client.thread_start(thread))
        self.id, self._model = started.thread.id, started.model

    async def exchange(self, prompt: str) -> Result:
        try:
            return await in_thread(lambda: self._run(prompt))
        except JsonRpcError as error:
            return Result(stop_reason="error", error=f"Codex refused the turn: {error.message}")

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

    def remove_leftovers(self) -> None:
        for path in self._placeholders:
            with contextlib.suppress(OSError):
                path.rmdir()

    def _confine(self, client: CodexClient, leash: Leash, found: Found) -> Json:
        """Set the rights that each turn asks for, and return the settings that the thread needs for them."""
        request = self.request
        own = client.request("config/read", {"cwd": str(request.cwd)}, response_model=_Settings)
        settings = codex_settings.servers(request, own.config, self.options.config)
        (unreadable := leash.folder / "unreadable").mkdir()
        if profile := codex_settings.permissions(request, own.config, own.origins, unreadable, found):
            # Codex merges profiles of one name, so this must be nobody else's.
            name = f"subagent-{uuid.uuid4().hex}"
            self._rights = {"permissions": name}
            return settings | {"permissions": {name: profile}, "default_permissions": ":read-only"}
        self._rights = {"sandboxPolicy": {"type": "dangerFullAccess"}}
        return settings

    def _hide(self) -> tuple[Found, list[str]]:
        """What Codex's own sandbox must hide, and what goes before Codex where that sandbox cannot work."""
        if self.request.sandbox != "danger-full-access" or ("/" not in self.hidden.revealed and has_namespaces()):
            return self.hidden.find(), []
        # Under Landlock, Codex could not read a folder that it had just made in the home folder.
        with contextlib.suppress(OSError):
            Path(self.env.get("CODEX_HOME") or Path(self.env.get("HOME") or Path.home(), ".codex")).mkdir()
        return Found({}), self.unconfined(self.hidden.adding(revealed=secrets.own_login(["codex"], self.env)))

    def _with_our_bubblewrap(self, path: str, leash: Leash) -> str:
        """`path`, led by a `bwrap` that hides the files which are saved later, and then becomes the real one."""
        request, program = self.request, _bubblewrap()
        # A script that the child could change would run outside its sandbox.
        is_writable = leash.folder.is_relative_to(request.writable_root.resolve())
        if not program or is_writable or request.sandbox == "danger-full-access":
            return path
        command = shlex.join([*self.hiding_later("around", self.hidden, leash), program])
        script = leash.script("bin/bwrap", f'{command} "$@"')
        return f"{script.parent}{os.pathsep}{path}"

    def _run(self, prompt: str) -> Result:
        client, schema = self._client, self.request.output_schema
        assert client
        settings = _given(
            effort=self.request.reasoning_effort,
            outputSchema=schema if schema and schema.get("type") == "object" and _strict(schema) else None,
        )
        turn_id = self._turn_id = client.turn_start(self.id, prompt, settings | self._rights).turn.id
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
        finally:
            self._turn_id = None
            client.unregister_turn_notifications(turn_id)

    def _follow(self, method: str, data: Any) -> None:
        match method, data:
            case "turn/started", {"turn": {"id": str(turn_id)}}:
                self._latest_turn, self._explained, self._unexplained = turn_id, False, False
            case "item/started", {"item": {"type": "userMessage" | "contextCompaction"}}:
                self._unexplained = False
            case "item/completed", {"item": {"type": "contextCompaction"}}:
                self._unexplained = False
            case "model/rerouted", {"toModel": str(model)}:
                self._model = model
            case "item/agentMessage/delta", {"delta": str(text)}:
                self._go_on()
                self.report(Text(text))
            case "item/started", {"item": {"type": str(kind)} as item} if kind not in _NOT_TOOLS:
                paths = [change.get("path") for change in item.get("changes") or []]
                detail = item.get("command") or item.get("arguments") or item.get("query") or paths
                self._go_on()
                self.report_tool(item.get("tool") or kind, detail)
                self._explained = True
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": dict(totals)}}:
                self._count(totals, ours=data.get("turnId") == self._latest_turn)

    def _count(self, totals: Json, *, ours: bool) -> None:
        """Reports usage as the difference of the totals, because a request's own figures come again after a retry."""
        before, self._totals = self._totals, totals
        names = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")
        sent, output, read, written = (max(0, totals.get(name, 0) - before.get(name, 0)) for name in names)
        if ours and (sent or output):
            self._go_on()
            self.report(Usage(max(0, sent - read - written), output, read, written, model=self._model))
            self._explained, self._unexplained = False, not self._explained

    def _go_on(self) -> None:
        """Reports a call that Codex hid, such as a refused command. It must be a step, or no budget is checked."""
        if self._unexplained:
            self._unexplained = False
            self.report_tool("unnamed", "A call that Codex does not show, such as a command that it refused.")

    def _answer(self, method: str, params: Json | None) -> Json:
        """Answers Codex's requests. This blocks the SDK's only reader, so an interrupt first ends the tool call."""
        if method == "item/tool/call" and params:
            call = self.call(params.get("tool"), params.get("arguments"))
            text, worked = asyncio.run_coroutine_threadsafe(call, self.loop).result()
            return {"contentItems": [{"type": "inputText", "text": text}], "success": worked}
        return {"decision": "decline", "action": "decline", "permissions": {}, "answers": {}}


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


def _bubblewrap() -> str | None:
    """The one that Codex would take: the machine's, or else the one that it brings along."""
    bundled = Path(bundled_codex_path()).parent.with_name("codex-resources") / "bwrap"
    return this_machine().bubblewrap or (str(bundled) if bundled.is_file() else None)
