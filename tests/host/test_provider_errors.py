"""Providers' real error replies, sent to a pooled child through each of DSH's wire formats.

The texts follow public bug reports and the providers' documentation, with this run's dates.
"""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.transaction import atomically
from dsh_subagent_templates.testing import Reply, server
from tests.stage import template

pytestmark = pytest.mark.slow

MESSAGES, CHAT, RESPONSES, DEEPSEEK = "anthropic-messages", "openai-completions", "openai-responses", None
RESET = (datetime.now(UTC) + timedelta(days=2)).replace(hour=0, minute=0, second=0, microsecond=0)
RESET_IN_CHINA = f"{RESET.astimezone(timezone(timedelta(hours=8))):%Y-%m-%d %H:%M:%S}"


def anthropic(type_, message):
    return {"type": "error", "error": {"type": type_, "message": message}}


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def gemini(window):
    violation = {"quotaId": f"GenerateRequestsPer{window}PerProjectPerModel-FreeTier"}
    return error(
        "You exceeded your current quota, please check your plan and billing details. Please retry in 20s.",
        code=429,
        status="RESOURCE_EXHAUSTED",
        details=[{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}],
    )


NO_CREDIT = "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade."
OWN_LIMIT = f"You have reached your specified API usage limits. You will regain access on {RESET:%F} at 00:00 UTC."
MONTHLY = "You have reached your API usage limits: your organization has crossed its monthly API usage threshold."
PER_MINUTE = "This request would exceed the rate limit for your organization of 30,000 input tokens per minute."
NO_QUOTA = error(
    "You exceeded your current quota, please check your plan and billing details.",
    type="insufficient_quota",
    code="insufficient_quota",
)
TPM = "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29937, Requested 403."
MORE_CREDITS = error("This request requires more credits, or fewer max_tokens.", code=402)
FREE_MODELS = error(
    "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 free model requests per day",
    code=429,
    metadata={"headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": f"{RESET.timestamp():.0f}000"}},
)
VERTEX = "Quota exceeded for aiplatform.googleapis.com/generate_content_requests_per_minute_per_project_per_base_model."
ARREARAGE = error("Access denied, please make sure your account is in good standing.", code="Arrearage")
FIVE_HOURS = error(f"已达到 5 小时的使用上限。您的限额将在 {RESET_IN_CHINA} 重置。", code="1308")

SPENT = {
    "anthropic-credit": (MESSAGES, 400, anthropic("invalid_request_error", NO_CREDIT)),
    "anthropic-own-limit": (MESSAGES, 400, anthropic("invalid_request_error", OWN_LIMIT)),
    "anthropic-monthly": (MESSAGES, 429, anthropic("rate_limit_error", MONTHLY)),
    "deepseek-balance": (DEEPSEEK, 402, error("Insufficient Balance", type="unknown_error")),
    "openai-chat-quota": (CHAT, 429, NO_QUOTA),
    "openai-responses-quota": (RESPONSES, 429, NO_QUOTA),
    "openrouter-credits": (CHAT, 402, MORE_CREDITS),
    "responses-credits": (RESPONSES, 402, MORE_CREDITS),
    "openrouter-key": (CHAT, 403, error("Key limit exceeded (total limit).", code=403)),
    "openrouter-free": (CHAT, 429, FREE_MODELS),
    "gemini-day": (CHAT, 429, gemini("Day")),
    "dashscope": (CHAT, 400, ARREARAGE),
    "zhipu": (CHAT, 429, FIVE_HOURS),
}
GIVE_A_DATE = ("anthropic-own-limit", "openrouter-free", "zhipu")
PASSING = {
    "anthropic-minute": (MESSAGES, 429, anthropic("rate_limit_error", PER_MINUTE)),
    "anthropic-overloaded": (MESSAGES, 529, anthropic("overloaded_error", "Overloaded")),
    "deepseek-rate": (DEEPSEEK, 429, error("Rate limit reached for requests", type="rate_limit_error")),
    "openai-minute": (CHAT, 429, error(f"{TPM} Please try again in 680ms.", code="rate_limit_exceeded")),
    "gemini-minute": (CHAT, 429, gemini("Minute")),
    "vertex-minute": (CHAT, 429, error(VERTEX, code=429, status="RESOURCE_EXHAUSTED")),
}
REPLIES = SPENT | PASSING


def route_of(name):
    on_deepseek = REPLIES[name][0] is DEEPSEEK
    return ("deepseek-official", "deepseek-flash") if on_deepseek else (name, "x")


@pytest.fixture(scope="module")
def host(shared_dsh, shared_model):
    """Each reply has a pool, whose first draw is all but certain to be the provider that gives it."""
    apis = {name: api for name, (api, *_) in REPLIES.items() if api} | {"spare": CHAT}
    rows = shared_model.patch({name: ["x"] for name in apis})
    for name, settings in rows[0]["config"]["providers"].items():
        settings["api"] = apis[name]
    routes = {name: [route_of(name), ("spare", "x")] for name in REPLIES}
    config = {
        "templates": [template(name, pool=name) for name in REPLIES],
        "pools": {name: {"routes": [{"provider": p, "model": m} for p, m in routes[name]]} for name in REPLIES},
        "balances": [
            {"provider": name, "script": ["echo", json.dumps({"remaining": 1 if name == "spare" else 1e12})]}
            for name in [*apis, "deepseek-official"]
        ],
    }
    return shared_dsh("sdk", config=config, rows=rows)


@pytest.fixture
async def meet(host, shared_stage, monkeypatch):
    """Gives a child that reply once. Returns its report, who was asked, and the bar that is left."""

    def send_as_it_is(handler, status, body, retry_after=None):
        handler._send_json(status, json.loads(body), retry_after)

    monkeypatch.setattr(server._Handler, "_send_error", send_as_it_is)

    async def meet(name):
        provider, (_, status, body) = route_of(name)[0], REPLIES[name]
        async with atomically(store.sql):
            store.quotas.reset(provider)
        call = shared_stage.delegate("one", name, background=False)
        prompt, play, errors = (
            call.arguments["prompt"],
            shared_stage.model.script,
            [Reply(json.dumps(body), status=status)],
        )
        shared_stage.model.script = lambda r: (errors.pop() if errors else "done") if r.prompt == prompt else play(r)
        report = shared_stage.session(host).call(call)
        assert report.startswith('subagent "one" finished.\ndone\n')
        return [request.provider for request in shared_stage.requests(prompt)], store.quotas.quota(provider).bar

    with closing(await Store.open(host.home)) as store:
        yield meet


@pytest.mark.sampled(always=["deepseek", "openai-chat"])
@pytest.mark.parametrize("name", SPENT)
async def test_a_spent_quota_moves_the_child_at_once_and_bars_the_provider(meet, name):
    asked, bar = await meet(name)
    assert asked == [route_of(name)[0], "spare"]
    if name == "gemini-day":
        assert time.time() - 60 < bar.resets_at - 20 < time.time()
    else:
        assert bar.resets_at == (RESET.timestamp() if name in GIVE_A_DATE else None)


@pytest.mark.parametrize("name", PASSING)
@pytest.mark.sampled
async def test_a_passing_limit_is_retried_and_bars_nobody(meet, name):
    assert await meet(name) == ([route_of(name)[0]] * 2, None)
