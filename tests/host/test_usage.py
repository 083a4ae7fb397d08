"""Our totals against the scripted server's own count."""

import json

import pytest

from dsh_subagent_templates.testing import Call, Reply, Tally
from tests.backends.hosting import ENV, OutsideStage, entries, outside
from tests.crash.faults import strike
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

STEP = Call("glob", pattern="*.nothing")
PRICES = {
    "a/x": {"input": 1, "output": 2},
    "a/y": {"input": 3, "output": 5, "cacheRead": 0.5, "cacheWrite": 7},
    "b/x": {"input": 11, "output": 13, "cacheRead": 1},
    "deepseek-official": {"input": 17, "output": 19, "cacheRead": 2, "cacheWrite": 23},
    "dsh-sdk": {"input": 29, "output": 31, "cacheRead": 3},
}


def cached(*parts):
    return Reply(*parts, input_tokens=101, output_tokens=7, cached_tokens=1000, cache_write_tokens=53)


def dollars(route, used):
    price = PRICES.get(route) or PRICES[route.split("/")[0]]
    reads = used.cache_read * price.get("cacheRead", price["input"])
    writes = used.cache_write * price.get("cacheWrite", price["input"])
    return (used.fresh_input * price["input"] + reads + writes + used.output * price["output"]) / 1e6


@pytest.fixture
def stage(model):
    stage = OutsideStage(model)
    yield stage
    stage.close()


@pytest.mark.sampled
def test_a_whole_tree_adds_up_to_the_token_through_two_kills(dsh, stage, model, command, tmp_path):
    config = {
        "templates": [
            template("lead", provider="deepseek-official", model="deepseek-flash"),
            template("middle", provider="a", model="y"),
            template("pooled", pool="both"),
            outside("dsh-sdk"),
        ],
        "pools": {"both": {"routes": [{"provider": "a", "model": "x"}, {"provider": "b", "model": "x"}]}},
        "backends": entries(model, tmp_path, "dsh-sdk"),
        "prices": PRICES,
        "maxDepth": 3,
        "noticeBatchMs": 0,
    }
    host = dsh(config=config, env=ENV)
    top = stage.session(host)
    host.select_model(top.id, "b", "y")  # a route of its own, so that the server's count of the others is ours

    before_python_dies, before_dsh_dies = Gate(cached(STEP)), Gate()
    spent = Reply("Insufficient Balance", status=402)
    pooled = stage.delegate("pooled", "pooled", spent, cached(STEP), cached("moved"), background=False)
    agent = Call(
        "subagent",
        name="agent",
        template="dsh-sdk",
        prompt=stage.lines(cached(STEP), cached("from afar")),
        run_in_background=False,
    )
    delete = Call("delete_subagent", names=["pooled"])
    middle = stage.delegate(
        "middle", "middle", cached(pooled), cached(agent), cached(delete), before_python_dies, before_dsh_dies
    )
    lead = top.start("lead", "lead", cached(middle), cached("a long story " * 3000))
    before_python_dies.wait()
    lead.wait_until_idle()
    lead.command("/compact")
    host.wait_until(lambda: lead.log("compaction/summary"))
    strike(host, "kill-python")
    before_python_dies.open()
    before_dsh_dies.wait()
    top.wait_until_idle()
    strike(host, "kill-host")
    top.open()
    report = top.received(2)[1]

    counted = {route: used for route, used in model.usage.items() if route != "b/y"}
    assert len(counted) == 4 and "stopped by a restart" in lead.received(2)[1]
    total = sum(counted.values(), Tally())
    assert total.cache_read and total.cache_write
    assert f"{total.fresh_input + total.cache_read + total.cache_write + total.output:,} tokens" in report
    [tree] = [it for it in json.loads(command("log", "--json").stdout)["children"] if it["name"] == "lead"]
    assert tree["totalUsage"] == {
        "input": total.fresh_input + total.cache_read + total.cache_write,
        "output": total.output,
        "cacheRead": total.cache_read,
        "cacheWrite": total.cache_write,
    }
    assert tree["cost"] == pytest.approx(sum(dollars(route, used) for route, used in counted.items()), rel=1e-9)
