"""What each creature is doing, read from disk so that it works whether or not anything runs."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.clock import Clock
from orchestrator.creator import proposals
from orchestrator.dreaming.record import dream_log
from orchestrator.home import inbox
from orchestrator.home.disk import is_locked
from orchestrator.home.events import Kind, Phase
from orchestrator.home.history import Author
from orchestrator.home.index import Index, State, Summary
from orchestrator.home.paths import Creature, Home
from orchestrator.home.settings_files import home_settings
from orchestrator.host import Records
from orchestrator.memory.entries import Memory
from orchestrator.memory.render import fit
from orchestrator.model.budget import day_start
from orchestrator.text import brief, count


@dataclass(frozen=True)
class Glance:
    name: str
    state: str
    reason: str
    dreams: int
    spent_today_usd: float
    next_wake: datetime | None
    proposals_waiting: int


@dataclass(frozen=True)
class Status(Glance):
    purpose: str
    purpose_author: str
    parting_note: str
    model: str
    sandbox: str | None
    folder: str
    wakes: int
    daily_cap_usd: float
    observations: int
    rules: int
    last_dream: datetime | None
    messages_waiting: int
    attention: list[str]


def glances(home: Home, clock: Clock) -> list[Glance]:
    """From the one index, so that it stays quick with many creatures."""
    since, names = day_start(clock.now(), home_settings(home)), home.names()
    if not names:
        return []
    with Index(home) as index:
        known = index.summaries()
        return [
            _glance(home.place_for(name), known.get(name, Summary(name)), index.spent(name, since))
            for name in names
        ]


def _glance(creature: Creature, summary: Summary, spent: float) -> Glance:
    state, reason = summary.state, summary.reason
    if state != State.ASLEEP and not is_locked(creature.lock("life")):
        state, reason = State.ASLEEP, "Its last run was cut off. The next one picks it up."
    next_wake = None if state == State.AWAKE else summary.next_wake
    return Glance(
        creature.name, state, reason, summary.dreams, round(spent, 6), next_wake, summary.proposals
    )


def status(records: Records) -> Status:
    memory, settings, journal = records.memory.read(), records.settings, records.journal
    pending = proposals.waiting(records)
    summary = records.index.summary(records.name)
    glance = _glance(records.creature, summary, records.budget.spent_today())
    started = journal.last(Kind.WAKE_STARTED)
    good = (d.at for d in reversed(dream_log(records.creature, 50)) if d.outcome != "failed")
    return Status(
        **{**vars(glance), "dreams": memory.marks.dreams},
        purpose=memory.purpose.text,
        purpose_author=memory.purpose.author,
        parting_note=memory.briefing.note,
        model=settings.model.of(Phase.WAKE),
        sandbox=settings.sandbox.backend,
        folder=str(records.creature.root),
        wakes=started.wake if started else 0,
        daily_cap_usd=settings.budget.daily_usd,
        observations=len(memory.observations),
        rules=len(memory.rules),
        last_dream=next(good, None),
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
