"""A creature's pages at one moment, and the changes that one commit makes to them.

A page's text is read only when it is asked for, so that thousands of pages cost a wake little.
"""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property

from pydantic import AwareDatetime, BaseModel, ValidationError
from pydantic_core import to_json

from orchestrator.caches import cached
from orchestrator.home.history import Author
from orchestrator.home.versions import require_known_version
from orchestrator.memory import page_file, provenance
from orchestrator.memory.changes import Action, PageStep
from orchestrator.memory.entries import FORMAT, Frozen, Ruling
from orchestrator.memory.page_file import Page, PageName, page_name

RECORD = f"{provenance.FOLDER}pages.json"
Listing = tuple[str, Author, AwareDatetime, bool]
"""A page's description, author and time, and whether it is shared. A tuple is quickest to parse."""


class HeldPage(Frozen):
    """A change to a page that waits for the operator."""

    name: PageName
    proposed: Page | None
    """What accepting puts in place. Without it, accepting removes the page."""
    by: Author
    at: AwareDatetime
    reason: str
    ruling: Ruling | None = None


class PagesRecord(BaseModel):
    format: int = FORMAT
    unread: dict[PageName, Page | None] = {}
    """The pages whose change no dream has read, each as it was before, or None if it is new."""
    held: dict[PageName, HeldPage] = {}
    pages: dict[PageName, Listing] = {}
    """The page that changed longest ago comes first."""


class Pages:
    def __init__(self, load: Callable[[str], bytes | None]) -> None:
        """`load` gives a file by its path in the memory's folder, or None if there is none."""
        self._load = load
        self._written: dict[str, Page | None] = {}
        self.steps: dict[str, PageStep] = {}
        """What has been done to each page since these were read."""

    @cached_property
    def _record(self) -> PagesRecord:
        saved = parse_record(self._load(RECORD) or b"{}")
        return saved.model_copy(
            update={name: dict(getattr(saved, name)) for name in ("unread", "held", "pages")}
        )

    @property
    def listed(self) -> dict[str, Listing]:
        return self._record.pages

    @property
    def unread(self) -> dict[str, Page | None]:
        return self._record.unread

    @property
    def held(self) -> dict[str, HeldPage]:
        return self._record.held

    def name_for(self, typed: str) -> str:
        """Gives the name of the page that is meant, whether or not it exists yet."""
        if typed in self.listed:
            return typed
        name = page_name(typed.removeprefix(page_file.FOLDER))
        if name in self.listed:
            return name
        # A file that the operator made can have capitals and spaces in its name.
        return next((known for known in self.listed if page_name(known) == name), name)

    def get(self, name: str) -> Page | None:
        if name in self._written:
            return self._written[name]
        saved = self._load(page_file.path(name)) if name in self.listed else None
        if saved is None:
            return None
        description, author, at, shared = self.listed[name]
        _, text = page_file.read(saved)
        return Page(
            name=name, description=description, text=text, author=author, at=at, shared=shared
        )

    def settled(self, name: str) -> Page | None:
        """Gives a page without the change that no dream has read yet."""
        return self.unread[name] if name in self.unread else self.get(name)

    def settled_listings(self) -> dict[str, Listing]:
        listings = dict(self.listed)
        for name, before in self.unread.items():
            if before:
                listings[name] = _listing(before)
            else:
                listings.pop(name, None)
        return listings

    def put(self, page: Page, reason: str = "") -> None:
        """Adds or replaces a page. Only a change by the creature waits to be read by a dream."""
        self.set(page.name, page, page.author, reason)

    def set(self, name: str, page: Page | None, by: Author, reason: str = "") -> None:
        """Like `put`, and removes the page if it is given None."""
        old = self.get(name)
        before = self.unread.pop(name, old)
        if by == Author.CREATURE and (before or page):
            self.unread[name] = before
        self._written[name] = page
        self.listed.pop(name, None)
        if page:
            self.listed[name] = _listing(page)
        self.note(name, _action(old is not None, page is not None), page or old, reason)

    def note(
        self,
        name: str,
        action: Action,
        page: Page | None,
        reason: str = "",
        ruling: Ruling | None = None,
    ) -> None:
        """Says in the log what happened to a page."""
        description = page.description if page else ""
        self.steps[name] = PageStep(
            action=action, name=name, description=description, reason=reason, ruling=ruling
        )

    def take_edits(self, paths: Iterable[str], now: datetime) -> None:
        """Puts on record the files that the operator has saved or deleted, and rewrites none."""
        for name in [match[1] for match in map(page_file.PATH.fullmatch, paths) if match]:
            saved = self._load(page_file.path(name))
            old = self.listed.pop(name, None)
            self.unread.pop(name, None)
            description, _, _, shared = old or ("", None, None, False)
            if saved is not None:
                description, _ = page_file.read(saved)
                self.listed[name] = description, Author.OPERATOR, now, shared
            if old or saved is not None:
                action = _action(old is not None, saved is not None)
                self.steps[name] = PageStep(
                    action=action, name=name, description=description, reason="By hand."
                )

    def blank(self, blanked: Callable[[str], str]) -> None:
        """Passes all that was written through a function that takes credentials out."""

        def clean(page: Page) -> Page:
            return page.but(text=blanked(page.text), description=blanked(page.description))

        for name, step in self.steps.items():
            step.description = blanked(step.description)
            if page := self._written.get(name):
                self._written[name] = clean(page)
                self.listed[name] = _listing(clean(page))
            hold = self.held.get(name)
            if hold and hold.proposed:
                self.held[name] = hold.but(proposed=clean(hold.proposed))

    def changed_files(self) -> dict[str, bytes | None]:
        if not self.steps:
            return {}
        files: dict[str, bytes | None] = {RECORD: _serialize(self._record)}
        for name, page in self._written.items():
            files[page_file.path(name)] = page_file.write(page) if page else None
        return files


def _listing(page: Page) -> Listing:
    return page.description, page.author, page.at, page.shared


def _action(was_there: bool, is_there: bool) -> Action:
    if not is_there:
        return Action.RETIRED
    return Action.EDITED if was_there else Action.KEPT


@cached(most=8)
def parse_record(saved: bytes) -> PagesRecord:
    try:
        record = PagesRecord.model_validate_json(saved)
    except ValidationError as error:
        raise provenance.Damaged(
            f"A commit has damaged .self/{RECORD}. Revert that commit."
        ) from error
    require_known_version("This memory's record of pages", record.format, FORMAT)
    return record


def _serialize(record: PagesRecord) -> bytes:
    """Gives each page one line, so that a commit's difference can be read."""
    rest = record.model_dump_json(exclude={"pages"}).removesuffix("}")
    rows = (
        f"{json.dumps(name, ensure_ascii=False)}:{to_json(listing).decode()}"
        for name, listing in record.pages.items()
    )
    return "".join([rest, ',"pages":{\n', ",\n".join(rows), "\n}}\n"]).encode()
