"""What we rely on in DSH stays in one place."""

from pathlib import Path

import dsh_subagent_templates
from dsh_subagent_templates.core import dsh_tools


def test_one_file_of_the_bridge_uses_dshs_undocumented_parts():
    """tsc refuses those parts to any file that does not name their types."""
    scripts = Path(dsh_subagent_templates.__file__).parent.rglob("*.mjs")
    assert [it.name for it in scripts if "Dsh.Inside" in it.read_text(encoding="utf-8")] == ["internals.mjs"]


def test_a_tool_has_one_class():
    names = [*dsh_tools.FOR_CHILDREN, *dsh_tools.ESCAPES, *dsh_tools.NATIVE_DELEGATION, *dsh_tools.NATIVE_CONTROLS]
    assert sorted(names) == sorted(dsh_tools.CLASSIFIED)
