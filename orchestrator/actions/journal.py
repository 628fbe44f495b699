"""Reading a creature's journal."""

from collections.abc import Iterator

from orchestrator.actions.inputs import event_id, require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.journal.corrections import corrections_since
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.payloads import MessagePosted
from orchestrator.journal.store import Journal
from orchestrator.views import event_feed
from orchestrator.views.timeline import Episode, timeline


class JournalActions(CreatureActions):
    """`creature.journal`: every thought, command and result. An event is named as 12 or "e12"."""

    def events(self, *, after: int | str | None = None, limit: int = 100) -> list[Event]:
        """Gives the events that follow `after`, or else the latest, oldest first."""
        require_number("limit", limit, 1)
        start = None if after is None else event_id(after)
        with self._open() as journal:
            return event_feed.events_after(journal, start, limit)

    def stream(self, *, last: int | None = None, follow: bool = False) -> Iterator[Event]:
        """Yields all events or the last few, and with `follow` each new one as it comes."""
        require_number("last", last, 0)
        with self._target.reading() as records:
            yield from event_feed.events(records, last, follow)

    def event(self, id: int | str) -> Event:
        """Gives one event."""
        with self._target.reading() as records:
            return event_feed.find_event(records, str(id))

    def latest(self) -> int:
        """Gives the number of the newest event."""
        with self._open() as journal:
            return event_feed.latest(journal)

    def arrival(self) -> Event:
        """Gives the event with which its own life in this home began: a birth, fork or import."""
        with self._open() as journal:
            found: list[Event] = [
                event
                for kind in (Kind.BORN, Kind.FORKED, Kind.IMPORTED)
                for event in journal.tail(1, kind)
            ]
            return max(found or event_feed.events_after(journal, 0, 1), key=lambda event: event.id)

    def last_message(self, *, before: int | str) -> Event[MessagePosted] | None:
        """Gives the latest message that it was sent before an event."""
        with self._open() as journal:
            return next(iter(journal.tail(1, MessagePosted, event_id(before))), None)

    def timeline(self, *, before: int | str | None = None, limit: int = 30) -> list[Episode]:
        """Gives the wakes, dreams and other episodes that have ended, newest first."""
        require_number("limit", limit, 1)
        end = None if before is None else event_id(before)
        with self._open() as journal:
            return timeline(journal, limit, end)

    def corrections(self, *, since: int | str = 0) -> dict[int, str]:
        """Maps the number of each report that a dream refuted to what the dream found."""
        with self._open() as journal:
            return corrections_since(journal, event_id(since))

    def _open(self) -> Journal:
        return Journal(self._target.existing().journal, self._target.clock)
