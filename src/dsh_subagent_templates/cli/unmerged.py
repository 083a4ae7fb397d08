"""Finds and lists the work that isolated children have left in this repository."""

import asyncio
import shlex
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from ..checkouts import existing_branches
from ..core.changes import CheckState, Waiting
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.wording import check_wording, work_wording
from ..profile.layout import find_home
from ..service.offline import Merging, open_checkouts
from .ages import local_time
from .records.tree import Json, outcome_of
from .records.tree_text import cost
from .render.output import one_line, say, say_table, warn

_FILES_SHOWN = 10
_CHILDREN_SHOWN = 3
_SECONDS = 20


@dataclass(frozen=True)
class Piece:
    """One child's work, as the review list has it."""

    child: Child
    id: str
    task: str
    outcome: str
    check: CheckState
    cost: float | None
    waiting: Waiting | None = None
    """None if it is on the branches `kept`, or cannot be read because of `problem`."""
    kept: Sequence[str] = ()
    problem: str | None = None

    @classmethod
    async def read(cls, work: Merging, child: Child) -> Self:
        view, top = work.views.overview(child), work.repository(child)
        piece = cls(
            child, work.label(child), await work.task(child), outcome_of(view), work.check(child, None), view.total.cost
        )
        try:
            if child.spec.isolation and not _has_checkout(child):
                return replace(piece, kept=await existing_branches(top, child.spec.isolation.branches * top.is_dir()))
            waiting = await asyncio.wait_for(work.waiting(child), _SECONDS)
            return replace(piece, waiting=waiting, check=work.check(child, waiting))
        except (CallError, TimeoutError) as error:
            return replace(piece, problem=str(error) or f"Git could not list its changes within {_SECONDS} s")

    @property
    def waits(self) -> bool:
        return bool(self.kept or self.problem or (self.waiting and (self.waiting.changes or self.waiting.ignored)))

    @property
    def summary(self) -> str:
        if self.waiting is None:
            return self.problem or f"kept on {', '.join(self.kept)}"
        changes, ignored = self.waiting.changes, len(self.waiting.ignored)
        return (work_wording.totals(changes) if changes else "none") + f", {ignored:,} ignored" * bool(ignored)

    @property
    def ignored_text(self) -> str:
        paths = self.waiting.ignored if self.waiting else ()
        return f"Ignored by Git, so not merged, in {self.child.spec.root}:{listed(paths)}" if paths else ""

    @property
    def edited(self) -> Sequence[str]:
        return self.waiting.checked.edited if self.waiting and self.waiting.checked else ()

    @property
    def edited_text(self) -> str:
        return one_line(check_wording.edited(self.edited)) if self.edited else ""

    def json(self) -> Json:
        child, waiting = self.child, self.waiting
        return {
            "id": self.id,
            "name": child.name,
            "task": self.task,
            "run": child.top,
            "branch": waiting and waiting.branch,
            "outcome": self.outcome,
            "check": self.check,
            "edited": self.edited,
            "changes": waiting and [asdict(change) for change in waiting.changes],
            "cost": self.cost,
            "ignored": waiting and waiting.ignored,
            "keptOn": self.kept,
            "problem": self.problem,
        }


def find(work: Merging, name: str) -> Child:
    """An id is looked for everywhere, and a name in this repository."""
    found = [it for it in work.isolated() if work.label(it) == name] or [it for it in near(work) if it.name == name]
    match [child for child in found if _has_checkout(child)]:
        case [child]:
            return child
        case []:
            if found and (isolation := found[-1].spec.isolation):
                raise CallError(
                    one_line(f"{name} has no checkout any more. Its work is on {', '.join(isolation.branches)}: ")
                    + " use `git show` or `git cherry-pick`, or drop it with `git branch -D`."
                )
            raise CallError(
                one_line(f"no subagent named {name!r} has a checkout of this repository. `diff` alone lists them.")
            )
        case several:
            ids = ", ".join(f"{work.label(child)} ({local_time(child.created_at)})" for child in several)
            raise CallError(one_line(f"{len(several)} subagents are named {name!r}. Give one of their ids: {ids}."))


def say_list(pieces: list[Piece]) -> None:
    rows = [
        (it.id, it.child.name, it.outcome, it.check, it.summary, cost(it.cost), one_line(it.task, 50))
        for it in pieces
        if it.waits
    ]
    if rows:
        say_table(["ID", "NAME", "OUTCOME", "CHECK", "CHANGES", "COST", "TASK"], rows)
    else:
        say("No subagent has unmerged work in this repository.")
    if empty := [it.id for it in pieces if it.waiting and not it.waits]:
        warn(f"These have a checkout with nothing in it to merge: {', '.join(empty)}.")


def say_what_is_left(home: Path | None, children: Collection[str]) -> None:
    """At the end of a run: what these children changed, and the commands that deal with it."""

    async def tell() -> None:
        async with open_checkouts(find_home(home)) as work:
            if not any(map(work.is_isolated, children)):
                return
            left = [child for child in work.isolated() if child.id in children]
            if not left:
                warn("\nNo changes are left to merge.")
            elif len(left) > _CHILDREN_SHOWN:
                failed = sum(bool((it := work.views.overview(child).last) and it.check == "failed") for child in left)
                warn(f"\n{len(left):,} subagents left unmerged work." + f" {failed:,} failed the check." * bool(failed))
                _warn_commands(home, Look=["diff"], Merge=["merge", "--all"])
            else:
                for child in left:
                    _warn_piece(work, await Piece.read(work, child), home)

    if children:
        asyncio.run(tell())


def _warn_piece(work: Merging, piece: Piece, home: Path | None) -> None:
    child, changes = piece.child, piece.waiting.changes if piece.waiting else ()
    files = listed([work_wording.describe(it) for it in changes[:_FILES_SHOWN]], count=len(changes))
    state = "and did not pass its check" if piece.check == "failed" else "not merged yet"
    summary = f"changed {work_wording.totals(changes)}, {state}{files}" if changes else piece.summary
    warn("\n".join(filter(None, [f"\n{one_line(child.name)}: {summary}", piece.edited_text, piece.ignored_text])))
    if _has_checkout(child):
        namesakes = [it for it in near(work) if it.name == child.name and _has_checkout(it)]
        is_plain = len(namesakes) == 1 and child.name.isprintable() and not child.name.startswith("-")
        name = child.name if is_plain else piece.id
        merge = {} if piece.check == "failed" else {"Merge": ["merge", name]}
        _warn_commands(home, Look=["diff", name], **merge, Drop=["discard", name])


def _warn_commands(home: Path | None, **commands: list[str]) -> None:
    for purpose, words in commands.items():
        warn(f"{purpose + ':':7}dsh-subagents {shlex.join([*words, *(['--home', str(home)] if home else [])])}")


def listed(lines: Sequence[str], most: int = work_wording.FILES_SHOWN, *, count: int = 0) -> str:
    """The first of `count` lines, each indented below what goes before."""
    rest = (count or len(lines)) - len(shown := lines[:most])
    return "".join(f"\n  {one_line(line)}" for line in shown) + f"\n  and {rest:,} more" * bool(rest)


def near(work: Merging) -> list[Child]:
    return [child for child in work.isolated() if is_near(work.repository(child))]


def is_near(top: Path | str) -> bool:
    """Whether that repository is around or below the current folder."""
    return Path.cwd().is_relative_to(top) or Path(top).is_relative_to(Path.cwd())


def _has_checkout(child: Child) -> bool:
    return Path(child.spec.root).parent.exists()
