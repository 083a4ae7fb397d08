"""Finds the child that a call names."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ..core import limits, wording
from ..core.children.child import Child
from ..core.config.problems import nearest
from ..host.protocol import ToolResult
from ..service.facade import Service
from .tool import TEXT, Arguments, record

Name = Annotated[str, Field(max_length=limits.NAME_CHARS * 4)]
Names = Annotated[list[Name], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
STATUS = record(name=TEXT, status=TEXT)


class Named(Arguments):
    name: Name


def unknown(service: Service, parent: str, name: str) -> str:
    names = [other.name for other in service.views.children(parent, 1000)]
    return wording.unknown_name(name, nearest(name, names, 3))


async def reachable(service: Service, parent: str, name: str) -> Child | ToolResult:
    """The child, or the result that says why there is none."""
    child = await service.children.find(parent, name)
    if child is None:
        return status(name, "unknown", unknown(service, parent, name))
    return status(name, "ended", wording.has_ended(name)) if child.ended else child


def status(name: str, status: str, text: str) -> ToolResult:
    return ToolResult(value={"name": name, "status": status}, text=text)
