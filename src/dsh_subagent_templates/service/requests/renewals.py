"""Before the first request of a task, brings a child's checkout or the baseline of its check up to date."""

from dataclasses import dataclass

from ...checkouts import CheckoutError
from ...core.children.child import Child
from ...core.children.isolation import StartFrom
from ...core.life import states
from ...core.log.events import PERSON_SOURCE
from ...core.wording import check_wording, renewal_wording
from ...host.protocol import NextStep
from ...store import Store
from ..resources import hiding
from ..resources.checker import Checker
from ..resources.checkouts import ChildCheckouts


@dataclass
class Renewals:
    _store: Store
    _checkouts: ChildCheckouts
    _checker: Checker

    async def before_step(self, step: NextStep) -> str | None:
        """Returns what the child is to be told about its files, if anything."""
        child = self._store.children.get(step.id) if step.number == 1 else None
        if not (child and (child.spec.isolation or child.spec.template.verify) and self._begins_task(child, step)):
            return None
        await self._checker.begin_task(child)
        if not ((isolation := child.spec.isolation) and isolation.made):
            return None
        last = (record := self._checkouts.checkout(child).record) and record.last_check
        refused = check_wording.failed_in_combination(last) if last and last.at_merge and last.state == "failed" else ""
        renewed = await self._renew(child, isolation.start_from, step)
        if now := await hiding.settle_again(child.spec):
            await self._checkouts.note_hiding(child, now)
        return "\n".join(filter(None, [renewed, refused])) or None

    async def _renew(self, child: Child, start: StartFrom | None, step: NextStep) -> str | None:
        checkout = self._checkouts.checkout(child)
        try:
            async with self._checkouts.reserved(child):
                if any(claimed.id == f"{child.id}/prompt" for claimed in step.claimed):  # the checkout is new
                    conflicts = await checkout.conflicts() if start else ()
                    return renewal_wording.conflicts(conflicts).strip() if conflicts else None
                if start and not start.as_own:
                    renewal = await checkout.adopt(self._checkouts.checkouts.of(start.child), as_own=False)
                else:
                    renewal = await checkout.refresh()
        except CheckoutError as error:
            return renewal_wording.stale(str(error))
        return renewal_wording.renewed(renewal, start) if renewal.files or renewal.conflicts else None

    def _begins_task(self, child: Child, step: NextStep) -> bool:
        """Helpers that still work in the child's files must not have them changed."""
        tasks = {message.id for message in self._store.outbox.undelivered(child.id) if message.begins_task}
        begins = any(claimed.kind == PERSON_SOURCE or claimed.id in tasks for claimed in step.claimed)
        return begins and not self._store.children.any_below(child.id, states.BUSY)
