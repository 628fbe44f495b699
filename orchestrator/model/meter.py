"""Makes one model call: within the budget, with retries, and with its cost on record."""

import json
import random
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.clock import Clock, Deadline
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CallRetried
from orchestrator.journal.store import Journal
from orchestrator.model.budget import SHORTEST_REPLY, Budget, BudgetReached
from orchestrator.model.endpoint import Attempt, Endpoint
from orchestrator.model.faults import ModelUnavailable, RetryableError
from orchestrator.model.prices import Model
from orchestrator.model.reply import ReplyAssembler
from orchestrator.text import count

_LONGEST_WAIT = 60
_BYTES_PER_TOKEN = 3


@dataclass
class Meter:
    """Makes one phase's calls to one model, and adds up what they cost."""

    phase: Phase
    model: Model
    endpoint: Endpoint
    budget: Budget
    journal: Journal
    clock: Clock
    deadline: Deadline
    retries: int
    spent: float = 0.0
    kept_back: float = 0.0
    """Dollars of the budget that these calls leave unspent, as a dream does for its referee."""

    def call(self, request: dict[str, Any], prompt_bound: int) -> tuple[ReplyAssembler, float]:
        """Gives a whole reply and its cost. The prompt has at most `prompt_bound` tokens."""
        tries = 0
        while True:
            self.deadline.left()
            reservation, max_tokens = self._reserve(prompt_bound, request["max_tokens"])
            request = {**request, "max_tokens": max_tokens}
            tries += 1
            attempt = Attempt()
            assembly = attempt.assembly
            try:
                try:
                    self.endpoint.stream(request, attempt, self.deadline)
                finally:
                    cost = self._cost(attempt, prompt_bound, max_tokens)
                    self.budget.settle(reservation, cost, assembly.usage)
                    self.spent += cost
            except RetryableError as fault:
                usage = assembly.usage.as_data()
                self.journal.append(self.phase, CallRetried, str(fault), usage=usage, cost_usd=cost)
                self._back_off(fault, tries)
            else:
                return assembly, cost

    def _cost(self, attempt: Attempt, prompt_bound: int, max_tokens: int) -> float:
        """Prices an attempt. What a server did not report is estimated, never taken as free."""
        usage = attempt.assembly.usage
        if attempt.unreported:  # Thinking is billed in full, so what arrived says too little.
            if not usage.prompt:
                return self.model.worst_case(prompt_bound, max_tokens)
            usage = replace(usage, output=max_tokens)
        elif attempt.assembly.stop_reason and not (usage.prompt and usage.output):
            written = len(json.dumps(attempt.assembly.reply(set()).blocks)) // _BYTES_PER_TOKEN
            read = usage.input if usage.prompt else prompt_bound // _BYTES_PER_TOKEN
            usage = replace(usage, input=read, output=max(usage.output, min(written, max_tokens)))
        return self.model.cost(usage)

    def _reserve(self, prompt_bound: int, max_tokens: int) -> tuple[int, int]:
        """Gives a reservation and the length of reply that it covers.

        Near a cap it shortens the reply, since a short one is better than none.
        """
        while True:
            worst = self.model.worst_case(prompt_bound, max_tokens)
            try:
                if self.kept_back and worst:
                    self.budget.require(self.phase, worst + self.kept_back)
                return self.budget.reserve(self.phase, self.model.id, worst), max_tokens
            except BudgetReached:
                if max_tokens <= SHORTEST_REPLY:
                    raise
                max_tokens = max(SHORTEST_REPLY, max_tokens * 3 // 4)

    def calls_left(self, prompt_bound: int) -> float:
        """Gives how many calls of this size the budget would cover at their worst."""
        worst = self.model.worst_case(prompt_bound, SHORTEST_REPLY)
        left = max(0.0, self.budget.left(self.phase) - self.kept_back)
        return left / worst if worst else float("inf")

    def _back_off(self, fault: RetryableError, tries: int) -> None:
        self.deadline.left()
        if tries > self.retries:
            raise ModelUnavailable(
                f"The model did not answer in {count(tries, 'attempt')} ({fault}). Try again later."
            ) from fault
        wait = fault.retry_after
        if wait is None:
            wait = 2 ** (tries - 1) * random.uniform(0.75, 1.25)
        wait = min(wait, _LONGEST_WAIT)
        while wait > 0:
            step = min(wait, 1, self.deadline.left())
            self.clock.sleep(step)
            wait -= step
