"""What the Creator is given to start from. The rest it reads for itself."""

from orchestrator.creator.patch import Files
from orchestrator.creator.proposals import Proposal, proposals
from orchestrator.dreaming.record import DreamRecord, dream_log
from orchestrator.dreaming.transcript import show
from orchestrator.home.events import Event, Kind
from orchestrator.host import Records
from orchestrator.memory.entries import weakest
from orchestrator.text import brief, clip, count, dollars

_RECENT = 15


def dossier(records: Records, genome: Files, room: int) -> str:
    journal = records.journal
    starts = {event.wake: event for event in journal.tail(_RECENT + 1, Kind.WAKE_STARTED)}
    endings = journal.tail(_RECENT, Kind.WAKE_ENDED)
    sections = {
        "Recent wakes": [_wake(starts[ended.wake], ended) for ended in endings],
        "Recent dreams": [_dream(dream) for dream in dream_log(records.creature, _RECENT)],
        "Recent messages from the operator": [show(m, 0) for m in journal.tail(5, Kind.MESSAGE)],
        "Your earlier proposals": [_proposal(p) for p in proposals(records)[-10:]],
        "The genome, in /creature/genome": [
            f"- {path} ({count(len(data.splitlines()), 'line')})" for path, data in genome.items()
        ],
    }
    share = room // 3
    parts = [f"Evaluate {records.name}. It is {records.clock.now():%Y-%m-%d %H:%M} UTC."]
    for title, lines in sections.items():
        text = clip("\n".join(lines), min(share, room)) or "None."
        room = max(200, room - len(text))
        parts.append(f"# {title}\n\n{text}")
    return "\n\n".join(parts)


def _wake(started: Event, ended: Event) -> str:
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


def _proposal(proposal: Proposal) -> str:
    failures = [f"{check.name}: {check.detail}" for check in proposal.gate if not check.passed]
    reason = brief(proposal.why or " ".join(failures), 600)
    files = ", ".join(proposal.files)
    return f"- {proposal.id}, {proposal.state}: {proposal.title} ({files}). {reason}".rstrip()
