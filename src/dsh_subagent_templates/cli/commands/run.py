"""`run`."""

import os
import sys
from typing import Annotated

import typer

from ...core.errors import CallError
from ...core.limits import MESSAGE_BYTES
from ..options import HomeOption, JsonOption, open_profile
from ..preflight import check_configuration
from ..render.output import say, say_json, warn


def run(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do. `-` reads it from standard input.")],
    template: Annotated[
        str | None, typer.Option(metavar="ID", help="Give the task straight to this template, with no agent above it.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Run one task in this folder, until every subagent is done."""
    from ...api.subagents import Subagents
    from ...core.children.checks import check_text
    from ..render.progress import ending, missing_key
    from ..task_runner import run_task

    task = _read_task(task)
    check_text("task", task)
    profile = open_profile(home)
    check_configuration(profile)
    answer, progress = run_task(Subagents(home=profile.home), profile, task, template)
    if as_json:
        say_json(
            {
                "outcome": answer.outcome,
                "text": answer.text,
                "value": answer.value if answer.ok else None,
                "cause": answer.cause,
                "questions": answer.questions,
                "route": answer.route,
                "usage": answer.usage.dump(),
                "seconds": answer.seconds,
                "children": progress.summary(),
            }
        )
    elif answer.text:
        say(answer.text)
    if remedy := missing_key(answer, profile):
        raise CallError(f"{remedy}, or try `dsh-subagents demo`.")
    if not answer.ok:
        raise CallError(f"the task {ending(answer)}{f': {answer.cause}' if answer.cause else '.'}")
    if not answer.text:
        warn("warning: the task finished with an empty answer.")


def _read_task(argument: str) -> str:
    data = sys.stdin.buffer.read(MESSAGE_BYTES + 1) if argument == "-" else os.fsencode(argument)
    if len(data) > MESSAGE_BYTES:
        raise CallError("the task is over the limit of 1 MiB: put the material in a file, and name that.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CallError("the task is not UTF-8: convert it first.") from None
