"""Carries out `merge` and `undo`, and says what came of them."""

from collections.abc import Sequence

import typer

from ..core.changes import Action
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.wording import check_wording
from ..service.offline import Merging
from . import unmerged
from .ages import local_time
from .render.output import one_line, say, say_table, warn
from .render.problems import counted


async def merge(work: Merging, names: list[str] | None, *, commit: bool, branch: str | None, force: bool) -> None:
    """With no names, all that is ready. A refusal holds up no other, and makes the status 1."""
    named = {child.id: child for child in (unmerged.find(work, name) for name in names or ())}
    children, refused = list(named.values()) or await _ready(work), 0
    for child in children:
        who = "" if names and len(children) == 1 else f"{one_line(child.name)}: "
        try:
            target, result = (
                work.target(child),
                await work.merge(child, None, commit=commit, branch=branch, force=force, named=bool(names)),
            )
            if result.status == "check-failed":
                raise CallError(f"nothing was merged: {check_wording.failed_merge(result)}")
            if result.status == "conflict":
                raise CallError(
                    f"nothing was merged, because these files conflict:{unmerged.listed(result.files)}\n"
                    f"The conflicts are marked in {child.spec.root}, or listed in MERGE_CONFLICTS.txt there.\n"
                    "Resolve them in that folder, or have the subagent do it, and merge again."
                )
        except CallError as refusal:
            warn(f"error: {who}{refusal}")
            refused += 1
            continue
        place = f"Put on the branch {result.branch}" if result.branch else f"Merged into {target}"
        made = f"Committed as {result.commit[:12]}" if result.commit else "Nothing was committed"
        nothing = f"It has no changes that {'the branch lacks' if result.branch else 'your files lack'}."
        say(who + (f"{place}. {made}.{unmerged.listed(result.files)}" if result.status == "merged" else nothing))
        for line in check_wording.after_merge(result):
            say(one_line(line))
        await work.tidy(child)
    if len(children) > 1:
        say(f"Merged the work of {len(children) - refused} of {counted(len(children), 'subagent')}.")
    if refused:
        raise typer.Exit(1)


async def _ready(work: Merging) -> list[Child]:
    """What `--all` takes. The rest is listed."""
    pieces = [await unmerged.Piece.read(work, child) for child in unmerged.near(work)]
    ready = []
    for piece in (it for it in pieces if it.waits and not it.kept):
        if piece.check == "failed":
            reason = "it did not pass its check"
        elif piece.outcome != "completed":
            reason = f"its task did not complete ({piece.outcome})"
        elif piece.check == "stale":
            reason = "it was not checked as it is. Merging it by its name checks it"
        elif piece.check == "edited":
            reason = "it passes only with its own edits to the tests. Read them, and merge it by its name"
        elif work.target(piece.child) != work.repository(piece.child):
            reason = "it goes into another subagent's checkout"
        elif piece.waiting and not piece.waiting.changes:
            reason = "it has only files that Git ignores"
        else:
            ready.append(piece.child)
            continue
        say(one_line(f"Left {piece.child.name} ({piece.id}): {reason}."))
    if not ready:
        say("No work in this repository is ready to merge.")
    return ready


async def undo(work: Merging, name: str | None, force: bool) -> None:
    if not (actions := await _actions(work, name)):
        of = "in this repository" if name is None else f"of {name!r}"
        raise CallError(one_line(f"no merge or discard {of} can be undone. `undo --list` shows those that can."))
    action, child = actions[0]
    undone = await work.undo(child, None, action, force=force)
    said = f"Undid the {action.kind} of {child.name}. Its work waits again: dsh-subagents diff {action.label}"
    say(one_line(said) + unmerged.listed(undone.files))
    if undone.conflicts:
        both = "between markers or in a `.before-merge` file beside them"
        warn(f"Choose between two versions of these, {both}:{unmerged.listed(undone.conflicts, len(undone.conflicts))}")


async def say_actions(work: Merging, name: str | None) -> None:
    if rows := [(it.id, it.kind, child.name, local_time(it.time)) for it, child in await _actions(work, name)]:
        say_table(["ID", "ACTION", "NAME", "TIME"], rows)
    else:
        say("There is nothing to undo.")


async def _actions(work: Merging, name: str | None) -> Sequence[tuple[Action, Child]]:
    """An id is looked for everywhere, and a name in this repository."""
    actions = await work.actions()
    return [(it, child) for it, child in actions if name in (it.id, it.label)] or [
        (it, child) for it, child in actions if name in (None, child.name) and unmerged.is_near(it.top)
    ]
