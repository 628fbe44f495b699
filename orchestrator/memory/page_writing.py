"""Checks a request to write a page, and works out the page. The descriptions are prompts."""

from datetime import datetime

from pydantic import BaseModel, Field

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.memory.files import tidy
from orchestrator.memory.page_file import PAGE_DESCRIPTION_LIMIT, PAGE_LIMIT, Page
from orchestrator.memory.pages import Pages
from orchestrator.memory.tool_inputs import Text
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.text import brief, fold


class WritePage(BaseModel):
    """Keep knowledge that was work to get (a schema, a map of the code, a tool's quirks, findings)
    as Markdown, one page for each subject. Empty text removes the page."""

    name: Text = Field(max_length=255)
    description: str = Field(default="", description="One line: when to read it.")
    text: str
    replaces: str = Field(default="", description="To edit: the exact passage that text replaces.")
    append: bool = False


class WriteSharedPage(WritePage):
    __doc__ = WritePage.__doc__

    share: bool | None = Field(default=None, description="Lets your group read it.")


class ReadPage(BaseModel):
    """Read a page."""

    name: Text = Field(max_length=320)


def written(
    pages: Pages, request: WritePage, author: Author, now: datetime
) -> tuple[str, Page | None]:
    """Gives the page's name, and what the page becomes, which is None if it is to go."""
    name = pages.name_for(request.name)
    if not name:
        raise Refused("A page's name needs a letter or a digit, as in orders-table.")
    old = pages.get(name)
    text = tidy(_new_text(name, old, request))
    if not text:
        if old is None:
            raise Refused(f"The text is empty, and there is no page {name} to remove.")
        return name, None
    if len(text) > PAGE_LIMIT:
        raise Refused(
            f"That makes {len(text):,} characters, and a page holds {PAGE_LIMIT:,}. "
            "Split it by subject."
        )
    description = fold(tidy(request.description)) or (old.description if old else "")
    description = description or text.partition("\n")[0].lstrip("# ")
    refuse_secrets(request.name, description, text)
    share = request.share if isinstance(request, WriteSharedPage) else None
    return name, Page(
        name=name,
        description=brief(description, PAGE_DESCRIPTION_LIMIT),
        text=text,
        author=author,
        at=now,
        shared=bool(old and old.shared) if share is None else share,
    )


def says_the_same(one: Page | None, other: Page | None) -> bool:
    if one is None or other is None:
        return one is other
    return one == other.but(author=one.author, at=one.at)


def _new_text(name: str, old: Page | None, request: WritePage) -> str:
    if len(request.text) > 2 * PAGE_LIMIT:
        raise Refused(f"A page holds {PAGE_LIMIT:,} characters. Split it by subject.")
    if not request.replaces:
        return f"{old.text}\n\n{request.text}" if old and request.append else request.text
    if old is None:
        raise Refused(f"There is no page {name}. To make it, leave out `replaces`.")
    places = old.text.count(request.replaces)
    if places != 1:
        raise Refused(
            f"`replaces` must be in {name} exactly once, and is there {places} times. "
            "Copy a whole passage from `read_page`."
        )
    return old.text.replace(request.replaces, request.text)
