"""Google's generateContent, as a dialect of the scripted model."""

import json

from dsh_subagent_templates.testing import Call, Message, Tally
from dsh_subagent_templates.testing.dialect import Conversation

# Gemini CLI logs in differently once it is given another address, so its requests are turned round instead.
# They also gain the two fields that the server reads from every body. Nothing else gets out.
PRELOAD = """
const real = globalThis.fetch;
globalThis.fetch = (url, init) => {
  const [, model, action] = /generativelanguage.*models\\/(.+):(\\w+)/.exec(String(url)) ?? [];
  if (!model) return Promise.reject(new Error(`not in this test: ${url}`));
  const body = JSON.stringify({ ...JSON.parse(init.body), model, stream: action.startsWith("stream") });
  return real(`URL/acp/generateContent`, { ...init, body });
};
"""


def parse(body):
    messages = []
    for content in body["contents"]:
        parts = content["parts"]
        if content["role"] == "model":
            calls = [Call(it["name"], **it["args"]) for part in parts if (it := part.get("functionCall"))]
            messages.append(Message("assistant", "".join(part.get("text", "") for part in parts), tuple(calls)))
        else:
            messages += [
                Message("user", it["text"]) if "text" in it else Message("tool", json.dumps(it)) for it in parts
            ]
    system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", []))
    tools = tuple(tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", []))
    return Conversation(system, tools, tuple(messages))


def whole(request, reply):
    parts = [{"text": piece} for piece in reply.pieces()]
    parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls]
    usage = {
        "promptTokenCount": reply.input_tokens + reply.cached_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": reply.output_tokens,
    }
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def stream(request, reply):
    yield whole(request, reply)


def usage_in(payload):
    usage = payload["usageMetadata"]
    cached = usage["cachedContentTokenCount"]
    return Tally(usage["promptTokenCount"] - cached, cached, 0, usage["candidatesTokenCount"])
