"""All that a release offered is still there. `record.py` adds a release."""

import pytest

from tests.released import declared, observed
from tests.released.facts import RELEASES, breaks, recorded

PARTS = {"python": declared.python_facts, "command": declared.command_facts, "config": declared.config_facts}


def broken(part, now):
    assert RELEASES
    return [f"{release.name}: {it}" for release in RELEASES for it in breaks(recorded(release, part), now)]


@pytest.mark.parametrize("part", PARTS)
def test_names_flags_and_keys_still_work(part):
    assert not (found := broken(part, PARTS[part]())), "\n".join(found)


@pytest.mark.slow
def test_tools_panel_requests_and_json_output_still_work(dsh, stage, command, browser):
    now = observed.observed_facts(dsh(config=observed.CONFIG), stage, command, browser)
    assert not (found := broken("observed", now)), "\n".join(found)


@pytest.mark.parametrize(
    ("source", "compatible"),
    [
        ("def f(a, b=1, c=2, *, k=None, new=3): ...", True),
        ("def f(a=0, b=1, k=None): ...", True),
        ("def f(a, *, k=None): ...", False),
        ("def f(a, c=2, b=1, *, k=None): ...", False),
        ("def f(a, *, b=1, k=None): ...", False),
        ("def f(a, /, b=1, *, k=None): ...", False),
        ("def f(a, b=2, *, k=None): ...", False),
        ("def f(a, b=1, *, k=None, new): ...", False),
        ("async def f(a, b=1, *, k=None): ...", False),
        ("f = None", False),
    ],
)
def test_the_check_tells_an_addition_from_a_break_in_a_signature(source, compatible):
    def facts(source):
        exec(source, names := {})
        return dict(declared.item_facts("f", names["f"], {}))

    assert (not breaks(facts("def f(a, b=1, *, k=None): ..."), facts(source))) == compatible


@pytest.mark.parametrize(
    ("change", "required", "compatible"),
    [
        ({"new": {"type": "string"}}, [], True),
        ({"n": {"type": "integer", "minimum": 0, "default": 4}, "mode": {"enum": ["a", "b", "c"]}}, [], True),
        ({"new": {"type": "string"}}, ["new"], False),
        ({"mode": None}, [], False),
        ({"mode": {"enum": ["a"]}}, [], False),
        ({"n": {"type": "string", "default": 4}}, [], False),
        ({"n": {"type": "integer", "minimum": 2, "default": 4}}, [], False),
        ({"n": {"type": "integer", "minimum": 1, "maximum": 9, "default": 4}}, [], False),
        ({"n": {"type": "integer", "minimum": 1, "default": 5}}, [], False),
    ],
)
def test_the_check_tells_an_addition_from_a_break_in_a_schema(change, required, compatible):
    def facts(properties, required):
        schema = {"type": "object", "properties": {k: v for k, v in properties.items() if v}, "required": required}
        return dict(declared.schema_facts("s", schema, {}))

    before = {"n": {"type": "integer", "minimum": 1, "default": 4}, "mode": {"enum": ["a", "b"]}}
    assert (not breaks(facts(before, []), facts(before | change, required))) == compatible
