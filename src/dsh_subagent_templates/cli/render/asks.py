"""What a project's files ask for, as the user reads it before trusting them."""

import json
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...core.config.trust import Ask

_MEANINGS = {
    "verify": "runs as the check",
    "setup": "runs in each checkout",
    "backend": "starts this agent",
    "functions": "run outside the sandbox",
    "mcpServers": "starts these servers of yours",
}


def ask_lines(ask: "Ask") -> Iterator[str]:
    """Every value is shown whole and with its control characters spelt out, since a part could mislead."""
    title = f"{_visible(ask.name)} (template `{ask.id}`)" if ask.id else _visible(ask.name)
    yield f"{title}{', already trusted' if ask.trusted else ''}"
    yield from (f"  It {_visible(note)}." for note in ask.notes)
    if ask.is_summed_up:
        return
    now, before = ask.terms | ask.guards, ask.before | ask.held
    for key in dict.fromkeys([*now, *before]):
        if key not in now:
            yield f"  {_visible(key)}: NO LONGER {_value(key, before[key])}"
            continue
        meaning = f"  ({_MEANINGS[key]})" if key in _MEANINGS else ""
        yield f"  {_visible(key)}: {_value(key, now[key])}{meaning}"
        earlier = (ask.held if key != "verify" and ask.held.get(key) != ask.guards.get(key) else ask.before).get(key)
        if earlier not in (None, now[key]):
            yield f"    was: {_value(key, earlier)}"
    if not (now or before):
        yield "  It asks for nothing."


def _value(key: str, value: Any) -> str:
    if key.endswith(("verify", "setup")) and isinstance(value, list):
        return _visible(shlex.join(map(str, value)))
    return _visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _visible(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
