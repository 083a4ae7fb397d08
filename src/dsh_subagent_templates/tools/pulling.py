"""How a tool differs for a parent that nothing can be pushed to, such as a client of the MCP server."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ..core.children.child import Child
from ..core.config.catalog import Catalog
from ..host.protocol import ToolCall
from ..service.facade import Mode, Order, Service, Waited

A = TypeVar("A")


class Pull(Protocol):
    """One call of such a parent. The children's messages are added to whatever text the tool gives."""

    @property
    def room(self) -> int:
        """The bytes that the call may return."""

    async def start(self, order: Order) -> tuple[Child, bool]:
        """The child, and whether it is new: a repeated call gives the same one."""

    async def wait(
        self, children: Sequence[Child], mode: Mode = "all", seconds: float | None = None, *, named: bool = True
    ) -> Waited:
        """Waits for no longer than the call may last.

        If the caller has `named` the children, it gets their results even if another call has had them.
        """


@dataclass(frozen=True, kw_only=True)
class Pulled(Generic[A]):
    """What is left out is as for a session."""

    describe: Callable[[Catalog | None], str] | None = None
    run: Callable[[Service, ToolCall, A, Pull], Awaitable[str]] | None = None
