"""Keeps a summary of the last reading of a checkout, so that a list of many checkouts needs no Git."""

import contextlib
import json
from dataclasses import asdict

from ..core.changes import Glance
from .workbench import Layout


def note(layout: Layout, glance: Glance) -> None:
    """Needs the checkout's lock. A summary that cannot be written is only missed."""
    with contextlib.suppress(OSError):
        draft = layout.glance.with_suffix(".draft")
        draft.write_text(json.dumps([_edition(layout), asdict(glance)]), encoding="utf-8")
        draft.replace(layout.glance)


def last(layout: Layout) -> Glance | None:
    """None if there is no summary, or if a merge, a check or anything else has changed the record since."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        edition, fields = json.loads(layout.glance.read_bytes())
        if edition == _edition(layout):
            return Glance(**fields)
    return None


def _edition(layout: Layout) -> str:
    status = layout.record.stat()
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"
