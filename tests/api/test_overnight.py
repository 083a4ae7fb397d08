"""A batch through a bad night, on the real DSH."""

import json
import logging
import math
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from dsh_subagent_templates import Subagents
from dsh_subagent_templates.testing import Call, Reply
from tests.api.test_batches import collect
from tests.stage import template
from tests.support import processes, wait_until

pytestmark = pytest.mark.slow

PROGRAM = Path(__file__).with_name("night_program.py")
BARE = [template("bare", toolFilter={"allow": []})]
ITEMS, LOOPING, HANGING = 500, (40, 260), 120
# Time is shortened: the provider's minute lasts 2 s, and `stallSeconds` is the only setting that is changed.
MINUTE, PER_MINUTE, OUTAGE, QUOTA_RESET, STALL = 2, 24, 6, 12, 15
OUTAGE_AT, QUOTA_AT = 150, 330


class Provider:
    """It has a limit per minute, goes down once, and runs out of quota once."""

    def __init__(self):
        self.answers, self.refusals, self.per_minute = Counter(), Counter(), Counter()
        self.requests, self.down_until, self.spent_until = 0, None, None
        self.lock, self.morning = threading.Lock(), threading.Event()

    def __call__(self, request):
        number = int(request.prompt.split()[1])
        with self.lock:
            if refusal := self._refusal(time.monotonic()):
                return refusal
        if number in LOOPING:
            return Call("glob", pattern="*")
        if number == HANGING:
            self.morning.wait(600)
        self.answers[number] += 1
        return f"Answer {number}"

    def _refusal(self, now):
        self.requests += 1
        if len(self.answers) >= OUTAGE_AT:
            self.down_until = self.down_until or now + OUTAGE
        if len(self.answers) >= QUOTA_AT:
            self.spent_until = self.spent_until or now + QUOTA_RESET
        self.per_minute[now // MINUTE] += 1
        if now < (self.down_until or 0):
            return self._refuse("outage", "Service unavailable", 503)
        if now < (self.spent_until or 0):
            return self._refuse("quota", "You have used up your daily quota", 429, self.spent_until - now)
        if self.per_minute[now // MINUTE] > PER_MINUTE:
            return self._refuse("limit", "Too many requests per minute", 429, MINUTE - now % MINUTE)
        return None

    def _refuse(self, why, message, status, wait=None):
        self.refusals[why] += 1
        return Reply(message, status=status, retry_after=wait and math.ceil(wait))


@pytest.mark.sampled
def test_a_night_with_a_limit_an_outage_a_spent_quota_loops_a_hang_and_a_kill(command, model):
    provider = model.script = Provider()
    words = [sys.executable, PROGRAM, str(ITEMS), str(STALL)]
    start = {"env": command.env, "cwd": command.workspace, "text": True}

    try:
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, **start) as first:
            try:
                wait_until(lambda: provider.refusals["quota"] or first.poll() is not None, 400)
                wait_until(lambda: "(quota spent) until" in command("status").stdout)
            finally:
                processes.kill_all([*processes.descendants(first.pid), first])
        output = subprocess.run(words, stdout=subprocess.PIPE, timeout=400, check=True, **start).stdout
    finally:
        provider.morning.set()

    ended = dict.fromkeys(LOOPING, "loop") | {HANGING: "stalled"}
    assert sorted(map(json.loads, output.splitlines())) == [[n, ended.get(n, f"Answer {n}")] for n in range(ITEMS)]
    assert {provider.answers[n] for n in range(ITEMS) if n not in ended} == {1}
    print(f"{provider.refusals.total()} of {provider.requests} requests were refused: {dict(provider.refusals)}")
    assert provider.refusals["outage"] and provider.refusals.total() < provider.requests * 0.05
    assert "497 completed, 3 failed" in command("runs").stdout


@pytest.mark.sampled(always=["key"])
@pytest.mark.parametrize(
    ("refusal", "code"),
    [
        pytest.param(Reply("Wrong key", status=401), "key", id="key"),
        pytest.param(Reply("Insufficient Balance", status=402), "quota", id="quota"),
        pytest.param(Reply("Service unavailable", status=503), "server", id="outage"),
    ],
)
async def test_a_batch_pauses_for_its_provider_and_the_next_start_asks_again(scratch, shared_model, refusal, code):
    asked, prompts = Counter(), [f"Item {n}" for n in range(20)]

    def script(request):
        asked[request.prompt] += 1
        return "Done." if is_mended or request.prompt in prompts[:2] else refusal

    async def run():
        async with Subagents(BARE, run_id=f"paused-{code}", config={"maxWaitSeconds": 2}) as subagents:
            return await collect(subagents.map("bare", prompts, retries=2))

    shared_model.script, is_mended = script, False
    first = await run()
    assert {first[n].cause_code for n in range(2, 20)} == {code} and first[0].ok and first[1].ok
    assert len(asked) <= 8 and "the batch is paused" in first[19].cause

    is_mended = True
    assert {answer.text for answer in (await run()).values()} == {"Done."}
    assert asked["Item 0"] == asked["Item 1"] == asked["Item 19"] == 1


@pytest.mark.sampled
async def test_a_403_fails_its_item_alone_unless_every_item_gets_one(scratch, shared_model):
    prompts, blocked = [f"Item {n}" for n in range(16)], Reply("<html>Request blocked.</html>", status=403)

    async def run(refused):
        shared_model.script = lambda request: blocked if request.prompt in [prompts[n] for n in refused] else "Done."
        async with Subagents(BARE, run_id="forbidden", config={"maxActiveSubagents": 1}) as subagents:
            answers = await collect(subagents.map("bare", prompts))
        return [answers[n].outcome for n in range(16)], answers

    outcomes, answers = await run(refused=range(16))
    assert outcomes[:5] == ["failed"] * 5 and outcomes[7:] == ["interrupted"] * 9
    assert answers[0].cause_code == "rejected" and "the batch is paused" in answers[15].cause

    own_fault = [0, 1, 2, 3, 4, 9]
    outcomes, _ = await run(refused=own_fault)
    assert outcomes == ["failed" if n in own_fault else "completed" for n in range(16)]
    assert (await run(refused=[]))[0] == ["completed"] * 16


async def test_the_agent_of_a_run_has_the_default_limit_for_its_own_steps(scratch, shared_model):
    asked = Counter()

    def script(request):
        asked[who := "child" if "Look around." in request.prompt else "top"] += 1
        if who == "top" and asked[who] == 1:
            return Call("subagent", name="a", template="reader", prompt="Look around.", run_in_background=False)
        return "Done." if who == "child" and asked[who] == 4 else Call("glob", pattern=f"file-{asked[who]}")

    shared_model.script = script
    async with Subagents([template("reader")], config={"defaultBudget": {"steps": 6}}) as subagents:
        answer = await subagents.run("Go on for ever.")
    assert (answer.outcome, answer.cause_code) == ("budget", "budget.step") and asked == {"top": 6, "child": 4}


@pytest.mark.sampled
async def test_answers_from_an_earlier_form_of_the_template_are_counted(scratch, shared_model, caplog):
    async def run(persona, count):
        async with Subagents([{**BARE[0], "persona": persona}], run_id="reworded") as subagents:
            return [
                answer.outdated for _, answer in sorted((await collect(subagents.map("bare", ["x"] * count))).items())
            ]

    shared_model.script = lambda _: "Done."
    with caplog.at_level(logging.WARNING):
        assert await run("Be brief.", 2) == [False, False] and not caplog.messages
        assert await run("Be thorough.", 3) == [True, True, False]
    assert any(message.startswith("2 of the answers come from an earlier form") for message in caplog.messages)
