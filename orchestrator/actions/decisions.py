"""Finding a decision by its id, and carrying out the operator's choice."""

from orchestrator.actions.callbacks import OnText
from orchestrator.actions.calls import make_now, record_decision
from orchestrator.actions.creature import Creature
from orchestrator.actions.home import Torpor
from orchestrator.actions.operation import Target
from orchestrator.decisions import calls, held_memory, proposals, questions
from orchestrator.decisions.decision import (
    Choice,
    Decision,
    DecisionResult,
    StaleDecision,
    creature_in,
)
from orchestrator.decisions.waiting import decisions_of
from orchestrator.errors import TorporError

NO_REASON = "The operator gave no reason."


def waiting(home: Torpor, name: str | None) -> list[Decision]:
    if name is None:
        return home.decisions_behind(home.attention())
    with _target_of(home, name).reading() as records:
        return decisions_of(records)


def find(home: Torpor, id: str) -> Decision:
    name = creature_in(id)
    if name in home.names():
        for decision in waiting(home, name):
            if decision.id == id:
                return decision
    raise StaleDecision(id)


def _target_of(home: Torpor, name: str) -> Target:
    return Target(home.paths.creature(name), home.clock)


def decide(home: Torpor, id: str, typed: str, text: str, progress: OnText) -> DecisionResult:
    decision = find(home, id)
    target = _target_of(home, decision.creature)
    choice = decision.choice(typed)
    text = text.strip()
    output = ""
    if decision.free_text and choice != questions.DISMISS:
        answer = [choice.label if choice else typed, text]
        message = _answer(target, decision, "\n".join(filter(None, answer)))
    else:
        choice = _require_choice(decision, choice, text)
        if decision.kind == "question":
            message = _dismiss(target, decision)
        elif decision.kind == "proposal":
            message = _decide_proposal(target, decision, choice, text, progress)
        elif decision.kind == "call":
            message, output = _decide_call(target, decision, choice, text, progress)
        else:
            message = _decide_held(target, decision, choice)
    key = choice.key if choice else ""
    return DecisionResult(decision.id, decision.creature, decision.kind, key, message, output)


def _require_choice(decision: Decision, choice: Choice | None, text: str) -> Choice:
    if choice is None:
        keys = ", ".join(known.key for known in decision.choices)
        raise TorporError(f"That is not one of its choices. Choose from: {keys}.")
    if choice.text == "required" and not text:
        raise TorporError(f"With {choice.key}, say why.")
    if choice.text == "none" and text:
        raise TorporError(f"No text goes with {choice.key}, so nobody would read it. Leave it out.")
    return choice


def _answer(target: Target, decision: Decision, answer: str) -> str:
    if not answer.strip():
        raise TorporError("The answer is empty. Give a choice, or any text.")
    creature = Creature(target)
    creature.tell(answer, answers=decision.subjects[0])
    return f"Answered. {creature.why_not_now()}".strip()


def _dismiss(target: Target, decision: Decision) -> str:
    Creature(target).dismiss(decision.subjects[0])
    return f"Dismissed. {decision.creature} gets no answer, and is not woken."


def _decide_proposal(
    target: Target, decision: Decision, choice: Choice, why: str, progress: OnText
) -> str:
    """A proposal's id never stands for another commit, so it is the one that was shown."""
    actions = Creature(target).proposals
    (id,) = decision.subjects
    if choice == proposals.APPROVE:
        decided = actions.approve(id, progress=progress)
    elif choice == proposals.SEND_BACK:
        decided = actions.send_back(id, why=why)
    else:
        decided = actions.reject(id, why=why or NO_REASON)
    return actions.consequence(decided)


def _decide_call(
    target: Target, decision: Decision, choice: Choice, reason: str, progress: OnText
) -> tuple[str, str]:
    approved = choice == calls.APPROVE
    asked = record_decision(target, decision, approved=approved, reason=reason)
    if asked is None:
        raise StaleDecision(decision.id)
    outcome = "Rejected, so the call is not made."
    output = ""
    if approved:
        outcome, output = make_now(target, asked, progress)
    if hindrance := Creature(target).why_not_now():
        outcome += f" {decision.creature} hears of it when it next wakes. {hindrance}"
    return outcome, output


def _decide_held(target: Target, decision: Decision, choice: Choice) -> str:
    memory = Creature(target).memory
    if choice == held_memory.DECLINE:
        memory.decline(decision=decision.id)
        return f"Declined. The memory of {decision.creature} stays as it is."
    result = memory.accept(decision=decision.id)
    undo = f"To take it back: torpor memory undo {decision.creature} {result.id}"
    return " ".join(["Accepted.", *result.notes, undo])
