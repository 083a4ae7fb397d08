"""Batching of notices, on a simulated clock."""

import pytest

from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.life.step import Life
from dsh_subagent_templates.core.log.fold import Fold
from dsh_subagent_templates.core.messages.dispatch import plan
from dsh_subagent_templates.core.messages.message import Kind, Message


def result(number, at):
    return Message(f"r{number}", Kind.RESULT, f"c{number}", "parent", "name", Report(outcome="completed"), at)


def requests_for(count, spacing_ms, answer_ms, batch_seconds):
    """How often a parent that takes `answer_ms` per request is sent something."""
    fold, waiting, sends, busy_until, arrived = Fold(), [], 0, 0, 0
    for ms in range(10_000, 20_000, 10):
        now = ms / 1000
        if arrived < count and ms >= 10_000 + arrived * spacing_ms:
            waiting.append(result(arrived, now))
            arrived += 1
        running = ms < busy_until
        batch = batch_seconds if arrived < count else 0
        if plan(waiting, fold, Life(), now, running=running, resting=not running, batch_seconds=batch).send:
            waiting, sends, busy_until, fold.noticed_at = [], sends + 1, ms + answer_ms, now
    assert not waiting
    return sends


@pytest.mark.parametrize("answer_ms", [10, 100, 200, 400])
def test_a_trickle_of_results_costs_few_requests(answer_ms):
    assert requests_for(32, 150, answer_ms, batch_seconds=2) <= 4


def test_batching_can_be_turned_off():
    assert requests_for(32, 150, 10, batch_seconds=0) == 32


def test_a_parent_that_is_at_work_gets_a_result_at_once():
    assert plan([result(0, 100)], Fold(noticed_at=50), Life(), 100, running=True, resting=False, batch_seconds=2).send
