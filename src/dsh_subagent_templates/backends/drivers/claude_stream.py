"""Reads what Claude Code writes from a prompt to its result."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..base import Progress, Result, Text, Usage
from .driver import activity

Json = dict[str, Any]
# A request's name for each count, then a result's, in the order of `Usage`.
_COUNTS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


class Response:
    def __init__(self, report: Callable[[Progress], None]) -> None:
        self._report = report
        self._model = ""
        self._usage: Json = {}
        self._counted: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._said = ""
        """The text of the current request."""
        self._start = ""
        """The text of earlier requests that hit the token limit, after which Claude Code has the model go on."""
        self._cut = False

    def take(self, message: Json) -> Result | None:
        match message:
            case {"type": "stream_event", "event": dict(event)}:
                self._follow(event)
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self._cut = message.get("error") == "max_output_tokens"
                for block in blocks:
                    if block["type"] == "tool_use" and block["name"] != "StructuredOutput":
                        self._start = self._said = ""
                        self._report(activity(block["name"], block["input"]))
            case {"type": "result"}:
                self._count()
                self._settle(message.get("model_usage_since_last_result") or {})
                refused = (activity(it["tool_name"], it["tool_input"]) for it in message.get("permission_denials", []))
                return replace(self._ending(message), denied=tuple(f"{it.tool} {it.detail}" for it in refused))
        return None

    def _follow(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": dict(message)}:
                self._count()
                self._model, self._usage, self._said = message.get("model", ""), dict(message.get("usage") or {}), ""
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": str(text)}}:
                self._said += text
                self._report(Text(text))
            case {"type": "message_delta"}:
                self._usage.update({name: count for name, count in (event.get("usage") or {}).items() if count})
                if event.get("delta", {}).get("stop_reason") == "max_tokens":
                    self._start, self._said = self._start + self._said, ""
            case {"type": "message_stop"}:
                self._count()

    def _count(self) -> None:
        """Reports the current request's usage, also if its stream broke off, since the input was paid for."""
        if self._usage:
            counts: Json = {name: self._usage.get(name) or 0 for name in _COUNTS}
            self._counted[self._model].update(counts)
            self._report(replace(Usage(*counts.values()), model=self._model or None))
            self._usage = {}

    def _settle(self, totals: dict[str, Json]) -> None:
        """Reports what only the result has: the cost, and requests that are not streamed, such as a compaction."""
        counted = sum(self._counted.values(), Counter[str]())
        # A cost replaces the estimates under its model's name, and a gateway may answer under another than was asked.
        aliases = [model for model in self._counted if model not in totals]
        for model in sorted(totals, key=lambda model: (model not in self._counted, -totals[model].get("costUSD", 0))):
            total, rest = totals[model], []
            answered_as = aliases.pop(0) if aliases and model not in self._counted else model
            for name, key in _COUNTS.items():
                known = min(counted[name], total.get(key, 0))
                counted[name] -= known
                rest.append(total.get(key, 0) - known)
            # Claude Code prices an unknown model as if that were its default model.
            cost = None if total.get("costBasis") == "unknown" else total.get("costUSD")
            if any(rest) or cost is not None:
                self._report(replace(Usage(*rest), cost=cost, model=answered_as or None))

    def _ending(self, message: Json) -> Result:
        text, stop_reason = message.get("result") or "", message.get("stop_reason")
        if self._cut or stop_reason == "max_tokens":
            return Result(self._start + self._said or text, "max-tokens")
        if (message.get("terminal_reason") or "").startswith("aborted"):
            return Result(stop_reason="aborted")
        if stop_reason == "refusal":
            return Result(text, "refusal")
        if message["is_error"]:
            cause = text or "; ".join(message.get("errors") or []) or message["subtype"]
            return Result(self._start, "error", cause)
        if message.get("structured_output") is not None:
            return Result(json.dumps(message["structured_output"], ensure_ascii=False))
        return Result(self._start + (self._said or text) if self._start else text)
