"""Pages, as the operator reads them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from orchestrator.dreaming.page_review import difference
from orchestrator.errors import NotFound
from orchestrator.host import Records
from orchestrator.memory.page_file import FOLDER, PAGE_LIMIT, PATH, Page, read
from orchestrator.memory.pages import Listing, Pages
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


@dataclass(frozen=True)
class HeldPageChange:
    """All that accepting a held change would do to a page."""

    id: str
    """It is `pages/NAME`, which `memory.accept` and `memory.decline` take."""
    name: str
    action: Literal["add", "change", "remove"]
    text: str
    """A new page in full, or the lines that differ."""
    proposed: Page | None
    by: str
    at: datetime
    reason: str


def held_changes(pages: Pages) -> list[HeldPageChange]:
    changes = []
    for name, held in pages.held.items():
        present = pages.get(name)
        changes.append(
            HeldPageChange(
                id=FOLDER + name,
                name=name,
                action="remove" if held.proposed is None else "change" if present else "add",
                text=difference(present, held.proposed),
                proposed=held.proposed,
                by=held.by,
                at=held.at,
                reason=held.reason,
            )
        )
    return changes


def page_warnings(records: Records) -> list[str]:
    """Names the files in pages/ that a creature gets only in part, or not at all."""
    notes = []
    for file in sorted((records.memory.folder / FOLDER).glob("[!.#]*")):
        if file.name.endswith("~"):  # It is an editor's backup.
            continue
        path = FOLDER + file.name
        if not (PATH.fullmatch(path) and file.is_file()):
            notes.append(f"{path} is not used. A page is pages/NAME.md.")
        elif file.stat().st_size > PAGE_LIMIT and len(read(file.read_bytes())[1]) > PAGE_LIMIT:
            notes.append(f"{path} is read only in part. A page holds {PAGE_LIMIT:,} characters.")
    return notes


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
