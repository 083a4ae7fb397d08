"""Stands in for a subagent, so that a check can be tried exactly as that subagent's would run."""

import uuid
from pathlib import Path

from ...core.children.child import ID_PREFIX, Child, Rights, Spec
from ...core.config.models import Config, Template
from ...core.life.states import SessionState
from ..resources import hiding
from ..resources.checkouts import ChildCheckouts


async def stand_in(checkouts: ChildCheckouts, config: Config, top: Path, template: Template) -> Child:
    """A child that is never recorded or started. It only lends the check its template and its rights."""
    await checkouts.checkouts.origin_of(top)  # raises if no checkout can be made
    spec = Spec(template=template, root=str(top), cwd=str(top), rights=Rights(sandbox="workspace-write"))
    spec = await hiding.settle(spec, None, str(top), config, checkouts.checkouts)
    return Child(f"{ID_PREFIX}{uuid.uuid4()}", ("",), template.name, spec, SessionState.IDLE, 0)
