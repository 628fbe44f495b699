"""Lists the genomes that a creature has had. Git has the last word, and the journal follows."""

from dataclasses import dataclass, replace
from datetime import datetime

from orchestrator.creator.effect import Effect
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import GenomeChanged

ROLLBACK = "Roll back to "
"""Begins the title of a rollback's commit, before the target's hash. The body is the reason."""
_PUT_BACK = "The operator put the earlier files back."


@dataclass(frozen=True)
class Generation:
    event: int
    at: datetime
    commit: str
    version: str
    """A hash of its files."""
    title: str
    source: str = ""
    """The commit that it merged, or else its own."""
    probation_wakes: int = 0
    rolled_back: str = ""
    """The reason for its rollback, if it was rolled back."""
    effect: Effect | None = None
    """How the figures have moved since a proposal's merge. Only `genome.log` fills it in."""


def generations(records: Records) -> list[Generation]:
    """Gives every generation, oldest first. The caller must hold the history's lock."""
    _catch_up(records)
    return _on_record(records)


def generations_in_force(records: Records) -> list[Generation]:
    """Gives the generations from birth to the present, without those that were rolled back."""
    return [generation for generation in generations(records) if not generation.rolled_back]


def _on_record(records: Records) -> list[Generation]:
    born = records.journal.birth()
    found = [Generation(born.id, born.at, born.data["commit"], born.data["version"], "Birth")]
    for event in records.journal.since(0, GenomeChanged):
        if target := event.data["returns_to"]:
            kept = [generation.event for generation in found].index(target) + 1
            why = event.data["why"]
            found[kept:] = [replace(g, rolled_back=g.rolled_back or why) for g in found[kept:]]
        else:
            found.append(_generation(event))
    return found


def _generation(event: Event[GenomeChanged]) -> Generation:
    return Generation(
        event=event.id,
        at=event.at,
        commit=event.data["commit"],
        version=event.data["version"],
        title=event.text,
        source=event.data["source"],
        probation_wakes=event.data["probation_wakes"],
    )


def _catch_up(records: Records) -> None:
    """Notes a change of the genome, whoever committed it and whatever crashed just after."""
    history = records.history
    journal = records.journal
    last = journal.last(GenomeChanged) or journal.birth()
    version = history.version(GENOME)
    if last.data["version"] == version:
        return
    commit = history.last_change(GENOME)
    title, _, body = commit.message.strip().partition("\n")
    is_old = any(event.data["commit"] == commit.id for event in journal.since(0, GenomeChanged))
    is_merge = len(commit.parents) > 1
    same_files = [g for g in _on_record(records) if g.version == version and not g.rolled_back]
    returns_to = None
    why = ""
    # Only the same files make a return, whatever a message says. A new merge is a step forward.
    if same_files and (is_old or not is_merge):
        named = [g for g in same_files if title.startswith(ROLLBACK + g.commit[:10])]
        if named and not is_old:
            returns_to = named[-1].event
            why = body.strip() or _PUT_BACK
        else:
            returns_to = same_files[-1].event
            why = _PUT_BACK
    journal.append(
        Phase.HOST,
        GenomeChanged,
        title,
        commit=commit.id,
        version=version,
        # After `git reset`, the last change is an old commit, whose author did nothing now.
        author=Author.OPERATOR if is_old else commit.author,
        source=commit.parents[1] if is_merge else commit.id,
        returns_to=returns_to,
        why=why,
        probation_wakes=records.settings.creator.probation_wakes,
    )
