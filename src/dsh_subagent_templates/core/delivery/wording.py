"""Messages and tool results as models read them. None of this text holds a session id."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from .. import limits, tool_names
from ..children.child import Child
from .messages import Kind, Message
from .reports import Report

SIBLINGS_SHOWN = 20

_BREAKS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_BLANKS = "\x00-\x09\x0e-\x1b\x1f \xa0\xad\u2000-\u200f\u202a-\u202f\u205f-\u206f\u3000\ufeff"
_OPENING = re.compile(rf"(?:\A|(?<=[{_BREAKS}]))(?=[{_BLANKS}]*subagent[{_BLANKS}]*[\"“”＂])", re.IGNORECASE)
_UNESCAPED = re.compile("[\x7f-\x9f\u2028\u2029]")
_ENDINGS = {
    "completed": "finished.",
    "max-tokens": "ran out of tokens, so its answer is cut off.",
    "failed": "failed.",
    "budget": "was stopped by its budget.",
    "restart": "was stopped by a restart.",
}


def quote(name: str) -> str:
    """A name as a JSON string: on one line, and unable to close its own quotes."""
    return _UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(name, ensure_ascii=False))


def quote_all(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def defuse(text: str) -> str:
    """Marks lines of a child's text that look like the opening of a notice as quoted."""
    return _OPENING.sub("> ", text)


def opening(message: Message) -> str:
    ending = _ENDINGS[message.body.outcome] if isinstance(message.body, Report) else "sent a message:"
    return f"subagent {quote(message.name)} {ending}"


def render(message: Message) -> str:
    """The text that the recipient reads."""
    if isinstance(message.body, Report):
        return f"{opening(message)}\n{defuse(_account(message.body))}"
    if message.kind is Kind.QUESTION:
        return f"{opening(message)}\n{defuse(message.body)}"
    return message.body


def _account(report: Report) -> str:
    lines = []
    if report.outcome == "failed":
        lines.append(f"Cause: {report.cause}")
    elif report.outcome == "budget":
        lines.append(f"It used up its {report.cause}.")
    if report.outcome in ("budget", "restart", "max-tokens"):
        lines.append(f"{tool_names.MESSAGE} continues it.")
    if report.outcome == "completed":
        lines.append(report.text or "Its answer was empty.")
    elif report.text:
        lines += ["What it last said:", report.text]
    if report.whole_text_file:
        lines.append(f"[Cut at {limits.RESULT_BYTES // 1024} KiB. The whole text is in {report.whole_text_file}]")
    if report.route:
        moved = f", moved from {', '.join(report.moved_from)} (quota spent)" if report.moved_from else ""
        lines.append(f"[{report.route}{moved}; {report.usage.total:,} tokens; {report.seconds:g} s]")
    return "\n".join(lines)


def child_context(name: str, schema: dict[str, Any] | None) -> str:
    text = (
        f"You are the subagent {quote(name)}. You and your parent agent cannot see each other's "
        "conversation. Your final message is delivered to it by itself, so make it complete. "
        "No reply comes within your turn."
    )
    if schema is not None:
        text += f" Your final message must be only JSON that matches: {json.dumps(schema, ensure_ascii=False)}"
    return text


def repair_request(mistake: str) -> str:
    return f"Your answer does not match the required schema: {mistake}. Reply with only the corrected JSON."


def started(child: Child) -> str:
    state = "is queued until a slot is free" if child.status == "queued" else "has started"
    return f"Subagent {quote(child.name)} {state}. Its result will come as a message: do not poll for it."


def siblings(shown: Sequence[Child], count: int) -> str:
    listed = ", ".join(f"{quote(child.name)} ({child.status})" for child in shown)
    more = f" and {count - len(shown)} older ({tool_names.LIST})" if count > len(shown) else ""
    return f"Your other subagents: {listed}{more}. Deleting them is up to you."


def name_taken(name: str) -> str:
    return (
        f"You already have a subagent named {quote(name)}. Choose another name, "
        f"continue it with {tool_names.MESSAGE}, or free the name with {tool_names.DELETE}."
    )


def unknown_name(name: str, close: Sequence[str]) -> str:
    hint = f"Did you mean {quote_all(close)}?" if close else f"{tool_names.LIST} shows the names."
    return f"You have no subagent named {quote(name)}. {hint}"


def has_ended(name: str) -> str:
    return f"Subagent {quote(name)} has ended: the user archived it or its session is gone. Start a new one."
