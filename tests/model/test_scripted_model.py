"""The scripted model refuses what the real API refuses, or the other tests would prove little."""

import anthropic
import pytest

from orchestrator.model.fake.script import turn, use
from orchestrator.model.fake.server import ScriptedModel

TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
TEXT = {"type": "text", "text": "Note."}
EDITS = {
    "thinking block": [
        lambda r: r.update(system="Changed."),
        lambda r: r.update(tools=[*TOOLS, {**TOOLS[0], "name": "more"}]),
        lambda r: r["messages"][0].update(content="Rewritten."),
        lambda r: r["messages"][1]["content"][0].update(thinking="Edited."),
    ],
    "exactly one tool_result": [
        lambda r: r["messages"][2].update(content=[TEXT]),
        lambda r: r["messages"][2]["content"][0].update(tool_use_id="other"),
    ],
    "before any text": [lambda r: r["messages"][2]["content"].insert(0, TEXT)],
    "non-whitespace": [lambda r: r["messages"][2]["content"].append({**TEXT, "text": " "})],
    "must not be empty": [lambda r: r["messages"].append({"role": "user", "content": []})],
    "end with a user message": [lambda r: r["messages"].pop()],
    "forced tool use": [lambda r: r.update(tool_choice={"type": "any"})],
    "not permitted": [lambda r: r.update(extra_body={"temperature": 0})],
}


@pytest.mark.parametrize(("complaint", "edit"), [(c, e) for c in EDITS for e in EDITS[c]])
def test_a_valid_second_turn_is_refused_once_it_is_edited(complaint, edit):
    with ScriptedModel(lambda _: turn(use("bash", command="ls"))) as model:
        client = anthropic.Anthropic(api_key=model.key, base_url=model.url)

        def send(request):
            with client.messages.stream(**request) as stream:
                return stream.get_final_message().to_dict()["content"]

        messages = [{"role": "user", "content": "Go."}]
        request = {
            "model": "m",
            "max_tokens": 9,
            "system": "Be.",
            "tools": TOOLS,
            "messages": messages,
        }
        content = send(request)
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "ok"}
        messages += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": [result]},
        ]
        assert send(request)[-1]["input"] == {"command": "ls"}
        edit(request)
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            send(request)
