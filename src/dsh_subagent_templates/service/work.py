"""Shows, merges and drops the work in children's checkouts. It needs no host, so commands use it too."""

import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

from ..checkouts import Checkout
from ..core import tool_names
from ..core.changes import Change, Merge
from ..core.children import lifecycle
from ..core.children.child import Caller, Child
from ..core.children.marks import Mark
from ..core.delivery.wording import quote
from ..core.errors import CallError, StoreError
from ..store import Store
from .reconciler.isolating import Isolating
from .views import Views


@dataclass
class Work:
    _store: Store
    _views: Views
    _isolating: Isolating

    def isolated(self) -> list[Child]:
        """Every child that has a checkout, or whose work was kept on a branch. Oldest first."""
        return [
            child
            for child in self._store.children.isolated()
            if (it := child.spec.isolation) and (it.made or it.branches or self._isolating.checkout(child).exists)
        ]

    def is_isolated(self, id_: str) -> bool:
        return bool((child := self._views.child(id_)) and child.spec.isolation)

    def label(self, child: Child) -> str:
        """Tells apart children of one name. It is the name of the checkout's folder."""
        return self._isolating.checkout(child).root.parent.name

    def repository(self, child: Child) -> Path:
        """The top of the user's files that its work is meant for in the end."""
        line = filter(None, map(self._views.child, (*child.ancestors, child.id)))
        return Path(next(it.spec.isolation.top for it in line if it.spec.isolation))

    async def changes(self, child: Child) -> list[Change]:
        checkout = self._checkout(child)
        return await checkout.changes() if checkout else []

    async def diff(self, child: Child, *, binary: bool = False) -> bytes:
        checkout = self._checkout(child)
        return await checkout.diff(binary=binary) if checkout else b""

    async def review(self, child: Child) -> tuple[list[Change], bytes]:
        checkout = self._checkout(child)
        return await checkout.review() if checkout else ([], b"")

    async def merge(self, child: Child, caller: Caller | None, key: str | None = None) -> Merge:
        """With the rights of `caller` or, without one, of the person who asks."""
        checkout, within = self._checkout(child), None
        if caller and (caller.planning or caller.rights.sandbox == "read-only"):
            state = "in plan mode" if caller.planning else "read-only"
            raise CallError(f"Nothing was merged: a merge writes to this session's files, and it is {state}.")
        if caller and (caller.rights.sandbox == "workspace-write" or caller.rights.reviewed):
            within = Path(caller.root)
        self._require_rest(child)
        merge = await checkout.merge(within=within, key=key) if checkout else Merge("nothing")
        now = time.time()
        conflict = merge.status == "conflict"
        await self._mark(child, Mark("conflict", now, json.dumps(merge.files)) if conflict else Mark("merged", now))
        return merge

    async def discard(self, child: Child) -> None:
        self._require_rest(child)
        below = [
            it for it in self._store.children.isolated_below(child.id) if it.spec.isolation and it.spec.isolation.made
        ]
        if below:
            raise CallError(
                f"Its own subagent {quote(below[0].name)} has a checkout too. Merge or discard that first.",
                code="checkout-below",
                subject=below[0].name,
            )
        await self._isolating.discard(child)
        await self._mark(child, Mark("discarded", time.time()))

    async def tidy(self, child: Child) -> None:
        """Remove its checkout if that has nothing to merge, and no DSH has the child open."""
        if (now := self._views.child(child.id)) and not self._store.leases.lives(now.holder):
            await self._isolating.tidy(now)

    async def _mark(self, child: Child, mark: Mark) -> None:
        with contextlib.suppress(StoreError):  # the files have changed, and an error would deny it
            async with self._store.write(durable=False):
                self._store.marks.add(child.id, mark)

    def _checkout(self, child: Child) -> Checkout | None:
        """None if it has none at present."""
        if child.spec.isolation is None:
            raise CallError(
                f"Subagent {quote(child.name)} is not isolated: it works in its parent's own files, "
                "so its changes are there already."
            )
        checkout = self._isolating.checkout(child)
        return checkout if child.spec.isolation.made or checkout.exists else None

    def _require_rest(self, child: Child) -> None:
        """One whose process died is on record as working, and is not."""
        for it in filter(None, (self._views.child(child.id), *self._store.children.unfinished_below(child.id))):
            if it.state in lifecycle.BUSY and self._store.leases.lives(it.holder):
                raise CallError(
                    f"Nothing was done: subagent {quote(it.name)} still works. "
                    f"Wait for its result, or stop it with {tool_names.INTERRUPT}.",
                    code="still-works",
                    subject=it.name,
                )
