"""Writes what the Creator is given to start from. The rest it reads for itself."""

from orchestrator.creator.evaluation_log import Evaluation, evaluations, sent_back
from orchestrator.creator.gate import failure
from orchestrator.creator.measuring import effect_of
from orchestrator.creator.metrics import metrics_table
from orchestrator.creator.patch import Files
from orchestrator.creator.proposals import Proposal, ProposalState, diff, proposals
from orchestrator.dreaming.dream_log import DreamRecord, dream_log
from orchestrator.dreaming.transcript import show
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import MessagePosted, WakeEnded, WakeStarted
from orchestrator.memory.entries import weakest
from orchestrator.text import brief, clip, count, dollars, fold, indent

_RECENT = 15


def first_message(records: Records, genome: Files, question: str, room: int) -> str:
    journal = records.journal
    earlier = {proposal.id: proposal for proposal in proposals(records)}
    starts = {event.wake: event for event in journal.tail(_RECENT + 1, WakeStarted)}
    endings = journal.tail(_RECENT, WakeEnded)
    returned = [earlier[event.data["id"]] for event in sent_back(journal)]
    sections = {}
    if question:
        sections["The operator asks"] = [indent(question, "> ")]
    if returned:
        sections["Sent back to you"] = [_sent_back(records, proposal) for proposal in returned]
    sections |= {
        "Figures, counted by the host": [metrics_table(records)],
        "Earlier proposals": [_proposal(records, each) for each in list(earlier.values())[-10:]],
        "Recent wakes": [_wake(starts[ended.wake], ended) for ended in endings],
        "Recent dreams": [_dream(dream) for dream in dream_log(records.creature, _RECENT)],
        "Recent messages from the operator": [show(m, 0) for m in journal.tail(5, MessagePosted)],
        "Your last evaluations": [_evaluation(records, done) for done in evaluations(journal, 3)],
        "The genome, in /creature/genome": [
            f"- {path} ({count(len(data.splitlines()), 'line')})" for path, data in genome.items()
        ],
    }
    share = min(room // 3, 40_000)
    parts = [f"Evaluate {records.name}. It is {records.settings.stamp(records.clock.now())}."]
    for title, lines in sections.items():
        text = clip("\n".join(lines), min(share, room)) or "None."
        room = max(200, room - len(text))
        parts.append(f"# {title}\n\n{text}")
    return "\n\n".join(parts)


def _wake(started: Event, ended: Event[WakeEnded]) -> str:
    facts = ended.data
    return (
        f"- Wake {ended.wake}, events {started.label} to {ended.label}: {facts['outcome']} after "
        f"{count(facts['actions'], 'action')}, {dollars(facts['cost_usd'])}. "
        f"{brief(ended.text, 300)}"
    ).rstrip()


def _dream(dream: DreamRecord) -> str:
    about = f"- Dream {dream.number} (wake {', '.join(map(str, dream.wakes))}), {dream.outcome}: "
    lines = [about + brief(dream.error or dream.reflection, 800)]
    for verdict in dream.verdicts:
        basis = f" ({weakest(verdict.evidence)})" if verdict.evidence else ""
        lines.append(f"  - {verdict.verdict}{basis}: {brief(verdict.claim, 200)}")
    return "\n".join(lines)


def _evaluation(records: Records, done: Evaluation) -> str:
    when = records.settings.stamp(done.at)
    return f"- {when}, {done.outcome}: {done.title}\n  {brief(done.diagnosis, 300)}"


def _proposal(records: Records, proposal: Proposal) -> str:
    state = "sent back" if proposal.sent_back else proposal.state.replace("_", " ")
    by = "" if proposal.author == Author.CREATOR else " by the operator"
    lines = [f"- {proposal.id}{by}, {state}: {proposal.title} ({', '.join(proposal.files)})"]
    if proposal.why:
        whose = "The operator's reason" if proposal.state == ProposalState.REJECTED else "Why"
        lines.append(f"  {whose}: {brief(proposal.why, 1500)}")
    elif failed := failure(proposal.gate):
        lines.append(f"  The gate: {fold(clip(failed, 600))}")
    if proposal.trial and proposal.trial.tasks:
        tasks = proposal.trial.tasks
        old = sum(task.present.successes for task in tasks)
        new = sum(task.patched.successes for task in tasks)
        runs = sum(task.runs for task in tasks)
        lines.append(f"  In {count(runs, 'trial run')}, {old} succeeded without it and {new} with.")
    for own in proposal.own_trial.tasks if proposal.own_trial else []:
        successes = f"{own.present.successes} succeeded without it and {own.patched.successes} with"
        lines.append(f"  In {count(own.runs, 'run')} of your own task, {successes}.")
    effect = effect_of(records, proposal) if proposal.aims else None
    if effect and effect.movements:
        heading, *moved = effect.lines()
        lines.append(f"  {heading} {'; '.join(moved)}.")
    return "\n".join(lines)


def _sent_back(records: Records, proposal: Proposal) -> str:
    return (
        f"The operator wants {proposal.id} done differently:\n{indent(proposal.why, '> ')}\n"
        f"Your scratch copy does not have that patch. It was:\n{indent(diff(records, proposal))}"
    )
