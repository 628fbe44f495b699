"""The trigger that stands while a creature has a forge, and fires on news from there.

Every command that plans a wake imports this, so the forge's client is imported on use.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import ValidationError

from orchestrator.errors import TorporError
from orchestrator.home.future_dates import unless_ahead
from orchestrator.host import Host, Records
from orchestrator.settings.schema import Settings
from orchestrator.text import span
from orchestrator.waking.triggers.state import State
from orchestrator.waking.triggers.trigger import Polled

if TYPE_CHECKING:
    from orchestrator.forge.news import Cursor

_REST_AFTER_REFUSAL = timedelta(minutes=15)
"""GitHub locks out whoever keeps trying a bad token."""
_REASONS = {
    "merges": "a pull request's merge or closing",
    "checks": "a failed check",
    "issues": "a new issue",
    "comments": "anyone's comment",
}


@dataclass(frozen=True)
class ForgeNews(Polled):
    """Its target is the repository's address, and its state's text is a `Cursor`."""

    kind = "forge"

    def describe(self, settings: Settings) -> str:
        reasons = ["a trusted reviewer's comment"] if settings.forge.reviewers else []
        reasons += [_REASONS[name] for name in settings.forge.wake_for]
        every = span(self.interval(settings))
        return f"on news from the forge: {', '.join(reasons) or 'none'} (a look every {every})"

    def look_time(self, records: Records, state: State) -> datetime:
        due = super().look_time(records, state)
        rests_until = _cursor(state).rests_until
        if rests_until is None or state.checked is None:
            return due
        return max(due, unless_ahead(state.checked, rests_until, records.clock.now()))

    def looks_before_wake(self, records: Records, state: State) -> bool:
        """Waits out a rate limit, but not a refusal: the token may have been renewed since."""
        rests_until = _cursor(state).rests_until
        return bool(state.failures) or rests_until is None or rests_until <= records.clock.now()

    def look(self, host: Host, state: State) -> None:
        """Neither a rate limit nor a refused token, which has its own alert, alerts from here."""
        from orchestrator.forge.api import RateLimited, TokenRefused

        now = host.records.clock.now()
        try:
            super().look(host, state)
        except RateLimited as limit:
            state.failures = 0
            _rest(state, now, limit.until)
        except TokenRefused:
            state.failures += 1
            _rest(state, now, now + _REST_AFTER_REFUSAL)

    def poll(self, host: Host, state: State) -> str | None:
        from orchestrator.forge import news
        from orchestrator.forge.access import open_forge
        from orchestrator.forge.api import RateLimited, TokenRefused

        records = host.records
        try:
            with open_forge(records) as forge:
                text, cursor = news.look(records, forge, _cursor(state))
        except (RateLimited, TokenRefused):
            raise
        except TorporError as error:
            return str(error)
        if text:
            self.fire(records, text)
        state.text = cursor.model_dump_json()
        return None


def _cursor(state: State) -> "Cursor":
    from orchestrator.forge.news import Cursor

    try:
        return Cursor.model_validate_json(state.text or "{}")
    except ValidationError:
        return Cursor()


def _rest(state: State, now: datetime, until: datetime) -> None:
    state.checked = now
    state.text = _cursor(state).model_copy(update={"rests_until": until}).model_dump_json()
