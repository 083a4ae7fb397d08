"""Two edits of one configuration."""

from random import Random

import pytest

from dsh_subagent_templates.core.config.catalog import starter_entries
from dsh_subagent_templates.core.config.merging import ORDER, merge
from dsh_subagent_templates.core.config.models import Config


def listed(*ids, **changes):
    return {"templates": [{"id": id, "name": id, "description": id, **changes.get(id, {})} for id in ids]}


def explorer(**changes):
    changed = {**starter_entries(Config())[0].template.dump(), **changes}
    return {"starters": True, "templates": [{key: value for key, value in changed.items() if value is not None}]}


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        ({}, {"maxDepth": 2}, {"whenFull": "refuse"}, {"maxDepth": 2, "whenFull": "refuse"}),
        ({"pools": {"a": 1}}, {}, {"pools": {"a": 1, "b": 2}}, {"pools": {"b": 2}}),
        ({}, listed("a"), listed("b"), listed("a", "b")),
        (listed("a", "b"), listed("b", "a"), listed("a", "c", "b"), listed("b", "a", "c")),
        (listed("a", "b"), listed("b"), listed("a", "b", "c"), listed("b", "c")),
        (listed("a"), listed("a", a={"id": "z"}), listed("a", a={"x": 1}), listed("a", a={"id": "z", "x": 1})),
        (
            listed("a"),
            listed("a", a={"budget": {"steps": 1}}),
            listed("a", a={"budget": {"cost": 2}}),
            listed("a", a={"budget": {"steps": 1, "cost": 2}}),
        ),
        (
            {},
            listed("new", new={"name": "Poet"}),
            listed("new", new={"x": 1}),
            {
                "templates": [
                    *listed("new", new={"name": "Poet"})["templates"],
                    *listed("new", new={"x": 1})["templates"],
                ]
            },
        ),
        ({}, explorer(x=1), explorer(toolFilter=None, name="Scout"), explorer(x=1, toolFilter=None, name="Scout")),
        ({}, {"starters": True, **listed("a")}, {"starters": False}, {"starters": False, **listed("a")}),
    ],
)
def test_edits_of_different_things_are_joined(base, mine, theirs, merged):
    assert merge(base, mine, theirs) == (merged, [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "place"),
    [
        ({}, {"maxDepth": 1}, {"maxDepth": True}, ("maxDepth",)),
        (listed("a", "b"), listed("b"), listed("a", "b", a={"x": 1}), ("templates", "a")),
        (listed("a"), listed("a", a={"x": [1]}), listed("a", a={"x": [2]}), ("templates", "a", "x")),
        ({"pools": {"a": {"x": 1}}}, {"pools": {"a": {"x": 2}}}, {}, ("pools", "a")),
        ({}, {"mcpServers": {"new": {"url": "a"}}}, {"mcpServers": {"new": {"command": ["b"]}}}, ("mcpServers", "new")),
        (listed("a", "b", "c"), listed("b", "a", "c"), listed("a", "c", "b"), ORDER),
    ],
)
def test_a_clash_is_named_and_either_side_can_settle_it(base, mine, theirs, place):
    (clash,) = merge(base, mine, theirs)[1]
    assert clash.place == place
    assert merge(base, mine, theirs, {clash.name: "mine"}) == (mine, [])
    assert merge(base, mine, theirs, {clash.name: "theirs"}) == (theirs, [])


def test_an_answer_does_not_count_for_a_value_that_came_after_the_question():
    (clash,) = merge({}, {"maxDepth": 2}, {"maxDepth": 3})[1]
    assert merge({}, {"maxDepth": 2}, {"maxDepth": 4}, {clash.name: "mine"})[1]
    assert merge({}, {"maxDepth": 4}, {"maxDepth": 3}, {clash.name: "theirs"})[1]


def test_an_edit_of_a_removed_template_does_not_land_on_a_similar_new_one():
    alike = {"inheritRoute": True, "sandbox": "read-only", "preset": "ptc", "maxTokens": 9}
    _, (clash,) = merge(listed("a", a=alike), listed("b", b=alike), listed("a", a={**alike, "persona": "A."}))
    assert (clash.place, clash.mine) == (("templates", "a"), None)


def test_no_edit_of_another_template_is_lost():
    random = Random(1)
    for _ in range(200):
        ids = list("abcdef")
        base, expected, sides = listed(*ids), {}, []
        random.shuffle(ids)
        for side, own in (("m", ids[:3]), ("t", ids[3:])):
            now = [id for id in sorted(ids) if id != own[0]]
            now.insert(random.randrange(5), f"{side}-new")
            if random.random() < 0.3:
                random.shuffle(now)
            sides.append(listed(*now, **{own[1]: {"persona": side}}))
            expected |= {it["id"]: it for it in sides[-1]["templates"] if it["id"] in (*own, f"{side}-new")}
        merged, clashes = merge(base, *sides)
        assert all(clash.place == ORDER for clash in clashes)
        assert sorted(merged["templates"], key=str) == sorted(expected.values(), key=str)
