"""The figures of `compare`, against known values and against simulated templates whose truth is known."""

import itertools
from random import Random

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.api.comparison.comparison import ComparisonResult
from dsh_subagent_templates.api.totals import Totals
from dsh_subagent_templates.cli.render.comparison import say_comparison
from dsh_subagent_templates.core.children.escalation import successors
from dsh_subagent_templates.core.comparison import CheaperFirst, Findings, Trial, pass_interval, sign_flip_p
from dsh_subagent_templates.core.config.catalog import Catalog, row_entries
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.life.causes import Cause
from dsh_subagent_templates.core.life.reports import Attempt, Report
from dsh_subagent_templates.core.wording.escalation_wording import footer
from tests.core.test_manual import blocks

_CAUSES = {"+": None, "-": "check", "g": "gave-up", "e": "edited"}


def trials(template, *rounds, cost=1, seconds=1):
    """Each round has a character for each task."""
    return [
        Trial(
            template=template,
            task=str(task),
            round=number,
            name="",
            cost=cost,
            seconds=seconds,
            cause=_CAUSES[mark],
            escalates=mark in "-g",
        )
        for number, marks in enumerate(rounds)
        for task, mark in enumerate(marks)
    ]


def test_the_interval_is_wilsons_and_mere_repeats_do_not_narrow_it():
    assert pass_interval(trials("a", "+" * 8 + "--")) == (0.4902, 0.9433)
    assert pass_interval(trials("a", *["+" * 8 + "--"] * 5)) == (0.4902, 0.9433)
    assert pass_interval(trials("a", "-" * 10)) == (0, 0.2775)
    low, high = pass_interval(trials("a", "+-" * 5, "-+" * 5))
    assert high - low < 0.45 < 0.7634 - 0.2366


def test_the_p_value_is_that_of_all_flips_of_the_signs():
    random = Random(0)
    for _ in range(30):
        leads = [random.randint(-3, 3) for _ in range(random.randint(0, 7))]
        sums = [abs(sum(flipped)) for flipped in itertools.product(*((lead, -lead) for lead in leads))]
        assert sign_flip_p(leads) == pytest.approx(sum(it >= abs(sum(leads)) for it in sums) / len(sums))


@pytest.mark.parametrize(("tasks", "rounds"), [(4, 5), (12, 3)])
def test_equal_templates_are_seldom_told_apart_and_the_interval_holds(tasks, rounds):
    random, covered, told_apart = Random(1), 0, 0
    for _ in range(300):
        odds = {id_: [random.betavariate(0.7, 0.3) for _ in range(tasks)] for id_ in "abc"}
        drawn = {id_: ["".join("-+"[random.random() < it] for it in odds[id_]) for _ in range(rounds)] for id_ in odds}
        found = Findings.of("abc", [trial for id_, marks in drawn.items() for trial in trials(id_, *marks)])
        covered += found.scores[0].interval[0] <= 0.7 <= found.scores[0].interval[1]
        told_apart += not all(it.may_be_chance for it in found.differences)
    assert covered >= 0.93 * 300 and told_apart <= 0.05 * 300


def test_only_what_would_escalate_is_paid_for_twice():
    found = Findings.of(["dear", "cheap"], [*trials("dear", "+++-+", cost=10), *trials("cheap", "+-e-")])

    assert found.cheaper_first == (CheaperFirst("cheap", "dear", 4, 2, 24, 3, 40),)
    assert not Findings.of("ab", [*trials("a", "+", cost=None), *trials("b", "+")]).cheaper_first


def test_the_guide_shows_what_is_printed(capsys):
    [config], (line, table) = blocks("docs/escalation.md", "yaml"), blocks("docs/escalation.md", "text")
    entries = {it.template.id: it for it in row_entries(parse_config(YAML(typ="safe").load(config)[0]["config"]))}
    assert successors(entries["cheap"], Catalog(entries)) == [entries["dear"]]

    failed = Attempt(template="cheap", outcome="failed", cause=Cause("check"), cost=0.02, session="")
    attempts = failed, Attempt(template="dear", outcome="completed", cost=0.29, session="")
    assert footer(Report(outcome="completed", cost=0.31, attempts=attempts)) == [line.strip()]

    done = trials("cheap", "+++++++--g", "++++++-+--", cost=0.02, seconds=48)
    done += trials("dear", "+++++++++-", "++++++++++", cost=0.21, seconds=95)
    facts = {"run_id": "r", "commit": "c", "pending": 0, "halt": None}
    result = ComparisonResult(findings=Findings.of(["cheap", "dear"], done), trials=tuple(done), **facts)
    say_comparison(result, Totals(), None, as_json=False)
    assert capsys.readouterr().out == table
