"""One creature in full, read from disk so that it works whether or not anything runs."""

from dataclasses import dataclass

from orchestrator.creator import proposals
from orchestrator.home import inbox
from orchestrator.home.events import Kind, Phase
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.life import daemon
from orchestrator.life.glance import Glance, glance_at
from orchestrator.life.planning import replan
from orchestrator.memory.entries import Memory
from orchestrator.memory.render import fit
from orchestrator.text import brief, count


@dataclass(frozen=True)
class Status(Glance):
    purpose: str
    purpose_author: str
    parting_note: str
    model: str
    sandbox: str | None
    folder: str
    wakes: int
    schedule: str | None
    orchestrator_up: bool
    observations: int
    rules: int
    messages_waiting: int
    attention: list[str]


def status(records: Records) -> Status:
    memory, settings, journal = records.memory.read(), records.settings, records.journal
    pending = proposals.waiting(records)
    replan(records)
    summary, up = records.index.summary(records.name), daemon.is_up(records.creature.home)
    glance = glance_at(
        records.creature, summary, records.budget.spent_today(), records.clock.now(), up
    )
    started = journal.last(Kind.WAKE_STARTED)
    return Status(
        **vars(glance),
        purpose=memory.purpose.text,
        purpose_author=memory.purpose.author,
        parting_note=memory.briefing.note,
        model=settings.model.of(Phase.WAKE),
        sandbox=settings.sandbox.backend,
        folder=str(records.creature.root),
        wakes=started.wake if started else 0,
        schedule=settings.schedule.cron,
        orchestrator_up=up,
        observations=len(memory.observations),
        rules=len(memory.rules),
        messages_waiting=len(inbox.undelivered(journal)),
        attention=_attention(records, memory, len(pending)),
    )


def _attention(records: Records, memory: Memory, pending: int) -> list[str]:
    notes, name = [], records.name
    if pending:
        paused = pending >= records.settings.creator.max_waiting
        until = " (the Creator is paused until you do)" * paused
        notes.append(f"{count(pending, 'proposal')} to review: torpor review {name}{until}")
    if memory.purpose.author != Author.OPERATOR:
        notes.append(f"It rewrote its purpose. Yours: {brief(memory.purpose.operator_text, 200)}")
    if memory.marks.attempted_through > memory.marks.dreamed_through:
        notes.append(f"Its last dream failed and will be retried: torpor dreams {name}")
    if edits := proposals.unapproved_edits(records):
        notes.append(f"Wakes do not run your edit of {min(edits)} until you commit it with git.")
    return notes + memory_notes(records, memory)


def memory_notes(records: Records, memory: Memory) -> list[str]:
    notes = [
        f"Line {number} of observations.md has no tier (RED, YLW or GRN) or no text, so it is "
        f"kept but not used: {brief(text, 80)}"
        for number, text in memory.unread[:10]
    ]
    _, left_out = fit(memory.observations.values(), records.settings.memory.observation_characters)
    if left_out:
        notes.append(
            f"Memory is full: the prompt leaves out {count(len(left_out), 'observation')}."
        )
    if held := [r.entry.id for r in memory.held if memory.entry(r.entry.id)]:
        notes.append(
            f"A dream wanted to retire {', '.join(held)}. That was too many, so they stay "
            f"unless you delete them in {records.creature.memory}."
        )
    return notes
