"""The night pass: light sleep, REM, the report, rechecks and the diary. No model, no cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from orchestrator.dreaming.recheck import Recheck, recheck
from orchestrator.home.history import Author
from orchestrator.host import Host
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import NightEnded
from orchestrator.memory import candidates, logs
from orchestrator.memory.changes import Action, Changed
from orchestrator.memory.entries import FailedCheck, Memory, Stage, number_of
from orchestrator.memory.night_report import NightReport, light_sleep, rem, report
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, count

_LISTED = 10


@dataclass(frozen=True)
class Night:
    id: str
    changes: list[Changed]
    rechecks: dict[str, list[str]]
    """The entries whose checks `passed`, `failed` or were `unsettled`."""
    report: NightReport

    @property
    def summary(self) -> str:
        found, checks = self.report, self.rechecks
        parts = [f"{count(len(found.ready), 'candidate')} ready, {len(found.waiting)} waiting"]
        if promoted := sum(change.action == Action.KEPT for change in self.changes):
            parts[0] += f", {promoted} promoted"
        if total := sum(map(len, checks.values())):
            outcomes = ", ".join(f"{len(ids)} {word}" for word, ids in checks.items() if ids)
            parts.append(f"{count(total, 'check')} run again: {outcomes}")
        return f"{'. '.join(parts)}."


def night_pass(host: Host) -> Night:
    records, settings = host.records, host.records.settings
    results = recheck(host, records.memory.read())  # Before the lock, because it can take minutes.
    words = {"passed": True, "failed": False, "unsettled": None}
    rechecks = {k: [r.entry.id for r in results if r.passed is v] for k, v in words.items()}
    with records.memory.change(Author.NIGHT_PASS, "Night pass") as change:
        memory, now = change.memory, records.clock.now()
        change.id = memory.new_id("night-")
        repeats = light_sleep(memory, records.memory.folder, settings, now)
        rem(memory, settings, now)
        if settings.memory.promote == "auto":
            for ready in [c for c in memory.candidates.values() if c.stage == Stage.READY]:
                if not ready.undone:
                    candidates.promote(memory, ready, Author.NIGHT_PASS, now)
        _take_in(memory, results, now)
        memory.marks.last_night, memory.marks.stirred = now, None
        changes = [step.shown() for step in change.steps()]
        night = Night(change.id, changes, rechecks, report(memory, repeats, settings, now))
        change.appends[logs.NIGHTS] = "\n".join(_diary(night, settings, now)) + "\n\n"
    records.journal.append(
        Phase.NIGHT,
        NightEnded,
        night.summary,
        id=night.id,
        passed=rechecks["passed"],
        failed=rechecks["failed"],
        unsettled=rechecks["unsettled"],
    )
    return night


def _take_in(memory: Memory, results: list[Recheck], now: datetime) -> None:
    for result in results:
        memory.marks.last_rechecked = number_of(result.entry.id)
        entry = memory.observations.get(result.entry.id)
        if result.event is None or entry is None or entry.check != result.entry.check:
            continue
        failure = FailedCheck(at=now, event=result.event.label, output=result.output)
        how = "passes again" if result.passed else f"failed: {brief(result.output, 200)}"
        reason = f"Its check ({failure.event}) {how}"
        memory.put(entry.but(failed_check=None if result.passed else failure), reason)


def _diary(night: Night, settings: Settings, now: datetime) -> Iterator[str]:
    gate, found, full = settings.night, night.report, night.report.fullness
    yield f"## {settings.local(now):%Y-%m-%d %H:%M}, {night.id}\n"
    yield night.summary
    yield (
        f"The gate: {gate.min_sightings} sightings, {gate.min_contexts} contexts, "
        f"{count(gate.min_days, 'day')} and a score of {gate.min_score:g}. "
        f"Observations take {full.characters:,} of {full.budget:,} characters."
    )
    told = (Action.CANDIDATE, Action.KEPT, Action.CLEARED)
    lists = [
        [f"{c.action} {c.id}: {brief(c.text, 200)}" for c in night.changes if c.action in told],
        [f"ready {s.id} (score {s.score:.2f}): {brief(s.text, 200)}" for s in found.ready],
        [f"doubtful {q.id} ({q.why}): {brief(q.text, 200)}" for q in found.doubtful],
    ]
    if lines := [f"- {line}" for lines in lists for line in lines[:_LISTED]]:
        yield "\n" + "\n".join(lines)
