"""A method of the pipe with its types, so that mypy checks whoever asks or serves it."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import cached_property
from typing import Any, Generic, TypeVar, get_args

from pydantic import TypeAdapter

from ..core.config.models import Model
from .rpc import Handler

P = TypeVar("P")
M = TypeVar("M", bound=Model)
R = TypeVar("R")
PeerCall = Callable[[str, Mapping[str, Any]], Awaitable[Any]]
"""`Peer.call`."""


class Complete(Model):
    """A shape in which nothing is left out: `None` is sent as null."""

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


class Method(Generic[P, R]):
    __orig_class__: object  # Python sets this to the subscripted class, which holds the two types

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def types(self) -> tuple[Any, ...]:
        """The types of the parameters and of the result."""
        return get_args(self.__orig_class__)

    @cached_property
    def _params(self) -> TypeAdapter[P]:
        return TypeAdapter(self.types[0])

    @cached_property
    def _result(self) -> TypeAdapter[R]:
        return TypeAdapter(self.types[1])


class ToBridge(Method[M, R]):
    async def ask(self, call: PeerCall, params: M) -> R:
        return self._result.validate_python(await call(self.name, params.dump()))


class ToPython(Method[P, R]):
    def served_by(self, handler: Callable[[P], Awaitable[R]]) -> tuple[str, Handler]:
        async def handle(params: object) -> object:
            return _dumped(await handler(self._params.validate_python(params)))

        return self.name, handle


class Notification(Method[P, None]):
    """A message from the bridge, which waits for no answer."""

    def served_by(self, handler: Callable[[P], None]) -> tuple[str, Handler]:
        return self.name, lambda params: handler(self._params.validate_python(params))


class Stream(Method[P, R]):
    """The bridge asks once, and we answer with many items."""

    def served_by(self, handler: Callable[[P], AsyncGenerator[R, None]]) -> tuple[str, Handler]:
        async def handle(params: object) -> AsyncGenerator[object, None]:
            async with aclosing(handler(self._params.validate_python(params))) as items:
                async for item in items:
                    yield _dumped(item)

        return self.name, handle


def _dumped(value: object) -> object:
    if isinstance(value, list):
        return [_dumped(item) for item in value]
    return value.dump() if isinstance(value, Model) else value
