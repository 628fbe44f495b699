"""Turns text and dates into what an index holds, and a query into what it looks up."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date

from orchestrator.text import storable

# Marks belong to their word, or Hindi and Thai would fall apart at every vowel.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"

_MAX_TERMS = 48
_MAX_PARTS = 16
_STOP_WORDS = """
    a about after all also am an and any are aren as at be been before being both but by can could
    couldn d did didn do does doesn doing don during each for from had has hasn have haven having
    he her here hers him his how i if in into is isn it its just ll m many may me might much my of
    on or our re s she should so some such t than that the their them then there these they this
    those to us ve was wasn we were what when where which while who whom whose why will with would
    you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# The stemmer only strips endings.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught child/children choose/chose/chosen come/came draw/drew/drawn drive/drove/driven
    eat/ate/eaten fall/fell/fallen feel/felt find/found fly/flew/flown forget/forgot/forgotten
    freeze/froze/frozen get/got/gotten give/gave/given go/went/gone grow/grew/grown hang/hung
    hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led leave/left lose/lost
    make/made mean/meant meet/met pay/paid person/people run/ran say/said see/saw/seen sell/sold
    send/sent sleep/slept speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown win/won write/wrote/written
"""
_FORMS = {word: forms.split("/") for forms in _IRREGULAR.split() for word in forms.split("/")}

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# These two take longer to compile than a message takes to post, and plain ASCII never needs them.
_IDEOGRAPH = f"[{_HAN}]"
# Thai, Lao, Tibetan, Burmese, Khmer, kana, and Hangul, which joins its particles to its words.
_UNSPACED = f"([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}]+)"
_SIGN = re.compile(r"([^\w\x00-\x7f])\1*")
_WORD = re.compile(r"[^\x00-/:-`{-\x7f]+")  # 0-9, a-z and all beyond ASCII, but quick to compile.
_JOINED = re.compile(rf"{_WORD.pattern}(?:[-_./:@]+{_WORD.pattern})*")

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)")
_WRITTEN_DATE = re.compile(
    r"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?"
    rf"({'|'.join(_MONTHS)}|{'|'.join(month[:3] for month in _MONTHS)})\b"
    r"(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(\d{4})\b)?"
)


def indexed(text: str, day: date | None) -> str:
    """The text as the tokenizer needs it, followed by a word for each way to name its date."""
    if not text.isascii():
        text = re.sub(_UNSPACED, _spaced, _plain(text))
    if day is None:
        return text
    return f"{text} {_date(day.year, day.month, day.day)} {_date(day.year, day.month)} " + (
        f"{_date(0, day.month, day.day)} {_date(0, day.month)}"
    )


def query_terms(query: str) -> list[str]:
    """FTS5 phrases, so no query can be read as syntax. Stop words count if they are all it has."""
    plain = _plain(storable(query))
    terms = list(_terms(plain))
    telling = [term for term in terms if term not in STOP_WORDS]
    forms = [form for term in telling for form in _FORMS.get(term, ())]
    chosen = dict.fromkeys([*_dates(" ".join(plain.split())), *(telling or terms), *forms])
    return list(map(quoted, chosen))[:_MAX_TERMS]


def asked_words(query: str) -> dict[str, list[str]]:
    """Gives each telling word of a query, with the terms that stand for it. A date is one word."""
    plain = " ".join(_plain(storable(query)).split())
    dates = list(map(quoted, _dates(plain)))
    if dates:
        plain = _WRITTEN_DATE.sub(" ", _ISO_DATE.sub(" ", plain))
    found = words(plain)
    telling = [word for word in found if word not in STOP_WORDS]
    if not (telling or dates):
        telling = found
    asked = {word: list(map(quoted, _FORMS.get(word, [word]))) for word in telling}
    return asked | ({"": dates} if dates else {})


def quoted(text: str) -> str:
    """As an FTS5 phrase."""
    return '"{}"'.format(storable(text).replace('"', '""'))


def trigrams(texts: Iterable[str]) -> str:
    """An FTS5 expression that whatever holds all these texts matches. Empty if all are short."""
    found = dict.fromkeys(text[at : at + 3] for text in texts for at in range(len(text) - 2))
    return " ".join(map(quoted, list(found)[:_MAX_TERMS]))


def words(text: str) -> list[str]:
    """The words and character pairs of a text, without regard to case."""
    return [term for term in _terms(_plain(text)) if " " not in term]


def _plain(text: str) -> str:
    """In one case and one form, with a word for each symbol and without other scripts' stops."""
    return unicodedata.normalize("NFKC", _SIGN.sub(_sign, text)).casefold()


def _sign(run: re.Match[str]) -> str:
    sign, category = run[1], unicodedata.category(run[1])
    if category[0] == "M":
        return "" if "\ufe00" <= sign <= "\ufe0f" else run[0]
    # An emoji that is newer than Python's tables is unassigned.
    return f" 0sign{ord(sign)} " if category[0] == "S" or category == "Cn" else " "


def _terms(plain: str) -> Iterator[str]:
    for position, part in enumerate([plain] if plain.isascii() else re.split(_UNSPACED, plain)):
        if position % 2:
            yield from _pairs(part) or [part]
            yield from re.findall(_IDEOGRAPH, part)  # One alone is often a word.
            continue
        for joined in _JOINED.findall(part):
            parts = _WORD.findall(joined)
            if 1 < len(parts) <= _MAX_PARTS:
                yield " ".join(parts)  # A path or an address counts for more when it is whole.
            yield from parts


def _spaced(run: re.Match[str]) -> str:
    return f" {' '.join([*run[0], *_pairs(run[0])])} "


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _dates(plain: str) -> Iterator[str]:
    named = [(year, int(month), day) for year, month, day in _ISO_DATE.findall(plain)]
    for found in _WRITTEN_DATE.finditer(plain):
        before, name, after, year = found.groups("")
        # Alone, "may" and "dec" are more often something else.
        is_clear = name in _MONTHS and (name != "may" or plain.endswith("in ", 0, found.start()))
        if before or after or year or is_clear:
            month = [month[:3] for month in _MONTHS].index(name[:3]) + 1
            named.append((year, month, before or after))
    for year, month, day in named:
        yield _date(int(year or 0), month)
        if day:
            yield _date(int(year or 0), month, int(day))


def _date(year: int, month: int, day: int = 0) -> str:
    return f"0date{year:04}{month:02}{day:02}"
