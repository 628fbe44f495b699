"""Finds the creature's reports, and the corrections that dreams have made to them."""

from orchestrator.journal.events import Event, Phase, is_a
from orchestrator.journal.payloads import Corrected, CreatureSaid, ToolCalled, WakeEnded
from orchestrator.journal.store import Journal

_SENT_TO_THE_OPERATOR = {"notify": "text", "reply": "text", "ask": "question"}
"""The tools that carry the creature's words to its operator, and the input that holds them."""
_WAKES_SEARCHED = 50


def reported_words(event: Event) -> str:
    """Gives what the event told the operator, or an empty string if it told them nothing."""
    if is_a(event, WakeEnded):
        return event.data["summary"]
    if is_a(event, CreatureSaid) and event.data.get("plain"):
        return event.text
    if is_a(event, ToolCalled) and event.phase == Phase.WAKE and not event.data["error"]:
        key = _SENT_TO_THE_OPERATOR.get(event.tool)
        return str(event.data["input"].get(key, "")) if key else ""
    return ""


def corrections_since(journal: Journal, first: int) -> dict[int, str]:
    """Maps each refuted report, from the event `first` on, to the words that mark it."""
    marks: dict[int, list[str]] = {}
    for correction in journal.since(first, Corrected):
        marks.setdefault(correction.data["event"], []).append(as_sentence(correction))
    return {number: " ".join(sentences) for number, sentences in marks.items()}


def correction_of_note(journal: Journal, note: str) -> str:
    """Gives the words that mark the present parting note, if a dream has refuted it."""
    for ended in reversed(journal.tail(_WAKES_SEARCHED, WakeEnded)):
        if summary := ended.data["summary"]:
            return corrections_since(journal, ended.id).get(ended.id, "") if summary == note else ""
    return ""


def as_sentence(correction: Event[Corrected]) -> str:
    data = correction.data
    return f'Dream {data["dream"]} refuted "{data["claim"]}". {correction.text}'
