"""`escalate`, in the cases that random runs seldom reach."""

from typing import get_args

import pytest

from dsh_subagent_templates.core.config.models import Budget
from dsh_subagent_templates.core.life.step import Stop
from dsh_subagent_templates.service.commit_points import Point
from dsh_subagent_templates.service.ledger.transaction import Transaction
from dsh_subagent_templates.testing import Call, Reply
from tests.simulated.agent import HANG
from tests.simulated.machine import delegate
from tests.simulated.sidecar import Refused
from tests.stage import template

GIVE_UP = "GIVE UP: too hard."
TEMPLATES = [
    template("plain"),
    template("cheap", isolation="worktree", escalate=["dear"], persona="cheap", onRestart="continue"),
    template("twice", isolation="worktree", escalate=["twice", "dear"], persona="cheap", verify=["sleep", "0.1"]),
    template("short", isolation="worktree", escalate=["short"], persona="cheap", budget={"steps": 2}),
    template("json", isolation="worktree", escalate=["dear"], persona="cheap", outputSchema={"type": "array"}),
    template("dear", isolation="worktree", persona="dear", onRestart="continue"),
    template("typo", isolation="worktree", escalate=["daer"]),
    template("open", escalate=["dear"]),
    template("to-open", isolation="worktree", escalate=["plain"]),
]


@pytest.fixture
def start(machine):
    """The replies of `cheap` and `dear` are those of every session with that persona, in order."""

    def start(cheap=(), dear=(), config=(), **others):
        scripts = {"cheap": list(cheap), "dear": list(dear)}
        host = machine(
            {"templates": TEMPLATES, "prices": {"deepseek-official": {"input": 1, "output": 2}}, **dict(config)}
        )
        by_prompt, host.personas = host.model, []

        async def model(agent):
            if persona := agent.scope.get("persona"):
                host.personas.append(persona)
                host.replies[agent.log.prompt] = scripts[persona]
            return await by_prompt(agent)

        host.model = model
        host.replies.update(others)
        if "top" in others:
            host.top = host.create_session()
            host.prompt(host.top, "top")
        else:
            host.enter("named-job")
        return host

    return start


def told(host, text="subagent "):
    """What the top session has read about its children, in messages and in the results of its calls."""
    results = [event["data"]["message"]["content"][0]["text"] for event in host.log(host.top, "tool/result")]
    return [it for it in (*host.heard("top"), *results) if it.startswith(text)]


def prompt_of_last(host):
    return [log.prompt for log in host.logs.values()][-1]


def outcomes(report):
    return [(it.template, it.cause_code) for it in report.attempts]


@pytest.mark.parametrize("way", ["foreground", "notice", "wait"])
def test_the_parent_gets_one_report_with_every_attempt(start, way):
    calls = [delegate("fix", "twice", background=way != "foreground"), *[Call("wait_subagents")] * (way == "wait")]
    host = start(["a", "b", "c", GIVE_UP], ["Mended."], top=calls)
    host.passes = lambda _: host.personas[-1] == "dear"
    host.sleep(10)

    [report] = told(host)
    assert report.startswith('subagent "fix" finished.\nMended.\n[Its check passed.]')
    assert (
        "[3 attempts, $0.00010 in all: twice failed its check ($0.000060); twice gave up ($0.000020); "
        "dear completed ($0.000020)."
    ) in report
    assert "75 tokens" in report and "Ended" not in report and "Idle" not in report
    assert prompt_of_last(host).splitlines() == [
        *("fix", "", "---", "This task was tried before. None of that work is in your files. What went wrong:"),
        *("- Attempt 1 failed its check.", "  > the check `sleep 0.1` exited with status 1.", "  > It last said: c"),
        *("- Attempt 2 gave up.", f"  > It last said: {GIVE_UP}"),
    ]
    assert not host.kept


@pytest.mark.parametrize(
    ("kind", "replies", "expected"),
    [
        ("short", [Call("glob")] * 3 + ["Done."], [("short", "budget.step"), ("short", None)]),
        ("cheap", [Call("glob")] * 40, [("cheap", "loop"), ("dear", None)]),
        ("json", ["a", "b", "c"], [("json", "schema"), ("dear", None)]),
    ],
)
def test_each_attempt_has_its_own_budget_and_the_first_schema(start, kind, replies, expected):
    host = start(replies, ["[]"])

    report = host.result(host.order("fix", kind))

    assert outcomes(report) == expected
    assert report.usage.total == 15 * len(host.personas) and report.structured == (kind == "json")


def test_the_last_failure_is_reported_and_a_providers_is_not_escalated(start):
    host = start([GIVE_UP, Reply("No.", status=401)], [GIVE_UP])

    assert outcomes(host.result(host.order("hopeless", "cheap"))) == [("cheap", "gave-up"), ("dear", "gave-up")]
    assert host.result(host.order("no key", "cheap")).code == "key"
    assert host.personas == ["cheap", "dear", "cheap"]


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("typo", 'There is no template "daer". The nearest ids are: dear'),
        ("open", "`open` is not isolated"),
        ("to-open", "`plain` is not isolated"),
    ],
)
def test_a_bad_list_is_refused_before_anything_is_spent(start, kind, error):
    host = start()

    with pytest.raises(Refused, match=f"Template `{kind}` cannot use its `escalate`.*{error}"):
        host.order("fix", kind)
    assert not host.logs and not host.do(lambda service: service.views.everyone())


def send(host, child, text):
    host.do(lambda service: service.mail.send(child, text, key=text))


def test_messages_go_along_until_work_is_accepted(start):
    host = start([Call("ask_parent", question="Which?"), GIVE_UP, GIVE_UP], ["Done.", GIVE_UP])
    child = host.order("fix", "cheap")
    send(host, child, "Also the docs.")

    waited = host.do(lambda service: service.mail.wait("named-job", [child]))
    host.result(child)
    assert prompt_of_last(host).startswith("fix\n\nA later message about this task:\nAlso the docs.\n\n---")
    unread = host.do(lambda service: service.views.unread_from(child))
    assert [it.kind for it in unread] == ["question", "result"] and waited.messages[0].id == unread[0].id

    send(host, child, "And the tests.")
    later = host.result(child)
    assert (later.code, later.attempts, later.usage.total) == ("gave-up", (), 15)


def test_accepted_work_is_not_given_up_for_a_failed_follow_up(start):
    host = start(["Done.", GIVE_UP])
    child = host.order("fix", "cheap")
    host.result(child)

    send(host, child, "More.")

    assert host.result(child).code == "gave-up" and host.personas == ["cheap", "cheap"]


def test_a_child_that_a_person_has_typed_to_stays(start):
    host = start([HANG, GIVE_UP], top=[delegate("fix", "cheap")])
    host.sleep(1)
    host.cancel(session := host.session("fix"))
    host.sleep(1)
    host.prompt(session, "Try it this way.")
    host.sleep(5)

    assert "gave up" in told(host)[0] and "dear" not in host.personas


def test_the_helpers_of_a_failed_attempt_end_with_it_and_are_counted(start):
    host = start([delegate("helper", "plain"), Call("glob"), GIVE_UP], ["Done."], helper=[Call("glob"), HANG])

    report = host.result(host.order("fix", "cheap"))
    host.sleep(1)

    assert host.view("helper").standing == "deleted" and not host.agents.get(host.session("helper"))
    assert [it.usage.total for it in report.attempts] == [60, 15]


def test_the_next_attempt_keeps_the_slot(start):
    host = start([GIVE_UP], ["Done."], {"maxActiveSubagents": 1})
    host.order("fix", "cheap")

    host.result(host.order("other"))

    assert [log.prompt.split()[0] for log in host.logs.values()] == ["fix", "fix", "other"]


def test_an_old_handle_stops_and_deletes_the_attempt_at_work(start):
    host = start([GIVE_UP], [HANG])
    child = host.order("fix", "cheap")
    host.wait_until(lambda: "dear" in host.personas)

    host.do(lambda service: service.children.interrupt(child))

    assert outcomes(host.result(child)) == [("cheap", "gave-up"), ("dear", "interrupted")]
    assert host.do(lambda service: service.children.delete("named-job", ["fix"], key="d")).deleted == ["fix"]
    assert not host.do(lambda service: service.views.children("named-job")) and len(host.kept) == 1


def test_a_stop_that_overtakes_a_spent_budget_does_not_escalate(start, monkeypatch):
    host, finish_stop = start([Call("glob")] * 9), Transaction.finish_stop

    def interrupted_meanwhile(writing, session, work):
        writing.stop(session, Stop())
        finish_stop(writing, session, work)

    monkeypatch.setattr(Transaction, "finish_stop", interrupted_meanwhile)

    assert host.result(host.order("fix", "short")).code == "budget.step"
    assert len(host.logs) == 1


def test_a_stop_that_finds_the_failure_unread_does_not_escalate(start, monkeypatch):
    host = start([GIVE_UP])
    monkeypatch.setattr(host, "hint", lambda *_: None)
    child = host.order("fix", "cheap")
    host.wait_until(lambda: host.log(child.id, "turn/end"))

    host.do(lambda service: service.children.interrupt(child))

    assert host.result(child).code == "gave-up" and len(host.logs) == 1


def test_the_end_of_the_tree_budget_does_not_escalate(start):
    host = start([GIVE_UP], config={"treeBudget": {"tokens": 15}}, top=[delegate("fix", "cheap")])
    host.sleep(5)

    assert "gave up" in told(host)[0] and len(host.logs) == 2


def test_a_cap_puts_the_next_attempt_off_until_the_run_goes_on(start):
    host = start([GIVE_UP], ["Done."])
    host.do(lambda service: service.set_cap(Budget(tokens=15)))
    assert host.result(host.order("fix", "cheap")).code == "budget.shared"
    assert len(host.logs) == 1
    host.leave()

    host.start().enter("named-job")

    assert outcomes(host.result(host.order("fix", "cheap"))) == [("cheap", "gave-up"), ("dear", None)]
    assert host.personas == ["cheap", "dear"]


@pytest.mark.parametrize("crash", ["kill", "kill_python"])
def test_no_crash_repeats_or_loses_an_attempt(start, crash):
    sprung = 0
    for point in get_args(Point):
        host = start([GIVE_UP] * 2, ["Done."] * 2, top=[delegate("fix", "cheap")])
        host.wait_until(lambda host=host: host.personas)
        host.trap = (point, getattr(host, crash))
        host.sleep(3)
        sprung += host.trap is None
        host.trap = None
        if host.epoch is None:
            host.start().open(host.top)
        host.sleep(5)

        [report] = told(host)
        assert "finished.\nDone." in report and "[2 attempts" in report, point
        assert host.personas == ["cheap", "dear"] and len(host.logs) == 3, point
    assert sprung >= 5
