"""Makes text from anywhere safe to store, to send and to show."""

import hashlib
import json
import logging
import re
import unicodedata
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# The flags of England, Scotland and Wales are spelt with tag characters.
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
]
_NOT_PLAIN = re.compile("|".join([*_FLAGS, r"[^\n\t\x20-\x7e]"]))
_JOINERS = "\u200c\u200d"
_ARABIC_SIGNS = "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd"
_LINE_END = re.compile(r"\r\r\n|\r\n|\r")
# Plain ASCII can pass for one of these by accident.
_SEVEN_BIT_ENCODINGS = ("utf-7", "hz")
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Letters and marks that draw nothing: Hangul fillers, and the selectors used to smuggle data.
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0d\U000e0100-\U000e01ef]")


def storable(text: str) -> str:
    """Replaces NULs and lone surrogates, which SQLite, git and the API cannot carry."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> Any:
    return map_strings(storable, value)


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    """Gives a copy of a JSON value in which `change` was applied to every string and every key."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(change, item) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(change, item) for key, item in value.items()}
    return value


def visible(text: str) -> str:
    """Spells out terminal escapes, direction overrides and other hidden characters."""

    def spell(match: re.Match[str]) -> str:
        found = match.group()
        if len(found) > 1 or not _is_hidden(found):
            return found
        previous = text[match.start() - 1] if match.start() else " "
        if _is_ordinary_after(previous, found):
            return found
        return found.encode("unicode_escape").decode()

    return _NOT_PLAIN.sub(spell, text)


def _is_hidden(char: str) -> bool:
    if char in _ARABIC_SIGNS:
        return False
    return unicodedata.category(char) in _HIDDEN_CATEGORIES or bool(_BLANK.match(char))


def _is_ordinary_after(previous: str, char: str) -> bool:
    """Says whether a script needs this hidden character here. A run of them is never ordinary."""
    if _is_hidden(previous):
        return False
    if char in _JOINERS:  # Persian, the Indic scripts and emoji are spelt with these.
        return previous >= "\u0600" and unicodedata.category(previous)[0] in "LMS"
    if char == "\u200f":  # The right-to-left mark changes nothing after such a letter.
        return unicodedata.bidirectional(previous) in ("R", "AL")
    return False


def fold(text: str) -> str:
    """Puts a text on one line, with every run of white space as one space."""
    return " ".join(text.split())


def brief(text: str, limit: int) -> str:
    """Shortens a text to one line of at most `limit` characters."""
    line = fold(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Keeps a head and a tail of `limit` characters together, and counts what lay between."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[len(text) - half :]}"


def last_lines(output: str) -> str:
    """Gives the end of a command's output, where the outcome usually stands."""
    return "\n".join(output.splitlines()[-3:])[-400:]


def indent(text: str, prefix: str = "    ") -> str:
    """Puts every line behind a prefix, so that none can pass for the structure around it."""
    return "\n".join(prefix + line for line in text.splitlines())


def short_hash(data: bytes) -> str:
    """Gives a hash that is short enough to name a thing by its content."""
    return hashlib.sha256(data).hexdigest()[:12]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    """Writes a length of time in its most natural unit."""
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")


def near(at: datetime | None, now: datetime) -> str:
    """Writes a time as its distance from now."""
    if at is None:
        return "-"
    seconds = (at - now).total_seconds()
    return f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def to_json(value: object) -> str:
    """Writes one line of JSON in ASCII, so that it is harmless on a terminal too."""
    return json.dumps(value, default=_plain).replace("\x7f", "\\u007f")


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.model_dump(mode="json")


def decode(data: bytes, name: object = None) -> str:
    """Reads a text file as any editor may have saved it, and gives it plain line ends.

    With the file's `name`, the operator is told if its encoding had to be guessed.
    """
    encoding = _encoding_of(data)
    if name and not _is_unicode(encoding):
        _say_once(f"{name} is not Unicode, so it was read as {encoding}. Better save it as UTF-8.")
    text = data.decode(encoding, "replace").lstrip("\ufeff").rstrip("\x1a")
    return storable(_LINE_END.sub("\n", text))


def assumed_encoding(data: bytes) -> str | None:
    """Names the encoding that `decode` guesses for these bytes, or gives None for Unicode."""
    encoding = _encoding_of(data)
    return None if _is_unicode(encoding) else encoding


def _is_plainly_utf8(data: bytes) -> bool:
    """UTF-16 and ISO-2022 can pass for UTF-8, but are given away by NULs and escapes."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data and b"\x1b" not in data


def _encoding_of(data: bytes) -> str:
    if _is_plainly_utf8(data):
        return "utf-8"
    import chardet  # It takes 27 MB, which the orchestrator would keep for good.

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_SEVEN_BIT_ENCODINGS,
    )
    return found["encoding"] or "utf-8"


def _is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith(("utf", "ascii"))


@lru_cache(maxsize=256)
def _say_once(warning: str) -> None:
    logging.getLogger("torpor").warning("%s", visible(warning))
