"""Turns memory into the text files of .self/, and hand edits of those back into memory."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, time

from orchestrator.home.history import Author
from orchestrator.memory import observations_file, skill_file
from orchestrator.memory.entries import (
    AnyEntry,
    Citation,
    Memory,
    Observation,
    Purpose,
    Retirement,
    Rule,
    Skill,
    number_of,
)
from orchestrator.text import decode, fold, indent, storable

_NOTE, _CORRECTIONS = "## The creature's parting note", "## The dream's corrections"
_RULE_FILE = re.compile(r"rules/([^/]+)\.(?:md|txt)")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff]")
Files = Mapping[str, bytes]
CiteEdit = Callable[[str], Citation]
"""Puts an operator's edit on record, and gives the citation for it."""


def to_files(memory: Memory, present: Files) -> dict[str, bytes | None]:
    """The changes that make the `present` files say what the memory holds."""
    texts = {
        "PURPOSE.md": f"# Purpose\n\n{memory.purpose.text}\n",
        "observations.md": observations_file.write(_in_order(memory), memory.unread),
        "briefing.md": f"{_NOTE}\n\n{indent(memory.briefing.note, '> ')}\n\n"
        f"{_CORRECTIONS}\n\n{indent(memory.briefing.corrections, '> ')}\n",
        **{f"rules/{rule.id}.md": f"{rule.text}\n" for rule in memory.rules.values()},
        **{skill_file.path(skill.name): f"{skill.file}\n" for skill in memory.skills.values()},
    }
    wanted: dict[str, bytes | None] = {
        path: None for path in present if _holds_an_entry(path) and _tidy_file(present, path)
    }
    wanted |= {path: text.encode() for path, text in texts.items()}
    return {path: data for path, data in wanted.items() if present.get(path) != data}


def take_edits(
    memory: Memory, files: Files, now: datetime, cite: CiteEdit, retired: Iterable[Retirement] = ()
) -> None:
    """Where a text file differs from what Torpor would write, the operator has spoken, and wins.

    A missing file is no edit, unless it is a rule's or a skill's: an editor may be saving it.
    """
    edited = to_files(memory, files).keys() & files.keys()
    if "PURPOSE.md" in edited:
        _edit_purpose(memory, _tidy_file(files, "PURPOSE.md"), now, cite)
    _edit_rules(memory, files, now, cite)
    _edit_skills(memory, files, now, cite)
    if "observations.md" in edited:
        _edit_observations(memory, decode(files["observations.md"]), now, cite, retired)
    if "briefing.md" in edited:
        notes = memory.briefing
        notes.note, notes.corrections = _briefing(_tidy_file(files, "briefing.md"))


def tidy(text: str) -> str:
    """Text as it reads back from a file, so that writing it is never taken for an edit."""
    lines = (_CONTROL.sub("", line).rstrip() for line in storable(text).splitlines())
    return "\n".join(lines).strip()


def _edit_purpose(memory: Memory, saved: str, now: datetime, cite: CiteEdit) -> None:
    text = tidy(re.sub(r"\A#* *purpose:? *(\n|\Z)", "", saved, flags=re.IGNORECASE))
    if text and fold(text) != fold(memory.purpose.text):
        cite(text)
        memory.purpose = Purpose(text=text, at=now, author=Author.OPERATOR, operator_text=text)
    elif text:
        memory.put(memory.purpose.but(text=text))


def _holds_an_entry(path: str) -> bool:
    return path.startswith(("rules/", "skills/")) and bool(
        _RULE_FILE.fullmatch(path) or skill_file.PATH.fullmatch(path)
    )


def _tidy_file(files: Files, path: str) -> str:
    return tidy(decode(files.get(path, b"")))


def _briefing(text: str) -> tuple[str, str]:
    parts = re.split(rf"(?m)^{_CORRECTIONS}$", text.removeprefix(_NOTE), maxsplit=1)
    note, corrections = (tidy(re.sub(r"(?m)^> ?", "", part)) for part in [*parts, ""][:2])
    return note, corrections


def _edit_rules(memory: Memory, files: Files, now: datetime, cite: CiteEdit) -> None:
    seen: set[str] = set()
    known = set(memory.rules)
    for path in files:
        if not (name := _RULE_FILE.fullmatch(path)) or not (text := _tidy_file(files, path)):
            continue
        rule_id = name[1] if name[1] in known - seen else memory.new_id("r")
        seen.add(rule_id)
        if (rule := memory.rules.get(rule_id)) and fold(rule.text) == fold(text):
            memory.put(rule.but(text=text))
            continue
        if rule:
            memory.retire(_by_hand(rule, now, "Edited by hand."))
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
        memory.retire(_by_hand(memory.rules[rule_id], now, "Removed by hand."))


def _edit_skills(memory: Memory, files: Files, now: datetime, cite: CiteEdit) -> None:
    unseen = {skill.name: skill for skill in memory.skills.values()}
    found = {match[1]: path for path in files if (match := skill_file.PATH.fullmatch(path))}
    for name, path in found.items():
        if not (text := _tidy_file(files, path)):
            continue
        if (old := unseen.pop(name, None)) and fold(old.file) == fold(text):
            memory.put(old.but(file=text))
            continue
        if old:
            memory.retire(_by_hand(old, now, "Edited by hand."))
        about = skill_file.description(text)
        memory.put(
            Skill(
                id=old.id if old else memory.new_id("s"),
                name=name,
                text=about,
                file=text,
                at=now,
                author=Author.OPERATOR,
                pinned=bool(old and old.pinned),
                evidence=[cite(f"Skill {name}: {about}")],
            )
        )
    for skill in unseen.values():
        memory.retire(_by_hand(skill, now, "Removed by hand."))


def _edit_observations(
    memory: Memory, text: str, now: datetime, cite: CiteEdit, retired: Iterable[Retirement]
) -> None:
    unclaimed = dict(memory.observations)
    # A line that comes back, as from an editor's old buffer, has the origin that it had.
    strangers = set(re.findall(r"\[(o\d+)\]", text)) - unclaimed.keys()
    gone = (retirement.entry for retirement in (retired if strangers else ()))
    back = [old for old in gone if isinstance(old, Observation) and old.id in strangers]
    whole = {entry.text for entry in (*unclaimed.values(), *back)}
    lines, memory.unread = observations_file.read(text, whole)
    for old in back:
        if any((line.id, line.text) == (old.id, old.text) for line in lines):
            unclaimed.setdefault(old.id, old)
    # Unchanged texts claim their entries first, so a copied line cannot take its original's id.
    same = {(entry.id, entry.text): entry.id for entry in unclaimed.values()}
    matches = [unclaimed.pop(same.pop((line.id or "", line.text), ""), None) for line in lines]
    by_text = {entry.text: entry.id for entry in unclaimed.values()}
    matches = [
        entry or unclaimed.pop(by_text.get(line.text, ""), None)
        for line, entry in zip(lines, matches, strict=True)
    ]
    kept: dict[str, Observation] = {}
    for line, entry in zip(lines, matches, strict=True):
        if entry is None:
            if earlier := unclaimed.pop(line.id or "", None):
                memory.retired.append(_by_hand(earlier, now, "Edited by hand."))
            dated = line.day and line.day < now.date() and not earlier
            entry = Observation(
                id=earlier.id if earlier else memory.new_id("o"),
                text=line.text,
                tier=line.tier,
                at=datetime.combine(line.day, time(), UTC) if line.day and dated else now,
                confirmed=now,
                author=Author.OPERATOR,
                evidence=[cite(line.text)],
            )
        elif entry.tier != line.tier:
            entry = entry.but(tier=line.tier, confirmed=now)  # Made GRN, it has 48 hours from here.
        kept[entry.id] = entry.but(pinned=line.pinned)
    memory.retired += [_by_hand(entry, now, "Removed by hand.") for entry in unclaimed.values()]
    memory.observations = kept


def _in_order(memory: Memory) -> list[Observation]:
    return [memory.observations[key] for key in sorted(memory.observations, key=number_of)]


def _by_hand(entry: AnyEntry, now: datetime, reason: str) -> Retirement:
    return Retirement(entry=entry, at=now, by=Author.OPERATOR, reason=reason)
