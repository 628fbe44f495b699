"""Every setting, with its default and its bounds."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from orchestrator.home import versions
from orchestrator.home.paths import NAME
from orchestrator.journal.events import Phase

FORMAT = versions.SETTINGS
HOME_ONLY = ("timezone", "budget.home_daily_usd", "orchestrator", "alerts.urls")
Backend = Literal["docker", "bubblewrap"]
ModelId = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\S{1,200}$")]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("it should be a time zone such as Europe/Berlin") from None
    return name


def _valid_cron(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        CronSim(expression, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f'it should be a cron line such as "0 8 * * *" ({error})') from None
    return expression


def _valid_group(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("it should be up to 40 lower-case letters, digits, - and _")
    return name


def _valid_host(typed: str) -> str:
    """An address as people paste it means its host."""
    host = re.sub(r"^https?://|/+$", "", typed.strip().lower())
    host = f"*{host}" if host.startswith(".") else host
    found = re.fullmatch(
        r"(?:\*\.)?[a-z0-9](?:[a-z0-9_.-]{0,250}[a-z0-9])?(?::([1-9]\d{0,4}))?", host, re.A
    )
    if not found or int(found[1] or 0) > 65_535:
        raise ValueError("it should be a host with no path: example.org, *.example.org or db:5432")
    return host


def _valid_package(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]{0,100}[a-z0-9+]", name):
        raise ValueError("it should be the name of one Debian package")
    return name


Zone = Annotated[str, AfterValidator(_known_zone)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelSettings(Section):
    default: ModelId = Field(default="claude-sonnet-5-6", description="The model of every phase.")
    wake: ModelId | None = Field(default=None, description="Another model for wakes.")
    dream: ModelId | None = Field(default=None, description="Another model for dreams.")
    creator: ModelId | None = Field(default=None, description="Another model for the Creator.")
    reflection: ModelId | None = Field(default=None, description="Another model for reflections.")
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        default=None, description="How hard the model thinks. Unset leaves it to the model."
    )
    retries: int = Field(default=4, ge=0, le=20, description="Further tries after a passing fault.")
    long_conversation_tokens: int = Field(
        default=100_000, ge=1000, description="Past this size a conversation goes on from a digest."
    )

    def of(self, phase: Phase) -> str:
        return getattr(self, phase) or self.default


class ModelFacts(Section):
    """What the operator states about one model, under [models."ID"]."""

    input: float | None = Field(default=None, ge=0, description="USD per million input tokens.")
    output: float | None = Field(default=None, ge=0, description="USD per million output tokens.")
    cache_write: float | None = Field(
        default=None, ge=0, description="Unset means 1.25 times input."
    )
    cache_read: float | None = Field(default=None, ge=0, description="Unset means the input price.")
    context_window: int | None = Field(default=None, ge=1000, description="In tokens.")
    max_output_tokens: int | None = Field(
        default=None, ge=64, description="The longest reply that it can give."
    )


class BudgetSettings(Section):
    daily_usd: float = Field(
        default=5.0, ge=0, description="The most one creature spends in a day."
    )

    home_daily_usd: float = Field(
        default=20.0, ge=0, description="The most that all spend in a day."
    )
    lifetime_usd: float | None = Field(
        default=None, ge=0, description="The most one creature ever spends."
    )


class PhaseSettings(Section):
    max_minutes: float = Field(
        default=60, gt=0, le=10_000, description="The host's limit on its time."
    )
    max_output_tokens: int = Field(default=8192, ge=64, description="The limit on one reply.")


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


class ScheduleSettings(Section):
    cron: Annotated[str, AfterValidator(_valid_cron)] | None = Field(
        default=None, description='Appointments that the host keeps, such as "0 8 * * *".'
    )
    timezone: Zone | None = Field(default=None, description="Their zone. Unset means the home's.")


class OrchestratorSettings(Section):
    max_awake: int = Field(default=4, ge=1, description="Creatures that wake or dream at one time.")
    stop_seconds: float = Field(default=60, ge=0, description="How long `down` lets them finish.")


class AlertSettings(Section):
    urls: list[str] = Field(default=[], description="Apprise addresses that get the alerts.")
    reports_per_day: int = Field(
        default=3, ge=0, description="A creature's calls to `notify` and `ask` in 24 hours."
    )


class DreamSettings(PhaseSettings):
    turns: int = Field(default=30, ge=1, description="Model calls in one dream.")
    copy_limit_mb: int = Field(
        default=1024, ge=1, description="A larger workspace is given read-only instead of copied."
    )


class CreatorSettings(PhaseSettings):
    every: int = Field(default=5, ge=1, description="Dreams between evaluations.")
    turns: int = Field(default=100, ge=1, description="Model calls in one evaluation.")
    max_waiting: int = Field(
        default=3, ge=1, description="The Creator pauses at this many proposals."
    )
    gate_seconds: int = Field(default=120, ge=1, description="The time for each step of the gate.")
    max_patch_lines: int = Field(
        default=400, ge=1, description="The lines that one patch may add and remove."
    )
    merge: Literal["review", "gate", "trials"] = Field(
        default="review",
        description="What a merge takes: your review, only the gate, or the gate and a trial.",
    )
    probation_wakes: int = Field(
        default=3, ge=0, description="Wakes in which a crash rolls a new genome back."
    )


class TrialSettings(Section):
    every_proposal: bool = Field(
        default=False, description="Runs a trial of each proposal that passes the gate."
    )
    runs: int = Field(default=3, ge=1, le=100, description="Runs of each task by each genome.")
    budget_usd: float = Field(
        default=2.0, ge=0, description="The most that one trial spends, within the other caps."
    )
    actions: int = Field(default=30, ge=1, description="Actions in one run.")
    max_minutes: float = Field(default=10, gt=0, le=10_000, description="The time for one run.")
    check_seconds: int = Field(
        default=60, ge=1, le=86_400, description="The time for a task's check."
    )


class MemorySettings(Section):
    observation_characters: int = Field(
        default=12_000, ge=500, description="The observations' share of the prompt."
    )
    green_hours: float = Field(
        default=48, gt=0, le=100_000, description="How long a GRN entry lasts."
    )
    max_rules: int = Field(default=15, ge=1, description="Rules at one time.")
    new_per_dream: int = Field(default=10, ge=1, description="New observations in one dream.")
    red_per_dream: int = Field(default=2, ge=0, description="New RED observations in one dream.")
    hold_share: float = Field(
        default=0.25, ge=0, le=1, description="A dream that retires a larger share is held back."
    )
    max_skills: int = Field(default=20, ge=0, description="Skills at one time.")
    skill_characters: int = Field(
        default=6000, ge=0, description="The skill list's share of the prompt."
    )
    pool_characters: int = Field(
        default=2000, ge=0, description="The group's pool's share of the prompt."
    )
    promote: Literal["review", "auto"] = Field(
        default="review", description="With auto, the night pass itself promotes ready candidates."
    )
    lock_purpose: bool = Field(
        default=False, description="Forbids the creature to rewrite its purpose."
    )


class NightSettings(Section):
    hour: int = Field(default=3, ge=0, le=23, description="The local hour of the night pass.")
    min_sightings: int = Field(default=3, ge=1, le=12, description="The gate: sightings.")
    min_contexts: int = Field(default=3, ge=1, le=12, description="The gate: contexts.")
    min_days: int = Field(default=2, ge=1, le=6, description="The gate: separate days.")
    min_score: float = Field(default=0.8, ge=0, description="The gate: the score.")
    sightings_weight: float = Field(
        default=0.35, ge=0, description="What four sightings add to the score."
    )
    days_weight: float = Field(default=0.3, ge=0, description="What three days add.")
    contexts_weight: float = Field(default=0.2, ge=0, description="What three contexts add.")
    recency_weight: float = Field(default=0.15, ge=0, description="What a sighting just now adds.")
    half_life_days: float = Field(default=14, gt=0, description="How soon that last part halves.")
    lesson_days: int = Field(
        default=7, ge=1, le=366, description="How far back notes are read for lessons."
    )
    stale_days: int = Field(
        default=60,
        ge=1,
        le=100_000,
        description="The silence that brings the question: still relevant?",
    )
    rechecks: int = Field(
        default=50, ge=0, description="Checks in one night. More than that take turns."
    )
    recheck_seconds: int = Field(
        default=120, ge=1, le=86_400, description="The time for one check."
    )


class ReflectionSettings(PhaseSettings):
    every_days: float = Field(
        default=7, ge=0, le=100_000, description="Days between reflections. 0 turns them off."
    )
    min_entries: int = Field(default=10, ge=2, description="The lasting entries that it takes.")
    max_entries: int = Field(default=100, ge=2, description="The most that it is shown.")
    max_insights: int = Field(default=5, ge=0, description="New insights in one reflection.")
    min_confidence: float = Field(
        default=0.7, ge=0, le=1, description="A less confident insight is dropped."
    )
    share_confidence: float = Field(
        default=0.85, ge=0, le=1, description="From here on, it goes to the group's pool."
    )


class SandboxSettings(Section):
    backend: Backend | None = Field(
        default=None, description="docker or bubblewrap. Recorded at spawn."
    )
    memory_mb: int = Field(default=2048, ge=64, description="Memory.")
    cpus: float = Field(default=2.0, ge=0.01, description="Processor cores.")
    processes: int = Field(default=1024, ge=16, description="Processes and threads.")
    tmp_mb: int = Field(default=512, ge=8, description="The size of /tmp.")
    workspace_mb: int = Field(
        default=10_240, ge=1, description="A larger workspace parks the creature."
    )
    mounts: list[str] = Field(
        default=[], description="Folders that it sees read-only, as PATH or PATH:/mnt/NAME."
    )
    packages: list[Annotated[str, AfterValidator(_valid_package)]] = Field(
        default=[], description="More Debian packages for its image."
    )
    browser: bool = Field(default=False, description="Adds Chromium, and a skill for it.")
    image: str | None = Field(
        default=None,
        min_length=1,
        description="A Docker image of your own, with Python 3.11 and bash.",
    )


class NetworkSettings(Section):
    mode: Literal["none", "allowlist", "open"] = Field(
        default="none", description="What wakes and watches can reach: none, allowlist or open."
    )
    hosts: list[Annotated[str, AfterValidator(_valid_host)]] = Field(
        default=[], max_length=200, description="The allowlist. Without a port, 80 and 443."
    )


class WatchSettings(Section):
    min_seconds: int = Field(
        default=30, ge=1, le=10**8, description="The shortest time between two looks."
    )
    command_seconds: int = Field(
        default=60, ge=1, le=86_400, description="The time for its command."
    )
    alert_after: int = Field(default=3, ge=1, description="Failures in a row that bring an alert.")


class MailSettings(Section):
    per_day: int = Field(default=50, ge=0, description="The letters that it may send in 24 hours.")
    wakes_per_day: int = Field(
        default=10,
        ge=0,
        description="Letters that wake it in 24 hours. A chain of answers ends at twice this.",
    )


class Settings(Section):
    format: int = Field(default=FORMAT, ge=1, description="The version of this file's format.")
    timezone: Zone | None = Field(
        default=None, description="Where a day begins and ends. Unset means the machine's zone."
    )
    group: Annotated[str, AfterValidator(_valid_group)] | None = Field(
        default=None, description="The group whose pool of insights the creature reads and adds to."
    )
    model: ModelSettings = ModelSettings()
    budget: BudgetSettings = BudgetSettings()
    wake: WakeSettings = WakeSettings()
    sleep: SleepSettings = SleepSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    dream: DreamSettings = DreamSettings()
    creator: CreatorSettings = CreatorSettings()
    trial: TrialSettings = TrialSettings()
    memory: MemorySettings = MemorySettings()
    night: NightSettings = NightSettings()
    reflection: ReflectionSettings = ReflectionSettings()
    sandbox: SandboxSettings = SandboxSettings()
    network: NetworkSettings = NetworkSettings()
    watch: WatchSettings = WatchSettings()
    mail: MailSettings = MailSettings()
    orchestrator: OrchestratorSettings = OrchestratorSettings()
    alerts: AlertSettings = AlertSettings()
    models: dict[str, ModelFacts] = {}

    @property
    def zone(self) -> tzinfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    def of(self, phase: Phase) -> PhaseSettings:
        section: PhaseSettings = getattr(self, phase)
        return section
