"""Remembers the files of a folder as they were when a child that has no checkout began a task in it."""

import time
from pathlib import Path

from . import creating, origin
from .checkout import origin_of
from .disk import delete_tree, in_thread, locked
from .git import explained
from .record import Record
from .rewrite import exclusive
from .specimens import Specimen
from .workbench import Layout, Workbench, opened

_FAILURE = "The files could not be read"


async def take(layout: Layout, cwd: Path) -> None:
    """Start anew, unless the last check did not pass: the edits that it was about must not drop out of sight."""
    record = Record.read(layout.record)
    if record and record.last_check and record.last_check.state != "passed":
        return
    with explained(_FAILURE):
        await in_thread(delete_tree, layout.folder)
        found, outer = await origin_of(layout.journals, cwd)
        history = outer.history if outer else await origin.read_history(found)
        layout.journals.mkdir(mode=0o700, exist_ok=True)
        layout.folder.mkdir()
        async with locked(layout.folder) as lock:
            bench = Workbench(layout, Record(origin=found, history=history, created=int(time.time()), pin="none"), lock)
            await creating.make_shadow(bench)
            await bench.hold(tree := await creating.read_parent(bench))
            bench.save(bench.record.but(phase="ready", base=tree))


async def changes(layout: Layout) -> Specimen | None:
    """All that has changed in the folder since. None if no baseline was taken."""
    with explained(_FAILURE):
        async with opened(layout) as bench:
            if bench is None:
                return None
            async with exclusive(layout.journals, bench.origin.top):
                return Specimen.of(bench, bench.record.base, await bench.parent.snapshot(bench.record.base))
