"""A run and its children."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ...core import wording
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.life.waiting import Wait
from ...core.wording import quote
from ...core.wording.causes import wait_text
from ...service.views import ChildView, RunSummary, Views, short_id
from ..render.output import one_line

Json = dict[str, Any]

_NAMES_SHOWN = 8


def run_json(summary: RunSummary) -> Json:
    run = summary.run
    until = time.time() if summary.outcome == "running" else run.active_at
    return {
        "id": run.session,
        "kind": run.kind,
        "outcome": summary.outcome,
        "task": summary.task,
        "workspace": run.cwd,
        "startedAt": run.started_at,
        "activeAt": run.active_at,
        "seconds": round(until - run.started_at, 1),
        "subagents": summary.children,
        "usage": summary.own.tokens.dump(),
        "totalUsage": summary.total.tokens.dump(),
        "cost": summary.total.cost,
        "estimated": summary.total.estimated > 0,
        "outcomes": summary.outcomes,
        "unmerged": summary.unmerged,
    }


def tree_json(views: Views, summary: RunSummary) -> Json:
    """The children come in the order of the drawn tree: each before those below it."""
    top = summary.run.session
    children = [_child_json(views.overview(child), path) for child, path in walk(top, views.history.tree(top))]
    wait = wait_json(views.wait_of(top) if summary.outcome == "running" else None)
    return {**run_json(summary), "wait": wait, "children": children}


def walk(top: str, children: list[Child]) -> Iterator[tuple[Child, list[str]]]:
    """Each child with its path. Where a name was used again, its earlier bearers are `name~1`, `name~2`.

    Failed attempts stand below the last one, whose sums include theirs, as `attempt-1`, `attempt-2`.
    """
    last = {id_: child.id for child in children if not child.handed_to for id_ in child.spec.earlier_attempts}
    families = defaultdict(list)
    for child in children:
        name = f"attempt-{len(child.spec.earlier_attempts) + 1}" if child.id in last else child.name
        families[last.get(child.id, child.parent)].append((name, child))

    def below(parent: str, path: list[str]) -> Iterator[tuple[Child, list[str]]]:
        bearers, seen = Counter(name for name, _ in families[parent]), Counter[str]()
        for name, child in families[parent]:
            seen[name] += 1
            label = name if seen[name] == bearers[name] else f"{name}~{seen[name]}"
            yield child, [*path, label]
            yield from below(child.id, [*path, label])

    return below(top, [])


def find_child(views: Views, top: str, wanted: str) -> tuple[Child, list[str]]:
    """By its whole path or its session's id, else by the end of its path. A name may be typed as we print it."""
    everyone, typed = list(walk(top, views.history.tree(top))), one_line(wanted)

    def ends_so(path: list[str]) -> bool:
        return any(one_line("/".join(path[start:])) == typed for start in range(len(path)))

    found = [one for one in everyone if wanted in (one[0].id, "/".join(one[1]))]
    found = found or [one for one in everyone if ends_so(one[1])]
    if len(found) == 1:
        return found[0]
    paths = [quote("/".join(path)) for _, path in found or everyone]
    if found and len(set(paths)) < len(paths):
        paths = [child.id for child, _ in found]
    choices = ", ".join(paths[:_NAMES_SHOWN]) + ", …" * (len(paths) > _NAMES_SHOWN)
    run = f"Run {short_id(top)}"
    if found:
        raise CallError(f"{run} has {len(found)} subagents named {quote(typed)}. Give one of {choices}.")
    remedy = f"Give one of {choices}, or another run with --run." if paths else "It has none: give another with --run."
    raise CallError(f"{run} has no subagent named {quote(typed)}. {remedy}")


def wait_json(wait: Wait | None) -> Json | None:
    if wait is None:
        return None
    return {"provider": wait.provider, "reason": wait.reason, "until": wait.until, "text": wait_text(wait)}


def outcome_of(view: ChildView) -> str:
    """What it does now or, when it has nothing to do, how its last task ended."""
    if view.died:
        return "died"
    if view.has_work:
        return wording.standing(view.standing)
    return view.last.outcome if view.last else "interrupted" if view.child.deleted else view.standing


def _child_json(view: ChildView, path: list[str]) -> Json:
    child, busy = view.child, view.has_work and view.status != "queued"
    last = None if busy else view.last
    return {
        "name": child.name,
        "path": path,
        "sessionId": child.id,
        "template": child.spec.template.id,
        "route": view.route,
        "outcome": outcome_of(view),
        "deleted": child.deleted and not child.handed_to,
        "startedAt": child.created_at,
        "seconds": round(view.seconds, 1),
        "usage": view.own.tokens.dump(),
        "totalUsage": view.total.tokens.dump(),
        "cost": view.total.cost,
        "estimated": view.total.estimated > 0,
        "wait": wait_json(view.wait),
        "activity": view.activity if busy else None,
        "text": last and last.text,
        "cause": (wording.cause_text(last.cause) or None) if last else None,
        "causeCode": last and last.code,
    }
