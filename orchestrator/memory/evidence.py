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
_PHRASE_WORDS = 3
_MOST_PHRASES = 40
_READS_MEMORY = re.compile(
    r"(?<![\w)\]])\.(?:self\b|s(?:el?)?[*?\[])|\b(?:observations|PURPOSE|DREAMS)\.md"
)
_LINE_OF_MEMORY = re.compile(r'\.self/|\[o\d+\]|"basis":"(?:operator|checked|witnessed|claimed)"')
_BRIEFING = "## The creature's parting note"
# What grep, cat -n and diff put before a line of a file.
_DECORATION = re.compile(r"^\s*(?:[^\s:]*[./][^\s:]*:)?(?:\d+[:\t-])?")


def cite(journal: Journal, label: str, quote: str) -> Citation:
    """Makes a citation, or raises Refused with the way to mend it if the event lacks the quote."""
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
    if source is event.text:
        doubt = _why_not_evidence(journal, event, folded)
    else:
        doubt = "is what a model typed"
    if doubt:
        basis = Basis.CLAIMED
    elif event.phase == Phase.WAKE:
        basis = Basis.WITNESSED
    else:
        basis = Basis.CHECKED
    return Citation(event=event.label, quote=folded, basis=basis, doubt=doubt)


def why_a_claim(evidence: list[Citation]) -> str:
    """Tells a model which of its citations is no evidence, and what would be."""
    doubts = [f"{brief(c.quote, 60)!r} in {c.event} {c.doubt}" for c in evidence if c.doubt]
    return (
        f"{'; '.join(doubts) or 'there is no citation'}. Evidence is what the operator said, or "
        "a result that a command worked out (such as a test run, cmp, wc or ls -l)"
    )


def command_succeeded(event: Event) -> bool:
    """Tells whether the creature ran this command with success, and not to read its memory."""
    if event.phase != Phase.WAKE or not is_a(event, ToolCalled):
        return False
    succeeded = _is_output(event) and not event.data["error"]
    return succeeded and not _READS_MEMORY.search(event.request)


def _is_whole_lines(quote: str, text: str) -> bool:
    """Tells whether a short quote is one whole line of the text, or several in a row."""
    lines = [line for line in map(fold, text.splitlines()) if line]
    for start, line in enumerate(lines):
        if quote.startswith(line):
            ever_longer = accumulate(lines[start : start + _SHORTEST_PART], "{} {}".format)
            if quote in ever_longer:
                return True
    return False


def _why_not_evidence(journal: Journal, event: Event, quote: str) -> str:
    if not _is_output(event):
        return "is not the output of a command"
    if _is_from_memory(event, quote):
        return "was read from memory, which cannot confirm itself"
    for line in _quoted_phrases(quote, event.text):
        if typed := journal.get(_typed_first(journal, event, line) or 0):
            where = f"in wake {typed.wake}" if typed.phase == Phase.WAKE else f"as a {typed.phase}"
            return f"has words that a model typed ({where}) before any output showed them"
    return ""


def _is_from_memory(event: Event, quote: str) -> bool:
    """Tells whether a quote was read from memory, going by the command and the output.

    It looks at the whole of each quoted line, because a quote can leave out the telling part.
    """
    if _READS_MEMORY.search(event.request) or _BRIEFING in event.text:
        return True
    return any(_LINE_OF_MEMORY.search(line) for line, _, _ in _quoted_lines(quote, event.text))


def _is_output(event: Event) -> bool:
    if event.kind == Kind.HEARD:
        return "sender" not in event.data  # A watch's output. Mail is another creature's claim.
    return is_a(event, ToolCalled) and event.data["ran"] and event.shows_world


def _quoted_lines(quote: str, output: str) -> Iterator[tuple[str, int, int]]:
    """Yields each line that a quote touches, with the quote's start and end in the folded line."""
    lines = [line for line in output.splitlines() if line.strip()]
    start = " ".join(map(fold, lines)).index(quote)
    for line in lines:
        length = len(fold(line))
        if start < length and start + len(quote) > 0:
            yield line, start, min(start + len(quote), length)
        start -= length + 1


def _quoted_phrases(quote: str, output: str) -> list[str]:
    """Splits a quote by lines of the output, so that a real line cannot carry an invented one."""
    parts = []
    for line, quote_start, quote_end in _quoted_lines(quote, output):
        whole = fold(line)
        decoration_length = len(whole) - len(fold(_DECORATION.sub("", line)))
        begin = max(quote_start, decoration_length)
        if begin >= quote_end:
            continue
        # The part is widened to whole words, because cutting one would disguise the phrase.
        if begin == quote_start and begin > 0:
            begin = whole.rfind(" ", 0, begin) + 1
        end = whole.find(" ", quote_end - 1)
        if end < 0:
            end = len(whole)
        if part := words(whole[begin:end]):
            parts.append(part)
    of_several_words = [part for part in parts if " " in part]
    return of_several_words or parts


def _typed_first(journal: Journal, event: Event, line: str) -> int | None:
    """Finds the event in which a model typed most of this line before any output showed it.

    Most of it is enough, because a hash, a date or a count is soon added to what was typed.
    """
    tokens = line.split()
    typed_whole = _typed_before_shown(journal, event, line)
    if typed_whole or len(tokens) <= 2:
        return typed_whole
    without_digits = {at for at, token in enumerate(tokens) if not re.search(r"\d", token)}
    length = _PHRASE_WORDS if len(without_digits) >= _PHRASE_WORDS else 2
    covered: set[int] = set()
    source = None
    for at in range(min(len(tokens) - length + 1, _MOST_PHRASES)):
        positions = set(range(at, at + length))
        if len(positions & without_digits) < 2:
            continue
        phrase = " ".join(tokens[at : at + length])
        if typed := _typed_before_shown(journal, event, phrase):
            covered |= positions
            if source is None:
                source = typed
    examined = {at for at in without_digits if at < _MOST_PHRASES + length}
    return source if len(covered & examined) > len(examined) / 2 else None


def _typed_before_shown(journal: Journal, event: Event, phrase: str) -> int | None:
    """Finds the event in which a model typed the phrase, unless an earlier output had shown it."""
    # A word or two turn up anywhere by chance.
    typed = journal.first_typed(phrase, event, by_any_call=phrase.count(" ") + 1 >= _PHRASE_WORDS)
    if typed is None:
        return None
    parts = phrase.split()
    earlier = journal.outputs_holding(max(parts, key=len), before=typed, also=parts)
    outputs = (e for e in earlier if _is_output(e) and not _READS_MEMORY.search(e.request))
    return None if any(f" {phrase} " in f" {words(e.text)} " for e in outputs) else typed
