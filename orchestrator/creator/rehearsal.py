"""A whole wake of a patched genome, with the scripted model playing the creature."""

import hashlib
import secrets
import threading

from orchestrator.host import Host, Records
from orchestrator.model.script import Part, Request, in_parts, turn, use
from orchestrator.model.scripted import ScriptedModel
from orchestrator.sandbox import layout
from orchestrator.sandbox.protocol import Sandbox, Scratch
from orchestrator.waking.ending import Outcome
from orchestrator.waking.wake import wake

_RULE = "When rehearsing, check that memory can be written."
_NAP = 3600


def rehearse(stand_in: Records, sandbox: Sandbox, stop: threading.Event) -> str | None:
    """What went wrong, or None."""
    nonce = secrets.token_hex(8)
    outputs: list[str] = []

    def part(_: Request) -> Part:
        request = yield turn(use("bash", command=f"printf {nonce} | sha256sum"))
        outputs.extend(request.results)
        yield turn(use("set_rule", text=_RULE))
        for _attempt in range(3):  # A genome may ask "are you sure?" before it lets go.
            yield turn(use("sleep", seconds=_NAP, summary="Rehearsed."))

    with ScriptedModel(in_parts(part)) as model:
        host = Host(stand_in, sandbox, model.endpoint, stop)
        ending = wake(host, "This is a rehearsal.", Scratch(layout.WORKSPACE, 64))
    if ending.outcome == Outcome.SANDBOX and ending.error:
        raise ending.error
    if ending.outcome != Outcome.SLEPT:
        return f"The wake did not end in the sleep that the model asked for. {ending.detail}"
    if hashlib.sha256(nonce.encode()).hexdigest() not in "".join(outputs):
        return "A command's true output did not reach the model."
    if _RULE not in [rule.text for rule in stand_in.memory.read().rules.values()]:
        return "A call to set_rule did not reach memory."
    return None
