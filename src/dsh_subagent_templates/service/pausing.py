"""Lets work go on that only the end or the cap of its run had stopped. Call these within a write of the ledger."""

import contextlib
from dataclasses import replace

from ..backends import ContinuableProvider, Provider
from ..core.children import lifecycle
from ..core.children.child import Child
from ..core.children.lifecycle import ChildState, Trigger
from ..core.delivery.reconcile import resume_message
from ..core.errors import CallError
from .engine import Engine


def is_paused(engine: Engine, session: str) -> bool:
    stop = engine.store.accounts.get(session).stop
    return bool(stop and stop.paused)


def resume_below(engine: Engine, parent: str) -> None:
    for id_ in engine.store.children.ids_in(parent, ChildState.STOPPED):
        resume(engine, id_)


def resume(engine: Engine, id_: str) -> None:
    """It is the same task, so no budget is renewed."""
    store, ledger = engine.store, engine.ledger
    child, account = store.children.get(id_), store.accounts.get(id_)
    if not (child and child.state is ChildState.STOPPED and (stop := account.stop) and stop.paused):
        return
    was_at_work = stop.found in lifecycle.RUNNING and account.own.steps > account.own_before_task.steps
    provider = _provider(engine, child)
    if provider is None or any(bound.spent for bound in engine.budgets.over_children(child.parent)):
        return  # a later process may have what this one lacks
    if was_at_work and not isinstance(provider, ContinuableProvider):
        keep_stopped(engine, id_, itself=True)
        return
    account.stop = None
    store.accounts.put(id_, account)
    if cursor := store.cursors.get(id_):
        cursor.fold.stopped = False  # so that what the stop put back in its inbox is sent again
        cursor.fold.skip_downtime(engine.now())
        store.cursors.put(id_, cursor)
    report = f"{id_}/stop-{account.stops}"
    store.outbox.withdraw(report)  # it is no longer true
    ledger.apply(id_, Trigger.PROMPTED)
    if was_at_work:
        ledger.post(resume_message(report, child, engine.now()))
    resume_below(engine, id_)


def keep_stopped(engine: Engine, session: str, *, itself: bool) -> None:
    """Somebody wants the session, or its children, stopped: that holds for paused ones too."""
    store = engine.store
    paused = (id_ for state in lifecycle.HALTING for id_ in store.children.ids_in(session, state))
    for id_ in [*paused, *[session] * itself]:
        account = store.accounts.get(id_)
        if account.stop and account.stop.paused:
            account.stop = replace(account.stop, paused=False)
            store.accounts.put(id_, account)


def _provider(engine: Engine, child: Child) -> Provider | None:
    with contextlib.suppress(CallError):
        return engine.settings.registry.of(child.spec.template)
    return None
