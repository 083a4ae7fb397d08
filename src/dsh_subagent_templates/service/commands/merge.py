"""Shows, merges and drops the work in children's checkouts. It needs no host, so commands use it too."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...checkouts import Checkout
from ...core import tool_names
from ...core.changes import Change, Merge
from ...core.children.child import Caller, Child
from ...core.errors import CallError, StoreError
from ...core.life import states
from ...core.life.timeline import Mark
from ...core.wording import quote
from ...store import Store
from ..ledger import Ledger
from ..processes import Processes
from ..resources.checkouts import ChildCheckouts


@dataclass
class Merging:
    _store: Store
    _ledger: Ledger
    _processes: Processes
    _checkouts: ChildCheckouts
    _current: Callable[[str], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext
    """Within this, the store has all of a session's log, and this process sends the session nothing."""

    def isolated(self) -> list[Child]:
        """Every child that has a checkout, or whose work was kept on a branch. Oldest first."""
        return [
            child
            for child in self._store.children.isolated()
            if (it := child.spec.isolation) and (it.made or it.branches or self._checkouts.checkout(child).exists)
        ]

    def is_isolated(self, id_: str) -> bool:
        return bool((child := self._store.children.get(id_)) and child.spec.isolation)

    def label(self, child: Child) -> str:
        """Tells apart children of one name. It is the name of the checkout's folder."""
        return self._checkouts.checkout(child).root.parent.name

    def repository(self, child: Child) -> Path:
        """The top of the user's files that its work is meant for in the end."""
        line = filter(None, map(self._store.children.get, (*child.ancestors, child.id)))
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

    async def merge(self, child: Child, caller: Caller | None, *, key: str | None = None) -> Merge:
        """With the rights of `caller` or, without one, of the person who asks."""
        within = None
        if caller and (caller.planning or caller.rights.sandbox == "read-only"):
            state = "in plan mode" if caller.planning else "read-only"
            raise CallError(f"Nothing was merged: a merge writes to this session's files, and it is {state}.")
        if caller and (caller.rights.sandbox == "workspace-write" or caller.rights.reviewed):
            within = Path(caller.root)
        async with self._at_rest(child) as now:
            checkout = self._checkout(now)
            merge = await checkout.merge(within=within, key=key) if checkout else Merge("nothing")
        await (
            self._mark(child, "conflict", json.dumps(merge.files))
            if merge.status == "conflict"
            else self._mark(child, "merged")
        )
        return merge

    async def discard(self, child: Child) -> None:
        """Drop the child's changes. Its next task starts from its parent's files of that time."""
        async with self._at_rest(child) as now:
            self._require_no_checkout_below(now)
            await self._checkouts.discard(now)
        await self._mark(child, "discarded")

    def _require_no_checkout_below(self, child: Child) -> None:
        below = [
            it for it in self._store.children.isolated_below(child.id) if it.spec.isolation and it.spec.isolation.made
        ]
        if below:
            raise CallError(
                f"Its own subagent {quote(below[0].name)} has a checkout too. Merge or discard that first.",
                code="checkout-below",
                subject=below[0].name,
            )

    async def tidy(self, child: Child) -> None:
        """Remove its checkout if that has nothing to merge, and no DSH has the child open."""
        if (now := self._store.children.get(child.id)) and not self._processes.lives(now.holder):
            await self._checkouts.tidy(now)

    @contextlib.asynccontextmanager
    async def _at_rest(self, child: Child) -> AsyncIterator[Child]:
        """The child as it is now. No process starts a turn in it while its files are read or written."""
        async with self._current(child.id), self._checkouts.reserved(child):
            self._require_rest(child)
            yield self._store.children.get(child.id) or child

    async def _mark(self, child: Child, kind: Literal["merged", "conflict", "discarded"], note: str = "") -> None:
        with contextlib.suppress(StoreError):  # the files have changed, and an error would deny it
            async with self._ledger.write(durable=False) as writing:
                self._store.marks.add(child.id, Mark(kind, writing.now, note))
                writing.announce(child.id)

    def _checkout(self, child: Child) -> Checkout | None:
        """None if it has none at present."""
        if child.spec.isolation is None:
            raise CallError(
                f"Subagent {quote(child.name)} is not isolated: it works in its parent's own files, "
                "so its changes are there already."
            )
        checkout = self._checkouts.checkout(child)
        return checkout if child.spec.isolation.made or checkout.exists else None

    def _require_rest(self, child: Child) -> None:
        """A child whose process died is on record as working, but does not count."""
        for it in filter(None, (self._store.children.get(child.id), *self._store.children.unfinished_below(child.id))):
            if it.state in states.BUSY and self._processes.runs(it):
                raise CallError(
                    f"Nothing was done: subagent {quote(it.name)} still works. "
                    f"Wait for its result, or stop it with {tool_names.INTERRUPT}.",
                    code="still-works",
                    subject=it.name,
                )
