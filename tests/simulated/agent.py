"""One session: its log, its inbox, its turn loop and its background jobs."""

import asyncio
import itertools
import json
from dataclasses import dataclass, field

from dsh_subagent_templates.testing import Call, Reply

HANG = "hang"
"""A reply that never comes."""
_ERROR_CODES = {401: "AUTH", 402: "QUOTA", 429: "RATE_LIMIT", 500: "SERVER", 503: "SERVER"}
_numbers = itertools.count(1)


@dataclass
class Log:
    """What outlives a host. Only the first `flushed` events are sure to."""

    id: str
    route: dict
    events: list = field(default_factory=list)
    flushed: int = 0
    archived: bool = False
    prompt: str | None = None
    """The first thing that it was told."""

    def of_type(self, type_):
        return [event for event in self.events if event["type"] == type_]


def message(text, kind):
    return {"id": f"m{next(_numbers)}", "content": [{"type": "text", "text": text}], "source": {"kind": kind}}


class Agent:
    def __init__(self, host, log):
        self.host, self.log, self.id = host, log, log.id
        self.inbox = {"next-step": [], "next-turn": []}
        self.jobs, self.calls, self.taken = {}, [], []
        self.scope, self.task, self.cause = None, None, None
        self.given, self.compacted, self.wake_after_abort = 0, False, False
        self.stirred = host.loop.time()
        self.tries = 0
        """How often the current request has failed."""
        for event in log.of_type("agent/inbox/spliced"):
            splice = event["data"]
            self.inbox[splice["target"]][splice["start"] : splice["start"] + splice["removedCount"]] = splice[
                "inserted"
            ]

    @property
    def running(self):
        return self.task is not None

    def append(self, type_, **data):
        self.stirred = self.host.loop.time()
        self.log.events.append({"type": type_, "time": self.host.wall() * 1000, "data": data})
        self.host.hint(self, type_)

    def flush(self):
        self.log.flushed = len(self.log.events)

    # The inbox

    def splice(self, target, start, count, inserted=(), **outcome):
        removed, inserted = self.inbox[target][start : start + count], list(inserted)
        if removed or inserted:
            self.inbox[target][start : start + count] = inserted
            change = {"target": target, "start": start, "removedCount": len(removed), "inserted": inserted}
            self.append("agent/inbox/spliced", **change, **outcome)
        return removed

    def remove(self, id_):
        for target, waiting in self.inbox.items():
            for index in [index for index, each in enumerate(waiting) if each["id"] == id_]:
                self.splice(target, index, 1, outcome="canceled")

    def clear(self):
        for target, waiting in self.inbox.items():
            self.splice(target, 0, len(waiting), outcome="canceled")

    def send(self, sent, target):
        after_abort = self.running and self.cause is not None
        target = "next-turn" if after_abort else target
        self.splice(target, len(self.inbox[target]), 0, [sent])
        self.wake_after_abort |= after_abort
        if not self.running:
            self._wake()

    def put_back(self, ids=None):
        back = [each for each in self.taken if ids is None or each["id"] in ids]
        self.taken = [each for each in self.taken if each not in back]
        self.splice("next-step", 0, 0, back)

    # Turns

    def cancel(self, cause):
        if self.running and self.cause is None:
            self.cause = cause
            self.task.cancel()

    def halt(self, reason):
        self.put_back()
        self.cancel({"kind": "hook", "reason": reason} if reason else {"kind": "parent"})

    def _wake(self):
        """As in DSH, the turn has begun and taken its messages before the sender goes on."""
        self.cause, self.wake_after_abort = None, False
        self._begin_turn()
        self.task = self.host.spawn(self._turns())
        self.task.add_done_callback(self._rest)

    def _begin_turn(self):
        self.append("turn/start", turn=len(self.log.of_type("turn/start")) + 1)
        self._claim()
        self.taken += self.splice("next-turn", 0, 1)

    def _claim(self):
        self.taken = self.splice("next-step", 0, len(self.inbox["next-step"]))

    async def _turns(self):
        while (reason := await self._steps()) == {"kind": "completed"} and any(self.inbox.values()):
            self.append("turn/end", reason=reason)
            self._begin_turn()
        return reason

    def _rest(self, task):
        if self.host.agents.get(self.id) is not self:
            return
        self.calls, self.taken, self.task = [], [], None
        self.append("turn/end", reason={"kind": "aborted", "reason": self.cause} if task.cancelled() else task.result())
        if self.wake_after_abort and any(self.inbox.values()):
            self._wake()

    async def _steps(self):
        step = 0
        while True:
            step += 1
            if (messages := await self.host.before_step(self, step)) is None:
                return {"kind": "blocked"}
            if step == 1 and not messages:
                return {"kind": "completed"}
            self.append("step/start")
            for each in messages:
                self.log.prompt = self.log.prompt or each["content"][0]["text"]
                self.append("user/message", **each)
            self.taken = []
            if not self.log.of_type("request/header"):
                self.append("request/header", header={"config": self.log.route})
            try:
                ending = await self._step(step)
            finally:
                if self.host.agents.get(self.id) is self:
                    self.calls = []
                    self.append("step/end")
            if ending == {"kind": "completed"} and not self.inbox["next-step"]:
                await self.host.before_turn_ends(self)
            if ending and (ending["kind"] == "error" or not self.inbox["next-step"]):
                return ending
            self._claim()

    async def _ask_model(self):
        self.flush()
        reply = await self.host.model(self)
        if reply == HANG:
            await asyncio.Event().wait()
        return reply if isinstance(reply, Reply) else Reply(reply)

    async def _step(self, step):
        """DSH's own retries are left out."""
        self.tries = 0
        while (reply := await self._ask_model()).status != 200:
            self.tries += 1
            code = _ERROR_CODES.get(reply.status, "INVALID_REQUEST")
            error = {"code": code, "status": reply.status, "message": "".join(reply.pieces())}
            if error := await self.host.after_failure(self, step, error, reply.retry_after):
                return {"kind": "error", "error": error}
        text = "".join(reply.pieces())
        content = [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool-call", "name": c.name, "arguments": json.dumps(c.arguments)} for c in reply.calls]
        usage = {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens}
        self.given = 0
        self.append("assistant/message", usage=usage, message={"content": content})
        ends = not reply.calls
        for call in reply.calls:
            ends |= await self._call(call)
        return {"kind": "completed"} if ends else None

    async def _call(self, call: Call):
        id_ = f"c{next(_numbers)}"
        self.append("tool/call", callId=id_, name=call.name)
        self.flush()
        result = await self.host.run_tool(self, call)
        content = [{"type": "text", "text": result["text"]}]
        self.append("tool/result", meta=result.get("meta"), message={"toolCallId": id_, "content": content})
        return bool(result.get("endsTurn"))

    # Jobs

    def start_job(self, label, seconds):
        id_ = f"bash-{next(_numbers)}"
        self.jobs[id_] = (label, self.host.loop.call_later(seconds, self._finish_job, id_))
        self.append("job/registered", jobId=id_, label=label)

    def _finish_job(self, id_):
        del self.jobs[id_]
        self.append("job/settled", jobId=id_, cause="producer")
        self.send(message("The job has ended.", "tool-jobs"), "next-step" if self.running else "next-turn")

    def kill_jobs(self, cause):
        jobs, self.jobs = self.jobs, {}
        for id_, (_, timer) in jobs.items():
            timer.cancel()
            if cause:
                self.append("job/settled", jobId=id_, cause=cause)
        return [label for label, _ in jobs.values()]
