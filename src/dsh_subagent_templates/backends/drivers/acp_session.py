"""Opens an ACP session, with the login and the choices that agents differ on."""

from collections.abc import Awaitable, Callable
from typing import Any

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from ..base import BackendError
from .acp_agents import AnyAgent

Json = dict[str, Any]
_AUTH_REQUIRED, _NO_SUCH_METHOD = -32000, -32601


class Session:
    id = ""
    model: str | None = None
    """The model in use, if the agent says."""

    def __init__(self, agent: ClientSideConnection, greeting: schema.InitializeResponse, kind: AnyAgent) -> None:
        self._agent, self._kind = agent, kind
        self._logins = [method.id for method in greeting.auth_methods or []]
        able = greeting.agent_capabilities
        self._resumes = bool(able and able.session_capabilities and able.session_capabilities.resume)
        self._loads = bool(able and able.load_session)
        self._offered: Json = {}

    @property
    def resumable(self) -> bool:
        return self._resumes or self._loads

    async def open(self, id_: str, cwd: str, servers: list[Json]) -> None:
        """Reopen the session `id_`, or start one if that is empty."""
        place = {"cwd": cwd, "mcpServers": servers}
        if id_:
            self._offered = await self._logged_in(lambda: self._reopen({"sessionId": id_, **place}))
        else:
            self._offered = await self._logged_in(lambda: self._request("session/new", place))
        self.id = id_ or self._offered["sessionId"]
        self.model = (self._offered.get("models") or {}).get("currentModelId")

    async def choose_model(self, wanted: str) -> None:
        models = (self._offered.get("models") or {}).get("availableModels")
        if self._option("model") or not models:
            await self._choose("model", "model", wanted)
            self.model = wanted
        else:
            self.model = _pick({model["modelId"]: model["name"] for model in models}, wanted)
            await self._request("session/set_model", {"sessionId": self.id, "modelId": self.model})

    async def choose_effort(self, wanted: str) -> None:
        await self._choose("thought_level", "reasoningEffort", wanted)

    async def _choose(self, category: str, key: str, wanted: str) -> None:
        if not (option := self._option(category)):
            raise BackendError(f"it offers no choice of `{key}`: remove that from the template")
        choices = {it["value"]: it["name"] for group in option["options"] for it in group.get("options", [group])}
        choice = {"sessionId": self.id, "configId": option["id"], "value": _pick(choices, wanted)}
        self._offered |= await self._request("session/set_config_option", choice)

    def _option(self, category: str) -> Json | None:
        options = self._offered.get("configOptions") or []
        return next((it for it in options if it.get("category") == category and it.get("type") == "select"), None)

    async def _reopen(self, place: Json) -> Json:
        # Some agents advertise a method that they lack.
        for method, advertised in (("session/resume", self._resumes), ("session/load", self._loads)):
            try:
                if advertised:
                    return await self._request(method, place)
            except acp.RequestError as error:
                if error.code != _NO_SUCH_METHOD:
                    raise
        raise BackendError("it cannot reopen a session once its process has ended: start a new subagent")

    async def _logged_in(self, call: Callable[[], Awaitable[Json]]) -> Json:
        try:
            return await call()
        except acp.RequestError as error:
            if error.code != _AUTH_REQUIRED:
                raise
            if not (method := self._kind.login(self._logins)):
                remedy = "log in with the agent in a terminal, or name its key in `passEnv`"
                raise BackendError(f"{str(error).rstrip('.')}: {remedy}") from error
        await self._agent.authenticate(method)
        return await call()

    async def _request(self, method: str, params: Json) -> Json:
        """Sends a raw request. The SDK's methods drop `models`, which Gemini CLI offers instead of `configOptions`."""
        return await self._agent._conn.send_request(method, params) or {}


def _pick(choices: dict[str, str], wanted: str) -> str:
    """The value of the choice that has this value or name."""
    for value, name in choices.items():
        # DSH's values are JSON lists of a provider and a model.
        if wanted.casefold() in (value.casefold(), name.casefold()) or value.endswith(f',"{wanted}"]'):
            return value
    raise BackendError(f"it has no `{wanted}`: choose from {', '.join(choices.values())}")
