"""The attempts at a child's work, as the other tables show them."""

from ..core.children.child import Child
from ..core.life.accounts import SteadyClock
from ..core.life.reports import Attempt, Report
from .database import Store


def read_attempts(store: Store, child: Child, last: Report | None, clock: SteadyClock) -> tuple[Attempt, ...]:
    """Oldest first, and the child's own at the end. `last` is how that has ended, if it has."""
    earlier = filter(None, map(store.children.get, child.spec.earlier_attempts))
    endings = [*((it, store.tasks.last_report(it.id, 0)) for it in earlier), (child, last)]
    return tuple(_attempt(store, it, report, clock) for it, report in endings)


def _attempt(store: Store, child: Child, report: Report | None, clock: SteadyClock) -> Attempt:
    account = store.accounts.get(child.id)
    spent = account.own + account.below
    return Attempt(
        template=child.spec.template.id,
        outcome=report.outcome if report else None,
        cause=report.cause if report else None,
        usage=spent.tokens,
        cost=spent.cost,
        seconds=round(max(account.watch.read(clock) - account.earlier_seconds, 0), 1),
        session=child.id,
    )
