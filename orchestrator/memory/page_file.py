"""A page, and the Markdown file that holds it."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Annotated

from pydantic import AwareDatetime, Field

from orchestrator.home.history import Author
from orchestrator.memory.entries import Frozen
from orchestrator.memory.files import tidy
from orchestrator.text import brief, decode

FOLDER = "pages/"
PAGE_LIMIT = 32_000
PAGE_DESCRIPTION_LIMIT = 200
_LONGEST_NAME = 60
_NAME = r"[^./\x00-\x1f][^/\x00-\x1f]{0,251}"
PATH = re.compile(rf"{FOLDER}({_NAME})\.md")
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"(?m)^description:[ \t]*(.*)$")
# A name becomes a path, and an imported memory may have been forged.
PageName = Annotated[str, Field(pattern=f"^{_NAME}$")]


class Page(Frozen):
    """Notes on one subject. They are never evidence."""

    name: PageName
    description: str
    text: str
    author: Author
    """Who changed it last."""
    at: AwareDatetime
    shared: bool = False
    """It is on the board of the creature's group."""


def page_name(typed: str) -> str:
    """Turns any text into a name, such as `Orders table.md` into `orders-table`, or into ""."""
    stem = unicodedata.normalize("NFC", typed).strip().lower().removesuffix(".md")
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in stem)
    return "-".join("".join(kept).split())[:_LONGEST_NAME].rstrip("-")


def path(name: str) -> str:
    return f"{FOLDER}{name}.md"


def write(page: Page) -> bytes:
    description = json.dumps(page.description, ensure_ascii=False)
    return f"---\ndescription: {description}\n---\n\n{page.text}\n".encode()


def read(saved: bytes) -> tuple[str, str]:
    """Gives a file's description and its text. The first line stands in for a description."""
    description, text = split(decode(saved))
    front = _FRONT_MATTER.match(text)
    body = text[front.end() :].strip() if front else text
    first_line = body.partition("\n")[0].lstrip("# ")
    return brief(description or first_line, PAGE_DESCRIPTION_LIMIT), text


def split(file: str) -> tuple[str, str]:
    """Gives the description in a file's front matter, or "", and the page's text."""
    text = tidy(file)
    front = _FRONT_MATTER.match(text)
    given = _DESCRIPTION.search(front[1]) if front else None
    if front and given and given[0] == front[1].strip():
        text = text[front.end() :].strip()  # Front matter that says more stays in the text.
    return tidy(_unquoted(given[1])) if given else "", text


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(value))
    return value.strip("'\"")
