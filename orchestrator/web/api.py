"""What the JSON API can read. The first line of each docstring goes into the manual."""

from typing import Annotated

from pydantic import Field

from orchestrator.actions import review as deciding
from orchestrator.creator import proposals
from orchestrator.creator.evaluation_log import evaluations
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.host import Records
from orchestrator.memory.night_report import preview
from orchestrator.views import event_feed, memory_lists, trends
from orchestrator.views.attention import attention_items
from orchestrator.views.digest import digest, parse_since
from orchestrator.views.memory_history import entry_history, memory_log
from orchestrator.views.spending import spending
from orchestrator.views.status import status
from orchestrator.views.summary import creature_summaries
from orchestrator.views.timeline import timeline
from orchestrator.web.routing import CREATURE, Days, Handlers, Limit, Site

READS: Handlers[object] = Handlers()
EventId = Annotated[str | None, Field(pattern=r"^e?[0-9]{1,15}$")]


@READS.at("/creatures")
def creatures(site: Site) -> object:
    """As `torpor ls`."""
    return creature_summaries(site.home, site.clock)


@READS.at("/needs")
def waiting(site: Site) -> object:
    """What waits for you: each has `creature`, `kind` and `text`."""
    return attention_items(site.home, creature_summaries(site.home, site.clock))


@READS.at("/digest")
def news(site: Site, since: str = "1d", creature: str | None = None) -> object:
    """As `torpor digest`."""
    name = creature and site.home.creature(creature).name
    return digest(site.home, site.clock, parse_since(since, site.clock.now()), name)


@READS.at("/cost")
def cost(site: Site, days: Days = 30, creature: str | None = None) -> object:
    """As `torpor cost`."""
    return spending(site.home, site.clock, days, creature and site.home.creature(creature).name)


@READS.at("/proposals")
def all_proposals(site: Site) -> object:
    """As `torpor proposals`."""
    return deciding.all_proposals(site.home, site.clock)


@READS.at(CREATURE)
def one_creature(records: Records) -> object:
    """As `torpor status`."""
    return status(records)


@READS.at(f"{CREATURE}/events")
def events(records: Records, after: EventId = None, limit: Limit = 100) -> object:
    """The events that follow `after`, or else the latest. Each as in `torpor logs`."""
    found = event_feed.stretch(records.journal, None if after is None else _number(after), limit)
    return [event.as_json() for event in found]


@READS.at(f"{CREATURE}/events/{{id}}")
def one_event(records: Records, id: str) -> object:
    """One event."""
    return event_feed.find_event(records, id).as_json()


@READS.at(f"{CREATURE}/timeline")
def episodes(records: Records, before: EventId = None, limit: Limit = 30) -> object:
    """Wakes, dreams and the like, newest first, each with its `first` and `last` event."""
    return timeline(records.journal, limit, None if before is None else _number(before))


@READS.at(f"{CREATURE}/dreams")
def dreams(records: Records, last: Limit = 20) -> object:
    """As `torpor dreams`, in one array."""
    return dream_log(records.creature, last)


@READS.at(f"{CREATURE}/memory")
def observations(records: Records) -> object:
    """As `torpor memory list`."""
    memory = records.memory.read()
    return [memory_lists.observation_json(memory, entry) for entry in memory.observations.values()]


@READS.at(f"{CREATURE}/memory/rules")
def rules(records: Records) -> object:
    """The rules."""
    return list(records.memory.read().rules.values())


@READS.at(f"{CREATURE}/memory/skills")
def skills(records: Records) -> object:
    """The skills."""
    return list(records.memory.read().skills.values())


@READS.at(f"{CREATURE}/memory/held")
def held(records: Records) -> object:
    """As `torpor memory held`."""
    return list(map(memory_lists.held_json, records.memory.read().held.values()))


@READS.at(f"{CREATURE}/memory/report")
def report(records: Records) -> object:
    """As `torpor memory report`."""
    store = records.memory
    return preview(store.read(), store.folder, records.settings, records.clock.now())


@READS.at(f"{CREATURE}/memory/log")
def log(records: Records, last: Limit = 50) -> object:
    """As `torpor memory log`."""
    return memory_log(records, last)


@READS.at(f"{CREATURE}/memory/tiers")
def tiers(records: Records, days: Days = 30) -> object:
    """For each day, the number of observations in each tier."""
    return trends.tiers_by_day(records, days)


@READS.at(f"{CREATURE}/memory/{{id}}")
def why(records: Records, id: str) -> object:
    """As `torpor memory why`."""
    return entry_history(records, id)


@READS.at(f"{CREATURE}/recall")
def recall(records: Records, q: str, limit: Limit = 10) -> object:
    """As `torpor recall`."""
    return records.recall(q, limit)


@READS.at(f"{CREATURE}/proposals")
def own_proposals(records: Records) -> object:
    """As `torpor proposals NAME`."""
    return proposals.proposals(records)


@READS.at(f"{CREATURE}/proposals/{{id}}")
def review(records: Records, id: str) -> object:
    """As `torpor review NAME ID`."""
    return deciding.review_of(records, proposals.find(records, id)).as_json()


@READS.at(f"{CREATURE}/evaluations")
def evaluated(records: Records, last: Limit = 20) -> object:
    """As `torpor evaluations`."""
    return evaluations(records.journal, last)


@READS.at(f"{CREATURE}/figures")
def figures(records: Records, last: Limit = 50) -> object:
    """The latest `wakes` as in `torpor metrics`, and the genome's `changes` among them."""
    return trends.latest_figures(records, last)


def _number(label: str) -> int:
    return int(label.removeprefix("e"))
