"""Makes text from anywhere safe to store, to send and to show."""

import codecs
import hashlib
import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_PLAIN = re.compile(r"[^\n\t\x20-\x7e]")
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
        char = match.group()
        hidden = unicodedata.category(char) in _HIDDEN_CATEGORIES or _BLANK.match(char)
        return char.encode("unicode_escape").decode() if hidden else char

    return _NOT_PLAIN.sub(spell, text)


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


def decode(data: bytes) -> str:
    """A text file as any editor may have saved it, with plain line ends."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        text = data.decode("utf-32", "replace")
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    elif data.count(0) > len(data) // 4:
        order = "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
        text = data.decode(order, "replace")
    else:
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    lines = text.lstrip("\ufeff").rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n")
    return storable(lines.replace("\r", "\n"))
