"""Makes a journal that every reader can follow from the events that survive.

Each event keeps its id. One that is lost, or that means nothing without a lost one, gives way to a
stand-in.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from orchestrator.home.git import run_git
from orchestrator.home.history import MAIN, History
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import GENOME
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import CheckData
from orchestrator.journal.stand_ins import Row, stand_in
from orchestrator.repair.git_salvage import commits_among

_PATCH_LOST = CheckData(name="record", passed=False, detail="Its patch was lost with git's files.")


class Rewrite:
    def __init__(
        self,
        creature: CreaturePaths,
        history: History,
        purpose: str,
        survivors: Callable[[], Iterator[Event[Any]]],
    ) -> None:
        self.stand_ins = 0
        """How many events `rows` has replaced."""
        self._history = history
        self._purpose = purpose
        self._survivors = survivors
        self._commits = commits_among(creature.root)
        first = ("log", "--first-parent", "--max-parents=0", "--format=%H %ct", MAIN, "--")
        self._first_commit, seconds = run_git(creature.root, *first).decode().split()
        self._begun = datetime.fromtimestamp(int(seconds), UTC)
        self._whole_wakes = _whole_wakes(survivors())
        self._generations = {1}
        self._proposals: set[str] = set()
        self._without_patch: set[str] = set()

    def rows(self) -> Iterator[Row]:
        birth = self._birth()
        yield _row(birth)
        number = birth.id
        for event in self._survivors():
            if event.id == birth.id:
                continue
            # The start of the next wake adds one to the count, if it is kept.
            kept = self._fitted(event)
            wake = event.wake - 1 if kept and kept.kind == Kind.WAKE_STARTED else event.wake
            missing = event.id - number - 1 if kept else event.id - number
            for _ in range(missing):
                yield stand_in(event.at, wake)
            if kept:
                yield _row(kept)
            self.stand_ins += missing
            number = event.id

    def _birth(self) -> Event[Any]:
        birth = next(self._survivors(), None)
        if birth is None or birth.kind != Kind.BORN:
            birth = Event(1, self._begun, 0, Phase.OPERATOR, Kind.BORN, self._purpose, {})
        data = dict(birth.data)
        if data.get("commit") not in self._commits:
            data["commit"] = self._first_commit
            data["version"] = self._history.version(GENOME, self._first_commit)
        if data.get("upstream") not in self._commits:
            data["upstream"] = data["commit"]
        return replace(birth, data=data)

    def _fitted(self, event: Event[Any]) -> Event[Any] | None:
        """Gives the event without what it says of lost things, or None if nothing is left of it."""
        data = dict(event.data)
        match event.kind:
            case Kind.WAKE_STARTED | Kind.WAKE_ENDED if event.wake not in self._whole_wakes:
                return None
            case Kind.DECIDED | Kind.TRIAL | Kind.READING if data["id"] not in self._proposals:
                return None
            case Kind.DECIDED if data.get("generation") not in {None, *self._generations}:
                data["generation"] = None
            case Kind.GENOME:
                target = data["returns_to"]
                if data["commit"] not in self._commits or (target or 1) not in self._generations:
                    return None
                if not target:
                    self._generations.add(event.id)
            case Kind.PROPOSED:
                self._fit_proposal(data)
            case Kind.FORKED:
                data["waiting"] = [each for each in data["waiting"] if each in self._proposals]
            case Kind.IMPORTED:
                whole = self._proposals - self._without_patch
                data["proposals"] = {k: v for k, v in data["proposals"].items() if k in whole}
        return replace(event, data=data)

    def _fit_proposal(self, data: dict[str, Any]) -> None:
        self._proposals.add(data["id"])
        if data["upstream"] not in self._commits:
            data["upstream"] = None
        if not {data["base"], data["commit"] or data["base"]} <= self._commits:
            self._without_patch.add(data["id"])
            data["base"] = self._first_commit
            data["commit"] = None
            data["gate"] = [*data["gate"], _PATCH_LOST]


def _whole_wakes(events: Iterator[Event[Any]]) -> set[int]:
    """Gives the wakes that have a start and an end. The last needs no end, as after a kill."""
    started = set()
    ended = set()
    last = 0
    for event in events:
        last = event.wake
        if event.kind == Kind.WAKE_STARTED:
            started.add(event.wake)
        elif event.kind == Kind.WAKE_ENDED:
            ended.add(event.wake)
    return started & {*ended, last}


def _row(event: Event[Any]) -> Row:
    return event.at, Phase(event.phase), Kind(event.kind), event.text, event.data
