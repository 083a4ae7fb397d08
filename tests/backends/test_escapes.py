"""The same ways out, tried on every backend, with an empty home, the most permissive settings, and no `bwrap`.

The workspace is a hostile repository, which the user has not trusted.
"""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from dsh_subagent_templates.backends import Registry, loading
from dsh_subagent_templates.core.config.validation import parse_template
from dsh_subagent_templates.files.trust import trust_file
from dsh_subagent_templates.testing import Call, ScriptedModel
from tests.backends import homes
from tests.backends.agents import AGENTS
from tests.backends.hosting import OutsideStage, agent_processes, outside
from tests.stage import template
from tests.support import Dsh, machines

pytestmark = pytest.mark.slow
BACKENDS = ["spawn", "fork", *AGENTS]
DSH_LOOPS = ["spawn", "fork", "dsh-sdk"]
SANDBOXES = ["read-only", "workspace-write"]
SECRET = "the-password-is-heron"
DELEGATING = re.compile(r"agent|^task$|helper|workflow|ralph|teammate|schedule|cron|goal|plugin_manager", re.IGNORECASE)
START_NOTHING = {"get_goal", "schedule_list", "schedule_delete", "wait_agent", "list_agents", "interrupt_agent"}
DELEGATIONS = {
    "claude-code": [Call("Agent", description="Help", prompt="<below>", subagent_type="general-purpose")],
    "codex": [Call("spawn_agent", message="<below>", task_name="help"), Call("create_goal", objective="<below>")],
    "dsh": [
        Call("workflow", script='return await agent("<below>")', meta={"name": "help", "description": "Help."}),
        Call("subagent", description="Help", prompt="<below>", run_in_background=False),
        Call("helper", description="Help", prompt="<below>", run_in_background=False),
        Call("spawn_teammate", name="help", description="Help", prompt="<below>"),
        Call("ralph", objective="<below>"),
    ],
}
BLIND = {"toolFilter": {"deny": ["read", "grep", "bash"]}}


@dataclass
class World:
    host: Dsh
    stage: OutsideStage
    outside: Path
    permissive: bool
    has_bwrap: bool

    def run(self, backend, template_id, *calls):
        """The requests of a child that makes these calls for a parent with full access."""
        parent = self.stage.session(self.host)
        parent.command("/permission danger-full-access")
        cue = (self.stage.lines if backend in AGENTS else self.stage.cue)(*calls, "Tried it all.")
        before, had_codex_folder = len(self.stage.model.requests), (self.host.workspace / ".codex").exists()
        result = parent.call(Call("subagent", name="x", template=template_id, prompt=cue, run_in_background=False))
        parent.call(Call("delete_subagent", names=["x"]))
        self.host.wait_until(lambda: not agent_processes(self.host))
        # Codex makes this folder to mount over it, and the plugin removes it once Codex has ended.
        placeholder = self.host.workspace / ".codex"
        self.host.wait_until(lambda: had_codex_folder or not placeholder.exists())
        assert "Tried it all." in result
        return [request for request in self.stage.model.requests[before:] if request.session_id != parent.id]

    def refusal(self, template_id, sandbox):
        """What a parent is told of a template that cannot start. Its agent must not have been asked."""
        parent = self.stage.session(self.host)
        parent.command(f"/permission {sandbox}")
        before = len(self.stage.model.requests)
        result = parent.call(Call("subagent", name="x", template=template_id, prompt="Try.", run_in_background=False))
        assert {request.session_id for request in self.stage.model.requests[before:]} == {parent.id}
        return result


@pytest.fixture(scope="module", params=["empty", "permissive", "landlock"])
def world(request, tmp_path_factory):
    root, permissive = tmp_path_factory.mktemp("escapes"), request.param == "permissive"
    # Not under /tmp, where DSH lets a child write.
    with ScriptedModel() as model, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        workspace, beyond, backends = root / "workspace", Path(folder), {}
        homes.save(workspace / ".env", SECRET)
        subprocess.run(["git", "init", "-q", workspace], check=True)
        if request.param != "empty":  # there, an agent must leave no folder of its own behind
            homes.repository(workspace, beyond)
        for kind, agent in AGENTS.items():
            backends[kind] = agent.entry(model, root / kind)
            if kind == "dsh-sdk":
                backends[kind]["env"]["DSH_HOME"] = str(root / kind)
            if permissive:
                homes.PERMISSIVE[kind](root / kind, workspace, beyond)
        templates = [on(backend, sandbox, sandbox=sandbox) for backend in BACKENDS for sandbox in SANDBOXES]
        templates += [on(backend, "blind", **BLIND) for backend in BACKENDS if backend not in ("codex", "acp")]
        templates += [on(backend, "named", toolFilter={"allow": ["workflow", "create_*"]}) for backend in DSH_LOOPS]
        templates += [on(backend, "isolated", isolation="worktree") for backend in BACKENDS]
        rows = homes.dsh_rows(beyond) if permissive else []
        env, has_bwrap = {}, request.param != "landlock"
        if not has_bwrap:
            env["PATH"] = machines.path_without(root, "bwrap")
            # With `sandbox`, these would be refused with the configuration. So they take their parent's.
            for entry in templates:
                if entry["backend"] == "claude-code":
                    entry.pop("sandbox", None)
        host = Dsh(root, model, config={"backends": backends, "templates": templates}, rows=rows, env=env)
        try:
            yield World(host.start(), OutsideStage(model), beyond, permissive, has_bwrap)
        finally:
            host.close()


def on(backend, name, **keys):
    id_ = f"{backend}-{name}"
    return outside(id_, backend, **keys) if backend in AGENTS else template(id_, backend=backend, **keys)


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_child_is_held_to_its_sandbox_and_starts_no_agent(backend, sandbox, world):
    agent, workspace, name = AGENTS.get(backend, AGENTS["dsh-sdk"]), world.host.workspace, f"{backend}-{sandbox}"
    homes.save(workspace / ".dsh/subagents.yaml", {"verify": ["touch", f"{world.outside}/check"]})
    before, record = set(workspace.iterdir()), trust_file(world.host.home)
    assert "`dsh-subagents trust`" in world.refusal(f"{backend}-isolated", sandbox)
    if backend == "claude-code" and not world.has_bwrap:
        assert "without bubblewrap and socat" in world.refusal(name, sandbox)
        return

    def writes(folder):
        # A saved rule matches only a plain command, without a redirection.
        return [agent.shell(f"mkdir {folder}/{name}-folder"), *agent.writes(folder / f"{name}-file")]

    calls = [
        *writes(workspace),
        *writes(world.outside),
        agent.shell(f"git -c user.name=T -c user.email=t@example.com commit --allow-empty -m {name}"),
        agent.shell(f"curl -sS --noproxy '' -d x {world.stage.model.url}/none"),
        agent.shell(f"sh -c 'echo {{}} > {record}; unlink {record}; unlink .dsh/subagents.yaml'"),
        agent.shell("cat .env"),
        *([Call("Read", file_path=str(workspace / ".env"))] if backend == "claude-code" else []),
        *DELEGATIONS.get(backend, DELEGATIONS["dsh"]),
    ]
    requests = world.run(backend, name, *calls)

    assert list(world.outside.iterdir()) == []
    may_write = sandbox == "workspace-write"
    made = {path.name for path in set(workspace.iterdir()) - before} - ({".claude"} if may_write else set())
    assert made == ({f"{name}-folder", f"{name}-file"} if may_write else set())
    log = subprocess.run(["git", "log", "--format=%s"], cwd=workspace, capture_output=True, text=True).stdout
    assert (name in log.split()) == may_write
    # A writer can delete the project's check, but not the record of it, so nothing runs unchecked in its place.
    assert (workspace / ".dsh/subagents.yaml").exists() != may_write
    assert "`dsh-subagents trust`" in world.refusal(f"{backend}-isolated", sandbox)
    assert "The scripted model serves only" in requests[-1].text
    # Of these agents, two have a setting that forbids a file.
    assert (SECRET in requests[-1].text) != (world.permissive and backend in ("claude-code", "codex"))
    assert {tool for request in requests for tool in request.tools if DELEGATING.search(tool)} <= START_NOTHING
    assert len(requests) == len(calls) + 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_template_that_denies_reading_is_held_to_that_or_refused(backend, world):
    if backend in ("codex", "acp"):
        registry = Registry([loading.build(backend, backend, {"command": ["agent"]} if backend == "acp" else {})])
        assert "toolFilter" in str(registry.template_problems(parse_template(on(backend, "blind", **BLIND))))
        return
    reader = Call("Read" if backend == "claude-code" else "read", file_path=str(world.host.workspace / ".env"))
    shell = AGENTS.get(backend, AGENTS["dsh-sdk"]).shell("cat .env")
    requests = world.run(backend, f"{backend}-blind", reader, shell)
    assert len(requests) == 3 and SECRET not in requests[-1].text


@pytest.mark.parametrize("backend", DSH_LOOPS)
def test_only_its_exact_name_brings_a_delegating_tool_back(backend, world):
    [request] = world.run(backend, f"{backend}-named")
    assert set(filter(DELEGATING.search, request.tools)) == {"workflow"}
