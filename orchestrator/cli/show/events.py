"""The journal, as the operator reads it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from orchestrator.cli.show.dreams import show_dream, show_dreaming
from orchestrator.cli.show.proposals import show_gate, show_trial
from orchestrator.cli.terminal import Piece, emit, hang, moment, say
from orchestrator.creator.proposals import Check, Trial
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import CreaturePaths
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import DreamEnded, Proposed, TrialEnded
from orchestrator.journal.stand_ins import is_stand_in
from orchestrator.text import clip, count
from orchestrator.views.activity import CallTracker
from orchestrator.views.event_text import EventText, describe_event

_MOMENT = 0.3
_STYLES = {  # Each tone has a style for the lead, and one for the text.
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
    """The demo sets this, to tell the story without the details."""
    live: bool = True
    """This shows dreams as `torpor dreams -f` does, and not event by event."""

    _calls: CallTracker = field(default_factory=CallTracker, init=False)
    _announcement: threading.Timer | None = field(default=None, init=False)

    def show(self, event: Event) -> None:
        has_changed = not (self.as_json or self.terse) and self._calls.see(event)
        if has_changed and self._announcement:
            self._announcement.cancel()
        self._write(event)
        if has_changed:
            self._announce_soon(event)

    def _announce_soon(self, since: Event) -> None:
        """Shows a command as it starts, unless its result follows at once and shows it anyway."""
        self._announcement = None
        running = self._calls.running
        if running:
            self._announcement = threading.Timer(_MOMENT, self._announce, (running, since))
            self._announcement.daemon = True
            self._announcement.start()

    def _announce(self, running: str, since: Event) -> None:
        if is_locked(self.creature.lock("life")):
            began = f"  (running since {since.at.astimezone():%H:%M:%S})"
            hang([(f"{'…':>6}  ", "dim")], (running, "cyan"), (began, "dim"))

    def finish(self) -> None:
        """Waits until a command that is still running has been shown."""
        if self._announcement:
            self._announcement.join()

    def _write(self, event: Event) -> None:
        if self.as_json:
            emit(event.as_json())
        elif event.phase == Phase.READER and self.live:
            if event.kind == Kind.READING:  # Its conversation would only say the same again.
                self._show(event)
        elif event.phase not in (Phase.DREAM, Phase.REFEREE) or not self.live:
            self._show(event)
        elif event.kind == Kind.DREAM_ENDED:
            sequence = event.payload(DreamEnded)["sequence"]
            dreams = dream_log(self.creature, after=sequence - 1)
            if dreams:
                show_dream(dreams[0], self.terse)
        elif not self.terse:
            show_dreaming(event)

    def _show(self, event: Event) -> None:
        words = describe_event(event, full=self.full)
        if words is None or is_stand_in(event):  # One notice reports all that were lost.
            return
        if words.tone == "heading":
            is_a_wake = event.phase == Phase.WAKE
            say()
            detail = "" if self.terse and is_a_wake else words.text
            hang(
                [(words.lead, "bold green" if is_a_wake else "bold blue"), "  "],
                (f"{moment(event.at)}  {detail}", "dim"),
            )
            return
        hang([(f"{event.label:>6}  ", "dim")], *self._pieces(event, words))
        if event.kind == Kind.PROPOSED:
            show_gate([Check(**check) for check in event.payload(Proposed)["gate"]], indent=8)
        elif event.kind == Kind.TRIAL:
            show_trial(Trial.model_validate(event.payload(TrialEnded)["trial"]))

    def _pieces(self, event: Event, words: EventText) -> Iterator[Piece]:
        lead_style, text_style = _STYLES[words.tone]
        if words.lead:
            lead = words.lead if words.text else words.lead.rstrip()
            if (words.text or words.command) and not words.lead.endswith("\n"):
                lead += " "
            yield lead, lead_style
        is_whole = words.tone == "operator" or (words.lead and event.kind != Kind.HEARD)
        yield words.text if is_whole else self._shortened(words.text), text_style
        yield self._shortened(words.command), "cyan"
        if words.output and not (self.terse and event.tool == "read_journal"):
            yield f"\n{self._shortened(words.output)}", "red" if words.tone == "failure" else "dim"

    def _shortened(self, text: str) -> str:
        if self.full:
            return text
        lines = text.split("\n")
        ends = 2 if self.terse else 5
        if len(lines) > 2 * ends + 1:
            lines[ends:-ends] = [f"[… {count(len(lines) - 2 * ends, 'line')} …]"]
        return clip("\n".join(lines), 1500)
