"""Writes each dream's notes into days/, and reads the lessons that are marked in them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from itertools import count
from pathlib import Path

from orchestrator.text import decode, fold

_MOST_LESSONS = 10
_BULLET = r"(?:[-*+•]|\d+[.)])"
_LESSON = re.compile(
    rf"^[ \t]*{_BULLET}?[ \t]*[*_]*(?:\[lesson\]:?|lesson[*_]*:)[*_]*[ \t]*"
    rf"(?P<text>\S.*(?:\n[ \t]+(?!{_BULLET}\s)\S.*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"## ([01]\d|2[0-3]):([0-5]\d), dream \d+, after (wake \d+)")


@dataclass(frozen=True)
class Lesson:
    text: str
    at: datetime
    context: str


def path(day: date) -> str:
    return f"days/{day}.md"


def section(
    when: datetime, dream: int, wake: int, text: str, is_news: Callable[[str], bool]
) -> str:
    """Formats one dream's notes as a section of the day's file.

    A lesson that is no news, or one too many, loses its mark, so the night pass skips it.
    """
    marked = count()

    def judged(lesson: re.Match[str]) -> str:
        if not is_news(lesson["text"]):
            return f"Repeated: {lesson['text']}"
        return lesson[0] if next(marked) < _MOST_LESSONS else f"Also: {lesson['text']}"

    text = _LESSON.sub(judged, text)
    text = re.sub(r"(?m)^#{1,2} ", "### ", text)  # No line of it can pass for a dream's heading.
    return f"## {when:%H:%M}, dream {dream}, after wake {wake}\n\n{text}\n\n"


def lessons(folder: Path, day: date, zone: tzinfo | None) -> Iterator[Lesson]:
    file = folder / path(day)
    text = decode(file.read_bytes()) if file.is_file() else ""
    for part in re.split(r"(?m)^(?=##\s)", text):
        if heading := _HEADING.match(fold(part)):
            time_of_day = time(int(heading[1]), int(heading[2]))
            context = heading[3]
        else:
            time_of_day = time()
            context = f"the notes of {day}"
        at = datetime.combine(day, time_of_day, zone).astimezone(UTC)
        for lesson in _LESSON.finditer(part):
            yield Lesson(fold(lesson["text"]), at, context)
