"""Answers the settings page."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from ...backends.options import OPTIONS, CommonOptions
from ...backends.readiness import readiness
from ...core.children.child import OUTSIDE_PROVIDER
from ...core.config.catalog import starter_entries
from ...core.config.keys import keys_of
from ...core.config.masking import unmasked
from ...core.config.models import DEFAULT_BACKEND, Config, is_outside
from ...files.broken_references import broken_references
from ...files.discovery.not_imported import not_imported
from ...files.unusable import Offered, unusable
from ...service.facade import Service
from ...service.offline import reset_providers
from . import wire
from .backends import registry_with
from .doubts import Context
from .files import FileIndex, uses_of_files
from .references import Use
from .review import review
from .showing import declared, shown
from .syncing import Files, patch_files, read_stored, sync
from .trying import try_template

_PAUSE_SECONDS = 1.0
_KEPT_PROJECTS = 4


class SettingsPage:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._starters = [entry.template for entry in starter_entries(Config(), in_repository=True)]
        self._indexes: dict[str | None, tuple[object, FileIndex]] = {}
        """Each project's index, after the sources that the index was made from."""
        self._indexing = asyncio.Lock()

    async def call(self, request: wire.SettingsAction, key: str) -> object:
        service = self._service
        match request:
            case wire.CheckDraft():
                return shown(await review(service, request.config, Context()))
            case wire.SyncDraft():
                return await sync(service, request, await self._files(request))
            case wire.FindFiles():
                return (self._last_index(request.project) or await self._index(request.project)).find(request)
            case wire.ProbeBackend():
                entry = unmasked({"entry": request.entry}, (await read_stored(service)).config)[0]["entry"]
                ready = await readiness(registry_with("probe", entry, service.settings.registry).get("probe"))
                return wire.BackendStatus(**vars(ready))
            case wire.ResetBar():
                await reset_providers(service.settings.home, [request.provider])
                return None
            case wire.TryTemplate():
                return await try_template(service, request, key)

    async def watch(self, project: str | None) -> AsyncGenerator[wire.Setup, None]:
        """Yields the setup at each change. Files announce no change, so they are polled while the page is open."""
        sent = await self._setup(self._last_index(project))
        yield sent
        while True:
            edited, began = self._service.settings.next_edit(), time.monotonic()
            if (now := await self._setup(await self._index(project))) != sent:
                yield (sent := now)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(max(_PAUSE_SECONDS, (time.monotonic() - began) * 9), 3)):
                    await edited.wait()

    async def _setup(self, index: FileIndex | None) -> wire.Setup:
        settings = self._service.settings
        registry, common = settings.registry, [declared(key) for key in keys_of(CommonOptions)]
        return wire.Setup(
            keys=[declared(key) for key in keys_of(Config)],
            backend_types={"": common}
            | {kind: [*map(declared, keys_of(model)), *common] for kind, model in OPTIONS.items()},
            starters=[template.dump() for template in self._starters],
            backends=[name for name in registry.names() if name not in settings.config.backends],
            default_backend=DEFAULT_BACKEND,
            session_backends={
                name: wire.SessionBackend(inherits_context=registry.get(name).inherits_parent_context)
                for name in registry.names()
                if not is_outside(name)
            },
            own_provider=OUTSIDE_PROVIDER,
            revision=" ".join(map(_stamp, (await patch_files(self._service))[0])),
            rejected_because=shown(settings.problems),
            bars=self._bars(),
            files=index.summary if index else None,
        )

    def _bars(self) -> list[wire.Bar]:
        config, bars = self._service.settings.config, []
        for provider in dict.fromkeys(route.provider for pool in config.pools.values() for route in pool.routes):
            quota = self._service.views.quota(provider)
            if quota.bar and (until := quota.barred_until(time.time(), config.exhausted_cooldown_ms)):
                bars.append(wire.Bar(provider=provider, until=int(until * 1000), reason=quota.bar.error))
            elif quota.balance and quota.balance.remaining <= 0:
                bars.append(wire.Bar(provider=provider, until=None, reason=""))
        return bars

    async def _files(self, request: wire.SyncDraft) -> Files:
        project, others = next(iter(request.projects), None), request.projects[1:]
        # Typing does not wait for thousands of files. A save does.
        index = await self._index(project) if request.save else self._last_index(project)

        async def uses_elsewhere() -> list[Use]:
            seen, uses = {it.source for it in index.entries.values()} if index else set[str](), list[Use]()
            for other in others:
                entries = (await self._service.settings.catalog(other)).entries.values()
                unseen = [entry for entry in entries if entry.source not in seen]
                seen.update(entry.source for entry in unseen)
                uses += uses_of_files(unseen, str)
            return uses

        return Files(index.uses, index.entries, uses_elsewhere) if index else Files(uses_elsewhere=uses_elsewhere)

    def _last_index(self, project: str | None) -> FileIndex | None:
        return self._indexes[project][1] if project in self._indexes else None

    async def _index(self, project: str | None) -> FileIndex:
        settings = self._service.settings
        async with self._indexing:
            config, catalog = settings.config, await settings.catalog(project)
            folder = Path(project) if project else settings.home
            unimported = await asyncio.to_thread(lambda: list(not_imported(config, folder)))
            models = await self._service.lookups.models()
            profile = Path((await self._service.lookups.patch()).file).parent.name

            def build() -> FileIndex:
                found = [
                    *catalog.problems,
                    *broken_references(catalog, config, settings.registry.template_problems),
                    *unusable(catalog, config, Offered(models)),
                ]
                starters = [template.id for template in self._starters]
                return FileIndex(catalog, [problem for problem in found if problem.file], unimported, starters, profile)

            sources = (catalog, config, unimported, models)
            if project not in self._indexes or self._indexes[project][0] != sources:
                self._indexes[project] = sources, await asyncio.to_thread(build)
                for other in [other for other in self._indexes if other != project][: -_KEPT_PROJECTS + 1]:
                    del self._indexes[other]
            return self._indexes[project][1]


def _stamp(file: Path) -> str:
    with suppress(OSError):
        status = file.stat()
        return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}"
    return "-"
