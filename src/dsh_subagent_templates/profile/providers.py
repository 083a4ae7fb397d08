"""Adds a model provider to a profile's patch files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError, Problem
from ..core.names import ROW
from ..files.patch import Patch, editing
from . import install
from .layout import Profile
from .model_server import ServedModel, is_local
from .patches import read_row
from .routes import PROVIDERS_ROW, table_of

_DEFAULT_ROW = "agent-default-model"
# DSH sends no request without a key or this header. A server that needs no key ignores it.
_NO_KEY = ("Authorization", "Bearer none")
_DSH_REPLY_TOKENS = 32_768
_CHAT_API = "openai-completions"
# DSH gives up after five silent minutes and begins again. A CPU can take longer than that to read a prompt.
_LOCAL_TIMEOUTS = {"timeoutMs": 3_600_000, "streamIdleTimeoutMs": 3_600_000}
# Ollama ignores `max_completion_tokens`, and every local server knows the older name.
_REPLY_CAP_FIELD = ("maxTokensField", "max_tokens")


@dataclass(frozen=True)
class NewProvider:
    name: str
    base_url: str
    models: Sequence[ServedModel]
    api: str | None
    key_variable: str | None
    price: Mapping[str, float]
    """Empty if no price is given."""
    is_ollama: bool


def add_provider(profile: Profile, new: NewProvider, *, default: bool) -> list[Path]:
    """Adds the provider, or extends the provider of that name. Returns the patch files that hold the edits."""
    install.create(profile)
    edits = {PROVIDERS_ROW: _add_models}
    if new.price:
        edits[ROW] = _add_prices
    if default:
        edits[_DEFAULT_ROW] = _make_default
    # A row in the home's patch replaces the profile's, where an edit would then do nothing.
    file_of = {row: read_row(profile, row).file or profile.patch_file for row in edits}
    files = list(dict.fromkeys(file_of.values()))
    for file in files:
        with editing(file) as patch:
            for row, edit in edits.items():
                if file_of[row] == file:
                    edit(patch, new)
    return files


def _add_models(patch: Patch, new: NewProvider) -> None:
    config = patch.config(PROVIDERS_ROW)
    providers = _part(config, "providers", {}, patch.file)
    _update(_part(providers, new.name, {}, patch.file), new, patch.file)
    patch.set_config(PROVIDERS_ROW, config)


def _add_prices(patch: Patch, new: NewProvider) -> None:
    config = patch.config(ROW)
    prices = _part(config, "prices", {}, patch.file, ROW)
    for model in new.models:
        _part(prices, f"{new.name}/{model.id}", {}, patch.file, ROW).update(new.price)
    patch.set_config(ROW, config)


def _make_default(patch: Patch, new: NewProvider) -> None:
    patch.set_config(_DEFAULT_ROW, {"provider": new.name, "model": new.models[0].id})


def _update(provider: dict[str, Any], new: NewProvider, file: Path) -> None:
    headers = table_of(provider.get("headers"))
    has_secret = provider.get("apiKeyEnv") or any(header != _NO_KEY for header in headers.items())
    if has_secret and not new.key_variable and str(provider.get("baseURL")).rstrip("/") != new.base_url:
        message = f"`{new.name}` has a key or headers for another address: choose another name, or give --key-env"
        raise ConfigError([Problem(message, file=str(file))])
    if provider and not provider.get("models"):
        message = f"`{new.name}` has all of DSH's models for it, and a list would replace them: choose another name"
        raise ConfigError([Problem(message, file=str(file))])
    provider.update(api=new.api or provider.get("api") or _CHAT_API, baseURL=new.base_url)
    if new.key_variable:
        provider["apiKeyEnv"] = new.key_variable
        if _NO_KEY in headers.items():
            del headers[_NO_KEY[0]]
            if not headers:
                del provider["headers"]
    elif not has_secret:
        provider["headers"] = dict([_NO_KEY])
    _suit_server(provider, new, file)
    models = _part(provider, "models", [], file)
    for served in new.models:
        model = next((it for it in models if table_of(it).get("id") == served.id), None)
        if model is None:
            models.append(model := {"id": served.id})
        if served.window:
            _set_window(model, served.window)
        if served.vision:
            model["input"] = ["text", "image"]
        elif served.vision is False and "input" in model:
            model["input"] = ["text"]


def _suit_server(provider: dict[str, Any], new: NewProvider, file: Path) -> None:
    """Adds what a server of one's own needs, and keeps any value that the user has set."""
    own_server = new.is_ollama or is_local(new.base_url)
    if own_server:
        for key, milliseconds in _LOCAL_TIMEOUTS.items():
            provider.setdefault(key, milliseconds)
    if provider["api"] != _CHAT_API:
        # DSH refuses this setting for its other APIs.
        if table_of(provider.get("compat")).pop(_REPLY_CAP_FIELD[0], None) and not provider["compat"]:
            del provider["compat"]
    elif own_server:
        _part(provider, "compat", {}, file).setdefault(*_REPLY_CAP_FIELD)


def _set_window(model: dict[str, Any], tokens: int) -> None:
    """Sets the window and caps a reply, since some servers refuse a request whose reply could overflow the window."""
    earlier, reply = model.get("contextWindow"), model.get("maxTokens", _DSH_REPLY_TOKENS)
    if isinstance(earlier, int) and reply == earlier // 4:
        model.pop("maxTokens", None)
        reply = _DSH_REPLY_TOKENS
    model["contextWindow"] = tokens
    if isinstance(reply, int) and reply > tokens // 4:
        model["maxTokens"] = tokens // 4


def _part(table: dict[str, Any], key: str, empty: Any, file: Path, row: str = PROVIDERS_ROW) -> Any:
    if table.get(key) is None:
        table[key] = empty
    elif not isinstance(table[key], type(empty)):
        kind = "list" if isinstance(empty, list) else "mapping"
        message = f"`{key}` in the row `{row}` is not a plain {kind}: make it one, or edit the file yourself"
        raise ConfigError([Problem(message, file=str(file))])
    return table[key]
