"""Finds the run that `run --continue` or `--resume` goes on with, or says why it cannot, before DSH is started."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from ..core.children.child import Child
from ..core.children.run_ids import is_named
from ..core.config.models import Route
from ..core.errors import CallError
from ..service.views import RunSummary, Views, open_views, short_id
from .render.output import one_line
from .run_options import WrongOption


@dataclass(frozen=True)
class Earlier:
    session: str
    folder: Path
    route: Route | None
    child: Child | None
    """If the task went straight to a template."""

    def choose_route(self, wanted: Route | None) -> Route | None:
        if self.child and wanted:
            raise WrongOption(
                "That run gave its task to a template, whose subagent keeps its route. Leave --model out."
            )
        return wanted or self.route


def check_choice(task: str | None, template: str | None, *, latest: bool, resume: str | None) -> None:
    if latest and resume is not None:
        raise WrongOption("--continue and --resume both choose a run. Give only one.")
    if resume is not None and not resume.strip():
        raise WrongOption("--resume takes the id of a run. `dsh-subagents runs` lists them.")
    if (latest or resume) and template is not None:
        raise WrongOption("An earlier run keeps its agent. Leave --template out, or start a new run.")
    if task is None and not (latest or resume):
        raise WrongOption(
            'TASK is missing. Say what to do, as in `dsh-subagents run "Review a.py"`, or add --continue.'
        )


def find_earlier(home: Path, wanted: str | None, *, has_task: bool) -> Earlier:
    async def find() -> Earlier:
        async with open_views(home) as views:
            if views and wanted:
                return _check(views, views.history.find(wanted), has_task)
            if views and (latest := views.history.to_continue(str(Path.cwd()))):
                return _check(views, latest, has_task)
        if wanted:
            raise CallError(f"{home} has no runs. Start one without --resume, or name another --home.")
        raise CallError(
            "This folder has no earlier run to continue. Start one without --continue, "
            "or give --resume an id from `dsh-subagents runs`."
        )

    return asyncio.run(find())


def _check(views: Views, summary: RunSummary, has_task: bool) -> Earlier:
    history, run = views.history, summary.run
    name = f"Run {one_line(short_id(run.session))}"
    if (agent := history.top_agent(run)) is None:
        if run.kind == "session":
            raise CallError(f"{name} is a session of DSH's own. Go on with it there, as in `dsh-subagents web`.")
        remedy = "Start that again with the same run id." if is_named(run.session) else "Start a new run."
        raise CallError(f"{name} is a program, with no top agent. {remedy}")
    if summary.outcome == "running":
        raise CallError(f"{name} is still running in another process. Let it end or stop it, and try again.")
    if not Path(run.cwd).is_dir():
        raise CallError(f"{name} worked in {run.cwd}, which is gone. Restore that folder, or start a new run.")
    if not has_task and summary.outcome == "completed":
        raise CallError(f"{name} has finished, so nothing was cut off. Give it a further TASK.")
    child = views.child(agent)
    if not (history.first_prompt(agent) or (child and views.unread(child))):
        raise CallError(f"{name} ended before its agent read the task, or its log is gone. Start a new run.")
    return Earlier(run.session, Path(run.cwd), None if child else history.route(agent), child)
