"""A provider that has a rate limit, and short outages."""

import math
from dataclasses import dataclass

from dsh_subagent_templates.testing import Reply
from tests.soak.moments import now

_RETRY_AFTER, _OUTAGE_MS = 2, 1200


@dataclass
class Refusal:
    session: str
    at: float
    seconds: int
    """The wait that it asked for. An outage names none."""
    retried: float = math.inf
    """When the very same request came again."""


class Provider:
    def __init__(self, random, cues, calm):
        self.refusals = []
        self._random, self._cues, self._calm = random, cues, calm
        self._open, self._down_until = {}, 0

    def refusal(self, request):
        """None if the request is to be answered."""
        self.note(request)
        if self._calm.is_set():
            return None
        roll = self._random.random() * (0.01 if self._cues.wanted == "wait" else 1)
        if roll < 0.004 and now() > self._down_until + 10 * _OUTAGE_MS:
            self._down_until = now() + _OUTAGE_MS
        if now() < self._down_until:
            return self.refuse(request, 0)
        return self.refuse(request, _RETRY_AFTER) if roll < 0.01 else None

    def note(self, request):
        if earlier := self._open.pop(_same(request), None):
            earlier.retried = now()

    def refuse(self, request, seconds):
        self.refusals.append(refusal := Refusal(request.session_id, now(), seconds))
        self._open[_same(request)] = refusal
        self._cues.begin("wait")
        if seconds:
            return Reply("Too many requests", status=429, retry_after=seconds)
        return Reply("Service unavailable", status=503)


def _same(request):
    return request.session_id, request.step, request.new_text
