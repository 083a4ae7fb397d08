"""Each scenario runs on the real DSH and on the simulated one, and both must write the same logs."""

import asyncio
import contextlib
import re
import threading
from collections import Counter

import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.simulated.agent import HANG
from tests.simulated.host import SimulatedDsh
from tests.stage import template, text_of

pytestmark = pytest.mark.slow

CONFIG = {
    "templates": [
        template("plain"),
        template("capped", budget={"steps": 2}),
        template("json", outputSchema={"type": "array"}),
    ],
    "maxDepth": 2,
    "maxActiveSubagents": 1,
    "noticeBatchMs": 0,
}
STEP = Call("glob", pattern="*.nothing")
OURS = ("user", "agent-message", "subagent-settled", "subagent-note", "tool-jobs")


def delegate(name, kind="plain", background=True):
    return Call("subagent", name=name, template=kind, prompt=name, run_in_background=background)


def job(seconds):
    return Call("bash", description="Wait", command=f"sleep {seconds}", run_in_background=True)


class After:
    """A reply that waits until the session that began with `prompt` has ended so many turns."""

    def __init__(self, prompt, turns, reply):
        self.prompt, self.turns, self.reply = prompt, turns, reply


class Play:
    """Sessions go by their first prompt, and each has its list of replies."""

    def __init__(self, replies):
        self.replies, self.asked, self.host, self._earlier = replies, Counter(), None, set()

    def begin(self, host):
        self.host, self._earlier = host, set(host.session_ids())
        host.prompt(top := host.create_session(), "top")
        return top

    def next_reply(self, prompt):
        self.asked[prompt] += 1
        return [*self.replies[prompt], *["ok"] * self.asked[prompt]][self.asked[prompt] - 1]

    def is_due(self, reply):
        return not isinstance(reply, After) or self.turns(reply.prompt) >= reply.turns

    def sessions(self):
        firsts = {id_: self.host.log(id_, "user/message")[:1] for id_ in set(self.host.session_ids()) - self._earlier}
        return {text_of(first[0]["data"]): id_ for id_, first in firsts.items() if first}

    def turns(self, prompt):
        id_ = self.sessions().get(prompt)
        return len(self.host.log(id_, "turn/end")) if id_ else 0

    def until(self, **turns):
        self.host.wait_until(lambda: all(self.turns(prompt) >= count for prompt, count in turns.items()))

    def until_asked(self, **counts):
        self.host.wait_until(lambda: all(self.asked[prompt] >= count for prompt, count in counts.items()))

    def logs(self):
        return {prompt: list(essence(self.host.log(id_))) for prompt, id_ in self.sessions().items()}


def essence(events):
    """What the service reads of a log, without ids, times and DSH's own context."""
    # A killed process may end before or after its turn does.
    yield f"{sum(event['data'].get('cause') == 'kill' for event in events)} jobs killed"
    inbox = {"next-step": [], "next-turn": []}
    for event in events:
        data = event["data"]
        match event["type"]:
            case "turn/start" | "step/start" | "session/end-seed" | "job/registered" as kind:
                yield kind
            case "job/settled" if data["cause"] != "kill":
                yield f"job/settled {data['cause']}"
            case "turn/end":
                yield f"turn/end {data['reason']['kind']} {data['reason'].get('reason', '')}"
            case "user/message" if (source := data["source"]["kind"]) in OURS:
                yield f"{source}: {'' if source == 'tool-jobs' else re.sub(r'(?m)^.deepseek.*', '', text_of(data))}"
            case "assistant/message":
                yield f"assistant: {text_of(data['message'])} {data['usage']['inputTokens']}"
            case "tool/result" if {"receipt", "receipts"} & (data.get("meta") or {}).keys():
                yield f"returned: {text_of(data['message']).splitlines()[0]}"
            case "agent/inbox/spliced":
                span = slice(data["start"], data["start"] + data.get("removedCount", 0))
                removed, added = inbox[data["target"]][span], [each["source"]["kind"] for each in data["inserted"]]
                inbox[data["target"]][span] = added
                if changed := [[kind for kind in kinds if kind in OURS] for kinds in (removed, added)]:
                    yield from [f"{data['target']} {changed} {data.get('outcome', '')}"] * any(changed)


def a_result_wakes_an_idle_parent(play, host, top):
    play.until(top=2)


def a_foreground_call_and_a_wait_return_results(play, host, top):
    play.until(top=1)


def a_job_wakes_a_child_until_its_budget_is_spent(play, host, top):
    play.until(top=3)


def an_interrupt_ends_turn_jobs_and_all_below(play, host, top):
    play.until_asked(b=1, a=3)
    host.prompt(top, "stop it")
    play.until(top=3)


def a_persons_stop_ends_the_awaited_child(play, host, top):
    play.until_asked(a=1)
    host.cancel(top)
    play.until(top=1, a=1)


def a_wrong_answer_is_repaired_and_an_error_is_reported(play, host, top):
    play.until(top=1)


def what_waited_for_a_queued_child_arrives_together(play, host, top):
    play.until(top=3)


def a_kill_cuts_a_turn_and_keeps_the_queue(play, host, top):
    play.until(top=1)
    play.until_asked(a=1)
    host.kill()
    host.start()
    host.open(top)
    play.until(top=3)


def a_clean_stop_empties_the_inbox(play, host, top):
    play.until_asked(top=2)
    host.wait_until(lambda: "from a" in str(host.log(top, "agent/inbox/spliced")))
    host.stop()
    host.start()
    host.open(top)
    play.until(top=2)


SCENARIOS = {
    a_result_wakes_an_idle_parent: {"top": [delegate("a"), "waiting"], "a": [After("top", 1, STEP), "from a"]},
    a_foreground_call_and_a_wait_return_results: {
        "top": [delegate("a", background=False), Reply(delegate("b"), Call("wait_subagents"))],
        "a": ["from a"],
        "b": [STEP, STEP, "from b"],
    },
    a_job_wakes_a_child_until_its_budget_is_spent: {
        "top": [delegate("a", "capped"), "waiting"],
        "a": [After("top", 1, job(5)), "started"],
    },
    an_interrupt_ends_turn_jobs_and_all_below: {
        "top": [
            *(delegate("a"), "waiting"),
            Reply(Call("interrupt_subagent", name="a"), Call("message_subagent", name="a", message="go on")),
        ],
        "a": [After("top", 1, job(100)), delegate("b"), HANG, After("top", 2, "from a")],
        "b": [HANG],
    },
    a_persons_stop_ends_the_awaited_child: {"top": [delegate("a", background=False)], "a": [HANG]},
    a_wrong_answer_is_repaired_and_an_error_is_reported: {
        "top": [delegate("a", "json", background=False), delegate("b", background=False)],
        "a": ["words", Call("submit_answer", answer=[1])],
        "b": [Reply("No.", status=400)],
    },
    what_waited_for_a_queued_child_arrives_together: {
        "top": [
            Reply(delegate("a"), delegate("b")),
            *(Call("message_subagent", name="b", message=text) for text in ("one", "two")),
            "waiting",
        ],
        "a": [After("top", 1, "from a")],
        "b": [After("top", 2, "from b")],
    },
    a_kill_cuts_a_turn_and_keeps_the_queue: {
        "top": [Reply(delegate("a"), delegate("b")), "waiting"],
        "a": [HANG],
        "b": [After("top", 2, "from b")],
    },
    a_clean_stop_empties_the_inbox: {"top": [delegate("a"), HANG], "a": [STEP, STEP, "from a"]},
}


@pytest.fixture(scope="module")
def real(shared_dsh):
    return shared_dsh(config=CONFIG)


def on_the_real_host(scenario, host, model):
    play, over = Play(SCENARIOS[scenario]), threading.Event()

    def script(request):
        reply = play.next_reply(request.prompt)
        while (reply is HANG or not play.is_due(reply)) and not over.wait(0.05):
            pass
        return reply.reply if isinstance(reply, After) else reply

    model.script = script
    try:
        scenario(play, host, play.begin(host))
        return play.logs()
    finally:
        over.set()


def on_the_simulated_host(scenario, home):
    play = Play(SCENARIOS[scenario])

    async def model(agent):
        reply = play.next_reply(agent.log.prompt)
        await asyncio.sleep(0.02)
        while not play.is_due(reply):
            await asyncio.sleep(0.05)
        return reply.reply if isinstance(reply, After) else reply

    with contextlib.closing(SimulatedDsh(home, model, CONFIG).start()) as host:
        scenario(play, host, play.begin(host))
        assert not host.failures
        return play.logs()


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
@pytest.mark.sampled
def test_both_hosts_write_the_same_logs(scenario, real, shared_model, simulation, tmp_path):
    simulated = on_the_simulated_host(scenario, tmp_path)

    assert simulated.keys() == SCENARIOS[scenario].keys()
    assert on_the_real_host(scenario, real, shared_model) == simulated
