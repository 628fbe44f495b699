"""The genomes that a creature has had. Git has the last word, and the journal follows it."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from orchestrator.home.events import Event, Kind, Phase
from orchestrator.host import GENOME, Records

RETURNS_TO = "Returns to: "


@dataclass(frozen=True)
class Generation:
    event: int
    at: datetime
    commit: str
    version: str
    """A hash of its files."""
    title: str
    merged: str | None = None
    """The proposal's commit, if it came from one."""
    probation_wakes: int = 0
    rolled_back: str = ""
    """Why, if it was."""


def generations(records: Records) -> list[Generation]:
    """Oldest first. Needs the history's lock."""
    _catch_up(records)
    born = records.journal.get(1)
    assert born
    found = [Generation(born.id, born.at, born.data["commit"], born.data["version"], "Birth")]
    for event in records.journal.since(0, Kind.GENOME):
        commits = [generation.commit for generation in found]
        if event.data["returns_to"] in commits:
            kept = commits.index(event.data["returns_to"]) + 1
            why = event.data["why"]
            found[kept:] = [replace(g, rolled_back=g.rolled_back or why) for g in found[kept:]]
        else:
            found.append(_generation(event))
    return found


def standing(records: Records) -> list[Generation]:
    """From birth to the present one, without those that were rolled back."""
    return [generation for generation in generations(records) if not generation.rolled_back]


def _generation(event: Event) -> Generation:
    facts = {key: event.data[key] for key in ("commit", "version", "merged", "probation_wakes")}
    return Generation(event.id, event.at, title=event.text, **facts)


def _catch_up(records: Records) -> None:
    """Notes a change of the genome, whoever committed it and whatever crashed just after."""
    history, journal = records.history, records.journal
    last, version = journal.last(Kind.GENOME) or journal.get(1), history.version(GENOME)
    if last and last.data["version"] != version:
        commit = history.last_change(GENOME)
        title, _, body = commit.message.strip().partition("\n")
        target = re.search(rf"(?m)^{RETURNS_TO}(\w+)\Z", body)
        journal.append(
            Phase.HOST,
            Kind.GENOME,
            title,
            commit=commit.id,
            version=version,
            author=commit.author,
            merged=commit.parents[1] if len(commit.parents) > 1 else None,
            returns_to=target and target[1],
            why=body[: target.start()].strip() if target else "",
            probation_wakes=records.settings.creator.probation_wakes,
        )
