"""Gives children their private checkouts, and takes them away again. It needs no host, so commands use it too."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from ...checkouts import Checkout, CheckoutError, Checkouts
from ...core.changes import Action, Undo
from ...core.children.child import Child
from ...core.children.hiding import Hiding
from ...core.children.run_ids import is_named
from ...core.life import states
from ...core.life.states import SessionState
from ...host.rpc import log_failure
from ...store import Store
from ..ledger import Ledger

_REPORT_SECONDS = 20
"""A stop waits for the report, so a checkout that is slow to read must not hold that up for long."""


class ChildCheckouts:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self.checkouts = Checkouts.in_home(store.home)
        self._store, self._ledger = store, ledger

    def checkout(self, child: Child) -> Checkout:
        return self.checkouts.of(child.id)

    def is_private(self, child: Child) -> bool:
        """Whether it works in a checkout: its own, or that of a child above it."""
        return child.spec.root.startswith(f"{self.checkouts.folder}/")

    def is_ready(self, child: Child) -> bool:
        owner = self._owner(child)
        return not (owner and owner.spec.isolation) or (owner.spec.isolation.made and Path(child.spec.root).is_dir())

    @contextlib.asynccontextmanager
    async def reserved(self, child: Child) -> AsyncIterator[None]:
        """Keeps every process of this home from starting a request in the child's checkout."""
        async with self._store.leases.reserve(child.id):
            yield

    async def until_free(self, child: Child) -> None:
        """Wait for a merge or a discard that is under way in the checkout that the child works in."""
        if owner := self._owner(child):
            async with self.reserved(owner):
                pass

    async def acquire(self, child: Child) -> None:
        await self.until_free(child)
        owner = self._owner(child)
        if not (owner and (isolation := owner.spec.isolation)) or self.is_ready(child):
            return
        checkout = self.checkout(owner)
        if isolation.made or owner.deleted:
            checkout.require()
        else:
            self._store.spare_room.set_aside()
            await checkout.create(Path(isolation.source), isolation.terms.start if isolation.terms else None)
            if start := isolation.start_from:
                await checkout.adopt(self.checkouts.of(start.child), as_own=start.as_own)
            await self._note(owner, made=True)

    async def release(self, child: Child) -> None:
        """For a deleted child. If its work cannot be kept on a branch, the checkout stays."""
        if child.spec.isolation:
            try:
                async with self.reserved(child):
                    await self._remove(child)
            except CheckoutError as error:
                await self._note(child, left=str(error))

    async def discard(self, child: Child) -> None:
        """Drop its work. If it is spoken to again, it starts from its parent's files of that time."""
        await self._note(child, made=False, left=None, start_from=None)
        await self.checkout(child).discard()

    async def undo(self, child: Child, action: Action | None, within: Path | None, *, force: bool) -> Undo:
        """Take back that action, or the child's last. Afterwards it has a checkout, even if it was deleted."""
        undo = partial(self.checkouts.undo, action) if action else self.checkout(child).undo
        undone = await undo(within=within, force=force)
        await self._note(child, made=True, branches=(), left=None)
        return undone

    async def tidy_below(self, session: str) -> None:
        for child in sorted(self._store.children.with_checkout(session), key=lambda it: -it.depth):
            await self.tidy(child)

    async def tidy(self, child: Child) -> None:
        """For a child whose run is over: a checkout with nothing to merge is of no more use."""
        async with self.reserved(child):
            try:
                if (now := self._store.children.get(child.id)) and await self._is_spent(now):
                    await self._remove(now)
            except CheckoutError as error:
                log_failure(f"the checkout of {child.id} stays", error)

    async def _is_spent(self, child: Child) -> bool:
        if not (child.spec.isolation and child.spec.isolation.made) or child.state in states.ACTIVE:
            return False
        if child.state is SessionState.PAUSED and is_named(child.top):
            return False  # it goes on there, with the files that Git ignores too
        below = self._store.children.below(child.id)
        if any(it.state in states.ACTIVE or (it.spec.isolation and it.spec.isolation.made) for it in below):
            return False
        waiting = await (checkout := self.checkout(child)).waiting()
        # Ignored files that are all of a child's work wait for review like changes.
        merged = any(action.kind == "merge" for action in await checkout.actions())
        return not waiting.changes and (merged or not waiting.ignored)

    async def for_report(self, child: Child) -> dict[str, object]:
        """The fields of a `Report` about its changes."""
        if not (child.spec.isolation and child.spec.isolation.made) or child.deleted:
            return {}
        try:
            async with asyncio.timeout(_REPORT_SECONDS):
                waiting = await self.checkout(child).waiting()
            stale = {"stale": True} if child.spec.template.verify and not waiting.checked else {}
            return {"changes": waiting.changes, "ignored": waiting.ignored, **stale}
        except (CheckoutError, TimeoutError) as error:
            problem = str(error) or f"Git could not list its changes within {_REPORT_SECONDS} s."
            return {"changes_problem": problem, "stale": bool(child.spec.template.verify)}

    async def recover(self) -> None:
        try:
            await self.checkouts.recover()
        except CheckoutError as error:
            log_failure("recovering merges", error)

    async def _remove(self, child: Child) -> None:
        checkout = self.checkout(child)
        await self._note(child, made=False)
        if self._store.children.is_in_failed_attempt(child) or self._store.children.is_in_trial(child):
            await checkout.abandon()
        elif branches := await checkout.keep(child.name):
            await self._note(child, branches=branches)
        await checkout.discard()

    def _owner(self, child: Child) -> Child | None:
        if not self.is_private(child):
            return None
        line = filter(None, map(self._store.children.get, (child.id, *reversed(child.ancestors))))
        return next((it for it in line if it.spec.isolation), None)

    async def note_hiding(self, child: Child, hiding: Hiding) -> None:
        """Its checkout may have got a copy of a hidden file."""
        async with self._ledger.write():
            if now := self._store.children.get(child.id):
                self._store.children.set_spec(child.id, now.spec.model_copy(update={"hiding": hiding}))

    async def _note(self, child: Child, **changes: object) -> None:
        async with self._ledger.write():
            if (now := self._store.children.get(child.id)) and now.spec.isolation:
                isolation = now.spec.isolation.model_copy(update=changes)
                self._store.children.set_spec(child.id, now.spec.model_copy(update={"isolation": isolation}))
