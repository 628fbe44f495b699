"""What the operator can do to a memory. Each is one commit of theirs, and can be undone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from orchestrator.clock import Clock
from orchestrator.errors import Refused, TorporError
from orchestrator.home.history import Author
from orchestrator.memory import candidates, guards, held_pages, skill_folder
from orchestrator.memory.changes import Changed, ChangeRecord
from orchestrator.memory.entries import (
    OBSERVATION_LIMIT,
    RULE_LIMIT,
    AnyEntry,
    Candidate,
    Hold,
    Memory,
    Observation,
    Purpose,
    Retirement,
    Rule,
    Sighting,
    Skill,
    Stage,
    Tier,
    are_twins,
)
from orchestrator.memory.files import tidy
from orchestrator.memory.skill_source import SkillFolder
from orchestrator.memory.store import MemoryChange, MemoryStore
from orchestrator.memory.undo import Undo, undone_by
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, fold

_ID = re.compile(r"[cors]\d+")


@dataclass
class EditResult:
    id: str | None = None
    """The id of the change in the log, or None when nothing had to change."""
    changes: list[Changed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def as_id(typed: str) -> str:
    return typed.strip(" [],").lower()


class MemoryEditor:
    def __init__(self, store: MemoryStore, name: str, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._name = name
        self._settings = settings
        self._now = clock.now()

    def add(
        self, text: str, tier: Tier, pinned: bool = False, check: str | None = None
    ) -> EditResult:
        result = EditResult()
        with self._change("Add an observation", result) as change:
            refuse_secrets(check or "")
            self._add_on_operators_word(change.memory, _one_line(text), tier, pinned, check)
        return result

    def add_rule(self, text: str, pinned: bool = False) -> EditResult:
        result = EditResult()
        with self._change("Add a rule", result) as change:
            memory = change.memory
            text = _checked_text(text, RULE_LIMIT)
            guards.refuse_copy(memory, text, but=memory.observations)
            memory.put(
                Rule(
                    id=memory.new_id("r"),
                    text=text,
                    at=self._now,
                    author=Author.OPERATOR,
                    pinned=pinned,
                    evidence=[self._store.cite_operator(text)],
                )
            )
        return result

    def install_skills(self, skills: Sequence[SkillFolder]) -> EditResult:
        result = EditResult()
        with self._change("Install skills", result) as change:
            for skill in skills:
                texts = [data.decode(errors="replace") for data in skill.files.values()]
                if self._store.holds_a_secret([skill.steps, *texts]):
                    raise Refused(f"{skill.name} holds one of your secrets. Take it out first.")
                self._install(change, skill)
        return result

    def _install(self, change: MemoryChange, skill: SkillFolder) -> None:
        memory = change.memory
        old = memory.skill(skill.name)
        name = old.name if old else skill.name
        present = skill_folder.contents(self._store.folder, name)
        if old and old.file == skill.steps and present == skill.files:
            return
        new = Skill(
            id=memory.new_id("s"),
            name=name,
            text=skill.description,
            file=skill.steps,
            source=skill.source,
            at=self._now,
            author=Author.OPERATOR,
            pinned=bool(old and old.pinned),
            supersedes=[old.id] if old else [],
            evidence=[self._store.cite_operator(f"Install the skill {name} from {skill.source}")],
        )
        if old:
            self._retire(memory, old, f"Installed again as {new.id}.")
        memory.put(new)
        change.skill_files |= skill_folder.placed(name, dict.fromkeys(present) | skill.files)

    def set_purpose(self, text: str) -> EditResult:
        result = EditResult()
        with self._change("Set the purpose", result) as change:
            refuse_secrets(text)
            present = change.memory.purpose
            if (present.text, present.author) != (text, Author.OPERATOR):
                self._store.cite_operator(text)
                change.memory.put(
                    Purpose(text=text, at=self._now, author=Author.OPERATOR, operator_text=text)
                )
        return result

    def pin(self, ids: Sequence[str], pinned: bool) -> EditResult:
        result = EditResult()
        with self._change("Pin" if pinned else "Unpin", result) as change:
            for entry in self._entries(change.memory, ids):
                change.memory.put(entry.but(pinned=pinned))
        return result

    def forget(self, ids: Sequence[str], why: str) -> EditResult:
        result = EditResult()
        with self._change("Forget", result) as change:
            reason = _checked_text(fold(why) or "The operator had it forgotten.", RULE_LIMIT)
            for entry in self._entries(change.memory, ids):
                self._retire(change.memory, entry, reason)
        return result

    def sight(self, given: str) -> EditResult:
        """Records a sighting of a candidate, which is given by its id or as a claim."""
        result = EditResult()
        with self._change("Record a sighting", result) as change:
            memory = change.memory
            if _ID.fullmatch(as_id(given)):
                text = self._candidate(memory, given).text
            else:
                text = _one_line(given)
                guards.refuse_copy(memory, text)
            known = candidates.find(memory, text)
            if known and not known.is_open:
                raise Refused(f"That is {known.id}, which is {known.stage}. {known.reason}")
            sighting = Sighting(at=self._now, context=memory.new_id("your sighting "))
            seen = candidates.add_or_sight(memory, text, Tier.YLW, sighting)
            lacks = candidates.standing(seen, self._settings, self._now).lacks
            result.notes.append(
                f"{seen.id} lacks {', '.join(lacks)}." if lacks else f"{seen.id} is ready."
            )
        return result

    def keep(self, ids: Sequence[str], tier: Tier | None = None) -> EditResult:
        """Puts candidates into memory.

        A ready one enters as recurring. Any other, or one that is kept as RED, rests on the
        operator's word.
        """
        result = EditResult()
        with self._change("Keep", result) as change:
            memory = change.memory
            for candidate in self._candidates(memory, ids):
                guards.refuse_copy(memory, candidate.text)
                lacks = candidates.standing(candidate, self._settings, self._now).lacks
                if lacks or not candidate.is_open or tier == Tier.RED:
                    usual = Tier.YLW if candidate.tier == Tier.RED else candidate.tier
                    new = self._add_on_operators_word(memory, candidate.text, tier or usual)
                    result.notes.append(f"{new.id} rests on your word, and not on the gate.")
                    if not candidate.is_open:
                        result.notes.append(
                            f"{candidate.id} was {candidate.stage}. {candidate.reason}"
                        )
                else:
                    candidate = candidate.but(tier=tier or candidate.tier)
                    candidates.promote(memory, candidate, Author.OPERATOR, self._now)
        return result

    def reject(self, ids: Sequence[str], why: str) -> EditResult:
        result = EditResult()
        with self._change("Reject", result) as change:
            reason = _checked_text(fold(why) or "The operator rejected it.", RULE_LIMIT)
            for candidate in self._candidates(change.memory, ids):
                candidates.close(change.memory, candidate, Stage.REJECTED, reason, [])
        return result

    def accept(self, ids: Sequence[str]) -> EditResult:
        """Carries out held changes: those named, or all."""
        result = EditResult()
        with self._change("Accept held changes", result) as change:
            for held in held_pages.named(change.pages, ids):
                held_pages.accept(change.pages, held)
            for hold in self._holds(change, ids):
                if hold.proposed:
                    result.notes += self._admit(change.memory, hold, hold.proposed)
                    continue
                if not change.memory.entry(hold.entry_id):
                    continue  # An addition that was just accepted has replaced it.
                (entry,) = self._entries(change.memory, [hold.entry_id])
                if entry.pinned and not ids:
                    result.notes.append(f"{entry.id} is pinned, so it goes only if you name it.")
                else:
                    self._retire(change.memory, entry, f"{hold.reason} (The operator agreed.)")
        return result

    def decline(self, ids: Sequence[str]) -> EditResult:
        result = EditResult()
        with self._change("Decline held changes", result) as change:
            for held in held_pages.named(change.pages, ids):
                held_pages.decline(change.pages, held)
            for hold in self._holds(change, ids):
                if hold.proposed is None:
                    change.memory.drop(hold, "The operator declined, so it stays.")
                    continue
                reason = "The operator declined, so it stays out."
                change.memory.drop(hold, reason)
                if not isinstance(hold.proposed, Purpose):  # On record, it needs new evidence.
                    change.memory.retired.append(
                        Retirement(
                            entry=hold.proposed, at=self._now, by=Author.OPERATOR, reason=reason
                        )
                    )
        return result

    def undo(self, given: str) -> EditResult:
        result = EditResult()
        with self._change("Undo", result) as change:
            log = list(self._store.log())
            target = self._change_to_undo(log, given)
            change.message = f"Undo {target.id}"
            change.undoes = target.id
            undo = Undo(change.memory, target, log, self._now)
            undo.apply()
            result.notes += undo.left + self._store.undo_files(change, target)
            if target.settled:
                labels = ", ".join(f"e{number}" for number in target.settled)
                result.notes.append(f"What you said in {labels} waits for a dream again.")
        return result

    @contextmanager
    def _change(self, message: str, result: EditResult) -> Iterator[MemoryChange]:
        try:
            with self._store.change(Author.OPERATOR, message) as change:
                yield change
                texts = [step.after.text for step in change.steps() if step.after]
                if self._store.holds_a_secret(texts):
                    raise Refused("That holds one of your secrets. Say where it is kept instead.")
                most = self._settings.memory.max_rules
                rules = len(change.memory.rules)
                if rules > max(most, len(change.before.rules)):
                    raise Refused(
                        f"That would make {rules} rules, and memory.max_rules is {most}. "
                        f"First take one out: torpor memory forget {self._name} ID"
                    )
                most = self._settings.memory.max_skills
                if len(change.memory.skills) > max(most, len(change.before.skills)):
                    raise Refused(
                        f"That would pass memory.max_skills, which is {most}. "
                        f"First take one out: torpor memory forget {self._name} ID"
                    )
        except Refused as refusal:
            raise TorporError(str(refusal)) from None
        if change.logged:
            result.id = change.logged.id
            result.changes = change.logged.shown()

    def _add_on_operators_word(
        self, memory: Memory, text: str, tier: Tier, pinned: bool = False, check: str | None = None
    ) -> Observation:
        guards.refuse_copy(memory, text)
        entry = Observation(
            id=memory.new_id("o"),
            text=text,
            tier=tier,
            at=self._now,
            confirmed=self._now,
            author=Author.OPERATOR,
            pinned=pinned,
            check=check,
            evidence=[self._store.cite_operator(text)],
        )
        return candidates.admit(memory, entry)

    def _admit(self, memory: Memory, hold: Hold, proposed: AnyEntry | Purpose) -> list[str]:
        """Puts what a hold proposes into memory, and gives notes on what could not be done."""
        agreed = "The operator agreed."
        if isinstance(proposed, Purpose):
            memory.drop(hold, agreed)
            memory.put(proposed.but(at=self._now), agreed)
            return []
        notes = []
        for old in filter(None, map(memory.entry, proposed.supersedes)):
            if old.pinned or old.at > hold.at:
                notes.append(f"{old.id} stays, because you have pinned or rewritten it since.")
            else:
                self._retire(memory, old, f"Superseded by {proposed.id}. ({agreed})")
        if twin := next((entry for entry in memory.entries() if are_twins(entry, proposed)), None):
            return [*notes, f"{proposed.id} stays out, because {twin.id} has its place."]
        memory.drop(hold, agreed)
        if isinstance(proposed, Observation):
            candidates.admit(memory, proposed.but(approved=True, confirmed=self._now))
        else:
            memory.put(proposed.but(approved=True))
        return notes

    def _retire(self, memory: Memory, entry: AnyEntry, reason: str) -> None:
        memory.retire(Retirement(entry=entry, at=self._now, by=Author.OPERATOR, reason=reason))

    def _entries(self, memory: Memory, ids: Sequence[str]) -> list[AnyEntry]:
        found = {}
        for typed in ids:
            entry = memory.entry(as_id(typed)) or memory.skill(typed)
            if entry is None:
                if as_id(typed) in memory.candidates:
                    raise self._unknown("entry", typed, "reject` closes a candidate")
                raise self._unknown("entry", typed, f"list {self._name}` shows them")
            found[entry.id] = entry
        return list(found.values())

    def _candidates(self, memory: Memory, ids: Sequence[str]) -> list[Candidate]:
        return [self._candidate(memory, typed) for typed in dict.fromkeys(map(as_id, ids))]

    def _candidate(self, memory: Memory, typed: str) -> Candidate:
        if as_id(typed) not in memory.candidates:
            raise self._unknown("candidate", typed, f"report {self._name}` shows them")
        return memory.candidates[as_id(typed)]

    def _holds(self, change: MemoryChange, ids: Sequence[str]) -> list[Hold]:
        memory = change.memory
        of_entries = [typed for typed in ids if not held_pages.is_label(typed)]
        wanted = dict.fromkeys(f"h{as_id(typed)}" for typed in of_entries) if ids else memory.held
        if unknown := [key[1:] for key in wanted if key not in memory.held]:
            raise self._unknown("held change of", unknown[0], f"held {self._name}` shows them")
        if not (wanted or change.pages.steps):
            raise Refused(f"No change of {self._name} is held for you.")
        return [memory.held[key] for key in wanted]

    def _change_to_undo(self, log: list[ChangeRecord], typed: str) -> ChangeRecord:
        wanted = re.sub(r"[\s_#-]*(\d+)$", r"-\1", as_id(typed))
        if not typed.strip().startswith("-"):  # Someone who types -1 means the latest.
            wanted = re.sub(r"^d?-", "dream-", wanted)
        target = next((record for record in log if record.id == wanted), None)
        if target is None:
            raise self._unknown("change", typed, f"log {self._name}` shows them, as in dream-3")
        if undoing := undone_by(log).get(target.id):
            raise Refused(f"{target.id} is undone already. To have it back, undo {undoing}.")
        if not (target.steps or target.pages or target.settled or target.undoes):
            raise Refused(f"{target.id} changed nothing, so there is nothing to undo.")
        return target

    def _unknown(self, what: str, typed: str, hint: str) -> Refused:
        return Refused(f"{self._name} has no {what} {brief(typed, 40)}. `torpor memory {hint}.")


def _one_line(text: str) -> str:
    return _checked_text(fold(tidy(text)), OBSERVATION_LIMIT)


def _checked_text(text: str, limit: int) -> str:
    if len(text) > limit:
        raise Refused(f"The text has {len(text):,} characters and the limit is {limit:,}.")
    refuse_secrets(text)
    return tidy(text)
