"""What `status` reports."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

from ...core import wording
from ...core.children.pools import Quota
from ...core.children.usage import Spend
from ...core.config.models import Config, Route
from ...core.errors import ConfigError
from ...core.messages.message import Message, State
from ...core.wording.causes import reason_text
from ...profile.layout import Profile
from ...profile.patches import read_row
from ...service.views import ChildView, Views, open_views
from ..render.output import warn
from .tree import Json, outcome_of, wait_json

_RECENT_SECONDS = 24 * 3600
_AT_WORK, _TROUBLES, _MESSAGES = 20, 5, 5
"""How many of each the short form has."""


def status_report(profile: Profile, *, short: bool) -> Json:
    return asyncio.run(_report(profile, _config(profile), short))


async def _report(profile: Profile, config: Config, short: bool) -> Json:
    async with open_views(profile.home) as views:
        if views is None:
            counts = dict.fromkeys(("runs", "children", "atWork", "messages", "unmerged"), 0)
            totals = {**counts, "estimated": False, **_spent(Spend())}
            return {"parents": [], "messages": [], "templates": [], "pools": _pools(config, None), "totals": totals}
        history, recent = views.history, time.time() - _RECENT_SECONDS
        at_work, orphans = history.active()
        if short:
            shown = [*_overviews(views, at_work[:_AT_WORK]), *_troubles(views, orphans, set(at_work), recent)]
            messages, unseen = history.latest_unseen(recent, _MESSAGES)
        else:
            shown = [views.overview(child) for child in views.everyone() if not child.deleted]
            unseen = len(messages := views.unseen())
        templates = [{"id": id_, "children": n, **_spent(used)} for id_, (n, used) in history.by_template().items()]
        return {
            "parents": _parents(views, shown),
            "messages": [_message(views, message) for message in messages],
            "templates": templates,
            "pools": _pools(config, views),
            "totals": {
                "runs": history.count(),
                "children": sum(template["children"] for template in templates),
                "atWork": len(at_work),
                "messages": unseen,
                "unmerged": history.unmerged(),
                **_spent(overall := history.overall()),
                "estimated": overall.estimated > 0,
            },
        }


def _config(profile: Profile) -> Config:
    try:
        return read_row(profile).parse()
    except ConfigError:
        warn("warning: pools are not shown, because the configuration is wrong. Run `dsh-subagents check`.")
        return Config()


def _overviews(views: Views, ids: Iterable[str]) -> list[ChildView]:
    return [views.overview(child) for child in map(views.child, ids) if child and not child.deleted]


def _troubles(views: Views, orphans: list[str], at_work: set[str], since: float) -> list[ChildView]:
    """The latest children that went wrong or died, and have not been set to work again."""
    ids = {*views.history.troubled(_TROUBLES * 4), *orphans[-_TROUBLES * 4 :]} - at_work
    found = [view for view in _overviews(views, ids) if view.died or view.status != "queued"]
    return sorted((view for view in found if _active_at(view) >= since), key=_active_at)[-_TROUBLES:]


def _active_at(view: ChildView) -> float:
    return view.active_at or view.child.created_at


def _spent(spend: Spend) -> Json:
    return {"usage": spend.tokens.dump(), "cost": spend.cost}


def _parents(views: Views, shown: list[ChildView]) -> list[Json]:
    families = defaultdict(list)
    for view in shown:
        families[view.child.parent].append(view)
    return [_parent(views, family) for family in families.values()]


def _parent(views: Views, family: list[ChildView]) -> Json:
    first = family[0].child
    path = [child.name for child in map(views.child, first.ancestors[1:]) if child]
    return {
        "sessionId": first.parent,
        "name": path[-1] if path else None,
        "path": path,
        "run": first.top,
        "workspace": first.spec.parents_folder,
        "children": list(map(_child, family)),
    }


def _child(view: ChildView) -> Json:
    child, last = view.child, view.last
    return {
        "name": child.name,
        "sessionId": child.id,
        "template": child.spec.template.id,
        "status": view.status,
        "outcome": outcome_of(view),
        "waitingFor": view.waiting_for,
        "wait": wait_json(view.wait),
        "stalled": view.stalled,
        "busyBelow": view.busy_below,
        "jobs": view.jobs,
        "route": view.route,
        **_spent(view.own),
        "totalUsage": view.total.tokens.dump(),
        "totalCost": view.total.cost,
        "estimated": view.total.estimated > 0,
        "seconds": round(view.seconds, 1),
        "createdAt": child.created_at,
        "activeAt": _active_at(view),
        "activity": view.activity,
        "last": last
        and {
            "outcome": last.outcome,
            "text": last.text,
            "cause": wording.cause_text(last.cause) or None,
            "causeCode": last.code,
        },
    }


def _message(views: Views, message: Message) -> Json:
    reason = views.why_unseen(message)
    return {
        "state": "dropped" if message.state is State.DROPPED else "waiting",
        "kind": message.kind,
        "child": message.name,
        "sender": message.sender,
        "recipient": message.recipient,
        "reason": reason_text(reason, message.failures),
        "reasonCode": reason.code,
        "text": message.body if isinstance(message.body, str) else message.body.text,
    }


def _pools(config: Config, views: Views | None) -> list[Json]:
    return [
        {
            "name": name,
            "routes": [_route(r, views, config.exhausted_cooldown_ms) for r in pool.routes],
        }
        for name, pool in config.pools.items()
    ]


def _route(route: Route, views: Views | None, cooldown_ms: int) -> Json:
    quota = views.quota(route.provider) if views else Quota()
    now = time.time()
    return {
        "provider": route.provider,
        "model": route.model,
        "remaining": quota.balance and quota.balance.remaining,
        "capacity": quota.balance and quota.balance.capacity,
        "exhaustedUntil": quota.barred_until(now, cooldown_ms),
        "skippedBecause": quota.why_skipped(now, cooldown_ms),
        "warning": quota.warning,
    }
