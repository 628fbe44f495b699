"""Brings torpor.db back in line with the journals and the clock.

torpor.db knows a creature only by its folder's name. When a folder is renamed, or torpor.db is lost
or replaced by an older one, the journal in the folder says what was spent and whether it may run.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from orchestrator.clock import Clock
from orchestrator.errors import FAULTS, TorporError
from orchestrator.home.ledger import Charge
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal import accounts
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ModelReplied
from orchestrator.journal.store import Journal

_ROUNDING_USD = 1e-7


@dataclass(frozen=True)
class _Stranger:
    """A folder that torpor.db does not know as it is, with what its journal says."""

    name: str
    settings_written: int
    last_reply: Event[ModelReplied] | None
    charges: list[Charge]
    paused: bool
    parked: str

    @property
    def usd(self) -> float:
        return sum(charge.usd for charge in self.charges)


def reconcile(home: Home, index: TorporDb, clock: Clock, name: str | None = None) -> list[str]:
    """Corrects torpor.db, and gives the creatures whose records it restored.

    It opens only the journal of `name`, and those of folders that are new or have new settings.
    """
    index.pull_back_future(clock.now())
    written = home.settings_times()
    seen = index.settings_seen()
    strangers = []
    for folder, time in written.items():
        if folder == name or not _is_stamp_of(seen.get(folder, ""), time):
            with _unless_damaged(), _journal(home.place_for(folder), clock) as journal:
                if not is_known(home.place_for(folder), journal, index):
                    strangers.append(_read(folder, time, journal))
    if not strangers:
        return []
    with index.transaction(durable=True):
        settled = written.keys() - {stranger.name for stranger in strangers}
        former = _former_names(index, strangers, settled)
        index.rename({old: new for new, old in former.items()})
        for stranger in strangers:
            if not _is_a_copy(home, index, clock, stranger):
                _book_what_is_missing(index, stranger, clock.now())
            if stranger.paused:
                index.update(stranger.name, paused=True, due=None)
            if stranger.parked:
                index.update(stranger.name, parked=stranger.parked, due=None)
    return [stranger.name for stranger in strangers]


def is_known(creature: CreaturePaths, journal: Journal, index: TorporDb) -> bool:
    """Tells whether what torpor.db holds under this folder's name is this journal's, and whole."""
    row = index.summary(creature.name)
    if row.last_event is None:
        return False
    reply = accounts.last_paid_reply(journal)
    if reply is None or index.ledger.holds(creature.name, reply.data["cost_usd"]):
        return True
    # A folder that was copied by hand has not paid for its last reply, but was planned after it.
    is_same_folder = _is_stamp_of(row.settings_seen, creature.settings.stat().st_mtime_ns)
    return is_same_folder and row.last_event >= reply.at


def _is_stamp_of(settings_seen: str, written: int) -> bool:
    """The stamp ends with the time of creature.toml, which a rename does not change."""
    return settings_seen.endswith(f" {written}")


def _unless_damaged() -> suppress:
    """A creature whose journal does not open cannot run, and must not stop the others."""
    return suppress(*FAULTS)


@contextmanager
def _journal(creature: CreaturePaths, clock: Clock) -> Iterator[Journal]:
    if not creature.journal.stat().st_size:  # Opening it would make a new one in its place.
        raise TorporError(f"{creature.journal} is empty.")
    with Journal(creature.journal, clock) as journal:
        yield journal


def _read(name: str, settings_written: int, journal: Journal) -> _Stranger:
    return _Stranger(
        name=name,
        settings_written=settings_written,
        last_reply=accounts.last_paid_reply(journal),
        charges=list(accounts.charges(journal)),
        paused=accounts.is_paused(journal),
        parked=accounts.why_parked(journal),
    )


def _former_names(index: TorporDb, strangers: list[_Stranger], settled: set[str]) -> dict[str, str]:
    """Gives, for each folder that was renamed, the name under which torpor.db has its records."""
    stamps = {name: s for name, s in index.settings_seen().items() if name not in settled}
    payers_of = {stranger.name: _payers(index, stranger) for stranger in strangers}
    taken = settled | {name for name, payers in payers_of.items() if name in payers}
    former: dict[str, str] = {}
    for stranger in strangers:
        same_folder = {n for n, s in stamps.items() if _is_stamp_of(s, stranger.settings_written)}
        payers = set() if stranger.name in taken else payers_of[stranger.name] - taken
        # Two folders may have one time, and two creatures one cost, so both together count most.
        ranked = [*sorted(same_folder & payers), *sorted(same_folder), *sorted(payers)]
        free = [name for name in ranked if name not in former.values()]
        if free:
            former[stranger.name] = free[0]
    return former


def _payers(index: TorporDb, stranger: _Stranger) -> set[str]:
    """Gives the names that were charged for a call like its last, and for as much in all."""
    if stranger.last_reply is None:
        return set()
    names = index.ledger.charged(stranger.last_reply.data["cost_usd"])
    return {name for name in names if index.ledger.spent(name) >= stranger.usd - _ROUNDING_USD}


def _is_a_copy(home: Home, index: TorporDb, clock: Clock, stranger: _Stranger) -> bool:
    """Tells whether another creature here has the very same last reply, and has paid for it."""
    reply = stranger.last_reply
    if reply is None:
        return False
    for name in index.ledger.charged(reply.data["cost_usd"]) - {stranger.name}:
        with _unless_damaged(), _journal(home.place_for(name), clock) as journal:
            if journal.get(reply.id) == reply:
                return True
    return False


def _book_what_is_missing(index: TorporDb, stranger: _Stranger, now: datetime) -> None:
    """Books the newest charges, until the ledger has as much as the journal."""
    missing = stranger.usd - index.ledger.spent(stranger.name)
    for charge in reversed(stranger.charges):
        if missing < _ROUNDING_USD:
            return
        index.ledger.book(stranger.name, replace(charge, at=min(charge.at, now)))
        missing -= charge.usd
