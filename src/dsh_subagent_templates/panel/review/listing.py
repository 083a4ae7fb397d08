"""The review list of one project. Only the pieces that a change can touch are worked out again."""

import asyncio
from pathlib import Path

from ...core.children.child import Child
from ...service.facade import Service, Update
from ..rows import GROUPS, brief, first_attempt, used
from .backlogs import backlog_of
from .desk import Desk, undoable
from .lookout import Lookout, backlog_branch, is_ready, last_handling
from .shapes import Backlog, Piece, Work

_DONE_SHOWN = 20
_BACKLOGS_SHOWN = 5
_AT_ONCE = 50
_WAITING = ("unmerged", "conflict", "merging", "left", "unreadable")
_DONE = ("merged", "discarded", "kept")


class WorkFollower:
    def __init__(self, service: Service, lookout: Lookout, desk: Desk, folder: str) -> None:
        self.changed = asyncio.Event()
        self._views, self._work, self._lookout, self._desk = service.views, service.checkouts, lookout, desk
        self._folder = Path(folder).resolve()
        self._pieces: dict[str, Piece] = {}
        """Of every isolated child of the project, oldest first."""
        self._times: dict[str, float] = {}
        """When each piece was last dealt with."""
        self._sent: dict[str, Piece] = {}
        """A piece that was listed stays so, since a page may be showing it."""
        self._stale: dict[str, None] | None = None
        """None stands for all."""
        self._order: list[str] | None = None
        self._backlogs: list[Backlog] | None = None
        self._summary: Work | None = None
        self._near: dict[Path, bool] = {}

    @property
    def is_active(self) -> bool:
        return any(piece.stoppable for piece in self._pieces.values())

    def notice(self, update: Update) -> None:
        if update.kind == "other":
            self._stale = None
        elif child := update.child or (self._views.child(update.session) if update.session else None):
            line = [id_ for id_ in child.ancestors if id_ in self._pieces] + [child.id] * bool(child.spec.isolation)
            if not line:
                return
            self._doubt(*line)
        else:
            return
        self.changed.set()

    def doubt_the_active(self) -> None:
        self._doubt(*(piece.id for piece in self._pieces.values() if piece.stoppable))

    async def update(self) -> Work | None:
        """None if the page has it all."""
        self.changed.clear()
        for count, child in enumerate(self._read_children(), 1):
            if piece := await self._piece(child):
                self._pieces[child.id] = piece
            if count % _AT_ONCE == 0:
                await asyncio.sleep(0)  # children's steps wait for this loop too
        order, news = self._listed(), {}
        for id_ in order:
            piece = self._pieces[id_]
            if piece.checkout.status in _DONE and piece is not self._sent.get(id_):
                piece = self._pieces[id_] = await self._with_undo(piece)
            if piece != self._sent.get(id_):
                news[id_] = piece
        self._sent = {id_: self._pieces[id_] for id_ in order}
        pieces = self._pieces.values()
        summary = Work(
            order=None,
            pieces={},
            backlogs=None,
            waiting=sum(piece.waits and not piece.stoppable for piece in pieces),
            ready=sum(piece.ready for piece in pieces),
            reading=sum(piece.checkout.status == "reading" and piece.id not in self._sent for piece in pieces),
        )
        backlogs = self._read_backlogs()
        if not news and (order, backlogs, summary) == (self._order, self._backlogs, self._summary):
            return None
        changes = {
            "pieces": news,
            "order": None if order == self._order else order,
            "backlogs": None if backlogs == self._backlogs else backlogs,
        }
        self._order, self._backlogs, self._summary = order, backlogs, summary
        return summary.model_copy(update=changes)

    def _doubt(self, *children: str) -> None:
        if self._stale is not None:
            self._stale.update(dict.fromkeys(children))

    def _read_children(self) -> list[Child]:
        """Those of this project of which something may have changed."""
        stale, self._stale = self._stale, {}
        if stale is None:
            found = {child.id: child for child in self._views.isolated()}
            stale = dict.fromkeys(self._pieces)
            self._leave_checkout(list(found.values()))
        else:
            found = {child.id: child for child in filter(None, map(self._views.child, stale))}
        found = {id_: child for id_, child in found.items() if not child.handed_to}
        for gone in stale.keys() - found.keys():
            self._pieces.pop(gone, None)
        return [child for child in found.values() if self._is_near(self._work.repository(child))]

    def _read_backlogs(self) -> list[Backlog]:
        ours = [it for it in reversed(self._work.backlogs()) if self._is_near(Path(it[0].top))]
        return [backlog_of(self._views, *it) for it in ours[:_BACKLOGS_SHOWN]]

    def _leave_checkout(self, children: list[Child]) -> None:
        """A session that works in a checkout belongs to the project that the checkout was made from."""
        parts = set(self._folder.parts)
        if owner := next((child for child in children if self._work.label(child) in parts), None):
            self._folder = self._work.repository(owner)

    def _is_near(self, top: Path) -> bool:
        """As `dsh-subagents diff` has it: the repository is around the folder, or below it."""
        if top not in self._near:
            self._near[top] = self._folder.is_relative_to(top) or top.is_relative_to(self._folder)
        return self._near[top]

    async def _piece(self, child: Child) -> Piece | None:
        seen, marks, before = self._views.overview(child), self._views.marks(child), self._pieces.get(child.id)
        if (checkout := self._lookout.checkout(seen, marks)) is None:
            return None
        handled, into = last_handling(marks), self._desk.into(child)
        self._times[child.id] = handled.at if handled else seen.active_at or child.created_at
        waits = checkout.status in _WAITING or (checkout.status == "reading" and bool(before and before.waits))
        revision = f"{len(marks)} {checkout.status} {checkout.snapshot} {checkout.check}"
        if before and before.revision == revision:
            task = before.task
        elif waits and handled:
            task = brief(await self._work.task(child))
        else:
            task = before.task if before else brief(self._views.history.first_prompt(first_attempt(child)))
        if before and checkout.status in (*_DONE, "reading") and not checkout.files:
            figures = {key: getattr(before.checkout, key) for key in ("branch", "files", "added", "removed")}
            checkout = checkout.model_copy(update=figures)
        return Piece(
            id=child.id,
            name=child.name,
            task=task,
            state=seen.standing,
            group=GROUPS[seen.standing],
            stoppable=not child.ended and seen.has_work,
            checkout=checkout,
            into=into.name if into else None,
            onto=backlog_branch(child),
            waits=waits,
            ready=is_ready(seen, checkout, nested=into is not None),
            used=used(seen.total),
            undo=None,
            revision=revision,
        )

    async def _with_undo(self, piece: Piece) -> Piece:
        child = self._views.child(piece.id)
        action = await self._work.last_action(child) if child else None
        return piece.model_copy(update={"undo": undoable(action) if action else None})

    def _listed(self) -> list[str]:
        rest = sorted((it for it in self._pieces.values() if not it.waits), key=lambda it: -self._times[it.id])
        latest = {it.id for it in [it for it in rest if it.checkout.status in _DONE][:_DONE_SHOWN]}
        waiting = [piece.id for piece in self._pieces.values() if piece.waits]
        return waiting + [piece.id for piece in rest if piece.id in latest or piece.id in self._sent]
