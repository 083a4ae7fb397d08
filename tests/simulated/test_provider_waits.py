"""Children wait for a provider that is busy, down or out of quota."""

from dataclasses import replace

import pytest

from dsh_subagent_templates.core.life.waiting import Hold, Pace
from dsh_subagent_templates.store.accounts import Accounts
from dsh_subagent_templates.testing import Call, Reply
from tests.simulated import agent as simulated_agent
from tests.simulated.agent import HANG
from tests.simulated.machine import Machine, delegate
from tests.simulated.test_long_life import notices
from tests.stage import template

DOWN = Reply("Overloaded.", status=503)


def busy(seconds):
    return Reply("Slow down.", status=429, retry_after=seconds)


def timed(host, times, *replies):
    """Notes when each request comes."""
    left = list(replies)

    def reply(_):
        times.append(host.elapsed)
        return left.pop(0) if left else "Done."

    return reply


def test_all_on_the_provider_wait_as_told_and_come_back_one_by_one(machine):
    host, times = machine({"maxActiveSubagents": 10, "stallSeconds": 5}), []
    host.replies.update({"first": timed(host, [], busy(60)), **{name: timed(host, times) for name in "abcd"}})
    host.enter()
    first = host.order("first", unwatched=True)
    host.sleep(1)
    others = [host.order(name, unwatched=True) for name in "abcd"]
    host.sleep(30)

    seen = host.view("first")
    assert (seen.standing, seen.stalled, seen.wait.reason) == ("provider", False, "rate-limit")
    assert seen.wait.until == pytest.approx(host.wall() + 29, abs=1)
    assert [host.result(child).text for child in (first, *others)] == ["Done."] * 5
    assert min(times) >= 60 and len({round(time, 1) for time in times}) == 4
    assert host.view("first").wait is None


def test_an_outage_is_waited_out_with_few_requests(machine):
    host = machine({"maxActiveSubagents": 10})
    host.replies.update(dict.fromkeys("abcdefgh", lambda _: DOWN if host.elapsed < 300 else "Done."))
    host.enter()
    children = [host.order(name) for name in "abcdefgh"]
    host.sleep(430)

    assert [host.result(child).text for child in children] == ["Done."] * 8
    assert host.asked.total() < 45


@pytest.mark.parametrize(
    ("refusal", "code", "longest"),
    [
        (DOWN, "server", 100 + 120),
        (busy(101), "rate-limit", 1),
        (Reply("Wrong key.", status=401), "key", 1),
        (Reply("Insufficient Balance", status=402), "quota", 1),
    ],
)
def test_what_cannot_be_waited_out_within_the_limit_fails(machine, refusal, code, longest):
    host = machine({"maxWaitSeconds": 100}, a=lambda _: refusal)
    host.enter()
    a = host.order("a")
    host.sleep(longest)

    assert host.view("a").last.outcome == "failed" and host.result(a).code == code


def test_a_request_that_alone_keeps_failing_is_no_outage(machine):
    host = machine(bad=lambda _: Reply("Cannot parse this.", status=500))
    host.replies["good"] = lambda _: Call("read", offset=host.asked["good"]) if host.asked["good"] < 300 else "Done."
    host.enter()
    bad, good = host.order("bad"), host.order("good")

    assert (host.result(bad).code, host.result(good).text) == ("rejected", "Done.")


def test_a_time_budget_ends_a_wait(machine):
    host = machine(top=[delegate("a", "timed")], a=[busy(60)])

    assert "time budget of 10" in notices(host, 1)[0] and host.elapsed < 20


def test_a_stop_ends_a_wait_and_no_request_follows(machine):
    host = machine(top=[delegate("a", "plain")], a=[busy(60)])
    host.sleep(5)
    host.panel(action="interrupt", child=host.session("a"))
    assert (host.view("a").standing, host.view("a").wait) == ("stopped", None)
    host.sleep(100)

    assert host.asked["a"] == 1


@pytest.mark.parametrize("end", [Machine.kill, Machine.stop, Machine.kill_python])
def test_a_wait_outlasts_a_restart_whatever_the_template_says(machine, end):
    host, times = machine(top=[delegate("a", "reports")]), []
    host.replies["a"] = timed(host, times, busy(60))
    host.sleep(5)
    host.kill_python() if end is Machine.kill_python else host.restart(end)
    host.sleep(5)

    assert host.view("a").standing == "provider"
    assert notices(host, 1)[0].startswith('subagent "a" finished.\nDone.') and times[1] >= 60


def test_a_persons_own_session_is_left_to_dsh(machine):
    host = machine(top=[delegate("a", "plain"), busy(60)])
    host.wait_until(lambda: host.log(host.top, "turn/end"))

    assert host.log(host.top, "turn/end")[0]["data"]["reason"]["kind"] == "error" and host.elapsed < 5


def test_the_limit_bounds_all_waits_of_one_request_together(machine):
    host = machine({"maxWaitSeconds": 100}, a=lambda _: busy(90), b=lambda _: busy(90))
    host.enter()
    host.order("a")
    host.sleep(1)
    host.order("b")  # it waits before its first try
    host.sleep(101)

    assert [host.view(name).standing for name in "ab"] == ["failed"] * 2


def test_a_wait_that_an_earlier_process_began_keeps_to_the_limit_of_this_one(machine):
    host = machine(top=[delegate("a", "plain")], a=lambda _: busy(3000))
    host.sleep(5)
    host.config = {**host.config, "maxWaitSeconds": 20}
    host.restart()

    assert notices(host, 1)[0].startswith('subagent "a" failed') and host.elapsed < 30


def test_those_that_wait_come_back_one_by_one_after_a_restart_too(machine):
    host, times = machine(top=[delegate(name, "plain") for name in "abcd"]), []
    host.replies.update({name: timed(host, times) for name in "bcd"}, a=timed(host, times, busy(30)))
    host.sleep(5)
    host.restart()
    host.sleep(60)

    late = sorted(time for time in times if time > 30)
    assert len(late) == 4 and late[1] - late[0] > 1


def test_a_wait_that_ended_while_python_was_down_is_over(machine):
    host = machine({"stallSeconds": 10}, a=[busy(20)], b=[HANG])
    host.enter()
    host.order("a", unwatched=True)
    host.sleep(1)
    host.order("b", unwatched=True)
    host.sleep(1)
    host.kill_python(down_for=25)
    host.sleep(32)

    assert host.asked == {"a": 2, "b": 1} and host.view("b").wait is None


def test_a_clock_that_was_set_back_does_not_make_an_outage_the_fault_of_the_request(machine):
    host = machine(a=lambda _: DOWN if host.elapsed < 20 else "Done.")
    host.enter()
    host.result(host.order("earlier"))
    host.skew -= 3600

    assert host.result(host.order("a")).text == "Done."


def breaks(agent):
    stream = [{"texts": ["Let me"]}, {"chunk": {"reason": {"kind": "error"}}}]
    agent.append("assistant/attempt", stream=stream, requestBytes=3000)
    return DOWN


def test_a_stream_that_breaks_is_no_answer_of_the_provider(machine):
    host = machine(a=lambda agent: breaks(agent) if host.elapsed < 100 else "Done.")
    host.enter()
    a = host.order("a")
    host.sleep(130)

    assert host.result(a).text == "Done."


def test_tries_that_cost_money_are_not_made_all_night(machine):
    host = machine(a=breaks)
    host.enter()
    a = host.order("a")
    host.sleep(800)

    assert host.result(a).code == "server" and host.asked["a"] == 12


def test_a_request_that_is_larger_than_the_limit_per_minute_holds_nobody_up(machine):
    words = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 52000."
    host = machine(a=lambda _: Reply(words, status=429))
    host.enter()

    assert host.result(host.order("a")).code == "rejected" and host.asked["a"] == 1


def test_an_outage_is_still_waited_out_when_other_providers_have_answered_often(machine, monkeypatch):
    monkeypatch.setitem(simulated_agent._ERROR_CODES, 0, "TRANSPORT")
    host = machine(a=lambda _: Reply("Connection refused.", status=0) if host.elapsed < 20 else "Done.")
    host.enter()
    host.result(host.order("earlier"))
    a = host.order("a")
    host.sleep(5)
    monkeypatch.setattr(Accounts, "has_answered", lambda *_: False)  # as after a day

    assert host.result(a).text == "Done."


def test_the_spacing_of_a_bad_night_is_forgotten_by_the_morning():
    pace = Pace()
    for minute in range(10):
        pace.begin(Hold("rate-limit", 1 + 60 * minute, 60 + 60 * minute, streak=1))
    assert [pace.reserve(600), pace.reserve(600) > 30] == [0, True]

    assert [pace.reserve(5000), pace.reserve(5000)] == [0, 0]


def test_a_steady_rate_limit_is_met_less_than_once_in_a_hundred_requests():
    pace, now, refusals = Pace(), 1.0, 0
    for _ in range(10_000):
        pace.reserve(now)
        now += (spacing := replace(pace).reserve(now))
        if spacing < 0.5:  # the provider takes two requests a second
            refusals += 1
            pace.begin(Hold("rate-limit", now, now := now + 1, streak=1))

    assert refusals < 100 and now < 10_000


@pytest.fixture
def pooled(machine):
    """A host whose children move between providers, as the bridge moves them, and get no retries from DSH."""
    routes = [{"provider": provider, "model": "x"} for provider in "pq"]
    templates = [template("plain", pool="two"), *(template(route["provider"], **route) for route in routes)]
    host = machine({"templates": templates, "pools": {"two": {"routes": routes}}})
    call, last_routes = host.call, {}

    async def call_on_route(method, params):
        if method not in ("scope", "admit", "request-error"):
            return await call(method, params)
        agent = host.agents[params["id"]]
        if method != "admit":  # the bridge knows of a move only once a request has been made on the new route
            last_routes[agent.id] = agent.log.route
        final = {"final": True} if method == "request-error" else {}
        answer = await call(method, {**params, **final, "route": last_routes[agent.id]})
        if answer.get("route"):
            agent.log.route = answer["route"]
            agent.append("request/header", header={"config": answer["route"]})
            return {**answer, "retry": True}
        return answer

    host.call = call_on_route
    host.enter()
    return host


def test_a_request_that_alone_keeps_failing_is_no_outage_of_a_pool(pooled):
    pooled.replies["bad"] = lambda _: Reply("Cannot parse this.", status=500)
    bad = pooled.order("bad")
    for number in range(20):
        pooled.order(f"good-{number}", "pq"[number % 2])
        pooled.sleep(0.5)

    assert pooled.result(bad).code == "rejected"


def test_a_pooled_child_waits_for_the_provider_that_comes_back_first(pooled):
    used = []
    pooled.replies["veteran"] = lambda agent: used.append(agent.log.route["provider"]) or "Done."
    pooled.replies["other"] = lambda agent: busy(3000 if agent.log.route["provider"] == used[0] else 20)
    child = pooled.order("veteran")
    pooled.result(child)
    pooled.order("other")
    pooled.sleep(2)
    pooled.replies["other"] = ["Done."]
    pooled.panel(action="message", child=child.id, text="Once more.")
    pooled.sleep(40)

    assert sorted(used) == ["p", "q"]
