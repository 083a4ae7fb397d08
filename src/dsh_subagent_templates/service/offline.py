"""The door to the service for commands that need no DSH. They write through the same ledger, under the same locks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from ..checkouts import Verdict
from ..core.config.models import Config, Template
from ..core.errors import CallError
from ..store import Store
from .commands.merge import Merging
from .commands.prune import Pruned, Pruning
from .commands.trial import stand_in
from .ledger import Ledger
from .processes import Processes
from .resources.checker import Checker
from .resources.checkouts import ChildCheckouts
from .resources.surroundings import Surroundings

__all__ = ["Merging", "Pruned", "check_database", "open_checkouts", "prune_runs", "reset_providers", "try_check"]


async def check_database(home: Path) -> Path:
    """Creates or migrates it, and returns its path. Raises `StoreError` if it cannot be used."""
    (await Store.open(home)).close()
    return Store.path(home)


async def prune_runs(home: Path, before: float, *, dry_run: bool = False) -> Pruned:
    """Remove the records of the runs that have been quiet since that moment, unless something would be lost."""
    if not Store.path(home).exists():
        return Pruned()
    async with _opened(home) as parts:
        return await Pruning(*parts, before, dry_run).run()


async def reset_providers(home: Path, wanted: list[str]) -> list[str]:
    """Lift the bars of these providers, or of all, and drop their readings. Returns their names."""
    if not Store.path(home).exists():
        return _chosen(wanted, [])
    async with _opened(home) as (store, ledger, _), ledger.write():
        names = _chosen(wanted, store.quotas.names())
        for name in names:
            store.quotas.reset(name)
    return names


async def try_check(home: Path, config: Config, top: Path, template: Template) -> Verdict:
    """Run the template's `verify` on the user's files as they are, in a checkout of which nothing stays."""
    async with _opened(home) as (store, ledger, _):
        checkouts = ChildCheckouts(store, ledger)
        surroundings, child = (
            Surroundings(store.home, None, checkouts),
            await stand_in(checkouts, config, top, template),
        )
        try:
            return await Checker(store, checkouts, surroundings).try_out(child)
        finally:
            await surroundings.release(child)
            await surroundings.close()


@asynccontextmanager
async def open_checkouts(home: Path) -> AsyncIterator[Merging]:
    """The work in children's checkouts. A merge that a crash cut off is settled first."""
    if not Store.path(home).exists():
        raise CallError(f"No subagent has run in {home}.")
    async with _opened(home) as (store, ledger, processes):
        checkouts = ChildCheckouts(store, ledger)
        await checkouts.checkouts.recover()
        surroundings = Surroundings(store.home, None, checkouts)
        try:
            yield Merging(store, ledger, processes, checkouts, Checker(store, checkouts, surroundings))
        finally:
            await surroundings.close()


@asynccontextmanager
async def _opened(home: Path) -> AsyncIterator[tuple[Store, Ledger, Processes]]:
    with closing(await Store.open(home)) as store:
        processes = Processes(store.leases)
        yield store, Ledger(store, processes), processes


def _chosen(wanted: list[str], known: list[str]) -> list[str]:
    if unknown := [name for name in wanted if name not in known]:
        remedy = f"Name one of {', '.join(known)}, or none for all." if known else "No provider is barred."
        raise CallError(
            f"No pool has a record of provider `{' '.join(unknown[0].split())}`, so nothing was reset. {remedy}"
        )
    return list(dict.fromkeys(wanted or known))
