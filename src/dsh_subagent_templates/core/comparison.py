"""What the trials of several templates on the same tasks show, and how sure that is."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

_RISK = 0.05
_Z = statistics.NormalDist().inv_cdf(1 - _RISK / 2)


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One template's finished attempt at one task."""

    template: str
    task: str
    round: int
    name: str
    """Of its child, for `log`."""
    cause: str | None
    """Why it did not pass."""
    escalates: bool
    """It failed in a way that `escalate` hands over."""
    cost: float | None
    seconds: float

    @property
    def passed(self) -> bool:
        return self.cause is None


@dataclass(frozen=True)
class Score:
    id: str
    passed: int
    attempts: int
    interval: tuple[float, float]
    """In which its pass rate on such tasks lies, with 95% confidence."""
    cost: float | None
    """Of all those attempts."""
    seconds: float | None
    """The median."""

    @classmethod
    def of(cls, id_: str, trials: Sequence[Trial]) -> Self:
        median = round(statistics.median(it.seconds for it in trials), 1) if trials else None
        return cls(id_, sum(it.passed for it in trials), len(trials), pass_interval(trials), _cost(trials), median)

    @property
    def cost_per_pass(self) -> float | None:
        return round(self.cost / self.passed, 12) if self.passed and self.cost is not None else None


@dataclass(frozen=True)
class Difference:
    """Between the pass rates of two templates, on the attempts that both have finished."""

    better: str
    worse: str
    lead: int
    """How many more the better one passed."""
    p_value: float
    may_be_chance: bool


@dataclass(frozen=True)
class CheaperFirst:
    """What `first` would have done with `escalate: [then]`, beside what `then` did alone."""

    first: str
    then: str
    attempts: int
    passed: int
    cost: float | None
    passed_alone: int
    cost_alone: float | None


@dataclass(frozen=True)
class Findings:
    scores: tuple[Score, ...]
    differences: tuple[Difference, ...]
    cheaper_first: tuple[CheaperFirst, ...]

    @classmethod
    def of(cls, templates: Sequence[str], trials: Iterable[Trial]) -> Self:
        by_template: dict[str, dict[tuple[str, int], Trial]] = {id_: {} for id_ in templates}
        for trial in trials:
            by_template[trial.template][trial.task, trial.round] = trial
        matches = [_paired(one, other) for one, other in itertools.combinations(by_template.values(), 2)]
        return cls(
            tuple(Score.of(id_, [*own.values()]) for id_, own in by_template.items()),
            # Among many pairs, one would stand out by luck, so each gets only its share of the risk.
            tuple(_difference(pairs, _RISK / len(matches)) for pairs in matches if pairs),
            tuple(filter(None, map(_cheaper_first, matches))),
        )


def pass_interval(trials: Sequence[Trial]) -> tuple[float, float]:
    """Wilson's interval. Repeats of a task count only as far as they differ, since they are no new tasks."""
    if not trials:
        return 0, 1
    rate, size = sum(it.passed for it in trials) / len(trials), _effective_size(trials)
    shrink = 1 + _Z**2 / size
    middle = (rate + _Z**2 / (2 * size)) / shrink
    half = _Z * math.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2) / shrink
    return round(max(middle - half, 0), 4), round(min(middle + half, 1), 4)


def sign_flip_p(leads: Iterable[int]) -> float:
    """How often equal templates would end this far apart, if each task's lead were as likely to be the other's."""
    leads, odds = [lead for lead in leads if lead], {0: 1.0}
    for lead in leads:
        after = defaultdict[int, float](float)
        for total, chance in odds.items():
            after[total + lead] += chance / 2
            after[total - lead] += chance / 2
        odds = after
    seen = abs(sum(leads))
    return min(sum(chance for total, chance in odds.items() if abs(total) >= seen), 1)


def _effective_size(trials: Sequence[Trial]) -> float:
    """Between the number of tasks and the number of trials, by how much the tasks' own rates spread."""
    rate, excess = sum(it.passed for it in trials) / len(trials), defaultdict[str, float](float)
    for trial in trials:
        excess[trial.task] += trial.passed - rate
    if (tasks := len(excess)) == 1 or rate in (0, 1):
        return tasks
    variance = sum(it**2 for it in excess.values()) * tasks / (tasks - 1) / len(trials) ** 2
    # The spread of a few tasks is itself unsure, and often comes out too small.
    variance *= 1 + 2 / (tasks - 1)
    return max(tasks, rate * (1 - rate) / max(variance, rate * (1 - rate) / len(trials)))


_Pairs = list[tuple[Trial, Trial]]


def _paired(one: Mapping[tuple[str, int], Trial], other: Mapping[tuple[str, int], Trial]) -> _Pairs:
    return [(trial, other[key]) for key, trial in one.items() if key in other]


def _difference(pairs: _Pairs, risk: float) -> Difference:
    leads = Counter[str]()
    for one, other in pairs:
        leads[one.task] += one.passed - other.passed
    better, worse = pairs[0] if leads.total() >= 0 else pairs[0][::-1]
    p_value = sign_flip_p(leads.values())
    return Difference(better.template, worse.template, abs(leads.total()), p_value, p_value >= risk)


def _cheaper_first(pairs: _Pairs) -> CheaperFirst | None:
    """None if it is not known which is cheaper."""
    one, other = (_cost(pair[side] for pair in pairs) for side in (0, 1))
    if not pairs or one is None or other is None:
        return None
    pairs = pairs if one <= other else [(second, first) for first, second in pairs]
    cheap, dear = zip(*pairs, strict=True)
    handed_over = [second for first, second in pairs if first.escalates]
    return CheaperFirst(
        first=cheap[0].template,
        then=dear[0].template,
        attempts=len(pairs),
        passed=sum(it.passed for it in (*cheap, *handed_over)),
        cost=_cost((*cheap, *handed_over)),
        passed_alone=sum(it.passed for it in dear),
        cost_alone=_cost(dear),
    )


def _cost(trials: Iterable[Trial]) -> float | None:
    costs = [trial.cost for trial in trials]
    return None if None in costs else round(sum(filter(None, costs)), 12)
