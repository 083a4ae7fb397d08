"""Joins a draft with the file, and saves it there."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.config.masking import masked, secret_paths, unmasked
from ...core.config.merging import merge
from ...core.config.problems import problem
from ...core.config.raw import pair_up, same
from ...core.errors import CallError, ConfigError, HostError
from ...core.names import PATCH_FILE, ROW
from ...files.patch import Patch, editing
from ...files.patch.reading import read_text
from ...service.facade import Service
from . import references
from .backends import unsupported
from .review import review
from .showing import shown
from .wire import ShownClash, SyncDraft, Synced

_ATTEMPTS = 5
_RELOAD_SECONDS = 20


@dataclass(frozen=True)
class Stored:
    """The configuration that DSH would load now."""

    file: Path
    """Where a save goes: the home's patch if that sets our row, since it outranks the profile's patch."""
    text: str
    config: dict[str, Any]
    writable: bool


async def patch_files(service: Service) -> tuple[list[Path], bool]:
    """The files that may hold the row, the strongest first, and whether a `--patch` outranks both."""
    where = await service.lookups.patch()
    return [service.settings.home / PATCH_FILE, Path(where.file)], where.overlaid


async def read_stored(service: Service) -> Stored:
    """Reads the saved configuration. Raises `ConfigError` if a patch file is invalid."""
    files, overlaid = await patch_files(service)
    for file in files:
        patch = await asyncio.to_thread(_read, file)
        if patch.has_config(ROW) and not overlaid:
            return Stored(file, patch.text, patch.config(ROW), writable=True)
    # Any configuration then comes from an overlay or from another bundle.
    config = unmasked(await service.lookups.effective_config(), {})[0]
    return Stored(file, patch.text, config, writable=not overlaid)


async def sync(service: Service, request: SyncDraft, uses_in_files: Iterable[tuple[str, str, str]]) -> Synced:
    for _ in range(_ATTEMPTS):
        try:
            stored = await read_stored(service)
        except ConfigError as error:
            return _unreadable(request, error)
        synced, config = await _join(service, request, stored, uses_in_files)
        blocked = synced.clashes or not stored.writable or any(it.severity == "error" for it in synced.problems)
        if not request.save or blocked:
            return synced
        if await asyncio.to_thread(write, stored, config):
            if not same(stored.config, config):
                await _take_effect(service)
            return synced.model_copy(update={"stored": masked(config), "draft": masked(config), "saved": True})
    raise CallError(f"{stored.file} keeps changing, so nothing was saved. Try again.")


def write(stored: Stored, config: dict[str, Any]) -> bool:
    """Saves `config`. Returns False, with nothing written, if the file has changed since `stored` was read."""
    with editing(stored.file) as patch:
        if unchanged := patch.text == stored.text:
            patch.set_config(ROW, config)
    return unchanged


def _read(file: Path) -> Patch:
    return Patch(read_text(file), file)


async def _join(
    service: Service, request: SyncDraft, stored: Stored, uses_in_files: Iterable[tuple[str, str, str]]
) -> tuple[Synced, dict[str, Any]]:
    theirs = masked(stored.config)
    merged, clashes = merge(request.base, request.draft, theirs, request.prefer)
    draft = request.draft if clashes else merged
    config, gone = unmasked(draft, stored.config)
    users = references.gathered([*references.users_in_row(draft), *uses_in_files])
    problems = [
        *(problem("typed-secret", path) for path in secret_paths(draft)),
        *(problem("secret-gone", path) for path in gone),
        *references.orphans(theirs, draft, users),
        *await review(service, config),
    ]
    synced = Synced(
        stored=theirs,
        draft=draft,
        origins=pair_up(_templates(request.draft), _templates(draft)),
        clashes=[ShownClash(name=it.name, place=list(it.place), mine=it.mine, theirs=it.theirs) for it in clashes],
        problems=shown(problems),
        file=str(stored.file),
        writable=stored.writable,
        saved=False,
        users=users,
        unsupported=unsupported(config, service.settings.registry),
    )
    return synced, config


def _unreadable(request: SyncDraft, error: ConfigError) -> Synced:
    return Synced(
        stored=None,
        draft=request.draft,
        origins=[*range(len(_templates(request.draft)))],
        clashes=[],
        problems=shown(error.problems),
        file=error.problems[0].file or "",
        writable=True,
        saved=False,
        users={},
        unsupported={},
    )


def _templates(config: dict[str, Any]) -> list[Any]:
    return config["templates"] if isinstance(config.get("templates"), list) else []


async def _take_effect(service: Service) -> None:
    """Has DSH load the file now. By itself DSH takes seconds, and the next delegation may come sooner."""
    edited = service.settings.next_edit()
    try:
        await service.lookups.apply_patches()
    except HostError as error:
        # DSH refuses this once the plugin has been switched off and on. Its own reload still comes.
        try:
            async with asyncio.timeout(_RELOAD_SECONDS):
                await edited.wait()
        except TimeoutError:
            raise CallError(f"It is saved, but DSH could not load it: {error}") from None
