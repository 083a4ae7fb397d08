"""What a script is asked and what it answers, the same in every dialect."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field
from typing import Any, Literal

from .host_context import SUMMARY_END, SUMMARY_START, is_context


@dataclass(frozen=True, init=False)
class Call:
    """A tool call: `Call("read", file_path="a.txt")`."""

    name: str
    arguments: dict[str, Any]

    def __init__(self, name: str, /, **arguments: Any) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "arguments", arguments)


@dataclass(frozen=True)
class Message:
    """One block of text, or one tool result (role `tool`), or an assistant message with its calls."""

    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Request:
    """One model request."""

    provider: str
    model: str
    session_id: str | None
    """Only DeepSeek's route sends a session id."""
    system: str = field(repr=False)
    tools: tuple[str, ...] = field(repr=False)
    messages: tuple[Message, ...]
    body: dict[str, Any] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    """Names are in lower case."""
    size: int
    """The size of the body, in bytes."""
    time: float
    """`time.monotonic()` at arrival."""

    @property
    def text(self) -> str:
        """The text of every message, DSH's context messages included."""
        return "\n".join(message.text for message in self.messages)

    @property
    def prompt(self) -> str:
        """The first thing that the session was told, without DSH's context messages."""
        return next((message.text for message in _spoken(self.messages) if message.role == "user"), "")

    @property
    def new(self) -> tuple[Message, ...]:
        """What came after the last assistant message, without DSH's context messages."""
        replies = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return tuple(_spoken(self.messages[replies[-1] + 1 if replies else 0 :]))

    @property
    def new_text(self) -> str:
        return "\n".join(message.text for message in self.new)

    @property
    def results(self) -> list[str]:
        """The tool results among the new messages."""
        return [message.text for message in self.new if message.role == "tool"]

    @property
    def step(self) -> int:
        """How many times the model has answered in this conversation: 0 in its first request."""
        return sum(message.role == "assistant" for message in self.messages)


def _spoken(messages: Iterable[Message]) -> Iterator[Message]:
    in_summary = False
    for message in messages:
        in_summary = message.role == "user" and (in_summary or message.text.startswith(SUMMARY_START))
        if in_summary:
            in_summary = not message.text.endswith(SUMMARY_END)
        elif message.role != "user" or not is_context(message.text):
            yield message


@dataclass(frozen=True)
class Tally:
    """Usage as a provider reports it. No token is counted twice."""

    fresh_input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


class Reply:
    """The model's answer: `Reply("text", Call(...), Call(...))`, in any order.

    An iterator of strings is streamed piece by piece, so a generator can say something and then block.
    With an error `status`, such as `Reply("Insufficient Balance", status=402)`, the text is the message, and
    `retry_after` gives the seconds of a `Retry-After` header.
    `cached_tokens` (read from the provider's cache) and `cache_write_tokens` come on top of `input_tokens`.
    """

    def __init__(
        self,
        *parts: str | Iterator[str] | Call,
        status: int = 200,
        retry_after: int | None = None,
        max_tokens: bool = False,
        input_tokens: int = 10,
        output_tokens: int = 5,
        cached_tokens: int = 0,
        cache_write_tokens: int = 0,
    ) -> None:
        self._texts = [part for part in parts if not isinstance(part, Call)]
        self.calls = tuple(part for part in parts if isinstance(part, Call))
        self.status = status
        self.retry_after = retry_after
        self.max_tokens = max_tokens
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.cached_tokens = cached_tokens
        self.cache_write_tokens = cache_write_tokens

    def pieces(self) -> Iterator[str]:
        """The text as it is to be streamed. May block."""
        for text in self._texts:
            yield from filter(None, [text] if isinstance(text, str) else text)
