"""A reflection's answer, and the checks by which each part of it is applied or dropped.

The docstrings and descriptions of the models here are prompts.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.memory import candidates, guards, held_retirements
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import Basis, Memory, Observation, Retirement, Tier
from orchestrator.memory.files import tidy
from orchestrator.memory.render import by_importance
from orchestrator.memory.tool_inputs import Id, Text
from orchestrator.redaction.credential_shapes import redact, refuse_secrets
from orchestrator.settings.schema import Settings
from orchestrator.text import fold

Part = TypeVar("Part")
_MOST_UPGRADES = 5


class Insight(BaseModel):
    pattern: Text = Field(
        max_length=250, description="One sentence: what the sources have in common."
    )
    advice: Text = Field(
        max_length=250, description="One sentence: what to do or expect from now on."
    )
    sources: list[Id] = Field(
        max_length=10, description="Two or more ids, none of them `inferred`."
    )
    confidence: float = Field(ge=0, le=1, description="From 0 to 1.")
    share: bool = Field(
        default=True, description="False if it is of use only to this creature, or the pool has it."
    )


class Contradiction(BaseModel):
    keep: Id
    retire: Id
    reason: Text = Field(max_length=500)


class Upgrade(BaseModel):
    id: Id
    when: Text = Field(max_length=200, description='The situation, as in "a migration is due".')
    do: Text = Field(max_length=280, description='The action, as in "back up the database first".')


def _parse_or_refuse(given: Any, parse: ValidatorFunctionWrapHandler) -> Any:
    """Turns a malformed part into a refusal, so that it does not cost the rest of the answer."""
    try:
        return parse(given)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"It is malformed: {'.'.join(map(str, problem['loc']))} {problem['msg']}."
        return Refusal.of("", {"text": given}, reason)


class Answer(BaseModel):
    """Give the whole of your reflection, once. Any of the lists may be empty."""

    insights: list[Annotated[Insight, WrapValidator(_parse_or_refuse)]] = Field(
        default=[], max_length=50
    )
    contradictions: list[Annotated[Contradiction, WrapValidator(_parse_or_refuse)]] = Field(
        default=[], max_length=50
    )
    upgrades: list[Annotated[Upgrade, WrapValidator(_parse_or_refuse)]] = Field(
        default=[], max_length=50
    )
    summary: Text = Field(max_length=2000, description="For the operator, in a few sentences.")

    @property
    def size(self) -> int:
        return len(self.insights) + len(self.contradictions) + len(self.upgrades)


def lasting_observations(memory: Memory) -> list[Observation]:
    """Gives the observations that do not expire, with the most important first."""
    return by_importance(e for e in memory.observations.values() if e.tier != Tier.GRN)


@dataclass
class Reflecting:
    memory: Memory
    shown: Mapping[str, Observation]
    settings: Settings
    now: datetime
    dropped: list[Refusal] = field(default_factory=list)
    strongest: list[Observation] = field(default_factory=list)
    _insights: int = 0
    _upgrades: int = 0

    def apply(self, answer: Answer) -> None:
        before = self.memory.clone()
        # In this order, so that no insight rests on an entry that the same answer retires.
        self._apply_each("contradiction", answer.contradictions, self._resolve_contradiction)
        held_retirements.hold_mass_retirement(before, self.memory, self.settings.memory.hold_share)
        surest = sorted(answer.insights, key=lambda part: -getattr(part, "confidence", 0))
        self._apply_each("insight", surest, self._add_insight)
        self._apply_each("upgrade", answer.upgrades, self._upgrade_lesson)

    def _apply_each(self, kind: str, parts: list[Part], use: Callable[[Part], None]) -> None:
        for part in parts:
            if isinstance(part, Refusal):
                self.dropped.append(part.model_copy(update={"tool": kind}))
                continue
            try:
                use(part)
            except Refused as refusal:
                about = " ".join(v for v in vars(part).values() if isinstance(v, str))
                self.dropped.append(Refusal.of(kind, {"text": about}, str(refusal)))

    def _resolve_contradiction(self, given: Contradiction) -> None:
        kept = self._undoubted_entry(given.keep)
        lost = self._shown_entry(given.retire)
        if kept.id == lost.id:
            raise Refused("An entry cannot contradict itself.")
        if kept.granted and not lost.granted:
            raise Refused(f"{kept.id} is only {kept.basis}, and cannot outweigh {lost.id}.")
        reason = f"It contradicts {kept.id}. {fold(redact(given.reason))}"
        retirement = Retirement(entry=lost, at=self.now, by=Author.REFLECTION, reason=reason)
        if _is_protected(lost):
            held_retirements.hold(self.memory, retirement)
        else:
            self.memory.retire(retirement)

    def _add_insight(self, given: Insight) -> None:
        limits = self.settings.reflection
        sources = [self._undoubted_entry(source) for source in dict.fromkeys(given.sources)]
        if inferred := [source.id for source in sources if source.basis == Basis.INFERRED]:
            raise Refused(f"{inferred[0]} is itself inferred.")
        if len(sources) < 2:
            raise Refused("An insight needs two sources.")
        if given.confidence < limits.min_confidence:
            raise Refused(f"Its confidence is below {limits.min_confidence:g}.")
        if self._insights >= limits.max_insights:
            raise Refused(f"A reflection adds at most {limits.max_insights} insights.")
        text = f"{_sentence(given.pattern)} {_sentence(given.advice)}"
        new = self._add(
            text, sources=[source.id for source in sources], confidence=given.confidence
        )
        self._insights += 1
        if given.share and given.confidence >= limits.share_confidence:
            self.strongest.append(new)

    def _upgrade_lesson(self, given: Upgrade) -> None:
        old = self._undoubted_entry(given.id)
        others = self.memory.observations.values()
        if old.basis == Basis.INFERRED or any(entry.sources == [old.id] for entry in others):
            raise Refused(f"{old.id} is inferred, or has been upgraded already.")
        if self._upgrades >= _MOST_UPGRADES:
            raise Refused(f"A reflection upgrades at most {_MOST_UPGRADES} lessons.")
        when = given.when[5:] if given.when.lower().startswith("when ") else given.when
        text = f"When {when.rstrip(' ,.')}, {_sentence(given.do)}"
        # An entry that is another's source stays too, or retiring it would cast doubt on that one.
        if _is_protected(old) or old.check or any(old.id in entry.sources for entry in others):
            self._add(text, sources=[old.id])
        else:
            new = self._add(text, supersedes=[old.id], evidence=old.evidence)
            reason = f"Upgraded to {new.id}."
            self.memory.retire(Retirement(entry=old, at=self.now, by=new.author, reason=reason))
        self._upgrades += 1

    def _add(self, text: str, **more: Any) -> Observation:
        text = fold(tidy(text))
        refuse_secrets(text)
        guards.refuse_copy(self.memory, text)
        entry = Observation(
            id=self.memory.new_id("o"),
            text=text,
            tier=Tier.YLW,
            at=self.now,
            confirmed=self.now,
            author=Author.REFLECTION,
            granted=Basis.INFERRED,
            **more,
        )
        return candidates.admit(self.memory, entry)

    def _shown_entry(self, entry_id: str) -> Observation:
        if entry_id not in self.shown:
            raise Refused(f"{entry_id} is not among the entries that it was shown.")
        entry = self.memory.observations.get(entry_id)
        if entry is None or entry.text != self.shown[entry_id].text:
            raise Refused(f"{entry_id} has been retired or edited.")
        return entry

    def _undoubted_entry(self, entry_id: str) -> Observation:
        entry = self._shown_entry(entry_id)
        if self.memory.doubt(entry) or f"h{entry_id}" in self.memory.held:
            raise Refused(f"{entry_id} is in doubt.")
        return entry


def _is_protected(entry: Observation) -> bool:
    return entry.tier == Tier.RED or entry.pinned or entry.rests_on_operator


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."
