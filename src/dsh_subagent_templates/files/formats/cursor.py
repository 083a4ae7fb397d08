"""Cursor's subagent files."""

import re

from . import claude_code, cursor_guards, guards
from .draft import Draft

_KEYS = ("name", "description", "model", "readonly", "tools", "disallowedTools")
_IGNORED = ("is_background", "background", "color")
_EFFORT = re.compile(r"(?:^|,)\s*+(?:effort|reasoning)\s*+=\s*+([\w-]+)")


def read(draft: Draft) -> None:
    draft.report_unused_keys(_KEYS, _IGNORED)
    draft.identify(draft.path.stem, draft.document.body, description=draft.description_or_opening())
    model, _, options = (draft.text("model") or "").partition("[")
    if effort := _EFFORT.search(options):
        draft.take_effort("model", effort[1])
    draft.take_model(model.strip())
    if draft.flag("readonly"):
        draft.confine("read-only")
    # Cursor has no list of tools, but a file that was copied from Claude Code still means the list that it has.
    claude_code.read_tools(draft)
    with guards.applying(draft):
        cursor_guards.apply(draft)
