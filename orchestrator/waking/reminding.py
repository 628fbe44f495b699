"""Opens a wake with what its memory holds on the reason for it."""

from collections.abc import Sequence

from orchestrator.host import Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.mail_and_watches import firing_of
from orchestrator.journal.payloads import NoticeGiven
from orchestrator.memory.reminders import HEADING
from orchestrator.model.conversation import Conversation

_OF_EACH = 1000


def remind(records: Records, conversation: Conversation, arrived: Sequence[Event]) -> None:
    """The reason is what has `arrived`: messages, reviews, mail and triggers. Or else its note."""
    memory = records.memory.recorded()
    reason = "\n".join(map(_reason, arrived)) if arrived else memory.briefing.note
    if lines := records.search.reminders(reason, memory):
        text = "\n".join([HEADING, *lines])
        notice = records.journal.append(Phase.WAKE, NoticeGiven, text, from_memory=True)
        conversation.say(notice.text, record=False, source=notice)


def _reason(event: Event) -> str:
    fired = firing_of(event)
    note = fired["text"] if fired else ""
    return f"{note}\n{event.text}"[:_OF_EACH]
