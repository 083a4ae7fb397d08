"""The demo in the terminal."""

from pathlib import Path

import typer

from ...api.answers import Answer
from ...api.backlog.backlog import BacklogRequest
from ...api.program import Program
from ...core.errors import HostError
from ...files.task_files import read_tasks
from ...profile.layout import Profile
from ...sandbox import this_machine
from ..backlog.report import say_outcome
from ..backlog.runner import BacklogRunner
from ..backlog.table import TaskTable
from ..render.output import say, warn
from ..render.progress import Progress
from ..signals import Signalled
from ..task_runner import TaskRunner
from . import backlog, writers
from .story import SOLVED, TASK


def play(profile: Profile, project: Path, env: dict[str, str], *, with_writers: bool) -> None:
    """Run each story to its end, and check that it got there."""
    answer = _run(profile, project, env, TASK)
    if SOLVED not in answer.value or ">= 100" not in (project / "pricing.py").read_text(encoding="utf-8"):
        raise _unfinished(answer)
    say(f"\n{answer.text}\n")
    if with_writers:
        answer = _run(profile, project, env, writers.TASK)
        if (merged := (project / writers.FILE).read_text(encoding="utf-8")) != writers.MERGED:
            raise _unfinished(answer)
        if not (project / writers.NOTE).exists() or (project / writers.STRAY).exists():
            raise HostError("a coder's shell could not write in its checkout, or wrote outside it.")
        say(f"\n{answer.text}\n\n{merged}")
        say(f"A coder's shell wrote in its checkout, and {this_machine().name} refused its write outside.\n")
        _work_through_backlog(profile, project.with_name("till"), env)
    say("Next: `dsh-subagents demo --web` shows this in the browser.")
    say('With DEEPSEEK_API_KEY set, `dsh-subagents web` and `dsh-subagents run "task"` use a real model.')


def _work_through_backlog(profile: Profile, project: Path, env: dict[str, str]) -> None:
    backlog.make_repository(project)
    say(f"Last, a backlog. {backlog.FILE} has:\n\n{backlog.TODO}\n$ dsh-subagents work {backlog.FILE}")
    request = BacklogRequest(tasks=read_tasks(project / backlog.FILE), branch=backlog.BRANCH, template="coder")
    subagents = Program(backlog.TEMPLATES, home=profile.home, cwd=project, env=env)
    ended = BacklogRunner(subagents, request, TaskTable()).run()
    if ended.remark:
        warn(ended.remark)
        raise typer.Exit(ended.status)
    if not (ended.result and ended.result.ok):
        raise HostError(f"the demo's backlog did not reach its end: {ended.result}")
    say_outcome(ended.result)
    say(f"\n$ git log --oneline {backlog.BRANCH}")
    say(backlog.git(project, "log", "--oneline", "--no-decorate", "--no-show-signature", backlog.BRANCH) + "\n")


def _run(profile: Profile, project: Path, env: dict[str, str], task: str) -> Answer[str]:
    say(f"Task: {task}\n")
    try:
        return TaskRunner(Program(home=profile.home, cwd=project, env=env), Progress(profile)).run(task)
    except Signalled as stop:
        warn("Stopped.")
        raise typer.Exit(stop.status) from None


def _unfinished(answer: Answer[str]) -> HostError:
    return HostError(f"the demo did not reach its end. The last answer was: {answer.text}")
