"""Which routes the price library is asked about."""

from types import SimpleNamespace

import pytest

from dsh_subagent_templates.core.children.usage import Charge, Tokens
from dsh_subagent_templates.core.config.models import Config
from dsh_subagent_templates.service.resources.prices import Prices


def cost(route):
    return Prices(SimpleNamespace(config=Config())).cost(Charge(route, Tokens(input=1000, output=100), 0))


@pytest.mark.parametrize(
    "route", ["local-openai/gpt-4o", "my-anthropic-proxy/claude-sonnet-4-5", "deepseek2/deepseek-chat"]
)
def test_a_part_of_a_known_name_gives_no_price(route):
    assert cost(route) is None


def test_dshs_own_names_of_providers_have_prices():
    assert cost("deepseek-account/deepseek-flash") == cost("deepseek-official/deepseek-flash") > 0
    assert cost("openai/gpt-4o") > 0
