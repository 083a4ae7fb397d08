"""Shows one child's work, and merges, drops or takes back exactly what was shown."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...core.changes import Action
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.wording import check_wording, work_wording
from ...service.facade import Service
from ..refusals import coded_text
from .diffs import diff_of
from .lookout import Lookout, conflicts, has_something, is_ready
from .shapes import Done, Doubt, MergeAnswer, Refused, Review, Undoable

_IGNORED_SHOWN = 20
_DOUBTS: dict[str | None, Doubt] = {"check-failed": "failed", "check-edited": "edited", "parent-fails": "parent-fails"}


@dataclass
class Desk:
    _service: Service
    _lookout: Lookout

    async def show(self, child: Child) -> Review:
        work = self._service.checkouts
        waiting, patch = await work.with_patch(child)
        self._lookout.was_read(child)
        checked = waiting.checked
        waits = has_something(len(waiting.changes), len(waiting.ignored), self._service.views.marks(child))
        return Review(
            snapshot=waiting.snapshot,
            waits=waits,
            diff=diff_of(waiting.changes, patch),
            ignored=list(waiting.ignored[:_IGNORED_SHOWN]),
            check=work.check(child, waiting),
            edited=list(checked.edited) if checked else [],
            output=checked.output or checked.ending if checked and checked.state == "failed" else "",
            done=None if waits else await self._done(child),
        )

    async def merge(self, child: Child, snapshot: str, despite: Doubt | None, key: str) -> MergeAnswer:
        """Work that has not simply passed is merged only `despite` what is wrong with it."""
        glance = self._service.checkouts.glance(child)
        if despite is None and glance and (glance.snapshot, glance.checked) == (snapshot, "edited"):
            return MergeAnswer(asks="edited")  # the merge would run the check again to find the same
        try:
            await self._merge(child, snapshot, despite, key)
        except CallError as refusal:
            if refusal.code not in _DOUBTS:
                raise
            return MergeAnswer(asks=_DOUBTS[refusal.code])
        return MergeAnswer(asks=None)

    async def merge_all(self, snapshots: Mapping[str, str], key: str) -> list[Refused]:
        """In the given order. A refusal holds up no other."""
        views, refused = self._service.views, []
        for child in filter(None, map(views.child, snapshots)):
            try:
                seen = views.overview(child)
                checkout = self._lookout.checkout(seen, views.marks(child))
                if checkout and checkout.status == "merged":
                    continue
                if not (checkout and is_ready(seen, checkout, nested=self.into(child) is not None)):
                    raise CallError("Nothing was merged: it is no longer work that has passed.", code="changed")
                if files := await self._merge(child, snapshots[child.id], None, f"{key}/{child.id}"):
                    raise CallError("Nothing was merged: files conflict.", code="conflict", subject=", ".join(files))
            except CallError as refusal:
                refused.append(Refused(child=child.id, name=child.name, error=coded_text(refusal)))
        return refused

    async def discard(self, child: Child, snapshot: str) -> None:
        try:
            await self._service.checkouts.discard(child, snapshot=snapshot)
        except CallError:
            self._lookout.doubt(child)
            raise

    async def undo(self, child: Child, id_: str) -> None:
        action = await self._service.checkouts.last_action(child)
        if action is None or action.id != id_:
            raise CallError("Nothing was undone: that is no longer the last action on this work.", code="undone")
        await self._service.checkouts.undo(child, None, action)

    async def hand_back(self, child: Child, key: str) -> None:
        if files := conflicts(self._service.views.marks(child)):
            await self._service.mail.send(child, work_wording.hand_back(files), key=key, by_person=True)

    def into(self, child: Child) -> Child | None:
        """The child into whose checkout this one's work is merged. None if it goes to the project's files."""
        work, views = self._service.checkouts, self._service.views
        above = [it for it in filter(None, map(views.child, child.ancestors[1:])) if it.spec.isolation]
        if not above or (target := work.target(child)) is None:
            return None
        return next((it for it in above if work.label(it) in target.parts), None)

    async def _merge(self, child: Child, snapshot: str, despite: Doubt | None, key: str) -> tuple[str, ...]:
        """Returns the files that conflict."""
        work, unchecked = self._service.checkouts, despite in ("failed", "parent-fails")
        with self._lookout.merging(child):
            try:
                merge = await work.merge(
                    child, None, key=key, snapshot=snapshot, named=despite is not None, unchecked=unchecked
                )
            except CallError:
                self._lookout.doubt(child)
                raise
        if merge.status == "check-failed":
            code = "parent-fails" if merge.parent_fails else "result-fails"
            raise CallError(f"Nothing was merged: {check_wording.failed_merge(merge)}", code=code)
        return merge.files if merge.status == "conflict" else ()

    async def _done(self, child: Child) -> Done | None:
        work = self._service.checkouts
        if (action := await work.last_action(child)) is None:
            return None
        landed = await work.landed(child, action) if action.kind == "merge" else None
        diff = diff_of(landed.changes, landed.patch) if landed else None
        return Done(undo=undoable(action), diff=diff, branch=landed.branch if landed else None)


def undoable(action: Action) -> Undoable:
    return Undoable(id=action.id, kind=action.kind, at=round(action.time * 1000))
