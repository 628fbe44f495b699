"""Names what stands in a journal, although a lost event may have ended it."""

from orchestrator.journal.payloads import NoticeGiven, TriggerDropped, TriggerSet
from orchestrator.journal.questions import open_questions
from orchestrator.journal.stand_ins import is_stand_in
from orchestrator.journal.store import Journal
from orchestrator.tools.calls import waiting_calls
from orchestrator.waking.triggers.log import standing_events


def what_may_be_undone(journal: Journal, name: str) -> list[str]:
    """Gives a sentence for each thing that the operator should look at."""
    notices = journal.since(0, NoticeGiven)
    last_lost = max((notice.id for notice in notices if is_stand_in(notice)), default=0)
    sentences = []
    # Each of these events names all the triggers that stand, so only a later loss leaves doubt.
    changes = [*journal.tail(1, TriggerSet), *journal.tail(1, TriggerDropped)]
    triggers = [event.data["id"] for event in standing_events(journal)]
    if triggers and all(event.id < last_lost for event in changes):
        sentences.append(
            f"A trigger that was removed may stand again ({', '.join(triggers)}): "
            f"see `torpor trigger list {name}`."
        )
    for question in open_questions(journal):
        if question.id < last_lost:
            sentences.append(f"The open question {question.label} may have been answered.")
    for call in waiting_calls(journal):
        if call.asked.id < last_lost:
            sentences.append(f"The waiting call {call.name} may have been made.")
    return sentences
