"""The four outside agents: what each can honour. The code that needs an SDK is under `drivers`."""

import asyncio
import importlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

from ..core.config.problems import problem
from ..core.config.validation import parse
from ..core.errors import ConfigError, Problem
from ..sandbox import this_machine
from .base import ContinuableProvider, Conversation, Request
from .needs import EVERYTHING
from .options import AcpOptions, CodexOptions, DshSdkOptions, Options
from .tools import claude_tools

OptionsT = TypeVar("OptionsT", bound=Options)
_CLAUDE_EFFORTS = ("low", "medium", "high", "xhigh", "max")


class _Outside(ContinuableProvider, Generic[OptionsT]):
    kind: ClassVar[str]
    sdk: ClassVar[str]
    options_type: type[OptionsT]

    def __init__(self, name: str | None = None, **options: Any) -> None:
        super().__init__(name or self.kind)
        problems = []
        if os.name != "posix":
            problems.append(Problem("runs on Linux and macOS only: on Windows, use WSL", path=("type",)))
        if importlib.util.find_spec(self.sdk) is None:
            problems.append(problem("needs-extra", ("type",), extra=self.kind))
        try:
            self.options = parse(self.options_type, {k: v for k, v in options.items() if v is not None})
        except ConfigError as error:
            problems += error.problems
        if problems:
            raise ConfigError(problems)

    async def prepare_continuable(self, request: Request) -> Conversation:
        # An SDK takes about a second to import, during which other children must be served.
        module = f"{__package__}.drivers.{self.kind.replace('-', '_')}"
        driver = (await asyncio.to_thread(importlib.import_module, module)).AgentDriver(self.options, request)
        await driver.open()
        conversation: Conversation = driver
        return conversation


def _lacking(**asked: object) -> dict[str, str]:
    return {key: f"has no setting for `{key}`: remove it" for key, value in asked.items() if value is not None}


def _straying(request: Request) -> dict[str, str]:
    """Objects to a working directory outside the workspace, for agents that can always write to that directory."""
    inside = request.cwd.resolve().is_relative_to(request.writable_root.resolve())
    if request.sandbox != "workspace-write" or inside:
        return {}
    return {"sandbox": "could write to the working directory, which is outside the workspace: move back first"}


class ClaudeCode(_Outside[Options]):
    kind, sdk, options_type = "claude-code", "claude_agent_sdk", Options
    capabilities = EVERYTHING

    def objections(self, request: Request) -> Mapping[str, str]:
        found = _lacking(provider=request.provider) | _straying(request)
        if request.reasoning_effort not in (None, *_CLAUDE_EFFORTS):
            found["reasoningEffort"] = f"knows only the efforts {', '.join(_CLAUDE_EFFORTS)}: choose one"
        confined = request.sandbox != "danger-full-access" and "Bash" in claude_tools(request)
        if confined and sys.platform == "linux" and not self._has_own_sandbox():
            fault = this_machine().bubblewrap_fault
            remedy = f"allow user namespaces (bubblewrap said: {fault})" if fault else "install both"
            found["sandbox"] = (
                f"cannot hold commands to `{request.sandbox}` without bubblewrap and socat: "
                f"{remedy}, or deny `bash` in `toolFilter`"
            )
        return found

    def _has_own_sandbox(self) -> bool:
        found = all(shutil.which(program, path=self.options.env.get("PATH")) for program in ("bwrap", "socat"))
        return found and not this_machine().bubblewrap_fault


class Codex(_Outside[CodexOptions]):
    kind, sdk, options_type = "codex", "openai_codex", CodexOptions
    capabilities = replace(EVERYTHING, tool_filter=False)

    def objections(self, request: Request) -> Mapping[str, str]:
        return _lacking(maxTokens=request.max_tokens) | _straying(request)


class DshSdk(_Outside[DshSdkOptions]):
    kind, sdk, options_type = "dsh-sdk", "deepseek_harness", DshSdkOptions
    capabilities = EVERYTHING


class Acp(_Outside[AcpOptions]):
    kind, sdk, options_type = "acp", "acp", AcpOptions
    capabilities = replace(EVERYTHING, tool_filter=False, depth_limit=False, usage=False)

    def __init__(self, name: str | None = None, **options: Any) -> None:
        super().__init__(name, **options)
        is_elsewhere = self.options.remote or self.options.sandbox_commands  # than in our sandbox
        self.capabilities = replace(self.capabilities, tools=not self.options.remote, env=not is_elsewhere)

    def objections(self, request: Request) -> Mapping[str, str]:
        found = _lacking(provider=request.provider, maxTokens=request.max_tokens)
        if request.isolated and self.options.remote:
            found["isolation"] = "runs elsewhere, so it cannot work in a checkout here: remove `isolation`"
        if request.hide and (self.options.remote or request.sandbox in self.options.sandbox_commands):
            found["hide"] = "does not run in our sandbox, so no file can be hidden from it: use another backend"
        if request.sandbox in self.options.sandbox_commands:
            return found | _straying(request)
        if request.sandbox == "danger-full-access":
            return found
        remedy = f"give `sandboxCommands.{request.sandbox}`, a command under which the agent confines itself"
        if self.options.remote:
            found["sandbox"] = f"runs elsewhere, so it cannot be held to `{request.sandbox}`: {remedy}"
        elif not this_machine().runner:
            found["sandbox"] = (
                f"needs bubblewrap or Landlock to be held to `{request.sandbox}`: install bubblewrap, or {remedy}"
            )
        return found
