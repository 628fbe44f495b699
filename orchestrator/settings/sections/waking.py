"""The settings of wakes and sleep, and of what ends a sleep."""

from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import PhaseSettings, Section


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("it should be a time zone such as Europe/Berlin") from None
    return name


def valid_cron(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        CronSim(expression, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f'it should be a cron line such as "0 8 * * *" ({error})') from None
    return expression


def _valid_schedule(lines: str) -> str:
    return "; ".join(valid_cron(line.strip()) for line in lines.split(";"))


Zone = Annotated[str, AfterValidator(_known_zone)]


class WakeSettings(PhaseSettings):
    check_every: int = Field(default=15, ge=1, description="Actions between progress checks.")
    warn_at: int = Field(default=60, ge=1, description="The action that brings a warning.")
    sleep_at: int = Field(default=80, ge=1, description="The action that brings the last turn.")
    max_turns: int | None = Field(
        default=None,
        ge=1,
        description="The host's limit on model calls. Unset means sleep_at plus 20.",
    )
    loop_warn_at: int = Field(
        default=3, ge=1, description="Repeated actions in a row that bring a warning."
    )
    loop_sleep_at: int = Field(
        default=6, ge=2, description="Repeated actions in a row that end the wake."
    )
    max_command_seconds: int = Field(
        default=600, ge=1, le=86_400, description="The longest timeout that a command can ask for."
    )
    linger_seconds: float = Field(
        default=60,
        ge=0,
        le=3600,
        description="How long a wake waits for a follow-up after it has answered you.",
    )
    silence_seconds: float = Field(
        default=30,
        gt=0,
        description="How long the genome may keep the host waiting, commands aside.",
    )


class SleepSettings(Section):
    min_seconds: int = Field(default=1, ge=1, description="The shortest sleep.")
    max_seconds: int = Field(default=30 * 86_400, ge=1, le=10**9, description="The longest sleep.")
    short_seconds: int = Field(
        default=300, ge=1, description="The sleep after a wake that was cut off."
    )

    max_backoff_seconds: int = Field(
        default=6 * 3600, ge=0, description="The longest sleep that empty wakes bring on."
    )
    max_repeat_backoff_seconds: int = Field(
        default=3600,
        ge=0,
        description="The longest sleep that the same actions with the same results bring on.",
    )


class ScheduleSettings(Section):
    cron: Annotated[str, AfterValidator(_valid_schedule)] | None = Field(
        default=None,
        description='Cron lines on which it wakes, such as "0 8 * * *", with `;` between them.',
    )
    timezone: Zone | None = Field(
        default=None, description="The schedule's time zone. Unset means the home's."
    )

    @property
    def lines(self) -> list[str]:
        return self.cron.split("; ") if self.cron else []


class TriggerSettings(Section):
    max_own: int = Field(
        default=100, ge=0, description="The triggers that a creature may have set for itself."
    )
    backoff_after: int = Field(
        default=6, ge=1, description="Firings with no quiet spell, after which one is backed off."
    )
    max_backoff_seconds: int = Field(
        default=3600, ge=0, le=10**7, description="The longest wait that this brings on."
    )


class WatchSettings(Section):
    min_seconds: int = Field(
        default=30, ge=1, le=10**8, description="The shortest time between two runs of a watch."
    )
    command_seconds: int = Field(
        default=60, ge=1, le=86_400, description="The time for its command."
    )
    alert_after: int = Field(default=3, ge=1, description="Failures in a row that bring an alert.")


class MailSettings(Section):
    per_day: int = Field(default=50, ge=0, description="The mails that it may send in 24 hours.")
    wakes_per_day: int = Field(
        default=10,
        ge=0,
        description="Mails that wake it in 24 hours. A chain of answers ends at twice this.",
    )
