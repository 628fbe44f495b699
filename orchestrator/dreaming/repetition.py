"""Tells a claim that came up afresh from one that only repeats what a model was shown."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from orchestrator.dreaming.transcript import show
from orchestrator.errors import Refused
from orchestrator.host import Records
from orchestrator.journal.events import Event, Kind, is_a
from orchestrator.journal.payloads import DreamStarted, ToolCalled, WakeStarted
from orchestrator.memory import candidates
from orchestrator.memory.entries import Basis, Briefing, Candidate, Citation, Memory, same_text
from orchestrator.memory.store import FOLDER
from orchestrator.text import decode, fold

_SHARE_OF_WORDS = 0.8
_SENTENCE_END = re.compile(r"\n|(?<=[.!?。])\s")
_FROM_MEMORY = ("recall", "load_skill", "read_page", "read_event")


class RepetitionCheck:
    """Judges the claims that come up in the wakes of one dream."""

    def __init__(
        self, records: Records, memory: Memory, events: Sequence[Event], shown: Sequence[Candidate]
    ) -> None:
        """Takes as `shown` the candidates that are in the dream's own prompt."""
        self._records = records
        self._memory = memory
        self._shown = shown
        self._events = {event.label: event for event in events}
        self._last_wake = events[-1].wake
        self._told = cache(self._read_told)

    def context(self, text: str, evidence: list[Citation]) -> str:
        """Names the wake in which a claim came up. Raises Refused if it is only a repetition."""
        fresh = [citation for citation in evidence if self._is_fresh(citation)]
        wake = self._events[fresh[0].event].wake if fresh else self._last_wake
        if any(_says(self._told(wake), said) for said in (text, *(c.quote for c in fresh))):
            raise Refused(
                "The creature had that in its prompt, its briefing or a search of its memory. "
                "Repeating it is no sighting. With evidence, it can still be kept."
            )
        if not evidence and (source := self._copied_from(text)):
            raise Refused(f"That is a copy of {source.label}. Say what it means, and cite it.")
        if evidence:
            is_repeat = candidates.find(self._memory, text) is not None
        else:
            is_repeat = self._was_shown(text)
        if is_repeat and not fresh and not _says(self._said(wake), text):
            raise Refused("That is a candidate already. Cite where it came up in this wake.")
        return f"wake {wake}"

    def is_news(self, lesson: str) -> bool:
        return not (self._was_shown(lesson) or _says(self._told(self._last_wake), lesson))

    def recalls(self) -> Iterator[tuple[str, str]]:
        """Yields the candidates that the creature's searches brought up, each with its context."""
        for event in self._events.values():
            if event.tool == "recall":
                found = re.findall(r"(?m)^\[(c\d+)\]", event.text)
                yield from ((candidate_id, f"wake {event.wake}") for candidate_id in found)

    def _copied_from(self, text: str) -> Event | None:
        """Finds an event, other than the creature's own words, of which the text is a line."""
        for event in self._events.values():
            if event.kind != Kind.REPLY and text in map(fold, show(event, 10_000).splitlines()):
                return event
        return None

    def _was_shown(self, text: str) -> bool:
        """Tells whether the dream saw this candidate, in its prompt or by a search of its own."""
        if any(same_text(candidate.text, text) for candidate in self._shown):
            return True
        known = candidates.find(self._memory, text)
        journal = self._records.journal
        started = journal.last(DreamStarted)
        if not (known and started):
            return False
        actions = journal.since(started.id, ToolCalled)
        return any(event.tool == "recall" and f"[{known.id}]" in event.text for event in actions)

    def _is_fresh(self, citation: Citation) -> bool:
        """Tells whether a citation shows a new occasion in one of these wakes."""
        event = self._events.get(citation.event)
        if event is None:
            return False
        if citation.basis != Basis.CLAIMED or event.kind == Kind.HEARD:
            return True
        # Its own notes from an earlier wake, printed again, are no new occasion.
        return _says(fold(self._said(event.wake)), citation.quote)

    def _events_of(self, wake: int) -> list[Event]:
        return [event for event in self._events.values() if event.wake == wake]

    def _said(self, wake: int) -> str:
        events = self._events_of(wake)
        return "\n".join(e.text if e.kind == Kind.REPLY else e.request for e in events)

    def _read_told(self, wake: int) -> str:
        """Gives all of memory that the creature was shown in a wake."""
        # The present briefing is left out, because it has the parting note of this very wake.
        told = [self._records.prompt(self._memory.model_copy(update={"briefing": Briefing()}))]
        for event in self._events_of(wake):
            if is_a(event, WakeStarted):
                file = self._records.history.file(f"{FOLDER}/briefing.md", event.data["commit"])
                told.append(decode(file or b""))
            elif event.tool in _FROM_MEMORY or event.data.get("from_memory"):
                told.append(event.text)
        return "\n".join(told)


def _says(text: str, claim: str) -> bool:
    """Tells whether one sentence of the text has most of a claim's words, and all its numbers."""
    wanted = _words(claim)
    numbers = {word for word in wanted if re.search(r"\d", word)}
    sentences = text.split("\n") if _SENTENCE_END.search(claim) else _SENTENCE_END.split(text)
    return any(
        numbers <= found and len(wanted & found) >= _SHARE_OF_WORDS * len(wanted)
        for found in map(_words, sentences)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
