"""Reading a creature's dreams."""

from collections.abc import Iterator

from orchestrator.actions.inputs import require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.dreaming.dream_log import DreamRecord, dream_log
from orchestrator.journal.events import Event
from orchestrator.views import dreams, event_feed


class DreamActions(CreatureActions):
    """`creature.dreams`: what each dream checked, kept and refused."""

    def all(self, *, last: int | None = None) -> list[DreamRecord]:
        """Gives all dreams or the last few, oldest first."""
        require_number("last", last, 0)
        return dream_log(self._target.existing(), last)

    def page(self, *, before: int | None = None, limit: int = 20) -> list[DreamRecord]:
        """Gives the dreams whose `sequence` is below `before`, newest first."""
        require_number("limit", limit, 1)
        with self._target.reading() as records:
            return dreams.dreams_before(records, before, limit)

    def stream(
        self, *, last: int | None = None, follow: bool = False
    ) -> Iterator[DreamRecord | Event]:
        """Yields finished dreams, and with `follow` also the events of one that is under way."""
        require_number("last", last, 0)
        with self._target.reading() as records:
            yield from event_feed.dreams(records, last, follow)

    def checks_so_far(self) -> list[Event]:
        """Gives the commands of the dream that is under way, if one is."""
        with self._target.reading() as records:
            return dreams.checks_so_far(records)
