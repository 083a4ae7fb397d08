"""`status`."""

from typing import Any

from ...profile.layout import OWN_PROFILE
from ..options import HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import one_line, say, say_json, say_table
from ..render.problems import counted

Json = dict[str, Any]

_RECENT_PARENTS = 10
_CELL_CHARS = 60


def status(as_json: JsonOption = False, home: HomeOption = None, profile: ProfileOption = OWN_PROFILE) -> None:
    """Show children, undelivered messages, usage and pools. DSH need not be running."""
    from ..status_report import status_report

    state = status_report(open_profile(home, profile))
    if as_json:
        return say_json(state)
    _say_parents(state["parents"])
    if state["messages"]:
        say("\nUndelivered messages")
        rows = [(m["state"], m["kind"], m["child"], m["recipient"], m["reason"]) for m in state["messages"]]
        say_table(["STATE", "KIND", "CHILD", "TO SESSION", "REASON"], rows)
    if state["templates"]:
        say("\nUsage by template")
        say_table(
            ["TEMPLATE", "CHILDREN", "INPUT TOKENS", "OUTPUT TOKENS"],
            [
                (row["id"], f"{row['children']:,}", f"{row['usage']['input']:,}", f"{row['usage']['output']:,}")
                for row in state["templates"]
            ],
        )
    if state["pools"]:
        say("\nPools")
        say_table(
            ["POOL", "ROUTE", "BALANCE", "STATE"],
            [_route_row(pool["name"], route) for pool in state["pools"] for route in pool["routes"]],
        )
    return None


def _say_parents(parents: list[Json]) -> None:
    if not parents:
        say("No session has subagents.")
    older = parents[:-_RECENT_PARENTS]
    busy = [parent for parent in older if any(c["status"] in ("queued", "working") for c in parent["children"])]
    if hidden := len(older) - len(busy):
        say(f"Not shown: {counted(hidden, 'older parent')} with no child at work. --json has all.\n")
    for index, parent in enumerate([*busy, *parents[-_RECENT_PARENTS:]]):
        if index:
            say()
        named = f'"{parent["name"]}", ' if parent["name"] else ""
        say(one_line(f"Children of {named}{parent['sessionId']} in {parent['workspace']}"))
        say_table(["NAME", "TEMPLATE", "STATUS", "ROUTE", "TOKENS", "LAST RESULT"], map(_child_row, parent["children"]))


def _child_row(child: Json) -> tuple[str, ...]:
    last, waits = child["last"], child["waitingFor"]
    return (
        one_line(child["name"], _CELL_CHARS),
        child["template"],
        f"needs an {waits}" if waits else child["status"],
        child["route"] or "-",
        f"{sum(child['usage'].values()):,}",
        one_line(f"{last['outcome']}: {last['cause'] or last['text']}", _CELL_CHARS) if last else "-",
    )


def _route_row(pool: str, route: Json) -> tuple[str, ...]:
    amounts = [f"{route[key]:,.10g}" for key in ("remaining", "capacity") if route[key] is not None]
    state = "; ".join(filter(None, [route["skippedBecause"] or "usable", route["warning"]]))
    return pool, f"{route['provider']}/{route['model']}", " of ".join(amounts) or "unknown", state
