"""What each model request in a log has used. Where the provider gave no figure, a cautious estimate stands in."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..children.child import OUTSIDE_PROVIDER
from ..children.usage import Charge, Tokens
from ..messages.room import BYTES_PER_TOKEN
from .fold import Fold, Turn

_SEARCH = Tokens(input=20_000, output=2_000)
"""DSH logs no usage for the request behind `web_search`, in which the model reads up to five pages of results."""
_SUMMARY_TOKENS = 2_000


def tokens_of(counts: Mapping[str, Any]) -> Tokens:
    keys = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    return Tokens.of(*(int(counts.get(key) or 0) for key in keys))


def estimate(request_bytes: int, reply_bytes: int) -> Tokens:
    return Tokens(input=request_bytes // BYTES_PER_TOKEN, output=1 + reply_bytes // BYTES_PER_TOKEN)


def charges_of(fold: Fold, kind: str, data: dict[str, Any], time: float) -> Iterator[Charge]:
    route, turn = fold.ran_on or str(fold.route or "unknown"), fold.turn or Turn(number=0)
    if route.startswith(f"{OUTSIDE_PROVIDER}/"):
        return  # an outside agent's usage is booked as it reports it, with the model that really ran
    if kind == "assistant/attempt":
        # A charge that is dated after a failure would show the provider as answering again.
        yield from _of_failed_try(turn, route, data, turn.due_at or time)
    elif kind == "compaction/summary":
        yield _of_compaction(fold, data, time)
    elif kind != "assistant/message":
        yield Charge(f"deepseek-official/{data['body']['model']}", _SEARCH, time, "estimate")
    elif (tokens := tokens_of(data.get("usage") or {})).total:
        yield Charge(route, tokens, time)
        # The tries that broke off were this very request, whose size is now known.
        short = sum(max(tokens.input - guess, 0) for guess in turn.broken_inputs)
        yield from [Charge(route, Tokens(input=short), time, "estimate")] if short else ()
    else:
        yield Charge(route, tokens := _guess(data, data["message"]["content"]), time, "estimate")
    if kind == "assistant/message":
        turn.broken_inputs, fold.last_input = [], tokens.input or fold.last_input


def _of_compaction(fold: Fold, data: dict[str, Any], time: float) -> Charge:
    route, tokens = f"{data['provider']}/{data['model']}", tokens_of(data.get("usage") or {})
    if tokens.total:
        return Charge(route, tokens, time, "compaction")
    return Charge(route, Tokens(input=fold.last_input, output=_SUMMARY_TOKENS), time, "estimate")


def _guess(data: dict[str, Any], reply: object) -> Tokens:
    return estimate(data.get("requestBytes", 0), len(json.dumps(reply, ensure_ascii=False).encode(errors="replace")))


def _of_failed_try(turn: Turn, route: str, data: dict[str, Any], time: float) -> Iterator[Charge]:
    """A try that the provider refused has streamed nothing, and costs nothing."""
    chunks = [record["chunk"] for record in data["stream"] if record.get("chunk")]
    streamed = [piece for record in data["stream"] for piece in record.get("texts") or record.get("args") or ()]
    if (tokens := tokens_of(next((it["usage"] for it in reversed(chunks) if it.get("usage")), {}))).total:
        turn.broken_inputs.append(tokens.input)
        yield Charge(route, tokens, time)
    elif streamed:
        tokens = _guess(data, "".join(streamed))
        turn.broken_inputs.append(tokens.input)
        yield Charge(route, tokens, time, "estimate")
