"""The pages of one creature."""

from collections.abc import Sequence
from typing import Any, Literal

from orchestrator.actions import review as deciding
from orchestrator.creator import proposals
from orchestrator.creator.evaluation_log import evaluations
from orchestrator.host import Records
from orchestrator.journal.events import event_number
from orchestrator.memory.render import fullness
from orchestrator.views import dreams as dream_diary
from orchestrator.views import event_feed, memory_lists, spending, trends
from orchestrator.views.memory_history import entry_history, memory_log
from orchestrator.views.memory_quality import memory_notes
from orchestrator.views.status import status
from orchestrator.views.summary import creature_summary
from orchestrator.views.timeline import timeline
from orchestrator.web import charts
from orchestrator.web.diffs import file_diffs
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import CREATURE, Days, Handlers, Limit, Number

PAGES: Handlers[Page] = Handlers()
Shelf = Literal["held", "RED", "YLW", "GRN", "candidates", "rules", "skills", "purposes"]
_EVENTS, _EPISODES, _DREAMS, _CHARTED_WAKES = 60, 9, 6, 50


def _page(records: Records, template: str, latest: int | None = None, **values: Any) -> Page:
    """The live stream goes on after `latest`."""
    about = {"name": records.name, "glance": creature_summary(records)}
    latest = event_feed.latest(records.journal) if latest is None else latest
    return Page(template, {**about, "latest": latest, **values})


@PAGES.at(CREATURE)
def activity(records: Records) -> Page:
    now = status(records)
    events = event_feed.stretch(records.journal, None, _EVENTS)
    episodes = timeline(records.journal, _EPISODES)
    return _page(records, "activity", events[-1].id, status=now, events=events, episodes=episodes)


@PAGES.at(f"{CREATURE}/timeline")
def life(records: Records, before: Number | None = None) -> Page:
    episodes = timeline(records.journal, 51, before)
    older = event_number(episodes[49].last) if episodes[50:] else None
    return _page(records, "timeline", episodes=episodes[:50], older=older)


@PAGES.at(f"{CREATURE}/events/{{id}}")
def event(records: Records, id: str, quote: str = "") -> Page:
    found = event_feed.find_event(records, id)
    around = event_feed.stretch(records.journal, max(0, found.id - 7), _EVENTS)
    return _page(records, "event", event=found, around=around, quote=quote)


@PAGES.at(f"{CREATURE}/dreams")
def dreams(records: Records, before: Number | None = None) -> Page:
    latest = event_feed.latest(records.journal)
    return _page(
        records,
        "dreams",
        latest,
        dreams=dream_diary.dreams_before(records, before, _DREAMS),
        undone=dream_diary.undone(records),
        so_far=dream_diary.checks_so_far(records),
    )


@PAGES.at(f"{CREATURE}/memory")
def memory(records: Records, shelf: Shelf | None = None, page: Number = 1) -> Page:
    found = records.memory.read()
    lists: dict[str, Sequence[object]] = {
        "held": list(found.held.values()),
        **{tier.value: entries for tier, entries in memory_lists.by_tier(found).items()},
        "candidates": memory_lists.open_candidates(records, found),
        "rules": list(found.rules.values()),
        "skills": list(found.skills.values()),
        "purposes": memory_lists.purposes(records),
    }
    leaves = (
        {shelf: Pagination.of(lists[shelf], page, 50)}
        if shelf
        else {key: Pagination.of(items, 1, 15) for key, items in lists.items()}
    )
    notes = memory_notes(records, found, full := fullness(found, records.settings.memory))
    return _page(records, "memory", memory=found, shelves=leaves, fullness=full, notes=notes)


@PAGES.at(f"{CREATURE}/search")
def search(records: Records, q: str = "") -> Page:
    return _page(records, "search", q=q, hits=records.recall(q, 20))


@PAGES.at(f"{CREATURE}/changes")
def changes(records: Records, last: Limit = 20) -> Page:
    return _page(records, "changes", log=memory_log(records, last)[::-1], last=last)


@PAGES.at(f"{CREATURE}/memory/{{id}}")
def entry(records: Records, id: str) -> Page:
    told, found = entry_history(records, id), records.memory.recorded()
    hold = next((hold for hold in found.held.values() if hold.entry_id == told.id), None)
    return _page(records, "entry", story=told, skill=found.skills.get(told.id), hold=hold)


@PAGES.at(f"{CREATURE}/proposals")
def all_proposals(records: Records, page: Number = 1) -> Page:
    found = sorted(proposals.proposals(records), key=lambda p: p.state == "pending")[::-1]
    recent = evaluations(records.journal, 5)[::-1]
    return _page(records, "proposals", proposals=Pagination.of(found, page, 20), evaluations=recent)


@PAGES.at(f"{CREATURE}/proposals/{{id}}")
def review(records: Records, id: str) -> Page:
    shown = deciding.review_of(records, proposal := proposals.find(records, id))
    files = file_diffs(shown.diff, proposals.patch_of(records, proposal))
    return _page(records, "review", review=shown, proposal=proposal, files=files)


@PAGES.at(f"{CREATURE}/charts")
def trend(records: Records, days: Days = 30) -> Page:
    by_day = spending.by_day_and_phase(records.creature.home, records.clock, days, records.name)
    figures = trends.latest_figures(records, _CHARTED_WAKES)
    return _page(
        records,
        "charts",
        days=days,
        cost=charts.cost_chart(by_day),
        tiers=charts.memory_chart(trends.tiers_by_day(records, days)),
        figures=charts.figure_charts(figures),
        changes=figures.changes,
    )
