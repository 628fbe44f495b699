"""Patches to a genome, as decisions."""

from collections.abc import Iterator

from orchestrator.creator import proposals
from orchestrator.creator.effect import figure_name
from orchestrator.creator.measuring import own_task_remark
from orchestrator.creator.proposals import Proposal, Reading, Trial, TrialScore
from orchestrator.decisions.decision import Choice, Decision, Detail, Source
from orchestrator.decisions.evidence import evidence_details
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records
from orchestrator.text import brief, count, dollars, indent

APPROVE = Choice("approve", "Approve")
REJECT = Choice("reject", "Reject", text="optional")
SEND_BACK = Choice("send-back", "Send back", text="required")


def proposal_decisions(records: Records) -> list[Decision]:
    return [
        Decision(
            creature=records.name,
            kind="proposal",
            subjects=[proposal.id],
            at=proposal.at,
            title=f"Merge {proposal.id} into the genome of {records.name}?",
            details=list(_details(records, proposal)),
            choices=[APPROVE, REJECT, SEND_BACK],
            diff=proposals.diff(records, proposal),
        )
        for proposal in proposals.waiting(records)
    ]


def _details(records: Records, proposal: Proposal) -> Iterator[Detail]:
    author: Source = "creator" if proposal.author == Author.CREATOR else "quoted"
    yield Detail("Title", proposal.title, author)
    yield Detail("Diagnosis", proposal.diagnosis, author)
    yield from evidence_details(records, proposal.evidence)
    if not (proposal.evidence or proposal.upstream):
        yield Detail("Evidence", "It quotes no event, so nothing in the diagnosis is checked.")
    if proposal.author == Author.CREATOR:
        yield from _reading_details(proposal.reading)
    checks = [f"passed {check.name}: {brief(check.detail, 200)}" for check in proposal.gate]
    yield Detail("Gate", "\n".join(line.rstrip(": ") for line in checks), "quoted")
    if proposal.warnings:
        yield Detail("Warning: it changes existing tests", "\n".join(proposal.warnings), "quoted")
    if proposal.own_task:
        parts = [f"{heading}:\n{indent(text)}" for heading, text in proposal.own_task.parts()]
        yield Detail("Its own task", "\n".join(parts), "creator")
        counts = _counts(proposal.own_trial) if proposal.own_trial else []
        remark = own_task_remark(records, proposal)
        yield Detail("Runs of its own task", "\n".join([*counts, remark]), "quoted")
    if proposal.aims:
        yield Detail("It aims to lower", ", ".join(map(figure_name, proposal.aims)), "creator")
    yield _trial_detail(records, proposal.trial)
    yield Detail("Commit", proposal.commit or "")


def _reading_details(reading: Reading | None) -> Iterator[Detail]:
    if reading is None or reading.outcome == "unread":
        yield Detail("Second reader", "No second model has read it.")
        return
    yield Detail("What it does", reading.summary, "second reader")
    if reading.unmentioned:
        unmentioned = "\n".join(reading.unmentioned)
        yield Detail("Warning: its author did not mention this", unmentioned, "second reader")


def _trial_detail(records: Records, trial: Trial | None) -> Detail:
    if trial is None:
        return Detail("Trial", "None.")
    is_old = trial.against != records.history.version(GENOME)
    heading = "Trial, of a genome that has changed since" if is_old else "Trial"
    return Detail(heading, "\n".join(_counts(trial)), "quoted")


def _counts(trial: Trial) -> list[str]:
    lines = []
    for task in trial.tasks:
        lines.append(f"{task.task}, present: {_score(task.present, task.runs)}")
        lines.append(f"{task.task}, patched: {_score(task.patched, task.runs)}")
    if trial.stopped:
        lines.append(f"It stopped early. {trial.stopped}")
    if trial.with_memory or trial.left_out:
        lines.append(trial.conditions())
    return lines


def _score(score: TrialScore, runs: int) -> str:
    steps = count(score.steps, "step")
    cost = dollars(score.cost_usd)
    return f"{score.successes} of {runs} succeeded, {score.crashes} crashed, {steps}, {cost}"
