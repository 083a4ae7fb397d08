"""Puts a child's work on a branch as one commit, which has passed the check exactly as it stands."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...checkouts import Checkout, Proposal
from ...core.changes import CheckResult, CheckState, Merge
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.wording import check_wording, quote
from ..resources.checker import Checker
from .branch_queue import Overtaken, Place

CHECKS = 3
KEEPS_CHANGING = (
    f"Nothing was merged: the files changed during each of {CHECKS} checks of the result. "
    "Try again when nobody is editing them."
)


@dataclass
class Landing:
    """One merge onto a branch. The child is held only while its files are read or written."""

    child: Child
    checkout: Checkout
    checker: Checker
    at_rest: Callable[[], contextlib.AbstractAsyncContextManager[object]]
    branch: str
    message: str
    key: str | None
    takes: tuple[CheckState, ...]
    """What the check must say of the commit. Empty if it needs no check."""
    snapshot: str | None
    marks_conflicts: bool
    """A conflict puts the branch's files in the child's checkout, as a failure in combination does."""

    async def run(self, place: Place) -> Merge:
        seen = set[str]()
        while True:
            onto = await place.base()
            async with self.at_rest():
                if repeated := await self.checkout.repeated_merge(self.key):
                    place.promise(onto)
                    return repeated
                proposal = await self.checkout.propose(self.branch, self.message, onto=onto, snapshot=self.snapshot)
            if len(seen := seen | {proposal.work.snapshot}) > CHECKS:
                raise CallError(KEEPS_CHANGING)
            with contextlib.suppress(Overtaken):
                if merge := await self._settle(place, proposal):
                    return replace(merge, branch=self.branch)
                place.start_over()

    async def _settle(self, place: Place, proposal: Proposal) -> Merge | None:
        """None if the branch or the work has changed since the proposal was made."""
        checked = proposal.checked
        if self.takes:
            refuse_failed(self.child, self.checkout.label, proposal.own_check)
            self._refuse_edited(proposal.own_check)
        if self.takes and proposal.files and not (checked and checked.state != "failed"):
            place.promise(proposal.commit)
            checked = await place.unless_overtaken(self.checker.of_landing(self.child, proposal.files))
        passes = not (self.takes and checked) or checked.state in self.takes
        place.promise(proposal.commit if passes and proposal.commit else proposal.parent)
        # Until then a conflict or a failure may be with work that never lands.
        await place.until_first()
        async with self.at_rest():
            if passes and proposal.result.status != "conflict":
                return await self.checkout.land(proposal, key=self.key, checked=checked if self.takes else None)
            if not await self.checkout.still_holds(proposal):
                return None
            return await self._turn_down(proposal, None if passes else checked)

    async def _turn_down(self, proposal: Proposal, checked: CheckResult | None) -> Merge | None:
        if checked and checked.mendable and proposal.files:
            await proposal.files.note(checked)
        self._refuse_edited(checked)
        if checked.mendable if checked else self.marks_conflicts:
            conflicts = await self.checkout.hand_back(proposal)
            if not (checked or conflicts):  # the user's attributes, such as `merge=union`, have settled it
                self.snapshot = None
                return None
        if checked:
            return Merge("check-failed", output=checked.output or checked.ending, parent_fails=not checked.mendable)
        return proposal.result

    def _refuse_edited(self, checked: CheckResult | None) -> None:
        if checked and checked.edited and "edited" not in self.takes:
            raise edited_refusal(checked)


def edited_refusal(checked: CheckResult) -> CallError:
    said = check_wording.edited(checked.edited)
    return CallError(f"Nothing was merged. {said} Merge it by its name.", code="check-edited", subject=said)


def refuse_failed(child: Child, label: str, checked: CheckResult | None) -> None:
    """`checked` is what the check found in the child's own changes."""
    if checked and checked.state == "failed":
        raise CallError(
            f"Nothing was merged: the work of {quote(child.name)} did not pass its check. Have it mend "
            f"that. A person can take it as it is, with `dsh-subagents merge {label} --force`.",
            code="check-failed",
            subject=label,
        )
