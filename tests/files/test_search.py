"""Finding a template by words, and an effort by closeness."""

import pytest

from dsh_subagent_templates.core.config.catalog import ROW, Entry
from dsh_subagent_templates.core.config.efforts import nearest_effort
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.config.search import search

DESCRIPTIONS = {
    **{f"service-{n}": f"Use for the code of service {n}. 负责服务的代码。" for n in range(300)},
    "javascript-expert": "Writes browser code.",
    "java-expert": "Writes server code.",
    "cpp-expert": "Modern C++ and its build systems.",
    "csharp-expert": "Modern C# and its build systems.",
    "go-expert": "Writes Go.",
    "senior-code-reviewer": "Reviews code, and is a good code reviewer.",
    "code-reviewer": "Finds faults in a change.",
    "security-auditor": "Looks for vulnerabilities in code.",
    "schema-keeper": "Plans database migrations.",
    "tester": "为Python代码编写单元测试。",
    "translator": "把文档翻译成英文。",
}
ENTRIES = [
    Entry(Template(id=id, name="翻译员" if id == "translator" else id, description=text, inherit_route=True), ROW)
    for id, text in DESCRIPTIONS.items()
]


def found(query):
    return [entry.template.id for entry in search(ENTRIES, query)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("java", "java-expert"),
        ("C++", "cpp-expert"),
        ("c#", "csharp-expert"),
        ("Code Reviewer", "code-reviewer"),
        ("audit my code for a vulnerability", "security-auditor"),
        ("migrating databases", "schema-keeper"),
        ("service 217", "service-217"),
        ("ＪＡＶＡ", "java-expert"),
        ("帮我给代码写测试", "tester"),
        ("python", "tester"),
        ("翻译", "translator"),
        ("译", "translator"),
    ],
)
def test_the_right_template_comes_first_among_hundreds(query, best):
    assert found(query)[0] == best


def test_only_matches_are_returned_and_a_blank_query_matches_all():
    assert found("go") == ["go-expert"]
    assert found("the translator") == ["translator"]
    assert found("cooking 烹饪") == found(".*[") == []
    assert found(" ") == list(DESCRIPTIONS)


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("medium", ["off", "low", "high", "max"], "high"),
        ("xhigh", ["off", "low", "high", "max"], "max"),
        ("minimal", ["off", "low", "high", "max"], "low"),
        ("none", ["low", "off"], "off"),
        ("ultra", ["low", "turbo"], "low"),
        ("Turbo", ["low", "turbo"], "turbo"),
        ("turbo", ["low"], None),
        ("high", [], None),
    ],
)
def test_an_effort_maps_to_the_nearest_on_offer(wanted, offered, expected):
    assert nearest_effort(wanted, offered) == expected
