"""The only ways in which a model changes memory. Each checks everything before it changes any."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.errors import Refused
from orchestrator.home.events import Kind, event_number
from orchestrator.home.history import Author
from orchestrator.home.journal import Journal
from orchestrator.home.settings import MemorySettings
from orchestrator.memory import requests
from orchestrator.memory.entries import (
    Basis,
    Candidate,
    Citation,
    Memory,
    Observation,
    Retirement,
    Rule,
    Sighting,
    Tier,
    same_text,
    weakest,
)
from orchestrator.memory.evidence import cite, why_a_claim
from orchestrator.memory.files import tidy
from orchestrator.memory.render import observation_line
from orchestrator.memory.secrets import refuse_secrets
from orchestrator.text import fold

_MAX_CANDIDATES = 500


@dataclass
class Operations:
    """One author's changes to one memory."""

    memory: Memory
    journal: Journal
    settings: MemorySettings
    now: datetime
    author: Author
    dream: int | None = None
    wake: int = 0
    added: int = 0
    added_red: int = 0

    def citations(self, evidence: list[requests.Quote]) -> list[Citation]:
        refuse_secrets(*(item.quote for item in evidence))
        return [cite(self.journal, item.event, item.quote) for item in evidence]

    def observe(self, request: requests.Observe) -> str:
        text, tier = fold(tidy(request.text)), request.tier
        refuse_secrets(text, request.check or "")
        evidence = self.citations(request.evidence)
        old = [self._observation(entry_id) for entry_id in dict.fromkeys(request.supersedes)]
        self._refuse_copy(text, but=[entry.id for entry in old if entry.tier != tier])
        if self.added >= self.settings.new_per_dream:
            raise Refused(f"A dream adds at most {self.settings.new_per_dream} observations.")
        if weakest(evidence) == Basis.CLAIMED:
            if old:
                raise Refused(f"A claim cannot supersede anything: {why_a_claim(evidence)}.")
            return self._stage(text, tier, evidence)
        for entry in old:
            self._may_remove(entry, evidence)
        note = ""
        if tier == Tier.RED and self.added_red >= self.settings.red_per_dream:
            raise Refused(f"A dream adds at most {self.settings.red_per_dream} RED. Use YLW.")
        if tier == Tier.RED and self._red_is_full() and Tier.RED not in [e.tier for e in old]:
            tier, note = Tier.YLW, " RED is full, so a new RED must supersede one."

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
        )
        for entry in old:
            self._retire(entry, f"Superseded by {new.id}.", evidence)
        self.memory.observations[new.id] = new
        waiting = self.memory.candidates.items()
        self.memory.candidates = {key: c for key, c in waiting if not same_text(c.text, text)}
        self.added += 1
        self.added_red += tier == Tier.RED
        return f"Kept as {new.id} ({tier}, {new.basis}).{note}"

    def confirm(self, request: requests.Confirm) -> str:
        entry, evidence = self._observation(request.id), self.citations(request.evidence)
        if weakest(evidence) == Basis.CLAIMED:
            raise Refused(f"A claim confirms nothing: {why_a_claim(evidence)}.")
        if not _is_newer(evidence, entry):
            raise Refused(f"That evidence is no newer than what {entry.id} already has.")
        entry.confirmed, entry.confirmations = self.now, evidence
        return f"Confirmed {entry.id}."

    def retire(self, request: requests.Retire) -> str:
        if self.memory.candidates.pop(request.id, None):
            return f"Closed candidate {request.id}."
        return self._remove(self._observation(request.id), request.reason, request.evidence)

    def set_rule(self, request: requests.SetRule) -> str:
        text, evidence = tidy(request.text), self.citations(request.evidence)
        refuse_secrets(text)
        old = self._rule(request.replaces) if request.replaces else None
        self._refuse_copy(text, but=list(self.memory.observations))
        if old:
            self._may_remove(old, evidence)
        elif len(self.memory.rules) >= self.settings.max_rules:
            raise Refused(
                f"There are {len(self.memory.rules)} rules, the most there can be. "
                "Name the least useful one in `replaces`."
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
        )
        return f"Set as rule {rule_id}."

    def drop_rule(self, request: requests.DropRule) -> str:
        return self._remove(self._rule(request.id), request.reason, request.evidence)

    def rewrite_purpose(self, request: requests.RewritePurpose) -> str:
        if self.settings.lock_purpose:
            raise Refused("Your operator has locked your purpose.")
        refuse_secrets(request.text, request.reason)
        purpose, text = self.memory.purpose, tidy(request.text)
        if not text or same_text(text, purpose.text):
            raise Refused("That is your purpose already.")
        purpose.text, purpose.at, purpose.author = text, self.now, self.author
        return "Your purpose is rewritten. Your next wake's prompt will show it."

    def _stage(self, text: str, tier: Tier, evidence: list[Citation]) -> str:
        waiting = self.memory.candidates
        candidate = next((c for c in waiting.values() if same_text(c.text, text)), None)
        if candidate is None:
            candidate = Candidate(id=self.memory.new_id("c"), text=text, tier=tier, sightings=[])
        if self.wake not in [sighting.wake for sighting in candidate.sightings]:
            sighting = Sighting(at=self.now, wake=self.wake, evidence=evidence)
            candidate.sightings = [*candidate.sightings[-9:], sighting]
        waiting.pop(candidate.id, None)
        waiting[candidate.id] = candidate  # The longest unseen come first, and are first to go.
        if len(waiting) > _MAX_CANDIDATES:
            del waiting[next(iter(waiting))]
        self.added += 1
        return f"Not in memory. It waits as candidate {candidate.id}: {why_a_claim(evidence)}."

    def _remove(self, entry: Observation | Rule, reason: str, quotes: list[requests.Quote]) -> str:
        refuse_secrets(reason)
        evidence = self.citations(quotes)
        self._may_remove(entry, evidence)
        self._retire(entry, fold(reason), evidence)
        return f"Retired {entry.id}."

    def _retire(self, entry: Observation | Rule, reason: str, evidence: list[Citation]) -> None:
        self.memory.retire(
            Retirement(entry=entry, at=self.now, by=self.author, reason=reason, evidence=evidence)
        )

    def _may_remove(self, entry: Observation | Rule, evidence: list[Citation]) -> None:
        if isinstance(entry, Observation) and entry.pinned:
            raise Refused(f"The operator pinned {entry.id}. No model can change it.")
        if entry.author == Author.OPERATOR and self.author == Author.CREATURE:
            raise Refused(f"The operator wrote {entry.id}. If it is wrong, tell them.")
        last_dream = self.memory.marks.last_dream
        unexamined = entry.author == Author.CREATURE and (not last_dream or entry.at > last_dream)
        if unexamined and self.author == Author.DREAM:
            return  # A creature can cite any message for any rule, and its dream is the check.
        if entry.rests_on_operator:
            spoken = [citation for citation in evidence if self._is_message(citation)]
            if not _is_newer(spoken, entry, Basis.OPERATOR):
                raise Refused(
                    f"{entry.id} rests on the operator's words, and gives way only to newer "
                    "words of the operator's. Cite those, or leave it."
                )
        elif isinstance(entry, Observation) and entry.tier == Tier.RED:
            solid = [citation for citation in evidence if citation.basis != Basis.CLAIMED]
            if not _is_newer(solid, entry):
                raise Refused(f"{entry.id} is RED, and gives way only to newer evidence. Cite it.")

    def _is_message(self, citation: Citation) -> bool:
        event = self.journal.get(event_number(citation.event) or 0)
        return event is not None and event.kind == Kind.MESSAGE

    def _refuse_copy(self, text: str, but: list[str]) -> None:
        purpose = self.memory.purpose
        if not text:
            raise Refused("The text is empty.")
        if same_text(text, purpose.text) or same_text(text, purpose.operator_text):
            raise Refused("That is a copy of the purpose, which is in every prompt already.")
        for entry in self.memory.entries():
            if entry.id not in but and same_text(text, entry.text):
                raise Refused(f"That is a copy of {entry.id}, which is in memory already.")

    def _red_is_full(self) -> bool:
        red = (entry for entry in self.memory.observations.values() if entry.tier == Tier.RED)
        size = sum(len(observation_line(entry)) + 1 for entry in red)
        return size >= self.settings.observation_characters / 2

    def _observation(self, entry_id: str) -> Observation:
        if entry_id not in self.memory.observations:
            raise Refused(f"There is no observation {entry_id}. Their ids look like o12.")
        return self.memory.observations[entry_id]

    def _rule(self, rule_id: str) -> Rule:
        if rule_id not in self.memory.rules:
            known = ", ".join(self.memory.rules) or "none"
            raise Refused(f"There is no rule {rule_id}. The rules: {known}.")
        return self.memory.rules[rule_id]


def _is_newer(
    evidence: list[Citation], entry: Observation | Rule, among: Basis | None = None
) -> bool:
    own = entry.evidence + (entry.confirmations if isinstance(entry, Observation) else [])
    return _latest(evidence) > _latest([c for c in own if among in (None, c.basis)])


def _latest(evidence: list[Citation]) -> int:
    return max((event_number(citation.event) or 0 for citation in evidence), default=0)
