"""`work`."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import HomeOption, JsonOption, open_profile
from ..preflight import check_configuration
from ..render.output import warn

_FILE = "A Markdown list or a YAML list of tasks. `-` reads standard input."
_PROMPT = "Make a task of each line of FILE, which takes the place of {} in this text."
_BRANCH = "Where the commits go. Default: work/ and the file's name."
_CHECKS = "How many checks may run at once. Default: as many as tasks, unless they get in each other's way."
_APPROVALS = "Ask you, refuse, or end the run when an agent needs a person. Default: deny."


def work(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help=_PROMPT)] = None,
    template: Annotated[str, typer.Option(metavar="ID", help="For the tasks that name none.")] = "coder",
    branch: Annotated[str | None, typer.Option(metavar="NAME", help=_BRANCH)] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Give the tasks that failed to new subagents.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and start nothing.")] = False,
    checks: Annotated[int | None, typer.Option(metavar="N", min=1, help=_CHECKS)] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="The route that templates may inherit.")
    ] = None,
    max_tokens: Annotated[str | None, typer.Option(metavar="N", help="Stop all tasks at this many tokens.")] = None,
    max_cost: Annotated[str | None, typer.Option(metavar="USD", help="Stop all tasks at this cost.")] = None,
    timeout: Annotated[str | None, typer.Option(metavar="SECONDS", help="Stop all tasks after this time.")] = None,
    approvals: Annotated[str, typer.Option(metavar="ask|deny|fail", help=_APPROVALS, show_default=False)] = "deny",
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Turn a list of tasks into a branch of checked commits. Run it again to go on."""
    from ...api.backlog import reading
    from ...api.backlog.backlog import BacklogRequest
    from ...api.program import Program
    from ..approvals import choose
    from ..backlog.report import say_plan, say_report
    from ..backlog.runner import BacklogRunner
    from ..backlog.table import TaskTable
    from ..run_options import WrongOption, read_caps, read_route

    table = TaskTable()
    try:
        budget, route = read_caps(tokens=max_tokens, cost=max_cost, seconds=timeout), read_route(model)
        on_approval = choose(approvals, table.paused, task_on_stdin=file == "-")
    except WrongOption as wrong:
        warn(f"error: {wrong}")
        raise typer.Exit(2) from None
    profile = open_profile(home)
    request = BacklogRequest(
        tasks=reading.from_file(profile.home, file, prompt),
        branch=reading.default_branch(Path(file).stem) if branch is None else branch,
        template=template,
        retry=retry,
        dry_run=dry_run,
        checks=checks,
    )
    check_configuration(profile, direct=True)
    subagents = Program(home=profile.home, route=route, budget=budget, on_approval=on_approval)
    ended = BacklogRunner(subagents, request, table).run()
    if ended.result and dry_run:
        say_plan(ended.result, request, as_json=as_json)
    elif ended.result:
        say_report(ended.result, subagents.totals, home, as_json=as_json)
    if ended.remark:
        warn(ended.remark)
    raise typer.Exit(ended.status)
