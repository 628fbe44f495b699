"""The journal, as the operator reads it."""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.cli.show.dreams import show_dream, show_dreaming
from orchestrator.cli.show.proposals import show_gate, show_trial
from orchestrator.cli.terminal import Piece, emit, hang, moment, say
from orchestrator.creator.proposals import Check, Trial
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.paths import CreaturePaths
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import DreamEnded, Proposed, TrialEnded
from orchestrator.text import clip, count
from orchestrator.views.event_text import EventText, describe_event

_STYLES = {  # Of the lead, and of the text.
    "plain": ("bold", ""),
    "thought": ("", "italic"),
    "operator": ("bold magenta", ""),
    "news": ("bold cyan", ""),
    "warning": ("bold yellow", "yellow"),
    "failure": ("bold red", ""),
}


@dataclass
class Feed:
    creature: CreaturePaths
    as_json: bool
    full: bool = False
    terse: bool = False
    """For the demo: the story without the details."""
    live: bool = True
    """Shows dreams as `torpor dreams -f` does, and not event by event."""

    def show(self, event: Event) -> None:
        if self.as_json:
            emit(event.as_json())
        elif event.phase != Phase.DREAM or not self.live:
            self._show(event)
        elif event.kind == Kind.DREAM_ENDED:
            for dream in dream_log(self.creature, after=event.payload(DreamEnded)["sequence"] - 1)[
                :1
            ]:
                show_dream(dream, self.terse)
        elif not self.terse:
            show_dreaming(event)

    def _show(self, event: Event) -> None:
        if (told := describe_event(event, full=self.full)) is None:
            return
        if told.tone == "heading":
            is_a_wake = event.phase == Phase.WAKE
            say()
            detail = "" if self.terse and is_a_wake else told.text
            hang(
                [(told.lead, "bold green" if is_a_wake else "bold blue"), "  "],
                (f"{moment(event.at)}  {detail}", "dim"),
            )
            return
        hang([(f"{event.label:>6}  ", "dim")], *self._pieces(event, told))
        if event.kind == Kind.PROPOSED:
            show_gate([Check(**check) for check in event.payload(Proposed)["gate"]], indent=8)
        elif event.kind == Kind.TRIAL:
            show_trial(Trial.model_validate(event.payload(TrialEnded)["trial"]))

    def _pieces(self, event: Event, told: EventText) -> Iterator[Piece]:
        lead_style, text_style = _STYLES[told.tone]
        if told.lead:
            gap = " " * bool(told.text or told.command) * (not told.lead.endswith("\n"))
            yield told.lead + gap if told.text else told.lead.rstrip() + gap, lead_style
        is_whole = told.tone == "operator" or (told.lead and event.kind != Kind.HEARD)
        yield told.text if is_whole else self._short(told.text), text_style
        yield self._short(told.command), "cyan"
        if told.output and not (self.terse and told.command.startswith("read_journal")):
            yield f"\n{self._short(told.output)}", "red" if told.tone == "failure" else "dim"

    def _short(self, text: str) -> str:
        if self.full:
            return text
        lines, ends = text.split("\n"), 2 if self.terse else 5
        if len(lines) > 2 * ends + 1:
            lines[ends:-ends] = [f"[… {count(len(lines) - 2 * ends, 'line')} …]"]
        return clip("\n".join(lines), 1500)
