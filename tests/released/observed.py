"""The facts that a user or a model observes, on the real DSH: tools, panel requests and JSON output."""

import json
import re
from urllib.parse import urljoin

from dsh_subagent_templates.testing import Call
from tests.released.declared import schema_facts
from tests.stage import Gate, template
from tests.support.dsh import ApiError

TOOLS = re.compile(r".*subagent.*|ask_parent")
BACKEND_TYPES = ("acp", "claude-code", "codex", "dsh-sdk")
CONFIG = {
    "templates": [template("plain", sandbox="read-only", toolFilter={"deny": ["write"]}, budget={"steps": 9})],
    "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}]}},
    "maxActiveSubagents": 1,
    "noticeBatchMs": 0,
}
FIRST_FRAME = """request => new Promise((resolve, reject) => {
    const socket = new WebSocket(`ws://${location.host}/api/remote.mux`);
    const open = {type: "open", streamId: "1", endpoint: "subagentTemplates/watch", payload: {args: {request}}};
    socket.onopen = () => socket.send(JSON.stringify(open));
    socket.onerror = () => reject(new Error("no connection"));
    socket.onmessage = ({data}) => resolve(JSON.parse(data));
})"""


def observed_facts(host, stage, command, browser):
    """`host` is a running web app with `CONFIG`."""
    parent = stage.session(host)
    before = parent.next_request()
    child = parent.start("done", "plain")
    parent.received(1)
    parent.wait_until_idle()
    after = parent.next_request()
    busy = parent.start("busy", "plain", Gate())
    assert "queued" in parent.call(stage.delegate("queued", "plain"))
    return {
        **dict(_tools("first request", before)),
        **dict(_tools("after a delegation", after)),
        **dict(_tools("child", child.first_request)),
        **dict(_json("status", command("status", "--json", "--profile", "web"))),
        **dict(_panel(host, browser, parent, busy.id, child.id)),
        **dict(_commands(command, stage)),
    }


def _tools(when, request):
    tools = {tool["name"]: tool["input_schema"] for tool in request.body["tools"] if TOOLS.fullmatch(tool["name"])}
    yield f"tools: {when} offers", sorted(tools)
    for name, schema in tools.items():
        yield from schema_facts(f"tool {name}", schema, schema.get("$defs", {}))


def _panel(host, browser, parent, working, idle):
    for request in (
        {"action": "templates", "session": parent.id},
        {"action": "tools", "preset": None},
        {"action": "check", "config": {"maxDepth": -1}},
        {"action": "start", "session": parent.id, "template": "plain", "name": "by hand", "prompt": "Go."},
        {"action": "message", "child": working, "text": "More."},
        {"action": "interrupt", "child": working},
        {"action": "delete", "child": idle},
    ):
        name = f"panel {request['action']}({', '.join(list(request)[1:])})"
        try:
            answer = host.api("subagentTemplates/call", {"request": request})
        except ApiError as error:
            yield name, str(error)
        else:
            yield name, "accepted"
            yield from _shape(f"{name} answer", answer)
    yield "/subagent plain:named Go.", parent.command("/subagent plain:named Go.")["result"]["kind"]

    # Streams come over DSH's WebSocket. Any page of its origin will do, and the app itself is slow to load.
    with browser.new_context() as context:
        context.request.get(host.url)
        page = context.new_page()
        page.goto(urljoin(host.url, "/favicon.svg"))
        for request in ({"topic": "family", "session": parent.id}, {"topic": "setup", "project": None}):
            yield f"panel watch {request['topic']}({list(request)[1]})", page.evaluate(FIRST_FRAME, request)["type"]


def _commands(command, stage):
    def configure(config):
        command.write_patch(json.dumps([{"id": "subagent-templates", "config": config}]))

    configure({"templates": [*CONFIG["templates"], template("warned", pool="absent")]})
    yield from _json("list", command("list", "--json"))
    yield from _json("check", command("check", "--json"))
    asks = stage.cue(stage.delegate("one", "plain", Call("glob", pattern="*"), background=False))
    yield from _json("run", command("run", "--json", asks))

    # Each type of backend has keys of its own, which are not in the schema. `check` names them.
    extra = {"export": False, "idleSeconds": 5, "zzzz": 1}
    configure({"backends": {type_: {"type": type_, **extra} for type_ in BACKEND_TYPES}})
    said = command("check", status=1).stdout
    for type_ in BACKEND_TYPES:
        listed = re.search(rf"backends\.{type_}\.zzzz: .* the keys here are (.*)", said)[1].split(", ")
        yield f"backend {type_} offers", [*listed, *(key for key in extra if f"backends.{type_}.{key}:" not in said)]
        yield f"backend {type_} requires", re.findall(rf"backends\.{type_}\.(\w+): is required", said)


def _json(name, done):
    return _shape(f"{name} --json", json.loads(done.stdout))


def _shape(name, value):
    """Every key, and the type of each value that is not null."""
    found = {}

    def visit(path, value):
        types = found.setdefault(f"{path} offers", set())
        if value is not None:
            types.add("float" if type(value) is int else type(value).__name__)
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else ((None, item) for item in value):
                visit(f"{path}.{key}" if key else f"{path}[]", inner)

    visit(name, value)
    return ((path, sorted(types)) for path, types in found.items())
