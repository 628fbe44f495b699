"""Counts what the host can measure about wakes, for the Creator and for `torpor metrics`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from orchestrator.creator import lineage
from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.host import Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import GenomeChanged, ToolCalled, WakeStarted
from orchestrator.memory import logs
from orchestrator.memory.changes import Action
from orchestrator.text import brief, count, fold
from orchestrator.waking.ending import Outcome
from orchestrator.waking.wake_log import finished_wakes

WINDOW = 20
FORCED = (Outcome.FORCED, Outcome.LIMIT, Outcome.LOOP)


@dataclass(frozen=True)
class WakeRow:
    creature: str
    wake: int
    started: datetime
    genome_commit: str
    model: str
    outcome: str
    cost_usd: float
    actions: int
    commands: int
    failed_commands: int
    repeated_commands: int
    """How many commands had the same text and output as an earlier one of the wake."""
    claims_refuted: int
    rules_broken: int
    dream_cost_usd: float
    """A dream counts for the last of its wakes."""


@dataclass
class _Stretch:
    rows: list[WakeRow] = field(default_factory=list)
    failing: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def own_wakes(records: Records) -> Iterator[WakeRow]:
    """Yields a row for each wake. A fork's begin at the fork, so that forks can be compared."""
    return (row for row, _ in wakes_after(records, records.journal.inherited_through()))


def metrics_table(records: Records) -> str:
    """Shows a model the latest wakes beside those before the genome last changed."""
    journal = records.journal
    change = journal.last(GenomeChanged)
    recent = journal.tail(2 * WINDOW, WakeStarted)
    if change:
        earlier = [e for e in journal.since(0, WakeStarted) if e.id < change.id][-WINDOW:]
        later = [started for started in recent if started.id > change.id][-WINDOW:]
        titles = "before the change", "since"
        note = f"The genome last changed at {change.label}: {brief(change.text, 200)}"
    else:
        half = min(WINDOW, max(5, len(recent) // 2))
        earlier = recent[:-half]
        later = recent[-half:]
        titles = "earlier", "latest"
        note = "The genome has not changed since birth."
    old = _stretch(records, earlier)
    new = _stretch(records, later)
    columns = {}
    for title, stretch in zip(titles, (old, new), strict=True):
        if stretch.rows:
            columns[title] = _totals(stretch.rows)
    if not columns:
        return f"{note}\nNo wake has ended yet."
    lines = [note, "", *_table_lines(columns)]
    lines.append("\nA failed command is any with an exit status, also a test that rightly fails.")
    if repeated := _repeated_failures(new):
        lines += ["", "Commands that failed more than once in the latest wakes:", *repeated]
    return "\n".join(lines)


def _table_lines(columns: dict[str, dict[str, str]]) -> list[str]:
    lines = [f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    first_column = next(iter(columns.values()))
    for label in first_column:
        cells = " | ".join(column[label] for column in columns.values())
        lines.append(f"| {label} | {cells} |")
    return lines


def _repeated_failures(stretch: _Stretch) -> list[str]:
    most_often = sorted(stretch.failing.items(), key=lambda item: -len(item[1]))[:5]
    return [
        f"- {command} ({', '.join(labels[-6:])})"
        for command, labels in most_often
        if len(labels) > 1
    ]


def _totals(rows: Sequence[WakeRow]) -> dict[str, str]:
    def total(name: str) -> float:
        return float(sum(getattr(row, name) for row in rows))

    outcomes = Counter(row.outcome for row in rows)
    commands = total("commands")
    return {
        "wakes": f"{count(len(rows), 'wake')} ({rows[0].wake} to {rows[-1].wake})",
        "failed commands": f"{total('failed_commands'):g} of {commands:g}",
        "repeated commands": f"{total('repeated_commands'):g} of {commands:g}",
        "forced sleeps": str(sum(outcomes[outcome] for outcome in FORCED)),
        "crashes": str(outcomes[Outcome.CRASHED]),
        "claims that dreams refuted": f"{total('claims_refuted'):g}",
        "rules broken": f"{total('rules_broken'):g}",
        "actions per wake": f"{total('actions') / len(rows):.1f}",
        "cost per wake": f"${total('cost_usd') / len(rows):.4f}",
    }


def _stretch(records: Records, starts: Sequence[Event]) -> _Stretch:
    stretch = _Stretch()
    if not starts:
        return stretch
    for row, commands in wakes_after(records, starts[0].id - 1):
        if row.wake > starts[-1].wake:
            break
        stretch.rows.append(row)
        for command in commands:
            if command.data["error"]:
                stretch.failing[brief(command.request, 150)].append(command.label)
    return stretch


def wakes_after(records: Records, after: int) -> Iterator[tuple[WakeRow, list[Event[ToolCalled]]]]:
    """Yields each finished wake that began after an event, with its commands."""
    with records.history.exclusive():
        generations = lineage.generations(records)
    first = next(records.journal.since(after, WakeStarted), None)
    dreams: dict[int, list[DreamRecord]] = defaultdict(list)
    for dream in logs.records(records.creature.memory, logs.DREAMS, DreamRecord):
        if first is None or dream.wakes[-1] < first.wake:
            break
        dreams[dream.wakes[-1]].append(dream)
    actions = records.journal.since(after, ToolCalled)
    action = next(actions, None)
    for started, ended in finished_wakes(records.journal, after):
        commands = []
        while action and action.id < ended.id:
            is_command = action.phase == Phase.WAKE and action.tool == "bash" and action.data["ran"]
            if is_command and action.id > started.id:
                commands.append(action)
            action = next(actions, None)
        good = [dream for dream in dreams[ended.wake] if dream.outcome != "failed"]
        row = WakeRow(
            creature=records.name,
            wake=ended.wake,
            started=started.at,
            genome_commit=_genome_commit(generations, started),
            model=started.data["model"],
            outcome=ended.data["outcome"],
            cost_usd=round(ended.data["cost_usd"], 6),
            actions=ended.data["actions"],
            commands=len(commands),
            failed_commands=sum(command.data["error"] for command in commands),
            repeated_commands=len(commands) - len({(fold(c.request), c.text) for c in commands}),
            claims_refuted=sum(v.verdict == "refuted" for dream in good for v in dream.verdicts),
            rules_broken=sum(c.action == Action.BROKEN for dream in good for c in dream.changes),
            dream_cost_usd=round(sum(dream.cost_usd for dream in dreams[ended.wake]), 6),
        )
        yield row, commands


def _genome_commit(generations: list[lineage.Generation], started: Event[WakeStarted]) -> str:
    """Gives the commit that brought the genome with which a wake began."""
    for generation in reversed(generations):
        if generation.version == started.data["genome"] and generation.event < started.id:
            return generation.commit
    return started.data["commit"]
