import json

import pytest

from dsh_subagent_templates.core.log.text_calls import is_unparsed_call

CALL = '{"name": "write", "arguments": {"file_path": "a.txt", "content": "x"}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"


@pytest.mark.parametrize(
    "answer",
    [
        TAGGED,
        f"<tool_call>\n{CALL}",
        f"<think>\nI should write it.\n</think>\n\n{TAGGED}\n",
        f"I will write the file.\n{TAGGED}",
        f"{TAGGED}\nThe file is written.",
        f"```xml\n{TAGGED}\n```",
        CALL,
        f"```json\n[{CALL}]\n```",
        '{"type": "function", "name": "read", "parameters": {"file_path": "a"}}',
        f"<|python_tag|>{CALL}",
        f"[TOOL_CALLS][{CALL}]",
        "<function=read>\n<parameter=file_path>a</parameter>\n</function>",
        "<tool_call>read\n<arg_key>file_path</arg_key><arg_value>a</arg_value></tool_call>",
        'Reading. <｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"a": 1}<｜tool▁calls▁end｜>',
        '<|channel|>commentary to=functions.read<|message|>{"file_path": "a"}',
    ],
)
def test_a_call_in_a_models_own_format_is_recognised(answer):
    assert is_unparsed_call(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "The parser looks for <tool_call> in the reply.",
        "The parser looks for `<tool_call>{` and returns [calls]",
        f"Hermes models write this:\n```\n{TAGGED}\n```",
        f"The log has {TAGGED} on line 3, which is the fault.",
        '{"name": "Ada", "arguments": {"for": 2}, "verdict": "yes"}',
        '{"name": "shop", "version": "1.0"}',
        "[" * 100_000,
    ],
    ids=lambda answer: answer[:40],
)
def test_an_answer_that_only_speaks_of_calls_stands(answer):
    assert not is_unparsed_call(answer)


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top agent", "child"])
def test_a_run_that_ends_in_such_a_call_fails_and_names_the_servers_setting(command, model, options):
    model.script = lambda request: TAGGED

    done = command("run", "Write a.txt.", "--json", *options, status=1)

    result = json.loads(done.stdout)
    assert (result["outcome"], result["text"], len(model.requests)) == ("failed", TAGGED, 1)
    assert "--jinja" in result["cause"] and "--tool-call-parser" in done.stderr
