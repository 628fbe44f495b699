"""Reading, questioning and changing what a creature remembers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from orchestrator.actions.callbacks import OnEvent, OnText, log_progress
from orchestrator.actions.erasing import ErasingActions
from orchestrator.actions.inputs import MOST_DAYS, require_number
from orchestrator.decisions.decision import StaleDecision
from orchestrator.decisions.held_memory import entry_decisions, held_decisions
from orchestrator.dreaming.night import Night, night_pass
from orchestrator.dreaming.recheck import require_passing
from orchestrator.dreaming.reflection import Reflection, reflect
from orchestrator.errors import TorporError
from orchestrator.home.torpor_db import State
from orchestrator.host import Records
from orchestrator.life.indexing import Indexed, index_now
from orchestrator.memory.candidates import Standing
from orchestrator.memory.embedding import install_libraries
from orchestrator.memory.entries import Hold, Memory, Tier
from orchestrator.memory.meaning import TEXTS_IN_A_TRANSACTION
from orchestrator.memory.night_report import NightReport, preview
from orchestrator.memory.observations_file import TIERS
from orchestrator.memory.operator_edits import EditResult, MemoryEditor
from orchestrator.memory.pool import Shared
from orchestrator.memory.recall import Hit
from orchestrator.memory.render import Fullness, fullness
from orchestrator.text import count
from orchestrator.views import dreams, memory_lists, trends
from orchestrator.views.memory_history import EntryHistory, Logged, entry_history, memory_log
from orchestrator.views.memory_lists import PurposeVersion
from orchestrator.views.memory_quality import Share, memory_notes

__all__ = ["Indexed", "MemoryActions"]

_REPORTED_EVERY = 500
_WITH_ITS_TIER = re.compile(r"(?s)(RED|YLW|GRN):?\s+(.+)")


class MemoryActions(ErasingActions):
    """`creature.memory`: its purpose, rules, observations, skills and candidates.

    Each change is one commit, and `undo` takes the `id` of its result.
    """

    def overview(self) -> memory_lists.MemoryOverview:
        """Gives all of memory laid out for reading, as of one moment."""
        with self._target.reading() as records:
            return memory_lists.overview(records)

    def read(self) -> Memory:
        """Gives the whole memory as it is now, to be read and not changed."""
        with self._target.reading() as records:
            return records.memory.read()

    def recall(self, query: str, *, limit: int = 10, full: bool = False) -> list[Hit]:
        """Searches the journal, the pages and the memory. `full` gives each hit's whole text."""
        require_number("limit", limit, 1)
        with self._target.reading() as records:
            return records.search.recall(query, limit, full=full)

    def index(self, *, progress: OnText = log_progress) -> Indexed:
        """Brings the search index up to date now, and gets the model for meaning if one is set."""

        def report(left: int) -> bool:
            if left and left % _REPORTED_EVERY < TEXTS_IN_A_TRANSACTION:
                progress(f"{count(left, 'text')} left to index by meaning.")
            return True

        with self._target.reading() as records:
            if records.settings.memory.meaning_model:
                install_libraries()
            records.memory.read()
            return index_now(records, report)

    def why(self, id: str) -> EntryHistory:
        """Gives an entry's evidence and history, also if it is retired."""
        with self._target.reading() as records:
            return entry_history(records, id)

    def log(self, *, last: int | None = None) -> list[Logged]:
        """Gives every promotion, retirement and refusal, oldest first."""
        require_number("last", last, 0)
        with self._target.reading() as records:
            return memory_log(records, last)

    def undone(self) -> dict[str, str]:
        """Maps each change that was undone to the change that undid it."""
        with self._target.reading() as records:
            return dreams.undone(records)

    def held(self) -> list[Hold]:
        """Gives the changes that wait for the operator: additions have `proposed` set."""
        return list(self.read().held.values())

    def decision_ids(self, memory: Memory) -> dict[str, str]:
        """Maps each entry that is held in this reading of the memory to the id of its decision."""
        with self._target.reading() as records:
            decisions = entry_decisions(records, memory)
        return {subject: decision.id for decision in decisions for subject in decision.subjects}

    def candidates(self) -> list[Standing]:
        """Gives the open candidates, the ready ones first."""
        with self._target.reading() as records:
            return memory_lists.open_candidates(records, records.memory.read())

    def purposes(self) -> list[PurposeVersion]:
        """Gives every wording of the purpose, the present one first."""
        with self._target.reading() as records:
            return memory_lists.purposes(records)

    def inherited(self) -> list[Shared]:
        """Gives the insights that the others of its group have shared."""
        with self._target.reading() as records:
            return records.pool()

    def fullness(self) -> Fullness:
        """Says how much of its room in the prompt the memory takes."""
        with self._target.reading() as records:
            return fullness(records.memory.read(), records.settings.memory)

    def notes(self, fullness: Fullness | None = None) -> list[str]:
        """Gives warnings about the memory. Passing `fullness` saves working it out again."""
        with self._target.reading() as records:
            return memory_notes(records, records.memory.read(), fullness)

    def tiers_by_day(self, *, days: int = 30) -> dict[str, dict[Tier, int]]:
        """Counts the observations of each tier at the end of each day."""
        require_number("days", days, 1, MOST_DAYS)
        with self._target.reading() as records:
            return trends.tiers_by_day(records, days)

    def rulings_by_day(self, *, days: int = 30) -> dict[str, Share]:
        """Gives the share of the dreams' items that the referee turned down, for each day."""
        require_number("days", days, 1, MOST_DAYS)
        with self._target.reading() as records:
            return trends.rulings_by_day(records, days)

    def report(self) -> NightReport:
        """Says what is ready, waiting, duplicated, stale or full."""
        with self._target.reading() as records:
            store = records.memory
            return preview(store.read(), store.folder, records.settings, records.clock.now())

    def add(
        self,
        text: str,
        *,
        tier: str | None = None,
        pin: bool = False,
        check: str | None = None,
        progress: OnText = log_progress,
    ) -> EditResult:
        """Adds a fact. Its tier is YLW, unless `tier` or the first word of the text names another.

        `check` is a command that exits with 0 while the fact is true. It must pass now.
        """
        line = _WITH_ITS_TIER.fullmatch(text)
        if line and not tier:
            tier, text = line.groups()
        chosen = _tier(tier or "YLW")
        if check:
            with self._target.changing(progress) as operation:
                require_passing(operation.work_on_copies(), check)
        with self._editing() as editor:
            return editor.add(text, chosen, pin, check or None)

    def add_rule(self, text: str, *, pin: bool = False) -> EditResult:
        """Adds a rule."""
        with self._editing() as editor:
            return editor.add_rule(text, pin)

    def pin(self, *ids: str) -> EditResult:
        """Keeps every model from changing these entries."""
        with self._editing() as editor:
            return editor.pin(ids, True)

    def unpin(self, *ids: str) -> EditResult:
        """Takes the pins of these entries away."""
        with self._editing() as editor:
            return editor.pin(ids, False)

    def forget(self, *ids: str, why: str = "") -> EditResult:
        """Retires entries. They stay in the history."""
        with self._editing() as editor:
            return editor.forget(ids, why)

    def sight(self, claim: str) -> EditResult:
        """Records that the operator has seen a claim hold. It also takes a candidate's id."""
        with self._editing() as editor:
            return editor.sight(claim)

    def keep(self, *ids: str, tier: str | None = None) -> EditResult:
        """Promotes candidates. One that is not ready enters on the operator's word."""
        with self._editing() as editor:
            return editor.keep(ids, _tier(tier) if tier else None)

    def reject(self, *ids: str, why: str = "") -> EditResult:
        """Closes candidates for good."""
        with self._editing() as editor:
            return editor.reject(ids, why)

    def accept(self, *ids: str, decision: str | None = None) -> EditResult:
        """Carries out the held changes that are named, or else all of them.

        With the id of a `decision`, it takes only changes of that one, and raises StaleDecision
        unless they still wait as it showed them.
        """
        with self._deciding(ids, decision) as (editor, held):
            return editor.accept(held)

    def decline(self, *ids: str, decision: str | None = None) -> EditResult:
        """Turns down the held changes that are named, or else all. `decision` is as in `accept`."""
        with self._deciding(ids, decision) as (editor, held):
            return editor.decline(held)

    def undo(self, change: str) -> EditResult:
        """Reverses one change from the log, such as dream-3. What came later stands."""
        with self._editing() as editor:
            return editor.undo(change)

    def night_pass(self, *, progress: OnText = log_progress) -> Night:
        """Runs the night pass now, with its rechecks. It calls no model."""
        with self._target.changing(progress) as operation:
            return night_pass(operation.take_charge(State.NIGHT_PASS))

    def reflect(
        self, *, progress: OnText = log_progress, on_event: OnEvent | None = None
    ) -> Reflection:
        """Has the model reflect on the whole memory now."""
        with self._target.changing(progress) as operation:
            operation.records.journal.listener = on_event
            result, _ = reflect(operation.take_charge(State.REFLECTING, operation.model()))
        if result.id is None:
            raise TorporError(f"The reflection failed, and changed nothing. {result.summary}")
        return result

    @contextmanager
    def _editing(self) -> Iterator[MemoryEditor]:
        with self._target.changing() as operation:
            yield _editor(operation.records)

    @contextmanager
    def _deciding(
        self, ids: Sequence[str], decision: str | None
    ) -> Iterator[tuple[MemoryEditor, Sequence[str]]]:
        with self._target.changing() as operation:
            records = operation.records
            with records.history.exclusive():  # No dream can change what is held after the check.
                held = ids if decision is None else _as_shown(records, decision, ids)
                yield _editor(records), held


def _editor(records: Records) -> MemoryEditor:
    return MemoryEditor(records.memory, records.name, records.settings, records.clock)


def _as_shown(records: Records, decision_id: str, ids: Sequence[str]) -> Sequence[str]:
    """Gives these ids, or without any all of the decision's, if that decision still waits."""
    for decision in held_decisions(records):
        if decision.id == decision_id and set(ids) <= set(decision.subjects):
            return ids or decision.subjects
    raise StaleDecision(decision_id)


def _tier(typed: str) -> Tier:
    tier = TIERS.get(typed.strip().lower())
    if tier is None:
        raise TorporError(f"{typed[:20]!r} is no tier. Choose RED, YLW or GRN.")
    return tier
