"""DSH and the bridge, with the interface of `tests.support.Dsh` as far as the contract needs it."""

import asyncio
import contextlib
import contextvars
import itertools
import json
import math

from dsh_subagent_templates.core.changes import CheckResult
from dsh_subagent_templates.core.errors import HostError
from dsh_subagent_templates.core.log.events import FIELDS
from dsh_subagent_templates.host.protocol import PROTOCOL

from .agent import Agent, Log, message
from .clock import EPOCH, VirtualLoop
from .sidecar import Died, Refused, Sidecar, new_database

ROUTE = {"provider": "deepseek-official", "model": "deepseek-flash"}
_UNSETTLING = ("agent/inbox/spliced", "turn/start", "turn/end", "session/end-seed")
_URGENT = ("turn/end", "job/settled")
_keys = itertools.count(1)


class SimulatedDsh:
    """`model` is an async function from an `Agent` to a reply. `jitter` gives the delay of one trip on the pipe."""

    def __init__(self, home, model, config, jitter=lambda: 0):
        self.home, self.model, self.config, self.jitter = home, model, config, jitter
        self.loop, self.database = VirtualLoop(), new_database()
        self.logs, self.agents, self.failures = {}, {}, []
        self.sidecar, self.epoch, self.locked, self.trap = None, None, False, None
        self.attended = True
        """Whether it has a session controller, as the web profile does."""
        self.deaths = {}
        """The two clocks at the end of each DSH process."""
        self.passes = lambda session: True
        """What a template's check finds."""
        self.result_of = lambda call: "Nothing."
        """What a tool of DSH's own returns."""
        self.checks = []
        """Each check that ran to its end: the session, the length of its log, and whether it passed."""
        self.kept = set()
        """The checkouts whose work was to be kept on a branch."""
        self.unloads = 0
        self.skew = 0
        """How far the wall clock has been set."""
        self._tasks, self._watched, self._hints, self._up = set(), set(), {}, None
        self._outside = contextvars.Context()
        self.loop.set_task_factory(self._new_task)
        self.loop.set_exception_handler(lambda _, context: self.failures.append(context))

    # Driving it

    def run(self, work):
        return self.loop.run_until_complete(work)

    def sleep(self, seconds):
        self.run(asyncio.sleep(seconds))

    def wait_until(self, condition, timeout=60):
        deadline = self.loop.time() + timeout
        while not (value := condition()):
            assert self.loop.time() < deadline, "still false"
            self.sleep(0.05)
        return value

    def wall(self):
        return EPOCH + self.loop.time() + self.skew

    def spawn(self, work):
        """A task of the host's own."""
        task = self.loop.create_task(work, context=self._outside.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _new_task(self, loop, work, context=None):
        task = asyncio.Task(work, loop=loop, context=context)
        if process := Sidecar.owning(contextvars.copy_context() if context is None else context):
            process.tasks.add(task)
            task.add_done_callback(process.tasks.discard)
            if process.dead:
                task.cancel()
        return task

    # Processes

    def start(self):
        self.epoch, self._up = f"epoch-{next(_keys)}", asyncio.Event()
        self.run(self.spawn(self._connect(0)))
        return self

    def kill(self, unflushed=0):
        """SIGKILL. Of what was not flushed, the first `unflushed` events had reached the disk."""
        for agent in self.agents.values():
            agent.kill_jobs(None)
            del agent.log.events[agent.log.flushed + unflushed :]
            agent.flush()
        self._exit()

    def stop(self):
        """SIGTERM, which empties the inboxes."""
        for agent in self.agents.values():
            agent.clear()
            agent.kill_jobs("teardown")
            agent.flush()
        self._exit()

    def _exit(self):
        self.deaths[self.epoch] = (self.wall(), self.loop.time())
        self.agents, self.epoch, self._hints = {}, None, {}
        self._watched.clear()
        if self.sidecar:
            self.sidecar.kill()
        self.sidecar = None
        for task in self._tasks:
            task.cancel()

    def kill_python(self, down_for=0.05):
        if self.sidecar:
            self.sidecar.kill()
            self.sidecar = None
            self._up.clear()
            self.spawn(self._connect(down_for))

    def spring(self, point):
        """A `trap` is a commit point and what to do there."""
        if sprung := self.trap is not None and self.trap[0] == point:
            (_, action), self.trap = self.trap, None
            action()
        return sprung

    def close(self):
        self._exit()
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.run(asyncio.wait(tasks))
        self.loop.close()
        self.database.close()

    async def _connect(self, delay):
        await asyncio.sleep(delay)
        sidecar = self.sidecar = Sidecar(self)
        with contextlib.suppress(Died):
            await sidecar.ask("initialize", {"protocol": PROTOCOL, "home": str(self.home), "epoch": self.epoch})
            verdict = await sidecar.ask("configure", {"config": self.config})
            assert verdict["usable"], verdict
            for id_ in list(self.agents):
                self.spawn(self._try("attach", {"id": id_, "resumed": True}))
            self._up.set()

    async def call(self, method, params):
        """Repeated until a Python process lives to answer it."""
        while True:
            await self._up.wait()
            await self._trip()
            with contextlib.suppress(Died):
                if self.sidecar and self._up.is_set():
                    return await self.sidecar.ask(method, params)

    async def _try(self, method, params, patience=None):
        with contextlib.suppress(Refused, TimeoutError):
            async with asyncio.timeout(patience):
                return await self.call(method, params)

    async def _trip(self):
        if delay := self.jitter():
            await asyncio.sleep(delay)

    # What a person does

    def create_session(self):
        id_ = f"session-{next(_keys)}"
        self.logs[id_] = Log(id_, ROUTE)
        self.run(self._load(id_, resumed=False))
        return id_

    def prompt(self, id_, text, mode="queue"):
        self.run(self.type(id_, text, mode))

    async def type(self, id_, text, mode="queue"):
        agent = self.agents.get(id_) or await self._load(id_, resumed=True)
        agent.send(message(text, "user"), "next-turn" if mode == "queue" else "next-step")

    def open(self, id_):
        self.run(self.reopen(id_))

    async def reopen(self, id_):
        if id_ not in self.agents:
            await self._load(id_, resumed=True)

    def cancel(self, id_):
        if agent := self.agents.get(id_):
            agent.cancel({"kind": "user"})

    def panel(self, **request):
        return self.run(self.click(**request))

    async def click(self, **request):
        return await self.call("panel.call", {"key": f"key-{next(_keys)}", "request": request})

    def session_ids(self):
        return list(self.logs)

    def log(self, id_, type=None):
        return [event for event in self.logs[id_].events if type in (None, event["type"])]

    async def _load(self, id_, resumed):
        log = self.logs[id_]
        agent = self.agents[id_] = Agent(self, log)
        if resumed:
            if len(log.of_type("turn/start")) > len(log.of_type("turn/end")):
                agent.append("turn/end", reason={"kind": "interrupted"})
            agent.append("session/end-seed")
        agent.scope = await self._try("attach", {"id": id_, "resumed": resumed}, 60) or agent.scope
        return agent

    # The bridge, as an agent meets it

    def hint(self, agent, type_):
        if agent.id in self._watched and self.agents.get(agent.id) is agent:
            if not self._hints:
                self.loop.call_later(self.jitter(), self._send_hints)
            self._hints[agent.id] = self._hints.get(agent.id, False) or type_ in _URGENT

    def _send_hints(self):
        hints, self._hints = self._hints, {}
        for id_, urgent in hints.items() if self.sidecar and self._up.is_set() else ():
            self.sidecar.notify("changed", {"id": id_, "urgent": urgent})

    async def before_step(self, agent, step):
        """The messages of this step, or None if it is refused."""
        is_child = agent.id.startswith("subagent-")
        outlook = {"id": agent.id, "route": ROUTE, "attended": self.attended}
        scope = await self._try("scope", outlook, 60 if is_child else 5)
        agent.scope = scope or agent.scope
        if agent.log.archived:
            return None
        gate = (agent.scope or {}).get("gate", "none")
        gate = "strict" if step > (agent.scope or {}).get("unaskedSteps", math.inf) else gate
        claimed = [{"id": each["id"], "kind": each["source"]["kind"]} for each in agent.taken]
        must = gate == "strict" or (is_child and step == 1 and all(each["kind"] != "user" for each in claimed))
        asked = {"id": agent.id, "number": step, "claimed": claimed, "route": ROUTE, "given": agent.given}
        admission = None
        ours = any("senderSessionId" in each["source"] for each in agent.taken)
        routine = scope and (ours or step > 1) and all(each["kind"] != "user" for each in claimed)
        small = sum(len(each["content"][0]["text"]) for each in agent.taken) < 600
        while gate != "none" and (must or scope) and not (gate == "light" and routine and small):
            admission = await self._try("admit", asked, None if must else 60)
            if admission is not None or not must:
                break
            await asyncio.sleep(0.5)
        admission = admission or {"cut": {}, "defer": [], "add": []}
        if "hold" in admission:
            agent.halt(admission["hold"])
            await asyncio.sleep(0)
        agent.put_back(admission["defer"])
        cut = {id_: {"content": [{"type": "text", "text": text}]} for id_, text in admission["cut"].items()}
        return [*({**each, **cut.get(each["id"], {})} for each in agent.taken), *admission["add"]]

    async def after_failure(self, agent, step, error, retry_after):
        """The error that ends the turn, or None if the request is made again."""
        if not (agent.scope or {}).get("failover"):
            return error
        failure = {"id": agent.id, "turn": len(agent.log.of_type("turn/start")), "step": step, "route": ROUTE, **error}
        failure |= {"retryAfterMs": retry_after and retry_after * 1000, "endless": False, "final": False}
        advice = await self._try("request-error", failure) or {}
        if "hold" in advice:
            agent.halt(advice["hold"])
            await asyncio.sleep(0)
        if "fail" in advice:
            return {"code": advice["code"], "message": advice["fail"]}
        return None if advice.get("retry") else error

    async def before_turn_ends(self, agent):
        if (agent.scope or {}).get("verify"):
            with contextlib.suppress(Refused):
                await self.call("verify", {"id": agent.id, "sandbox": "workspace-write"})

    async def check(self, child):
        """In place of the process, whose command is `sleep SECONDS`."""
        session, (_, seconds) = child.id, child.spec.template.verify
        await asyncio.sleep(float(seconds))
        self.checks.append((session, len(self.logs[session].events), passed := self.passes(session)))
        return CheckResult("passed") if passed else CheckResult("failed", "exited with status 1")

    async def run_tool(self, agent, call):
        if call.name == "bash":
            agent.start_job(call.arguments["command"], float(call.arguments["command"].removeprefix("sleep ")))
            return {"text": "Started."}
        tool = next((tool for tool in (agent.scope or {"tools": []})["tools"] if tool["name"] == call.name), None)
        if tool is None:
            return {"text": self.result_of(call)}
        agent.calls.append(key := f"key-{next(_keys)}")
        asked = {"key": key, "action": tool["action"], "arguments": json.dumps(call.arguments)}
        try:
            result = await self.call("tool", {**asked, "caller": self._caller({"id": agent.id})})
        except Refused as refusal:
            return {"text": f"Error: {refusal}"}
        agent.given += len(result["text"].encode())
        return result

    # The bridge, as Python meets it

    async def answer(self, method, params):
        await self._trip()
        group, _, name = method.partition(".")
        if group not in ("session", "route"):
            return HostError(f"{method} is not available.")
        result = getattr(self, f"_{name}")(params)
        result = await result if asyncio.iscoroutine(result) else result
        await self._trip()
        return result

    def _resolve(self, route):
        return route

    def _window(self, route):
        return 1_000_000

    def _caller(self, params):
        rights = {"sandbox": "workspace-write", "approval": "ask"}
        return {"id": params["id"], "root": "/", "cwd": "/", "rights": rights, "route": ROUTE, "attended": True}

    async def _create(self, wanted):
        if (id_ := wanted["id"]) in self.logs:
            return await self._open(wanted)
        self.logs[id_] = Log(id_, wanted["route"])
        await self._load(id_, resumed=False)
        return "open"

    async def _open(self, params):
        log = self.logs.get(params["id"])
        if log is None or log.archived:
            return "archived" if log else "missing"
        await self.reopen(log.id)
        return "open"

    def _ended(self, params):
        return {id_: id_ not in self.logs or self.logs[id_].archived for id_ in params["ids"]}

    def _read(self, params):
        if (agent := self.agents.get(params["id"])) is None:
            return None
        self._watched.add(agent.id)
        events = [] if params["after"] is None else agent.log.events[params["after"] :]
        agent.flush()
        inbox = {target: [each["id"] for each in waiting] for target, waiting in agent.inbox.items()}
        turn = itertools.takewhile(lambda event: event["type"] != "turn/end", reversed(agent.log.events))
        requests = [event["data"]["usage"] for event in turn if event["type"] == "assistant/message"]
        return {
            "events": [event for event in events if event["type"] in FIELDS],
            "next": len(agent.log.events),
            "running": agent.running,
            "archived": agent.log.archived,
            "calls": list(agent.calls),
            **({"inbox": inbox, "route": agent.log.route, "requests": requests} if params["after"] is None else {}),
            "jobs": len(agent.jobs),
            "quiet": self.loop.time() - agent.stirred + 1e-6,
        }

    def _peek(self, params):
        return [event for event in self.logs[params["id"]].events if event["type"] in params["fields"]]

    def _send(self, params):
        agent = self.agents.get(params["id"])
        if agent is None or agent.log.archived:
            return False
        if any(event["type"] in _UNSETTLING for event in agent.log.events[params["after"] :]):
            return False
        self._watched.add(agent.id)
        for each in params["messages"]:
            agent.remove(each["id"])
        *earlier, last = params["messages"]
        agent.splice("next-step", len(agent.inbox["next-step"]), 0, earlier)
        agent.send(last, "next-step")
        return True

    async def _stop(self, params):
        if (agent := self.agents.get(params["id"])) is None:
            return []
        if params["turn"]:
            agent.halt(params["reason"])
        killed = agent.kill_jobs("kill")
        if params["turn"] and agent.task:
            await asyncio.wait([agent.task])
            await asyncio.sleep(0)
        return killed

    def _unload(self, params):
        agent = self.agents.get(params["id"])
        if agent is None or agent.running or agent.jobs or any(agent.inbox.values()):
            return False
        if any(event["type"] == "turn/end" for event in agent.log.events[params["after"] :]):
            return False
        self.unloads += 1
        self._watched.discard(agent.id)
        self._dispose(agent)
        return True

    def _dispose(self, agent):
        agent.flush()
        if self.agents.pop(agent.id, None) and self.sidecar and self._up.is_set():
            self.sidecar.notify("detach", {"id": agent.id})

    async def _close(self, params):
        if log := self.logs.get(params["id"]):
            log.archived = True
        if agent := self.agents.get(params["id"]):
            agent.clear()
            await self._stop({"id": agent.id, "reason": None, "turn": True})
            self._dispose(agent)
