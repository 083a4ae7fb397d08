"""`run`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import CallError
from ...core.limits import MESSAGE_BYTES
from ..options import HomeOption, JsonOption, open_profile
from ..preflight import check_configuration
from ..signals import raise_on_signals

_APPROVALS = "Ask you, refuse, or end the run when an agent needs a person. Default: ask on a terminal, else deny."


def run(
    task: Annotated[
        str | None, typer.Argument(metavar="TASK", help="What to do. `-` reads it from standard input.")
    ] = None,
    latest: Annotated[
        bool, typer.Option("--continue", help="Go on with the last run in this folder. With no TASK, finish its last.")
    ] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="The same for this run, in its own folder.")] = None,
    template: Annotated[
        str | None, typer.Option(metavar="ID", help="Give the task straight to this template, with no agent above it.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="The top route, which templates may inherit.")
    ] = None,
    max_tokens: Annotated[str | None, typer.Option(metavar="N", help="Stop the whole run at this many tokens.")] = None,
    max_cost: Annotated[str | None, typer.Option(metavar="USD", help="Stop the whole run at this cost.")] = None,
    timeout: Annotated[str | None, typer.Option(metavar="SECONDS", help="Stop the whole run after this time.")] = None,
    approvals: Annotated[str | None, typer.Option(metavar="ask|deny|fail", help=_APPROVALS)] = None,
    as_json: JsonOption = False,
    stream_json: Annotated[
        bool, typer.Option("--stream-json", help="Print a line of JSON for each event, then one for the result.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Run one task in this folder, until every subagent is done."""
    from ...api.program import Program
    from ...core.children.checks import check_text
    from ..approvals import choose
    from ..render.progress import Progress
    from ..run_earlier import check_choice, find_earlier
    from ..run_ending import RunEnding
    from ..run_options import read_caps, read_route

    with RunEnding(as_json=as_json, stream=stream_json, home=home) as ending:
        raise_on_signals()
        budget, route = read_caps(tokens=max_tokens, cost=max_cost, seconds=timeout), read_route(model)
        check_choice(task, template, latest=latest, resume=resume)
        profile = open_profile(home)
        earlier = find_earlier(profile.home, resume, has_task=task is not None) if latest or resume else None
        direct = template is not None or bool(earlier and earlier.child)
        progress = Progress(profile, direct=direct, stream=stream_json)
        on_approval = choose(approvals, progress.paused, task_on_stdin=task == "-")
        if task is not None:
            check_text("task", task := _read_task(task))
        folder, route = (earlier.folder, earlier.choose_route(route)) if earlier else (Path(), route)
        with contextlib.chdir(folder):
            check_configuration(profile, direct=direct)
        subagents = Program(home=profile.home, cwd=folder, route=route, budget=budget, on_approval=on_approval)
        ending.run(subagents, progress, task or "", template, earlier)


def _read_task(argument: str) -> str:
    data = sys.stdin.buffer.read(MESSAGE_BYTES + 1) if argument == "-" else os.fsencode(argument)
    if len(data) > MESSAGE_BYTES:
        raise CallError("the task is over the limit of 1 MiB: put the material in a file, and name that.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CallError("the task is not UTF-8: convert it first.") from None
