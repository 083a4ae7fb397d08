"""Servers, skills and a program for the tests of equipment."""

import asyncio
import json
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from dsh_subagent_templates.app import App
from dsh_subagent_templates.equipment.functions import Functions
from dsh_subagent_templates.host.rpc import LINE_LIMIT, Peer
from dsh_subagent_templates.testing import Call
from tests.equipment import server
from tests.support import processes


def stdio(mark, manner="plain", **keys):
    return {"command": [sys.executable, "-S", server.__file__, manner, str(mark)], **keys}


def running(mark):
    """The servers with this mark, what keeps them, and what they started."""
    return [it for it in psutil.process_iter() if processes.runs(it, str(mark)) and processes.alive(it)]


def save(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def skill(folder, name, text):
    save(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: About {name}.\n---\n{text}\n")


def mcp(server, tool, text=""):
    return Call(f"mcp__{server}__{tool}", text=str(text))


class Doing:
    """A child's replies: these calls one by one, and then an answer. It keeps the requests that came."""

    def __init__(self, *calls):
        self.requests, self.report = [], None
        self.replies = [self._noting(reply) for reply in (*calls, "Done.")]

    def _noting(self, reply):
        return lambda request: self.requests.append(request) or (reply(request) if callable(reply) else reply)

    @property
    def results(self):
        return [request.results[0] for request in self.requests[1:]]

    @property
    def first(self):
        assert self.requests, self.report
        return self.requests[0]


def ready(parent):
    """On a busy machine, a session's first request does not wait for the plugin's tools."""
    parent.host.wait_until(lambda: "list_subagent_templates" in parent.next_request().tools)
    return parent


def task(parent, template, *calls, name=None):
    """Delegate in the foreground. What the parent is told is `report`."""
    doing = Doing(*calls)
    doing.report = parent.call(parent.stage.delegate(name or template, template, *doing.replies, background=False))
    return doing


def again(parent, name, *calls):
    """Give a child another task, and wait for its report."""
    doing, before = Doing(*calls), len(parent.received())
    parent.message(name, *doing.replies)
    doing.report = parent.received(before + 1)[-1]
    parent.wait_until_idle()
    return doing


@contextmanager
def http_server(token):
    """The test server's answers over Streamable HTTP, for those who bring the token."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if (given := self.headers["authorization"]) != f"Bearer {token}" or self.headers["x-team"] != "blue":
                return self.reply(400, {"error": f"not for {given}"})
            return self.reply(200, server.answer(message)) if "id" in message else self.reply(202)

        def do_GET(self):
            self.reply(405)

        def reply(self, status, value=None):
            body = json.dumps(value).encode() if value else b""
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/mcp"
        listening.shutdown()


@contextmanager
def program(functions):
    """The plugin's core in this process, as `Subagents` runs it, for a host of any profile.

    Gives that host's environment. Each start of the host gets `functions` as they are then.
    """

    async def accept(reader, writer):
        await App(Peer(reader, writer.transport), functions=Functions(functions)).serve()

    async def serve():
        async with await asyncio.start_unix_server(accept, path, limit=LINE_LIMIT):
            listening.set()
            await asyncio.to_thread(done.wait)

    listening, done = threading.Event(), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        thread.start()
        listening.wait()
        try:
            yield {"DSH_SUBAGENTS_SOCKET": path}
        finally:
            done.set()
            thread.join(30)
