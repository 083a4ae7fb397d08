"""Backends of type `dsh-provider`: providers that other plugins registered on DSH's subagent service."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Iterator, Mapping
from typing import Any, cast, get_args

from pydantic import ValidationError

from ..core.config.models import IN_PROCESS_BACKENDS, Backend, Template
from ..core.config.problems import nearest
from ..core.config.validation import parse
from ..core.errors import CallError, ConfigError, HostError, Problem
from ..host import methods
from ..host.calls import PeerCall
from ..host.outside_protocol import AgentOptions, ForeignProvider, ForeignRun, KnownVersion, RunOutcome
from ..host.protocol import SessionId
from .base import Activity, BackendError, Capabilities, Provider, Request, Result, Run, StopReason
from .options import DshProviderOptions

KIND = "dsh-provider"
_log = logging.getLogger(__name__)


class HostProviders:
    """What DSH's subagent service offers now. It is empty where no DSH runs, as in `check`."""

    def __init__(self) -> None:
        self.call: PeerCall | None = None
        self.described: dict[str, ForeignProvider] = {}
        self._following: asyncio.Task[None] | None = None

    async def connect(self, call: PeerCall) -> None:
        """Read the list, and keep it current until DSH stops. Safe to repeat."""
        self.call = call
        with contextlib.suppress(HostError):
            version = await self._read(call, None)
            if self._following is None or self._following.done():
                self._following = asyncio.create_task(self._follow(call, version))

    async def _follow(self, call: PeerCall, version: int) -> None:
        with contextlib.suppress(HostError):
            while True:
                version = await self._read(call, version)

    async def _read(self, call: PeerCall, known: int | None) -> int:
        answer = await methods.FOREIGN_PROVIDERS.ask(call, KnownVersion(known=known))
        self.described = {each.name: each for each in answer.providers}
        return answer.version


class DshProvider(Provider):
    """Another plugin's provider. It is one-shot, since DSH gives it no way to take a second message."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name)
        self.host = HostProviders()
        """Empty until the registry replaces it with the list that DSH gave."""
        self._options = parse(DshProviderOptions, {key: value for key, value in options.items() if value is not None})
        if (theirs := self._options.provider) in IN_PROCESS_BACKENDS:
            message = f"`{theirs}` is built in: remove this entry, and give the template `backend: {theirs}`"
            raise ConfigError([Problem(message, path=("provider",))])

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        """Plugins load in any order, so a provider that is not there yet gets the benefit of the doubt."""
        theirs = self._description
        return Capabilities(
            agent_options=theirs is None or theirs.agent_options,
            output_schema=theirs is None or theirs.output_schema,
            depth_limit=theirs is None or theirs.depth_limit,
            sandbox=True,  # `objections` says which sandboxes it can be held to
        )

    @property
    def inherits_parent_context(self) -> bool:  # type: ignore[override]
        return bool(self._description and self._description.inherits_parent_context)

    @property
    def _description(self) -> ForeignProvider | None:
        return self.host.described.get(self._options.provider)

    def objections(self, request: Request) -> Mapping[str, str]:
        found = {}
        if self._description and self._description.seeds_session:
            found["backend"] = (
                f"names provider `{self._options.provider}`, which has DSH run a subagent of its own, "
                "beyond this plugin's limits: use `backend: spawn` or `backend: fork`"
            )
        if request.output_schema is not None and request.output_schema.get("type") != "object":
            found["outputSchema"] = "takes only a schema with `type: object`: wrap the answer in one"
        if reason := self._too_wide(request):
            found["sandbox"] = f"cannot be held to the `{request.sandbox}` sandbox: {reason}"
        return found

    def budget_objections(self, template: Template) -> Mapping[str, str]:
        if template.budget and (template.budget.steps or template.budget.tokens):
            return {"budget": "reports neither steps nor tokens: use only `seconds`"}
        return {}

    def check_present(self) -> ForeignProvider:
        if self._description:
            return self._description
        wanted = self._options.provider
        close = nearest(wanted, [name for name, each in self.host.described.items() if not each.seeds_session])
        remedy = f"did you mean `{close[0]}`?" if close else "the user must install or enable its plugin."
        raise CallError(f"Backend `{self.name}` needs provider `{wanted}`, which no plugin has registered: {remedy}")

    async def start(self, request: Request) -> Run:
        call, session = self.host.call, request.session_id
        if call is None or session is None:
            raise BackendError(f"backend `{self.name}` runs inside DSH: name it in a template, and delegate to that")
        params = _wire(session, self.check_present(), request)

        async def work() -> Result:
            request.report(Activity(self._options.provider, "Another plugin's provider has the task."))
            try:
                return _result(await methods.FOREIGN_RUN.ask(call, params), request)
            except HostError as error:
                raise BackendError(f"provider `{self._options.provider}` failed: {error}") from None
            except ValidationError:
                raise BackendError(f"provider `{self._options.provider}` gave no `output` or `stopReason`") from None

        async def stop() -> None:
            with contextlib.suppress(HostError):
                if not await methods.FOREIGN_STOP.ask(call, SessionId(id=session)):
                    _log.warning("provider `%s` was told to stop, but has not", self._options.provider)

        return Run(work(), stop)

    def _too_wide(self, request: Request) -> str | None:
        most = self._options.sandbox
        if request.sandbox == "danger-full-access" or most == "read-only":
            return None
        if most == "inherited":
            if self.inherits_parent_context:
                return "it is handed the parent's session, whose rights may be wider than the child's"
            return None
        if most != request.sandbox:
            return (
                f"provider `{self._options.provider}` counts as `{most}`. Delegate from a session with "
                "that access and set no narrower `sandbox` in the template, or, if the provider keeps to less, "
                f"say so in `backends.{self.name}.sandbox`"
            )
        if not request.cwd.resolve().is_relative_to(request.writable_root.resolve()):
            return "it could write to the working directory, which is outside the workspace. Move back first"
        return None


def export_loops(backends: Mapping[str, Backend]) -> Iterator[Problem]:
    """Entries that would send a task to DSH only to have it come back, or the other way round."""
    options = {name: entry.model_extra or {} for name, entry in backends.items()}
    exported = [name for name in backends if options[name].get("export") is True]
    for name in (name for name, entry in backends.items() if entry.type == KIND):
        if name in exported:
            yield Problem("DSH has this provider already: remove `export`", path=("backends", name, "export"))
        elif (theirs := options[name].get("provider")) in exported:
            message = f"`{theirs}` is this plugin's own export: give the template `backend: {theirs}` instead"
            yield Problem(message, path=("backends", name, "provider"))


def _wire(session: str, theirs: ForeignProvider, request: Request) -> ForeignRun:
    options = AgentOptions(
        provider=request.provider,
        model=request.model,
        reasoning_effort=request.reasoning_effort,
        max_tokens=request.max_tokens,
    )
    return ForeignRun(
        id=session,
        provider=theirs.name,
        label=request.name,
        prompt=request.prompt,
        cwd=str(request.cwd),
        agent_options=options if options.dump() else None,
        output_schema=request.output_schema,
        levels=(request.max_depth or 0) if theirs.depth_limit else None,
        inherits=theirs.inherits_parent_context,
    )


def _result(outcome: RunOutcome, request: Request) -> Result:
    if request.output_schema is not None and outcome.structured is not None:
        text = json.dumps(outcome.structured, ensure_ascii=False)
    else:
        text = "\n".join(_shown(block) for block in outcome.output if block.get("type") != "reasoning")
    if outcome.stop_reason not in get_args(StopReason):
        return Result(text, "error", outcome.diagnostic or f"the provider stopped with `{outcome.stop_reason}`")
    return Result(text, cast(StopReason, outcome.stop_reason), outcome.diagnostic)


def _shown(block: Mapping[str, Any]) -> str:
    return str(block.get("text", "")) if block.get("type") == "text" else f"[{block.get('type')} left out]"
