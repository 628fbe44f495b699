"""Makes one model call: within the budget, with retries, and with its cost on record."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from orchestrator.clock import Clock, Deadline
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CallRetried, NoticeGiven
from orchestrator.journal.store import Journal
from orchestrator.model.background_call import stream_in_background
from orchestrator.model.budget import SHORTEST_REPLY, Budget, BudgetReached
from orchestrator.model.endpoint import Attempt, Endpoint
from orchestrator.model.faults import (
    ModelChanged,
    ModelFailed,
    ModelUnavailable,
    NoRoomForReply,
    OutputLimitRefused,
    PromptTooLong,
    RequestRefused,
    RetryableError,
    SpendLimitReached,
    Unreachable,
    lasting,
)
from orchestrator.model.prices import Model, Usage
from orchestrator.model.prompt_cache import CachedPrompt
from orchestrator.model.reply import ReplyAssembler
from orchestrator.text import count

_LONGEST_WAIT = 60
_BYTES_PER_TOKEN = 3
_TOKENS_PER_SECOND = 400
"""No model that is billed by the token is taken to write faster."""
_ORDINARY_REPLY = 16_000
_MODEST_REPLY = 8000
"""If even this does not fit in a window, it is the prompt that must shrink."""
_RETRIES_IF_NEVER_REACHED = 4
_TRY_LATER = " Try again later."
_OUTAGE_REMEMBERED = timedelta(minutes=30)


@dataclass(frozen=True)
class Fallback:
    model: Model
    endpoint: Endpoint


@dataclass
class Meter:
    """Makes one phase's calls to its model, and adds up what they cost."""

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
    fallback: Fallback | None = None
    alert: Callable[[str, object, str], None] = lambda kind, occasion, text: None
    _has_answered: bool = field(default=False, init=False)
    _was_cut_off: bool = field(default=False, init=False)
    _longest_reply: int | None = field(default=None, init=False)
    _cached: CachedPrompt | None = field(default=None, init=False)
    _keeps_cache: bool = field(default=False, init=False)

    def call(self, request: dict[str, Any], prompt_bound: int) -> tuple[ReplyAssembler, float]:
        """Gives a whole reply and its cost. The prompt has at most `prompt_bound` tokens.

        Raises ModelChanged if the fallback takes over.
        """
        self.let_cache_expire()
        try:
            return self._call_with_retries(request, prompt_bound)
        except (ModelUnavailable, SpendLimitReached) as outage:
            if self.fallback is None:
                raise
            self._change_to(self.fallback, outage)
            raise ModelChanged from outage

    def _call_with_retries(
        self, request: dict[str, Any], prompt_bound: int
    ) -> tuple[ReplyAssembler, float]:
        # Half of the time is left for the fallback to work in.
        patience = self.deadline.left() / 2 if self.fallback else self.deadline.left()
        tries = 0
        was_refused = False
        while True:
            fault: Exception
            try:
                return self._try_once(request, prompt_bound)
            except RetryableError as passing:
                fault = passing
            except NoRoomForReply:
                if self._halve_replies(request["max_tokens"], above=_MODEST_REPLY):
                    continue
                raise
            except RequestRefused as refusal:
                is_too_high = isinstance(refusal, OutputLimitRefused)
                if is_too_high and self._halve_replies(request["max_tokens"], above=SHORTEST_REPLY):
                    continue
                if self._has_answered:
                    raise
                # Nothing in a first request can have gone stale, so it would be refused for ever.
                if was_refused or tries >= self.retries:
                    raise lasting(refusal) from refusal
                was_refused = True
                fault = refusal
            tries += 1
            wait = _wait_after(fault, tries)
            if tries > self._retries_for(fault) or wait >= min(patience, self.deadline.left()):
                raise ModelUnavailable(
                    f"The model did not answer in {count(tries, 'attempt')} ({fault}).{_TRY_LATER}"
                ) from fault
            patience -= wait
            self._sleep(wait)

    def _try_once(self, request: dict[str, Any], prompt_bound: int) -> tuple[ReplyAssembler, float]:
        self.deadline.left()
        wanted = min(request["max_tokens"], self._longest_reply or request["max_tokens"])
        reservation, max_tokens = self._reserve(prompt_bound, wanted)
        request = {**request, "max_tokens": max_tokens}
        attempt = Attempt()
        started = self.clock.now()
        try:
            if self.phase == Phase.WAKE:  # The operator can stop a wake, and expects it at once.
                stream_in_background(self.endpoint, request, attempt, self.deadline)
            else:
                self.endpoint.stream(request, attempt, self.deadline)
        except BaseException as fault:
            cost = self._settle(reservation, attempt, started, prompt_bound, max_tokens)
            if cost or isinstance(fault, RetryableError):
                usage = attempt.assembly.usage.as_data()
                why = str(fault) or "it was cut short"
                self.journal.append(self.phase, CallRetried, why, usage=usage, cost_usd=cost)
            raise
        cost = self._settle(reservation, attempt, started, prompt_bound, max_tokens)
        self._note_answer(request, attempt.assembly, started)
        return attempt.assembly, cost

    def _note_answer(
        self, request: dict[str, Any], assembly: ReplyAssembler, started: datetime
    ) -> None:
        self._has_answered = True
        self._was_cut_off = assembly.stop_reason == "max_tokens"
        self.endpoint.outages.pop(self.model.id, None)
        tokens = assembly.usage.cache_read + assembly.usage.cache_write
        self._cached = CachedPrompt(request, tokens, started) if tokens else None
        self._keeps_cache = True

    def keep_cache_alive(self) -> None:
        """Renews the last prompt in the cache, if that is due and cheaper than letting it go."""
        cached = self._cached
        now = self.clock.now()
        if not (self._keeps_cache and cached and cached.is_worth_renewing(now, self.model)):
            return
        self._keeps_cache = False
        attempt = Attempt()
        try:
            reservation, _ = self._reserve(cached.tokens, 0)
        except BudgetReached:
            return
        text = "Kept the conversation in the prompt cache while a command ran."
        try:
            self.endpoint.renew_cache(cached.request, attempt)
        except (RetryableError, PromptTooLong, ModelFailed) as fault:
            text = f"The prompt cache could not be renewed: {fault}"
        finally:
            cost = self._settle(reservation, attempt, now, cached.tokens, 0)
            usage = attempt.assembly.usage.as_data()
            self.journal.append(
                self.phase, CallRetried, text, usage=usage, cost_usd=cost, renewal=True
            )
        if usage["cache_read"]:
            self._cached = replace(cached, used_at=now, renewals=cached.renewals + 1)
            self._keeps_cache = True

    def let_cache_expire(self) -> None:
        self._keeps_cache = False

    def _settle(
        self, reservation: int, attempt: Attempt, started: datetime, bound: int, max_tokens: int
    ) -> float:
        """Books an attempt. What a server did not report is estimated, never taken as free."""
        assembly = attempt.assembly
        usage = assembly.usage
        if attempt.unreported:
            usage = self._usage_of_broken(usage, started, bound, max_tokens)
        elif assembly.stop_reason and not (usage.prompt and usage.output):
            written = len(json.dumps(assembly.reply(set()).blocks)) // _BYTES_PER_TOKEN
            read = usage.input if usage.prompt else bound // _BYTES_PER_TOKEN
            usage = replace(usage, input=read, output=max(usage.output, min(written, max_tokens)))
        cost = self.model.cost(usage)
        self.budget.settle(reservation, cost, assembly.usage)
        self.spent += cost
        return cost

    def _usage_of_broken(
        self, reported: Usage, started: datetime, prompt_bound: int, max_tokens: int
    ) -> Usage:
        """Thinking is billed in full and not all streamed, so time is what limits the output."""
        seconds = max(1.0, (self.clock.now() - started).total_seconds())
        output = min(max_tokens, max(reported.output, int(seconds * _TOKENS_PER_SECOND)))
        if reported.prompt:
            return replace(reported, output=output)
        read = 0
        if self._cached and self._cached.is_alive(started):
            read = min(self._cached.tokens, prompt_bound)
        written = (prompt_bound - read) // _BYTES_PER_TOKEN
        return Usage(output=output, cache_write=written, cache_read=read)

    def _reserve(self, prompt_bound: int, max_tokens: int) -> tuple[int, int]:
        """Gives a reservation and the length of reply that it covers.

        Near a cap it shortens the reply, since a short one is better than none.
        """
        max_tokens = self._affordable(prompt_bound, max_tokens)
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

    def _affordable(self, prompt_bound: int, max_tokens: int) -> int:
        """Keeps room for a long reply from tying up a small budget, until a reply needs it."""
        if self._was_cut_off or max_tokens <= _ORDINARY_REPLY:
            return max_tokens
        most = self._left() / 2
        while self.model.worst_case(prompt_bound, max_tokens) > most:
            max_tokens = max_tokens * 3 // 4
            if max_tokens <= _ORDINARY_REPLY:
                return _ORDINARY_REPLY
        return max_tokens

    def calls_left(self, prompt_bound: int) -> float:
        """Gives how many calls of this size the budget would cover at their worst."""
        worst = self.model.worst_case(prompt_bound, SHORTEST_REPLY)
        return self._left() / worst if worst else float("inf")

    def _left(self) -> float:
        return max(0.0, self.budget.left(self.phase) - self.kept_back)

    def _halve_replies(self, wanted: int, *, above: int) -> bool:
        """Halves the output limit for a server that finds it too high, and says whether it did."""
        limit = self._longest_reply or wanted
        if limit <= above:
            return False
        self._longest_reply = limit // 2
        return True

    def _retries_for(self, fault: Exception) -> int:
        gave_up = self.endpoint.outages.get(self.model.id)
        if self.fallback and gave_up and abs(self.clock.now() - gave_up) < _OUTAGE_REMEMBERED:
            return 0
        if isinstance(fault, Unreachable) and not self._has_answered:
            # The address may be wrong, and there is no conversation to lose yet.
            return min(self.retries, _RETRIES_IF_NEVER_REACHED)
        return self.retries

    def _sleep(self, seconds: float) -> None:
        while seconds > 0:
            step = min(seconds, 1, self.deadline.left())
            self.clock.sleep(step)
            seconds -= step

    def _change_to(self, fallback: Fallback, outage: ModelFailed) -> None:
        now = self.clock.now()
        why = str(outage).removesuffix(_TRY_LATER)
        text = f"{fallback.model.id} takes over from {self.model.id} for this {self.phase}. {why}"
        self.journal.append(self.phase, NoticeGiven, text)
        self.alert("fallback model", f"{self.model.id} {now.date()}", text)
        self.endpoint.outages[self.model.id] = now
        self.model = fallback.model
        self.endpoint = fallback.endpoint
        self.fallback = None
        self._has_answered = False
        self._longest_reply = None
        self._cached = None


def _wait_after(fault: Exception, tries: int) -> float:
    if isinstance(fault, RetryableError) and fault.retry_after is not None:
        return min(fault.retry_after, _LONGEST_WAIT)
    return min(2.0 ** (tries - 1) * random.uniform(0.75, 1.25), _LONGEST_WAIT)
