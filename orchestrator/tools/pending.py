"""Puts a call before the operator, records the decision, and keeps the call's files meanwhile."""

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path

from orchestrator.errors import Refused, TorporError
from orchestrator.home.calls_folder import FOLDER, WAITING_MARK
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CallAsked, CallDecided, Json
from orchestrator.text import to_json
from orchestrator.tools.calls import AskedCall, open_calls, waiting_calls
from orchestrator.tools.outward import Pin

MOST_WAITING = 10
_LONGEST_INPUT = 200_000
_LONGEST_REASON = 2000


def ask(records: Records, tool: str, arguments: Json, permission: str, pin: Pin) -> AskedCall:
    """Makes a call wait for the operator. If the very same call is open, that one is given."""
    if len(to_json(arguments)) > _LONGEST_INPUT:
        raise Refused(f"Your operator must read this call: keep it to {_LONGEST_INPUT:,} bytes.")
    journal = records.journal
    content = "" if pin.content is None else hashlib.sha256(pin.content).hexdigest()
    with _locked(records):
        calls = open_calls(journal)
        payload = CallAsked(
            tool=tool,
            input=arguments,
            permission=permission,
            facts=dict(pin.facts),
            diff=pin.diff,
            content=content,
            open_since=calls[0].asked.id - 1 if calls else journal.tail(1)[0].id,
        )
        for call in calls:
            if _is_same(call.asked.data, journal.redact.json(payload)):
                return call
        if sum(not call.is_settled for call in calls) >= MOST_WAITING:
            raise Refused(f"{MOST_WAITING} calls wait for your operator already. Wait for those.")
        if pin.content is not None:
            write_file(_content_file(records.creature, content), pin.content, 0o600)
        asked = journal.append(Phase.WAKE, CallAsked, pin.must_ask, **payload)
    follow_journal(records)
    return AskedCall(asked)


def _is_same(one: CallAsked, other: CallAsked) -> bool:
    return {**one, "open_since": 0} == {**other, "open_since": 0}


def decide(records: Records, shown: AskedCall, *, approved: bool, reason: str = "") -> bool:
    """Records the operator's decision, unless the call no longer waits as it was shown.

    A reason is sent as a message, so that a dream can learn from it as from any other.
    """
    if len(reason) > _LONGEST_REASON:
        raise TorporError(f"Keep the reason to {_LONGEST_REASON:,} characters.")
    journal = records.journal
    with _locked(records):
        if shown not in waiting_calls(journal):
            return False
        journal.append(
            Phase.OPERATOR,
            CallDecided,
            event=shown.asked.id,
            approved=approved,
            fingerprint=shown.fingerprint,
        )
        if reason:
            verb = "approved" if approved else "refused"
            inbox.post(journal, f"I {verb} your call {shown.name}: {reason}")
    return True


def pin_of(creature: CreaturePaths, call: AskedCall) -> Pin:
    """Gives back what was pinned. Raises Refused if the bytes are not those that were shown."""
    asked = call.asked.data
    content = None
    if asked["content"]:
        file = _content_file(creature, asked["content"])
        content = file.read_bytes() if file.is_file() else b""
        if hashlib.sha256(content).hexdigest() != asked["content"]:
            raise Refused("The host's copy of the file that was to go with it is lost.")
    return Pin(asked["facts"], asked["diff"], content, call.asked.text)


def follow_journal(records: Records) -> None:
    """Brings the alerts and the folder of calls in line with the journal, also after a crash."""
    root = records.creature.root
    if records.journal.last(CallAsked) is None and not (root / FOLDER).exists():
        return
    with _locked(records):
        calls = open_calls(records.journal)
        unsettled = [call for call in calls if not call.is_settled]
        needed = {_content_file(records.creature, call.asked.data["content"]) for call in unsettled}
        if any(not call.decided for call in unsettled):
            needed.add(root / WAITING_MARK)
            if not (root / WAITING_MARK).exists():
                write_file(root / WAITING_MARK, b"")
        for file in (root / FOLDER).glob("*"):
            if file not in needed:
                file.unlink()
    for call in calls:
        _alert(records, call)


def _alert(records: Records, call: AskedCall) -> None:
    name = records.name
    if call.ended is None and call.decided is None:
        text = f"{name} asks to make the call {call.name}.\nRun: torpor decisions {name}"
        records.alert("call", call.label, text)
    elif call.ended and call.ended.data["outcome"] == "unknown":
        text = (
            f"The call {call.name} of {name} was started, and it is unknown whether it took "
            "effect. It is not made again, so check at the other end."
        )
        records.alert("outcome", call.label, text)


def _content_file(creature: CreaturePaths, digest: str) -> Path:
    return creature.root / FOLDER / digest


def _locked(records: Records) -> AbstractContextManager[int]:
    return lock(records.creature.lock("calls"))
