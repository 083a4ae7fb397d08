"""Joins a draft with the file, and saves it there."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.config.catalog import Entry
from ...core.config.masking import masked, renewed, secret_paths, unmasked
from ...core.config.merging import merge, templates_of, versions
from ...core.config.problems import problem
from ...core.config.raw import same
from ...core.errors import CallError, ConfigError, HostError
from ...core.names import PATCH_FILE, ROW
from ...files.patch import Patch, editing
from ...files.patch.reading import read_text
from ...service.facade import Service
from . import references
from .backends import unsupported
from .doubts import Context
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


@dataclass(frozen=True)
class Files:
    """What a draft's check needs to know of the template files."""

    uses: Sequence[references.Use] = ()
    """What the files of the user and of the shown project name."""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    """The templates of those files, by id."""
    uses_elsewhere: Callable[[], Awaitable[Sequence[references.Use]]] | None = None
    """Reads the files of the other projects, which is worth the time only when a draft removes something."""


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


async def sync(service: Service, request: SyncDraft, files: Files) -> Synced:
    for _ in range(_ATTEMPTS):
        try:
            stored = await read_stored(service)
        except ConfigError as error:
            return _unreadable(request, error)
        synced, config = await _join(service, request, stored, files)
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


async def _join(service: Service, request: SyncDraft, stored: Stored, files: Files) -> tuple[Synced, dict[str, Any]]:
    theirs = masked(stored.config)
    base, mine = renewed(request.base, request.draft, theirs)
    merged, clashes = merge(base, mine, theirs, request.prefer)
    draft = mine if clashes else merged
    config, gone = unmasked(draft, stored.config)
    elsewhere = await files.uses_elsewhere() if files.uses_elsewhere and references.removed(theirs, merged) else ()
    in_files = [*files.uses, *elsewhere]
    users = references.gathered([*references.users_in_row(draft), *in_files])
    users_after = references.gathered([*references.users_in_row(merged), *in_files])
    named_pools = references.gathered(references.users_in_row(theirs)).get("pools", {})
    context = Context(
        projects=request.projects,
        route=request.route,
        files=files.entries,
        stored_pools=frozenset({*references.entries(theirs, "pools"), *named_pools}),
    )
    problems = [
        *(problem("typed-secret", path) for path in secret_paths(draft)),
        *(problem("secret-gone", path) for path in gone if not clashes),
        *references.orphans(theirs, merged, users_after, files.entries),
        *await review(service, config, context),
    ]
    synced = Synced(
        stored=theirs,
        draft=draft,
        origins=versions(templates_of(mine), templates_of(draft)),
        clashes=[
            ShownClash(name=it.name, place=list(it.place), was=it.was, mine=it.mine, theirs=it.theirs) for it in clashes
        ],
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
        origins=[*range(len(templates_of(request.draft)))],
        clashes=[],
        problems=shown(error.problems),
        file=error.problems[0].file or "",
        writable=True,
        saved=False,
        users={},
        unsupported={},
    )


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
