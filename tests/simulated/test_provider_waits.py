"""Children wait for a provider that is busy, down or out of quota."""

import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.simulated.machine import Machine, delegate
from tests.simulated.test_long_life import notices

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
