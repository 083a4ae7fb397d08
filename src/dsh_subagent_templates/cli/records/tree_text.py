"""Runs and their trees as text."""

from ...core.children.usage import about, money
from ...service.views import short_id
from ..ages import duration, local_time
from ..render.lines import coloured, say_columns, say_line
from ..render.output import one_line
from ..render.problems import counted
from .tree import Json

NUMBERS = ("TIME", "SUBAGENTS", "CHILDREN", "TOKENS", "COST", "QUIET FOR")
TEXT_CHARS = 80


def tokens(usage: Json, estimated: bool = False) -> str:
    return f"{about(estimated)}{usage['input'] + usage['output']:,}"


def cost(dollars: float | None) -> str:
    """For a column that is headed so."""
    return "unknown" if dollars is None else money(dollars)


def say_runs(runs: list[Json]) -> None:
    rows = [
        (
            one_line(short_id(run["id"])),
            local_time(run["startedAt"]),
            duration(run["seconds"]),
            coloured(run["outcome"]),
            tokens(run["totalUsage"], run["estimated"]),
            cost(run["cost"]),
            one_line(" ".join(filter(None, (_counts(run) and f"({_counts(run)})", run["task"]))), TEXT_CHARS),
        )
        for run in runs
    ]
    say_columns(["RUN", "STARTED", "TIME", "OUTCOME", "TOKENS", "COST", "TASK"], rows, NUMBERS)


def say_tree(run: Json) -> None:
    where = f", {local_time(run['startedAt'])}, in {one_line(run['workspace'])}"
    say_line((f"Run {one_line(short_id(run['id']))}", "bold"), where)
    if run["task"]:
        say_line(f"Task: {one_line(run['task'], 200)}")
    say_line()
    top = "(program)" if run["kind"] == "program" else "(top agent)"
    latest = run["wait"]["text"] if run["wait"] else _counts(run) or counted(run["subagents"], "subagent")
    rows = [(top, "", coloured(run["outcome"]), *_figures(run), latest)]
    for child, branch in zip(run["children"], _branches(run["children"]), strict=True):
        name = branch + one_line(child["path"][-1], 40) + " (deleted)" * child["deleted"]
        rows.append((name, one_line(child["template"]), coloured(child["outcome"]), *_figures(child), _latest(child)))
    say_columns(["NAME", "TEMPLATE", "OUTCOME", "TIME", "TOKENS", "COST", "LATEST"], rows, NUMBERS)


def say_change(child: Json, now: float) -> None:
    name, latest = one_line("/".join(child["path"])), _latest(child)
    outcome = coloured("deleted" if child["deleted"] else child["outcome"])
    say_line((local_time(now, "%H:%M:%S "), "dim"), (name, "bold"), " ", outcome, latest and f": {latest}", crop=True)


def _counts(run: Json) -> str:
    """Such as `498 completed, 2 failed, 40 unmerged`. Only a program with several children has the outcomes."""
    counts = sorted(run["outcomes"].items(), key=lambda item: -item[1])
    counts = [*(counts if run["subagents"] > 1 else ()), ("unmerged", run["unmerged"])]
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts if count)


def _figures(row: Json) -> tuple[str, str, str]:
    return duration(row["seconds"]), tokens(row["totalUsage"], row["estimated"]), cost(row["cost"])


def _latest(child: Json) -> str:
    return one_line(
        (child["wait"] and child["wait"]["text"]) or child["activity"] or child["cause"] or child["text"] or "",
        TEXT_CHARS,
    )


def _branches(children: list[Json]) -> list[str]:
    """Drawn from the bottom up, since a line depends on which levels have a later child."""
    drawn, goes_on = [], set[int]()
    for child in reversed(children):
        depth = len(child["path"])
        above = "".join("│  " if level in goes_on else "   " for level in range(1, depth))
        drawn.append(above + ("├─ " if depth in goes_on else "└─ "))
        goes_on = {level for level in goes_on if level < depth} | {depth}
    return drawn[::-1]
