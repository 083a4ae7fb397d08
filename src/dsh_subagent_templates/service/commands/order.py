"""One call for a new child."""

import hashlib
import json
from dataclasses import dataclass

from ...core.children.child import Caller
from ...core.children.isolation import Terms
from ...core.config.catalog import Entry


@dataclass(frozen=True, kw_only=True)
class Order:
    caller: Caller
    name: str
    template: str | Entry
    prompt: str
    key: str
    """The same key gives the same child."""
    cwd: str | None = None
    """Relative to the caller's."""
    start_from: str | None = None
    """The name of a sibling, whose unmerged work the child starts with."""
    terms: Terms | None = None
    """With these the child is isolated, whatever its template says."""
    foreground: bool = False
    """Its first result is kept for this call."""
    by_person: bool = False
    from_registry: bool = False
    max_depth: int | None = None
    """How many further levels it may delegate, within `maxDepth`."""
    repeatable: bool = False
    """A child of this name that was ordered in the same way is returned, instead of refusing the name."""
    continues: bool = False
    """`onRestart` is `continue`, unless its template says otherwise or its backend cannot."""
    unwatched: bool = False
    """Its parent is code, so neither a person nor a model would act on a stall."""
    paced: bool = False
    """Its caller bounds its own queue, so it waits for a slot whatever `whenFull` says."""

    @property
    def digest(self) -> str:
        facts = [self.prompt, self.cwd, *filter(None, [self.start_from])]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
