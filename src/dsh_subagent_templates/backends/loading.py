"""Turns an entry of `backends` into a provider. No agent's SDK is imported here."""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from ..core.config.problems import unknown_name
from ..core.errors import ConfigError, Problem
from .base import Provider

ENTRY_POINT_GROUP = "dsh_subagent_templates.providers"
BUILT_IN = {
    "acp": f"{__package__}.builtin:Acp",
    "claude-code": f"{__package__}.builtin:ClaudeCode",
    "codex": f"{__package__}.builtin:Codex",
    "dsh-provider": f"{__package__}.foreign:DshProvider",
    "dsh-sdk": f"{__package__}.builtin:DshSdk",
}


@functools.cache
def installed() -> Mapping[str, str]:
    """The factories that installed packages offer, by name."""
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP)}


def build(name: str, kind: str, options: Mapping[str, Any]) -> Provider:
    """Call the factory of type `kind`. The paths of a `ConfigError` are relative to the entry."""
    factory = _factory(kind)
    if "name" in options:
        raise ConfigError([Problem("is not an option: the key is the name, so remove it", path=("name",))])
    try:
        inspect.signature(factory).bind(name=name, **options)
    except (TypeError, ValueError) as error:
        message = f"`{kind}` is called with `name` and these options, which do not fit it ({error})"
        raise ConfigError([Problem(message)]) from None
    try:
        provider = factory(name=name, **options)
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        raise ConfigError([Problem(f"`{kind}` failed: {type(error).__name__}: {error}")]) from error
    if not isinstance(provider, Provider):
        raise _bad_type(f"`{kind}` must return a Provider, not {type(provider).__name__}")
    provider.name = name
    return provider


def _factory(kind: str) -> Callable[..., object]:
    target = kind if ":" in kind else BUILT_IN.get(kind) or installed().get(kind)
    if target is None:
        known = [*BUILT_IN, *installed()]
        raise ConfigError([unknown_name("unknown-type", ("type",), kind, known, "error", types=", ".join(known))])
    try:
        factory: Callable[..., object] = pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        raise _bad_type(
            f"cannot load `{target}` ({type(error).__name__}: {error}): "
            "check the name, and install its package beside dsh-subagent-templates or put its folder on PYTHONPATH"
        ) from error
    return factory


def _bad_type(message: str) -> ConfigError:
    return ConfigError([Problem(message, path=("type",))])
