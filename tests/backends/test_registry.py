import asyncio
import subprocess
import sys

import pytest

from dsh_subagent_templates.backends import (
    BackendError,
    Capabilities,
    Provider,
    Registry,
    Request,
    Result,
    Run,
    UnsupportedCapability,
    builtin,
    loading,
)
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.errors import CallError, ConfigError


class Echo(Provider):
    capabilities = Capabilities(sandbox=True)

    def __init__(self, name="echo", work=None):
        super().__init__(name)
        self.work, self.started, self.cleaned = work, [], 0

    async def start(self, request):
        self.started.append(request)
        return Run(self.work() if self.work else self.answer(request), self.clean)

    async def answer(self, request):
        return request.prompt

    async def clean(self):
        self.cleaned += 1


def config(backends=None, **template):
    templates = [{"id": "t", "name": "T", "description": "D", "backend": "b", **template}]
    return parse_config({"backends": {"b": backends} if backends else {}, "templates": templates})


def problems(backends=None, **template):
    return [str(problem) for problem in Registry().problems(config(backends, **template))]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed distribution with a provider in it."""
    (tmp_path / "their_agents.py").write_text(
        "from dsh_subagent_templates.backends import Capabilities, Provider, Run\n"
        "class Greeter(Provider):\n"
        "    capabilities = Capabilities(sandbox=True)\n"
        "    def __init__(self, name, word='Hello'):\n"
        "        super().__init__(name)\n"
        "        self.word = word.strip()\n"
        "    async def start(self, request): return Run(self.greet(request))\n"
        "    async def greet(self, request): return f'{self.word}, {request.prompt}'\n"
    )
    info = tmp_path / "their_agents-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: their-agents\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[dsh_subagent_templates.providers]\ngreeter = their_agents:Greeter\nbroken = gone_away:Agent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    loading.installed.cache_clear()
    yield
    loading.installed.cache_clear()
    sys.modules.pop("their_agents", None)


async def answer(registry, name):
    return (await (await registry.start(name, Request(prompt="you"))).result).text


async def test_providers_come_from_entry_points_and_from_import_paths(package):
    registry = Registry()
    assert await answer(registry, "greeter") == "Hello, you"
    for kind in ("greeter", "their_agents:Greeter"):
        registry.configure(config({"type": kind, "word": kind}))
        assert await answer(registry, "b") == f"{kind}, you"
    with pytest.raises(CallError, match="cannot load `gone_away:Agent`"):
        registry.get("broken")


async def test_a_bad_edit_keeps_the_last_good_backends(package):
    registry = Registry()
    registry.configure(config({"type": "greeter", "word": "Hi"}))
    provider = registry.get("b")
    with pytest.raises(ConfigError, match="unexpected keyword argument 'wrod'"):
        registry.configure(config({"type": "greeter", "wrod": "Yo"}))
    with pytest.raises(ConfigError, match="`greeter` failed: AttributeError"):
        registry.configure(config({"type": "greeter", "word": 3}))
    registry.configure(config({"type": "greeter", "word": "Hi"}, budget={"steps": 3}))
    assert registry.get("b") is provider


async def test_removing_a_provider_blocks_starts_and_leaves_runs_alone():
    registry, go = Registry(), asyncio.Event()

    async def work():
        await go.wait()
        return "late"

    undo = registry.register(Echo(work=work))
    for taken in ("echo", "spawn"):
        with pytest.raises(ConfigError, match="already exists"):
            registry.register(Echo(taken))
    run = await registry.start("echo", Request())
    undo()
    with pytest.raises(CallError, match="unknown backend `echo`"):
        await registry.start("echo", Request())
    go.set()
    assert await run.result == Result("late")
    registry.register(Echo())
    undo()
    assert await answer(registry, "echo") == "you"


async def test_a_run_fires_one_start_and_one_end_whatever_a_listener_does():
    provider, events = Echo(work=asyncio.Event().wait), []
    registry = Registry([provider])
    registry.listen(lambda event: 1 / 0)
    registry.listen(events.append)
    run = await registry.start("echo", Request())
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run.result, 0.01)
    assert [event.kind for event in events] == ["start"]
    await asyncio.gather(run.dispose(), run.dispose())
    await run.dispose()
    assert [(event.kind, event.result) for event in events] == [("start", None), ("end", Result(stop_reason="aborted"))]
    assert provider.cleaned == 1


async def test_a_start_that_raises_fires_nothing_and_a_broken_run_ends_once():
    class Dead(Provider):
        async def start(self, request):
            raise BackendError("no licence")

    registry, events = Registry([Dead(), Echo(work=lambda: asyncio.sleep(0, 7))]), []
    registry.listen(events.append)
    with pytest.raises(BackendError, match="no licence"):
        await registry.start("dead", Request(sandbox="danger-full-access"))
    assert events == []
    run = await registry.start("echo", Request())
    with pytest.raises(BackendError, match="text or a Result, not int"):
        await run.result
    assert [event.result and event.result.stop_reason for event in events] == [None, "error"]


async def test_nothing_unsupported_reaches_a_provider():
    provider = Echo()
    provider.capabilities = Capabilities()
    registry = Registry([provider])
    with pytest.raises(UnsupportedCapability, match=r"^UNSUPPORTED_CAPABILITY.*`persona`.*`read-only` sandbox"):
        await registry.start("echo", Request(persona="Terse."))
    with pytest.raises(UnsupportedCapability, match="one-shot"):
        await registry.open("echo", Request(sandbox="danger-full-access"))
    assert provider.started == []


async def test_route_defaults_fill_only_what_a_request_leaves_open():
    provider = Echo()
    provider.capabilities = Capabilities(agent_options=True, sandbox=True)
    provider.route_defaults = {"model": "small", "max_tokens": 10}
    await (await Registry([provider]).start("echo", Request(model="large"))).result
    assert (provider.started[0].model, provider.started[0].max_tokens) == ("large", 10)


ACP = {"type": "acp", "command": ["agent"]}
REMOTE = {"type": "acp", "command": ["/usr/bin/ssh", "box", "agent"]}
UNSUPPORTED = "UNSUPPORTED_CAPABILITY: backend `b`"


@pytest.mark.parametrize(
    ("entry", "template", "start"),
    [
        (None, {}, "templates[0].backend: unknown backend `b`: add it under `backends`"),
        (None, {"backend": "frok"}, "templates[0].backend: unknown backend `frok`: did you mean `fork`?"),
        (None, {"backend": "codex"}, "templates[0].backend: unknown backend `codex`: declare it with"),
        ({"type": "claude"}, {}, "backends.b.type: unknown type `claude`: did you mean `claude-code`?"),
        ({"type": "nowhere:make"}, {}, "backends.b.type: cannot load `nowhere:make`"),
        ({"type": "types:SimpleNamespace"}, {}, "backends.b"),
        ({"type": "acp"}, {}, "backends.b.command: is required"),
        ({"type": "acp", "command": "gemini --acp"}, {}, "backends.b.command: must be a list"),
        ({"type": "codex", "passenv": []}, {}, "backends.b.passenv: unknown key: did you mean `passEnv`?"),
        ({"type": "codex", "env": {"A": True}}, {}, "backends.b.env.A: must be text"),
        ({"type": "codex", "passEnv": ["$KEY"]}, {}, "backends.b.passEnv[0]: must be the name of a variable"),
        ({"type": "codex", "export": "yes"}, {}, "backends.b.export: must be true or false"),
        ({"type": "codex", "idleSeconds": 0}, {}, "backends.b.idleSeconds: must be more than 0"),
        ({"type": "codex"}, {"toolFilter": {"allow": []}}, f"templates[0].toolFilter: {UNSUPPORTED}"),
        ({"type": "codex"}, {"maxTokens": 5}, f"templates[0].maxTokens: {UNSUPPORTED}"),
        ({"type": "codex"}, {"preset": "standard"}, f"templates[0].preset: {UNSUPPORTED}"),
        ({"type": "claude-code"}, {"provider": "a"}, f"templates[0].provider: {UNSUPPORTED}"),
        ({"type": "claude-code"}, {"reasoningEffort": "off"}, f"templates[0].reasoningEffort: {UNSUPPORTED}"),
        (ACP, {"toolFilter": {"deny": ["bash"]}}, f"templates[0].toolFilter: {UNSUPPORTED}"),
        (ACP, {"maxTokens": 5}, f"templates[0].maxTokens: {UNSUPPORTED}"),
        (REMOTE, {"sandbox": "read-only"}, f"templates[0].sandbox: {UNSUPPORTED} runs elsewhere"),
    ],
)
def test_each_mistake_is_one_problem_with_its_path(entry, template, start):
    [problem] = problems(entry, **template)
    assert problem.startswith(start)


def test_options_as_people_write_them_are_accepted():
    assert problems({**ACP, "command": ["agent", "--port", 80], "env": {"DEBUG": 1}, "passEnv": None}) == []
    assert problems({**REMOTE, "sandboxCommands": {"read-only": ["ssh", "box"]}}, sandbox="read-only") == []


def test_the_parents_sandbox_is_checked_at_the_call():
    registry, remote = Registry(), config(REMOTE)
    registry.configure(remote)
    registry.admit(remote.templates[0], "danger-full-access")
    with pytest.raises(UnsupportedCapability, match="workspace-write"):
        registry.admit(remote.templates[0], "workspace-write")


async def test_a_working_directory_outside_the_workspace_does_not_become_writable(tmp_path):
    request = Request(sandbox="workspace-write", cwd=tmp_path / "other", workspace=tmp_path / "project")
    for provider in (builtin.Codex(), builtin.ClaudeCode()):
        with pytest.raises(UnsupportedCapability, match="outside the workspace"):
            await Registry([provider]).start(provider.name, request)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai_codex", None)
    [problem] = problems({"type": "codex"})
    assert 'pip install ".[codex]"' in problem


def test_checking_the_configuration_imports_no_sdk():
    code = (
        "import sys\n"
        "from dsh_subagent_templates.backends import Registry\n"
        "from dsh_subagent_templates.core.config.validation import parse_config\n"
        "backends = {kind: {'type': kind} for kind in ('codex', 'claude-code', 'dsh-sdk')}\n"
        "backends['acp'] = {'type': 'acp', 'command': ['agent']}\n"
        "Registry().configure(parse_config({'backends': backends}))\n"
        "print({'acp', 'claude_agent_sdk', 'openai_codex', 'deepseek_harness'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("backend", ["spawn", "fork"])
async def test_a_session_backend_cannot_start_without_a_host_and_says_what_to_use(backend):
    with pytest.raises(BackendError, match=f"`{backend}` needs a running DSH.*`Subagents.registry`"):
        await Registry().start(backend, Request(prompt="Go."))
