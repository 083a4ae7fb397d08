"""Changes to a home's records that commands make while no DSH need be running."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from ..core.errors import CallError
from ..store import Store
from .pruning import Pruned, Pruning
from .reconciler.isolating import Isolating
from .views import Views
from .work import Work

__all__ = ["Pruned", "Work", "check_database", "open_work", "prune_runs", "reset_providers"]


async def check_database(home: Path) -> Path:
    """Creates or migrates it, and returns its path. Raises `StoreError` if it cannot be used."""
    (await Store.open(home)).close()
    return Store.path(home)


async def prune_runs(home: Path, before: float, *, dry_run: bool = False) -> Pruned:
    """Remove the records of the runs that have been quiet since that moment, unless something would be lost."""
    if not Store.path(home).exists():
        return Pruned()
    with closing(await Store.open(home)) as store:
        return await Pruning(store, before, dry_run).run()


async def reset_providers(home: Path, wanted: list[str]) -> list[str]:
    """Lift the bars of these providers, or of all, and drop their readings. Returns their names."""
    if not Store.path(home).exists():
        return _chosen(wanted, [])
    with closing(await Store.open(home)) as store:
        async with store.write():
            names = _chosen(wanted, store.quotas.names())
            for name in names:
                store.quotas.reset(name)
    return names


@asynccontextmanager
async def open_work(home: Path) -> AsyncIterator[Work]:
    """The work in children's checkouts. A merge that a crash cut off is settled first."""
    if not Store.path(home).exists():
        raise CallError(f"No subagent has run in {home}.")
    with closing(await Store.open(home)) as store:
        isolating = Isolating(home, store)
        await isolating.checkouts.recover()
        yield Work(store, Views(store), isolating)


def _chosen(wanted: list[str], known: list[str]) -> list[str]:
    if unknown := [name for name in wanted if name not in known]:
        remedy = f"Name one of {', '.join(known)}, or none for all." if known else "No provider is barred."
        raise CallError(
            f"No pool has a record of provider `{' '.join(unknown[0].split())}`, so nothing was reset. {remedy}"
        )
    return list(dict.fromkeys(wanted or known))
