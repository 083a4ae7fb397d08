"""`spawn` and `fork` in the registry, history for providers, and where a cost comes from."""

from dataclasses import replace
from datetime import UTC, datetime

import genai_prices
import pytest

from dsh_subagent_templates import BlockingSubagents, Subagents, Template
from dsh_subagent_templates.backends import Capabilities, Provider, Request, Result, Run, Usage, Utterance
from dsh_subagent_templates.testing import Call, Reply

pytestmark = pytest.mark.slow


class Scribe(Provider):
    capabilities = Capabilities(sandbox=True, usage=True)

    def __init__(self, name, *usage, inherits=False):
        super().__init__(name)
        self.inherits_parent_context, self.usage, self.requests = inherits, usage, []

    async def start(self, request):
        async def work():
            for used in self.usage:
                request.report(used)
            return "Noted."

        self.requests.append(request)
        return Run(work())


KNOWN = Usage(1000, 100, model="claude-sonnet-4-5")
PROVIDERS = {
    provider.name: provider
    for provider in [
        Scribe("heir", inherits=True),
        Scribe("stranger"),
        Scribe("own-figure", KNOWN, KNOWN, Usage(cost=0.25, model=KNOWN.model)),
        Scribe("configured", replace(KNOWN, cost=0.25)),
        Scribe("library", KNOWN),
        Scribe("unknown", Usage(1000, 100, model="home-made")),
    ]
}


def template(backend):
    route = {} if backend in PROVIDERS else {"inherit_route": True}
    return Template(id=backend, name=backend, description="Works.", backend=backend, **route)


@pytest.fixture(scope="module")
def subagents(scratch):
    config = {"maxDepth": 5, "noticeBatchMs": 0, "prices": {"configured": {"input": 10, "output": 20}}}
    inner = Subagents(map(template, [*PROVIDERS, "spawn", "fork"]), providers=PROVIDERS.values(), config=config)
    with BlockingSubagents(inner) as blocking:
        blocking.registry = inner.registry
        yield blocking


def delegate(backend, prompt="Work."):
    return Call("subagent", name=backend, template=backend, prompt=prompt, run_in_background=False)


@pytest.mark.sampled
def test_each_delegation_fires_one_start_and_one_end(subagents, shared_model):
    calls = [delegate("spawn"), delegate("fork", "Fail."), delegate("stranger")]

    def script(request):
        if request.prompt != "top":
            return Reply("No.", status=400) if request.prompt == "Fail." else "Done."
        return calls[request.step] if request.step < len(calls) else "All done."

    shared_model.script, events = script, []
    undo = subagents.registry.listen(events.append)
    subagents.run("top")
    undo()

    assert [(event.kind, event.backend) for event in events] == [
        (kind, backend) for backend in ("spawn", "fork", "stranger") for kind in ("start", "end")
    ]
    assert events[0].run_id == events[1].run_id != events[2].run_id
    assert events[1].result == Result("Done.") and events[3].result.stop_reason == "error"


def test_a_run_of_the_registry_fires_once_and_keeps_to_its_depth(subagents, shared_model):
    shared_model.script = lambda request: (
        delegate("spawn", "Below.") if "subagent" in request.tools and not request.step else "Done."
    )
    events = []
    undo = subagents.registry.listen(events.append)

    async def run():
        started = await subagents.registry.start("spawn", Request(prompt="Above.", max_depth=1))
        return started.id, await started.result

    id_, result = subagents._call(run)
    undo()

    assert result == Result("Done.") and [event.kind for event in events if event.run_id == id_] == ["start", "end"]
    assert len(events) == 4
    assert "subagent" not in shared_model.wait_for(lambda request: request.prompt == "Below.").tools


@pytest.mark.sampled
def test_the_flag_and_not_the_name_decides_who_inherits(subagents, shared_model):
    def script(request):
        if "Now delegate." in request.new_text:
            return Reply(delegate("heir"), delegate("stranger"))
        return "A heron."

    shared_model.script = script
    parent = subagents.spawn("spawn", "Which bird?")
    parent.result()
    parent.message("Now delegate.")
    parent.result()

    heir, stranger = PROVIDERS["heir"].requests[-1], PROVIDERS["stranger"].requests[-1]
    assert heir.history == (Utterance("user", "Which bird?"), Utterance("assistant", "A heron."))
    assert "The earlier turns are your parent agent's" in heir.context
    assert stranger.history == () and "earlier turns" not in stranger.context
    [tool] = [tool for tool in shared_model.requests[-1].body["tools"] if tool["name"] == "subagent"]
    seeing = [line.split(":")[0] for line in tool["description"].splitlines() if "does see this conversation" in line]
    assert seeing == ["- heir", "- fork"]


def library_price(model, provider=None):
    usage = genai_prices.Usage(input_tokens=1000, output_tokens=100)
    now = datetime.now(UTC)
    return float(genai_prices.calc_price(usage, model, provider_id=provider, genai_request_timestamp=now).total_price)


def test_a_cost_is_the_users_price_then_the_agents_figure_then_the_librarys(subagents, shared_model):
    shared_model.script = lambda request: Reply("Done.", input_tokens=1000, output_tokens=100)
    before = library_price("deepseek-flash", "deepseek")  # it differs by the hour
    names = ("configured", "own-figure", "library", "unknown", "spawn")
    costs = {name: subagents.spawn(name, "Work.").result().cost for name in names}

    assert costs.pop("spawn") in (pytest.approx(before), pytest.approx(library_price("deepseek-flash", "deepseek")))
    assert costs == {
        "configured": pytest.approx(0.012),
        "own-figure": pytest.approx(0.25),
        "library": pytest.approx(library_price(KNOWN.model)),
        "unknown": None,
    }
