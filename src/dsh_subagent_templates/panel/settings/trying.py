"""Gives a saved template one small task, as the child of a parent that is only a mailbox."""

from dataclasses import replace
from pathlib import Path

from ...core.children import checks
from ...core.children.child import Caller, Rights
from ...core.children.usage import money
from ...core.errors import CallError, HostError
from ...core.life.causes import Cause
from ...core.life.reports import Outcome, Report
from ...core.wording import cause_text
from ...service.facade import Order, Service
from .wire import Trial, TryTemplate

_SECONDS = 120
_TEXT_CHARS = 4000


async def try_template(service: Service, request: TryTemplate, key: str) -> Trial:
    root = request.project or str(Path.cwd())
    rights = Rights(sandbox="read-only", approval="never")
    caller = Caller(id=f"trial-{key}", root=root, cwd=root, rights=rights, route=request.route)
    try:
        report = await _run(service, caller, request, key)
    except (CallError, HostError) as error:
        refusal = Cause.said("start", str(error).replace("UNSUPPORTED_CAPABILITY: ", ""))
        report = Report(outcome="failed", cause=refusal, cost=0)
    return Trial(
        completed=report.outcome == "completed",
        text=report.text[:_TEXT_CHARS],
        cause="" if report.outcome == "completed" else cause_text(report.cause) or report.outcome,
        route=report.route or "",
        tokens=report.usage.total,
        cost=None if report.cost is None else money(report.cost),
        seconds=report.seconds,
    )


async def _run(service: Service, caller: Caller, request: TryTemplate, key: str) -> Report:
    entry = checks.find_template(await service.settings.catalog(caller.root), request.template)
    # A read-only child changes nothing, so its check would only say how the project stands.
    # A trial is of this template, so no other takes over.
    entry = replace(entry, template=entry.template.model_copy(update=dict.fromkeys(("verify", "setup", "escalate"))))
    name = f"Trial of {entry.template.id}"[:80]
    outcome: Outcome = "failed"
    await service.runs.open_mailbox(caller, request.task)
    try:
        child = await service.children.start(
            Order(caller=caller, name=name, template=entry, prompt=request.task, key=key)
        )
        while True:
            waited = await service.mail.wait(caller.id, [child], seconds=_SECONDS)
            await service.mail.acknowledge(waited.messages)
            if not (waited.busy and waited.messages):  # otherwise the child asked a question, and goes on
                break
        if not (report := service.views.last_answer(child)):
            raise CallError(f"It gave no answer within {_SECONDS} seconds, and was stopped.")
        outcome = report.outcome
        return report
    finally:
        await service.runs.end(caller.id, outcome)
        await service.children.delete(caller.id, [name], key=key)
