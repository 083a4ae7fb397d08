"""The whole service under seeded sequences of delegations, messages, stops, deletes and crashes.

To see one run: `python -m tests.simulated.replay SEED`, with `escalate` after it for a run of those templates.
"""

import logging
import multiprocessing
import re
from collections import Counter
from logging.handlers import BufferingHandler

import pytest

from dsh_subagent_templates.cli.records import status
from dsh_subagent_templates.core.life import states
from dsh_subagent_templates.core.life.states import SessionState, Trigger
from dsh_subagent_templates.core.life.task import Check, Task
from dsh_subagent_templates.core.messages import dispatch
from dsh_subagent_templates.core.messages import message as messages
from dsh_subagent_templates.core.messages.message import Kind, Message, Signal, State
from dsh_subagent_templates.service.ledger.accounts import Accounts
from dsh_subagent_templates.service.ledger.budgets import Budgets
from dsh_subagent_templates.service.ledger.transaction import Transaction
from dsh_subagent_templates.service.requests.waits import ProviderWaits
from tests.simulated.chaos import ESCALATING, TEMPLATES, Chaos

SEQUENCES = 2000


def play(home, seeds, templates=TEMPLATES):
    """In a process of its own, so the errors that it logs are returned."""
    seen, errors = Counter(), BufferingHandler(capacity=10**9)
    errors.setLevel(logging.ERROR)
    logging.getLogger().addHandler(errors)
    for seed in seeds:
        try:
            seen += Chaos(home, seed, templates).play()
        except AssertionError as broken:
            raise AssertionError(f"seed {seed}: {broken}") from broken
    return seen, [record.getMessage() for record in errors.buffer]


@pytest.mark.parametrize("sequences", [SEQUENCES // 4, SEQUENCES])
@pytest.mark.sampled(always=["500"])
@pytest.mark.timeout(900)
def test_every_promise_holds(simulation, tmp_path, sequences):
    # Forked, so that both halves have the simulation's patches.
    with multiprocessing.get_context("fork").Pool(2) as pool:
        halves = pool.starmap(play, [(tmp_path, range(half, sequences, 2)) for half in (0, 1)])
    seen = sum((counts for counts, _ in halves), Counter())

    assert [error for _, errors in halves for error in errors] == []
    # A run that did nothing would break no promise either.
    rare = ("depth 3", "stops", "budget reports", "results", "python kills", "host kills", "unloads")
    assert min(seen[kind] for kind in rare) > sequences / 10, seen
    assert min(seen[kind] for kind in ("turns that went on", "stop all", "checked tasks")) > sequences / 20, seen
    assert seen["waits"] > sequences / 50, seen
    assert seen["checks put off and asked for"] and seen["views compared"] > sequences, seen


@pytest.mark.parametrize("sequences", [100, 600])
@pytest.mark.sampled(always=["100"])
@pytest.mark.timeout(900)
def test_every_promise_holds_when_tasks_escalate(simulation, tmp_path, sequences):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        seen, errors = pool.apply(play, (tmp_path, range(sequences), ESCALATING))

    assert errors == []
    assert min(seen[kind] for kind in ("escalations", "stops", "python kills", "host kills")) > sequences / 5, seen


def test_it_notices_when_a_failed_attempt_is_not_counted(simulation, tmp_path, monkeypatch):
    monkeypatch.setattr(Accounts, "carry_over", lambda *_: None)

    assert any(re.search("the attempts|cost of an attempt", found) for found in complaints(tmp_path, ESCALATING))


def complaints(home, templates=TEMPLATES, first=0):
    for seed in (*range(first, SEQUENCES), *range(first)):
        try:
            Chaos(home, seed, templates).play()
        except AssertionError as broken:
            yield str(broken)


async def nothing(*_, **__):
    return None


def add_only_to_itself(accounts, session, spend, **_):
    account = accounts._store.accounts.get(session)
    account.own += spend
    accounts._store.accounts.put(session, account)


RULES = {
    "no task is completed without its check": (
        lambda patch: patch.setattr(Task, "check_after", lambda _, turn, step: Check(turn, step, passed=True)),
        "completed without its check",
    ),
    "results wait after Stop all": (
        lambda patch: patch.setattr(dispatch, "is_heard", lambda *_: True),
        "after Stop all",
    ),
    "front doors show one view": (
        lambda patch: patch.setattr(status, "outcome_of", lambda view: view.status),
        "front doors disagree",
    ),
    "a stop reaches all below": (lambda patch: patch.setattr(Transaction, "stop_below", lambda *_: []), "after a stop"),
    "a budget is checked": (lambda patch: patch.setattr(Budgets, "enforce", nothing), "past a .* budget"),
    "descendants count": (lambda patch: patch.setattr(Accounts, "add", add_only_to_itself), "usage below|budget"),
    "a repair renews nothing": (
        lambda patch: patch.setattr(Message, "begins_task", property(lambda message: message.kind is Kind.PROMPT)),
        "past a .* budget",
    ),
    "a provider is waited for": (lambda patch: patch.setattr(ProviderWaits, "until_free", nothing), "before the time"),
    "the cap": (lambda patch: patch.setattr(Transaction, "is_full", lambda *_: False), "more work than slots"),
    "a child at rest frees its slot": (
        lambda patch: patch.delitem(states.TRANSITIONS[SessionState.WORKING], Trigger.RESTED),
        "never came to rest",
    ),
    "a message that a crash caught is sent again": (
        lambda patch: patch.setitem(messages.TRANSITIONS, (State.CANCELED, Signal.RESTARTED), State.SEEN),
        "was lost",
    ),
    "a result that a call returned is no notice": (
        lambda patch: patch.delitem(messages.TRANSITIONS, (State.HELD, Signal.LOGGED)),
        "was repeated",
    ),
}


# Few sequences need these rules, so the search starts at one that does.
FIRST_SEEDS = {"a repair renews nothing": 417, "results wait after Stop all": 654}


@pytest.mark.parametrize("rule", RULES)
def test_it_notices_when_a_rule_is_taken_out(simulation, tmp_path, monkeypatch, rule):
    take_out, complaint = RULES[rule]
    take_out(monkeypatch)

    assert any(re.search(complaint, found) for found in complaints(tmp_path, first=FIRST_SEEDS.get(rule, 0)))
