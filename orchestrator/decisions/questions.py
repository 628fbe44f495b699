"""A creature's open questions, as decisions."""

from orchestrator.decisions.decision import Decision, Detail
from orchestrator.host import Records
from orchestrator.journal import mail_and_watches


def question_decisions(records: Records) -> list[Decision]:
    question = mail_and_watches.open_question(records.journal)
    if question is None:
        return []
    decision = Decision(
        creature=records.name,
        kind="question",
        subjects=[question.label],
        at=question.at,
        title=f"{records.name} has a question",
        details=[Detail("Question", question.text, "creature")],
        choices=[],
        free_text=True,
    )
    return [decision]
