"""Reads a provider's error: is its quota spent, and until when?

Nothing depends on getting this right. It only saves a child from retries that cannot succeed.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

BRIEF_SECONDS = 120
"""A limit that ends sooner is worth waiting for."""

_READ_CHARS = 4000
_CHINA = timezone(timedelta(hours=8))

# Only DeepSeek's route gives a status. The others begin with `402: ` or `NAME API error (402): `.
_STATUS = re.compile(r"\s*(?:[^\n(:{]{0,80}\()?([45]\d\d)\b")
_SPENT = re.compile(
    r"insufficient[ _-]?(balance|quota|credits?|funds)|(out of|no|not enough) (credits?|quota|balance)"
    r"|(quota|credits?|balance|(usage|spend\w*|key) limits?)\W+(\w+\W+){0,4}?"
    r"(exceeded|exhausted|spent|depleted|reached|used up|too low)"
    r"|(exceeded|exhausted|reached|hit|crossed)\W+(\w+\W+){0,4}?(quota|usage (limit|threshold)|spend\w* limit)"
    r"|arrearage|account is in good standing"
    r"|余额不足|额度不足|配额不足|(额度|配额|余额)已?(用尽|耗尽|用完)|欠费|使用上限",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)
"""OpenAI answers 429 to a request that is larger than the limit per minute, and no wait makes that one fit."""
_SHORT_WINDOW = re.compile(r"per[ _-]?(second|minute|min\b)|\b[RT]PM\b|e\.g\. check quota|每分钟|每秒", re.IGNORECASE)
_LONG_WINDOW = re.compile(r"per[ _-]?(day|week|month)|\b(daily|weekly|monthly|[RT]PD)\b|每[日天周月]", re.IGNORECASE)

_AGAIN = r"(?:retry|try again|resets?|regain access)"
_UNITS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_AMOUNT = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNITS)})s?(?![a-z])[ ,]*", re.IGNORECASE | re.ASCII)
_DELAY = re.compile(rf"{_AGAIN} (?:in|after) ((?:{_AMOUNT.pattern})+)", re.IGNORECASE)
_DATE = re.compile(
    rf"(?:{_AGAIN} (?:on|at|after)|(?P<chinese>将[在于])) ?(?P<day>\d{{4}}-\d\d-\d\d)"
    r"(?:(?: at |[T ])(?P<time>\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(?:UTC)?(?P<offset>[+-]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"x-ratelimit-reset\W+(\d{10})(?:\d{3})?\b", re.IGNORECASE)


@dataclass(frozen=True)
class Refusal:
    kind: Literal["spent", "rate-limit", "other"]
    resets_at: float | None = None
    """When to ask again, if the provider said."""
    status: int | None = field(default=None, compare=False)


def read_refusal(code: str | None, status: int | None, message: str, retry_after: float | None, now: float) -> Refusal:
    """`code` is DSH's own guess, and `retry_after` the seconds of that header."""
    message = message[:_READ_CHARS]
    if status is None and (leading := _STATUS.match(message)):
        status = int(leading[1])
    resets_at = now + retry_after if retry_after else _reset_time(message, now)
    spent = Refusal("spent", resets_at, status)
    if status == 402:
        return spent
    limited = status == 429 or code == "QUOTA" or (status is None and code == "RATE_LIMIT")
    refused = limited or status in (400, 401, 403) or (status is None and code == "AUTH")
    says_spent = code == "QUOTA" or (refused and bool(_SPENT.search(message)))
    if code == "CONTEXT_WINDOW_EXCEEDED" or _TOO_LARGE.search(message) or not (limited or says_spent):
        return Refusal("other", now + retry_after if retry_after else None, status)
    if resets_at and resets_at - now > BRIEF_SECONDS:
        return spent
    if _SHORT_WINDOW.search(message):
        return Refusal("rate-limit", resets_at, status)
    if _LONG_WINDOW.search(message) or (says_spent and not resets_at):
        return spent
    return Refusal("rate-limit", resets_at, status)


def _reset_time(message: str, now: float) -> float | None:
    if delay := _DELAY.search(message):
        return now + sum(float(amount) * _UNITS[unit.lower()] for amount, unit in _AMOUNT.findall(delay[1]))
    epoch = _EPOCH.search(message)
    moment = float(epoch[1]) if epoch else _date(message)
    return moment if moment and moment > now else None


def _date(message: str) -> float | None:
    if not (found := _DATE.search(message)):
        return None
    try:
        moment = datetime.fromisoformat(f"{found['day']}T{found['time'] or '00:00'}{found['offset'] or ''}")
    except ValueError:
        return None
    # Chinese providers give their own time, and name no zone.
    return moment.replace(tzinfo=moment.tzinfo or (_CHINA if found["chinese"] else UTC)).timestamp()
