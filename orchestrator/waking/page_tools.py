"""The tools with which a creature writes and reads its pages."""

from difflib import get_close_matches
from functools import partial

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import page_prompt
from orchestrator.memory.page_writing import (
    ReadPage,
    WritePage,
    WriteSharedPage,
    says_the_same,
    written,
)
from orchestrator.memory.pages import Pages
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import brief


def add_tools(toolbox: Toolbox, records: Records) -> None:
    shape = WriteSharedPage if records.settings.group else WritePage
    toolbox.add("write_page", shape, partial(_write_page, records))
    toolbox.add("read_page", ReadPage, partial(_read_page, records))


def _write_page(records: Records, request: WritePage) -> str:
    if request.name in records.board.listings():
        raise Refused("That is another creature's page. Write one of your own, or mail them.")
    with records.memory.change(Author.CREATURE, "Write a page") as change:
        name, page = written(change.pages, request, Author.CREATURE, records.clock.now())
        if says_the_same(page, change.pages.get(name)):
            return f"The page {name} says that already."
        change.pages.set(name, page, Author.CREATURE)
    if page is None:
        return f"Removed the page {name}."
    if records.settings.memory.review != "none":
        return f"Wrote the page {name}. After your next dream it waits for your operator's review."
    return f"Wrote the page {name}. Your memory lists it after your next dream."


def _read_page(records: Records, request: ReadPage) -> str:
    return read_page(records, records.memory.pages(), request)


def read_page(records: Records, pages: Pages, request: ReadPage) -> str:
    typed = request.name.strip("[]")
    if "/" in typed and (shared := records.board.page(typed)):
        return page_prompt.in_full(shared, records.settings, owner=typed.partition("/")[0])
    name = pages.name_for(typed)
    if page := pages.get(name):
        return page_prompt.in_full(page, records.settings, is_unread=name in pages.unread)
    if name in pages.held:
        raise Refused(f"The page {name} waits for the operator's approval.")
    alike = get_close_matches(name, [*pages.listed, *records.board.listings()], 5, 0.5)
    hint = f"Similar names: {', '.join(alike)}." if alike else "`recall` searches all pages."
    raise Refused(f"There is no page {brief(typed, 80)}. {hint}")
