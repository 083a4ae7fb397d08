"""The real DSH in a scratch home, with every model route aimed at a scripted model."""

import itertools
import json
import shutil
import signal
import subprocess
import tempfile
import threading
import uuid
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from deepseek_harness_runtime import bundled_runtime_path

from dsh_subagent_templates.profile import disk, install
from dsh_subagent_templates.profile.layout import BUNDLE, ROW, STARTING_BUNDLES, Profile
from dsh_subagent_templates.profile.web_client import URL_LINE, WebClient

from . import logs, processes
from .waiting import wait_until

PROVIDERS = {"a": ["x", "y"], "b": ["x", "y"]}


class ApiError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.error = error


class Dsh:
    """One host. Two with the same `root` share a home and a workspace; give each a `name` to keep their
    profiles apart. `rows` go last in the profile's patch, so they replace the routes set here."""

    def __init__(self, root, model, profile="web", *, config=None, rows=(), env=None, plugin=True, name=None, port=0):
        self.root, self.model, self.kind, self.port = root, model, profile, port
        self.home, self.workspace = root / "home", root / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.profile = Profile(self.home, name or profile)
        # A killed DSH leaves folders there, which would slow each command of every later host. Sockets need it short.
        self._temp = Path(tempfile.mkdtemp(prefix="host-"))
        own = {"DSH_HOME": str(self.home), "TMPDIR": str(self._temp)}
        self.env = {**processes.scratch_env(root), **model.env, **own, **(env or {})}
        self.config, self.rows = config, list(rows)
        self.process = self.url = None
        self._started = []
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        install.create(self.profile, STARTING_BUNDLES[profile])
        if plugin:
            install.install(self.profile)
        else:
            install.repair_web(self.profile)
        self._write_patch()

    # Configuration. Only the web profile applies it while running.

    def set_config(self, config):
        self.config = config
        self._write_patch()

    def set_rows(self, rows):
        self.rows = list(rows)
        self._write_patch()

    def _write_patch(self):
        rows = self.model.patch(PROVIDERS)
        if self.kind == "web":
            documents = {"documentsDirectory": str(self.root / "documents")}
            rows.append({"id": "workspace-controller-repaired", "config": documents})
        if self.config is not None:
            rows.append({"id": ROW, "name": BUNDLE, "config": self.config})
        disk.write_file(self.profile.patch_file, json.dumps(rows + self.rows, indent=2, ensure_ascii=False))

    # The process

    def start(self, *args):
        """Returns once it is ready. A headless host takes its task here, and `wait` gives its status."""
        if self.kind == "web":
            args = ("--no-open", "--port", str(self.port), *args)
        self._temp.mkdir(exist_ok=True)
        self._out, self._err, self._answers = [], [], {}
        self.process = subprocess.Popen(
            [bundled_runtime_path(), "--profile", self.profile.name, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.workspace,
            env=self.env,
            encoding="utf-8",
        )
        self._readers = [
            threading.Thread(target=self._read, args=pair, daemon=True)
            for pair in [(self.process.stdout, self._out), (self.process.stderr, self._err)]
        ]
        for reader in self._readers:
            reader.start()
        if self.kind == "web":
            self.url = self._while_running(lambda: URL_LINE.search(self.stdout))[1]
            self.port = urlsplit(self.url).port
            self._web = WebClient(self.url)
        elif self.kind == "sdk":
            route = {"provider": "deepseek-official", "model": "deepseek-flash"}
            self.api("initialize", {"cwd": str(self.workspace), **route})
        return self

    def stop(self):
        """SIGTERM, and wait for the exit."""
        return self._end(signal.SIGTERM)

    def kill(self):
        """SIGKILL to the host alone: what it started has to go by itself."""
        return self._end(signal.SIGKILL)

    def restart(self, *args):
        """Stop it if it runs, then start on the same home and port."""
        self.stop()
        return self.start(*args)

    def wait(self, timeout=120):
        status = self.process.wait(timeout)
        for reader in self._readers:
            reader.join(1)
        return status

    def close(self):
        if self.process:
            self.kill()
            processes.kill_all(self._started)
        shutil.rmtree(self._temp, ignore_errors=True)

    def _end(self, signal_number):
        if self.process.poll() is None:
            self._started += processes.descendants(self.process.pid)
            self.process.send_signal(signal_number)
        status = self.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        return status

    def _read(self, stream, lines):
        answers = self._answers
        with stream:
            for line in stream:
                lines.append(line)
                if self.kind == "sdk" and line.startswith("{") and "id" in (message := json.loads(line)):
                    answers[message["id"]].set_result(message)

    @property
    def stdout(self):
        return "".join(self._out)

    @property
    def stderr(self):
        """Since the last start."""
        return "".join(self._err)

    @property
    def sidecar_pid(self):
        """None while no sidecar runs."""
        started = processes.descendants(self.process.pid)
        return next((it.pid for it in started if processes.runs(it, "dsh_subagent_templates.sidecar")), None)

    def wait_until(self, condition, timeout=60):
        return wait_until(condition, timeout, lambda: f"DSH's stderr:\n{self.stderr[-4000:]}")

    def _while_running(self, condition):
        def check():
            exited = self.process.poll() is not None
            value = condition()
            assert value or not exited, f"DSH exited with status {self.wait()}:\n{self.stderr}"
            return value

        return self.wait_until(check, 120)

    # Sessions

    def api(self, method, args=None):
        """Call the web API, or the SDK server. Returns the value or raises `ApiError`."""
        if self.kind == "sdk":
            id_ = next(self._ids)
            answered = self._answers[id_] = futures.Future()
            with self._writing:
                message = {"jsonrpc": "2.0", "id": id_, "method": method, "params": args}
                print(json.dumps(message), file=self.process.stdin, flush=True)
            # Woken by the answer itself, or the benchmark would time our polling.
            self._while_running(lambda: futures.wait([answered], 1).done)
            answer = answered.result()
            if "error" in answer:
                raise ApiError(answer["error"])
            return answer["result"]
        result = self._web.result(method, args or {})
        if not result["ok"]:
            raise ApiError(result["error"])
        return result.get("value")

    def create_session(self, preset=None, cwd=None):
        if self.kind == "sdk":
            assert preset is None and cwd is None, "the sdk profile has no presets, and one directory"
            session_id = f"session-{uuid.uuid4()}"
            self.api("session/working-directory/get", {"sessionId": session_id})
            return session_id
        request = {"cwd": str(cwd or self.workspace), **({"agentPreset": preset} if preset else {})}
        return self.api("session/create", {"request": request})["sessionId"]

    def prompt(self, session_id, text, mode="queue"):
        """Send as the user, without waiting for the turn. In web it resumes a closed session too."""
        content = [{"type": "text", "text": text}]
        if self.kind == "sdk":
            return self.api("session/prompt", {"sessionId": session_id, "contentBlocks": content})
        request = {"sessionId": session_id, "requestId": str(uuid.uuid4()), "mode": mode, "content": content}
        return self.api("session/prompt", {"request": request})

    def open(self, session_id):
        """What the page does when a person clicks on a session: resume it, without a prompt."""
        self.api("commands/list", {"agentId": session_id})

    def cancel(self, session_id):
        return self.api("session/cancel", {"request": {"sessionId": session_id}})

    def select_model(self, session_id, provider, model):
        """As the picker does, this also changes the profile's default model."""
        request = {"sessionId": session_id, "provider": provider, "model": model}
        return self.api("session/selectModel", {"request": request})

    # What reached the disk, which trails the host by up to 200 ms

    def session_ids(self):
        return list(logs.log_files(self.home))

    def header(self, session_id):
        return logs.read_records(logs.log_files(self.home)[session_id])[0]

    def log(self, session_id, type=None):
        """The session's events, or those of one type."""
        path = logs.log_files(self.home, session_id).get(session_id)
        events = logs.read_records(path)[1:] if path else []
        return [event for event in events if type in (None, event["type"])]

    def wait_for_turns(self, session_id, count=1):
        """Wait until this many turns have ended, and return every `turn/end` event."""
        self.wait_until(lambda: len(self.log(session_id, "turn/end")) >= count)
        return self.log(session_id, "turn/end")
