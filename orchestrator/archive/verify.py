"""Tries a restored creature before it gets its name, with each of its readers and the gate."""

from typing import Any

from pydantic import ValidationError

from orchestrator import bundled
from orchestrator.archive.container import InvalidArchive, first_problem
from orchestrator.archive.staging import ImportReport, ImportRequest, staged_records
from orchestrator.creator import lineage, metrics, probation, proposals
from orchestrator.creator.evaluation_log import evaluations
from orchestrator.creator.gate import Gate, failure
from orchestrator.creator.patch import Files, Patch
from orchestrator.creator.proposals import Check, Proposal, Reexamined
from orchestrator.creator.suite_changes import SuiteChanges
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.history import Author
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.versions import TooNew
from orchestrator.host import GENOME, Records
from orchestrator.life.lost_events import last_cited
from orchestrator.memory.entries import Memory, number_of
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.settings.files import creature_settings
from orchestrator.text import brief
from orchestrator.views.memory_history import memory_log
from orchestrator.views.status import status
from orchestrator.waking.ending import close_interrupted_wake

_MOST_PENDING = 20
_FOREIGN_TRIAL = "Its trial came with the archive, and was not run here."


def verify_restored(
    draft: CreaturePaths, sandbox: Sandbox, request: ImportRequest, report: ImportReport
) -> dict[str, Any]:
    """Raises InvalidArchive if the creature could not run here.

    Gives what the gate says on this machine of each proposal that waits.
    """
    with staged_records(draft, request.clock) as records:
        memory = _try_every_reader(records)
        report.purpose = memory.purpose.text
        report.taken |= {
            "observations": len(memory.observations),
            "rules": len(memory.rules),
            "skills": len(memory.skills),
            "pages": len(records.memory.pages().listed),
            "dreams": memory.marks.dreams,
        }
        if request.fresh_genome:
            _replace_genome(draft, request)
        gate = Gate(ThrowawayCreatures(draft, sandbox, request.clock), records.settings)
        _require_working_genomes(records, gate, request)
        findings = _reexamine_waiting(records, gate, request, report)
        report.taken["proposals"] = len(proposals.proposals(records))
    return findings


def _require_working_genomes(records: Records, gate: Gate, request: ImportRequest) -> None:
    for what, files in _genomes_that_may_run(records).items():
        request.progress(f"Running the gate on {what}.")
        checks = gate(Patch.checked({}, files, by_operator=True))
        if failed := failure(checks):
            raise InvalidArchive(
                f"{what} fails the gate's check {brief(failed, 1000)} "
                "To import it with the bundled genome, pass --fresh-genome"
            )


def _reexamine_waiting(
    records: Records, gate: Gate, request: ImportRequest, report: ImportReport
) -> dict[str, Any]:
    waiting = proposals.waiting(records)
    if len(waiting) > _MOST_PENDING:
        raise InvalidArchive(f"it may have {_MOST_PENDING} proposals that wait")
    findings = {}
    for proposal in waiting:
        request.progress(f"Running the gate on its proposal {proposal.id}.")
        found = _reexamine(records, proposal, gate)
        findings[proposal.id] = found.model_dump(mode="json")
        if failed := failure(found.gate):
            report.notes.append(f"{proposal.id} fails the gate here: {brief(failed, 300)}")
    return findings


def _try_every_reader(records: Records) -> Memory:
    """Reads the creature in every way that Torpor does, and gives its memory.

    Records that are each well formed can still disagree. That should show here, and not in a wake.
    """
    try:
        _require_consistent(records.memory.recorded(), records.journal.tail(1)[0].id)
        close_interrupted_wake(records)
        probation.enforce(records)
        memory = records.memory.read()
        records.prompt(memory, records.open_messages(memory, 0))
        records.recall("purpose")
        status(records)
        memory_log(records, None)
        dream_log(records.creature)
        metrics.own_wakes(records)
        evaluations(records.journal)
        for proposal in proposals.proposals(records):
            proposals.patch_of(records, proposal)
        with records.history.exclusive():
            for generation in lineage.generations_in_force(records):
                records.history.version(GENOME, generation.commit)
        return memory
    except (InvalidArchive, TooNew, OSError):
        raise
    except Exception as error:
        said = (
            first_problem(error) if isinstance(error, ValidationError) else brief(str(error), 300)
        )
        raise InvalidArchive(
            f"its records do not agree ({type(error).__name__}: {said})"
        ) from error


def _require_consistent(memory: Memory, events: int) -> None:
    marks = memory.marks
    reached = marks.dreamed_through, marks.attempted_through, marks.messages_through
    if not all(
        0 <= mark <= events for mark in (*reached, *marks.open_messages, last_cited(memory))
    ):
        raise InvalidArchive("its memory names events that its journal lacks")
    for item in (*memory.entries(), *memory.candidates.values()):
        last_number = marks.last_ids.get(item.id[0], 0)
        if memory.item(item.id) is not item or number_of(item.id) > last_number:
            raise InvalidArchive(f"its memory has {item.id} out of place")


def _genomes_that_may_run(records: Records) -> dict[str, Files]:
    """Gives the present genome and, on probation, the one to which a crash would take it back."""
    with records.history.exclusive():
        line = lineage.generations_in_force(records)
        genomes: dict[str, Files] = {"its genome": records.genome()}
        if probation.probation(records, line[-1]).wakes_left:
            fallback = line[probation.last_good(records, line)]
            genomes["its last good genome"] = records.history.files(fallback.commit, GENOME)
    return genomes


def _replace_genome(draft: CreaturePaths, request: ImportRequest) -> None:
    """Commits the bundled genome, without a probation that could bring the old one back."""
    own = creature_settings(draft)
    creator = own.creator.model_copy(update={"probation_wakes": 0})
    without_probation = own.model_copy(update={"creator": creator})
    with staged_records(draft, request.clock, without_probation) as records:
        patch = Patch(records.genome(), bundled.genome_files())
        with records.history.exclusive():
            if patch.changes:
                records.history.commit(patch.commits, Author.OPERATOR, "Take the bundled genome")
            proposals.sync_with_git(records)


def _reexamine(records: Records, proposal: Proposal, gate: Gate) -> Reexamined:
    given = proposals.patch_of(records, proposal)
    patch = Patch.checked(given.before, given.after, given.by_operator)
    if not given.changes or not records.history.contains(proposal.base):
        checks = [Check("files", False, "It changes no genome that this creature has had.")]
    else:
        checks = gate(patch)
    warnings = list(SuiteChanges.of(patch).warnings)
    if proposal.trial:
        warnings.append(_FOREIGN_TRIAL)
    files = list(given.changes)
    return Reexamined(fingerprint=given.fingerprint, files=files, gate=checks, warnings=warnings)
