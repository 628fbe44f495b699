"""Reading and changing a creature's pages."""

from __future__ import annotations

import builtins

from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import Refused, TorporError
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import page_file
from orchestrator.memory.operator_edits import EditResult
from orchestrator.memory.page_file import Page
from orchestrator.memory.page_writing import WriteSharedPage, says_the_same, written
from orchestrator.memory.store import MemoryChange
from orchestrator.text import short_hash
from orchestrator.views.memory_history import Logged, page_log
from orchestrator.views.pages import (
    HeldPageChange,
    PageSummary,
    held_changes,
    named_page,
    summaries,
)


class PageActions(CreatureActions):
    """`creature.pages`: its notes, one Markdown page for each subject.

    Each change is one commit, and `memory.undo` takes the `id` of its result.
    """

    def list(self) -> builtins.list[PageSummary]:
        """Gives every page without its text, the one that changed last first."""
        with self._target.reading() as records:
            pages = records.memory.pages()
            return summaries(pages.listed, set(pages.unread))

    def board(self) -> builtins.list[PageSummary]:
        """Gives the pages that the others of its group share, each named `CREATURE/PAGE`."""
        with self._target.reading() as records:
            return summaries(records.board.listings(), set())

    def read(self, name: str) -> Page:
        """Gives one page, which may be from the board."""
        with self._target.reading() as records:
            return named_page(records, name)

    @staticmethod
    def version_of(page: Page) -> str:
        """Names what a page says, so that `write` can tell whether it still does."""
        return short_hash(page_file.write(page))

    def log(self, name: str) -> builtins.list[Logged]:
        """Gives the changes to one page, oldest first, also if it has been removed."""
        with self._target.reading() as records:
            return page_log(records, name)

    def held(self) -> builtins.list[HeldPageChange]:
        """Gives the changes that wait for the operator. `memory.accept` takes `pages/NAME`."""
        with self._target.reading() as records:
            return held_changes(records.memory.pages())

    def write(
        self,
        name: str,
        text: str,
        *,
        description: str = "",
        share: bool | None = None,
        replaces: str | None = None,
    ) -> EditResult:
        """Adds or replaces a page. With no description, it keeps its own or takes line one.

        With `replaces`, which is what `version_of` gave, it refuses if the page has changed since.
        """
        if not text.strip():
            raise TorporError("The text is empty. To remove a page, use `torpor page remove`.")
        request = WriteSharedPage.model_construct(
            name=name, text=text, description=description, share=share
        )
        with self._target.changing() as operation:
            records = operation.records
            if records.memory.holds_a_secret([name, text, description]):
                raise TorporError("That holds one of your secrets. Say where it is kept instead.")
            with records.memory.change(Author.OPERATOR, "Write a page") as change:
                if replaces is not None and self.version_of(_own_page(records, name)) != replaces:
                    raise TorporError(
                        f"{name} was changed while you edited it, so nothing was saved."
                    )
                try:
                    name, page = written(
                        change.pages, request, Author.OPERATOR, records.clock.now()
                    )
                except Refused as refusal:
                    raise TorporError(str(refusal)) from None
                if not says_the_same(page, change.pages.get(name)):
                    change.pages.set(name, page, Author.OPERATOR)
        return _result(change)

    def remove(self, *names: str) -> EditResult:
        """Removes pages. They stay in the history."""
        with self._target.changing() as operation:
            records = operation.records
            with records.memory.change(Author.OPERATOR, "Remove pages") as change:
                for name in {_own_page(records, typed).name for typed in names}:
                    change.pages.set(name, None, Author.OPERATOR)
        return _result(change)

    def share(self, name: str, *, shared: bool = True) -> EditResult:
        """Puts a page on its group's board, or takes it off. The page keeps its author."""
        with self._target.changing() as operation:
            records = operation.records
            if shared and not records.settings.group:
                raise TorporError(
                    f"{records.name} is in no group. "
                    f"Give it one with: torpor config set {records.name} group GROUP"
                )
            with records.memory.change(Author.OPERATOR, "Share a page") as change:
                pages = change.pages
                page = _own_page(records, name)
                if page.shared != shared:
                    unread = dict(pages.unread)
                    reason = "Shared." if shared else "No longer shared."
                    pages.set(page.name, page.but(shared=shared), Author.OPERATOR, reason)
                    if page.name in unread:  # A dream has still to read the creature's change.
                        before = unread[page.name]
                        pages.unread[page.name] = before.but(shared=shared) if before else None
        return _result(change)


def _own_page(records: Records, typed: str) -> Page:
    if "/" in typed and records.board.page(typed):
        raise TorporError(f"That page is {typed.partition('/')[0]}'s. Change it there.")
    return named_page(records, typed)


def _result(change: MemoryChange) -> EditResult:
    logged = change.logged
    return EditResult(logged.id, logged.shown()) if logged else EditResult()
