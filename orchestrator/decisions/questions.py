"""A creature's open questions, as decisions."""

from string import ascii_lowercase

from orchestrator.decisions.decision import Choice, Decision, Detail
from orchestrator.host import Records
from orchestrator.journal.questions import Asked, open_questions

DISMISS = Choice("dismiss", "Dismiss")


def question_decisions(records: Records) -> list[Decision]:
    return [_decision(records.name, question) for question in open_questions(records.journal)]


def _decision(name: str, question: Asked) -> Decision:
    offered = zip(ascii_lowercase, question.data.get("choices", []), strict=False)
    answers = [Choice(letter, text, text="optional", source="creature") for letter, text in offered]
    return Decision(
        creature=name,
        kind="question",
        subjects=[question.label],
        at=question.at,
        title=f"{name} has a question",
        details=[Detail("Question", question.text, "creature")],
        choices=[*answers, DISMISS],
        free_text=True,
    )
