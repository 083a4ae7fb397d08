"""Asks a model server which models it has, how large their windows are, and whether they see images."""

import http.client
import ipaddress
import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from ..core.errors import SubagentError
from .routes import table_of

_SECONDS = 10
_LOADING_SECONDS = 300
_MOST_BYTES = 20_000_000
_LOCAL_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
# Ollama and LM Studio give these as a model's owner.
_LOCAL_OWNERS = ("library", "organization_owner")


class NoAnswer(SubagentError):
    """The server is down, refuses, or does not speak JSON."""


@dataclass(frozen=True)
class ServedModel:
    id: str
    window: int | None = None
    """What the server gives one request, which is often less than the model was trained for."""
    vision: bool | None = None
    unusable: str | None = None
    """Why the model should not be added as it is now."""


def is_local(url: str) -> bool:
    """Whether the address is on this machine or a private network, by its spelling alone."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_ENDINGS)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user did not give."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class ModelServer:
    def __init__(self, base_url: str, key: str | None, *, anthropic: bool) -> None:
        self._api = f"{base_url}/v1" if anthropic else base_url
        self._root = self._api.removesuffix("/v1")
        self._local = is_local(base_url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "dsh-subagents"}
        if anthropic:
            self._headers |= {"anthropic-version": "2023-06-01", "x-api-key": key or "none"}
        else:
            self._headers["Authorization"] = f"Bearer {key or 'none'}"
        self._http = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if self._local else None))
        self.is_ollama = False
        """Known once `models` has returned."""
        self.listed: list[str] = []
        """The names of all its models, once `models` has returned."""

    def models(self, wanted: Sequence[str]) -> list[ServedModel]:
        """The wanted models, or else all that the server lists. Raises `NoAnswer` if it lists nothing."""
        entries = {it["id"]: it for it in _tables(self._ask(f"{self._api}/models").get("data")) if _is_id(it.get("id"))}
        if not entries:
            raise NoAnswer(f"{self._api}/models lists no model")
        self.listed = list(entries)
        owners = [entry.get("owned_by") for entry in entries.values()]
        # llama.cpp answers with its one model whatever name a request gives.
        fallback = next(iter(entries.values())) if owners == ["llamacpp"] else {}
        if fallback:
            self.listed += wanted
        found = [_from_list(id_, entries.get(id_, fallback)) for id_ in wanted or entries]
        if any(it.window for it in found) or not (self._local or any(owner in _LOCAL_OWNERS for owner in owners)):
            return found
        for ask_in_its_own_api in (self._ollama, self._lm_studio):
            with suppress(NoAnswer):
                return list(ask_in_its_own_api(found))
        return found

    def _ollama(self, models: Sequence[ServedModel]) -> Iterator[ServedModel]:
        """Ollama tells the window of a loaded model only, so a model is loaded to learn the server's default."""
        loaded, default = self._ollama_windows(), None
        self.is_ollama = True
        self.listed += [name.removesuffix(":latest") for name in self.listed]
        for model in models:
            try:
                shown = self._ask(f"{self._root}/api/show", {"model": model.id})
            except NoAnswer:
                yield model
                continue
            abilities = shown.get("capabilities")
            if isinstance(abilities, list) and "tools" not in abilities:
                yield replace(model, unusable="Ollama says that it cannot call tools")
                continue
            facts = table_of(shown.get("model_info"))
            trained = _count(facts.get(f"{facts.get('general.architecture')}.context_length"))
            own = re.search(r"^num_ctx\s+(\d{1,9})\s*$", str(shown.get("parameters")), re.MULTILINE)
            window = int(own[1]) if own else trained if shown.get("remote_host") else loaded.get(model.id) or default
            if window is None:
                with suppress(NoAnswer):
                    self._ask(f"{self._root}/api/generate", {"model": model.id, "stream": False}, _LOADING_SECONDS)
                    window = self._ollama_windows().get(model.id)
                # A window as large as the model allows says nothing of the default.
                default = window if window != trained else None
            vision = "vision" in abilities if isinstance(abilities, list) else None
            yield replace(model, window=window and min(window, trained or window), vision=vision)

    def _ollama_windows(self) -> dict[str, int | None]:
        running = self._ask(f"{self._root}/api/ps").get("models")
        if not isinstance(running, list):
            raise NoAnswer("this is not Ollama")
        windows = {str(it.get("name")): _count(it.get("context_length")) for it in _tables(running)}
        return windows | {name.removesuffix(":latest"): window for name, window in windows.items()}

    def _lm_studio(self, models: Sequence[ServedModel]) -> Iterator[ServedModel]:
        """LM Studio chooses a model's window when it loads the model."""
        known: dict[str, ServedModel] = {}
        for entry in _tables(self._ask(f"{self._root}/api/v1/models").get("models")):
            key, vision = str(entry.get("key")), table_of(entry.get("capabilities")).get("vision") is True
            if entry.get("type") != "llm":
                known[key] = ServedModel(key, unusable="it is not a chat model")
                continue
            known[key] = ServedModel(key, None, vision, "its window is unknown until you load it in LM Studio")
            for instance in _tables(entry.get("loaded_instances")):
                id_, window = str(instance.get("id")), _count(table_of(instance.get("config")).get("context_length"))
                known[id_] = ServedModel(id_, window, vision)
        return (known.get(model.id, model) for model in models)

    def _ask(self, url: str, body: dict[str, Any] | None = None, seconds: float = _SECONDS) -> dict[str, Any]:
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, self._headers)
        try:
            with self._http.open(request, timeout=seconds) as response:
                return table_of(json.loads(response.read(_MOST_BYTES)))
        except urllib.error.HTTPError as error:
            error.close()
            raise NoAnswer(f"{url} answers with status {error.code}") from None
        except OSError as error:
            reason = getattr(error, "reason", error)
            raise NoAnswer(f"{url} does not answer ({getattr(reason, 'strerror', None) or reason})") from None
        except (ValueError, RecursionError, http.client.HTTPException):
            # The text of such an error can hold a header, and so the key.
            raise NoAnswer(f"{url} gives no JSON") from None


def _from_list(id_: str, entry: dict[str, Any]) -> ServedModel:
    """The fields are those of llama.cpp, vLLM, OpenRouter, Groq and Anthropic."""
    names = ("max_model_len", "context_length", "context_window", "max_input_tokens")
    sizes = [table_of(entry.get("meta")).get("n_ctx"), *map(entry.get, names)]
    inputs = table_of(entry.get("architecture")).get("input_modalities")
    vision = "image" in inputs if isinstance(inputs, list) else None
    return ServedModel(id_, next(filter(None, map(_count, sizes)), None), vision)


def _tables(value: object) -> list[dict[str, Any]]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 < value <= 10**9 else None


def _is_id(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value.strip())
