"""What a tool is: a name, its arguments, who is offered it, and what it does."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from ..core.children.scope import admits
from ..core.config.models import ToolFilter
from ..core.config.validation import parse
from ..core.errors import CallError, ConfigError
from ..host.protocol import ToolCall, ToolDefinition, ToolResult
from ..service.facade import Role, Service
from .pulling import Pull, Pulled

A = TypeVar("A", bound="Arguments")
Json = dict[str, Any]

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)


@dataclass(frozen=True, kw_only=True)
class SubagentTool(Generic[A]):
    """One of this plugin's own tools. A module of this package offers one by defining `TOOL`."""

    name: str
    description: str
    """Every byte of this, and of the arguments, is paid for in each request."""
    arguments: type[A]
    output: Json
    offered_to: Callable[[Role, str], bool]
    """Says whether a session gets the tool, given its role and the name that the model sees."""
    run: Callable[[Service, ToolCall, A], Awaitable[ToolResult]]
    parallel: bool = False
    bulky: bool = False
    """Its result can be as long as a child's answer."""
    adapt: Callable[[Service, Role, ToolDefinition], ToolDefinition] | None = None
    """Fits the tool's name, description or parameters to a session."""
    read_only: bool = False
    """It starts, stops and changes nothing."""
    advise: Callable[[Json], str] | None = None
    """Given the arguments of a call that was refused for them, says how to call the tool."""
    pulled: Pulled[A] = field(default_factory=Pulled)

    @property
    def parameters(self) -> Json:
        return parameters_of(self.arguments)

    def definition(self, service: Service, role: Role) -> ToolDefinition:
        plain = ToolDefinition(
            name=self.name,
            action=self.name,
            description=self.description,
            parameters=self.parameters,
            output=self.output,
            parallel=self.parallel,
            bulky=self.bulky,
        )
        return self.adapt(service, role, plain) if self.adapt else plain

    async def call(self, service: Service, call: ToolCall) -> ToolResult:
        return await self.run(service, call, self._parse(call.arguments))

    async def pull(self, service: Service, call: ToolCall, pull: Pull) -> str:
        if self.pulled.run is None:
            return (await self.call(service, call)).text
        return await self.pulled.run(service, call, self._parse(call.arguments), pull)

    def _parse(self, text: str) -> A:
        """The host does not validate arguments."""
        if self.arguments is Unchecked:
            return self.arguments()
        given = None
        try:
            return parse(self.arguments, given := json.loads(text))
        except (ConfigError, RecursionError) as error:
            problems = error.problems if isinstance(error, ConfigError) else ["they are nested too deeply"]
            found = "; ".join(str(problem)[:300] for problem in problems[:8])
            takes = ", ".join(self.arguments.model_fields) or "nothing"
            refusal = f"Wrong arguments, so nothing was done. {found}. This tool takes: {takes}."
            if self.advise:
                refusal += " " + self.advise(given if isinstance(given, dict) else {})
            raise CallError(refusal) from None


class Unchecked(Arguments):
    """For a tool that reads the call's JSON itself."""


def record(**properties: Any) -> Json:
    """The schema of an object with all of these."""
    return {"type": "object", "properties": properties, "required": list(properties)}


@cache
def parameters_of(arguments: type[Arguments]) -> Json:
    """Only what a model needs in order to call it: bounds and defaults are left to the error that a call gets."""

    def small(schema: Json) -> Json:
        schema = {**next(iter(schema.get("anyOf", ())), {}), **schema}
        kept: Json = {key: schema[key] for key in ("type", "enum", "description") if key in schema}
        return {**kept, "items": small(schema["items"])} if "items" in schema else kept

    full = arguments.model_json_schema()
    properties = {name: small(schema) for name, schema in full["properties"].items()}
    return {
        "type": "object",
        "properties": properties,
        **({"required": full["required"]} if "required" in full else {}),
    }


# Who is offered a tool


def delegators(role: Role, name: str) -> bool:
    return role.catalog is not None and admits(_filter_of(role), name)


def parents(role: Role, name: str) -> bool:
    """Whoever has children may manage them, so a template need not allow these by name."""
    tool_filter = _filter_of(role)
    return role.is_parent and admits(tool_filter and ToolFilter(deny=tool_filter.deny or []), name)


def children(role: Role, name: str) -> bool:
    return role.child is not None and not role.child.deleted


def _filter_of(role: Role) -> ToolFilter | None:
    return role.child.spec.template.tool_filter if role.child else None
