"""The only ways in which a model changes memory. Each checks everything before it changes any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.journal.events import Event, event_number
from orchestrator.journal.store import Journal
from orchestrator.memory import candidates, guards, logs, skill_file, tool_inputs
from orchestrator.memory.entries import (
    AnyEntry,
    Basis,
    Candidate,
    Citation,
    Memory,
    Observation,
    Retirement,
    Rule,
    Ruling,
    RulingOutcome,
    Sighting,
    Skill,
    Stage,
    Tier,
    same_text,
    weakest,
)
from orchestrator.memory.evidence import (
    as_supported,
    cite,
    cite_again,
    command_succeeded,
    why_a_claim,
)
from orchestrator.memory.files import tidy
from orchestrator.memory.held_changes import Holding
from orchestrator.memory.render import observation_line, rule_counts
from orchestrator.redaction.credential_shapes import redact, refuse_secrets
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import brief, fold

Sighted = Callable[[str, list[Citation]], str]
"""Gives the context in which a claim came up. Refuses one that only repeats a prompt."""


@dataclass
class OperationCounts:
    added: int = 0
    added_red: int = 0
    citations: int = 0
    citations_refused: int = 0
    counted_rules: set[str] = field(default_factory=set)


@dataclass
class Operations:
    """One author's changes to one memory."""

    memory: Memory
    journal: Journal
    settings: MemorySettings
    now: datetime
    author: Author
    dream: int | None = None
    sighted: Sighted = lambda _text, _evidence: "an evaluation"
    tally: OperationCounts = field(default_factory=OperationCounts)
    folder: Path | None = None
    """The memory's folder, whose log tells what the operator has removed."""
    ruling: Ruling | None = None
    """The referee's ruling on the request at hand. Without one, code's own rules decide."""
    is_draft: bool = False

    def citations(self, evidence: list[tool_inputs.Quote]) -> list[Citation]:
        refuse_secrets(*(item.quote for item in evidence))
        found = []
        faults = []
        refereed = self.ruling is not None and self.ruling.is_given
        for item in evidence:
            try:
                found.append(cite(self.journal, item.event, item.quote, refereed=refereed))
            except Refused as fault:
                faults.append(str(fault))
        self.tally.citations += len(evidence)
        self.tally.citations_refused += len(faults)
        if faults:
            raise Refused(" ".join(faults))
        return self._as_ruled(found)

    def observe(self, request: tool_inputs.Observe) -> str:
        text = fold(tidy(request.text))
        tier = request.tier
        refuse_secrets(text, request.check or "")
        evidence = self.citations(request.evidence)
        old = [self._observation(entry_id) for entry_id in dict.fromkeys(request.supersedes)]
        # The same words can return in another tier, or with the evidence that they lacked.
        may_repeat = [entry.id for entry in old if entry.tier != tier or entry.granted]
        guards.refuse_copy(self.memory, text, but=may_repeat)
        self._require_room()
        if self.ruling and self.ruling.outcome == RulingOutcome.UNSUPPORTED:
            return self._turn_down(text, tier, evidence, self.ruling)
        if weakest(evidence) == Basis.CLAIMED:
            if old:
                raise Refused(f"A claim cannot supersede anything: {why_a_claim(evidence)}.")
            return self._stage(text, tier, evidence)
        self._refuse_forgotten(text, evidence)
        self._refuse_turned_down(text, evidence)
        shown_by = self.ruling.shown_by if self.ruling else []
        showing = [citation for citation in evidence if citation.event in shown_by] or evidence
        for entry in old:
            self._may_remove(entry, evidence)
            guards.refuse_older(showing, entry)
        note = ""
        if tier == Tier.RED and self.tally.added_red >= self.settings.red_per_dream:
            raise Refused(f"A dream adds at most {self.settings.red_per_dream} RED. Use YLW.")
        if tier == Tier.RED and self._red_is_full() and Tier.RED not in [e.tier for e in old]:
            tier = Tier.YLW
            note = " RED is full, so a new RED must supersede one."

        new = Observation(
            id=self.memory.new_id("o"),
            text=text,
            tier=tier,
            at=self.now,
            confirmed=self.now,
            author=self.author,
            dream=self.dream,
            evidence=evidence,
            supersedes=[entry.id for entry in old],
            check=request.check or None,
            ruling=self.ruling,
        )
        for entry in old:
            self._retire(entry, f"Superseded by {new.id}.", evidence)
        candidates.admit(self.memory, new)
        self.tally.added += 1
        if tier == Tier.RED:
            self.tally.added_red += 1
        return f"Kept as {new.id} ({tier}, {new.basis}).{note}"

    def confirm(self, request: tool_inputs.Confirm) -> str:
        entry = self._observation(request.id)
        if self.ruling and self.ruling.turns_down:
            raise Refused(f"{entry.id} is not confirmed, because {self.ruling.objection}")
        evidence = self.citations(request.evidence)
        if weakest(evidence) == Basis.CLAIMED:
            raise Refused(f"A claim confirms nothing: {why_a_claim(evidence)}.")
        if not guards.is_newer(evidence, entry):
            raise Refused(f"That evidence is no newer than what {entry.id} already has.")
        if request.check is not None:
            refuse_secrets(request.check)
            if entry.pinned or entry.is_operators_own:
                raise Refused(f"Only the operator can change the check of {entry.id}.")
            entry = entry.but(check=request.check or None)
        lost = self.memory.lost_sources(entry)
        entry = entry.but(
            confirmed=self.now, confirmations=evidence, failed_check=None, outlived=lost
        )
        self.memory.put(entry, evidence=evidence)
        return f"Confirmed {entry.id}."

    def sight(self, request: tool_inputs.Sight) -> str:
        candidate = self._candidate(request.id)
        evidence = self.citations(request.evidence)
        if not evidence:
            raise Refused("Cite the place in this wake where it came up.")
        candidates.sight(self.memory, candidate, self._sighting(candidate.text, evidence))
        return f"Noted. {candidate.id} stays out of memory until it has recurred enough."

    def keep(self, request: tool_inputs.Keep) -> str:
        candidate = self._candidate(request.id)
        if candidate.stage != Stage.READY or candidate.undone:
            raise Refused(f"{candidate.id} is not ready. With evidence, you can `observe` it.")
        guards.refuse_copy(self.memory, candidate.text)
        self._refuse_forgotten(candidate.text, [])
        self._require_room()
        new = candidates.promote(self.memory, candidate, self.author, self.now, self.dream)
        self.tally.added += 1
        return f"Kept as {new.id} ({new.tier}, {new.basis})."

    def refute(self, request: tool_inputs.Refute) -> str:
        """Closes a claim, even one that is no candidate yet, so that it cannot become one."""
        text = fold(tidy(redact(request.claim)))
        evidence = request.evidence
        candidate = self.memory.candidates.get(request.candidate or "")
        if candidate is None:
            sighting = Sighting(at=self.now, context=f"dream {self.dream}")
            candidate = candidates.add_or_sight(self.memory, text, Tier.YLW, sighting)
        if candidate.is_open:
            candidates.close(self.memory, candidate, Stage.CLOSED, "A dream refuted it.", evidence)
        return "Logged."

    def retire(self, request: tool_inputs.Retire) -> str:
        if request.id in self.memory.candidates:
            refuse_secrets(request.reason)
            candidate = self._candidate(request.id)
            evidence = self.citations(request.evidence)
            candidates.close(self.memory, candidate, Stage.CLOSED, fold(request.reason), evidence)
            return f"Closed candidate {request.id}."
        entry = self.memory.entry(request.id) or self.memory.skill(request.id)
        if entry is None:
            raise _no_observation(request.id)
        return self._remove(entry, request.reason, request.evidence)

    def set_rule(self, request: tool_inputs.SetRule) -> str:
        text = tidy(request.text)
        evidence = self.citations(request.evidence)
        refuse_secrets(text)
        old = self._rule(request.replaces) if request.replaces else None
        guards.refuse_copy(self.memory, text, but=list(self.memory.observations))
        self._refuse_forgotten(text, evidence)
        if old:
            self._may_remove(old, evidence)
        elif len(self.memory.rules) >= self.settings.max_rules:
            least = sorted(self.memory.rules.values(), key=lambda rule: rule.helped)
            removable = [r for r in least if not (r.pinned or r.rests_on_operator)][:3]
            named = "; ".join(f"{r.id} ({rule_counts(r) or 'never counted'})" for r in removable)
            raise Refused(
                f"There are {len(self.memory.rules)} rules, the most there can be. "
                "Name the least useful one in `replaces`. "
                f"Those that helped least: {named or 'none can go'}."
            )
        rule_id = self.memory.new_id("r")
        if old:
            self._retire(old, f"Replaced by {rule_id}.", evidence)
        self.memory.rules[rule_id] = Rule(
            id=rule_id,
            text=text,
            at=self.now,
            author=self.author,
            dream=self.dream,
            evidence=evidence,
            supersedes=[old.id] if old else [],
            ruling=self.ruling,
        )
        return f"Set as rule {rule_id}."

    def examine_rule(self, request: tool_inputs.ExamineRule) -> str:
        """Puts the ruling on a rule that the creature set. One that is turned down is held."""
        ruling = self.ruling
        rule = self.memory.rules.get(request.id)
        if rule is None or ruling is None:
            return "There is nothing to do."
        evidence = self._as_ruled([cite_again(self.journal, cited) for cited in rule.evidence])
        rule = rule.but(ruling=ruling, evidence=evidence)
        self.memory.put(rule)
        if ruling.turns_down:
            Holding(self.memory, rule.author, self.now, ruling.objection, ruling).addition(rule)
            for old_id in rule.supersedes:
                replaced = (r for r in self._retirements(f'"{old_id}"') if r.entry.id == old_id)
                if retirement := next(replaced, None):
                    self.memory.put(retirement.entry, f"{rule.id}, which replaced it, is held.")
        return "Examined."

    def rule_outcome(self, request: tool_inputs.RuleOutcome) -> str:
        rule = self._rule(request.id)
        evidence = self.citations(request.evidence)
        numbers = [event_number(citation.event) or 0 for citation in evidence]
        if max(numbers, default=0) <= self.memory.marks.dreamed_through:
            raise Refused("Cite the place in this wake where that shows.")
        if rule.id in self.tally.counted_rules:
            raise Refused(f"A dream counts {rule.id} once.")
        self.tally.counted_rules.add(rule.id)
        rule = rule.but(**{request.outcome: getattr(rule, request.outcome) + 1})
        self.memory.put(rule, evidence=evidence)
        return f"Counted. {rule.id} now has: {rule_counts(rule)}."

    def write_skill(self, request: tool_inputs.WriteSkill) -> str:
        description = fold(tidy(request.description))
        evidence = self.citations(request.evidence)
        file = tidy(skill_file.write(request.name, description, tidy(request.body)))
        refuse_secrets(file)
        successes = self._successes_in_two_wakes(evidence)
        self._refuse_forgotten(description, successes)
        if old := self.memory.skill(request.name):
            if old.file == file:
                raise Refused(f"That is a copy of {old.id}, which is in memory already.")
            self._may_remove(old, evidence)
        elif len(self.memory.skills) >= self.settings.max_skills:
            raise Refused(f"There can be {self.settings.max_skills} skills. `retire` one first.")
        new = Skill(
            id=self.memory.new_id("s"),
            name=old.name if old else request.name,
            text=description,
            file=file,
            at=self.now,
            author=self.author,
            dream=self.dream,
            evidence=successes,
            supersedes=[old.id] if old else [],
            ruling=self.ruling,
        )
        if old:
            self._retire(old, f"Rewritten as {new.id}.", evidence)
        self.memory.put(new)
        return f"Written as skill {new.id}."

    def drop_rule(self, request: tool_inputs.DropRule) -> str:
        return self._remove(self._rule(request.id), request.reason, request.evidence)

    def rewrite_purpose(self, request: tool_inputs.RewritePurpose) -> str:
        if self.settings.lock_purpose:
            raise Refused("Your operator has locked your purpose.")
        refuse_secrets(request.text, request.reason)
        purpose = self.memory.purpose
        text = tidy(request.text)
        if not text or same_text(text, purpose.text):
            raise Refused("That is your purpose already.")
        self.memory.put(purpose.but(text=text, at=self.now, author=self.author), request.reason)
        return "Your purpose is rewritten. Your next wake's prompt will show it."

    def _successes_in_two_wakes(self, evidence: list[Citation]) -> list[Citation]:
        """Gives one cited command that worked from each wake, and refuses fewer than two."""
        by_wake = {}
        faults = ""
        for citation in evidence:
            event = self.journal.get(event_number(citation.event) or 0)
            if event and command_succeeded(event):
                by_wake[event.wake] = _citation_of_success(citation, event)
            else:
                faults += f"{citation.event} is no command of the creature's that exited 0. "
        if len(by_wake) < 2:
            raise Refused(
                f"{faults}A skill must have worked in two wakes. "
                "Cite a command that succeeded in each. "
                "`recall` finds earlier ones, and `read_event` shows them."
            )
        return list(by_wake.values())

    def _stage(self, text: str, tier: Tier, evidence: list[Citation]) -> str:
        if known := candidates.find(self.memory, text):
            known = self._candidate(known.id)
            if known.stage == Stage.READY and not known.undone:
                raise Refused(f"That is {known.id}, which is ready. `keep` it, or cite evidence.")
        candidate = candidates.add_or_sight(self.memory, text, tier, self._sighting(text, evidence))
        self.tally.added += 1
        return (
            f"Not in memory. It waits as candidate {candidate.id}: {why_a_claim(evidence)}. "
            "If there is none to be had, leave it at that."
        )

    def _turn_down(self, text: str, tier: Tier, evidence: list[Citation], ruling: Ruling) -> str:
        if known := candidates.find(self.memory, text):
            self._candidate(known.id)
        sighting = Sighting(
            at=self.now, context=f"a ruling of {self.now.date()}", evidence=evidence
        )
        candidate = candidates.add_or_sight(self.memory, text, tier, sighting)
        candidates.turn_down(self.memory, candidate, ruling, evidence)
        return f"It waits as candidate {candidate.id}."

    def _refuse_turned_down(self, text: str, evidence: list[Citation]) -> None:
        """Keeps out a claim that returns on the very events which the referee found wanting."""
        known = candidates.find(self.memory, text)
        if known is None or known.ruling is None:
            return
        seen = {citation.event for sighting in known.sightings for citation in sighting.evidence}
        if all(citation.event in seen for citation in evidence):
            raise Refused(f"That is {known.id}, and {known.ruling.objection} Cite other evidence.")

    def _refuse_forgotten(self, text: str, evidence: list[Citation]) -> None:
        by_operator = self._retirements(f'"by":"{Author.OPERATOR}"')
        guards.refuse_forgotten(text, evidence, by_operator, self.journal)

    def _retirements(self, holding: str) -> Iterator[Retirement]:
        if self.folder:
            yield from logs.records(self.folder, logs.RETIRED, Retirement, holding)

    def _as_ruled(self, evidence: list[Citation]) -> list[Citation]:
        if self.ruling is None:
            return evidence
        if self.ruling.outcome == RulingOutcome.SUPPORTED:
            return as_supported(evidence, self.ruling.shown_by)
        if self.ruling.outcome == RulingOutcome.UNSUPPORTED:
            return [citation.but(context=True) for citation in evidence]
        return evidence

    def _sighting(self, text: str, evidence: list[Citation]) -> Sighting:
        return Sighting(at=self.now, context=self.sighted(text, evidence), evidence=evidence)

    def _require_room(self) -> None:
        if self.tally.added >= self.settings.new_per_dream:
            raise Refused(f"A dream adds at most {self.settings.new_per_dream} observations.")

    def _remove(self, entry: AnyEntry, reason: str, quotes: list[tool_inputs.Quote]) -> str:
        refuse_secrets(reason)
        evidence = self.citations(quotes)
        if f"h{entry.id}" in self.memory.held:
            raise Refused(f"The operator has been asked whether {entry.id} may go. Leave it.")
        self._may_remove(entry, evidence)
        self._retire(entry, fold(reason), evidence)
        return f"Retired {entry.id}."

    def _retire(self, entry: AnyEntry, reason: str, evidence: list[Citation]) -> None:
        self.memory.retire(
            Retirement(entry=entry, at=self.now, by=self.author, reason=reason, evidence=evidence)
        )

    def _may_remove(self, entry: AnyEntry, evidence: list[Citation]) -> None:
        guards.may_remove(entry, evidence, self.author, self.memory.marks, self.journal)

    def _red_is_full(self) -> bool:
        red = (entry for entry in self.memory.observations.values() if entry.tier == Tier.RED)
        size = sum(len(observation_line(entry)) + 1 for entry in red)
        return size >= self.settings.observation_characters / 2

    def _observation(self, entry_id: str) -> Observation:
        if entry_id not in self.memory.observations:
            raise _no_observation(entry_id)
        return self.memory.observations[entry_id]

    def _candidate(self, candidate_id: str) -> Candidate:
        candidate = self.memory.candidates.get(candidate_id)
        if candidate is None:
            raise Refused(f"There is no candidate {candidate_id}. Their ids look like c3.")
        if not candidate.is_open:
            raise Refused(f"That is {candidate.id}, which is {candidate.stage}. {candidate.reason}")
        return candidate

    def _rule(self, rule_id: str) -> Rule:
        if rule_id not in self.memory.rules:
            known = ", ".join(self.memory.rules) or "none"
            raise Refused(f"There is no rule {rule_id}. The rules: {known}.")
        return self.memory.rules[rule_id]


def _no_observation(entry_id: str) -> Refused:
    return Refused(f"There is no observation {entry_id}. Their ids look like o12.")


def _citation_of_success(citation: Citation, event: Event) -> Citation:
    """Cites the command itself if its output is only a claim.

    That a command succeeded was witnessed, whatever it was made to print.
    """
    if citation.basis != Basis.CLAIMED:
        return citation.but(context=False)
    return Citation(
        event=event.label, quote=brief(redact(event.request), 300), basis=Basis.WITNESSED
    )
