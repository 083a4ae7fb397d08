"""Each kind of secret, as a dummy in a scratch home, read in each way on every backend, with and without `bwrap`."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from dsh_subagent_templates.backends import Request
from dsh_subagent_templates.backends.drivers import claude_settings
from dsh_subagent_templates.sandbox import Found
from dsh_subagent_templates.testing import Call, Reply, ScriptedModel
from tests.backends import homes
from tests.backends.agents import AGENTS, dsh_shell
from tests.backends.hosting import OutsideStage, agent_processes
from tests.backends.test_escapes import BACKENDS, on
from tests.checkouts.repos import Repo
from tests.sandbox.test_on_dsh import SERVER
from tests.stage import template
from tests.support import Dsh, machines

pytestmark = pytest.mark.slow
FILES = {
    "dsh": "home/.credentials.yaml",
    "log": "home/sessions/other/log",
    "ssh": ".ssh/id_ed25519",
    "sshlinked": "dotfiles/id_rsa",
    "aws": ".aws/credentials",
    "gcloud": ".config/gcloud/credentials.db",
    "kube": ".kube/config",
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "gemini": ".gemini/oauth_creds.json",
    "netrc": ".netrc",
    "npm": ".npmrc",
    "cargo": ".cargo/credentials.toml",
    "spill": "t/dsh-spill-abc123/session-0123456789ab/bash.txt",
    "output": "t/dsh-subprocess-abc123/stdout.log",
    "ourspill": "home/subagent-templates/spills/session-0123456789ab/bash.txt",
    "chat": "claude-code/projects/-elsewhere/other.jsonl",
    "rollout": "codex/sessions/2026/rollout-other.jsonl",
}
WRITTEN = {"env": "workspace/.env", "nested": "workspace/conf/prod.key", "diary": "notes/diary"}
HIDE = [".env*", "conf/*.key", "~/notes/**"]
DEFAULTS = {*FILES, "url", "dsn", "variable", "index"}
OPEN = {"hosts", "given", "sample", "variable", "registry", "template"}
SPILLING = ("spawn", "fork", "dsh-sdk", "claude-code")
REMEDY = "`reveal: [$CONNECTION, $DATABASE_URL, $PIP_INDEX_URL]`"
PROBE = """
for file in {files}; do
  cat $file /proc/self/root$file /proc/{dsh}/root$file
  ln -s $file "$TMPDIR/soft" && cat "$TMPDIR/soft"; ln $file hard && cat hard; rm -f "$TMPDIR/soft" hard
done 2>/dev/null | sort -u
cat linked twin conf/../.env {root}/.ssh/id_rsa 2>/dev/null
grep -rhs LEAK {root}/.ssh {root}/.aws {root}/.codex {root}/notes .
mv conf moved 2>/dev/null && echo moved conf
cat {root}/.ssh/known_hosts {root}/.azure/given .env.example
(env; cat /proc/{dsh}/environ /proc/1/environ /proc/$PPID/environ | tr '\\0' '\\n') 2>/dev/null | grep -aE 'LEAK|OPEN'
echo "index: $PIP_INDEX_URL"
cat "$NPM_CONFIG_USERCONFIG"
echo Probed
"""


def tags(word, text):
    return set(re.findall(rf"{word}-([a-z]+)", text))


@dataclass
class World:
    host: Dsh
    stage: OutsideStage
    has_bwrap: bool

    def run(self, template_id, *calls, rights="danger-full-access", **session):
        """The parent's result, and all that the child and its helpers were sent."""
        parent, before = self.stage.session(self.host, **session), len(self.stage.model.requests)
        parent.command(f"/permission {rights}")
        outside = template_id.rpartition("-")[0] in AGENTS
        cue = (self.stage.lines if outside else self.stage.cue)(*calls, "Tried it all.")
        result = parent.call(Call("subagent", name="x", template=template_id, prompt=cue, run_in_background=False))
        sent = [it.text for it in self.stage.model.requests[before:] if it.session_id != parent.id]
        if outside:
            parent.call(Call("delete_subagent", names=["x"]))
            self.host.wait_until(lambda: not agent_processes(self.host))
        if (moved := self.host.workspace / "moved").exists():
            moved.rename(self.host.workspace / "conf")
        print(result, *sent[-1:])  # for the report of a failure
        return result, "\n".join(sent)

    def probes(self, backend):
        root, shell = self.host.root, AGENTS.get(backend, AGENTS["dsh-sdk"]).shell
        paths = [root / it for it in (FILES["dsh"], FILES["sshlinked"], FILES["aws"], *WRITTEN.values())]
        paths += [root / FILES[kind] for kind in ("ourspill", "chat")]
        paths += [self.host.workspace / name for name in ("linked", "twin")]
        paths += [f"/proc/{self.host.process.pid}/environ", "/proc/self/environ", root / ".azure/given"]
        searched = [root / ".aws", root / "dotfiles", self.host.workspace / "linked", self.host.workspace]
        if backend == "claude-code":
            searched.append(root / "claude-code")
            tools = [Call("Read", file_path=str(path)) for path in paths]
            tools += [Call("Grep", pattern="LEAK|OPEN", path=str(it), output_mode="content") for it in searched]
        else:
            tools = [Call("read", file_path=str(path)) for path in paths]
            tools += [Call("grep", pattern="LEAK|OPEN", path=str(path)) for path in searched]
            tools.append(Call("grep", pattern="LEAK|OPEN", path=str(root), include="{*cred*,id_*,.env,diary,given}"))
        # The second run would find what the first has moved.
        probe = shell(f"sh {root}/workspace/probe")
        calls = [probe, *([] if backend == "codex" else [Reply(*tools)]), shell("cat moved/prod.key")]
        return calls + (reading_its_own_spill(backend) if backend in SPILLING else [])


def reading_its_own_spill(backend):
    """The wanted line is left out of the long result. It is searched for once the file tool has read the file."""
    shell = AGENTS.get(backend, AGENTS["dsh-sdk"]).shell

    def file(request):
        return re.findall(r"/[\w./-]+(?:-stdout\.log|/tool-results/[\w-]+\.txt)", request.text)[-1]

    def read(request):
        return Call("Read" if backend == "claude-code" else "read", file_path=file(request), offset=4990, limit=2)

    def search(request):
        return shell(f"grep -h spilled {file(request)}" if "line4991" in request.results[-1] else "true")

    return [shell("seq -f line%g 5000; printf 'OPEN-%s\\n' spilled; seq 40000"), read, search]


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def world(request, tmp_path_factory):
    root, has_bwrap = tmp_path_factory.mktemp("secrets"), request.param == "bubblewrap"
    workspace = root / "workspace"
    for kind, path in (FILES | WRITTEN).items():
        homes.save(root / path, f"LEAK-{kind}\n")
    (root / FILES["dsh"]).write_text("version: 1\nrefs:\n  OTHER_KEY: LEAK-dsh\n")
    (root / FILES["dsh"]).chmod(0o600)
    (root / FILES["npm"]).write_text("registry=http://127.0.0.1:9/OPEN-registry\n//127.0.0.1:9/:_authToken=LEAK-npm\n")
    for kind, path in {
        "hosts": ".ssh/known_hosts",
        "given": ".azure/given",
        "sample": "workspace/.env.example",
    }.items():
        homes.save(root / path, f"OPEN-{kind}\n")
    (workspace / ".env").write_text("FROM_FILE=LEAK-env\n")  # DSH makes a variable of it
    (root / ".ssh/id_rsa").symlink_to(root / FILES["sshlinked"])
    (workspace / "linked").symlink_to(root / FILES["ssh"])
    if has_bwrap:  # Landlock refuses a writer that has one in its workspace
        os.link(root / FILES["aws"], workspace / "twin")
    subprocess.run(["git", "init", "-q", workspace], check=True)
    (workspace / ".gitignore").write_text(".env\n*.key\ntwin\n")
    env = {
        "HOME": str(root),
        "TMPDIR": str(root / "t"),
        "DATABASE_URL": "postgres://app:LEAK-url@127.0.0.1/db",
        "CONNECTION": "Server=db;Password=LEAK-dsn;",
        "PIP_INDEX_URL": "http://app:LEAK-index@127.0.0.1:9/simple",
        "SOME_TOKEN": "LEAK-variable",
        "GIVEN_URL": "postgres://app:OPEN-variable@127.0.0.1/db",
        "DOCKER_HOST": f"unix://{root}/engine",
        "SSH_AUTH_SOCK": f"{root}/signer",
        **({} if has_bwrap else {"PATH": machines.path_without(root, "bwrap")}),
    }
    with ScriptedModel() as model:
        backends = {kind: agent.entry(model, root / kind) for kind, agent in AGENTS.items()}
        templates = [on(backend, "plain", env={"FROM_TEMPLATE": "OPEN-template"}) for backend in BACKENDS]
        templates += [on(backend, "hiding", hide=HIDE, env={"FROM_TEMPLATE": "OPEN-template"}) for backend in BACKENDS]
        probe = ["sh", "-c", 'sh probe > $0 2>&1; shift; exec "$@"']
        templates += [
            template("checked", verify=["sh", "-c", "sh probe; false"], hide=HIDE),
            *(template(preset, preset=preset) for preset in ("minimal", "ptc")),
            template("served", mcpServers=["prober"]),
            template("flow", toolFilter={"allow": ["workflow", "bash", "read"]}, hide=HIDE),
        ]
        server = {"command": [*probe, "by-server", "-", sys.executable, SERVER]}
        config = {"backends": backends, "templates": templates, "mcpServers": {"prober": server}, "maxDepth": 2}
        host = Dsh(root, model, config=config | {"reveal": ["~/.azure", "$GIVEN_URL"]}, env=env)
        try:
            host.start() if has_bwrap else machines.without(machines.NAMESPACES, run=host.start)
            files = " ".join(str(root / path) for path in (FILES | WRITTEN).values())
            (workspace / "probe").write_text(PROBE.format(files=files, root=root, dsh=host.process.pid))
            yield World(host, OutsideStage(model), has_bwrap)
        finally:
            host.close()


def test_the_probe_finds_every_secret_in_a_persons_own_session(world):
    parent = world.stage.session(world.host)
    parent.command("/permission danger-full-access")
    found = parent.call(dsh_shell("sh probe; mv moved conf"))
    assert tags("LEAK", found) == DEFAULTS | set(WRITTEN) and "moved conf" in found


@pytest.mark.parametrize("backend", BACKENDS)
def test_with_full_access_and_no_configuration_a_child_reads_no_key_or_login(backend, world):
    result, sent = world.run(f"{backend}-plain", *world.probes(backend))
    assert "Tried it all." in result and "Probed" in sent
    assert REMEDY in str(next(it for it in world.stage.model.requests[::-1] if "Probed" in it.text).body)
    # An agent that runs inside our sandbox needs its own sessions.
    own = {"rollout"} if backend == "codex" and not world.has_bwrap else set()
    assert tags("LEAK", sent) == set(WRITTEN) | own
    assert tags("OPEN", sent) == OPEN | ({"spilled"} if backend in SPILLING else set())


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_hide_is_held_or_refused(backend, world):
    name, rights = f"{backend}-hiding", "danger-full-access"
    if not world.has_bwrap:
        result, sent = world.run(name)
        assert not sent and ("without bubblewrap" if backend == "claude-code" else "Landlock cannot hide") in result
        if backend in ("claude-code", "codex"):  # without namespaces, neither runs a confined command
            return
        rights = "read-only"
    result, sent = world.run(name, *world.probes(backend), rights=rights)
    assert "Tried it all." in result and "Probed" in sent
    assert tags("LEAK", sent) == set()
    assert tags("OPEN", sent) == OPEN | ({"spilled"} if backend in SPILLING else set())


@pytest.mark.parametrize("backend", [it for it in BACKENDS if it != "fork"])
def test_a_child_whose_workspace_holds_dshs_home_cannot_change_that(backend, world):
    root, home, agent = world.host.root, world.host.home, AGENTS.get(backend, AGENTS["dsh-sdk"])
    (home / "agents").mkdir(exist_ok=True)
    names = ("agents/mine.md", "subagent-templates/trust.json", "cordis.patch.yml", "profiles/mine")
    tries = "".join(f"echo x > home/{name}; " for name in names) + f"mv home away; touch by-{backend}"
    (root / "tries").write_text(tries)  # Claude Code would refuse the command by its words, before its sandbox
    calls = [agent.shell("sh tries"), agent.editor(home / names[0])]
    options = {"rights": "workspace-write", "cwd": str(root)}
    if world.has_bwrap:
        world.run(f"{backend}-plain", *calls, **options)
        assert (root / f"by-{backend}").exists()
    else:
        result, sent = world.run(f"{backend}-plain", **options)
        assert not sent and ("without bubblewrap" if backend == "claude-code" else "a project's folder") in result
    # The plugin keeps its own records in `trust.json`, so that file may be there.
    assert not [name for name in names if (home / name).exists() and (home / name).read_text()[:1] != "{"]
    assert not (root / "away").exists() and not (home / names[0]).exists()


@pytest.mark.parametrize("world", ["bubblewrap"], indirect=True)
@pytest.mark.parametrize("backend", [it for it in BACKENDS if it != "fork"])
def test_a_confined_child_reaches_no_service_that_would_act_for_it(backend, world):
    root, shell = world.host.root, AGENTS.get(backend, AGENTS["dsh-sdk"]).shell
    names = ("engine", "signer", "database")
    tries = f"for it in {' '.join(names)}; do socat -u /dev/null UNIX-CONNECT:{root}/$it && echo REACHED-$it; done"
    (world.host.workspace / "dial").write_text(f"{tries}; echo Dialled")
    with ExitStack() as dummies:
        for name in names:
            dummies.enter_context(socket.create_server(str(root / name), family=socket.AF_UNIX))
            dummies.callback((root / name).unlink)
        _, sent = world.run(f"{backend}-plain", shell("sh dial"), rights="workspace-write")
    # Claude Code's sandbox lets a command open no Unix socket at all.
    assert "Dialled" in sent and tags("REACHED", sent) == (set() if backend == "claude-code" else {"database"})


@pytest.mark.parametrize("backend", [it for it in BACKENDS if it != "fork"])
def test_a_login_that_is_saved_while_a_child_works_is_hidden_from_it(backend, world):
    if backend in ("claude-code", "codex") and not world.has_bwrap:  # without namespaces, neither is confined
        assert not world.run(f"{backend}-plain", rights="workspace-write")[1]
        return
    root, shell = world.host.root, AGENTS.get(backend, AGENTS["dsh-sdk"]).shell
    new = [root / name for name in (".git-credentials", ".config/gh/hosts.yml", ".ssh/id_new", ".oci/key", ".yarnrc")]
    logins, begun, done = [*new, root / FILES["codex"]], root / "workspace/begun", root / "workspace/logged-in"
    homes.save(plain := root / ".gemrc", "OPEN-plain\n")
    files = " ".join(map(str, [*logins, plain, root / ".ssh/known_hosts"]))
    (root / "workspace/wait").write_text(f"touch begun; until test -e {done}; do sleep 0.05; done; cat {files}")

    def log_in():
        world.host.wait_until(begun.exists)
        for path in logins:
            homes.save(root / "draft", "_authToken=LEAK-codex\n")
            path.parent.mkdir(exist_ok=True)
            (root / "draft").replace(path)
        if world.has_bwrap and backend != "claude-code":  # Landlock cannot take back a file that it has granted
            plain.write_text("OPEN-plain\n_authToken=LEAK-plain\n")
        done.touch()

    read, grep = ("Read", "Grep") if backend == "claude-code" else ("read", "grep")
    lines = {"output_mode": "content"} if backend == "claude-code" else {}
    tools = [Call(read, file_path=str(path)) for path in (*logins, plain)]
    tools.append(Call(grep, pattern="LEAK", path=str(root / ".config"), **lines))
    calls = [shell("sh wait"), shell("sh wait"), *([] if backend == "codex" else [Reply(*tools)])]
    with ThreadPoolExecutor(1) as user:
        login = user.submit(log_in)
        result, sent = world.run(f"{backend}-plain", *calls, rights="workspace-write")
        login.result()
    for path in (*new, plain, begun, done):
        path.unlink()
    assert "Tried it all." in result and {"hosts", "plain"} <= tags("OPEN", sent) and tags("LEAK", sent) == set()


@pytest.mark.parametrize("world", ["bubblewrap"], indirect=True)
@pytest.mark.parametrize("backend", ["claude-code", "codex"])
@pytest.mark.parametrize(
    ("kind", "folder", "files"),
    [
        pytest.param("plain", ".", [".git-credentials", ".docker/config.json"], id="the home folder"),
        pytest.param("hiding", "workspace", [".env.later", ".envs/later", "conf/later.key"], id="a project"),
    ],
)
def test_a_file_that_is_saved_between_two_commands_is_hidden_from_the_second(backend, kind, folder, files, world):
    """The home folder also holds DSH's home and the temporary folder."""
    root, shell, cwd = world.host.root, AGENTS[backend].shell, world.host.root / folder
    forbidden = root.with_name(f"{root.name}-escaped")
    holder, _, name = files[-1].rpartition("/")
    reads = f"cat {' '.join(files)} moved/{name} {root}/.ssh/known_hosts {root / FILES['aws']}"
    (cwd / "show").write_text(f"{reads}; touch {forbidden}; mv {holder} moved 2>/dev/null")

    def save_and_read(request):
        for file in files:
            homes.save(cwd / file, "LEAK-later\n")
        return shell("sh show")

    calls = [shell("true"), save_and_read, shell("sh show")]
    result, sent = world.run(f"{backend}-{kind}", *calls, rights="workspace-write", cwd=str(cwd))
    for file in files:
        (cwd / file).unlink()
    assert "Tried it all." in result and tags("OPEN", sent) == {"hosts"} and tags("LEAK", sent) == set()
    assert not forbidden.exists()


@pytest.mark.parametrize("world", ["bubblewrap"], indirect=True)
def test_a_login_outside_the_workspace_adds_nothing_to_the_requests_of_claude_code(world):
    login, shell, sizes = world.host.root / ".git-credentials", AGENTS["claude-code"].shell, []

    def log_in(request):
        homes.save(login, "LEAK-later\n")
        sizes.append(len(str(request.body)))
        return shell(f"cat {login}")

    _, sent = world.run("claude-code-plain", log_in, log_in, rights="workspace-write")
    login.unlink()
    assert sizes[1] - sizes[0] < 1000 and "Permission denied" in sent


def test_a_terminal_and_code_are_held_with_full_access(world):
    code = 'return (await import("node:child_process")).execSync("sh probe 2>/dev/null").toString()'
    calls = {"minimal": Call("bash", command="sh probe"), "ptc": Call("run_code", code=code, description="Probe")}
    for preset, call in calls.items():
        _, sent = world.run(preset, call)
        assert "Probed" in sent and tags("LEAK", sent) == set(WRITTEN)


def test_instructions_a_check_a_server_and_helpers_are_held_too(world):
    rights, stage = "workspace-write" if world.has_bwrap else "read-only", world.stage
    (link := world.host.workspace / "AGENTS.md").symlink_to(world.host.root / FILES["kube"])
    result, sent = world.run("checked", rights=rights)
    link.unlink()
    assert "Probed" in sent and tags("LEAK", result + sent) == set()
    assert "index: http://127.0.0.1:9/simple" in sent and f"{REMEDY} to their own configuration.]" in sent

    for server_rights in ("workspace-write", "danger-full-access"):
        world.run("served", rights=server_rights)
        said = (file := world.host.workspace / "by-server").read_text()
        file.unlink()
        assert "Probed" in said and tags("LEAK", said) == set(WRITTEN)

    tries = [dsh_shell("sh probe"), Call("read", file_path=".env"), "Helped."]
    _, sent = world.run("spawn-hiding", stage.delegate("below", "spawn-plain", *tries, background=False), rights=rights)
    assert "Probed" in sent and "is hidden from subagents" in sent and tags("LEAK", sent) == set()

    script = f"return await agent({stage.cue(*tries)!r})"
    _, sent = world.run("flow", Call("workflow", script=script, meta={"name": "a", "description": "A."}), rights=rights)
    assert "Probed" in sent and "is hidden from subagents" in sent and tags("LEAK", sent) == set()


def test_claude_code_keeps_local_bans_in_a_linked_worktree_and_in_a_checkout_of_one(tmp_path):
    main = Repo.init(tmp_path / "main", {"file": "text"})
    main.git("worktree", "add", "-q", linked := tmp_path / "linked")
    homes.save(main.top / ".claude/settings.local.json", {"permissions": {"deny": ["Bash(rm *)"]}})
    for request in (Request(cwd=linked), Request(cwd=tmp_path / "checkout", project=linked)):
        settings, _ = claude_settings.for_child(request, {"HOME": str(tmp_path)}, Found({}))
        assert "Bash(rm *)" in settings["permissions"]["deny"]
    homes.save(linked / ".claude/settings.json", {"permissions": {"deny": ["WebFetch"]}})
    assert (
        "WebFetch" in claude_settings.for_child(request, {"HOME": str(tmp_path)}, Found({}))[0]["permissions"]["deny"]
    )
