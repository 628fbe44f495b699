"""Checks a citation against the journal, and decides its basis. No model has a say in this."""

import re
from collections.abc import Iterator
from itertools import accumulate

from orchestrator.errors import Refused
from orchestrator.journal.events import Event, Kind, Phase, event_number, is_a
from orchestrator.journal.payloads import ToolCalled
from orchestrator.journal.store import Journal
from orchestrator.journal.typed_words import words
from orchestrator.memory.entries import Basis, Citation
from orchestrator.text import brief, fold

_SHORTEST_PART = 20
_LONGEST_QUOTE = 1000
_RUN = 3
_MOST_RUNS = 40
_READS_MEMORY = re.compile(
    r"(?<![\w)\]])\.(?:self\b|s(?:el?)?[*?\[])|\b(?:observations|PURPOSE|DREAMS)\.md"
)
_LINE_OF_MEMORY = re.compile(r'\.self/|\[o\d+\]|"basis":"(?:operator|checked|witnessed|claimed)"')
_BRIEFING = "## The creature's parting note"
# What grep, cat -n and diff put before a line of a file.
_DECORATION = re.compile(r"^\s*(?:[^\s:]*[./][^\s:]*:)?(?:\d+[:\t-])?")


def cite(journal: Journal, label: str, quote: str) -> Citation:
    """Raises Refused, with the way to mend it, unless the quote is in the event."""
    number = event_number(label)
    event = journal.get(number) if number else None
    if event is None:
        raise Refused(f"There is no event {brief(label, 30)}. Cite an id shown in brackets.")
    folded = fold(quote)
    if len(folded) > _LONGEST_QUOTE:
        raise Refused(f"Quote at most {_LONGEST_QUOTE} characters: the line that matters.")
    source = next((text for text in (event.text, event.request) if folded in fold(text)), None)
    if source is None or not folded:
        raise Refused(
            f"{event.label} does not contain {brief(quote, 80)!r}. Copy the words exactly."
        )
    if len(folded) < _SHORTEST_PART and not _is_whole_lines(folded, source):
        raise Refused(
            f"{folded!r} is too short. Quote a whole line of {event.label}, "
            f"or at least {_SHORTEST_PART} characters."
        )
    if event.kind in (Kind.MESSAGE, Kind.EDIT):
        return Citation(event=event.label, quote=folded, basis=Basis.OPERATOR)
    doubt = _doubt(journal, event, folded) if source is event.text else "is what a model typed"
    seen = Basis.WITNESSED if event.phase == Phase.WAKE else Basis.CHECKED
    basis = Basis.CLAIMED if doubt else seen
    return Citation(event=event.label, quote=folded, basis=basis, doubt=doubt)


def why_a_claim(evidence: list[Citation]) -> str:
    """Tells a model which of its citations is no evidence, and what would be."""
    doubts = [f"{brief(c.quote, 60)!r} in {c.event} {c.doubt}" for c in evidence if c.doubt]
    return (
        f"{'; '.join(doubts) or 'there is no citation'}. Evidence is what the operator said, or "
        "a result that a command worked out (such as a test run, cmp, wc or ls -l)"
    )


def worked(event: Event) -> bool:
    """Whether the creature ran this command with success, and not just to read its memory."""
    if event.phase != Phase.WAKE or not is_a(event, ToolCalled):
        return False
    succeeded = _is_output(event) and not event.data["error"]
    return succeeded and not _READS_MEMORY.search(event.request)


def _is_whole_lines(quote: str, text: str) -> bool:
    lines = [line for line in map(fold, text.splitlines()) if line]
    return any(
        quote in accumulate(lines[start : start + _SHORTEST_PART], "{} {}".format)
        for start, line in enumerate(lines)
        if quote.startswith(line)
    )


def _doubt(journal: Journal, event: Event, quote: str) -> str:
    if not _is_output(event):
        return "is not the output of a command"
    if _is_from_memory(event, quote):
        return "was read from memory, which cannot confirm itself"
    for line in _lines_of(quote, event.text):
        if typed := journal.get(_typed_first(journal, event, line) or 0):
            where = f"in wake {typed.wake}" if typed.phase == Phase.WAKE else f"as a {typed.phase}"
            return f"has words that a model typed ({where}) before any output showed them"
    return ""


def _is_from_memory(event: Event, quote: str) -> bool:
    """By the command, or by the whole of a quoted line: a quote can leave out what tells."""
    if _READS_MEMORY.search(event.request) or _BRIEFING in event.text:
        return True
    return any(_LINE_OF_MEMORY.search(line) for line, _, _ in _quoted_lines(quote, event.text))


def _is_output(event: Event) -> bool:
    if event.kind == Kind.HEARD:
        return "sender" not in event.data  # A watch's output. Mail is another creature's claim.
    return is_a(event, ToolCalled) and event.data["ran"] and event.shows_world


def _quoted_lines(quote: str, output: str) -> Iterator[tuple[str, int, int]]:
    """The lines that a quote touches, each with where it starts and ends in the folded line."""
    lines = [line for line in output.splitlines() if line.strip()]
    start = " ".join(map(fold, lines)).index(quote)
    for line in lines:
        length = len(fold(line))
        if start < length and start + len(quote) > 0:
            yield line, start, min(start + len(quote), length)
        start -= length + 1


def _lines_of(quote: str, output: str) -> list[str]:
    """The parts of a quote, line by line, so that a real line cannot carry an invented one."""
    parts = []
    for line, start, last in _quoted_lines(quote, output):
        whole = fold(line)
        first = max(start, len(whole) - len(fold(_DECORATION.sub("", line))))
        if first < last:  # Widened to whole words, or cutting one would disguise the phrase.
            end = whole.find(" ", last - 1)
            begin = whole.rfind(" ", 0, first) + 1 if first == start > 0 else first
            parts.append(words(whole[begin : end if end >= 0 else None]))
    parts = list(filter(None, parts))
    return [part for part in parts if " " in part] or parts


def _typed_first(journal: Journal, event: Event, line: str) -> int | None:
    """Where a model typed most of this line, if no output had shown those words before.

    Most and not all, because a hash, a date or a count is soon added to what was typed.
    """
    tokens = line.split()
    telling = {at for at, token in enumerate(tokens) if not re.search(r"\d", token)}
    if (whole := _unseen_phrase(journal, event, line)) or len(tokens) <= 2:
        return whole
    length = _RUN if len(telling) >= _RUN else 2
    covered, source = set[int](), None
    for at in range(min(len(tokens) - length + 1, _MOST_RUNS)):
        run = set(range(at, at + length))
        if len(run & telling) >= 2 and (
            typed := _unseen_phrase(journal, event, " ".join(tokens[at : at + length]))
        ):
            covered, source = covered | run, source or typed
    examined = {at for at in telling if at < _MOST_RUNS + length}
    return source if len(covered & examined) > len(examined) / 2 else None


def _unseen_phrase(journal: Journal, event: Event, phrase: str) -> int | None:
    # A word or two turn up anywhere by chance.
    typed = journal.first_typed(phrase, event, by_any_call=phrase.count(" ") + 1 >= _RUN)
    if typed is None:
        return None
    parts = phrase.split()
    earlier = journal.outputs_holding(max(parts, key=len), before=typed, also=parts)
    outputs = (e for e in earlier if _is_output(e) and not _READS_MEMORY.search(e.request))
    return None if any(f" {phrase} " in f" {words(e.text)} " for e in outputs) else typed
