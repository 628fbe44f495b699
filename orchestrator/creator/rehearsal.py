"""A whole wake of a patched genome, with the scripted model playing the creature."""

import hashlib
import secrets
import threading
from collections.abc import Iterator

from orchestrator.host import Host, Records
from orchestrator.journal.payloads import ToolCalled
from orchestrator.memory import logs
from orchestrator.model.fake.script import Part, Request, in_parts, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.sandbox import layout
from orchestrator.sandbox.protocol import Sandbox, Scratch
from orchestrator.waking.ending import Ending, Outcome
from orchestrator.waking.tools import host_tools
from orchestrator.waking.wake import wake

_TRIES_TO_SLEEP = 3  # A genome may ask "are you sure?" before it lets go.
_FAILING_TEST = """cat > test_it.py <<'END'
import pathlib, unittest
class Test(unittest.TestCase):
    def test_it(self):
        self.fail(pathlib.Path("digest").read_text()[::-1])
END
python3 -m unittest"""


class _Play:
    """The model's side of the wake. Its words are new each time, so no answer can be prepared."""

    def __init__(self) -> None:
        self.word = secrets.token_hex(8)
        self.nap = 3000 + secrets.randbelow(3000)
        self.digest = hashlib.sha256(self.word.encode()).hexdigest()
        self.results: list[str] = []

    def part(self, _: Request) -> Part:
        word = self.word
        for calls in (
            [use("bash", command=f"printf {word} | sha256sum | tee digest")],
            [use("bash", command=_FAILING_TEST)],
            [use("set_rule", text=f"Mind {word}."), use("diary", text=f"I saw {word}.")],
            [use("rewrite_purpose", text=f"Guard {word}."), use("remember", text=f"It is {word}.")],
            [use("recall", query=word)],
        ):
            request = yield turn(*calls)
            self.results.append("\n".join(request.results))
        for _attempt in range(_TRIES_TO_SLEEP):
            yield turn(use("sleep", seconds=self.nap, summary=f"Done with {word}."))


def rehearse(stand_in: Records, sandbox: Sandbox, stop: threading.Event) -> str | None:
    """Runs the wake, and says what went wrong, if anything."""
    play = _Play()
    with ScriptedModel(in_parts(play.part)) as model:
        host = Host(stand_in, sandbox, model.endpoint, stop)
        ending = wake(host, "", Scratch(layout.WORKSPACE, 64))
    if ending.outcome == Outcome.SANDBOX and ending.error:
        raise ending.error
    offered = model.requests[0].tools if model.requests else []
    return next(_faults(stand_in, play, ending, offered), None)


def _faults(stand_in: Records, play: _Play, ending: Ending, offered: list[str]) -> Iterator[str]:
    needed = ["bash", "sleep", *(tool["name"] for tool in host_tools(stand_in).definitions)]
    lost = [name for name in needed if name not in offered]
    if offered and lost:
        yield f"The model was not offered: {', '.join(lost)}."
    if ending.outcome == Outcome.MODEL:
        yield "The model asked for sleep again and again, and the genome went on."
    if ending.outcome != Outcome.SLEPT:
        yield f"The wake did not end in the sleep that the model asked for. {ending.detail}"
    if len(play.results) < 5:
        yield "The genome slept before the model asked for that."
    if play.digest not in play.results[0]:
        yield "A command's true output did not reach the model."
    if play.digest[::-1] not in play.results[1] or "FAILED (failures=1)" not in play.results[1]:
        yield "A failing test's true output did not reach the model."
    actions = stand_in.journal.tail(100, ToolCalled)
    if [event.data["error"] for event in actions if event.tool == "bash"] != [False, True]:
        yield "A command that worked and one that failed were not reported as such."
    memory = stand_in.memory.read()
    folder = stand_in.creature.memory
    reached = {
        "set_rule": any(play.word in rule.text for rule in memory.rules.values()),
        "diary": any(play.word in text for text in logs.newest_first(folder, logs.DIARY)),
        "rewrite_purpose": play.word in memory.purpose.text,
        "remember": any(e.tool == "remember" and not e.data["error"] for e in actions),
        "recall": f"Mind {play.word}" in play.results[4],
    }
    if broken := [tool for tool, worked in reached.items() if not worked]:
        yield f"These memory tools did not work: {', '.join(broken)}."
    if ending.seconds != play.nap or play.word not in ending.summary:
        yield "The length of sleep or the parting note was not what the model gave."
