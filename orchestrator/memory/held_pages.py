"""The operator's answer to a change of a page that was held. It goes by the label `pages/NAME`."""

from collections.abc import Sequence

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.memory.changes import Action
from orchestrator.memory.page_file import FOLDER
from orchestrator.memory.pages import HeldPage, Pages
from orchestrator.text import brief


def is_label(typed: str) -> bool:
    return typed.startswith(FOLDER)


def named(pages: Pages, ids: Sequence[str]) -> list[HeldPage]:
    """Gives the held changes that the ids name, or all of them if there is no id."""
    labels = filter(is_label, ids)
    names = dict.fromkeys(label.removeprefix(FOLDER) for label in labels) if ids else pages.held
    for name in names:
        if name not in pages.held:
            raise Refused(f"No change of the page {brief(name, 80)} is held.")
    return [pages.held[name] for name in names]


def accept(pages: Pages, held: HeldPage) -> None:
    del pages.held[held.name]
    pages.set(held.name, held.proposed, Author.OPERATOR, "The operator agreed.")


def decline(pages: Pages, held: HeldPage) -> None:
    del pages.held[held.name]
    page = held.proposed or pages.get(held.name)
    pages.note(held.name, Action.RELEASED, page, "The operator declined.")
