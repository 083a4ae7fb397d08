import json
import time
from contextlib import closing

from dsh_subagent_templates.core.children.pools import Bar, Window
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.transaction import atomically

ROUTES = [{"provider": name, "model": "x"} for name in "abc"]
ROW = {"id": "subagent-templates", "name": "dsh-subagent-templates", "config": {"pools": {"p": {"routes": ROUTES}}}}


def skipped(command):
    (pool,) = json.loads(command("status", "--json").stdout)["pools"]
    return [route["provider"] for route in pool["routes"] if route["skippedBecause"]]


def test_an_unused_home_has_nothing_to_reset_and_stays_unused(command):
    assert command("pools", "reset").stdout == "No provider is barred.\n"
    assert not command.home.exists()


async def test_some_providers_or_all_are_reset_and_a_wrong_name_resets_none(command):
    command.write_patch(json.dumps([ROW]))
    with closing(await Store.open(command.home)) as store:
        async with atomically(store.sql):
            for name in "ab":
                store.quotas.set_bar(name, Bar(time.time(), "402"))
            store.quotas.set_balance("c", Window(remaining=0), None, time.time())

    assert "Name one of a, b, c" in command("pools", "reset", "a", "d", status=1).stderr
    assert skipped(command) == ["a", "b", "c"]
    assert command("pools", "reset", "b").stdout == command("pools", "reset", "b").stdout == "Reset b.\n"
    assert skipped(command) == ["a", "c"]

    command.env["DSH_HOME"] = str(command.workspace / "elsewhere")
    assert command("--home", command.home, "pools", "reset").stdout == "Reset a, b, c.\n"
    command.env["DSH_HOME"] = str(command.home)
    assert skipped(command) == []
