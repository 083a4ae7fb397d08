"""What a request costs: by the user's `prices`, else by the `genai-prices` library, which works offline."""

import asyncio
import importlib
from collections.abc import Mapping
from datetime import UTC, datetime

from ...core.children.usage import Charge, Tokens
from ...core.config.models import Price
from .settings import Settings

_LIBRARY = "genai_prices"
_LIBRARY_NAMES = {
    "deepseek-official": "deepseek",
    "deepseek-account": "deepseek",
    "amazon-bedrock": "aws",
    "google-vertex": "google",
    "gemini": "google",
    "openai-codex": "openai",
    "moonshotai-cn": "moonshotai",
    "xai": "x-ai",
}
"""DSH's names of providers that the library knows by another."""


class Prices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loading: asyncio.Future[object] | None = None

    def load(self) -> asyncio.Future[object]:
        """Await this before `cost`. It takes a third of a second, so it is neither done at start nor on the loop."""
        if self._loading is None:
            self._loading = asyncio.ensure_future(asyncio.to_thread(self._warm_up))
        return asyncio.shield(self._loading)

    async def knows(self, route: str, prices: Mapping[str, Price] | None = None) -> bool:
        """Whether the route has a price. `prices` stands in for those of the configuration in force."""
        prices = self._settings.config.prices if prices is None else prices
        if route not in prices:
            await self.load()
        return _cost(Charge(route, Tokens(input=1), 0), prices) is not None

    def is_configured(self, route: str) -> bool:
        prices = self._settings.config.prices
        return route in prices or route.partition("/")[0] in prices

    def cost(self, charge: Charge) -> float | None:
        """In US dollars; None if the price is unknown. A bare provider in `prices` stands for all its models."""
        return _cost(charge, self._settings.config.prices)

    def _warm_up(self) -> object:
        return _look_up("deepseek", "deepseek-flash", Tokens(), 0)


def _cost(charge: Charge, prices: Mapping[str, Price]) -> float | None:
    provider, _, model = charge.route.partition("/")
    if price := prices.get(charge.route) or prices.get(provider):
        return charge.tokens.dollars(price)
    # An outside agent's route names its backend, which says nothing of who sells the model.
    seller = None if charge.purpose.startswith("outside") else _LIBRARY_NAMES.get(provider, provider)
    return _look_up(seller, model, charge.tokens, charge.at) if charge.tokens.total else 0


def _look_up(provider: str | None, model: str, tokens: Tokens, at: float) -> float | None:
    library = importlib.import_module(_LIBRARY)
    usage = library.Usage(
        input_tokens=tokens.input,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        output_tokens=tokens.output,
    )
    when = datetime.fromtimestamp(at, UTC) if at else None
    try:
        found = library.calc_price(usage, model, provider_id=provider, genai_request_timestamp=when)
    except (LookupError, ValueError):
        return None
    # The library also takes a part of a name, so that `local-openai` would be billed as OpenAI.
    return float(found.total_price) if provider in (None, found.provider.id) else None
