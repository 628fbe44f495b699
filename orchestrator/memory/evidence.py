"""Checks a citation against the journal, and settles where its words came from.

Whether they show a claim is for the referee to say.
"""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate

from orchestrator.errors import Refused
from orchestrator.journal import reviewers
from orchestrator.journal.events import Event, Kind, Phase, event_number, is_a
from orchestrator.journal.mail_and_watches import is_from_webhook
from orchestrator.journal.payloads import ToolCalled
from orchestrator.journal.store import Journal
from orchestrator.journal.typed_words import words
from orchestrator.memory.entries import Basis, Citation
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief, fold

_SHORTEST_PART = 20
_SHORTEST_UNSPACED = 6
_LONGEST_QUOTE = 1000
_SOURCE_KEPT = 80
_LOOK_BACK = 400
_OUTPUT_FIRST = (Basis.CHECKED, Basis.WITNESSED, Basis.REVIEWER, Basis.OPERATOR)
_OUTCOME = re.compile(r"\[(?:no output|exit status \d+)\]")
# Thai, Japanese and Chinese, which put no spaces between words.
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")
_PHRASE_WORDS = 3
_MOST_PHRASES = 40
_READS_MEMORY = re.compile(
    r"(?<![\w)\]])\.(?:self\b|s(?:el?)?[*?\[])|\b(?:observations|PURPOSE|DREAMS)\.md"
)
_LINE_OF_MEMORY = re.compile(
    r'\.self/|\[o\d+\]|"basis":"(?:operator|reviewer|checked|witnessed|claimed)"'
)
_BRIEFING = "## The creature's parting note"
# What grep, cat -n and diff put before a line of a file.
_DECORATION = re.compile(r"^\s*(?:[^\s:]*[./][^\s:]*:)?(?:\d+[:\t-])?")


def cite(journal: Journal, label: str, quote: str, *, refereed: bool = False) -> Citation:
    """Makes a citation, or raises Refused with the way to mend it if the event lacks the quote.

    If it is `refereed`, a quote that says too little by itself is a doubt and no fault.
    """
    folded = fold(quote)
    if len(folded) > _LONGEST_QUOTE:
        raise Refused(f"Quote at most {_LONGEST_QUOTE} characters: the line that matters.")
    event = _named_event(journal, label) if label else _latest_holding(journal, folded)
    if not folded and _is_output(event):
        return _cite_outcome(journal, event, refereed)
    source = next((text for text in (event.text, event.request) if folded in fold(text)), None)
    if source is None or not folded:
        raise Refused(
            f"{event.label} does not contain {brief(quote, 80)!r}. Copy the words exactly."
        )
    citation = _judged(journal, event, folded, in_output=source is event.text)
    if _is_specific(folded, source):
        return citation
    if not refereed:
        raise Refused(
            f"{folded!r} is too short. Quote a whole line of {event.label}, or a few whole words."
        )
    return _doubted(citation, "is too short to show anything by itself")


def cite_again(journal: Journal, citation: Citation) -> Citation:
    """Gives a stored citation with code's doubts about it, which are not stored."""
    try:
        return cite(journal, citation.event, citation.quote, refereed=True)
    except Refused:
        return citation


def as_supported(evidence: list[Citation], shown_by: Collection[str] = ()) -> list[Citation]:
    """Gives citations as they count once the referee supports their claim.

    Those that show the claim are freed of doubt, and the rest are context. If the referee named
    none, output goes before the operator's words, which must never vouch for more than they say.
    """
    usable = [c for c in evidence if c.if_supported or c.basis != Basis.CLAIMED]
    if shown_by:
        showing = [citation for citation in usable if citation.event in shown_by]
    else:
        bases = {citation.if_supported or citation.basis for citation in usable}
        best = next((basis for basis in _OUTPUT_FIRST if basis in bases), None)
        showing = [c for c in usable if (c.if_supported or c.basis) == best]
    if not showing:
        return [c if c.basis == Basis.CLAIMED else c.but(context=True) for c in evidence]
    return [_freed(c) if c in showing else c.but(context=True) for c in evidence]


def doubts(evidence: list[Citation]) -> str:
    """Says which citations code doubts, and why."""
    return "; ".join(f"{brief(c.quote, 60)!r} in {c.event} {c.doubt}" for c in evidence if c.doubt)


def why_a_claim(evidence: list[Citation]) -> str:
    """Tells a model which of its citations is no evidence, and what would be."""
    return (
        f"{doubts(evidence) or 'there is no citation'}. Evidence is what the operator said, or "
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


def _named_event(journal: Journal, label: str) -> Event:
    event = journal.get(event_number(label) or 0)
    if event is None:
        raise Refused(f"There is no event {brief(label, 30)}. Cite an id shown in brackets.")
    return event


def _latest_holding(journal: Journal, quote: str) -> Event:
    """Finds where a quote was read, for a model that was shown no event's id."""
    for event in reversed(journal.tail(_LOOK_BACK)):
        was_read = _is_output(event) or event.kind in (Kind.MESSAGE, Kind.REVIEW, Kind.HEARD)
        if quote and was_read and quote in fold(event.text):
            return event
    raise Refused(
        f"No recent output or message contains {brief(quote, 80)!r}. Copy the words exactly."
    )


def _cite_outcome(journal: Journal, event: Event, refereed: bool) -> Citation:
    """Cites a command for how it ended, by the last line of its result."""
    last_line = fold(event.text.strip().rpartition("\n")[2])[:_LONGEST_QUOTE].strip()
    citation = _judged(journal, event, last_line, in_output=True).but(quote=redact(last_line))
    if _OUTCOME.fullmatch(last_line):
        return citation
    if not refereed:
        raise Refused(f"{event.label} does not contain an empty quote. Copy the line that matters.")
    return _doubted(citation, "is only the last line of an output that was cited with no quote")


def _judged(journal: Journal, event: Event, quote: str, *, in_output: bool) -> Citation:
    """Gives the citation for a quote that the event holds, with the basis that its origin earns."""
    if event.kind in (Kind.MESSAGE, Kind.EDIT):
        return Citation(event=event.label, quote=quote, basis=Basis.OPERATOR)
    if event.kind == Kind.REVIEW:
        account = reviewers.account_of(event)
        return Citation(event=event.label, quote=quote, basis=Basis.REVIEWER, source=account)
    claim = Citation(event=event.label, quote=quote, basis=Basis.CLAIMED)
    if not in_output:
        return claim.but(doubt="is what a model typed")
    if not _is_output(event):
        return claim.but(doubt="is not the output of a command")
    if reviewers.is_hearsay(event, quote):
        return claim.but(doubt="is only what someone wrote on the forge")
    if _is_from_memory(event, quote):
        return claim.but(doubt="was read from memory, which cannot confirm itself")
    basis = Basis.WITNESSED if event.phase == Phase.WAKE else Basis.CHECKED
    source = event.request or f"watch {event.data.get('target', '')}"
    citation = claim.but(basis=basis, source=brief(redact(source), _SOURCE_KEPT))
    for line in _quoted_phrases(quote, event.text):
        if typed := journal.get(_typed_first(journal, event, line) or 0):
            where = f"in wake {typed.wake}" if typed.phase == Phase.WAKE else f"as a {typed.phase}"
            doubt = f"has words that a model typed ({where}) before any output showed them"
            return _doubted(citation, doubt).but(typed_in=typed.id)
    return citation


def _doubted(citation: Citation, doubt: str) -> Citation:
    """Makes a citation a claim until the referee supports it, unless it is a claim already."""
    if citation.basis == Basis.CLAIMED:
        return citation
    return citation.but(basis=Basis.CLAIMED, doubt=doubt, if_supported=citation.basis)


def _freed(citation: Citation) -> Citation:
    basis = citation.if_supported or citation.basis
    return citation.but(basis=basis, doubt="", if_supported=None, typed_in=None)


def _is_specific(quote: str, text: str) -> bool:
    """Tells whether a quote says enough: it is long, or whole lines, or several whole words."""
    if len(quote) >= _SHORTEST_PART or _is_whole_lines(quote, text):
        return True
    if len(_UNSPACED_SCRIPT.findall(quote)) >= _SHORTEST_UNSPACED:
        return True
    has_whole_words = re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", fold(text))
    return bool(has_whole_words) and len(re.findall(r"\w+", quote)) >= 2


def _is_from_memory(event: Event, quote: str) -> bool:
    """Tells whether a quote was read from memory, going by the command and the output.

    It looks at the whole of each quoted line, because a quote can leave out the telling part.
    """
    if _READS_MEMORY.search(event.request) or _BRIEFING in event.text:
        return True
    return any(_LINE_OF_MEMORY.search(line) for line, _, _ in _quoted_lines(quote, event.text))


def _is_output(event: Event) -> bool:
    if event.kind == Kind.HEARD:
        # A watch's output is. Mail and a webhook's body are only what their senders claim.
        return "sender" not in event.data and not is_from_webhook(event)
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
