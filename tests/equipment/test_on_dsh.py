"""Skills, MCP servers and memory on the real DSH, in `web` and `sdk`."""

import itertools
import json
import subprocess
import sys

import pytest

from dsh_subagent_templates.testing import Call
from tests.equipment.kit import Doing, again, http_server, mcp, ready, running, save, skill, stdio, task
from tests.stage import Gate, template
from tests.support import Dsh

pytestmark = pytest.mark.slow
IN_WEB, IN_SDK = (pytest.mark.parametrize("host", [it], indirect=True) for it in ("web", "sdk"))
SECRETS = {"DB_KEY": "hunter2-passed", "DOCS_TOKEN": "hunter2-token", "WRONG_TOKEN": "hunter2-wrong", "TEAM": "blue"}
GIVEN = "hunter2-given"
REAL_SERVER = """
from mcp.server import MCPServer
server = MCPServer("real")

@server.tool()
def double(number: int) -> int:
    return 2 * number

server.run()
"""
CLAUDE_AGENT = "---\nname: imported\ndescription: From Claude Code.\nskills: [claudes, house-style, gone]\n---\nHello."


def configuration(root, url):
    secrets = {"passEnv": ["DB_KEY"], "env": {"GIVEN": GIVEN}}
    servers = {
        "db": stdio(root / "db", **secrets, projects=True),
        "free": stdio(root / "free", "stubborn", sandbox=False),
        "hasty": stdio(root / "hasty", callSeconds=0.2),
        "brief": stdio(root / "brief", idleSeconds=0.2),
        "hangs": stdio(root / "hangs", "hangs", startSeconds=2, sandbox=False),
        "slow": stdio(root / "slow", "hangs"),
        "exits": stdio(root / "exits", "exits", **secrets),
        "absent": {"command": [str(root / "later"), *stdio(root / "absent")["command"][1:]], "sandbox": False},
        "real": {"command": [sys.executable, "-c", REAL_SERVER, str(root / "real")], "startSeconds": 120},
        "docs": {"url": url, "tokenEnv": "DOCS_TOKEN", "headerEnv": {"X-Team": "TEAM"}},
        "barred": {"url": url, "tokenEnv": "WRONG_TOKEN", "headers": {"X-Team": "blue"}},
        "keyless": {"url": url, "tokenEnv": "NO_TOKEN"},
    }
    everything = {"skills": ["house-style"], "mcpServers": ["db", "free"], "memory": "project"}
    templates = [
        template("plain"),
        template("styled", skills=["house-style", "users"]),
        template("unskilled", skills=[]),
        template("misskilled", skills=["house-stlye"]),
        template("minimal", preset="minimal", skills=["house-style"], memory="user"),
        *(template(name, mcpServers=[name]) for name in servers),
        template("coding", preset="ptc", mcpServers=["real"], memory="user"),
        template("half", mcpServers=["db", "exits"]),
        template("reader", mcpServers=["db"], sandbox="read-only", memory="project"),
        template("locked", mcpServers=["db"], memory="user", toolFilter={"allow": [], "deny": ["*write", "memory"]}),
        template("picky", mcpServers=["db"], toolFilter={"deny": ["mcp__db__admin.drop", "mcp__db__*write"]}),
        template("choosy", toolFilter={"allow": ["mcp__everyones__admin.list😀"]}),
        template("apart", isolation="worktree", **everything),
        template("whole", **everything),
        template("coded", functions=["look_up"]),
    ]
    return {"mcpServers": servers, "templates": templates, "noticeBatchMs": 0, "importFrom": ["claude-code"]}


@pytest.fixture(scope="module", params=["web", "sdk"])
def host(request, tmp_path_factory, shared_model):
    root = tmp_path_factory.mktemp("equipped")
    everyones = {"transport": "stdio", "serverName": "everyones", "command": (command := stdio("shared")["command"])[0]}
    row = {"id": "everyones", "name": "@deepseek-ai/dsh-mcp-client", "config": everyones | {"args": command[1:]}}
    with http_server(SECRETS["DOCS_TOKEN"]) as url:
        config = configuration(root, url) | {"maxDepth": 2}
        host = Dsh(root, shared_model, request.param, config=config, env=SECRETS, rows=[{"insert": [row]}])
        workspace = host.workspace
        skill(workspace / ".agents/skills", "house-style", "Write {{tersely}}.")
        skill(workspace / ".agents/skills", "other", "Another skill.")
        skill(host.home / "skills", "users", "The user's way.")
        save(workspace / ".claude/skills/claudes/SKILL.md", "---\nargument-hint: x\n---\nClaude's way.")
        save(workspace / ".claude/agents/imported.md", CLAUDE_AGENT)
        for name in ("db", "free"):
            head = f"description: Cloned.\ninheritRoute: true\nmcpServers: [{name}]"
            save(workspace / f".dsh/agents/cloned-{name}.md", f"---\n{head}\n---\n")
        save(workspace / ".gitignore", ".agents\n")
        git = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm start"
        subprocess.run(git, shell=True, check=True, cwd=workspace, env=host.env)
        try:
            yield host.start()
        finally:
            print(host.stderr)
            host.close()


@pytest.fixture
def parent(shared_stage, host):
    parent = ready(shared_stage.session(host))
    yield parent
    shared_stage.close()
    parent.call(Call("delete_subagent", names=["*"]))
    host.wait_until(lambda: not any(running(host.root / name) for name in host.config["mcpServers"]), 20)


def notes(host, id_):
    return host.home / "agent-memory/projects" / str(host.workspace).lstrip("/") / f"{id_}.md"


def own_tools(request):
    return [name for name in request.tools if name.startswith("mcp__") and "everyones" not in name]


@pytest.mark.sampled(always=["web"])
def test_a_child_has_exactly_its_skills_and_a_sibling_has_no_equipment(parent, host):
    styled, unskilled, imported = (task(parent, id_) for id_ in ("styled", "unskilled", "imported"))
    task(parent, "whole")
    plain = task(parent, "plain", mcp("db", "echo"), Call("memory", add="x"))

    system = styled.first.system
    assert system.index("Write {{tersely}}.") < system.index("The user's way.")
    assert str(host.workspace / ".agents/skills/house-style") in system
    for child in (styled, unskilled, imported):
        assert "skill" not in child.first.tools and "About other" not in json.dumps(child.first.body)
    assert "Claude's way." in imported.first.system and "tersely" in imported.first.system
    assert 'lacked skills that were not found: "gone"' in imported.report and "lacked" not in styled.report
    assert "skill" in plain.first.tools and "About other" in plain.first.text
    assert not any(text in plain.first.system for text in ("tersely", "# Skills", "# Memory", "server: db"))
    assert "# Skills" not in unskilled.first.system
    assert not own_tools(plain.first) and "memory" not in plain.first.tools
    assert all("unknown tool" in result.lower() for result in plain.results)
    minimal = task(parent, "minimal").first
    assert "{{tersely}}" in (minimal.text if host.kind == "web" else minimal.system) and "memory" in minimal.tools


@IN_SDK
@pytest.mark.sampled
def test_what_cannot_be_had_fails_the_call_and_starts_nothing(parent, host):
    save(host.home / "agent-memory/locked.md", "\0")
    refused = {id_: task(parent, id_) for id_ in ("misskilled", "coded", "cloned-free", "locked")}
    (host.home / "agent-memory/locked.md").unlink()

    assert "`house-stlye` (did you mean `house-style`?)" in refused["misskilled"].report
    assert "`look_up`" in refused["coded"].report and "Subagents(functions=" in refused["coded"].report
    assert "cloned-free" in refused["cloned-free"].report and "Error" in refused["cloned-free"].report
    assert "locked.md are not UTF-8" in refused["locked"].report
    assert not any(child.requests for child in refused.values())
    assert task(parent, "cloned-db", mcp("db", "echo", "open")).results == ["echo: open"]
    assert list(parent.statuses()) == ["cloned-db"]


def test_a_server_runs_in_its_childs_sandbox_and_past_allow_but_not_deny(parent, host):
    inside, outside = host.workspace / "by-server", host.root / "outside"
    reader = task(parent, "reader", mcp("db", "write", inside), mcp("db", "write", outside))
    assert all("Read-only" in result for result in reader.results) and not inside.exists()

    variables = [mcp("db", "env", name) for name in ("DOCS_TOKEN", "SUBAGENT_TEMPLATES_CHILD")]
    writer = task(parent, "db", *variables, mcp("db", "write", inside), mcp("db", "write", outside))
    assert writer.results[:3] == ["unset", "1", "wrote 1"] and "Echo with care." in writer.first.system
    assert inside.exists() and not outside.exists()
    inside.unlink()
    task(parent, "free", mcp("free", "write", outside))
    assert outside.exists()

    reads = [Call("read_mcp_resource", server=name, uri="test://a") for name in ("db", "everyones")]
    locked = task(parent, "locked", mcp("db", "echo", "hi"), mcp("db", "write", inside), *reads)
    assert {"mcp__db__echo", "ask_parent"} <= set(locked.first.tools)
    assert not {"mcp__db__write", "bash", "memory", "mcp__everyones__echo"} & set(locked.first.tools)
    echoed, wrote, own, others = locked.results
    assert echoed == "echo: hi" and "does not allow" in wrote and not inside.exists()
    assert "a resource" in own and "only for db" in others
    assert task(parent, "docs", mcp("docs", "echo", "far")).results == ["echo: far"]


def test_a_filter_finds_the_tools_that_dsh_renames(parent):
    def renamed(template, server):
        return [name for name in task(parent, template).first.tools if name.startswith(f"mcp__{server}__")]

    drop, listing, long = sorted(name for name in renamed("db", "db") if "admin" in name or "long" in name)
    picky = task(parent, "picky", *(Call(name) for name in (drop, long, listing)))
    assert ["does not allow" in result for result in picky.results] == [True, True, False]
    assert not {drop, long} & set(picky.first.tools)
    assert [name[:-12] for name in renamed("choosy", "everyones")] == ["mcp__everyones__admin_list___"]


@IN_SDK
def test_a_server_that_does_not_start_fails_that_task_alone_and_shows_no_secret(parent, host):
    gate = Gate(mcp("db", "echo", "unharmed"))
    sibling = Doing(gate)
    parent.start("sibling", "db", *sibling.replies)
    causes = {
        "hangs": ["`hangs` did not start", "`startSeconds`, 2", "waiting for a login"],
        "half": ["`exits` did not start", "no database at postgres://me:[hidden]@db, with [hidden] and", "exit code 1"],
        "absent": ["cannot run", "later", "No such file"],
        "barred": ["`barred` did not start", "not for"],
        "keyless": ["NO_TOKEN is not set"],
    }
    for id_, texts in causes.items():
        failed = task(parent, id_)
        assert "failed" in failed.report and all(text in failed.report for text in texts), failed.report
        assert not failed.requests
    assert not running(host.root / "hangs")

    gate.open()
    assert "finished" in parent.received(1)[0] and sibling.results == ["echo: unharmed"]
    (host.root / "later").symlink_to(sys.executable)
    assert again(parent, "absent", mcp("absent", "echo", "mended")).results == ["echo: mended"]
    logs = [host.log(id_) for id_ in host.session_ids()]
    stored = b"".join(file.read_bytes() for file in (host.home / "subagent-templates").glob("state.sqlite3*"))
    assert "no database at" in json.dumps(logs) and b"no database at" in stored
    assert "hunter2" not in json.dumps(logs) + host.stderr + host.stdout and b"hunter2" not in stored


@IN_SDK
@pytest.mark.sampled
def test_a_server_that_dies_or_hangs_in_a_call_fails_only_that_call(parent):
    tries = itertools.count()

    def once_it_is_back(request):
        if request.results[0].startswith("echo: back"):
            return "Done."
        parent.stage._playing[request.session_id].insert(0, once_it_is_back)
        return mcp("db", "echo", f"back {next(tries)}")  # equal calls would be stopped for going round in circles

    child = task(parent, "db", mcp("db", "die"), once_it_is_back)
    assert "Connection closed" in child.results[0] and "Done." in child.report
    assert "timed out" in task(parent, "hasty", mcp("hasty", "sleep")).results[0]


@IN_SDK
@pytest.mark.sampled
def test_servers_end_with_a_stop_and_with_idleness_and_start_again(parent, host):
    child = parent.start("busy", "free", mcp("free", "sleep"))
    host.wait_until(lambda: child.log("tool/call"))
    assert running(host.root / "free")
    parent.call(Call("interrupt_subagent", name="busy"))
    host.wait_until(lambda: not running(host.root / "free"), 20)
    assert again(parent, "busy", mcp("free", "echo", "again")).results == ["echo: again"]

    parent.call(parent.stage.delegate("starting", "slow"))
    host.wait_until(lambda: len(running(host.root / "slow")) > 5)
    assert "nterrupted" in parent.call(Call("interrupt_subagent", name="starting"))
    host.wait_until(lambda: not running(host.root / "slow"), 20)

    task(parent, "brief")
    host.wait_until(lambda: not running(host.root / "brief"), 20)
    assert again(parent, "brief", mcp("brief", "echo", "woken")).results == ["echo: woken"]


@pytest.mark.sampled(always=["web"])
def test_notes_last_between_children_and_a_read_only_one_can_write_them(parent, host):
    def remember(request):
        save(notes(host, "reader"), f"{notes(host, 'reader').read_text()}- Typed by a person.")
        return Call("memory", add="- 测试 {{x}}")

    first = task(parent, "reader", Call("memory", add="- Use tabs."), remember, Call("memory"), name="one")
    assert "There are none yet" in first.first.system and {r.system for r in first.requests} == {first.first.system}
    assert first.results[-1] == "- Use tabs.\n- Typed by a person.\n- 测试 {{x}}"

    second = task(parent, "reader", Call("memory", remove="tabs", add="spaces"), name="two")
    assert first.results[-1] in second.first.system
    assert notes(host, "reader").read_text().startswith("- Use spaces.\n")
    assert "tabs" not in task(parent, "whole").first.system
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=host.workspace, env=host.env) == b""


@IN_WEB
@pytest.mark.sampled
def test_an_isolated_child_has_the_projects_skills_and_notes_and_its_own_sandbox(parent, host):
    below = Doing(Call("memory", add="- From below."))
    calls = [mcp("db", "where"), mcp("db", "write", "mine"), mcp("db", "write", host.workspace / "theirs")]
    delegation = parent.stage.delegate("below", "whole", *below.replies, background=False)
    child = task(parent, "apart", *calls, Call("memory", add="- From a checkout."), delegation)

    assert child.results[0].startswith(str(host.home)) and '"mine" added' in child.report
    assert not (host.workspace / "theirs").exists() and not (host.workspace / "mine").exists()
    assert "tersely" in child.first.system and "tersely" in below.first.system
    assert notes(host, "apart").read_text() == "- From a checkout.\n"
    assert notes(host, "whole").read_text() == "- From below.\n"
    parent.call(Call("delete_subagent", names=["apart"]))
    host.wait_until(lambda: not running(host.root / "free"), 20)


@IN_WEB
@pytest.mark.sampled
def test_a_server_follows_what_a_person_does_to_its_child(parent, host):
    file = host.workspace / "by-person"
    child = parent.start("one", "db", mcp("db", "echo"), "Done.")
    parent.received(1)
    child.command("/permission read-only")
    assert "Read-only" in child.call(mcp("db", "write", file)) and not file.exists()
    child.wait_until_idle()
    assert running(host.root / "db")
    child.archive()
    host.wait_until(lambda: not running(host.root / "db"), 20)


@IN_WEB
@pytest.mark.sampled
def test_code_can_call_a_server_of_the_official_sdk_and_the_memory(parent):
    code = "await tools.memory({add: 'From code.'});"
    code += "return [await tools.mcp__real__double({number: 21}), await tools.memory({})]"
    [result] = task(parent, "coding", Call("run_code", code=code, description="Try both")).results
    assert "42" in result and "From code." in result


@pytest.mark.sampled(always=["web"])
def test_all_of_it_comes_back_after_a_kill_which_no_server_outlives(parent, host):
    task(parent, "whole", Call("memory", add="- Before the kill."))
    parent.wait_until_idle()
    assert running(host.root / "db") and running(host.root / "free")
    host.kill()
    host.wait_until(lambda: not running(host.root / "db") and not running(host.root / "free"), 20)
    skill(host.workspace / ".agents/skills", "house-style", "Edited since.")

    host.start()
    if host.kind == "sdk":
        host.api("session/resume", {"sessionId": parent.id})
    child = again(ready(parent), "whole", mcp("db", "echo", "back"), Call("memory", add="- After it."))
    skill(host.workspace / ".agents/skills", "house-style", "Write {{tersely}}.")

    assert child.results[0] == "echo: back" and "skill" not in child.first.tools
    assert "tersely" in child.first.system and "- Before the kill." in child.first.system
    assert notes(host, "whole").read_text().endswith("- Before the kill.\n- After it.\n")
