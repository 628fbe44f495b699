"""Reflection: one structured answer over the most important entries."""

from dataclasses import dataclass, field

from orchestrator import bundled
from orchestrator.clock import OutOfTime
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import Host, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import ReflectionEnded, ReflectionStarted
from orchestrator.memory import logs
from orchestrator.memory.changes import Changed, Refusal
from orchestrator.memory.entries import Memory, Observation, number_of
from orchestrator.memory.files import tidy
from orchestrator.memory.held_changes import hold_for_review
from orchestrator.memory.insights import Answer, Reflecting, lasting_observations
from orchestrator.memory.render import observation_line
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief, span

_TURNS = 3
"""One for the answer, and two more for a model that gets its form wrong."""


@dataclass
class Reflection:
    outcome: str = "failed"
    id: str | None = None
    summary: str = ""
    """The model's summary, or why the reflection failed."""
    proposed: int = 0
    changes: list[Changed] = field(default_factory=list)
    dropped: list[Refusal] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    cost_usd: float = 0


def reflect(host: Host) -> tuple[Reflection, TorporError | None]:
    """Runs a reflection, and gives its result with the fault that cut it short, if one did.

    A reflection that fails changes nothing.
    """
    records = host.records
    meter = host.meter(Phase.REFLECTION)
    memory = records.memory.read()
    if len(lasting_observations(memory)) < 2:
        raise TorporError(
            f"{records.name} has fewer than two lasting entries, so there is nothing to reflect on."
        )
    records.journal.append(Phase.REFLECTION, ReflectionStarted, model=meter.model.id)
    shown: dict[str, Observation] = {}
    error = None
    try:
        answer = _ask(records, meter, memory, shown)
    except OutOfTime:
        answer = f"It reached the limit of {span(meter.deadline.seconds)}."
    except (ModelFailed, BudgetReached) as failure:
        answer = str(failure)
        error = failure
    if isinstance(answer, Answer):
        result = _commit(records, answer, shown)
    else:
        result = Reflection(summary=answer)
    result.cost_usd = meter.spent
    records.journal.append(
        Phase.REFLECTION,
        ReflectionEnded,
        result.summary,
        outcome=result.outcome,
        id=result.id,
        proposed=result.proposed,
        cost_usd=result.cost_usd,
        dropped=len(result.dropped),
    )
    return result, error


def _ask(
    records: Records, meter: Meter, memory: Memory, shown: dict[str, Observation]
) -> Answer | str:
    """Gives the model's answer, or what went wrong. Puts the entries that it saw in `shown`."""
    limits = records.settings.reflection
    times = records.settings
    answers: list[Answer] = []

    def finish(answer: Answer) -> str:
        answers.append(answer)
        return "Done."

    def opening(room: int) -> str:
        shown.clear()
        for entry in lasting_observations(memory)[: limits.max_entries]:
            size = len(observation_line(entry, memory.doubt(entry))) + 1
            if size <= room:
                shown[entry.id] = entry
                room -= size
        in_order = sorted(shown.values(), key=lambda entry: number_of(entry.id))
        lines = "\n".join(observation_line(entry, memory.doubt(entry), times) for entry in in_order)
        now = times.stamp(records.clock.now())
        return f"Reflect on the entries of {records.name}, oldest first. It is {now}.\n\n{lines}"

    toolbox = Toolbox()
    toolbox.add("finish_reflection", Answer, finish)
    instructions = bundled.prompt(
        "dreaming/reflection.md",
        insights=limits.max_insights,
        confidence=limits.min_confidence,
        share=limits.share_confidence,
    )
    start = ConversationStart(
        lambda: [instructions, _background(records, memory)], toolbox.definitions, opening
    )
    with Conversation(meter, records.settings, start) as conversation:
        if trouble := toolbox.work_until("finish_reflection", conversation, _TURNS):
            return trouble
        return answers[0]


def _background(records: Records, memory: Memory) -> str:
    parts = {
        "The creature's purpose": [memory.purpose.text],
        "Its rules": [r.text for r in memory.rules.values()][: records.settings.memory.max_rules],
        "The pool of its group": [s.text for s in records.pools.read(records.settings.group)[-30:]],
    }
    return "\n\n".join(
        "\n".join([f"# {title}\n", *(f"- {brief(text, 1000)}" for text in texts)])
        for title, texts in parts.items()
        if texts
    )


def _commit(records: Records, answer: Answer, shown: dict[str, Observation]) -> Reflection:
    group = records.settings.group
    summary = tidy(redact(answer.summary))
    with records.memory.change(Author.REFLECTION, f"Reflect\n\n{summary}") as change:
        memory = change.memory
        now = records.clock.now()
        reflecting = Reflecting(memory, shown, records.settings, now)
        reflecting.apply(answer)
        hold_for_review(change.before, memory, records.settings.memory, change.author, now)
        strongest = [entry for entry in reflecting.strongest if group and memory.item(entry.id)]
        change.id = memory.new_id("reflection-")
        change.refused = reflecting.dropped
        memory.marks.last_reflection = now
        memory.marks.reflected_through = memory.marks.last_ids.get("o", 0)
        if strongest:
            memory.marks.has_shared = True
        changes = [step.shown() for step in change.steps()]
        lines = "".join(f"- {c.action} {c.id}: {brief(c.text, 200)}\n" for c in changes)
        dropped = len(reflecting.dropped)
        change.appends[logs.NIGHTS] = (
            f"## {records.settings.stamp(now)}, {change.id}\n\n"
            f"{brief(summary, 2000)}\n"
            f"{dropped} of its {answer.size} proposals failed the checks.\n\n{lines}\n"
        )
    assert change.logged
    if group and strongest:
        records.pools.share(group, records.name, strongest)
    pooled = {s.entry for s in records.pools.read(group) if s.creature == records.name}
    shared = [entry.id for entry in strongest if entry.id in pooled]
    outcome = "changed" if changes else "unchanged"
    return Reflection(
        outcome, change.id, summary, answer.size, changes, change.logged.refused, shared
    )
