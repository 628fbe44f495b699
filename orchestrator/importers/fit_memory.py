"""Fits another agent's memory into Torpor's limits. The rest goes where recall finds it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from orchestrator.home.history import Author
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, split_text
from orchestrator.memory import logs, notes, skill_file
from orchestrator.memory.candidates import MOST_WAITING
from orchestrator.memory.entries import (
    BRIEFING_LIMIT,
    OBSERVATION_LIMIT,
    PURPOSE_LIMIT,
    RULE_LIMIT,
    SKILL_LIMIT,
    Basis,
    Candidate,
    Memory,
    Observation,
    Rule,
    Sighting,
    Skill,
    Tier,
    comparable_text,
)
from orchestrator.memory.files import tidy
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import fold

NO_PURPOSE = "Carry on the work that your memory describes."
MOST_OBSERVATIONS = 2000
# Notes and diaries are limited because every search reads them whole. The journal has an index.
_NOTE_CHARACTERS = 10_000_000
_DIARY_CHARACTERS = 2_000_000
_LONGEST_SKILL = 4 * SKILL_LIMIT
_FINDABLE = "Recall finds it."


@dataclass
class FittedMemory:
    estate: ParsedAgent
    source: FolderReader
    limits: MemorySettings
    now: datetime
    appends: dict[str, str] = field(default_factory=dict)
    """The diary and the days, by file name."""
    overflow: list[PastEvent] = field(default_factory=list)

    def purpose(self, given: str | None) -> str:
        if given:
            for item in self.estate.purpose:
                self._set_aside(item, "purpose", "You gave another purpose.")
            return given
        kept: list[str] = []
        for item in self.estate.purpose:
            room = PURPOSE_LIMIT - sum(len(part) + 2 for part in kept)
            text = tidy(item.text)
            if len(text) > room:
                why = f"A purpose has {PURPOSE_LIMIT:,} characters, so the end is not in it."
                self._set_aside(item, "purpose", why)
                text = next(split_text(text, room)) if room > 200 else ""
            if text:
                kept.append(text)
        return tidy("\n\n".join(kept)) or NO_PURPOSE

    def fill(self, memory: Memory) -> None:
        for item in self._observations():
            entry = self._entry_fields(memory, "o", item)
            memory.put(Observation(**entry, tier=item.tier, confirmed=entry["at"]), _origin(item))
        for item in self._rules():
            memory.put(Rule(**self._entry_fields(memory, "r", item)), _origin(item))
        for item in self._skills():
            described = replace(item, text=skill_file.description(item.text))
            entry = self._entry_fields(memory, "s", described)
            memory.put(Skill(**entry, name=item.name, file=item.text), _origin(item))
        for item in self._candidates(memory):
            seen = [Sighting(at=min(item.at, self.now), context=self.estate.system)]
            claim = Candidate(id=memory.new_id("c"), text=item.text, tier=Tier.YLW, sightings=seen)
            memory.put(claim, _origin(item))
        for item in self.estate.briefing:
            text = tidy(item.text)
            memory.briefing.note = tidy(next(split_text(text, BRIEFING_LIMIT), ""))
            if len(text) > BRIEFING_LIMIT:
                self._set_aside(item, "briefing", "Only its start fits the prompt.")
        self._append_notes_and_diary()

    def _entry_fields(self, memory: Memory, prefix: str, item: Item) -> dict[str, Any]:
        return {
            "id": memory.new_id(prefix),
            "text": item.text,
            "at": min(item.at, self.now),
            "author": Author.IMPORT,
            "granted": Basis.IMPORTED,
            "pinned": item.pinned,
        }

    def _observations(self) -> list[Item]:
        hours = self.limits.green_hours
        fresh = []
        for item in self._distinct(_split_to_observations(self.estate.observations)):
            is_passing = item.tier == Tier.GRN and not item.pinned
            if is_passing and self.now - item.at >= timedelta(hours=hours):
                self._set_aside(item, "GRN observation", f"GRN expires after {hours:g} hours.")
            else:
                fresh.append(item)
        ranked = sorted(fresh, key=_most_important_first)
        why = f"An import makes at most {MOST_OBSERVATIONS:,} observations."
        kept = set(self._within_count(ranked, MOST_OBSERVATIONS, "observation", why))
        return [item for item in fresh if item in kept]

    def _rules(self) -> list[Item]:
        rules = self._distinct(replace(r, text=tidy(r.text)) for r in self.estate.rules)
        short = self._within_length(rules, RULE_LIMIT, "rule")
        why = f"It is over the cap of {self.limits.max_rules} rules."
        return self._within_count(short, self.limits.max_rules, "rule", why)

    def _skills(self) -> list[Item]:
        named: dict[str, Item] = {}
        for item in self._within_length(self.estate.skills, _LONGEST_SKILL, "skill"):
            name = re.sub(r"[\W_]+", "-", item.name.lower()).strip("-")[:60] or "skill"
            if name in named or not tidy(item.text):
                self._set_aside(item, "skill", "It is empty, or another skill has its name.")
            else:
                named[name] = replace(item, name=name, text=tidy(item.text))
        why = f"It is over the cap of {self.limits.max_skills} skills."
        return self._within_count(list(named.values()), self.limits.max_skills, "skill", why)

    def _candidates(self, memory: Memory) -> list[Item]:
        known = {comparable_text(entry.text) for entry in memory.entries()}
        new = []
        for item in self._distinct(_split_to_observations(self.estate.candidates)):
            if comparable_text(item.text) in known:
                self.source.leave_out(item.file, "It repeats another entry.", item.line)
            else:
                new.append(item)
        why = f"At most {MOST_WAITING} candidates wait."
        return self._within_count(new, MOST_WAITING, "claim", why)

    def _append_notes_and_diary(self) -> None:
        """Adds the diary, and as many of the newest notes as fit, to `appends`."""
        room = _NOTE_CHARACTERS
        for item in sorted(self.estate.notes, key=lambda note: note.at, reverse=True):
            room -= len(item.text)
            if room < 0:
                self._set_aside(item, "daily note", "Only the newest 10 MB of notes go to days/.")
            else:
                self._append(notes.path(item.at.date()), f"## From {item.file}", item)
        for item in self._within_length(self.estate.diary, _DIARY_CHARACTERS, "diary"):
            self._append(logs.DIARY, f"## {item.at.date()}, from {item.file}", item)

    def _append(self, file: str, heading: str, item: Item) -> None:
        text = f"{fold(tidy(heading))}\n\n{tidy(item.text)}\n\n"
        self.appends[file] = self.appends.get(file, "") + text

    def _distinct(self, items: Iterable[Item]) -> list[Item]:
        """Drops repeats. A repeat adds only its pin, its later date, or its higher tier."""
        found: dict[str, Item] = {}
        for item in items:
            key = comparable_text(item.text)
            first = found.get(key)
            if first is None:
                found[key] = item
                continue
            self.source.leave_out(item.file, "It repeats another entry.", item.line)
            tier = min(first, item, key=_tier_rank).tier
            pinned = first.pinned or item.pinned
            found[key] = replace(first, tier=tier, pinned=pinned, at=max(first.at, item.at))
        return [item for key, item in found.items() if key]

    def _within_length(self, items: Iterable[Item], limit: int, what: str) -> list[Item]:
        kept = []
        for item in items:
            if len(item.text) > limit:
                self._set_aside(item, what, f"It is over {limit:,} characters, too long a {what}.")
            else:
                kept.append(item)
        return kept

    def _within_count(self, items: list[Item], most: int, what: str, why: str) -> list[Item]:
        for item in sorted(items[most:], key=lambda item: (item.file, item.line)):
            self._set_aside(item, what, why)
        return items[:most]

    def _set_aside(self, item: Item, what: str, why: str) -> None:
        self.source.leave_out(item.file, f"{why} {_FINDABLE}", item.line)
        self.overflow.append(PastEvent(item.at, what, item.text))


def _split_to_observations(items: Iterable[Item]) -> Iterator[Item]:
    """Puts each item on one line, and splits one that is too long for an observation."""
    for item in items:
        for text in split_text(fold(tidy(item.text)), OBSERVATION_LIMIT):
            yield replace(item, text=text)


def _tier_rank(item: Item) -> int:
    return list(Tier).index(item.tier)


def _most_important_first(item: Item) -> tuple[bool, int, float]:
    """Sorts pinned items first, then by tier, and then the newest first."""
    return not item.pinned, _tier_rank(item), -item.at.timestamp()


def _origin(item: Item) -> str:
    place = f"{item.file}:{item.line}" if item.line else item.file
    return tidy(f"From {place}")
