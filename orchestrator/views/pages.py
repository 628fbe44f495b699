"""Pages, as the operator reads them."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.errors import NotFound
from orchestrator.host import Records
from orchestrator.memory.page_file import Page
from orchestrator.memory.pages import Listing
from orchestrator.text import brief


@dataclass(frozen=True)
class PageSummary:
    name: str
    description: str
    author: str
    at: datetime
    shared: bool
    unread: bool = False
    """No dream has read its last change, so the prompt does not show that yet."""


def summaries(listings: dict[str, Listing], unread: set[str]) -> list[PageSummary]:
    """Gives the page that changed last first."""
    return [PageSummary(name, *row, name in unread) for name, row in reversed(listings.items())]


def named_page(records: Records, typed: str) -> Page:
    """Finds one of the creature's pages, or one of its group's board by `CREATURE/PAGE`."""
    pages = records.memory.pages()
    page = records.board.page(typed) if "/" in typed else None
    page = page or pages.get(pages.name_for(typed))
    if page is None:
        raise NotFound(
            f"{records.name} has no page {brief(typed, 80)}. "
            f"`torpor page list {records.name}` shows them."
        )
    return page
