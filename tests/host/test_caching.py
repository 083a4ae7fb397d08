"""What a provider's cache can serve of a child's first request."""

import time

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template
from tests.support.prefix_cache import PrefixCache, prompt_of

pytestmark = pytest.mark.slow

LONGEST_WAIT = 3
PERSONA = "You weigh the options."
TEMPLATES = [
    template("heir", backend="fork", persona=PERSONA, sandbox="read-only", toolFilter={"deny": ["bash"]}),
    template("elsewhere", backend="fork", persona=PERSONA, provider="b", model="x"),
    template("cheaper-cached", provider="a", model="x"),
    template("same-price", provider="a", model="y"),
]
PRICES = {"a/x": {"input": 1, "output": 1, "cacheRead": 0.1}, "a/y": {"input": 1, "output": 1}}


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config={"templates": TEMPLATES, "prices": PRICES, "maxActiveSubagents": 8})


@pytest.fixture
def cache(shared_stage, shared_model):
    shared_model.script = PrefixCache(shared_model.script, seconds=0.3)
    return shared_model.script


@pytest.mark.parametrize("route", [("deepseek-official", "deepseek-flash"), ("a", "x")], ids="/".join)
def test_a_fork_reads_its_history_from_the_cache_and_gains_none_of_its_parents_tools(route, shared_stage, host, cache):
    parent = shared_stage.session(host)
    host.select_model(parent.id, *route)
    top = parent.next_request()
    parent.wait_until_idle()
    seen = []
    tries = [Call("bash", command="touch ran", description="Try"), Call("create_goal", objective="Go on.")]
    call = shared_stage.delegate(
        "heir", "heir", *tries, Call("ask_parent", question="Which?"), lambda request: seen.append(request) or "Done."
    )
    # Without a session id, the stage would take the fork's requests for its parent's.
    cue, replies = call.arguments["prompt"], iter(shared_stage._cues.pop(call.arguments["prompt"]))
    staged = cache._script

    def script(request):
        if not any(message.role == "user" and message.text == cue for message in request.messages):
            return staged(request)
        reply = next(replies)
        return reply(request) if callable(reply) else reply

    cache._script = script
    parent.call(call)
    assert "Which?" in parent.received(2)[0]

    first = shared_stage.model.wait_for(lambda request: request.new_text == cue)
    assert cache.share(first) >= 0.9
    assert first.system == top.system and PERSONA in first.text
    lacking = first.text.split("a call of yours to one fails: ")[1].split(".")[0].split(", ")
    assert {"bash", "write", "workflow", "create_goal"} < set(lacking) and {"read", "ask_parent"}.isdisjoint(lacking)
    results = [message.text for message in seen[0].messages if message.role == "tool"]
    assert [text.startswith("Error") for text in results] == [True, True, False]
    assert not (host.workspace / "ran").exists()
    assert ("ask_parent" in top.tools) == (route[0] == "a")


def test_a_fork_on_another_model_carries_only_its_own_tools(shared_stage, host):
    parent = shared_stage.session(host)
    parent.next_request()
    parent.wait_until_idle()

    first = parent.start("other", "elsewhere").first_request

    assert "workflow" not in first.tools and PERSONA in first.system


def test_siblings_wait_for_the_first_to_fill_the_cache_and_their_list_is_said_once(shared_stage, host, cache):
    parent = shared_stage.session(host)
    parent.start("earlier", "same-price")
    calls = [shared_stage.delegate(f"part {number}", "cheaper-cached") for number in range(8)]
    cache._seconds, began = 0.8, time.monotonic()

    results = parent.call(*calls)

    firsts = [shared_stage.first_request(call.arguments["prompt"]) for call in calls]
    parent.received(9)
    assert len({prompt_of(request).partition(request.prompt)[0] for request in firsts}) == 1
    # On a busy machine the first token can take longer than siblings wait.
    missed = [request for request in firsts if cache.share(request) < 0.8 and request.time - began < LONGEST_WAIT]
    assert len(missed) <= 1, [(request.time - began, cache.share(request)) for request in firsts]
    assert ['"earlier"' in text for text in results] == [True] + [False] * 7


@pytest.mark.sampled
def test_siblings_go_on_when_the_first_never_answers(dsh, stage):
    parent = stage.session(dsh(config={"templates": TEMPLATES, "prices": PRICES}))
    gates = [Gate() for _ in range(3)]

    parent.call(*(stage.delegate(f"part {number}", "cheaper-cached", gate) for number, gate in enumerate(gates)))

    assert all(gate.wait().reached.is_set() for gate in gates)
