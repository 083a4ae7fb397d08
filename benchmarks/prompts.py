"""The bytes that a model is sent."""

import json
import queue

from benchmarks.contenders import KINDS, Contender, contender
from benchmarks.sampling import Figures, Rows, compare, row
from dsh_subagent_templates.core.dsh_tools import NATIVE_CONTROLS
from dsh_subagent_templates.testing import Call, Request
from tests.checkouts.repos import Repo

_NATIVE_PROVIDERS = ("subagent-spawn-in-process", "subagent-fork-in-process")


def _shown(it: Contender, request: Request, without: tuple[str, ...] = ()) -> bytes:
    """In the order in which a provider caches it."""
    tools = [tool for tool in request.body["tools"] if tool["name"] not in without]
    parts = [tools, request.system, [message.text for message in request.messages]]
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":")).replace(str(it.host.workspace), "").encode()


def _first_request(it: Contender, call: Call) -> bytes:
    requests: queue.Queue[Request] = queue.Queue()
    it.child = lambda request: requests.put(request) or f"answer to {request.prompt};"
    it.hear_answers(1, it.turn(call))
    it.wait()
    return _shown(it, requests.get(timeout=60))


def sizes(profile: str) -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind, profile, start=False, templates=None) as it:
            Repo.init(it.host.workspace, {"README": "A project.\n"})  # which brings the fourth starter
            it.host.start()
            top = it.turn()
            it.wait()
            child = _first_request(it, it.call("worker"))
            tools = [len(json.dumps(request.body["tools"], separators=(",", ":"))) for request in (top, it.turn())]
            added = len(_shown(it, top)) - bare
            return {
                "Bytes added to a request of a session that never delegates": added,
                "… of a parent that has children": added + tools[1] - tools[0],
                "Bytes in a child's first request": len(child),
            }

    # With no provider, DSH offers no tool that delegates.
    with contender("native", profile, off=_NATIVE_PROVIDERS) as it:
        bare = len(_shown(it, it.turn(), without=NATIVE_CONTROLS))
    return compare(KINDS, sample, 1)


def starters(profile: str) -> Rows:
    with contender("ours", profile, templates=None) as it:
        siblings = [[_first_request(it, it.call(id_)) for _ in range(2)] for id_ in ("worker", "explorer")]
    yield row("First request, bytes", *([len(first)] for first, _ in siblings))
    yield row("… of which a sibling's begins alike", *([_shared(*pair)] for pair in siblings))


def _shared(one: bytes, other: bytes) -> int:
    return next(place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
