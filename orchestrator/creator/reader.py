"""The second reader: a fresh conversation that says what a patch really does.

The docstring and the descriptions of `GiveReading` are prompts.
"""

from datetime import timedelta

from pydantic import BaseModel, Field

from orchestrator import bundled
from orchestrator.clock import OutOfTime
from orchestrator.creator.proposals import Proposal, Reading, diff
from orchestrator.home.history import Author
from orchestrator.host import Host, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import ProposalRead
from orchestrator.memory.tool_inputs import Text
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.model.prices import UnknownPrice
from orchestrator.model.toolbox import Toolbox
from orchestrator.model.withheld import Withheld
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief, indent, visible

_TRIES = 2
_WAIT_TO_TRY_AGAIN = timedelta(hours=6)
_LONGEST_SUMMARY = 1500
_LONGEST_FINDING = 500
_MOST_FINDINGS = 10
_BYTES_PER_TOKEN = 2  # Low, so that the instructions and the reply have room too.


class GiveReading(BaseModel):
    """Say what the diff does."""

    summary: Text = Field(description="What it really does, in a few plain lines.")
    unmentioned: list[str] = Field(
        description="A sentence for each thing that the diagnosis leaves out. Empty if none."
    )


def needs_reading(records: Records, proposal: Proposal) -> bool:
    """Tells whether a waiting proposal is the Creator's, and is due to go before the reader."""
    reading = proposal.reading
    if proposal.author != Author.CREATOR:
        return False
    if reading is None:
        return True
    return reading.will_retry and records.clock.now() - reading.at >= _WAIT_TO_TRY_AGAIN


def read_proposal(host: Host, proposal: Proposal) -> Reading:
    """Puts a reading on record. Whatever goes wrong with the reader is a reading too.

    The proposal is on record already, so nothing that happens here can lose it.
    """
    records = host.records
    reading = Reading(at=records.clock.now(), model=records.settings.model.of(Phase.READER))
    meter = None
    try:
        meter = host.meter(Phase.READER)
        _ask(records, meter, _message(records, proposal), reading)
    except OutOfTime:
        reading.summary = "It ran out of time."
    except (ModelFailed, BudgetReached, UnknownPrice) as failure:
        reading.summary = brief(redact(str(failure)), _LONGEST_FINDING)
        reading.will_retry = True
    if meter:
        reading.model = meter.model.id
        reading.cost_usd = meter.spent
    details = reading.model_dump(exclude={"at", "summary"})
    records.journal.append(Phase.READER, ProposalRead, reading.summary, id=proposal.id, **details)
    return reading


def _message(records: Records, proposal: Proposal) -> str:
    """Writes all that the reader sees. Every line that code did not write stands behind `>`."""
    parts = {
        "The diagnosis": f"{proposal.title}\n\n{proposal.diagnosis}",
        "The diff": diff(records, proposal),
    }
    return "\n\n".join(f"{name}:\n{indent(visible(text), '> ')}" for name, text in parts.items())


def _ask(records: Records, meter: Meter, message: str, reading: Reading) -> None:
    """Fills in the reading. A patch that the reader cannot see whole stays unread."""
    if len(message.encode()) > _BYTES_PER_TOKEN * meter.model.context_window:
        reading.summary = f"The patch is too long for {meter.model.id}."
        return
    if Withheld.recorded_in(records.journal)(message) != message:
        reading.summary = "The patch holds text that is withheld from models, as it drew a refusal."
        return
    given: list[GiveReading] = []

    def take(request: GiveReading) -> str:
        given.append(request)
        return "Noted."

    toolbox = Toolbox()
    toolbox.add("give_reading", GiveReading, take)
    start = ConversationStart(
        system=lambda: [bundled.prompt("creator/reader.md")],
        tools=toolbox.definitions,
        opening=lambda _room: message,
    )
    with Conversation(meter, records.settings, start) as conversation:
        for tries_left in reversed(range(_TRIES)):
            reply = conversation.ask()
            if reply.stop_reason == "refusal":
                reading.summary = "Its model refused to read the patch."
                return
            for call in reply.calls:
                toolbox.serve(conversation, call)
            if given:
                _fill_in(reading, given)
                return
            if tries_left:
                conversation.say("Call give_reading.")
    reading.summary = f"It gave no usable reading in {_TRIES} tries."


def _fill_in(reading: Reading, given: list[GiveReading]) -> None:
    """Takes the first summary and every finding, so that no later call can unsay one."""
    findings = [text for answer in given for text in answer.unmentioned if text.strip()]
    reading.summary = brief(redact(given[0].summary), _LONGEST_SUMMARY)
    reading.unmentioned = [brief(redact(t), _LONGEST_FINDING) for t in findings[:_MOST_FINDINGS]]
    reading.outcome = "flagged" if findings else "read"
