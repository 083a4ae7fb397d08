"""Asks every front door about every child in one instant, and holds them to the same answers."""

from dsh_subagent_templates.api.answers import from_report
from dsh_subagent_templates.cli.records import status, tree
from dsh_subagent_templates.cli.render.progress import Progress
from dsh_subagent_templates.core.children.usage import money
from dsh_subagent_templates.panel.rows import Context, row_of
from dsh_subagent_templates.tools import list_children

AT_WORK = {"queued": {"queued"}, "working": {"working", "stalled", "provider", "stopping"}}


def compare(host):
    """Returns how many children were compared."""
    views = host.sidecar.app.service.views
    if not views.count(host.top):
        return 0
    logged = {row["sessionId"]: row for row in tree.tree_json(views, views.history.find(host.top))["children"]}
    progress, seen = Progress(None), {child.id: views.overview(child) for child in views.history.tree(host.top)}
    for view in seen.values():
        progress.see(view)
    of_run = {row["sessionId"]: row for row in progress.summary()}
    for id_, view in seen.items():
        attempts = view.attempts
        agree(id_, "the tokens of the attempts", sum(it.usage.total for it in attempts), view.total.tokens.total)
        agree(id_, "the cost of the attempts", money(sum(it.cost for it in attempts)), money(view.total.cost))
        assert abs(sum(it.seconds for it in attempts) - view.seconds) <= 0.1 * len(attempts), "the attempts' time"
        if view.child.handed_to:
            assert id_ not in of_run and logged[id_]["path"][-1].startswith("attempt-"), "a failed attempt is listed"
            continue
        log, run, shown, tool = logged[id_], of_run[id_], status._child(view), list_children._row(view)
        row = row_of(views, view, [], Context(0, 0, "", [], checkout=None, question=None, renewed=False))
        agree(id_, "outcome", log["outcome"], shown["outcome"])
        agree(
            id_,
            "status",
            shown["status"],
            tool["status"],
            next((s for s in AT_WORK if row.state in AT_WORK[s]), None)
            or ("ended" if row.group == "ended" else "idle"),
        )
        agree(id_, "wait", *(it and it["reason"] for it in (log["wait"], shown["wait"], row.wait and row.wait.dump())))
        agree(id_, "tokens", tokens(log["totalUsage"]), tokens(shown["totalUsage"]), run["tokens"], row.used.tokens)
        agree(id_, "cost", *map(money, (log["cost"], shown["totalCost"], run["cost"])), row.used.cost or "$0.00")
        agree(
            id_,
            "time",
            log["seconds"],
            shown["seconds"],
            run["seconds"],
            *[round(row.worked / 1000, 1)] * (not row.since),
        )
        if view.last and not (view.has_work or view.died or view.child.ended):
            answer = from_report(view.last)
            agree(id_, "last outcome", answer.outcome, log["outcome"], tool["lastOutcome"], run["outcome"])
            agree(
                id_,
                "cause",
                answer.cause_code,
                log["causeCode"],
                row.trouble and row.trouble.code.replace("never-ran", "interrupted"),
            )
            if (
                views.task_count(id_) == 1
                and not any(views.history.tree(it.session) for it in attempts)
                and not view.last.jobs
                and view.last.outcome == "completed"
            ):
                agree(id_, "the one task's usage", (answer.usage.total, answer.cost), (run["tokens"], run["cost"]))
                agree(id_, "the one task's time", answer.seconds, run["seconds"])
                agree(id_, "the attempts", view.last.attempts or attempts[-1:], attempts)
    return len(seen)


def tokens(usage):
    return usage["input"] + usage["output"]


def agree(child, what, *answers):
    assert all(answer == answers[0] for answer in answers), f"front doors disagree on {what} of {child}: {answers}"
