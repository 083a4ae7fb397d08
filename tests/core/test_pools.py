from collections import Counter
from random import Random

import pytest

from dsh_subagent_templates.core.children.pools import Quota, Reading, Window, draw, is_exhaustion
from dsh_subagent_templates.core.config.models import Route


@pytest.mark.parametrize(
    ("balances", "shares"),
    [
        ([Window(remaining=75, capacity=100), Window(remaining=1, capacity=4)], [0.75, 0.25]),
        ([Window(remaining=60), Window(remaining=30), Window(remaining=10)], [0.6, 0.3, 0.1]),
        ([None, None, None, None], [0.25] * 4),
        ([Window(remaining=3, capacity=10), Window(remaining=1, capacity=10), None], [3 / 6, 1 / 6, 2 / 6]),
    ],
)
def test_draws_follow_the_balances(balances, shares):
    routes = [Route(provider=f"p{number}", model="m") for number in range(len(balances))]
    quotas = {route.provider: Quota(balance) for route, balance in zip(routes, balances, strict=True)}
    random = Random(1)

    drawn = Counter(draw(routes, quotas, random).provider for _ in range(10_000))
    assert [drawn[route.provider] / 10_000 for route in routes] == pytest.approx(shares, abs=0.015)


@pytest.mark.parametrize(
    ("windows", "remaining"),
    [
        ([{"name": "5h", "remaining": 90, "capacity": 1000}, {"name": "week", "remaining": 2, "capacity": 10}], 90),
        ([{"name": "5h", "remaining": 0}], 0),
        ([], 50),
    ],
)
def test_the_tightest_window_counts(windows, remaining):
    reading = Reading.model_validate({"remaining": 50, "capacity": 100, "windows": windows})
    assert reading.tightest().remaining == remaining


@pytest.mark.parametrize(
    ("code", "status", "message", "spent"),
    [
        ("QUOTA", 402, "Insufficient Balance", True),
        ("PI_AI_ERROR", None, "402: Payment Required", True),
        ("RATE_LIMIT", None, "429: Your monthly quota has been exhausted", True),
        ("RATE_LIMIT", 429, "You have hit your usage limit", True),
        ("AUTH", 403, "Your credit balance is too low", True),
        ("RATE_LIMIT", 429, "账户余额不足", True),
        ("RATE_LIMIT", 429, "Rate limit reached, slow down", False),
        ("QUOTA", None, "429: Quota exceeded for requests per minute", False),
        ("AUTH", 403, "Not allowed in your region", False),
        ("SERVER", 500, "the quota service is exhausted", False),
    ],
)
def test_a_spent_quota_is_told_from_other_errors(code, status, message, spent):
    assert is_exhaustion(code, status, message) is spent
