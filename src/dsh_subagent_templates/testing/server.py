"""A model server on loopback whose answers come from a Python function."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from . import chat, messages, responses
from .conversation import Call, Reply, Request, Tally
from .dialect import Dialect, Json

Script = Callable[[Request], Reply | Call | str]

_DIALECTS: dict[str, Dialect] = {"/messages": messages, "/chat/completions": chat, "/responses": responses}
_DEEPSEEK = "deepseek-official"
_KEY_VARIABLE = "SCRIPTED_MODEL_API_KEY"
_TITLE_INSTRUCTION = "Create a concise title for an AI coding-assistant session"


class ScriptedModel:
    """Plays any number of providers, each under `url/<provider>`. Use it as a context manager.

    The script runs on the request's own thread, so it may block, and it can be replaced at any time.
    If it raises, the request gets an HTTP 400 and leaving the `with` block raises that error.
    """

    def __init__(self, script: Script = lambda request: "Done.") -> None:
        self.script = script
        self.requests: list[Request] = []
        """The requests in order of arrival, without DSH's requests for a session title."""
        self._usage: dict[str, Tally] = {}
        self._failures: list[BaseException] = []
        self._changed = threading.Condition()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._raise_failure()

    def wait_for(self, predicate: Callable[[Request], object], timeout: float = 60) -> Request:
        """The first request, past or future, that the predicate accepts."""
        deadline, seen = time.monotonic() + timeout, 0
        while True:
            with self._changed:
                self._raise_failure()
                if seen == len(self.requests) and not self._changed.wait(deadline - time.monotonic()):
                    latest = [request.new_text[:300] for request in self.requests[-5:]]
                    raise TimeoutError(f"None of {seen} requests matched. The latest: {latest}")
                arrived = self.requests[seen:]
            seen += len(arrived)
            if found := next(filter(predicate, arrived), None):
                return found

    @property
    def usage(self) -> dict[str, Tally]:
        """All usage that was sent so far, by `provider/model`. Usage is left out if its client hung up first."""
        with self._changed:
            return dict(self._usage)

    @property
    def env(self) -> dict[str, str]:
        """Variables that aim DSH's DeepSeek route and its web search here, with dummy keys and telemetry off."""
        return {
            "DEEPSEEK_BASE_URL": f"{self.url}/{_DEEPSEEK}",
            "DEEPSEEK_SEARCH_BASE_URL": f"{self.url}/search",
            "DEEPSEEK_API_KEY": "scripted",
            _KEY_VARIABLE: "scripted",
            "DSH_TELEMETRY_DISABLED": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def patch(self, providers: Mapping[str, Sequence[str]]) -> list[Json]:
        """Patch rows that add these providers, with these models, to DSH. They need `env` too."""
        routes = {
            provider: {
                "api": "openai-completions",
                "baseURL": f"{self.url}/{provider}/v1",
                "apiKeyEnv": _KEY_VARIABLE,
                "models": [{"id": model} for model in models],
            }
            for provider, models in providers.items()
        }
        return [{"id": "llm-pi-ai", "config": {"providers": routes}}]

    def _answer(self, request: Request) -> Reply:
        if not request.tools and _TITLE_INSTRUCTION in request.system:
            return Reply("Scripted session", input_tokens=0, output_tokens=0)
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
        try:
            answer = self.script(request)
            if not isinstance(answer, Reply | Call | str):
                raise TypeError(f"A script must return a Reply, a Call or a string, not {answer!r}")
        except BaseException as error:  # pytest's own failures are not Exceptions
            self._fail(error)
            return Reply(f"The script raised {error!r}", status=400)
        return answer if isinstance(answer, Reply) else Reply(answer)

    def _count(self, request: Request, tokens: Tally) -> None:
        route = f"{request.provider}/{request.model}"
        with self._changed:
            self._usage[route] = self._usage.get(route, Tally()) + tokens

    def _fail(self, error: BaseException) -> None:
        with self._changed:
            self._failures.append(error)
            self._changed.notify_all()

    def _raise_failure(self) -> None:
        if self._failures:
            first, self._failures = self._failures[0], []
            raise first


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # clients hang up when they are interrupted or killed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        arrival, size = time.monotonic(), int(self.headers.get("content-length", 0))
        raw = self.rfile.read(size)
        if len(raw) < size:
            raise ConnectionResetError
        path = urlsplit(self.path).path
        dialect = next((dialect for end, dialect in _DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            return self._send_error(404, f"The scripted model serves only {', '.join(_DIALECTS)}")
        try:
            body = json.loads(raw)
            conversation, model = dialect.parse(body), body["model"]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._send_error(400, f"The request is not in this path's format: {error!r}")
        request = Request(
            provider=path.split("/")[1],
            model=model,
            session_id=self.headers.get("x-deepseek-harness-session-id"),
            body=body,
            headers={name.lower(): value for name, value in self.headers.items()},
            size=size,
            time=arrival,
            **conversation._asdict(),
        )
        try:
            return self._send_reply(dialect, request, self.server.model._answer(request))
        except ConnectionError:
            raise
        except BaseException as error:  # from a generator of the script's, after the headers went out
            self.server.model._fail(error)
            self.close_connection = True

    def _send_reply(self, dialect: Dialect, request: Request, reply: Reply) -> None:
        if reply.status != 200:
            self._send_error(reply.status, "".join(reply.pieces()), reply.retry_after)
        elif request.body.get("stream"):
            self._send_events(self._counted(dialect, request, it) for it in dialect.stream(request, reply))
        else:
            self._send_json(200, self._counted(dialect, request, dialect.whole(request, reply)))

    def _counted(self, dialect: Dialect, request: Request, payload: Json | str) -> Json | str:
        """Counts usage just before it is sent, so that a client never knows of more than `usage` holds."""
        tokens = dialect.usage_in(payload) if isinstance(payload, dict) else None
        if tokens and tokens != Tally():
            # The first write to a client that has hung up still succeeds, so ask the socket.
            with suppress(BlockingIOError):
                if not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                    raise ConnectionResetError
            self.server.model._count(request, tokens)
        return payload

    def _send_error(self, status: int, message: str, retry_after: int | None = None) -> None:
        self._send_json(status, {"type": "error", "error": {"type": "api_error", "message": message}}, retry_after)

    def _send_json(self, status: int, value: object, retry_after: int | None = None) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        if retry_after is not None:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(data)

    def _send_events(self, events: Iterable[Json | str]) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
