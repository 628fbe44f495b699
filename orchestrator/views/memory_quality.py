"""How well the dreams are doing, and what about a memory needs the operator."""

from collections import Counter
from dataclasses import dataclass

from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.snapshot import Snapshot
from orchestrator.host import Records
from orchestrator.journal.payloads import ReflectionEnded
from orchestrator.memory import set_aside
from orchestrator.memory.entries import PURPOSE_LIMIT, RULE_LIMIT, Basis, Memory, Stage
from orchestrator.memory.files import unused
from orchestrator.memory.observations_file import numbered
from orchestrator.memory.render import Fullness, fit_skills, fullness
from orchestrator.text import assumed_encoding, brief, count
from orchestrator.views.notes import note_about
from orchestrator.views.pages import page_warnings
from orchestrator.views.rulings import held_in_words, tally

DREAMS_COUNTED = 50
_REFLECTIONS_COUNTED = 12
_MOST_OF_A_KIND = 10


@dataclass(frozen=True)
class Share:
    part: int
    whole: int
    share: float | None

    @classmethod
    def of(cls, part: int, whole: int) -> "Share":
        return cls(part, whole, round(part / whole, 3) if whole else None)


_NONE_OF_NONE = Share.of(0, 0)


@dataclass(frozen=True)
class Quality:
    by_basis: dict[str, Share]
    citations_refused: Share
    rechecks_failing: Share
    reflection_dropped: list[Share]
    """It has one share for each of the latest reflections, oldest first."""
    fullness: Fullness
    turned_down: Share = _NONE_OF_NONE
    """Of the items on which the referee ruled in recent dreams."""


def quality(records: Records, memory: Memory) -> Quality:
    entries = memory.observations.values()
    bases = Counter(entry.basis for entry in entries)
    dreams = dream_log(records.creature, DREAMS_COUNTED)
    citations = sum(dream.citations for dream in dreams)
    refused = sum(dream.citations_refused for dream in dreams)
    checked = [entry for entry in entries if entry.check]
    failing = [entry for entry in checked if entry.failed_check]
    reflections = records.journal.tail(_REFLECTIONS_COUNTED, ReflectionEnded)
    return Quality(
        by_basis={basis: Share.of(bases[basis], len(entries)) for basis in Basis if bases[basis]},
        citations_refused=Share.of(refused, citations),
        rechecks_failing=Share.of(len(failing), len(checked)),
        reflection_dropped=[
            Share.of(ended.data["dropped"], ended.data["proposed"])
            for ended in reflections
            if ended.data["id"]
        ],
        fullness=fullness(memory, records.settings.memory),
        turned_down=Share.of(*tally(dreams)),
    )


def memory_notes(records: Records, memory: Memory, full: Fullness | None = None) -> list[str]:
    """Gives the warnings about a memory, and the decisions in it that wait for the operator.

    Pass `full` if it is at hand, because it takes long to work out in a large memory.
    """
    full = full or fullness(memory, records.settings.memory)
    return [
        *_not_in_the_prompt(records, memory, full),
        *_waiting_decisions(records, memory),
        *_set_aside(records),
    ]


def memory_warnings(records: Records, memory: Memory, full: Fullness) -> list[str]:
    """Gives the warnings alone, for a page that shows the waiting decisions itself."""
    return [*_not_in_the_prompt(records, memory, full), *_set_aside(records)]


def _not_in_the_prompt(records: Records, memory: Memory, full: Fullness) -> list[str]:
    notes = _unused_lines(memory) + _unused_or_shortened(records, memory)[:_MOST_OF_A_KIND]
    notes += page_warnings(records)[:_MOST_OF_A_KIND]
    if full.left_out:
        red = f", {full.red_left_out:,} of them RED" if full.red_left_out else ""
        notes.append(
            f"Memory is full: the prompt leaves out {count(full.left_out, 'observation')}{red}."
        )
    if full.rules > full.max_rules:
        notes.append(f"There are {full.rules:,} rules, and the prompt has only {full.max_rules}.")
    return notes


def _unused_lines(memory: Memory) -> list[str]:
    unread = numbered(memory.observations.values(), memory.unread)
    notes = [
        f"Line {number} of observations.md is kept but not used. It is commented out, or lacks a "
        f"tier (RED, YLW or GRN) or a fact: {brief(text, 80)}"
        for number, text in unread[:_MOST_OF_A_KIND]
    ]
    more = unread[_MOST_OF_A_KIND:]
    if more:
        first, _ = more[0]
        notes.append(f"The same holds for {count(len(more), 'more line')}, from {first} on.")
    return notes


def _unused_or_shortened(records: Records, memory: Memory) -> list[str]:
    """Names what the operator wrote by hand, and the prompt has only in part or not at all."""
    folder = records.creature.memory
    paths = (f"{part}/{name}" for part in ("rules", "skills") for name in Snapshot(folder / part))
    notes = [
        f"{path} is not used. A rule is rules/NAME.md, and a skill is skills/NAME/SKILL.md."
        for path in unused(paths)
    ]
    links = (path for path in sorted(folder.glob("skills/*")) if path.is_symlink())
    notes += [
        f"skills/{link.name} is a link, and none is followed. Use `torpor skill install`."
        for link in links
    ]
    described, _ = fit_skills(memory, records.settings.memory)
    if len(described) < len(memory.skills):
        notes.append(
            f"The prompt describes {len(described)} of {len(memory.skills)} skills. "
            "Remove some, or raise memory.skill_characters."
        )
    texts = [("The purpose", memory.purpose.operator_text, PURPOSE_LIMIT)]
    texts += [(rule.id, rule.text, RULE_LIMIT) for rule in memory.rules.values()]
    for name, text, limit in texts:
        if len(text) > limit:
            notes.append(
                f"{name} has {len(text):,} characters, and the prompt has only its first and last "
                f"{limit // 2:,}."
            )
    return notes


def _waiting_decisions(records: Records, memory: Memory) -> list[str]:
    name = records.name
    notes: list[str] = []
    pages = records.memory.recorded_pages().held
    if memory.held or pages:
        held = held_in_words(memory.held.values())
        if pages:
            held = count(len(memory.held) + len(pages), "memory change")
        notes.append(note_about("held", f"{held} held for you", f": torpor memory held {name}"))
    doubtful = [entry.id for entry in memory.observations.values() if memory.doubt(entry)]
    if doubtful:
        ids = brief(", ".join(doubtful), 100)
        notes.append(
            note_about("doubts", f"In doubt: {ids}", f". See: torpor memory report {name}")
        )
    ready = sum(candidate.stage == Stage.READY for candidate in memory.candidates.values())
    if ready:
        words = f"{count(ready, 'candidate')} ready to keep"
        notes.append(note_about("candidates", words, f": torpor memory report {name}"))
    return notes


def _set_aside(records: Records) -> list[str]:
    """Names the files that were not taken as edits, until the operator deletes them."""
    folder = records.creature.memory
    notes = []
    garbled = Snapshot(folder / set_aside.NOT_UNICODE)
    for path in list(garbled)[:_MOST_OF_A_KIND]:
        notes.append(
            f"{path} was not saved as Unicode (assumed: {assumed_encoding(garbled[path])}), so it "
            "changed no entry that existed. Save your edits as UTF-8, and delete your version: "
            f"{folder / set_aside.NOT_UNICODE / path}"
        )
    group = records.settings.group
    for file in records.pools.not_unicode(group) if group else []:
        notes.append(
            f"{file} was not saved as Unicode (assumed: {assumed_encoding(file.read_bytes())}), "
            "so it does not change the pool. Save your edits as UTF-8."
        )
    if copied := list(Snapshot(folder / set_aside.COPIED)):
        notes.append(
            f"Set aside, as left by a copy or a restored backup and not written by you: "
            f"{brief(', '.join(copied), 300)}. Take what you want from "
            f"{folder / set_aside.COPIED}, and then delete that folder."
        )
    aside = folder / set_aside.FOLDER
    if any(path.is_file() for path in aside.glob("*")):
        notes.append(
            f"provenance/ is Torpor's own record, so your edit of it is undone. It is in {aside}."
        )
    return notes
