"""Directs the scripted model by cues, so that a test reads as what the agents do."""

import itertools
import threading

from dsh_subagent_templates.testing import Call, Reply
from tests.support import wait_until

CHILD_SOURCES = ("agent-message", "subagent-settled")
_numbers = itertools.count(1)


class Gate:
    """A reply that the model holds back until `open`, optionally after streaming `saying`."""

    def __init__(self, reply="done", saying=None):
        self.reply, self.saying = reply, saying
        self.reached, self.opened = threading.Event(), threading.Event()

    def open(self):
        self.opened.set()

    def wait(self):
        assert self.reached.wait(60), "no request reached this gate"
        return self

    def __call__(self, request):
        if self.saying:
            return Reply(self._stream())
        self.reached.set()
        self.opened.wait(200)
        return self.reply

    def _stream(self):
        yield self.saying
        self.reached.set()
        self.opened.wait(200)
        yield self.reply


class Stage:
    """A message that equals a cue starts its replies, one per request. Otherwise the model says "ok"."""

    def __init__(self, model):
        self.model = model
        self._cues, self._playing, self._gates = {}, {}, []
        model.script = self._script

    def cue(self, *replies, text=None):
        text = text or f"cue {next(_numbers)}."
        self._cues[text] = list(replies)
        self._gates += [reply for reply in replies if isinstance(reply, Gate)]
        return text

    def close(self):
        for gate in self._gates:
            gate.open()

    def requests(self, cue):
        """Those of the conversation that began with this cue, on any route."""
        return [request for request in self.model.requests if request.prompt == cue]

    def first_request(self, cue):
        return self.model.wait_for(lambda request: request.prompt == cue)

    def delegate(self, name, template, *replies, background=True):
        """A call whose child will give these replies."""
        prompt = self.cue(*replies)
        return Call("subagent", name=name, template=template, prompt=prompt, run_in_background=background)

    def session(self, host, **options):
        return Session(self, host, host.create_session(**options))

    def _script(self, request):
        conversation = request.session_id or request.prompt
        for message in request.new:
            if message.role == "user" and message.text in self._cues:
                self._playing[conversation] = self._cues.pop(message.text)
        replies = self._playing.get(conversation)
        reply = replies.pop(0) if replies else "ok"
        return reply(request) if callable(reply) else reply


class Session:
    def __init__(self, stage, host, id_):
        self.stage, self.host, self.id = stage, host, id_

    def say(self, *replies):
        """The user speaks, and the model gives these replies. Returns the cue."""
        cue = self.stage.cue(*replies)
        self.host.prompt(self.id, cue)
        return cue

    def next_request(self):
        cue = self.say("ok")
        return self.stage.model.wait_for(lambda request: cue in request.new_text)

    def begin(self, *calls, then="ok"):
        """Have the model make these calls in one step. Returns a function that waits for their results."""
        seen = []
        self.say(Reply(*calls), lambda request: seen.append(request) or (then(request) if callable(then) else then))
        self.stage.cue(then)  # so that a gate is opened when the test ends
        return lambda: self.host.wait_until(lambda: seen)[0].results

    def call(self, *calls, then="ok"):
        results = self.begin(*calls, then=then)()
        return results[0] if len(calls) == 1 else results

    def start(self, name, template, *replies, then="ok"):
        """Delegate in the background, and return the child once its session is on disk."""
        call = self.stage.delegate(name, template, *replies)
        result = self.call(call, then=then)
        assert "has started" in result, result
        return self.child(call)

    def message(self, name, *replies):
        return self.call(Call("message_subagent", name=name, message=self.stage.cue(*replies)))

    def child(self, call):
        prompt = call.arguments["prompt"]
        request = self.stage.model.wait_for(lambda request: prompt in request.new_text)
        holds = lambda id_: any(text_of(e["data"]) == prompt for e in self.host.log(id_, "user/message"))  # noqa: E731
        id_ = request.session_id or self.host.wait_until(lambda: next(filter(holds, self.host.session_ids()), None))
        child = Session(self.stage, self.host, id_)
        child.prompt, child.first_request = prompt, request
        return child

    def statuses(self):
        listed = self.call(Call("list_subagents")).splitlines()
        return {line.split('"')[1]: line.rsplit(": ", 1)[1] for line in listed if line.startswith("- ")}

    def wait_for_statuses(self, **wanted):
        wait_until(lambda: self.statuses() == wanted, explain=lambda: str(self.statuses()))

    def log(self, type=None):
        return self.host.log(self.id, type)

    def received(self, count=0):
        """The texts of messages from other agents in the durable log, once there are `count`."""

        def texts():
            messages = [event["data"] for event in self.log("user/message")]
            return [text_of(message) for message in messages if message["source"]["kind"] in CHILD_SOURCES]

        wait_until(lambda: len(texts()) >= count, explain=lambda: f"{texts()}\n{self.host.stderr[-3000:]}")
        return texts()

    def endings(self, count=1):
        return [event["data"]["reason"] for event in self.host.wait_for_turns(self.id, count)]

    def wait_until_idle(self):
        self.host.wait_until(lambda: 0 < len(self.log("turn/start")) == len(self.log("turn/end")))

    def command(self, line):
        return self.host.api("commands/execute", {"agentId": self.id, "line": line, "submittedAttachments": []})

    def open(self):
        self.host.open(self.id)

    def archive(self):
        self.host.api("workspace/archiveSession", {"request": {"sessionId": self.id, "stopActivity": True}})


def text_of(message):
    return "".join(block.get("text", "") for block in message["content"])


def template(id_, **keys):
    route = {} if {"provider", "pool"} & keys.keys() else {"inheritRoute": True}
    return {"id": id_, "name": id_.title(), "description": f"The {id_} template.", **route, **keys}
