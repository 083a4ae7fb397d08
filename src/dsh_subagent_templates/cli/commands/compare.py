"""`compare`."""

from typing import Annotated

import typer

from ...core.errors import CallError
from ..options import HomeOption, JsonOption, open_profile
from ..preflight import check_configuration
from ..render.output import warn

_TASKS = "A Markdown list or a YAML list of tasks, as for `work`. `-` reads standard input."
_PROMPT = "Make a task of each line of FILE, which takes the place of {} in this text."
_COMMIT = "Where every task starts. Default: HEAD, or the commit of a comparison that was cut off."


def compare(
    templates: Annotated[list[str], typer.Argument(metavar="ID ID...", help="Two or more templates.")],
    tasks: Annotated[str, typer.Option(metavar="FILE", help=_TASKS)],
    repeat: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="How often each does each task.")] = 1,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help=_PROMPT)] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help=_COMMIT)] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="The route that templates may inherit.")
    ] = None,
    max_tokens: Annotated[str | None, typer.Option(metavar="N", help="Stop all tasks at this many tokens.")] = None,
    max_cost: Annotated[str | None, typer.Option(metavar="USD", help="Stop all tasks at this cost.")] = None,
    timeout: Annotated[str | None, typer.Option(metavar="SECONDS", help="Stop all tasks after this time.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show which template is worth its price. Each does the same tasks, and nothing lands."""
    from ...api.backlog.reading import from_file
    from ...api.comparison.comparison import ComparisonRequest
    from ...api.comparison.plan import check_templates
    from ...api.program import Program
    from ..comparison_runner import ComparisonRunner
    from ..render.comparison import say_comparison
    from ..render.progress import Progress
    from ..run_options import read_caps, read_route

    try:
        budget, route = read_caps(tokens=max_tokens, cost=max_cost, seconds=timeout), read_route(model)
        check_templates(templates)
    except CallError as wrong:
        warn(f"error: {wrong}")
        raise typer.Exit(2) from None
    profile = open_profile(home)
    if not (listed := from_file(profile.home, tasks, prompt)):
        raise CallError(f"every task in {tasks} is ticked, so there is nothing to compare on.")
    check_configuration(profile, direct=True)
    request = ComparisonRequest(
        templates=templates, tasks=listed, source=tasks, rounds=repeat, commit=commit, on_note=warn
    )
    subagents = Program(home=profile.home, route=route, budget=budget)
    result, status, remark = ComparisonRunner(subagents, request, Progress(profile)).run()
    if result:
        say_comparison(result, subagents.totals, home, as_json=as_json)
    if remark:
        warn(remark)
    raise typer.Exit(status)
