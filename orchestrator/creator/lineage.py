"""The genomes that a creature has had. Git has the last word, and the journal follows it."""

from dataclasses import dataclass, replace
from datetime import datetime

from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import GenomeChanged

ROLLBACK = "Roll back to "
"""Begins the title of a rollback's commit, before the target's hash. The body is the reason."""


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
    """Why, if it was."""


def generations(records: Records) -> list[Generation]:
    """Oldest first. Needs the history's lock."""
    _catch_up(records)
    return _on_record(records)


def standing(records: Records) -> list[Generation]:
    """From birth to the present one, without those that were rolled back."""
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
    history, journal = records.history, records.journal
    last = journal.last(GenomeChanged) or journal.birth()
    version = history.version(GENOME)
    if last.data["version"] != version:
        commit = history.last_change(GENOME)
        title, _, body = commit.message.strip().partition("\n")
        is_old = any(e.data["commit"] == commit.id for e in journal.since(0, GenomeChanged))
        same = [g for g in _on_record(records) if g.version == version and not g.rolled_back]
        named = [g for g in same if title.startswith(ROLLBACK + g.commit[:10]) and not is_old]
        # Only the same files make a return, whatever a message says. A new merge is a step on.
        target = (named or same)[-1] if same and (is_old or len(commit.parents) < 2) else None
        why = (named and body.strip()) or "The operator put the earlier files back."
        journal.append(
            Phase.HOST,
            GenomeChanged,
            title,
            commit=commit.id,
            version=version,
            # After `git reset`, the last change is an old commit, whose author did nothing now.
            author=Author.OPERATOR if is_old else commit.author,
            source=commit.parents[1] if len(commit.parents) > 1 else commit.id,
            returns_to=target.event if target else None,
            why=why if target else "",
            probation_wakes=records.settings.creator.probation_wakes,
        )
