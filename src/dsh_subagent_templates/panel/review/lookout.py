"""Knows where each isolated child's work stands. It answers at once, and has Git read what may be out of date."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import get_args

from ...core.changes import Glance, Waiting
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.life.timeline import Handling, Mark, last_about_files
from ...host.rpc import log_failure
from ...service.facade import Service
from ...service.views import ChildView
from ..shapes import Checkout

_HANDLINGS = get_args(Handling)
_READ_SECONDS = 20
_UNSAVED_SECONDS = 60
_NOTHING = Checkout(status="open", files=0, added=0, removed=0, check="none", snapshot="", branch=None, names=[])


class Lookout:
    def __init__(self, service: Service, announce: Callable[[str], None]) -> None:
        self._views, self._work, self._announce = service.views, service.checkouts, announce
        self._merging: list[str] = []
        self._due: dict[str, Child] = {}
        self._reader: asyncio.Task[None] | None = None
        self._unsaved: dict[str, tuple[float, Glance | str]] = {}
        """Readings that failed, or that a full disk could not keep. Without these, each would be repeated at once."""

    def checkout(self, seen: ChildView, marks: Sequence[Mark]) -> Checkout | None:
        """None if the child is not isolated."""
        if not (isolation := seen.child.spec.isolation):
            return None
        handled = last_handling(marks)
        glance = self._work.glance(seen.child)
        if isolation.made or glance:
            news = self._of_files(seen, marks, glance)
        elif isolation.left:
            news = {"status": "left", "names": [isolation.left]}
        elif isolation.branches:
            news = {"status": "kept", "names": list(isolation.branches)}
        elif handled and handled.kind in ("merged", "discarded") and not seen.has_work:
            news = {"status": handled.kind}
        else:
            news = {"status": "removed" if seen.child.deleted else "open"}
        return _NOTHING.model_copy(update=news)

    @contextlib.contextmanager
    def merging(self, child: Child) -> Iterator[None]:
        """Within this, the child's row says so. A merge can take as long as its check."""
        self._merging.append(child.id)
        self._announce(child.id)
        try:
            yield
        finally:
            self._merging.remove(child.id)
            self._announce(child.id)

    def was_read(self, child: Child) -> None:
        """Somebody has just had the checkout read, which may have shown an edit that we knew nothing of."""
        self._unsaved.pop(child.id, None)
        self._announce(child.id)

    def doubt(self, child: Child) -> None:
        self._due[child.id] = child
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._read_all())

    def _of_files(self, seen: ChildView, marks: Sequence[Mark], glance: Glance | None) -> dict[str, object]:
        child, handled = seen.child, last_handling(marks)
        changed_at = self._changed_at(seen, handled)
        if not (glance and glance.at >= changed_at):
            at, unsaved = self._unsaved.get(child.id, (0, ""))
            if at >= max(changed_at, time.time() - _UNSAVED_SECONDS) and not seen.has_work:
                if isinstance(unsaved, str):
                    return {"status": "unreadable", "names": [unsaved]}
                glance, changed_at = unsaved, 0
        is_fresh = glance is not None and glance.at >= changed_at and not seen.has_work
        news: dict[str, object] = {"check": self._work.check(child, None)}
        if glance:
            news |= {key: getattr(glance, key) for key in ("files", "added", "removed", "branch")}
        if glance and is_fresh:
            news |= {"snapshot": glance.snapshot, "check": glance.checked or news["check"]}
        waits = glance is not None and has_something(glance.files, glance.ignored, marks)
        if child.id in self._merging:
            return news | {"status": "merging"}
        if seen.has_work:
            return news | {"status": "unmerged" if waits else "open"}
        if not is_fresh:
            self.doubt(child)
            return news | {"status": "reading"}
        if waits:
            files = conflicts(marks)
            return news | {"status": "conflict" if files else "unmerged", "names": files}
        return news | {"status": "merged" if handled and handled.kind == "merged" else "open"}

    def _changed_at(self, seen: ChildView, handled: Mark | None) -> float:
        """The last moment at which the child, a merge, or anything below the child may have written its files."""
        below = (mark.at for it in self._views.history.tree(seen.child.id) for mark in self._views.marks(it))
        return min(max(seen.active_at or 0, handled.at if handled else 0, *below), time.time())

    async def _read_all(self) -> None:
        """One at a time, so that hundreds of old checkouts do not take the machine."""
        while self._due:
            child, began = next(iter(self._due.values())), time.time()
            found: Glance | str
            try:
                found = Glance.of(await self._read(child), began)
            except (CallError, TimeoutError) as error:
                found = str(error) or f"Git could not list its changes within {_READ_SECONDS} s."
            except Exception as error:
                log_failure(f"reading the checkout of {child.id}", error)
                found = repr(error)
            del self._due[child.id]
            if isinstance(found, str) or not (kept := self._work.glance(child)) or kept.at < began:
                self._unsaved[child.id] = (began, found)
            self._announce(child.id)

    async def _read(self, child: Child) -> Waiting:
        return await asyncio.wait_for(self._work.waiting(self._views.child(child.id) or child), _READ_SECONDS)


def has_something(files: int, ignored: int, marks: Sequence[Mark]) -> bool:
    """Whether there is anything to review. Ignored files count only if they are all of the child's work."""
    handled = last_handling(marks)
    return bool(files or (ignored and not (handled and handled.kind == "merged")))


def last_handling(marks: Sequence[Mark]) -> Mark | None:
    return next((mark for mark in reversed(marks) if mark.kind in _HANDLINGS), None)


def conflicts(marks: Sequence[Mark]) -> list[str]:
    """Those of a merge after which the child has not worked."""
    mark = last_about_files(marks)
    return list(json.loads(mark.note)) if mark and mark.kind == "conflict" else []


def backlog_branch(child: Child) -> str | None:
    terms = child.spec.isolation.terms if child.spec.isolation else None
    return terms.branch if terms else None


def is_ready(seen: ChildView, checkout: Checkout, *, nested: bool) -> bool:
    """Whether "Merge all that passed" takes the work. It takes none that goes elsewhere than to the project's files."""
    if nested or backlog_branch(seen.child) or not (seen.last and seen.last.outcome == "completed"):
        return False
    return (checkout.status, checkout.check) == ("unmerged", "passed") and checkout.files > 0
