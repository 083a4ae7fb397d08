"""`prune`."""

from typing import Annotated

import typer

from ...core.changes import KEEP_DAYS
from ...profile.layout import find_home
from ..ages import moment_ago
from ..options import HomeOption
from ..render.output import one_line, say
from ..render.problems import counted

_IDS_SHOWN = 5


def prune(
    older_than: Annotated[
        str, typer.Option(metavar="AGE", help="How long a run must have been quiet, or a checkout removed.")
    ] = f"{KEEP_DAYS}d",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    home: HomeOption = None,
) -> None:
    """Remove old runs and merged or discarded work."""
    import asyncio

    from ...service.offline import prune_runs
    from ...service.views import short_id

    def named(runs: list[str]) -> str:
        ids = ", ".join(map(short_id, runs[:_IDS_SHOWN])) + ", …" * (len(runs) > _IDS_SHOWN)
        return one_line(f"{counted(len(runs), 'run')} ({ids})")

    pruned = asyncio.run(prune_runs(find_home(home), moment_ago("--older-than", older_than), dry_run=dry_run))
    verb = "Would remove" if dry_run else "Removed"
    if pruned.checkouts:
        say(f"{verb} {counted(pruned.checkouts, 'old checkout')}, beyond the reach of `undo`.")
    if pruned.runs:
        say(f"{verb} {named(pruned.runs)} with {counted(pruned.children, 'subagent')}.")
    elif not pruned.checkouts:
        say("Nothing to remove.")
    for reason, runs in pruned.kept.items():
        say(f"Kept {named(runs)}: {reason}")
