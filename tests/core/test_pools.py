from collections import Counter
from datetime import datetime
from random import Random

import pytest

from dsh_subagent_templates.core.children.pools import Bar, Quota, Reading, Window, draw
from dsh_subagent_templates.core.children.refusals import Refusal, read_refusal
from dsh_subagent_templates.core.config.models import Route

NOW = datetime.fromisoformat("2030-01-01T00:00Z").timestamp()
HOUR = 3600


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
    ("code", "status", "message", "kind"),
    [
        ("QUOTA", 402, "Insufficient Balance", "spent"),
        ("PI_AI_ERROR", None, "402: Payment Required", "spent"),
        ("PI_AI_ERROR", None, "my-gateway API error (402): no", "spent"),
        ("RATE_LIMIT", None, "429: Your monthly quota has been exhausted", "spent"),
        ("RATE_LIMIT", 429, "You have hit your usage limit", "spent"),
        ("AUTH", 403, "Your credit balance is too low", "spent"),
        ("RATE_LIMIT", 429, "账户余额不足", "spent"),
        ("RATE_LIMIT", 429, "Rate limit reached, slow down", "rate-limit"),
        ("QUOTA", None, "429: Quota exceeded for requests per minute", "rate-limit"),
        ("QUOTA", None, "429: You exceeded your current quota. Please retry in 20.5s.", "rate-limit"),
        ("RATE_LIMIT", None, "429: Resource has been exhausted (e.g. check quota).", "rate-limit"),
        ("RATE_LIMIT", 429, "Your plan allows 10 per minute and 500 per day", "rate-limit"),
        ("AUTH", 403, "Not allowed in your region", "other"),
        ("INVALID_REQUEST", 400, "Unknown field `daily`. Try again after 2031-01-01", "other"),
        ("CONTEXT_WINDOW_EXCEEDED", 400, "The prompt exceeded the token quota of this model", "other"),
        ("SERVER", 500, "the quota service is exhausted", "other"),
    ],
)
def test_a_spent_quota_is_told_from_other_errors(code, status, message, kind):
    told = NOW + 20.5 if "retry in" in message else None
    assert read_refusal(code, status, message, None, NOW) == Refusal(kind, told)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 7m12.5s.", 432.5),
        ("Retry after 2 hours, 5 minutes", 2 * HOUR + 300),
        ("It resets in 1 day", 24 * HOUR),
        ("You will regain access on 2030-01-02 at 01:00 UTC.", 25 * HOUR),
        ("You will regain access on 2030-01-02.", 24 * HOUR),
        ("It resets at 2030-01-01T03:00:00.000+02:00", HOUR),
        ("您的限额将在 2030-01-01 09:00:00 重置", HOUR),
        (f'{{"X-RateLimit-Reset":"{NOW + HOUR:.0f}000"}}', HOUR),
    ],
)
def test_a_distant_reset_means_a_spent_quota_whatever_else_is_said(words, seconds):
    assert read_refusal("RATE_LIMIT", 429, f"No. {words}", None, NOW) == Refusal("spent", NOW + seconds)


def test_the_header_beats_the_text_and_an_impossible_date_is_none():
    assert read_refusal("RATE_LIMIT", 429, "Retry in 1s", HOUR, NOW) == Refusal("spent", NOW + HOUR)
    for day in ("2029-12-31", "2030-13-45", "0000-00-00"):
        assert read_refusal("QUOTA", 402, f"It resets on {day}", None, NOW) == Refusal("spent")


def test_any_text_can_be_read_and_gives_no_reset_in_the_past():
    words = ["retry in ", "resets at ", "将在", "9" * 30, "1", "٣", ".", " ", "s", "ſ", "mın", "h", "quota ", "(402)"]
    words += ["0001-01-01", "9999-12-31", " at 24:61", "T23:59", "+99:99", "-23:00", "x-ratelimit-reset:", "\n"]
    random = Random(1)
    for _ in range(5000):
        message = "".join(random.choices(words, k=random.randint(1, 8)))
        assert (read_refusal("QUOTA", None, message, None, NOW).resets_at or NOW) >= NOW, message


@pytest.mark.parametrize(
    ("resets_in", "cooldown", "lasts"), [(None, HOUR, HOUR), (600, HOUR, 600), (5 * HOUR, HOUR, HOUR), (600, 60, 60)]
)
def test_a_bar_ends_at_its_reset_or_with_the_cooldown(resets_in, cooldown, lasts):
    quota = Quota(bar=Bar(NOW, "402", resets_in and NOW + resets_in))
    assert f"tried again in {lasts // 60} min" in quota.why_skipped(NOW, cooldown * 1000)
    assert quota.why_skipped(NOW + lasts, cooldown * 1000) is None
