"""Writes what the referee sees. Every line that code did not write stands behind `>`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.dreaming.referee_items import RefereeItem
from orchestrator.journal import reviewers, thread
from orchestrator.journal.events import Event, Kind, Phase, event_number, is_a
from orchestrator.journal.mail_and_watches import is_from_webhook
from orchestrator.journal.payloads import MessagePosted, ModelReplied, QuestionAsked, ToolCalled
from orchestrator.journal.store import Journal
from orchestrator.memory.entries import Citation
from orchestrator.text import brief, clip, fold, indent, last_lines

_WIDTHS = (1600, 800, 300)
"""The characters shown around a quote. The first with which all items fit is used."""
_LOOK_BACK = 300
_LEAST_SHARED_WORDS = 3
_LEAST_SHARE = 0.4
_HEADING = re.compile(r"\bItem(?=\s*\d)")
_QUESTIONS = {
    "observation": "A new observation ({detail}):",
    "confirmation": "An observation, said to be still true:",
    "rule": "A new rule:",
    "creature_rule": "A rule that the agent set for itself:",
    "skill": "A new skill:",
    "page": "A new page, or the lines that changed in one:",
    "operators_page": "The lines that changed in a page which the operator wrote:",
    "verdict": "The verdict that this claim is {detail}:",
    "removal": "The removal of this entry, which rests on the operator's words:",
}


def referee_message(journal: Journal, purpose: str, items: Sequence[RefereeItem], room: int) -> str:
    for width in _WIDTHS:
        writer = _Writer(journal, width)
        parts = [f"The agent's purpose, in the operator's words:\n{_material(purpose)}"]
        for number, item in enumerate(items, 1):
            parts.append("\n".join([f"Item {number}", *writer.item(item)]))
        message = "\n\n".join(parts)
        if len(message) <= room:
            break
    return message


@dataclass
class _Writer:
    journal: Journal
    width: int
    _shown: set[str] = field(default_factory=set)

    def item(self, item: RefereeItem) -> Iterator[str]:
        yield _QUESTIONS[item.kind].format(detail=item.detail)
        yield _material(item.text)
        if item.kind in ("page", "operators_page"):
            yield _material(item.detail)
            return
        if item.kind == "skill":
            yield _material(item.detail)
        if item.kind != "removal":
            for entry in item.removes:
                yield "It would replace this entry, which rests on the operator's words:"
                yield _material(entry.text)
        if not item.evidence:
            yield "It cites nothing."
        for citation in item.evidence:
            yield from self._citation(citation)
        if item.set_in:
            yield from self._likely_source(item)

    def _citation(self, citation: Citation) -> Iterator[str]:
        yield f"It cites {citation.event} for:"
        yield _material(citation.quote)
        event = self.journal.get(event_number(citation.event) or 0)
        if event is None:
            return
        yield self._event(event, citation.quote)
        if citation.doubt:
            yield f"Code's note: the quote {citation.doubt}."
        typed = self.journal.get(citation.typed_in or 0)
        if typed and is_a(typed, ModelReplied):
            yield self._typing(typed, event, citation.quote)
        if question := _question_before(self.journal, event):
            yield f"The agent's last question before it:\n{_material(question.text)}"

    def _event(self, event: Event, quote: str) -> str:
        """Shows an event around a quote, unless the very same stands in an earlier item."""
        lines = [f"{event.label} is {_origin(event)}:"]
        if event.request:
            lines += [_material(_around(event.request, quote, self.width)), "Its result:"]
        lines.append(_material(_around(event.text, quote, self.width)))
        text = "\n".join(lines)
        if text in self._shown:
            return f"{event.label} is shown above."
        self._shown.add(text)
        return text

    def _typing(self, reply: Event[ModelReplied], cited: Event, quote: str) -> str:
        """Shows the call in which a model first typed the words of a quote."""
        calls = ["\n".join(map(str, call["input"].values())) for call in reply.data["calls"]]
        typed = _most_alike(calls, quote)
        if fold(typed) in fold(cited.request):
            return "They were typed in that very command."
        line = fold(_most_alike(typed.splitlines(), quote))
        return f"They were typed in this call:\n{_material(_around(typed, line, self.width // 2))}"

    def _likely_source(self, item: RefereeItem) -> Iterator[str]:
        """Shows what the creature had read that is most like its rule, if it did not cite that."""
        earlier = self.journal.tail(_LOOK_BACK, before=event_number(item.set_in))
        read = [e for e in earlier if e.shows_world or e.kind in (Kind.MESSAGE, Kind.HEARD)]
        source_of = {line: event for event in read for line in event.text.splitlines()}
        line = _most_alike(list(source_of), item.text)
        wanted = _words(item.text)
        if len(wanted & _words(line)) < max(_LEAST_SHARED_WORDS, _LEAST_SHARE * len(wanted)):
            return
        if source_of[line].label not in [citation.event for citation in item.evidence]:
            yield "Code's note: the agent had read similar words."
            yield self._event(source_of[line], fold(line))


def _material(text: str) -> str:
    return indent(_HEADING.sub("item", text), "> ")


def _origin(event: Event) -> str:
    if event.kind == Kind.REVIEW:
        return (
            f"the words of {reviewers.account_of(event)}, a reviewer whom the operator trusts. "
            "They support lessons and rules about the work, but nothing against the purpose, and "
            "nothing about what the operator wants or permits"
        )
    if is_a(event, MessagePosted) and "sender" in event.data:
        return f"a message from {brief(event.data['sender'], 60)!r}"
    if event.kind in (Kind.MESSAGE, Kind.EDIT):
        return "the operator's words"
    if event.kind == Kind.HEARD and "sender" in event.data:
        return "mail from another agent"
    if is_from_webhook(event):
        return "what an outside caller sent to a webhook"
    if event.kind == Kind.HEARD:
        return "the output of a watch, or its difference from the last one"
    if is_a(event, ToolCalled) and event.shows_world:
        who = "the agent" if event.phase == Phase.WAKE else f"its {event.phase}"
        outcome = "failed" if event.data["error"] else "succeeded"
        return f"a command that {who} ran, and that {outcome}"
    return "a model's own words, or the host's record of them"


def _question_before(journal: Journal, event: Event) -> Event[QuestionAsked] | None:
    """Gives the question that a message may answer, unless an earlier message came between."""
    if event.kind != Kind.MESSAGE:
        return None
    if answered := thread.answered_question(journal, event):
        return answered
    questions = journal.tail(1, QuestionAsked, before=event.id)
    messages = journal.tail(1, MessagePosted, before=event.id)
    if not questions or (messages and messages[0].id > questions[0].id):
        return None
    return questions[0]


def _around(text: str, quote: str, width: int) -> str:
    """Gives the text around a quote, and its end, where a failure usually shows."""
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text)
    if not found or len(text) <= width + len(quote):
        return clip(text, width + len(quote))
    start = max(0, found.start() - width // 2)
    end = found.end() + width // 2
    parts = ["[…]"] if start else []
    parts.append(text[start:end])
    if rest := text[end:]:
        parts += ["[…]", last_lines(rest)]
    return "\n".join(parts)


def _most_alike(texts: Sequence[str], other: str) -> str:
    wanted = _words(other)
    return max(texts, key=lambda text: len(wanted & _words(text)), default="")


def _words(text: str) -> set[str]:
    """Gives the words of a text. In Chinese and Japanese, each character counts as one."""
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{3,}", text.casefold()))
