"""The `dsh-subagents` command, run as a user runs it."""

import subprocess
import sys
from contextlib import contextmanager

from . import processes

_LAUNCH = [sys.executable, "-m", "dsh_subagent_templates"]


class Command:
    """Runs in a scratch workspace and home, with DeepSeek's route aimed at the scripted model."""

    def __init__(self, root, model):
        self.home, self.workspace = root / "home", root / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        (root / "tmp").mkdir(exist_ok=True)
        self.env = {**processes.scratch_env(root), **model.env, "DSH_HOME": str(self.home), "TMPDIR": str(root / "tmp")}

    def __call__(self, *args, status=0, input=""):
        """Run to the end, and check the exit status and that no traceback was shown."""
        with self.started(*args) as process:
            stdout, stderr = process.communicate(input, timeout=180)
        assert process.returncode == status and "Traceback" not in stderr, stdout + stderr
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    @contextmanager
    def started(self, *args, background=False, wrapper=()):
        """In a process group of its own, as a shell would start it. A script's `&` makes it ignore SIGINT."""
        shell = ["/bin/sh", "-c", 'trap "" INT; exec "$@"', "sh"] if background else []
        with subprocess.Popen(
            [*shell, *wrapper, *_LAUNCH, *map(str, args)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.workspace,
            env=self.env,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    processes.kill_all([*processes.descendants(process.pid), process])

    def write_patch(self, content, profile="subagents"):
        path = self.home / "profiles" / profile / "cordis.patch.yml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
