"""Makes tools of a program's typed functions."""

import asyncio
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from ..backends import Tool
from ..backends.threads import in_thread
from ..core import limits
from ..core.errors import CallError
from ..core.text import well_formed
from .arguments import checked, schema_of

# Providers allow 64 characters, of which an outside agent takes some for a prefix.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,47}")
_ERROR_CHARS = 4000


class Functions(dict[str, Tool]):
    """A program's functions as tools, by name. Raises `CallError` for a function that cannot be a tool."""

    def __init__(self, functions: Iterable[Callable[..., Any]] = ()) -> None:
        if not isinstance(functions, Iterable) or isinstance(functions, str | Mapping):
            raise CallError("`functions` must be a list of functions, such as `[look_up]`.")
        for tool in (_Function(function).tool for function in functions):
            if self.setdefault(tool.name, tool) is not tool:
                raise CallError(f"Two functions are named `{tool.name}`: rename one.")


class _Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        inner, bound = (function.func, function.keywords) if isinstance(function, functools.partial) else (function, {})
        name = self._name = getattr(function, "__name__", None) or getattr(inner, "__name__", "")
        if not (callable(function) and _NAME.fullmatch(name)):
            raise CallError(
                f"{name or type(function).__name__!r} cannot be a tool: give a function whose name is up to 48 "
                "ASCII letters, digits and underscores."
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise CallError(f"Function `{name}` cannot be a tool, since it yields: return a list instead.")
        try:
            # What a partial has bound is the program's choice, and not the model's.
            parameters = inspect.signature(function, eval_str=True).parameters.values()
            self._parameters = {f"p{i}": it for i, it in enumerate(parameters) if it.name not in bound}
            self._model = _model_of(name, self._parameters)
            schema = schema_of(self._model)
        except Exception as error:
            cause = str(error).partition("\n")[0].partition(". Set `")[0]
            remedy = "Give each parameter a name and a type that JSON can hold, defined at the top of its module."
            raise CallError(f"Function `{name}` cannot be a tool: {cause}. {remedy}") from error
        self.tool = Tool(name, inspect.getdoc(inner) or name, schema, self._call)

    async def _call(self, arguments: object) -> str:
        try:
            call = self._bind(checked(self._model, arguments))
        except CallError:
            raise
        except Exception as error:  # from a validator of the program's own
            raise self._failure(error) from error
        try:
            result = call() if inspect.iscoroutinefunction(self._function) else await in_thread(lambda: self._run(call))
            text = _text(await result if inspect.isawaitable(result) else result)
        except _Raised as raised:
            raise self._failure(raised.args[0]) from None
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._failure(error) from None  # the function awaited something that was cancelled
        if (size := len(text.encode())) > limits.MESSAGE_BYTES:
            limit = limits.MESSAGE_BYTES >> 20
            raise CallError(f"`{self._name}` ran, but its result of {size:,} bytes is over {limit} MiB: ask for less.")
        return text

    def _bind(self, values: BaseModel) -> Callable[[], Any]:
        by_place, by_name = [], {}
        for field, parameter in self._parameters.items():
            # pydantic copies a default, where Python passes the very object.
            own_default = field not in values.model_fields_set and parameter.default is not parameter.empty
            own_default &= not isinstance(parameter.default, FieldInfo)
            value = parameter.default if own_default else getattr(values, field)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                by_place.append(value)
            else:
                by_name[parameter.name] = value
        return functools.partial(self._function, *by_place, **by_name)

    @staticmethod
    def _run(call: Callable[[], Any]) -> Any:
        try:
            return call()
        except BaseException as error:
            raise _Raised(error) from None

    def _failure(self, error: BaseException) -> CallError:
        return CallError(f"`{self._name}` raised {type(error).__name__}: {error}"[:_ERROR_CHARS].removesuffix(": "))


class _Raised(Exception):
    """Carries an exception out of a thread. A future cannot hold every kind: `StopIteration` would never arrive."""


def _model_of(name: str, parameters: Mapping[str, inspect.Parameter]) -> type[BaseModel]:
    """The model of the arguments. Its fields have aliases, as a parameter may be called `json`, `schema` or `_id`."""
    fields: dict[str, Any] = {}
    for field, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"it takes `{str(parameter).partition(':')[0]}`")
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[field] = (Annotated[kind, Field(alias=parameter.name)], default)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _text(result: object) -> str:
    if result is None:
        return "Done."
    if isinstance(result, str):
        return well_formed(result) or "(empty)"
    return to_json(result, fallback=str).decode()
