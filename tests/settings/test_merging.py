"""Two edits of one configuration."""

from random import Random

import pytest

from dsh_subagent_templates.core.config.merging import merge


def listed(*ids, **changes):
    return {"templates": [{"id": id, "name": id, "description": id, **changes.get(id, {})} for id in ids]}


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
    ],
)
def test_a_clash_is_named_and_either_side_can_settle_it(base, mine, theirs, place):
    (clash,) = merge(base, mine, theirs)[1]
    assert clash.place == place
    assert merge(base, mine, theirs, {clash.name: "mine"}) == (mine, [])
    assert merge(base, mine, theirs, {clash.name: "theirs"}) == (theirs, [])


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
        assert not clashes and sorted(merged["templates"], key=str) == sorted(expected.values(), key=str)
