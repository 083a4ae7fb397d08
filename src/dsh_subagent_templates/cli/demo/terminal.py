"""The demo in the terminal."""

from pathlib import Path

import typer

from ...api.subagents import Subagents
from ...core.errors import HostError
from ...profile.layout import Profile
from ..render.output import say, warn
from ..render.progress import Progress
from ..signals import Signalled
from ..task_runner import TaskRunner
from .story import SOLVED, TASK


def play(profile: Profile, project: Path, env: dict[str, str]) -> None:
    """Run the story to its end, and check that it got there."""
    say(f"Task: {TASK}\n")
    try:
        answer = TaskRunner(Subagents(home=profile.home, cwd=project, env=env), Progress(profile)).run(TASK)
    except Signalled as stop:
        warn("Stopped.")
        raise typer.Exit(stop.status) from None
    if SOLVED not in answer.value or ">= 100" not in (project / "pricing.py").read_text(encoding="utf-8"):
        raise HostError(f"the demo did not reach its end. The last answer was: {answer.text}")
    say(f"\n{answer.text}\n")
    say("Next: `dsh-subagents demo --web` shows this in the browser.")
    say('With DEEPSEEK_API_KEY set, `dsh-subagents web` and `dsh-subagents run "task"` use a real model.')
