"""The night pass: light sleep, REM, the report, rechecks and the diary. No model, no cost."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from orchestrator.dreaming.recheck import Recheck, recheck
from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.host import Host, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import NightEnded
from orchestrator.memory import logs, tool_inputs
from orchestrator.memory.changes import Action, Changed
from orchestrator.memory.entries import FailedCheck, Memory, Stage, number_of
from orchestrator.memory.night_report import NightReport, report
from orchestrator.memory.night_stages import light_sleep, rem
from orchestrator.memory.operations import Operations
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
        ready = count(len(self.report.ready), "candidate")
        parts = [f"{ready} ready, {len(self.report.waiting)} waiting"]
        if promoted := sum(change.action == Action.KEPT for change in self.changes):
            parts[0] += f", {promoted} promoted"
        if total := sum(map(len, self.rechecks.values())):
            outcomes = ", ".join(f"{len(ids)} {word}" for word, ids in self.rechecks.items() if ids)
            parts.append(f"{count(total, 'check')} run again: {outcomes}")
        return f"{'. '.join(parts)}."


def night_pass(host: Host) -> Night:
    records = host.records
    settings = records.settings
    results = recheck(host, records.memory.read())  # Before the lock, because it can take minutes.
    rechecks = {
        "passed": [result.entry.id for result in results if result.passed is True],
        "failed": [result.entry.id for result in results if result.passed is False],
        "unsettled": [result.entry.id for result in results if result.passed is None],
    }
    with records.memory.change(Author.NIGHT_PASS, "Night pass") as change:
        memory = change.memory
        now = records.clock.now()
        change.id = memory.new_id("night-")
        repeats = light_sleep(memory, records.memory.folder, settings, now)
        rem(memory, settings, now)
        if settings.memory.promote == "auto" and settings.memory.review != "all":
            _promote_ready(records, memory, now)
        _apply_rechecks(memory, results, now)
        memory.marks.last_night = now
        memory.marks.stirred = None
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


def _promote_ready(records: Records, memory: Memory, now: datetime) -> None:
    """Keeps each ready candidate as a dream would, so what the operator removed stays out."""
    limits = records.settings.memory
    folder = records.memory.folder
    for candidate in [c for c in memory.candidates.values() if c.stage == Stage.READY]:
        # One for each, since a night has no limit on how many it adds.
        night = Operations(memory, records.journal, limits, now, Author.NIGHT_PASS, folder=folder)
        with suppress(Refused):
            night.keep(tool_inputs.Keep(id=candidate.id))


def _apply_rechecks(memory: Memory, results: list[Recheck], now: datetime) -> None:
    for result in results:
        memory.marks.last_rechecked = number_of(result.entry.id)
        entry = memory.observations.get(result.entry.id)
        if result.event is None or entry is None or entry.check != result.entry.check:
            continue
        label = result.event.label
        if result.passed:
            memory.put(entry.but(failed_check=None), f"Its check ({label}) passes again")
        else:
            failure = FailedCheck(at=now, event=label, output=result.output)
            reason = f"Its check ({label}) failed: {brief(result.output, 200)}"
            memory.put(entry.but(failed_check=failure), reason)


def _diary(night: Night, settings: Settings, now: datetime) -> Iterator[str]:
    thresholds = settings.night
    found = night.report
    fullness = night.report.fullness
    yield f"## {settings.stamp(now)}, {night.id}\n"
    yield night.summary
    yield (
        f"Promotion needs {thresholds.min_sightings} sightings, "
        f"{thresholds.min_contexts} contexts, {count(thresholds.min_days, 'day')} "
        f"and a score of {thresholds.min_score:g}. "
        f"Observations take {fullness.characters:,} of {fullness.budget:,} characters."
    )
    told = (Action.CANDIDATE, Action.KEPT, Action.CLEARED)
    lists = [
        [f"{c.action} {c.id}: {brief(c.text, 200)}" for c in night.changes if c.action in told],
        [f"ready {s.id} (score {s.score:.2f}): {brief(s.text, 200)}" for s in found.ready],
        [f"doubtful {q.id} ({q.why}): {brief(q.text, 200)}" for q in found.doubtful],
    ]
    lines = [f"- {line}" for listed in lists for line in listed[:_LISTED]]
    if lines:
        yield "\n" + "\n".join(lines)
