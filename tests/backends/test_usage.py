"""What an agent reports adds up to what the server counted."""

from dataclasses import replace

import pytest

from dsh_subagent_templates.backends import Activity, Usage
from dsh_subagent_templates.testing import Reply, Tally, messages, responses
from tests.backends.agents import AGENTS, calling

pytestmark = pytest.mark.slow
COUNTS = {"input_tokens": 1000, "output_tokens": 70, "cached_tokens": 300, "cache_write_tokens": 20}


def reported(progress, kind):
    totals = {}
    for it in progress:
        if isinstance(it, Usage):
            tokens = Tally(it.input_tokens, it.cached_tokens, it.cache_write_tokens, it.output_tokens)
            totals[f"{kind}/{it.model}"] = totals.get(f"{kind}/{it.model}", Tally()) + tokens
    return totals


def costs(progress):
    return [it.cost for it in progress if isinstance(it, Usage) and it.cost is not None]


@pytest.mark.parametrize("kind", ["claude-code", "codex", "dsh-sdk"])
@pytest.mark.sampled(always=["claude-code", "codex"])
async def test_tokens_and_model_are_the_servers_across_turns_and_a_resume(kind, converse, model):
    model.script = lambda request: Reply("Done." if request.results else AGENTS[kind].shell("true"), **COUNTS)
    progress = []
    first = await converse(kind, report=progress.append)
    await first.turn("One.")
    await first.turn("Two.")
    await first.close()
    await (await converse(kind, report=progress.append, conversation_id=first.id)).turn("Three.")
    assert reported(progress, kind) == model.usage
    # Three equal turns cost the same, so no figure is a running total.
    assert costs(progress) == (pytest.approx(costs(progress)[:1] * 3) if kind == "claude-code" else [])
    assert bool(costs(progress)) == (kind == "claude-code")


@pytest.mark.sampled
async def test_claude_code_counts_a_request_that_was_not_streamed_and_guesses_no_price(converse, model):
    # It asks again without a stream where a gateway has none.
    model.script = lambda it: Reply("No streams", status=404) if it.body.get("stream") else Reply("Whole.", **COUNTS)
    progress = []
    result = await (await converse("claude-code", report=progress.append, model="odd-model")).turn("Go.")
    assert result.text == "Whole."
    assert reported(progress, "claude-code") == model.usage != {}
    assert costs(progress) == []


@pytest.mark.sampled
async def test_claude_codes_cost_has_the_name_under_which_the_server_answered(converse, model, monkeypatch):
    whole, progress = messages.stream, []
    monkeypatch.setattr(messages, "stream", lambda request, reply: whole(replace(request, model="dated-0101"), reply))
    await (await converse("claude-code", report=progress.append)).turn("Go.")
    assert reported(progress, "claude-code") == {"claude-code/dated-0101": Tally(10, 0, 0, 5)}
    assert len(costs(progress)) == 1


@pytest.mark.sampled
async def test_claude_code_counts_a_stream_that_broke_off(converse, model, monkeypatch):
    whole, progress = messages.stream, []
    monkeypatch.setattr(messages, "stream", lambda *it: list(whole(*it))[: 3 if len(model.requests) == 1 else None])
    model.script = lambda request: Reply("Whole.", **COUNTS)
    assert (await (await converse("claude-code", report=progress.append)).turn("Go.")).text == "Whole."
    # It estimates the output that it got before the break, which the server never reported.
    [tokens] = reported(progress, "claude-code").values()
    assert tokens == Tally(2000, 600, 40, tokens.output) and 70 <= tokens.output < 80


async def test_codex_counts_nothing_twice_when_a_stream_drops(converse, model, workspace, monkeypatch):
    whole = responses.stream
    # Every other stream ends after its first event.
    monkeypatch.setattr(responses, "stream", lambda *it: list(whole(*it))[: 1 if len(model.requests) % 2 else None])
    model.script = lambda request: Reply("Done." if request.results else AGENTS["codex"].shell("true"), **COUNTS)
    config, progress = AGENTS["codex"].options(model, workspace)["config"], []
    config["model_providers"]["scripted"]["stream_max_retries"] = 2
    first = await converse("codex", {"config": config}, report=progress.append)
    await first.turn("One.")
    await first.close()
    await (await converse("codex", {"config": config}, report=progress.append, conversation_id=first.id)).turn("Two.")
    assert len(model.requests) == 8
    assert reported(progress, "codex") == model.usage


@pytest.mark.sampled
async def test_a_command_that_codex_refuses_is_a_step_like_any_other(converse, model):
    progress = []
    calling(model, *map(AGENTS["codex"].shell, ["mkdir a", "true", "mkdir b", "mkdir c"]))
    await (await converse("codex", report=progress.append)).turn("Go.")
    kinds = [type(it) for it in progress if isinstance(it, Activity | Usage)]
    assert (kinds.count(Activity), kinds.count(Usage)) == (4, 5)
