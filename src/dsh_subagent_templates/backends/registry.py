"""All providers by name, and the only door to them: nothing unsupported gets through it."""

import asyncio
import logging
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ..core.config.models import DEFAULT_BACKEND, Backend, Config, Template
from ..core.config.problems import UNSUPPORTED, nearest, problem, under
from ..core.config.validation import parse
from ..core.errors import CallError, ConfigError, Problem
from ..sandbox import Hidden
from . import loading
from .base import ContinuableProvider, Conversation, Provider, Request, Result, Run, Sandbox, UnsupportedCapability
from .foreign import DshProvider, HostProviders, export_loops
from .needs import request_for, unequippable, unmet, with_defaults
from .options import CommonOptions
from .sessions import SessionProvider, session_providers

log = logging.getLogger(__name__)
Undo = Callable[[], None]


@dataclass(frozen=True)
class RunEvent:
    """A run began or ended. Only an end has a `result`."""

    kind: Literal["start", "end"]
    backend: str
    run_id: str
    result: Result | None = None


_COMMON_KEYS = ("export", "idleSeconds")


class Registry:
    """Holds `spawn`, `fork`, providers given in code, those under `backends`, and installed ones."""

    def __init__(self, providers: Iterable[Provider] = ()) -> None:
        self._registered: dict[str, Provider] = {provider.name: provider for provider in session_providers()}
        self._configured: dict[str, tuple[Backend, Provider]] = {}
        self._installed: dict[str, Provider] = {}
        self._listeners: dict[object, Callable[[RunEvent], None]] = {}
        self.host_providers = HostProviders()
        for provider in providers:
            self.register(provider)

    def register(self, provider: Provider) -> Undo:
        """Add a provider. The undo blocks new starts and leaves its runs alone."""
        name = provider.name
        if isinstance(provider, SessionProvider) and isinstance(own := self._registered.get(name), SessionProvider):
            # The provider of a running `Subagents` replaces the built-in one, which has no DSH.
            self._registered[name] = provider
            return lambda: self._registered.update({name: own})
        if name in self._registered or name in self._configured:
            raise ConfigError([problem("backend-exists", name=name)])
        self._registered[name] = provider
        pending = [name]

        def undo() -> None:
            if pending:
                del self._registered[pending.pop()]

        return undo

    def listen(self, listener: Callable[[RunEvent], None]) -> Undo:
        """Be told when any run starts and ends."""
        key = object()
        self._listeners[key] = listener

        def undo() -> None:
            self._listeners.pop(key, None)

        return undo

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._registered, *self._configured, *loading.installed()]))

    def exported(self) -> list[Provider]:
        """The providers that DSH's own subagent service should offer too."""
        return [provider for entry, provider in self._configured.values() if _common(_extra(entry)).export]

    def idle_seconds(self, name: str) -> float:
        """How long an idle conversation of this backend is kept open."""
        entry = _extra(self._configured[name][0]) if name in self._configured else {}
        return _common(entry).idle_seconds

    def get(self, name: str) -> Provider:
        """The provider of that name, or a `CallError` with the remedy."""
        if name in self._registered:
            return self._registered[name]
        if name in self._configured:
            return self._configured[name][1]
        if name not in loading.installed():
            raise CallError(f"unknown backend `{name}`: {self._remedy(name)}")
        if name not in self._installed:
            try:
                self._installed[name] = loading.build(name, name, {})
            except ConfigError as error:
                raise CallError(f"backend `{name}`: {error}") from error
        return self._installed[name]

    def of(self, template: Template) -> Provider:
        return self.get(template.backend or DEFAULT_BACKEND)

    def inherits(self, template: Template) -> bool:
        """Whether the template's children start from their parent's history."""
        try:
            return self.of(template).inherits_parent_context
        except CallError:
            return False

    def problems(self, config: Config) -> list[Problem]:
        """What is wrong with `backends` and with the row's templates on them. Changes nothing."""
        return self._trial(config)[1]

    def configure(self, config: Config) -> None:
        """Take over `config.backends`, or raise `ConfigError` and keep the last good backends."""
        trial, problems = self._trial(config)
        if problems:
            raise ConfigError(problems)
        self._configured = trial._configured

    def template_problems(self, template: Template) -> list[Problem]:
        """Why a template cannot run on its backend, with paths relative to the template."""
        if template.backend is None:
            return []
        try:
            # The parent's sandbox is known only at the call.
            reasons = self._unmet(template, template.sandbox or "danger-full-access")
        except CallError as error:
            code = "" if template.backend in self.names() else "unknown-backend"
            return [Problem(str(error), path=("backend",), code=code, values={"name": template.backend})]
        return [_unsupported(template.backend, key, reason) for key, reason in reasons.items()]

    def admit(self, template: Template, sandbox: Sandbox) -> Provider:
        """The template's provider. Raises `CallError` unless a child of it can run in `sandbox`."""
        if reasons := self._unmet(template, sandbox):
            raise UnsupportedCapability(self.of(template).name, reasons.values())
        if isinstance(provider := self.of(template), DshProvider):
            provider.check_present()
        return provider

    async def start(self, name: str, request: Request) -> Run:
        """Run `request.prompt` as a single turn."""
        provider = self._able(name, request)
        return self._announce(name, await provider.start(with_defaults(provider, request)))

    async def open(self, name: str, request: Request) -> Conversation:
        """Open or reopen a conversation. Give it turns with `follow`."""
        provider = self._able(name, request)
        if not isinstance(provider, ContinuableProvider):
            raise UnsupportedCapability(name, ["is one-shot and takes no follow-up: start a new subagent"])
        return await provider.prepare_continuable(with_defaults(provider, request))

    def follow(self, name: str, conversation: Conversation, prompt: str) -> Run:
        """Run one turn of an open conversation. Disposing the run leaves the conversation open."""
        return self._announce(name, Run(conversation.turn(prompt)))

    def begin(self, name: str, run_id: str | None = None) -> Callable[[Result], None]:
        """Announce the start of a run. Call what this returns, once, to announce its end."""
        run_id = run_id or uuid.uuid4().hex
        self._emit(RunEvent("start", name, run_id))
        return lambda result: self._emit(RunEvent("end", name, run_id, result))

    def _able(self, name: str, request: Request) -> Provider:
        provider = self.get(name)
        if reasons := unmet(provider, request):
            raise UnsupportedCapability(name, reasons.values())
        return provider

    def _unmet(self, template: Template, sandbox: Sandbox) -> dict[str, str]:
        provider = self.of(template)
        reasons = unmet(provider, request_for(template, sandbox, Hidden()))  # no agent gets this request
        if template.budget and (template.budget.tokens or template.budget.cost) and not provider.capabilities.usage:
            reasons["budget"] = "does not count tokens as it works: use `steps` or `seconds`"
        if isinstance(provider, DshProvider):
            reasons |= provider.budget_objections(template)
        if template.on_restart == "continue" and not isinstance(provider, ContinuableProvider):
            reasons["onRestart"] = "answers once, so it cannot go on after a restart: remove `onRestart`"
        if not isinstance(provider, SessionProvider):
            reasons |= unequippable(provider, template)
            if template.preset:
                reasons["preset"] = "runs outside this DSH and has no presets: remove `preset`"
        return reasons

    def _announce(self, name: str, run: Run) -> Run:
        def ended(outcome: asyncio.Future[Result]) -> None:
            if outcome.cancelled():
                result = Result(stop_reason="aborted")
            elif error := outcome.exception():
                result = Result(stop_reason="error", error=str(error))
            else:
                result = outcome.result()
            end(result)

        end = self.begin(name, run.id)
        run.result.add_done_callback(ended)
        return run

    def _emit(self, event: RunEvent) -> None:
        for listener in list(self._listeners.values()):
            try:
                listener(event)
            except Exception:
                log.exception("a listener failed on the %s of a run", event.kind)

    def _trial(self, config: Config) -> tuple["Registry", list[Problem]]:
        trial = Registry()
        trial._registered, trial._installed = self._registered, self._installed
        problems = list(export_loops(config.backends))
        for name, entry in config.backends.items():
            try:
                trial._configured[name] = (entry, self._build(name, entry))
            except ConfigError as error:
                problems.extend(under(("backends", name), error.problems))
        broken = config.backends.keys() - trial._configured.keys()
        for index, template in enumerate(config.templates or []):
            if template.backend not in broken:
                problems.extend(under(("templates", index), trial.template_problems(template)))
        return trial, problems

    def _build(self, name: str, entry: Backend) -> Provider:
        if name in self._registered:
            raise ConfigError([problem("backend-exists", name=name)])
        # An untouched entry keeps its provider, and with it whatever that holds in memory.
        if name in self._configured and self._configured[name][0] == entry:
            return self._configured[name][1]
        _common(_extra(entry))
        options = {key: value for key, value in _extra(entry).items() if key not in _COMMON_KEYS}
        provider = loading.build(name, entry.type, options)
        if isinstance(provider, DshProvider):
            provider.host = self.host_providers
        return provider

    def _remedy(self, name: str) -> str:
        if name in loading.BUILT_IN:
            return f"declare it with `backends: {{{name}: {{type: {name}}}}}`"
        if close := nearest(name, self.names()):
            return f"did you mean `{close[0]}`?"
        return f"add it under `backends`, or use one of {', '.join(self.names())}"


def _unsupported(backend: str, key: str, reason: str) -> Problem:
    values = {"backend": backend, "name": key, "reason": reason}
    return Problem(str(UnsupportedCapability(backend, [reason])), path=(key,), code=UNSUPPORTED, values=values)


def _extra(entry: Backend) -> Mapping[str, object]:
    return entry.model_extra or {}


def _common(entry: Mapping[str, object]) -> CommonOptions:
    return parse(CommonOptions, {key: entry[key] for key in _COMMON_KEYS if entry.get(key) is not None})
