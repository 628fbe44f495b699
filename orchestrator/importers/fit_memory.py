"""Fits another agent's memory into Torpor's limits. The rest goes where recall finds it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from orchestrator.home.history import Author
from orchestrator.importers.folder_reader import CREDENTIAL, FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, split_text
from orchestrator.memory import logs, notes, page_file, skill_file
from orchestrator.memory.candidates import MOST_WAITING
from orchestrator.memory.entries import (
    BRIEFING_LIMIT,
    OBSERVATION_LIMIT,
    PURPOSE_LIMIT,
    RULE_LIMIT,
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
from orchestrator.memory.page_file import PAGE_DESCRIPTION_LIMIT, PAGE_LIMIT, Page, page_name
from orchestrator.memory.skill_folder import FileChanges, placed
from orchestrator.memory.skill_source import SkillFolder
from orchestrator.redaction.credential_shapes import redact_tokens
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import brief, fold

NO_PURPOSE = "Carry on the work that your memory describes."
MOST_OBSERVATIONS = 2000
# Notes and diaries are limited because every search reads them whole. The journal has an index.
_NOTE_CHARACTERS = 10_000_000
_DIARY_CHARACTERS = 2_000_000
_MOST_PAGES = 2000
_MORE_RULES = "more-rules"
_REPEATS = "It repeats another entry."


@dataclass
class FittedMemory:
    estate: ParsedAgent
    source: FolderReader
    limits: MemorySettings
    now: datetime
    appends: dict[str, str] = field(default_factory=dict)
    """The diary and the days, by file name."""
    overflow: list[PastEvent] = field(default_factory=list)
    skill_files: FileChanges = field(default_factory=dict)

    def purpose(self, given: str | None) -> str:
        if given:
            for item in self.estate.purpose:
                self._keep_as_page(item, "You gave another purpose.")
            return given
        kept: list[str] = []
        for item in self.estate.purpose:
            room = PURPOSE_LIMIT - sum(len(part) + 2 for part in kept)
            text = tidy(item.text)
            if len(text) > room:
                why = f"A purpose has {PURPOSE_LIMIT:,} characters, so the end is not in it."
                self._keep_as_page(item, why)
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
        for skill in self.estate.skills:
            self._add_skill(memory, skill)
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
        for item in self._distinct(_split_to_observations(self._dated(self.estate.observations))):
            is_passing = item.tier == Tier.GRN and not item.pinned
            if is_passing and self.now - item.at >= timedelta(hours=hours):
                self._set_aside(item, "GRN observation", f"GRN expires after {hours:g} hours.")
            else:
                fresh.append(item)
        ranked = sorted(fresh, key=_most_important_first)
        why = f"An import makes at most {MOST_OBSERVATIONS:,} observations."
        kept = set(self._within_count(ranked, MOST_OBSERVATIONS, "observation", why))
        return [item for item in fresh if item in kept]

    def _dated(self, items: list[Item]) -> Iterator[Item]:
        """An entry with only its file's time counts as older than the file's dated entries."""
        changed = {file: self.source.changed(file) for file in {item.file for item in items}}
        oldest = dict(changed)
        for item in items:
            if item.at != changed[item.file]:
                oldest[item.file] = min(oldest[item.file], item.at - timedelta(seconds=1))
        for item in items:
            yield replace(item, at=oldest[item.file]) if item.at == changed[item.file] else item

    def _rules(self) -> list[Item]:
        """Keeps each rule whole or not at all. One more rule leads to those that do not fit."""
        rules = self._distinct(replace(r, text=tidy(r.text)) for r in self.estate.rules)
        most = self.limits.max_rules
        kept = [rule for rule in rules if len(rule.text) <= RULE_LIMIT][:most]
        if len(kept) == len(rules):
            return kept
        kept = kept[: max(0, most - 1)]
        rest = [rule for rule in rules if rule not in kept]
        for rule in rest:
            why = f"There can be {most} rules of {RULE_LIMIT:,} characters. It is in a page."
            self.source.leave_out(rule.file, why, rule.line)
        text = "\n\n".join(rule.text for rule in rest)
        self.estate.pages.insert(0, Item(f"# More of your rules\n\n{text}", self.now, _MORE_RULES))
        subjects = "; ".join(rule.name or brief(rule.text, 40) for rule in rest)
        pointer = (
            f"Before you work, read the rest of your rules in the page {_MORE_RULES}: {subjects}"
        )
        return [*kept, replace(rest[0], text=brief(pointer, RULE_LIMIT))][:most]

    def _add_skill(self, memory: Memory, skill: SkillFolder) -> None:
        if memory.skill(skill.name) or len(memory.skills) >= self.limits.max_skills:
            why = f"There can be {self.limits.max_skills} skills, each with its own name."
            self.source.leave_out(skill.folder, f"{why} `torpor skill install` adds one later.")
            return
        steps = redact_tokens(skill.steps)
        # Latin-1 keeps every byte of a file that is not text.
        files = {
            path: redact_tokens(data.decode("latin-1")).encode("latin-1")
            for path, data in skill.files.items()
        }
        if (steps, files) != (skill.steps, skill.files):
            self.source.leave_out(skill.folder, CREDENTIAL)
        item = Item(skill_file.description(steps), self.source.changed(skill.folder), skill.folder)
        entry = self._entry_fields(memory, "s", item)
        memory.put(Skill(**entry, name=skill.name, file=steps), _origin(item))
        self.skill_files |= placed(skill.name, files)

    def pages(self) -> dict[str, tuple[Page, str]]:
        """Gives each page with its origin. A long file becomes NAME, NAME-2 and so on."""
        pages: dict[str, tuple[Page, str]] = {}
        for item in self.estate.pages:
            stem = page_name(PurePosixPath(item.file).stem[:50]) or "page"
            free = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
            given, whole = page_file.split(item.text)
            for text in split_text(whole, PAGE_LIMIT):
                if len(pages) >= _MOST_PAGES:
                    why = f"An import makes at most {_MOST_PAGES:,} pages."
                    self._set_aside(replace(item, text=text), "document", why)
                    continue
                name = next(name for name in free if name not in pages)
                headings = "; ".join(re.findall(r"(?m)^(?:#+|heading:) +(.+)", text))
                about = brief(given or headings or text, PAGE_DESCRIPTION_LIMIT)
                at = min(item.at, self.now)
                page = Page(name=name, description=about, text=text, author=Author.IMPORT, at=at)
                pages[name] = page, _origin(item)
        return pages

    def _keep_as_page(self, item: Item, why: str) -> None:
        self.source.leave_out(item.file, f"{why} It is in a page.")
        self.estate.pages.insert(0, item)

    def _candidates(self, memory: Memory) -> list[Item]:
        known = {comparable_text(entry.text) for entry in memory.entries()}
        new = []
        for item in self._distinct(_split_to_observations(self.estate.candidates)):
            if comparable_text(item.text) in known:
                self.source.leave_out(item.file, _REPEATS, item.line)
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
        for item in self.estate.diary:
            if len(item.text) > _DIARY_CHARACTERS:
                self._set_aside(item, "diary", f"It is over {_DIARY_CHARACTERS:,} characters.")
            else:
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
            self.source.leave_out(item.file, _REPEATS, item.line)
            tier = min(first, item, key=_tier_rank).tier
            pinned = first.pinned or item.pinned
            found[key] = replace(first, tier=tier, pinned=pinned, at=max(first.at, item.at))
        return [item for key, item in found.items() if key]

    def _within_count(self, items: list[Item], most: int, what: str, why: str) -> list[Item]:
        for item in sorted(items[most:], key=lambda item: (item.file, item.line)):
            self._set_aside(item, what, why)
        return items[:most]

    def _set_aside(self, item: Item, what: str, why: str) -> None:
        self.source.leave_out(item.file, f"{why} Recall finds it.", item.line)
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
