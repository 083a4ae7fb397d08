"""Runs the turns of children whose backend is another agent."""

from ..host.rpc import Handler
from .assembly import Service


class Outside:
    def __init__(self, service: Service) -> None:
        self.handlers: dict[str, Handler] = {}
        self._service = service

    async def close(self) -> None:
        """End every agent process."""
