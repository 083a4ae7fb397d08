"""The real agents, each aimed at the scripted model."""

from collections.abc import Callable
from dataclasses import dataclass, field

from deepseek_harness_runtime import bundled_runtime_path

from dsh_subagent_templates.backends.loading import build
from dsh_subagent_templates.testing import Call


@dataclass(frozen=True)
class Agent:
    kind: str
    options: Callable
    shell: Callable
    editor: Callable | None = None
    route: dict = field(default_factory=dict)

    def provider(self, model, home, **more):
        options = self.options(model, home)
        options["env"] = {"HOME": str(home), "NO_PROXY": "127.0.0.1", **options["env"], **more.pop("env", {})}
        return build(self.kind, self.kind, options | more)

    def entry(self, model, home):
        """As written under `backends`."""
        home.mkdir(parents=True, exist_ok=True)
        return {"type": self.kind, **self.provider(model, home).options.dump()}

    def writes(self, path):
        return [self.shell(f"echo x > {path}"), *([self.editor(path)] if self.editor else [])]


def calling(model, *calls):
    waiting = list(calls)
    model.script = lambda request: waiting.pop(0) if waiting else "Tried."


def claude_options(model, home):
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    env = {"ANTHROPIC_BASE_URL": f"{model.url}/claude-code", "ANTHROPIC_API_KEY": "scripted"}
    return {"env": {**env, "CLAUDE_CONFIG_DIR": str(home), **dict.fromkeys(quiet, "1")}}


def codex_options(model, home):
    route = {
        "name": "scripted",
        "base_url": f"{model.url}/codex/v1",
        "env_key": "SCRIPTED_KEY",
        "wire_api": "responses",
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    online = "plugins remote_plugin apps plugin_discovery_prefetch api_key_model_discovery"
    config = {
        "model_provider": "scripted",
        "model_providers": {"scripted": route},
        "chatgpt_base_url": model.url,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "otel.metrics_exporter": "none",
        "web_search": "disabled",
        **{f"features.{name}": False for name in [*online.split(), "unbounded_connection_retries"]},
    }
    return {"env": {"CODEX_HOME": str(home), "SCRIPTED_KEY": "scripted"}, "config": config}


def dsh_options(model, home):
    return {"env": {**model.env, "DEEPSEEK_BASE_URL": f"{model.url}/dsh-sdk"}}


def acp_options(model, home):
    # This agent does not confine itself at all, so only our sandbox stands in its way.
    env = {"DSH_HOME": str(home), "DSH_PERMISSION_MODE": "danger-full-access"}
    return {
        "command": [str(bundled_runtime_path()), "--profile", "acp"],
        "env": {**model.env, "DEEPSEEK_BASE_URL": f"{model.url}/acp", **env},
        "writable": [str(home)],
    }


def codex_shell(command):
    return Call("exec_command", cmd=command)


def codex_editor(path):
    # Codex takes this command for its own tool, and starts no shell.
    return codex_shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEND")


def dsh_shell(command):
    return Call("bash", command=command, description="Run it")


def dsh_editor(path):
    return Call("write", file_path=str(path), content="x")


AGENTS = {
    agent.kind: agent
    for agent in (
        Agent(
            "claude-code",
            claude_options,
            lambda command: Call("Bash", command=command),
            lambda path: Call("Write", file_path=str(path), content="x"),
        ),
        Agent("codex", codex_options, codex_shell, codex_editor, route={"model": "scripted-model"}),
        Agent("dsh-sdk", dsh_options, dsh_shell, dsh_editor),
        Agent("acp", acp_options, dsh_shell, dsh_editor),
    )
}
