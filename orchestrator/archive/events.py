"""Turns the journal into plain records and back, so that SQLite never reads an archive."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from orchestrator.archive.container import JOURNAL, InvalidArchive, Reader, Writer, first_problem
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.home.history import History
from orchestrator.host import GENOME
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.payload_check import check_imported
from orchestrator.journal.payloads import TriggerSet
from orchestrator.journal.stand_ins import Row
from orchestrator.journal.store import Journal
from orchestrator.waking.protocol import Watch
from orchestrator.waking.triggers.consent import EarlierTrigger

_WITH_COMMITS = (Kind.BORN, Kind.WAKE_STARTED, Kind.GENOME, Kind.PROPOSED)
COMMITS = ("commit", "base", "source", "upstream")
"""The keys whose values reach git."""
EVENTS = ("through", "event", "read_through", "seen_through", "returns_to", "generation")
"""The keys that name an earlier event."""


class ArchivedEvent(BaseModel):
    """An event in an archive. Its wake's number follows from the events before it."""

    id: int
    at: AwareDatetime = Field(
        ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)
    )
    phase: Phase
    kind: Kind
    text: str
    data: dict[str, Any]


@dataclass
class JournalSummary:
    events: int = 0
    watch: Watch | None = None
    """The watch that its last wake left, which even a wake that is cut off carries on."""
    watch_set_by: int = 0
    triggers: dict[str, EarlierTrigger] = field(default_factory=dict)
    """Those that stand at its end, by their ids."""

    def follow_triggers(self, entry: ArchivedEvent) -> None:
        if entry.kind == Kind.TRIGGER_SET:
            data = cast(TriggerSet, entry.data)
            self.triggers[data["id"]] = EarlierTrigger(data, entry.text)
        elif entry.kind == Kind.TRIGGER_DROPPED:
            self.triggers.pop(entry.data["id"], None)
        elif entry.kind in (Kind.FORKED, Kind.IMPORTED):
            self.triggers.clear()


def write(journal: Journal, through: int, archive: Writer, scrub: ExportRedactor) -> set[str]:
    """Writes the events up to `through` into the archive, and gives the commits that they name."""
    commits = set()
    with archive.member(JOURNAL) as put:
        for event in journal.since(0):
            if event.id > through:
                break
            archived = ArchivedEvent(
                id=event.id,
                at=event.at,
                phase=Phase(event.phase),
                kind=Kind(event.kind),
                text=scrub.text(event.text),
                data=scrub.json(event.data),
            )
            put(archived)
            if event.kind in _WITH_COMMITS:
                commits |= {archived.data[key] for key in COMMITS if archived.data.get(key)}
    return commits


def examine(archive: Reader) -> JournalSummary:
    """Raises InvalidArchive, unless each event is one that Torpor could have written there."""
    summary = JournalSummary()
    proposed: list[str] = []
    has_losses = False
    for entry, _ in archive.records(JOURNAL, ArchivedEvent, "Checking"):
        summary.events += 1
        has_losses |= entry.kind == Kind.NOTICE and entry.data.get("lost") is True
        try:
            check_imported(entry.kind, entry.data)
            if entry.kind == Kind.WAKE_ENDED:
                watch = entry.data["watch"]
                summary.watch = Watch(**watch) if watch else None
                summary.watch_set_by = entry.id
        except ValidationError as error:
            raise InvalidArchive(
                f"the event e{summary.events} is not valid ({first_problem(error)})"
            ) from None
        if fault := _out_of_place(entry, summary.events, proposed, has_losses):
            raise InvalidArchive(f"the event e{summary.events} {fault}")
        summary.follow_triggers(entry)
        if entry.kind == Kind.FORKED:
            summary.watch = None
    if not summary.events:
        raise InvalidArchive("its journal is empty")
    return summary


def _out_of_place(entry: ArchivedEvent, number: int, proposed: list[str], has_losses: bool) -> str:
    """Says why an event cannot stand where it does, if so. A proposal is added to `proposed`."""
    data = entry.data
    if entry.id != number or (number == 1) != (entry.kind == Kind.BORN):
        return "is out of order"
    # A mark that ran ahead would keep the next operator's messages from being delivered.
    if any(isinstance(data.get(key), int) and data[key] > number for key in EVENTS):
        return "names a later event"
    if entry.kind == Kind.PROPOSED:
        step = int(data["id"][1:]) - (int(proposed[-1][1:]) if proposed else 0)
        if step < 1 or (step > 1 and not has_losses):  # A lost event may have been a proposal.
            return "numbers its proposal out of order"
        proposed.append(data["id"])
    if entry.kind in (Kind.DECIDED, Kind.TRIAL, Kind.READING) and data["id"] not in proposed:
        return "names an unknown proposal"
    if entry.kind == Kind.HEARD and not data.keys() & {"sender", "target"}:
        return "must have a sender or a target"
    if entry.kind == Kind.EVALUATION_ENDED and not entry.text:
        return "has no text"
    return ""


def rows(
    archive: Reader, history: History, commits: Mapping[str, str], without_watch: int
) -> Iterator[Row]:
    """Gives an examined archive's events, with the commits and versions of the rebuilt history.

    `without_watch` is the id of the event whose watch is left out.
    """
    versions: dict[str, str] = {}
    present = {*commits.values()}
    for entry, _ in archive.records(JOURNAL, ArchivedEvent, "Journal"):
        data = entry.data
        if entry.kind in _WITH_COMMITS:
            for key in COMMITS:
                if isinstance(data.get(key), str):
                    data[key] = commits.get(data[key], data[key])
        if entry.kind in (Kind.BORN, Kind.GENOME) and data["commit"] in present:
            version = history.version(GENOME, data["commit"])
            versions[data["version"]] = version
            data["version"] = version
        elif entry.kind == Kind.WAKE_STARTED:
            data["genome"] = versions.get(data["genome"], data["genome"])
            if data["commit"] not in present:  # The operator had reset it away, and git pruned it.
                data["commit"] = history.head()
        elif entry.kind == Kind.TRIAL:
            against = data["trial"]["against"]
            data["trial"]["against"] = versions.get(against, against)
        elif entry.id == without_watch:
            data["watch"] = None
        yield entry.at, entry.phase, entry.kind, entry.text, data
