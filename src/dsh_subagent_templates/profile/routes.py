"""The model routes in a profile's patch files."""

from typing import Any

from ..core.config.models import Route
from .layout import Profile
from .patches import read_row

PROVIDERS_ROW = "llm-pi-ai"
_DEEPSEEK_MODELS = ({"id": "deepseek-flash"}, {"id": "deepseek-v4-pro"})


def declared_routes(profile: Profile) -> list[Route]:
    """DeepSeek's routes, and those that the patch files list. A running DSH may know more."""
    listed = declared_models(profile)
    return [Route(provider=provider, model=model) for provider, models in listed.items() for model in models]


def declared_models(profile: Profile) -> dict[str, list[str]]:
    """The same by provider. One that takes its models from DSH's own catalogue lists none."""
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


def table_of(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
