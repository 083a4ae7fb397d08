"""A filter names an MCP tool as its server does, whatever DSH has renamed the tool to."""

import hashlib
import re
from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.core.children.scope import admits
from dsh_subagent_templates.core.config.models import ToolFilter

TOOLS = st.lists(st.sampled_from(["drop", ".", "_", "/", "删", "x" * 30]), min_size=1, max_size=6).map("".join)


def in_dsh(tool):
    joined = f"mcp__db__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", joined)
    digest = hashlib.sha256(b"db\0" + tool.encode()).hexdigest()[:12]
    return joined if plain == joined and len(joined) <= 64 else f"{plain[:51]}_{digest}"


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(TOOLS, TOOLS, st.integers(0, 90), st.integers(0, 90))
def test_deny_misses_no_tool_that_it_names_and_allow_gives_no_other(tool, other, start, length):
    name = f"mcp__db__{tool}"
    pattern = f"{name[:start]}*{name[start + length :]}"
    assert fnmatchcase(name, pattern)
    for entry in (name, pattern, re.sub(r"[./]", "_", name), in_dsh(tool)):
        assert not admits(ToolFilter(deny=[entry]), in_dsh(tool))
    assert admits(ToolFilter(allow=[name]), in_dsh(other)) == (other == tool)


def test_deny_leaves_the_other_tools():
    denying = ToolFilter(deny=["mcp__db__admin.drop", "mcp__ci__*", "*write"])
    assert all(admits(denying, name) for name in ("read", in_dsh("admin.list"), in_dsh("admin.drop2")))
