"""The model routes in a profile's patch files."""

from typing import Any

from ..core.config.models import Route
from .layout import Profile
from .patches import read_row

PROVIDERS_ROW = "llm-pi-ai"
LEAST_WINDOW = 12_000
"""The web app's first request takes some 6,500 tokens, and DSH keeps 4,096 more free before it allows any reply."""
_DEEPSEEK_MODELS = ({"id": "deepseek-flash"}, {"id": "deepseek-v4-pro"})


def declared_routes(profile: Profile) -> list[Route]:
    """DeepSeek's routes, and those that the patch files list. A running DSH may know more."""
    listed = declared_models(profile)
    return [Route(provider=provider, model=model) for provider, models in listed.items() for model in models]


def declared_models(profile: Profile) -> dict[str, list[str]]:
    """The model ids of each provider. A provider that takes its models from DSH's own catalogue lists none."""
    deepseek = table_of(read_row(profile, "llm-deepseek").raw).get("models", _DEEPSEEK_MODELS)
    others = table_of(table_of(read_row(profile, PROVIDERS_ROW).raw).get("providers"))
    listed = {"deepseek-official": deepseek, **{name: table_of(it).get("models") for name, it in others.items()}}
    return {
        provider: [
            model
            for entry in (models if isinstance(models, list | tuple) else ())
            if isinstance(model := table_of(entry).get("id"), str) and model.strip()
        ]
        for provider, models in listed.items()
        if provider.strip()
    }


def provider_settings(profile: Profile, name: str) -> dict[str, Any]:
    """A provider's settings, which are empty unless a patch file declares the provider."""
    return table_of(table_of(table_of(read_row(profile, PROVIDERS_ROW).raw).get("providers")).get(name))


def declared_window(profile: Profile, route: Route) -> int | None:
    provider = provider_settings(profile, route.provider)
    models = models if isinstance(models := provider.get("models"), list) else []
    model = next((it for it in map(table_of, models) if it.get("id") == route.model), {})
    window = model.get("contextWindow", provider.get("defaultContextWindow"))
    return window if isinstance(window, int) else None


def window_fault(window: int | None) -> str | None:
    """Why an agent cannot work in this window, with the remedy."""
    if window is None or window >= LEAST_WINDOW:
        return None
    return (
        f"a window of {window:,} tokens cannot hold an agent's first request and a reply. Give the server 16,384 or "
        "more (llama.cpp: --ctx-size, vLLM: --max-model-len, Ollama: OLLAMA_CONTEXT_LENGTH, LM Studio: Context Length)"
    )


def table_of(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
