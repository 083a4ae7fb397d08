"""Markdown as people really save and type it, and as no one should."""

import re
import tracemalloc

import pytest

from tests.files.samples import Read, claude, codex, markdown, own

CLEAN = claude("tools: Read, Grep\nmodel: sonnet", name="校对员")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        "\n\n" + CLEAN.rstrip(),
        CLEAN.replace(": ", ":\xa0"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("Read, Grep", "[Read, 'Grep']  # only these"),
        CLEAN.replace("Read, Grep", "\n  - Read\n  - Grep"),
        CLEAN.replace("Read, Grep", "read grep,"),
        CLEAN.replace("Read, Grep", "Read，Grep"),
        CLEAN.replace("sonnet", "Sonnet"),
    ],
)
def test_the_way_a_file_is_saved_makes_no_difference(content):
    assert Read("claude-code", content).template == {
        "id": "agent-27affee8",
        "name": "校对员",
        "description": "Helps.",
        "provider": "a",
        "model": "x",
        "persona": "Do it.",
        "toolFilter": {"allow": ["read", "read_image", "grep"]},
    }


@pytest.mark.parametrize(
    "description",
    [
        "Audits queries. Use when: a table grows.",
        "Triggers on:",
        "[beta] Audits queries",
        "`audit` runs it: see #4",
        "@mention it",
        "*Always* use it",
        "Audits. Examples:\n\n<example>\nContext: slow page\nuser: 'Why?'\nnote: ask first\n</example>",
        'Audits.\nuser: "Why is it slow?"\nassistant: "I will ask."',
        "Audits. See:\nhttps://example.com/audit",
    ],
)
def test_a_description_in_plain_prose_is_kept_whole_and_so_are_the_keys_after_it(description):
    read = Read("claude-code", markdown(f"name: a\ndescription: {description}\ntools: Read\nmodel: opus"))
    assert read.template["description"] == description
    assert read.template["toolFilter"] == {"allow": ["read", "read_image"]}
    assert read.said("warning").startswith(f"helper.md:{5 + description.count(chr(10))}: model:")


@pytest.mark.parametrize("description", ["Helps.", "Use when: stuck.", "|\n  Helps."])
@pytest.mark.parametrize(
    "line",
    [
        "  tools: Read",
        "\ttools: Read",
        "tools:Read",
        "tools：Read",
        "tools = Read",
        "tools Read",
        "Tools: Read",
        "tool: Read",
        "tols: Read",
        "allowed-tools: Read",
        "tools: [Read",
        "tools: “Read”",
        "tools:",
        "tools: ''",
        "tools: {Read: true}",
        "tools: Read\ntools: Bash",
        "<<: {tools: Read}",
        "---\ntools: Read",
        "...\ntools: Read",
    ],
)
def test_a_mistyped_restriction_is_refused_and_never_means_all_tools(description, line):
    assert Read("claude-code", markdown(f"name: a\ndescription: {description}\n{line}")).refusal


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (own("toolFilter:\n\tdeny: [write]"), "helper.md:5: .*spaces, not tabs"),
        (own("sandbox：read-only\npreset: ptc"), "helper.md:4: .*full-width colon"),
        (own("sandbox:read-only\npreset: ptc"), "helper.md:4: .*space after the colon"),
        (own("name: 审查\npreset: \x1b[1m"), "helper.md:5: .*control character"),
        (own(description="Helps.\0"), "helper.md:2: .*control character"),
        (own("preset: ptc\npreset: minimal"), "helper.md:5: `preset` is also on line 4"),
        (own("preset: !!python/name:os.getcwd"), "helper.md:4: the tag .* is not supported"),
        (own("maxTokens: 64.000"), "helper.md:4: maxTokens: must be a whole number"),
        (own("budget: {tokens: 200.000}"), "helper.md:4: budget.tokens: must be a whole number"),
        ("---\ndescription: Helps.\n\nDo it.", "helper.md:1: the front matter never ends"),
        (markdown("- a\n- b"), "must be `key: value` lines"),
        (own().encode("utf-16"), "save it as UTF-8"),
        (own().encode("utf-16-le"), "save it as UTF-8"),
        (own(description="审查").encode("gbk"), "helper.md:2: is not UTF-8"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(content, message):
    assert re.search(message, Read("dsh", content).refusal)


def test_text_that_looks_like_something_else_stays_text():
    keys = "name: 2024\ndescription: true\nprovider: no\nmodel: 4.10\nreasoningEffort: off"
    template = Read("dsh", markdown(keys, "{{x}}\n---\nMore: text")).template
    assert [template[key] for key in ("name", "description", "provider", "model", "reasoningEffort")] == [
        "2024",
        "true",
        "no",
        "4.10",
        "off",
    ]
    assert template["persona"] == "{{x}}\n---\nMore: text"


def test_a_description_cut_short_by_a_comment_is_pointed_out():
    read = Read("dsh", own(description="Mends bug #12 and others"))
    assert read.template["description"] == "Mends bug"
    assert "put it in quotes" in read.said("warning")


def test_a_modest_alias_works():
    read = Read("dsh", own("outputSchema: {properties: {a: &text {type: string}, b: *text}}"))
    assert read.template["outputSchema"]["properties"]["b"] == {"type": "string"}


def _bomb():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["k0: &k0 [x]", *levels])


RUNAWAYS = {
    "alias bomb": ("dsh", own(_bomb()), "too much data"),
    "long aliases": ("dsh", own(f"a: &a {'x' * 30_000}\nb: [{'*a, ' * 5000}]"), "too much data"),
    "alias loop": ("dsh", own("outputSchema: &a {items: *a}"), "no known alias"),
    "deep brackets": ("dsh", own("outputSchema: " + "[" * 60_000), "nest"),
    "deep dashes": ("dsh", own("a:\n" + "- " * 30_000), "nested more than"),
    "long front matter": ("claude-code", claude("a: b\n" * 200_000), "over 65,536 characters"),
    "many tools": ("claude-code", claude("tools: " + "Read," * 10_000), "more than 500"),
    "open brackets": ("claude-code", claude("tools: " + "a(" * 30_000), "more than 500"),
    "dotted key": ("codex", codex("a." * 400_000 + "a = 1"), "too many dotted parts"),
    "deep array": ("codex", codex("a = " + "[" * 400_000), "nested too deep"),
    "long number": ("codex", codex("a = " + "9" * 10_000), "not valid TOML"),
    "many keys": ("codex", codex("".join(f"k{n} = 1\n" for n in range(600))), "more than 200 keys"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_file_is_refused_within_bounded_memory(name):
    format, content, message = RUNAWAYS[name]
    tracemalloc.start()
    try:
        refusal = Read(format, content).refusal
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert message in refusal
    assert peak < 20 * 2**20


def test_findings_stay_short_and_few():
    servers = "".join(f"[mcp_servers.s{number}]\n" for number in range(300))
    read = Read("codex", codex(f'model = "{"x" * 100_000}"\n{"k" * 100_000} = 1\n{servers}'))
    assert len(read.problems) == 51 and max(len(str(problem)) for problem in read.problems) < 500
    assert read.said("info") == "helper.toml: and 252 more findings"
