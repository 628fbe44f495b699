"""Turns memory into the text files of .self/, and hand edits of those back into memory."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import chain, tee
from pathlib import PurePosixPath
from typing import Generic, TypeVar

from orchestrator.home.history import Author
from orchestrator.memory import observation_edits, observations_file, skill_file
from orchestrator.memory.entries import (
    Memory,
    Observation,
    Purpose,
    Retirement,
    Rule,
    Skill,
    number_of,
)
from orchestrator.memory.observation_edits import CiteEdit, by_hand
from orchestrator.text import decode, fold, indent, storable

PURPOSE = "PURPOSE.md"
OBSERVATIONS = "observations.md"
_NOTE = "## The creature's parting note"
_CORRECTIONS = "## The dream's corrections"
_RULE_FILE = re.compile(r"rules/([^/]+)\.(?:md|txt)")
_MEANT_AS_AN_ENTRY = re.compile(r"rules/.+|skills/[^/]+|skills/.+/(?i:skill\.md)")
CONTROL = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff]")
Files = Mapping[str, bytes]
_Item = TypeVar("_Item")


class _ByText(Generic[_Item]):
    """Finds the first item that has a text. It reads the items only when it is first asked."""

    def __init__(self, items: Iterable[_Item], text_of: Callable[[_Item], str]) -> None:
        self._unread = iter(items)
        self._text_of = text_of
        self._read: dict[str, _Item] = {}

    def get(self, text: str) -> _Item | None:
        for item in self._unread:
            self._read.setdefault(fold(self._text_of(item)), item)
        return self._read.get(fold(text))


def to_files(memory: Memory, present: Files) -> dict[str, bytes | None]:
    """Gives the changes that make the `present` files say what the memory holds."""
    texts = {
        PURPOSE: f"# Purpose\n\n{memory.purpose.text}\n",
        OBSERVATIONS: observations_file.write(_in_order(memory), memory.unread),
        "briefing.md": f"{_NOTE}\n\n{indent(memory.briefing.note, '> ')}\n\n"
        f"{_CORRECTIONS}\n\n{indent(memory.briefing.corrections, '> ')}\n",
        **{f"rules/{rule.id}.md": f"{rule.text}\n" for rule in memory.rules.values()},
        **{skill_file.path(skill.name): f"{skill.file}\n" for skill in memory.skills.values()},
    }
    others = (path for path in present if holds_an_entry(path) and path not in texts)
    wanted: dict[str, bytes | None] = {path: None for path in others if _read_tidied(present, path)}
    wanted |= {path: text.encode() for path, text in texts.items()}
    return {path: data for path, data in wanted.items() if present.get(path) != data}


def take_edits(
    memory: Memory,
    files: Files,
    now: datetime,
    cite: CiteEdit,
    retired: Iterable[Retirement] = (),
    purposes: Iterable[Purpose] = (),
) -> None:
    """Takes hand edits into memory: where a file differs from Torpor's text, the operator wins.

    A missing file is no edit, unless it is a rule's or a skill's: an editor may be saving it. A
    text that was `retired`, or is one of the earlier `purposes`, returns with the author it had.
    """
    edited = to_files(memory, files).keys() & files.keys()
    retired_rules, retired_skills, retired_observations = tee(retired, 3)
    if PURPOSE in edited:
        _edit_purpose(memory, _read_tidied(files, PURPOSE), now, cite, purposes)
    rules = (r.entry for r in retired_rules if isinstance(r.entry, Rule))
    _edit_rules(memory, files, now, cite, _ByText(rules, lambda rule: rule.text))
    skills = (r.entry for r in retired_skills if isinstance(r.entry, Skill))
    every_skill = chain(list(memory.skills.values()), skills)
    _edit_skills(memory, files, now, cite, _ByText(every_skill, lambda skill: skill.file))
    if OBSERVATIONS in edited:
        text = _read_tidied(files, OBSERVATIONS)
        observation_edits.apply_edits(memory, text, now, cite, retired_observations)
    if "briefing.md" in edited:
        notes = memory.briefing
        notes.note, notes.corrections = _parse_briefing(_read_tidied(files, "briefing.md"))


def tidy(text: str) -> str:
    """Gives text as it reads back from a file, so that writing it is never taken for an edit."""
    lines = (CONTROL.sub("", line).rstrip() for line in storable(text).splitlines())
    return "\n".join(lines).strip()


def purpose_in(file: str) -> str:
    """Gives the text of PURPOSE.md without its title."""
    return tidy(re.sub(r"\A#* *purpose:? *(\n|\Z)", "", file, flags=re.IGNORECASE))


def _edit_purpose(
    memory: Memory, saved: str, now: datetime, cite: CiteEdit, purposes: Iterable[Purpose]
) -> None:
    text = purpose_in(saved)
    if not text:
        return
    if fold(text) == fold(memory.purpose.text):
        memory.put(memory.purpose.but(text=text))
        return
    earlier = _ByText(purposes, lambda purpose: purpose.text).get(text)
    if earlier and earlier.author != Author.OPERATOR:
        memory.put(earlier.but(text=text, operator_text=memory.purpose.operator_text))
    else:
        cite(text)
        memory.purpose = Purpose(text=text, at=now, author=Author.OPERATOR, operator_text=text)


def unused(paths: Iterable[str]) -> list[str]:
    """Gives the files that seem meant as a rule or a skill, and are named like neither."""
    paths = list(paths)
    folders = tuple(
        path.rpartition("/")[0] + "/" for path in filter(skill_file.PATH.fullmatch, paths)
    )
    meant = (path for path in paths if _MEANT_AS_AN_ENTRY.fullmatch(path))
    return [path for path in meant if not (holds_an_entry(path) or path.startswith(folders))]


def holds_an_entry(path: str) -> bool:
    return path.startswith(("rules/", "skills/")) and bool(
        _RULE_FILE.fullmatch(path) or skill_file.PATH.fullmatch(path)
    )


def _read_tidied(files: Files, path: str) -> str:
    return tidy(decode(files.get(path, b"")))


def _parse_briefing(text: str) -> tuple[str, str]:
    text = re.sub(r"(?im)^#+\sthe\screature.s\sparting\snote:?$", "", text, count=1)
    parts = re.split(r"(?im)^#+\sthe\sdream.s\scorrections:?$", text, maxsplit=1)
    unquoted = [tidy(re.sub(r"(?m)^> ?", "", part)) for part in parts]
    corrections = unquoted[1] if len(unquoted) > 1 else ""
    return unquoted[0], corrections


def _edit_rules(
    memory: Memory, files: Files, now: datetime, cite: CiteEdit, retired: _ByText[Rule]
) -> None:
    seen: set[str] = set()
    known = set(memory.rules)
    renamed_by_text = {
        fold(rule.text): rule.id
        for rule in memory.rules.values()
        if f"rules/{rule.id}.md" not in files
    }
    found = {path: _read_tidied(files, path) for path in files if _RULE_FILE.fullmatch(path)}
    unchanged = {
        fold(rule.text)
        for rule in memory.rules.values()
        if fold(found.get(f"rules/{rule.id}.md", "")) == fold(rule.text)
    }
    for path, text in found.items():
        if not text:
            continue
        rule_id = PurePosixPath(path).stem
        if rule_id not in known:
            if fold(text) in unchanged:  # It is a second copy of a rule's file.
                continue
            rule_id = renamed_by_text.get(fold(text), "")
        if rule_id not in known or rule_id in seen:
            earlier = retired.get(text)
            is_free = earlier and earlier.id not in memory.rules
            rule_id = earlier.id if earlier and is_free else memory.new_id("r")
        seen.add(rule_id)
        rule = memory.rules.get(rule_id)
        if rule and fold(rule.text) == fold(text):
            memory.put(rule.but(text=text))
            continue
        if rule:
            memory.retire(by_hand(rule, now, "Edited by hand."))
        if earlier := retired.get(text):
            memory.put(earlier.but(id=rule_id, text=text))
            continue
        evidence = [cite(text)]
        memory.rules[rule_id] = Rule(
            id=rule_id,
            text=text,
            at=now,
            author=Author.OPERATOR,
            evidence=evidence,
            pinned=bool(rule and rule.pinned),
        )
    for rule_id in sorted(known - seen):
        memory.retire(by_hand(memory.rules[rule_id], now, "Removed by hand."))


def _edit_skills(
    memory: Memory, files: Files, now: datetime, cite: CiteEdit, known: _ByText[Skill]
) -> None:
    unseen = {skill.name: skill for skill in memory.skills.values()}
    found = {match[1]: path for path in files if (match := skill_file.PATH.fullmatch(path))}
    for name, path in found.items():
        text = _read_tidied(files, path)
        if not text:
            continue
        old = unseen.pop(name, None)
        if old and fold(old.file) == fold(text):
            memory.put(old.but(file=text))
            continue
        if old:
            memory.retire(by_hand(old, now, "Edited by hand."))
        skill_id = old.id if old else memory.new_id("s")
        pinned = bool(old and old.pinned)
        if earlier := known.get(text):
            memory.put(earlier.but(id=skill_id, name=name, file=text, pinned=pinned))
            continue
        description = skill_file.description(text)
        memory.put(
            Skill(
                id=skill_id,
                name=name,
                text=description,
                file=text,
                at=now,
                author=Author.OPERATOR,
                pinned=pinned,
                evidence=[cite(f"Skill {name}: {description}")],
            )
        )
    for skill in unseen.values():
        memory.retire(by_hand(skill, now, "Removed by hand."))


def _in_order(memory: Memory) -> list[Observation]:
    return [memory.observations[key] for key in sorted(memory.observations, key=number_of)]
