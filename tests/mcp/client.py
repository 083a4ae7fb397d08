"""An MCP client that shows the wire, and can misbehave as real ones do."""

import itertools
import json
import threading
from contextlib import contextmanager

from tests.support import processes, wait_until


class Client:
    def __init__(self, process, name, roots=None):
        self.process, self.lines, self.stderr, self._roots = process, [], "", roots
        self._ids = itertools.count(1)
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read, self._read_errors)]
        for reader in self._readers:
            reader.start()
        offers = {} if roots is None else {"roots": {"listChanged": True}}
        hello = {"protocolVersion": "2025-06-18", "capabilities": offers, "clientInfo": {"name": name, "version": "1"}}
        self.welcome = self.reply(self.send("initialize", **hello))
        self.notify("notifications/initialized")

    def _read(self):
        for line in self.process.stdout:
            if '"roots/list"' in line:
                self._write(id=json.loads(line)["id"], result={"roots": [{"uri": it.as_uri()} for it in self._roots]})
            else:
                self.lines.append(line)

    def open(self, *folders):
        self._roots = folders
        self.notify("notifications/roots/list_changed")

    def _read_errors(self):
        for line in self.process.stderr:
            self.stderr += line

    @property
    def messages(self):
        messages = [json.loads(line) for line in self.lines[:]]
        assert all(message["jsonrpc"] == "2.0" for message in messages)
        return messages

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def notify(self, method, **params):
        self._write(method=method, params=params)

    def send(self, method, **params):
        self._write(id=(id_ := next(self._ids)), method=method, params=params)
        return id_

    def reply(self, id_):
        def find():
            ended = not self._readers[0].is_alive()
            found = [message for message in self.messages if message.get("id") == id_]
            assert found or not ended, self.stderr
            return found

        [message] = wait_until(find, 90, lambda: self.stderr)
        assert "result" in message, message
        return message["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.reply(self.send("tools/list"))["tools"]}

    def begin(self, tool, /, **arguments):
        token = next(self._ids) + 1  # the request's own id
        return self.send("tools/call", name=tool, arguments=arguments, _meta={"progressToken": token})

    def text(self, id_, error=False):
        result = self.reply(id_)
        [block] = result["content"]
        assert result.get("isError", False) == error and block["type"] == "text", block
        return block["text"]

    def call(self, tool, /, error=False, **arguments):
        return self.text(self.begin(tool, **arguments), error)

    def start(self, name, prompt, template="worker", background=True, error=False):
        return self.call("subagent", error, name=name, template=template, prompt=prompt, run_in_background=background)

    def cancel(self, id_):
        self.notify("notifications/cancelled", requestId=id_)

    def progress(self, id_, count=1):
        """The call's progress notifications, once there are so many. The first shows that it is well under way."""

        def find():
            notes = [m["params"] for m in self.messages if m.get("method") == "notifications/progress"]
            return mine if len(mine := [note for note in notes if note["progressToken"] == id_]) >= count else None

        return wait_until(find, explain=lambda: f"{self.lines[-3:]}\n{self.stderr}")

    def results(self):
        """Waits, as the tools tell a model to, until none works. Returns all that was said."""
        said = []
        while "None of your subagents is working" not in (text := self.call("wait_subagents")):
            said.append(text)
        return "\n".join([*said, text])

    def leave(self, signal=None):
        """Go away, and wait until the server and all that it started are gone."""
        family = processes.descendants(self.process.pid)
        self.process.send_signal(signal) if signal else self.process.stdin.close()
        status = self.process.wait(60)
        wait_until(lambda: not any(map(processes.alive, family)))
        for reader in self._readers:
            reader.join(10)
        return status


@contextmanager
def connected(command, *options, name="test", roots=None):
    with command.started("mcp", *options) as process:
        client = Client(process, name, roots)
        try:
            yield client
            if process.poll() is None:
                assert client.leave() == 0, client.stderr
            assert client.messages and "Traceback" not in client.stderr
        finally:
            print(client.stderr)


def configure(command, *rows, **config):
    command.write_patch(json.dumps([{"id": "subagent-templates", "config": config}, *rows]))
