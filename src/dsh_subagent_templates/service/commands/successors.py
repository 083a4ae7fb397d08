"""Settles every later attempt of `escalate` at the call, so that a bad list is refused before anything is spent."""

import uuid
from dataclasses import dataclass, replace

from ...core.children import checks, escalation
from ...core.children.child import ID_PREFIX, Escalation, Spec, Successor
from ...core.errors import CallError
from ..resources.settings import Settings
from .order import Order
from .specs import Specs


@dataclass
class Successors:
    _settings: Settings
    _specs: Specs

    async def add_to(self, first: Spec, order: Order, ancestors: tuple[str, ...]) -> Spec:
        if not first.template.escalate:
            return first
        catalog, entry = await self._settings.catalog(order.caller.root), order.template
        if isinstance(entry, str):
            entry = checks.find_template(catalog, entry)
        later = []
        for successor in escalation.successors(entry, catalog):
            id_ = f"{ID_PREFIX}{uuid.uuid4()}"
            try:
                narrowed = escalation.within(first, successor)
                spec = await self._specs.make(id_, replace(order, template=narrowed), ancestors)
            except CallError as refusal:
                raise CallError(
                    f"Template `{first.template.id}` cannot escalate to `{successor.template.id}`, which gets its "
                    f"check and no wider rights. {refusal}"
                ) from None
            if first.outside:  # an outside agent cannot delegate
                spec = spec.model_copy(update={"deepest": len(ancestors)})
            if spec.template.pool:  # quotas will have changed by the time it starts
                spec = spec.model_copy(update={"route": None})
            later.append(Successor(id=id_, spec=spec))
        return first.model_copy(update={"escalation": Escalation(later=tuple(later))})
