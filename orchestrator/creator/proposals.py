"""Keeps the patches that wait on a branch for the operator, and what became of them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel

from orchestrator.creator import lineage
from orchestrator.creator.effect import Figure
from orchestrator.creator.own_task import OwnTask
from orchestrator.creator.patch import Patch
from orchestrator.creator.suite_changes import SuiteChanges
from orchestrator.errors import NotFound, TorporError
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import (
    CheckData,
    Decided,
    Forked,
    Imported,
    ProposalRead,
    Proposed,
    TrialEnded,
)
from orchestrator.memory.entries import Citation
from orchestrator.text import brief, count


class ProposalState(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    REJECTED = "rejected"
    STALE = "stale"
    MERGED = "merged"
    ROLLED_BACK = "rolled_back"


class NotPending(TorporError):
    """The proposal no longer waits for a decision, or never did."""


@dataclass(frozen=True)
class Check:
    """One result of the gate."""

    name: str
    passed: bool
    detail: str = ""


class TrialScore(BaseModel):
    """One genome's runs of one task, added up."""

    successes: int = 0
    crashes: int = 0
    steps: int = 0
    cost_usd: float = 0


class TaskResult(BaseModel):
    task: str
    runs: int = 0
    present: TrialScore = TrialScore()
    patched: TrialScore = TrialScore()


class Trial(BaseModel):
    at: datetime
    model: str
    against: str
    """The version of the genome that was the present one."""
    tasks: list[TaskResult]
    cost_usd: float = 0
    stopped: str = ""
    """Why it made fewer runs than were asked for."""
    with_memory: bool = False
    """Whether each run had a copy of the creature's memory."""
    left_out: int = 0
    """How many of the operator's tasks were not picked."""
    of_own_task: bool = False
    """Whether it ran the Creator's own task, and none of the operator's."""

    def conditions(self) -> str:
        memory = " and a copy of the creature's memory" if self.with_memory else ""
        picked = f" It left out {count(self.left_out, 'task')}." if self.left_out else ""
        return f"Totals, with {self.model}{memory}.{picked}"


class Reading(BaseModel):
    """What the second reader made of a patch."""

    at: datetime
    model: str
    outcome: Literal["read", "flagged", "unread"] = "unread"
    summary: str = ""
    """What the patch does, or why it is unread."""
    unmentioned: list[str] = []
    """What it does that its diagnosis leaves out."""
    will_retry: bool = False
    """Whether the reader could not be reached or paid, and so will be asked again."""
    cost_usd: float = 0


class Case(BaseModel):
    """What is said for a patch."""

    title: str
    diagnosis: str
    author: Author = Author.CREATOR
    evidence: list[Citation] = []
    upstream: str | None = None
    """For an upgrade, a commit with the newer genome as it came."""
    bundled: bool = False
    """Whether that genome is Torpor's own."""
    revises: str | None = None
    aims: list[Figure] = []
    """The figures that it should lower."""
    own_task: OwnTask | None = None
    """A task that the Creator wrote to reproduce the failure."""


class Proposal(Case):
    creature: str
    id: str
    state: ProposalState
    at: datetime
    base: str
    commit: str | None
    """The commit of the patch, or None when its files were refused."""
    fingerprint: str
    files: list[str]
    gate: list[Check]
    warnings: list[str]
    """What it does to the existing tests."""
    policy: str
    """The merge policy when it was made."""
    reading: Reading | None = None
    trial: Trial | None = None
    own_trial: Trial | None = None
    """The runs of the Creator's own task."""
    why: str = ""
    sent_back: bool = False
    generation: int | None = None
    """Once it is merged, the event of the first genome that had it."""


class Reexamined(BaseModel):
    """What this home found out about a proposal that came in an archive."""

    fingerprint: str
    files: list[str]
    gate: list[Check]
    warnings: list[str]


def propose(records: Records, case: Case, base: str, patch: Patch, gate: list[Check]) -> Proposal:
    """Puts a patch on a branch and on record.

    A proposal never changes, so to approve its id is to approve exactly what was shown.
    """
    history = records.history
    with history.exclusive():
        last = records.journal.last(Proposed)
        last_number = int(last.data["id"][1:]) if last else 0
        proposal_id = f"p{last_number + 1}"
        commit = None
        if changes := patch.commits:
            message = f"{case.title}\n\n{case.diagnosis}"
            commit = history.branch(f"proposal/{proposal_id}", base, changes, case.author, message)
        records.journal.append(
            Phase.CREATOR if case.author == Author.CREATOR else Phase.OPERATOR,
            Proposed,
            case.title,
            diagnosis=case.diagnosis,
            author=case.author,
            evidence=[citation.as_data() for citation in case.evidence],
            upstream=case.upstream,
            bundled=case.bundled,
            revises=case.revises,
            aims=list(case.aims),
            own_task=case.own_task.model_dump() if case.own_task else None,
            id=proposal_id,
            base=base,
            commit=commit,
            fingerprint=patch.fingerprint,
            files=list(patch.changes),
            gate=[CheckData(name=c.name, passed=c.passed, detail=c.detail) for c in gate],
            warnings=SuiteChanges.of(patch).warnings,
            policy=records.settings.creator.merge,
        )
        return sync_with_git(records)[proposal_id]


def proposals(records: Records) -> list[Proposal]:
    with records.history.exclusive():
        return list(sync_with_git(records).values())


def waiting(records: Records) -> list[Proposal]:
    return [p for p in proposals(records) if p.state == ProposalState.PENDING]


def find(records: Records, proposal_id: str) -> Proposal:
    known = {proposal.id: proposal for proposal in proposals(records)}
    wanted = f"p{proposal_id.strip().lower().removeprefix('p')}"
    if wanted not in known:
        raise NotFound(
            f"{records.name} has no proposal {brief(proposal_id, 30)}. "
            f"`torpor proposals {records.name}` lists them."
        )
    return known[wanted]


def patch_of(records: Records, proposal: Proposal) -> Patch:
    before = records.history.files(proposal.base, GENOME)
    after = records.history.files(proposal.commit or proposal.base, GENOME)
    return Patch(before, after, by_operator=proposal.author != Author.CREATOR)


def diff(records: Records, proposal: Proposal) -> str:
    return records.history.diff(proposal.base, proposal.commit, GENOME) if proposal.commit else ""


def require_pending(proposal: Proposal) -> None:
    if proposal.state != ProposalState.PENDING:
        words = {"failed": "failed the gate", "stale": "is stale", "rolled_back": "was rolled back"}
        raise NotPending(
            f"{proposal.id} {words.get(proposal.state, f'is already {proposal.state}')}, so there "
            f"is nothing to decide. `torpor review {proposal.creature} {proposal.id}` shows it."
        )


def decide(
    records: Records, proposal: Proposal, state: ProposalState, why: str = "", **more: Any
) -> None:
    records.journal.append(Phase.OPERATOR, Decided, why, id=proposal.id, state=state, **more)
    proposal.state = state
    proposal.why = why


def sync_with_git(records: Records) -> dict[str, Proposal]:
    """Gives every proposal by id, after recording which git shows as merged, stale or undone.

    Git decides, so a crash cannot leave it at odds with the journal. The caller must hold the
    history's lock.
    """
    history = records.history
    known = on_record(records)
    generations = lineage.generations(records)
    rollback_reasons = {generation.event: generation.rolled_back for generation in generations}
    standing = [generation for generation in generations if not generation.rolled_back]
    sources = {generation.source: generation.event for generation in standing[1:]}
    for proposal in known.values():
        is_pending = proposal.state == ProposalState.PENDING
        # With git, the operator can also merge one that failed or that they had turned down.
        merged_in = sources.get(proposal.commit or "")
        is_new = merged_in is not None and merged_in != proposal.generation
        if proposal.commit and (is_pending or is_new) and history.contains(proposal.commit):
            proposal.generation = merged_in or standing[-1].event
            proposal.sent_back = False
            decide(records, proposal, ProposalState.MERGED, generation=proposal.generation)
        elif is_pending:
            moved = history.changed_paths(proposal.base, history.head(), GENOME)
            if overlap := [path for path in proposal.files if f"{GENOME}/{path}" in moved]:
                why = f"Changed since it was proposed: {', '.join(overlap)}."
                decide(records, proposal, ProposalState.STALE, why)
        if proposal.state == ProposalState.MERGED and (
            why := rollback_reasons[proposal.generation or 1]
        ):
            decide(records, proposal, ProposalState.ROLLED_BACK, why)
    pending = sum(proposal.state == ProposalState.PENDING for proposal in known.values())
    if records.index.summary(records.name).proposals != pending:
        records.index.update(records.name, proposals=pending)
    return known


def on_record(records: Records) -> dict[str, Proposal]:
    """Reads the proposals from the journal alone. One that is pending here may have gone stale."""
    journal = records.journal
    known = {}
    for proposed in journal.since(0, Proposed):
        about = {"creature": records.name, "title": proposed.text, "at": proposed.at}
        state = _state_after(proposed.data["gate"])
        known[proposed.data["id"]] = Proposal.model_validate(
            {**proposed.data, **about, "state": state}
        )
    imported_in = {}
    for imported in journal.since(0, Imported):
        for proposal_id, review in imported.data["proposals"].items():
            found = Reexamined.model_validate(review)
            # No policy merges it: the operator chose theirs for their own Creator's patches.
            changes = {**vars(found), "state": _state_after(review["gate"]), "policy": "review"}
            known[proposal_id] = known[proposal_id].model_copy(update=changes)
            imported_in[proposal_id] = imported.id
    for read in journal.since(0, ProposalRead):
        if read.id > imported_in.get(read.data["id"], 0):  # An archive could say anything.
            reading = {**read.data, "at": read.at, "summary": read.text}
            known[read.data["id"]].reading = Reading.model_validate(reading)
    for ended in journal.since(0, TrialEnded):
        tried = known[ended.data["id"]]
        trial = Trial.model_validate(ended.data["trial"])
        has_runs = any(task.runs for task in trial.tasks)
        if trial.of_own_task:
            if ended.id > imported_in.get(tried.id, 0) and (has_runs or not tried.own_trial):
                tried.own_trial = trial
        elif has_runs or not tried.trial:
            tried.trial = trial
    for decision in journal.since(0, Decided):
        decided = known[decision.data["id"]]
        decided.state = ProposalState(decision.data["state"])
        decided.why = decision.text
        decided.sent_back = decision.data.get("sent_back", False)
        decided.generation = decision.data.get("generation", decided.generation)
    for forked in journal.since(0, Forked):
        for left_with_the_parent in forked.data["waiting"]:
            del known[left_with_the_parent]
    return known


def _state_after(gate: list[CheckData]) -> ProposalState:
    passed = all(check["passed"] for check in gate)
    return ProposalState.PENDING if passed else ProposalState.FAILED
