"""Checks a journal, by itself and against git and memory, and builds it anew."""

from functools import partial

from orchestrator.clock import Clock
from orchestrator.home.damage import Damaged
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Records
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.payloads import GenomeChanged, Proposed
from orchestrator.journal.store import Journal
from orchestrator.life import lost_events
from orchestrator.repair import journal_salvage
from orchestrator.repair.git_salvage import commits_among
from orchestrator.repair.journal_rewrite import Rewrite
from orchestrator.repair.memory import committed_memory
from orchestrator.repair.undone import what_may_be_undone
from orchestrator.repair.workshop import Workshop, sqlite_companions
from orchestrator.text import count

_KINDS = frozenset(Kind)
_PHASES = frozenset(Phase)
_WITH_THEM = "with any message or decision among them. Memory is as it was."


def check_file(creature: CreaturePaths) -> None:
    with Journal(creature.journal, Clock()) as journal:
        journal.require_intact()
        for number, event in enumerate(journal.since(0), 1):
            if event.id != number or event.kind not in _KINDS or event.phase not in _PHASES:
                raise Damaged(creature.journal, f"has lost its event e{number}")


def check_commits(creature: CreaturePaths) -> None:
    with Journal(creature.journal, Clock()) as journal:
        birth = journal.birth().data
        named = {birth["commit"], birth["upstream"]}
        named |= {event.data["commit"] for event in journal.since(0, GenomeChanged)}
        for event in journal.since(0, Proposed):
            named |= {event.data["base"], event.data["commit"] or event.data["base"]}
    if missing := named - commits_among(creature.root, named):
        raise Damaged(creature.journal, f"names {count(len(missing), 'commit')} that git has lost")


def rebuild(creature: CreaturePaths, workshop: Workshop) -> str:
    companions = sqlite_companions(creature.journal)
    if workshop.finish_replacing(creature.journal, companions):
        return ""
    memory = committed_memory(creature)
    had = lost_events.numbers_given(creature, memory)
    history = History(creature, workshop.clock)
    with workshop.scratch() as scratch:
        copy = scratch / "damaged.db"
        journal_salvage.copy_for_reading(creature.journal, copy)
        survivors = partial(journal_salvage.sound_events, copy, had.event)
        rewrite = Rewrite(creature, history, memory.purpose.operator_text, survivors)
        with Journal(scratch / "new.db", workshop.clock) as journal:
            journal.extend(rewrite.rows())
            last = journal.numbering().event
            journal.skip_to(had)
        workshop.replace(creature.journal, scratch / "new.db", companions)
    total = max(had.event, last)
    lost = rewrite.stand_ins + total - last
    return _loss(creature, f"{lost:,} of its {count(total, 'event')}") if lost else ""


def check_end(creature: CreaturePaths) -> None:
    if missing := _missing_at_the_end(creature):
        raise Damaged(creature.journal, f"is an older copy, which lacks {count(missing, 'event')}")


def mend_end(creature: CreaturePaths, workshop: Workshop) -> str:
    missing = _missing_at_the_end(creature)
    with Records(creature, workshop.clock) as records:
        records.journal.skip_to(lost_events.numbers_given(creature, committed_memory(creature)))
    return _loss(creature, f"Its last {count(missing, 'event')}")


def _loss(creature: CreaturePaths, events: str) -> str:
    with Journal(creature.journal, Clock()) as journal:
        doubts = what_may_be_undone(journal, creature.name)
    return " ".join([f"{events}, {_WITH_THEM}", *doubts])


def _missing_at_the_end(creature: CreaturePaths) -> int:
    # In this order, so that a wake that goes on meanwhile cannot look like a loss.
    had = lost_events.numbers_given(creature, committed_memory(creature))
    with Journal(creature.journal, Clock()) as journal:
        return max(0, had.event - journal.numbering().event)
