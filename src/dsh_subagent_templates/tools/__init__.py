"""The seven tools: check the arguments, call the service, word the result."""

from collections.abc import Awaitable, Callable
from typing import Any

from ..core import tool_names
from ..core.tool_definitions import DELEGATE_ACTION
from ..service.facade import Service
from . import delegate, manage
from .call import Answer, Call

_ACTIONS: dict[str, Callable[[Service, Call], Awaitable[Answer]]] = {
    DELEGATE_ACTION: delegate.delegate,
    tool_names.LIST_TEMPLATES: delegate.list_templates,
    tool_names.LIST: manage.list_children,
    tool_names.MESSAGE: manage.message,
    tool_names.INTERRUPT: manage.interrupt,
    tool_names.DELETE: manage.delete,
    tool_names.ASK_PARENT: manage.ask_parent,
}


async def run_tool(service: Service, params: Any) -> dict[str, Any]:
    call = Call.model_validate(params)
    return vars(await _ACTIONS[call.action](service, call))
