"""What the JSON API can read.

A function's name is its operation's id in the OpenAPI description, its return type is the schema
of its answer, and the first line of its docstring goes into the manual.
"""

from typing import Annotated

from pydantic import Field

from orchestrator.actions.creature import Creature
from orchestrator.actions.forge import ForgeState
from orchestrator.actions.repository import UpstreamState
from orchestrator.actions.workspace import WorkspaceFile
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.proposals import Proposal
from orchestrator.decisions.decision import Decision
from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.exam.records import DamagedExam
from orchestrator.exam.report import ExamReport
from orchestrator.home.app_files import AppStatus
from orchestrator.memory.entries import Rule, Skill, Tier
from orchestrator.memory.night_report import NightReport
from orchestrator.memory.page_file import Page
from orchestrator.memory.recall import Hit
from orchestrator.repository.changes import Work
from orchestrator.tools.permissions import ToolPermission
from orchestrator.views.activity import Activity
from orchestrator.views.attention import AttentionItem
from orchestrator.views.digest import Digest
from orchestrator.views.memory_history import EntryHistory, Logged
from orchestrator.views.memory_lists import held_json, observation_json
from orchestrator.views.memory_quality import Share
from orchestrator.views.pages import PageSummary
from orchestrator.views.spending import Spending
from orchestrator.views.status import Status
from orchestrator.views.summary import CreatureSummary
from orchestrator.views.timeline import Episode
from orchestrator.views.trends import Figures
from orchestrator.views.triggers import TriggerRow
from orchestrator.web.message_files import MESSAGES
from orchestrator.web.routing import CREATURE, Days, Handlers, Limit, Site
from orchestrator.web.schemas import EventJson, HoldJson, MessageJson, ObservationJson, ReviewJson

READS: Handlers[object] = Handlers()
EventId = Annotated[str | None, Field(pattern=r"^e?[0-9]{1,15}$")]


@READS.at("/creatures")
def list_creatures(site: Site) -> list[CreatureSummary]:
    """Lists the creatures, as `torpor ls` does."""
    return site.torpor.summaries()


@READS.at("/needs")
def list_needs(site: Site) -> list[AttentionItem]:
    """Lists what waits for you. Each item has `creature`, `kind` and `text`."""
    return site.torpor.attention()


@READS.at("/decisions")
def list_decisions(site: Site, creature: str | None = None) -> list[Decision]:
    """Lists all that waits for a decision, as `torpor decisions` does."""
    return site.torpor.decisions(creature)


@READS.at("/decisions/{id}")
def get_decision(site: Site, id: str) -> Decision:
    """Gives one decision. The status is 404 once it is decided, or has changed."""
    return site.torpor.decision(id)


@READS.at(f"{CREATURE}/permissions")
def list_permissions(creature: Creature) -> list[ToolPermission]:
    """Lists the permissions of its outward tools, as `torpor permission list` does."""
    return creature.permissions.all()


@READS.at("/exams")
def list_exams(site: Site) -> list[ExamReport | DamagedExam]:
    """Lists the exams, as `torpor exam list` does."""
    return site.torpor.exams.all()


@READS.at("/exams/{id}")
def get_exam(site: Site, id: str) -> ExamReport:
    """Gives an exam's learning curves and gains, as `torpor exam show` does."""
    return site.torpor.exams.report(id)


@READS.at("/digest")
def get_digest(site: Site, since: str = "1d", creature: str | None = None) -> Digest:
    """Says what has happened, as `torpor digest` does."""
    return site.torpor.digest(since=since, creature=creature)


@READS.at("/cost")
def get_cost(site: Site, days: Days = 30, creature: str | None = None) -> Spending:
    """Gives the spending, as `torpor cost` does."""
    return site.torpor.cost(days=days, creature=creature)


@READS.at("/proposals")
def list_all_proposals(site: Site) -> list[Proposal]:
    """Lists every creature's proposals, as `torpor proposals` does."""
    return site.torpor.proposals()


@READS.at(CREATURE)
def get_status(creature: Creature) -> Status:
    """Gives one creature in full, as `torpor status` does."""
    return creature.status()


@READS.at(f"{CREATURE}/events")
def list_events(creature: Creature, after: EventId = None, limit: Limit = 100) -> list[EventJson]:
    """Lists the events that follow `after`, or else the latest. Each is as in `torpor logs`."""
    return [event.as_json() for event in creature.journal.events(after=after, limit=limit)]


@READS.at(f"{CREATURE}/events/{{id}}")
def get_event(creature: Creature, id: str) -> EventJson:
    """Gives one event."""
    return creature.journal.event(id).as_json()


@READS.at(f"{CREATURE}/timeline")
def list_episodes(creature: Creature, before: EventId = None, limit: Limit = 30) -> list[Episode]:
    """Lists wakes, dreams and the like, newest first, each with its `first` and `last` event."""
    return creature.journal.timeline(before=before, limit=limit)


@READS.at(f"{CREATURE}/dreams")
def list_dreams(creature: Creature, last: Limit = 20) -> list[DreamRecord]:
    """Lists the dreams, as `torpor dreams` does, but in one array."""
    return creature.dreams.all(last=last)


@READS.at(f"{CREATURE}/memory")
def list_observations(creature: Creature) -> list[ObservationJson]:
    """Lists the observations, as `torpor memory list` does."""
    memory = creature.memory.read()
    return [observation_json(memory, entry) for entry in memory.observations.values()]


@READS.at(f"{CREATURE}/memory/rules")
def list_rules(creature: Creature) -> list[Rule]:
    """Lists the rules."""
    return list(creature.memory.read().rules.values())


@READS.at(f"{CREATURE}/memory/skills")
def list_skills(creature: Creature) -> list[Skill]:
    """Lists the skills."""
    return list(creature.memory.read().skills.values())


@READS.at(f"{CREATURE}/memory/held")
def list_held_retirements(creature: Creature) -> list[HoldJson]:
    """Lists the changes that wait for you, as `torpor memory held` does."""
    return [held_json(hold) for hold in creature.memory.held()]


@READS.at(f"{CREATURE}/memory/report")
def get_memory_report(creature: Creature) -> NightReport:
    """Says what is ready, stale or full, as `torpor memory report` does."""
    return creature.memory.report()


@READS.at(f"{CREATURE}/memory/log")
def list_memory_changes(creature: Creature, last: Limit = 50) -> list[Logged]:
    """Lists the changes of memory, as `torpor memory log` does."""
    return creature.memory.log(last=last)


@READS.at(f"{CREATURE}/memory/tiers")
def count_tiers(creature: Creature, days: Days = 30) -> dict[str, dict[Tier, int]]:
    """Counts the observations in each tier, for each day."""
    return creature.memory.tiers_by_day(days=days)


@READS.at(f"{CREATURE}/memory/rulings")
def count_rulings(creature: Creature, days: Days = 30) -> dict[str, Share]:
    """Gives the share of the dreams' items that the referee turned down, for each day."""
    return creature.memory.rulings_by_day(days=days)


@READS.at(f"{CREATURE}/memory/{{id}}")
def get_entry(creature: Creature, id: str) -> EntryHistory:
    """Gives an entry's evidence and history, as `torpor memory why` does."""
    return creature.memory.why(id)


@READS.at(f"{CREATURE}/recall")
def search(creature: Creature, q: str, limit: Limit = 10) -> list[Hit]:
    """Searches the journal and the memory, as `torpor recall` does."""
    return creature.memory.recall(q, limit=limit)


@READS.at(f"{CREATURE}/proposals")
def list_proposals(creature: Creature) -> list[Proposal]:
    """Lists one creature's proposals, as `torpor proposals NAME` does."""
    return creature.proposals.all()


@READS.at(f"{CREATURE}/proposals/{{id}}")
def get_proposal(creature: Creature, id: str) -> ReviewJson:
    """Gives a proposal with its diff, as `torpor review NAME ID` does."""
    return creature.proposals.review(id).as_json()


@READS.at(f"{CREATURE}/evaluations")
def list_evaluations(creature: Creature, last: Limit = 20) -> list[Evaluation]:
    """Lists the Creator's evaluations, as `torpor evaluations` does."""
    return creature.genome.evaluations(last=last)


@READS.at(f"{CREATURE}/figures")
def get_figures(creature: Creature, last: Limit = 50) -> Figures:
    """Gives the latest `wakes` as in `torpor metrics`, and the genome's `changes` among them."""
    return creature.figures(last=last)


@READS.at(f"{CREATURE}/triggers")
def list_triggers(creature: Creature) -> list[TriggerRow]:
    """Lists the triggers, as `torpor trigger list` does."""
    return creature.triggers.all()


@READS.at(f"{CREATURE}/app")
def get_app(creature: Creature) -> AppStatus:
    """Says what its app is doing now, as `torpor app status` does."""
    return creature.app.status()


@READS.at(f"{CREATURE}/app/logs")
def get_app_logs(creature: Creature, lines: Limit = 100) -> list[str]:
    """Gives the end of its app's log, as `torpor app logs` does."""
    return creature.app.logs(lines=lines)


@READS.at(f"{CREATURE}/repository")
def get_upstream(creature: Creature) -> UpstreamState:
    """Gives its upstream and how the fetches stand, as `torpor repo show` does."""
    return creature.repository.state()


@READS.at(f"{CREATURE}/forge")
def get_forge(creature: Creature) -> ForgeState:
    """Gives its forge and its trusted reviewers, as `torpor forge show` does."""
    return creature.forge.state()


@READS.at(f"{CREATURE}/diff")
def get_diff(
    site: Site, creature: Creature, branch: str | None = None, patches: bool = True
) -> Work:
    """Gives its branches' commits and its uncommitted changes, as `torpor diff` does."""
    with site.long_request():
        return creature.repository.diff(branch, patches=patches)


@READS.at(f"{CREATURE}/files")
def get_file(site: Site, creature: Creature, path: str = "") -> WorkspaceFile:
    """Lists a folder of its workspace, or gives the start of a file's text."""
    with site.long_request():
        return creature.workspace.look(path)


@READS.at(MESSAGES)
def list_messages(
    creature: Creature, after: EventId = None, last: Limit = 100
) -> list[MessageJson]:
    """Lists the latest of the conversation, as `torpor messages` does."""
    return [message.as_json() for message in creature.messages(after, last=last)]


@READS.at(f"{CREATURE}/activity")
def get_activity(creature: Creature) -> Activity:
    """Says what it is doing at this moment, such as which command is running."""
    return creature.activity()


@READS.at(f"{CREATURE}/pages")
def list_pages(creature: Creature) -> list[PageSummary]:
    """Lists the pages, as `torpor page list` does."""
    return creature.pages.list()


@READS.at(f"{CREATURE}/pages/{{id}}")
def get_page(creature: Creature, id: str) -> Page:
    """Gives one page, as `torpor page show` does."""
    return creature.pages.read(id)
