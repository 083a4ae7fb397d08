"""Pools: drawing a route, moving on when a quota is spent, and balance scripts."""

import itertools
import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

A, B = {"provider": "a", "model": "x"}, {"provider": "b", "model": "x"}
DEEPSEEK = {"provider": "deepseek-official", "model": "deepseek-flash"}
SPENT = Reply("Insufficient Balance", status=402)


def config(routes=(A, B), **keys):
    pools = {"cheap": {"routes": list(routes)}}
    return {"templates": [template("pooled", pool="cheap")], "pools": pools, "noticeBatchMs": 0, **keys}


def balance(provider, code, **keys):
    return {"provider": provider, "script": [sys.executable, "-c", code], **keys}


def preferring(*providers):
    """Balances that make the order of the draws all but certain. They are read once, so they lift no bar."""
    amounts = [json.dumps({"remaining": 1e-6**rank}) for rank in range(len(providers))]
    return [{"provider": p, "script": ["echo", a], "refreshMs": 10**7} for p, a in zip(providers, amounts, strict=True)]


def retrying(model, **policies):
    """Rows that give each provider its own policy of retries, with no wait between them."""
    rows = model.patch({provider: ["x", "y"] for provider in policies})
    for provider, settings in rows[0]["config"]["providers"].items():
        settings["retryPolicy"] = policies[provider] | {"backoff": {"initialDelayMs": 1, "maxDelayMs": 1}}
    return rows


def refuse(stage, **replies):
    """These providers answer with these errors, whatever the cue."""
    play = stage.model.script
    stage.model.script = lambda request: replies.get(request.provider) or play(request)
    return replies


def run(parent, name, *replies):
    return parent.call(parent.stage.delegate(name, "pooled", *replies, background=False))


def tried(stage, provider):
    return sum(request.provider == provider for request in stage.model.requests)


def test_children_leave_a_spent_provider_and_it_stays_marked_across_a_restart(dsh, stage):
    host = dsh(config=config(balances=preferring("a", "b")))
    parent = stage.session(host)
    assert "[a/x;" in run(parent, "veteran")
    refuse(stage, a=SPENT)

    report = run(parent, "first", Call("glob", pattern="*"), "made it")
    assert report.startswith('subagent "first" finished.\nmade it\n[b/x, moved from a/x')
    host.restart()
    reports = parent.call(*(stage.delegate(f"n{n}", "pooled", "fine", background=False) for n in range(8)))
    assert all("fine\n[b/x; " in report for report in reports)
    parent.message("veteran", Reply("Too many requests", status=429), "still here")
    assert "still here\n[b/x, moved from a/x" in parent.received(1)[0]
    parent.message("first")
    assert "[b/x; " in parent.received(2)[1]
    assert tried(stage, "a") == 2


@pytest.mark.sampled
def test_errors_of_each_kind_and_the_end_of_a_mark(dsh, stage):
    host = dsh("sdk", config=config(balances=preferring("a", "b"), exhaustedCooldownMs=0))
    parent, errors = stage.session(host), refuse(stage)

    spent = [(402, "no"), (429, "You exceeded your current quota"), (429, "本月额度已用尽"), (403, "Out of credits")]
    for number, (status, message) in enumerate(spent):
        errors["a"] = Reply(message, status=status)
        assert "moved from a/x" in run(parent, f"n{number}"), message

    errors["b"] = SPENT
    report = run(parent, "stuck")
    assert report.startswith('subagent "stuck" failed.') and "no usable route in pool `cheap`" in report
    assert "a/x: its quota is spent" in report and "b/x: its quota is spent" in report

    errors.clear()
    assert "[a/x; " in run(parent, "limited", Reply("Too many requests", status=429), "after a retry")


def asked(stage, call):
    return [f"{request.provider}/{request.model}" for request in stage.requests(call.arguments["prompt"])]


@pytest.mark.sampled
def test_an_unknown_error_tries_each_other_route_once_before_the_turn_fails(dsh, stage, model):
    twice = {"mode": "normal", "maxRetries": 2}
    rows = retrying(model, a=twice, b=twice, keyless=twice)
    rows[0]["config"]["providers"]["keyless"]["apiKeyEnv"] = "A_KEY_THAT_IS_NOT_SET"
    keys = {"templates": [template(name, pool=name) for name in ("two", "same", "one", "keyless")]}
    routes = {"two": [A, B], "same": [A, A | {"model": "y"}], "one": [A], "keyless": [A | {"provider": "keyless"}, B]}
    keys["pools"] = {name: {"routes": each} for name, each in routes.items()}
    balances = [*preferring("a", "b"), *preferring("keyless")]
    parent = stage.session(dsh("sdk", config=config(balances=balances, **keys), rows=rows))
    odd, down = Reply("Die Kasse ist leer", status=418), Reply("Zzz", status=503)

    def meet(pool, *replies):
        call = stage.delegate(f"n{len(model.requests)}", pool, *replies, background=False)
        return parent.call(call), asked(stage, call)

    report, order = meet("two", odd, "made it")
    assert "made it\n[b/x, moved from a/x" in report and order == ["a/x", "b/x"]
    assert meet("two", down, down, down, "made it")[1] == ["a/x"] * 3 + ["b/x"]
    assert sorted(meet("same", odd, "made it")[1]) == ["a/x", "a/y"]
    assert "made it\n[b/x, moved from keyless/x" in meet("keyless", "made it")[0]

    report, order = meet("two", odd, Call("glob", pattern="*"), odd, "made it")
    assert "finished" in report and order == ["a/x", "b/x", "b/x", "a/x"]

    report, order = meet("two", odd, Reply("Forbidden region", status=403))
    assert "failed." in report and order == ["a/x", "b/x"]
    assert re.search(r"a/x: it failed \(418.*Die Kasse ist leer.*; b/x: it failed \(403.*Forbidden region", report)
    report, order = meet("one", odd)
    assert "Cause: PI_AI_ERROR" in report and "Die Kasse ist leer" in report and order == ["a/x"]


@pytest.mark.sampled
def test_a_provider_that_is_retried_for_ever_is_left_and_is_the_last_hope(dsh, stage, model):
    rows = retrying(model, a={"mode": "always"}, b={"mode": "normal"})
    parent = stage.session(dsh("sdk", config=config(balances=preferring("a", "b")), rows=rows))
    odd = Reply("Die Kasse ist leer", status=418)

    call = stage.delegate("one", "pooled", *[odd] * 9, "made it", background=False)
    assert "finished.\nmade it" in parent.call(call)
    assert asked(stage, call) == ["a/x"] * 6 + ["b/x"] + ["a/x"] * 3


@pytest.mark.sampled
def test_a_barred_route_is_the_last_resort_and_the_child_stays_on_it(dsh, stage):
    parent = stage.session(dsh("sdk", config=config(balances=preferring("a", "b"))))
    run(parent, "first", SPENT, "fine")

    replies = [Reply("Die Kasse ist leer", status=418), Call("glob", pattern="*"), "made it"]
    call = stage.delegate("second", "pooled", *replies, background=False)
    assert "finished.\nmade it" in parent.call(call)
    assert asked(stage, call) == ["b/x", "a/x", "a/x"]


@pytest.mark.sampled
def test_a_bar_ends_with_a_reset_a_top_up_its_own_time_or_a_shorter_cooldown(dsh, stage, command, tmp_path):
    reading = tmp_path / "balance.json"
    reading.write_text("unknown")
    keys = {"balances": [{"provider": "a", "script": ["cat", str(reading)], "refreshMs": 0}]}
    host = dsh(config=config([A], **keys))
    parent, names = stage.session(host), map("n{}".format, itertools.count())

    def usable():
        return "finished" in run(parent, next(names))

    def bar():
        assert "its quota is spent" in run(parent, next(names), SPENT)
        assert not usable()

    bar()
    assert command("pools", "reset").stdout == "Reset a.\n"
    assert usable()

    bar()
    reading.write_text('{"remaining": 5}')
    assert usable()
    reading.write_text("unknown")
    assert usable()

    assert "finished.\nwaited" in run(parent, "timed", Reply("No credit. Retry in 2s.", status=402), "waited")
    assert usable()

    bar()
    host.set_config(config([A], **keys, exhaustedCooldownMs=1))
    host.wait_until(usable)


@pytest.mark.sampled
def test_a_child_moves_even_if_the_bar_cannot_be_stored(dsh, stage):
    host = dsh("sdk", config=config(balances=[each | {"refreshMs": 0} for each in preferring("a", "b")]))
    parent, refusal = stage.session(host), Gate(SPENT)
    parent.start("one", "pooled", refusal, "made it")
    with closing(sqlite3.connect(Store.path(host.home), timeout=30)) as database:
        broken = "ON providers BEGIN SELECT raise(FAIL, 'no room'); END"
        database.execute(f"CREATE TRIGGER broken BEFORE UPDATE {broken}")
    refusal.open()
    assert "made it\n[b/x, moved from a/x" in parent.received(1)[0]


@pytest.mark.sampled
def test_a_pool_moves_first_and_waits_only_when_no_route_is_left(dsh, stage, model):
    rows = retrying(model, a={"mode": "normal", "maxRetries": 0}, b={"mode": "normal", "maxRetries": 0})
    parent = stage.session(dsh("sdk", config=config(balances=preferring("a", "b")), rows=rows))

    call = stage.delegate("one", "pooled", *[Reply("Zzz", status=503)] * 2, "made it", background=False)
    assert "finished.\nmade it" in parent.call(call)
    assert asked(stage, call) == ["a/x", "b/x", "a/x"]
    first, _, again = stage.requests(call.arguments["prompt"])
    assert again.time - first.time >= 1


@pytest.mark.sampled
def test_a_spent_pool_fails_the_call_with_the_reasons(dsh, stage):
    routes = [A, B, {"provider": "nowhere", "model": "x"}]
    host = dsh("sdk", config=config(routes, balances=[balance("b", "print('{\"remaining\": 0}')")]))
    parent = stage.session(host)
    refuse(stage, a=SPENT)
    run(parent, "first")

    refusal = run(parent, "second")
    assert refusal.startswith("Error: Template `pooled` has no usable route in pool `cheap`.")
    assert "a/x: its quota is spent (402" in refusal and "tried again in 60 min" in refusal
    assert "b/x: its balance is used up" in refusal and "nowhere/x: " in refusal
    assert parent.statuses() == {"first": "idle"}


@pytest.mark.sampled
def test_a_queued_child_draws_when_it_starts_and_is_reported_if_it_cannot(dsh, stage):
    host = dsh("sdk", config=config([A], maxActiveSubagents=1))
    parent, gate = stage.session(host), Gate(SPENT)
    parent.call(stage.delegate("first", "pooled", gate), stage.delegate("second", "pooled"))
    gate.open()

    assert parent.received(2)[1].startswith('subagent "second" failed.\nCause: it could not be started. Template')
    assert tried(stage, "a") == 1


@pytest.mark.sampled
def test_a_route_that_the_user_picked_outside_the_pool_is_left_alone(dsh, stage):
    host = dsh(config=config([A, DEEPSEEK], balances=preferring("a", "deepseek-official")))
    parent = stage.session(host)
    child = parent.start("one", "pooled")
    parent.received(1)
    host.select_model(child.id, "b", "y")
    refuse(stage, b=SPENT)

    parent.message("one")
    assert parent.received(2)[1].startswith('subagent "one" failed.\nCause: QUOTA')
    assert [request.provider for request in stage.requests(child.prompt)] == ["a", "b"]


@pytest.mark.sampled
def test_a_routes_own_effort_beats_the_templates(dsh, stage):
    keys = {"templates": [template("pooled", pool="cheap", reasoningEffort="max")]}
    parent = stage.session(dsh("sdk", config=config([DEEPSEEK | {"reasoningEffort": "low"}], **keys)))
    assert parent.start("one", "pooled").first_request.body["output_config"]["effort"] == "low"


def test_broken_balance_scripts_warn_and_a_script_gets_only_its_key(dsh, stage, tmp_path):
    seen = tmp_path / "seen.txt"
    record = f"import os; print(os.environ, file=open({str(seen)!r}, 'a')); print('{{\"remaining\": 1}}')"
    scripts = {
        "hangs": balance("hangs", "import threading; threading.Event().wait()", timeoutMs=300),
        "crashes": balance("crashes", "raise SystemExit(3)"),
        "babbles": balance("babbles", "print('hunter2')"),
        "floods": balance("floods", "while True: print('x' * 1000)"),
        "absent": {"provider": "absent", "script": ["echo 1; no-such-program"]},
        "a": balance("a", record, apiKeyEnv="ITS_KEY"),
    }
    routes = [{"provider": provider, "model": "x"} for provider in scripts]
    secrets = {"ITS_KEY": "its-key", "OTHER_TOKEN": "not-its-key"}
    secrets |= {"HTTPS_PROXY": "http://me:for-the-proxy@127.0.0.1:9", "NO_PROXY": "127.0.0.1"}
    host = dsh("sdk", config=config(routes, balances=list(scripts.values())), env=secrets)
    parent = stage.session(host)

    assert "[a/x; " in run(parent, "one") and "[a/x; " in run(parent, "two")
    for warning in (
        "`hangs` did not finish within 300 ms",
        "`crashes` exited with status 3",
        "`babbles` did not print JSON",
        "`floods` printed more than 64 KiB",
        "`absent` could not be started",
    ):
        assert host.stderr.count(warning) == 1
    assert "hunter2" not in host.stderr
    (environment,) = seen.read_text().splitlines()
    assert "its-key" in environment and "not-its-key" not in environment and "DEEPSEEK" not in environment
    assert "for-the-proxy" in environment


@pytest.mark.sampled
def test_other_pools_are_asked_of_the_quota_plugin(dsh, stage, tmp_path):
    record = tmp_path / "record.jsonl"
    row = {"id": "quota", "name": str(Path(__file__).with_name("quota_retry.mjs")), "config": {"record": str(record)}}
    templates = [template("pooled", pool="theirs"), template("lost", pool="cheep")]
    host = dsh("sdk", config=config(templates=templates), rows=[{"insert": [row]}])
    parent = stage.session(host)

    child = parent.start("one", "pooled")
    assert (child.first_request.provider, child.first_request.model) == ("b", "y")
    assert json.loads(record.read_text()) == {"session": child.id, "pool": "theirs", "prompted": False}
    assert "cannot use pool `cheep`: the llmQuotaRetry plugin" in parent.call(stage.delegate("two", "lost"))

    host.set_rows([])
    refusal = stage.session(host.restart()).call(stage.delegate("two", "lost"))
    assert "cannot use pool `cheep`: it is not in `pools`; the nearest is `cheap`" in refusal
