"""What model servers do besides answering: they list their models, and they enforce a window."""

import json
import math
import socket
from contextlib import contextmanager

from dsh_subagent_templates.testing import Call, Reply

BYTES_PER_TOKEN = 3.6


def serve_pages(model, pages):
    """Has the scripted model answer these paths too, each with JSON or with a function of the request's body.

    Returns the list that gathers the path and the headers of each request that is not for a completion.
    """
    asked = []

    class Handler(model._server.RequestHandlerClass):
        def do_GET(self, body=None):
            asked.append((self.path, self.headers))
            page = pages.get(self.path)
            if isinstance(page, str):
                self.send_response(302)
                self.send_header("location", page)
                self.send_header("content-length", "0")
                return self.end_headers()
            page = page(body) if callable(page) else page
            return self._send_error(404, "Not found") if page is None else self._send_json(200, page)

        def do_POST(self):
            if "/api/" not in self.path:
                return super().do_POST()
            return self.do_GET(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    model._server.RequestHandlerClass = Handler
    return asked


def llama_cpp_list(id_, window, inputs=("text",)):
    meta = {"n_ctx": window, "n_ctx_train": 65536}
    return {"data": [{"id": id_, "owned_by": "llamacpp", "meta": meta, "architecture": {"input_modalities": inputs}}]}


@contextmanager
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


def sums_up(request):
    return "acting as a compaction engine" in request.messages[-1].text


def tokens_in(value):
    return math.ceil(len(json.dumps(value, ensure_ascii=False).encode()) / BYTES_PER_TOKEN)


class Window:
    """A script that refuses what does not fit, as vLLM does, and cuts a reply at its cap. `faults` has each case."""

    def __init__(self, tokens, script):
        self.tokens, self.script, self.faults = tokens, script, []

    def __call__(self, request):
        prompt, cap = tokens_in([request.body["messages"], request.body.get("tools")]), request.body["max_tokens"]
        if prompt + cap > self.tokens:
            self.faults.append(f"{prompt} tokens and a cap of {cap} were refused")
            return Reply(f"This model's maximum context length is {self.tokens} tokens.", status=400)
        answer = self.script(request)
        parts = answer if isinstance(answer, list) else [answer]
        written = tokens_in([it.arguments if isinstance(it, Call) else it for it in parts])
        if written > cap:
            self.faults.append(f"a reply of {written} tokens was cut at {cap}")
            return Reply("Cut", max_tokens=True, input_tokens=prompt, output_tokens=cap)
        return Reply(*parts, input_tokens=prompt, output_tokens=written)
