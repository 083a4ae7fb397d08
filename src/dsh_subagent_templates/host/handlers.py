"""Gives a handler of the pipe typed parameters and results."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ..core.config.models import Model
from .rpc import Handler

M = TypeVar("M", bound=Model)


def typed(shape: type[M], handler: Callable[[M], Awaitable[Model | None] | None]) -> Handler:
    async def dumped(answer: Awaitable[Model | None]) -> object:
        result = await answer
        return result and result.dump()

    def handle(params: Any) -> Awaitable[object] | None:
        answer = handler(shape.model_validate(params))
        return dumped(answer) if inspect.isawaitable(answer) else None

    return handle
