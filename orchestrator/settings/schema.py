"""Every setting, with its default and its bounds."""

from datetime import datetime, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field
from tzlocal import get_localzone

from orchestrator.home import versions
from orchestrator.home.paths import NAME
from orchestrator.journal.events import Phase, main_phase
from orchestrator.settings.sections.app import AppSettings
from orchestrator.settings.sections.base import Effort, PhaseSettings, Section
from orchestrator.settings.sections.creator import CreatorSettings, TrialSettings
from orchestrator.settings.sections.daemon import AlertSettings, OrchestratorSettings
from orchestrator.settings.sections.forge import ForgeKind, ForgeSettings
from orchestrator.settings.sections.kubernetes import KubernetesSettings
from orchestrator.settings.sections.memory import (
    DreamSettings,
    MemorySettings,
    NightSettings,
    ReflectionSettings,
)
from orchestrator.settings.sections.model import BudgetSettings, ModelFacts, ModelId, ModelSettings
from orchestrator.settings.sections.repository import RepositorySettings
from orchestrator.settings.sections.sandbox import Backend, NetworkSettings, SandboxSettings
from orchestrator.settings.sections.waking import (
    MailSettings,
    ScheduleSettings,
    SleepSettings,
    TriggerSettings,
    WakeSettings,
    WatchSettings,
    Zone,
)

__all__ = [
    "FORMAT",
    "HOME_ONLY",
    "AlertSettings",
    "Backend",
    "BudgetSettings",
    "CreatorSettings",
    "DreamSettings",
    "MailSettings",
    "MemorySettings",
    "ModelFacts",
    "ModelId",
    "ModelSettings",
    "NetworkSettings",
    "NightSettings",
    "OrchestratorSettings",
    "Permission",
    "PhaseSettings",
    "ReflectionSettings",
    "SandboxSettings",
    "ScheduleSettings",
    "Section",
    "Settings",
    "SleepSettings",
    "TrialSettings",
    "WakeSettings",
    "WatchSettings",
    "Zone",
]

Permission = Literal["allow", "ask", "deny"]
FORMAT = versions.SETTINGS
HOME_ONLY = ("timezone", "budget.home_daily_usd", "orchestrator", "alerts.urls")


def _valid_group(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("it should be up to 40 lower-case letters, digits, - and _")
    return name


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
    kubernetes: KubernetesSettings = KubernetesSettings()
    network: NetworkSettings = NetworkSettings()
    app: AppSettings = AppSettings()
    triggers: TriggerSettings = TriggerSettings()
    repository: RepositorySettings = RepositorySettings()
    forge: ForgeSettings = ForgeSettings()
    watch: WatchSettings = WatchSettings()
    mail: MailSettings = MailSettings()
    orchestrator: OrchestratorSettings = OrchestratorSettings()
    alerts: AlertSettings = AlertSettings()
    permissions: dict[str, Permission] = Field(
        default={},
        description="`allow`, `ask` or `deny` for each name in `torpor permission list`.",
    )
    models: dict[str, ModelFacts] = Field(default={})

    @property
    def zone(self) -> tzinfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def forge_in_use(self) -> ForgeKind | None:
        """A forge and its reviewers hold only for the repository that they were set for."""
        is_current = self.forge.url and self.forge.url == self.repository.url
        return self.forge.kind if is_current else None

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    @property
    def creature_zone(self) -> ZoneInfo:
        """The one zone of every time that a model or a creature's program sees."""
        name = self.schedule.timezone or self.timezone
        return ZoneInfo(name) if name else get_localzone()

    def creature_time(self, moment: datetime) -> datetime:
        return moment.astimezone(self.creature_zone)

    def stamp(self, moment: datetime) -> str:
        """Writes a time for a model, as in `Thu 2030-01-31 08:00 CET`."""
        return f"{self.creature_time(moment):%a %Y-%m-%d %H:%M %Z}"

    def of(self, phase: Phase) -> PhaseSettings:
        section: PhaseSettings = getattr(self, main_phase(phase))
        return section

    def effort(self, phase: Phase) -> Effort | None:
        own = {Phase.REFEREE: self.model.referee_effort, Phase.READER: self.model.reader_effort}
        return own.get(phase) or self.of(phase).effort or self.model.effort

    def facts(self, model: str) -> ModelFacts:
        return self.models.get(model) or ModelFacts()
