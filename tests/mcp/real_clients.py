"""The real Claude Code and Codex as parents, set up by the manual's own lines, in scratch homes."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import claude_agent_sdk
from codex_cli_bin import bundled_codex_path

from dsh_subagent_templates.testing import Call
from tests.backends import agents
from tests.support import processes

PAGE = (Path(__file__).parents[2] / "docs/mcp.md").read_text("utf-8")
START_SECONDS = 120  # for a very busy machine


def launcher(model):
    """`dsh-subagents`. Whatever a client passes on, DSH is aimed at the scripted model, and given no key."""
    quiet = [f"{name}={value}" for name, value in model.env.items() if "KEY" not in name]
    return ["env", *quiet, sys.executable, "-m", "dsh_subagent_templates"]


class RealClient:
    provider: str
    program: str

    def __init__(self, root, model):
        self.model, self.workspace, self.home = model, root / "workspace", root / self.provider
        self.workspace.mkdir(), self.home.mkdir()
        (programs := root / "bin").mkdir()
        (programs / "dsh-subagents").write_text(f'#!/bin/sh\nexec {shlex.join(launcher(model))} "$@"\n')
        (programs / "dsh-subagents").chmod(0o755)
        (programs / self.program).symlink_to(self.binary())
        env = processes.scratch_env(root)
        self.options = agents.AGENTS[self.provider].options(model, self.home)
        self.env = {**env, **self.options["env"], "PATH": f"{programs}:{env['PATH']}", "NO_PROXY": "127.0.0.1"}
        self.env["DEEPSEEK_API_KEY"] = "the-users-key"
        [line] = re.findall(rf"```sh\n({self.program} mcp add .*)\n```", PAGE)
        self.shell(line)

    def shell(self, line):
        options = {"cwd": self.workspace, "env": self.env, "stdin": subprocess.DEVNULL, "encoding": "utf-8"}
        with subprocess.Popen(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as process:
            try:
                output, _ = process.communicate(timeout=200)
            finally:
                if process.poll() is None:
                    processes.kill_all([*processes.descendants(process.pid), process])
        assert process.returncode == 0, output
        return output

    def approval(self):
        return re.search(rf"^\| {self.title} \|.*\| `(.*)` \|$", PAGE, re.MULTILINE)[1]

    def is_parent(self, request):
        return request.provider == self.provider

    def results(self):
        """Every tool result that the parent's model was given."""
        last = [request for request in self.model.requests if self.is_parent(request)][-1]
        return [message.text for message in last.messages if message.role == "tool"]


class ClaudeCode(RealClient):
    provider, program, title = "claude-code", "claude", "Claude Code"

    def binary(self):
        return Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude"

    def call(self, tool, /, **arguments):
        return Call(f"mcp__subagents__{tool}", **arguments)

    def run(self, task, timeout=None, approved=True):
        self.env["MCP_TIMEOUT"] = str(START_SECONDS * 1000)
        self.env |= {"MCP_TOOL_TIMEOUT": str(timeout * 1000)} if timeout else {}
        return self.shell(f"claude -p {shlex.quote(task)} {self.approval() if approved else ''}")


class Codex(RealClient):
    provider, program, title = "codex", "codex", "Codex"

    def binary(self):
        return bundled_codex_path()

    def call(self, tool, /, **arguments):
        return Call(f"mcp__subagents.{tool}", **arguments)

    def run(self, task, timeout=None, approved=True):
        config = {**self.options["config"], "model": "scripted-model"}
        config["mcp_servers.subagents.startup_timeout_sec"] = START_SECONDS
        config |= {
            f"model_providers.scripted.{key}": it for key, it in config.pop("model_providers")["scripted"].items()
        }
        config |= {"mcp_servers.subagents.tool_timeout_sec": timeout} if timeout else {}
        settings = shlex.join(f"--config={key}={json.dumps(value)}" for key, value in config.items())
        approval = self.approval() if approved else ""
        return self.shell(f"codex exec --skip-git-repo-check {settings} {approval} {shlex.quote(task)}")


CLIENTS = [ClaudeCode, Codex]
