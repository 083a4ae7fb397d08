"""What all outside agents share: starting, interrupting, dying and coming back."""

import asyncio
import contextlib
import json
import os
import sys
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from ...core.errors import HALF_WRITTEN_PROFILE, SubagentError
from ...core.hiding import literal
from ...core.wording import hiding_wording
from ...sandbox import Hidden, Policy, View, environment, keeper_command, secrets, this_machine, withheld
from ..base import Activity, BackendError, Conversation, Progress, Request, Result
from ..options import Options
from ..process.leash import Leash, place_for_scripts
from ..tools import our_tools

OptionsT = TypeVar("OptionsT", bound=Options)

_START_SECONDS = 90
_INTERRUPT_SECONDS = 10
_EXIT_SECONDS = 3


def activity(tool: str, arguments: object) -> Activity:
    detail = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return Activity(tool, detail if arguments else "")


def setting(variables: Mapping[str, str]) -> list[str]:
    """Goes before a command to give it these variables. They may name programs, so this belongs inside the sandbox."""
    return ["env", *(f"{name}={value}" for name, value in variables.items())] if variables else []


def _without(path: str, folders: tuple[Path, ...]) -> str:
    entries = path.split(os.pathsep)
    return os.pathsep.join(it for it in entries if not any(map(Path(os.path.normpath(it)).is_relative_to, folders)))


class Driver(Conversation, Generic[OptionsT]):
    """A conversation with a process. If the process dies, the next turn starts a new one and resumes."""

    runs_our_scripts = False
    """Whether the agent starts its commands through a script in the leash's folder."""

    def __init__(self, options: OptionsT, request: Request) -> None:
        self.options, self.request = options, request
        self.id = request.conversation_id or ""
        self.env = environment([*options.pass_env, *request.hidden.variables], options.env)
        self.hidden = request.hidden.adding(secrets=secrets.secrets(self.env).secrets, variables=self.env)
        """With the agent's own login, wherever its variables put that. It keeps the variables that it is given."""
        self.whole_path = self.env.get("PATH")
        """Where to look for the agent itself. Its commands do not get an activated environment of the parent's."""
        if self.whole_path and request.parents_folders:
            self.env["PATH"] = _without(self.whole_path, request.parents_folders)
        self.loop = asyncio.get_running_loop()
        self.has_history = bool(self.id)
        self.tools = our_tools(request)
        self._calls: set[asyncio.Future[str]] = set()
        self._leash: Leash | None = None
        self._closing: asyncio.Task[None] | None = None

    @abstractmethod
    async def connect(self, leash: Leash) -> None:
        """Start the agent on the leash. Resume the conversation `id` or, if `id` is empty, begin one and set `id`."""

    @abstractmethod
    async def exchange(self, prompt: str) -> Result:
        """Run one turn to its end, also when it is interrupted."""

    @abstractmethod
    async def interrupt(self) -> None:
        """Ask the agent to end its turn."""

    @abstractmethod
    async def disconnect(self) -> None:
        """Close the SDK's client, however far `connect` got."""

    def remove_leftovers(self) -> None:
        """Delete what the agent made only for its own use. Called once none of its processes can make that again."""

    @property
    def instructions(self) -> str:
        return "\n\n".join(filter(None, [self.request.persona, self.request.context, self._answer_format()]))

    def cache_variables(self, leash: Leash) -> dict[str, str]:
        """For commands in an agent's own sandbox, where the user's caches are read-only and uv would refuse to run."""
        if self.request.sandbox != "workspace-write":
            return {}
        return View(str(leash.folder), stored=False).cache_variables(self.env, f"{leash.scratch}/cache")

    def unconfined(self, hidden: Hidden) -> list[str]:
        """Goes before a command that has full access, and keeps it from the hidden files where this machine can."""
        runner, policy = this_machine().runner, Policy("danger-full-access", self.request.writable_root, hidden=hidden)
        return [*runner, *policy.arguments()] if runner and "/" not in hidden.revealed else []

    def hiding_later(self, where: Literal["around", "inside"], hidden: Hidden, leash: Leash) -> list[str]:
        """Goes before a confined command, or its sandbox, and keeps it from the files that are saved from now on."""
        hidden = hidden.adding(secrets=map(literal, hidden.missing_settings()))
        policy = Policy(self.request.sandbox, self.request.writable_root, temp=leash.scratch, hidden=hidden)
        return [*keeper_command("later"), where, *policy.arguments()] if sys.platform == "linux" else []

    def report(self, progress: Progress) -> None:
        self.has_history = True
        self.request.report(progress)

    def report_tool(self, tool: str, arguments: object) -> None:
        self.report(activity(tool, arguments))

    async def call(self, name: object, arguments: Any) -> tuple[str, bool]:
        """Run one of `tools`: the text for the model, and whether it worked."""
        if (tool := self.tools.get(str(name))) is None:
            return f"There is no tool `{name}`.", False
        running = asyncio.ensure_future(tool.call({} if arguments is None else arguments))
        self._calls.add(running)
        try:
            await asyncio.wait([running])
            return ("The call was stopped.", False) if running.cancelled() else (running.result(), True)
        except SubagentError as error:
            return str(error), False
        except Exception as error:  # the agent waits for an answer of some kind
            return f"`{name}` raised {type(error).__name__}: {error}", False
        finally:
            self._calls.discard(running)
            running.cancel()

    async def open(self) -> None:
        try:
            await self._open()
        except BackendError as error:
            if HALF_WRITTEN_PROFILE not in str(error):
                raise
            await self._open()

    async def _open(self) -> None:
        if not self.request.cwd.is_dir():
            raise BackendError(f"the working directory {self.request.cwd} does not exist")
        place = place_for_scripts(self.request.writable_root, self.request.state_dir) if self.runs_our_scripts else None
        leash = self._leash = Leash(self.request.launcher, place)
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self.connect(leash)
        except Exception as error:
            cause = self._with_remedy(await self._post_mortem(leash, error))
            raise BackendError(f"the agent could not {'resume' if self.id else 'start'}: {cause}") from error
        except BaseException:
            await self.close()
            raise

    async def turn(self, prompt: str) -> Result:
        if self._leash is None or self._leash.ended.is_set():
            await self._reopen()
        assert self._leash
        leash, work = self._leash, asyncio.create_task(self.exchange(prompt))
        try:
            result = await asyncio.shield(work)
        except asyncio.CancelledError:
            await self._stop(work)
            raise
        except Exception as error:
            cause = await self._post_mortem(leash, error)
            result = Result(stop_reason="error", error=f"the agent's process ended mid-turn: {cause}")
        return replace(result, error=self._with_remedy(result.error)) if result.error else result

    async def close(self) -> None:
        self._end_calls()
        if self._leash:
            self._closing, self._leash = asyncio.create_task(self._shut(self._leash)), None
        if self._closing:
            await asyncio.shield(self._closing)

    def _with_remedy(self, error: str) -> str:
        """An agent that lacks the password of the user's proxy cannot reach its model."""
        given = [*self.options.pass_env, *self.options.env, *self.request.hidden.variables]
        return hiding_wording.after_failure(error, withheld(given))

    def _end_calls(self) -> None:
        """Cancels the running calls of our tools, since an agent that waits for a call may not hear an interrupt."""
        for call in self._calls:
            call.cancel()

    async def _reopen(self) -> None:
        await self.close()
        try:
            await self.open()
        except BackendError:
            if self.has_history:
                raise
            # The agent died before it had saved anything, so there is nothing to resume.
            self.id = ""
            await self.open()

    async def _stop(self, work: asyncio.Task[Result]) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_INTERRUPT_SECONDS):
                    # Repeated, because an interrupt that overtakes the prompt stops nothing.
                    while not work.done():
                        self._end_calls()
                        with contextlib.suppress(Exception):
                            await self.interrupt()
                        await asyncio.wait([work], timeout=0.5)
        finally:
            if not work.done() or work.exception():
                work.cancel()
                await self.close()

    async def _shut(self, leash: Leash) -> None:
        leaving = asyncio.create_task(self.disconnect())
        await asyncio.wait([leaving], timeout=_EXIT_SECONDS)
        await leash.cut()
        self.remove_leftovers()
        with contextlib.suppress(Exception):
            await asyncio.wait_for(leaving, _EXIT_SECONDS)

    async def _post_mortem(self, leash: Leash, error: Exception) -> str:
        """Close, and name the cause: the SDK's error, and the process's last words if it has died."""
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(leash.ended.wait(), 1)
            died = leash.ended.is_set()
        finally:
            await self.close()
        said = self.describe(error)
        return f"{said}\n{leash.last_words}" if died else said

    def describe(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return "it did not answer in time"
        return str(error).strip()[:1000] or type(error).__name__

    def _answer_format(self) -> str | None:
        if self.request.output_schema is None:
            return None
        schema = json.dumps(self.request.output_schema, ensure_ascii=False)
        return f"End every turn with an answer that is only JSON, valid against this JSON Schema: {schema}"
