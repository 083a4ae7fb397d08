"""Finds and lists the work that isolated children have left in this repository."""

import asyncio
import shlex
import time
from collections.abc import Collection
from pathlib import Path

from ..checkouts import existing_branches
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.wording import work_wording
from ..profile.layout import find_home
from ..service.offline import Merging, open_checkouts
from .render.output import one_line, say, say_table, warn

_FILES_SHOWN = 10
_SECONDS = 20


def find(work: Merging, name: str, cwd: Path) -> Child:
    """An id is looked for everywhere, and a name in the repository around or below `cwd`."""
    everyone = work.isolated()
    found = [it for it in everyone if work.label(it) == name] or [it for it in _near(work, cwd) if it.name == name]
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
            ids = ", ".join(f"{work.label(child)} ({_started(child)})" for child in several)
            raise CallError(one_line(f"{len(several)} subagents are named {name!r}. Give one of their ids: {ids}."))


async def say_list(work: Merging, cwd: Path) -> None:
    rows = [(work.label(it), it.name, _started(it), await _summary(work, it)) for it in _near(work, cwd)]
    if rows := [row for row in rows if row[-1]]:
        say_table(["ID", "NAME", "STARTED", "CHANGES"], rows)
    else:
        say("No subagent has unmerged work in this repository.")


def say_what_is_left(home: Path | None, children: Collection[str]) -> None:
    """At the end of a run: what these children changed, and the commands that deal with it."""

    async def tell() -> None:
        async with open_checkouts(find_home(home)) as work:
            if not any(map(work.is_isolated, children)):
                return
            left = [child for child in work.isolated() if child.id in children]
            if not left:
                warn("\nNo changes are left to merge.")
            for child in left:
                warn(f"\n{one_line(child.name)}: {await _summary(work, child, listing=True)}")
                if _has_checkout(child):
                    _warn_commands(work, child, home)

    if children:
        asyncio.run(tell())


def _warn_commands(work: Merging, child: Child, home: Path | None) -> None:
    namesakes = [it for it in _near(work, Path.cwd()) if it.name == child.name and _has_checkout(it)]
    is_plain = len(namesakes) == 1 and child.name.isprintable() and not child.name.startswith("-")
    words = shlex.join([child.name if is_plain else work.label(child), *(["--home", str(home)] if home else [])])
    for purpose, command in (("Look:", "diff"), ("Merge:", "merge"), ("Drop:", "discard")):
        warn(f"{purpose:7}dsh-subagents {command} {words}")


async def _summary(work: Merging, child: Child, *, listing: bool = False) -> str:
    """Empty if nothing of it is left."""
    if child.spec.isolation and not _has_checkout(child):
        if not work.repository(child).is_dir():
            return ""
        branches = await existing_branches(work.repository(child), child.spec.isolation.branches)
        return f"kept on {', '.join(branches)}" if branches else ""
    try:
        changes = await asyncio.wait_for(work.changes(child), _SECONDS)
    except TimeoutError:
        return f"Git could not list its changes within {_SECONDS} s"
    except CallError as error:
        return str(error)
    if not (changes and listing):
        return work_wording.totals(changes) if changes else "none"
    lines = [work_wording.describe(change) for change in changes[:_FILES_SHOWN]]
    more = [f"and {len(changes) - len(lines):,} more"] if len(changes) > len(lines) else []
    return "\n  ".join([f"changed {work_wording.totals(changes)}, not merged yet", *lines, *more])


def _near(work: Merging, cwd: Path) -> list[Child]:
    here = cwd.resolve()
    tops = ((child, work.repository(child)) for child in work.isolated())
    return [child for child, top in tops if here.is_relative_to(top) or top.is_relative_to(here)]


def _has_checkout(child: Child) -> bool:
    return Path(child.spec.root).parent.exists()


def _started(child: Child) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(child.created_at))
