"""The dashboard's view of a creature's pages."""

from orchestrator.actions.creature import Creature
from orchestrator.errors import NotFound
from orchestrator.memory import page_file
from orchestrator.web.creature_pages import creature_page
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import CREATURE, Handlers, Number

PAGES: Handlers[Page] = Handlers()
ALL = f"{CREATURE}/pages"
_ONE = f"{ALL}/{{id}}"
_LISTED = 50
LARGEST_FORM = 13 * page_file.PAGE_LIMIT
"""A form spells one character in up to twelve bytes."""


@PAGES.at(ALL)
def pages_page(creature: Creature, page: Number = 1) -> Page:
    return creature_page(
        creature,
        "pages",
        pages=Pagination.of(creature.pages.list(), page, _LISTED),
        board=creature.pages.board()[:_LISTED],
        held=creature.pages.held(),
    )


@PAGES.at(_ONE)
def one_page(creature: Creature, id: str) -> Page:
    """A page that was removed, or is only held, still has its history."""
    try:
        found = creature.pages.read(id)
    except NotFound:
        found = None
    log = creature.pages.log(id)[::-1]
    version = creature.pages.version_of(found) if found else ""
    return creature_page(creature, "page", id=id, page=found, version=version, log=log[:_LISTED])
