"""The `dsh-subagents` command. Each command imports what is heavy only when it runs."""

import sys
from typing import Annotated

import typer

from ..core.errors import SubagentError
from .commands.changes import diff, discard, merge, undo
from .commands.check import check
from .commands.compare import compare
from .commands.demo import demo
from .commands.doctor import doctor
from .commands.init import init
from .commands.install import install, uninstall
from .commands.list_templates import list_templates
from .commands.log import log
from .commands.mcp import mcp
from .commands.models import models
from .commands.new import new
from .commands.pools import pools
from .commands.prune import prune
from .commands.run import run
from .commands.runs import runs
from .commands.status import status
from .commands.trust import trust
from .commands.web import web
from .commands.work import work
from .options import HomeOption
from .render.output import say, warn

__all__ = ["main"]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(version("dsh-subagent-templates"))
        raise typer.Exit


@app.callback()
def _root(
    home: HomeOption = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Named subagent templates for DeepSeek Harness (DSH). Try `dsh-subagents demo`."""


_RUNNING = (demo, web, run, work, compare, mcp, diff, merge, discard, undo, runs, log, status, prune)
for _command in (*_RUNNING, init, trust, list_templates, new, check, doctor, install, uninstall):
    app.command("list" if _command is list_templates else None)(_command)
app.add_typer(models, name="models")
app.add_typer(pools, name="pools")


def main() -> None:
    """Run the command line. A failure that the user can mend is one message and status 1."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="dsh-subagents")
    except SubagentError as error:
        warn(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        warn(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
