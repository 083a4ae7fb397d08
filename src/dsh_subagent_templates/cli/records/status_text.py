"""The report of `status` as text."""

import time

from ...core.children.usage import money
from ...service.views import short_id
from ..ages import duration
from ..render.lines import Piece, coloured, say_columns, say_line
from ..render.output import one_line, say, say_table
from ..render.problems import counted
from .tree import Json
from .tree_text import NUMBERS, TEXT_CHARS, cost, tokens


def say_status(state: Json, *, short: bool) -> None:
    totals = state["totals"]
    children = [(parent, child) for parent in state["parents"] for child in parent["children"]]
    if not totals["children"]:
        say("No session has subagents.")
    elif short:
        _say_present(children, totals["atWork"])
    else:
        say_line(("Subagents", "bold"))
        _say_children(children)
    if unmerged := totals["unmerged"]:
        say(f"\nUnmerged work of {counted(unmerged, 'subagent')} waits. `dsh-subagents diff` in a repository lists it.")
    if messages := state["messages"]:
        _say_heading("Undelivered messages")
        rows = [(m["state"], m["kind"], m["child"], short_id(m["recipient"]), m["reason"]) for m in messages]
        say_table(["STATE", "KIND", "CHILD", "TO SESSION", "REASON"], rows)
        _say_rest(totals["messages"] - len(messages))
    if state["templates"] and not short:
        _say_heading("Usage by template")
        used = [
            (one_line(t["id"]), f"{t['children']:,}", tokens(t["usage"]), cost(t["cost"])) for t in state["templates"]
        ]
        say_columns(["TEMPLATE", "CHILDREN", "TOKENS", "COST"], used, NUMBERS)
    if state["pools"]:
        _say_heading("Pools")
        routes = [_route_row(pool["name"], route) for pool in state["pools"] for route in pool["routes"]]
        say_table(["POOL", "ROUTE", "BALANCE", "STATE"], routes)
    if totals["runs"]:
        counts = f"{counted(totals['runs'], 'run')}, {counted(totals['children'], 'subagent')}"
        say(f"\nIn all: {counts}, {tokens(totals['usage'], totals['estimated'])} tokens, {money(totals['cost'])}.")


def _say_present(children: list[tuple[Json, Json]], at_work: int) -> None:
    if working := [row for row in children if _has_work(row[1])]:
        say_line(("At work", "bold"))
        _say_children(working)
        _say_rest(at_work - len(working))
    else:
        say("No subagent is at work.")
    if troubled := [row for row in children if not _has_work(row[1])]:
        _say_heading("Recent trouble")
        _say_children(troubled)


def _has_work(child: Json) -> bool:
    return child["status"] in ("queued", "working") or bool(child["jobs"])


def _say_heading(text: str) -> None:
    say_line()
    say_line((text, "bold"))


def _say_rest(count: int) -> None:
    if count > 0:
        say(f"… and {count:,} more, which --all shows.")


def _say_children(children: list[tuple[Json, Json]]) -> None:
    headers = ["RUN", "NAME", "TEMPLATE", "STATE", "QUIET FOR", "TOKENS", "COST", "LATEST"]
    say_columns(headers, (_child_row(*row) for row in children), NUMBERS)


def _child_row(parent: Json, child: Json) -> tuple[Piece, ...]:
    last = child["last"]
    latest = child["activity"] if _has_work(child) else last and (last["cause"] or last["text"])
    return (
        one_line(short_id(parent["run"])),
        one_line("/".join([*parent["path"], child["name"]]), 60),
        one_line(child["template"]),
        coloured(child["outcome"]),
        duration(time.time() - child["activeAt"]),
        tokens(child["totalUsage"], child["estimated"]),
        cost(child["totalCost"]),
        one_line(child["wait"]["text"] if child["wait"] else latest or "", TEXT_CHARS),
    )


def _route_row(pool: str, route: Json) -> tuple[str, ...]:
    amounts = [f"{route[key]:,.10g}" for key in ("remaining", "capacity") if route[key] is not None]
    state = "; ".join(filter(None, [route["skippedBecause"] or "usable", route["warning"]]))
    return pool, f"{route['provider']}/{route['model']}", " of ".join(amounts) or "unknown", state
