"""A group's board: the pages that its creatures share. It is read from them, and holds no copy."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.memory.page_file import Page
from orchestrator.memory.page_undo import pages_at
from orchestrator.memory.pages import Listing, Pages
from orchestrator.settings.files import creature_settings


class Board:
    def __init__(self, home: Home, group: str | None, clock: Clock, reader: str = "") -> None:
        """The `reader`'s own pages are left out."""
        self._home = home
        self._group = group
        self._clock = clock
        self._reader = reader

    def listings(self) -> dict[str, Listing]:
        """Gives the shared pages by `CREATURE/PAGE`, the one that changed longest ago first."""
        found: dict[str, Listing] = {}
        for member in self._members():
            with suppress(TorporError):  # Damage to one creature must not stop another's wake.
                settled = Pages(partial(saved_file, member.memory)).settled_listings()
                found |= {f"{member.name}/{name}": row for name, row in settled.items() if row[3]}
        return dict(sorted(found.items(), key=lambda item: item[1][2]))

    def page(self, label: str) -> Page | None:
        """Reads `CREATURE/PAGE` from one commit, so that no unread change can slip in."""
        owner, _, typed = label.partition("/")
        for member in self._members():
            if member.name == owner:
                history = History(member, self._clock)
                pages = pages_at(history, history.head())
                page = pages.settled(pages.name_for(typed))
                return page if page and page.shared else None
        return None

    def _members(self) -> Iterator[CreaturePaths]:
        if not self._group:
            return
        for creature in map(self._home.place_for, self._home.names()):
            with suppress(TorporError):
                is_other = creature.name != self._reader
                if is_other and creature_settings(creature).group == self._group:
                    yield creature


def saved_file(folder: Path, path: str) -> bytes | None:
    try:
        return (folder / path).read_bytes()
    except FileNotFoundError:
        return None
