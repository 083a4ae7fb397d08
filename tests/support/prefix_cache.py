"""A script that keeps a prefix cache as providers do: tools, then the system prompt, then the messages."""

import json
import os
import threading
import time

from dsh_subagent_templates.testing import Reply

BYTES_PER_TOKEN = 4
BLOCK_TOKENS = 64


def prompt_of(request):
    """A deferred tool is no part of the beginning: the provider puts it where the history adds it."""
    body = request.body
    tools = [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]
    return "".join(map(json.dumps, [request.provider, request.model, tools, body.get("system"), *body["messages"]]))


class PrefixCache:
    """A prompt is cached only once it has been read, which takes `seconds`."""

    def __init__(self, script, seconds=0.0):
        self._script, self._seconds = script, seconds
        self._prompts, self._shares, self._lock = [], {}, threading.Lock()

    def share(self, request):
        """The part of the request's tokens that the cache served."""
        return self._shares[id(request)]

    def __call__(self, request):
        prompt = prompt_of(request)
        with self._lock:
            alike = max((len(os.path.commonprefix([prompt, it])) for it in self._prompts), default=0)  # noqa: RUF071
        tokens, cached = len(prompt) // BYTES_PER_TOKEN, alike // BYTES_PER_TOKEN // BLOCK_TOKENS * BLOCK_TOKENS
        self._shares[id(request)] = cached / tokens
        time.sleep(self._seconds)
        with self._lock:
            self._prompts.append(prompt)
        reply = self._script(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        reply.input_tokens, reply.cached_tokens = tokens - cached, cached
        return reply
