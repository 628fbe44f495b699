"""The journal, as the operator reads it."""

from dataclasses import dataclass

from orchestrator.cli.show_dreams import show_dream, show_dreaming
from orchestrator.cli.show_proposals import show_gate, show_trial
from orchestrator.cli.terminal import Piece, emit, hang, moment, say
from orchestrator.creator.proposals import Check, Trial
from orchestrator.dreaming.record import dream_log
from orchestrator.home.events import Event, Kind, Phase
from orchestrator.home.paths import Creature
from orchestrator.text import brief, clip, count, dollars, span


@dataclass
class Feed:
    creature: Creature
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
            for dream in dream_log(self.creature, after=event.data["sequence"] - 1)[:1]:
                show_dream(dream, self.terse)
        elif not self.terse:
            show_dreaming(event)

    def _show(self, event: Event) -> None:
        facts = event.data
        match event.kind:
            case Kind.BORN:
                _row(event, ("Born. ", "bold"), event.text)
            case Kind.MESSAGE | Kind.EDIT:
                what = "You: " if event.kind == Kind.MESSAGE else "You edited memory: "
                _row(event, (what, "bold magenta"), event.text)
            case Kind.WAKE_STARTED:
                _heading(f"Wake {event.wake}", event, "" if self.terse else event.text)
            case Kind.DREAM_STARTED:
                _heading("Dreaming", event)
            case Kind.EVALUATION_STARTED:
                _heading("Deep sleep: the Creator", event, event.text)
            case Kind.REPLY if event.text:
                _row(event, (self._short(event.text), "italic"))
            case Kind.ACTION:
                self._action(event)
            case Kind.NOTICE:
                _row(event, (self._short(event.text), "yellow"))
            case Kind.RETRY:
                _row(event, (f"The model call failed: {event.text}", "yellow"))
            case Kind.CONTINUED:
                _row(event, ("The conversation grew long, and goes on from a digest.", "dim"))
            case Kind.WAKE_ENDED:
                _wake_ended(event)
            case Kind.PROPOSED:
                _row(event, (f"Proposal {facts['id']}: ", "bold"), event.text)
                show_gate([Check(**check) for check in facts["gate"]], indent=8)
            case Kind.TRIAL:
                _row(event, (f"Trial of {facts['id']}", "bold"))
                show_trial(Trial(**facts["trial"]))
            case Kind.GENOME:
                _row(
                    event,
                    ("The genome changed. ", "bold"),
                    event.text,
                    (f"\n{facts['why']}" * bool(facts["why"]), "yellow"),
                )
            case Kind.EDIT_REFUSED:
                _row(event, ("Your edit of the genome failed the gate. ", "bold red"), event.text)
            case Kind.HEARD if event.phase == Phase.ELSEWHERE:
                what = f"In {facts['sender']}, {moment(event.at)}, {facts.get('what')}: "
                _row(event, (what, "dim"), self._short(event.text))
            case Kind.IMPORTED:
                _row(event, (f"Imported from {event.text}.", "bold"))
            case Kind.HEARD:
                what = f"Mail from {facts['sender']}: " if "sender" in facts else "Its watch saw:\n"
                _row(event, (what, "bold cyan"), self._short(event.text))
            case Kind.HOSTS_REFUSED:
                _row(event, (f"The proxy refused: {', '.join(facts['hosts'])}", "yellow"))
            case Kind.FORKED:
                _row(event, (f"Forked from {event.text}.", "bold"))
            case Kind.ROUSED | Kind.PAUSED | Kind.RESUMED | Kind.PARKED:
                _row(event, (f"{event.kind.capitalize()}. ", "bold yellow"), event.text)
            case Kind.DECIDED:
                _row(event, (f"Proposal {facts['id']} is {facts['state']}. ", "bold"), event.text)
            case Kind.RECHECK:
                how = "passes again" if facts["passed"] else "failed"
                _row(
                    event,
                    (f"The check of {facts['entry']} {how}. ", "bold yellow"),
                    (f"$ {facts['command']}", "cyan"),
                    (f"\n{self._short(event.text)}", "dim"),
                )
            case Kind.NIGHT_ENDED:
                _row(event, ("Night pass. ", "bold blue"), event.text)
            case Kind.REFLECTION_STARTED:
                _heading("Reflection", event)
            case Kind.DREAM_ENDED | Kind.EVALUATION_ENDED | Kind.REFLECTION_ENDED:
                outcome = f"{facts['outcome'].capitalize()} ({dollars(facts['cost_usd'])}). "
                _row(event, (outcome, "bold"), event.text)

    def _action(self, event: Event) -> None:
        closing = event.tool == "sleep" or event.tool.startswith("finish_")
        if closing and not event.data["error"]:
            return
        request = event.request
        if event.tool != "bash" and not self.full:
            given = event.data["input"]
            request = brief(f"{event.tool} {given['text']}" if "text" in given else request, 200)
        reading = self.terse and event.tool == "read_journal"
        output = "" if reading else f"\n{self._short(event.text)}"
        _row(
            event, (self._short(request), "cyan"), (output, "red" if event.data["error"] else "dim")
        )

    def _short(self, text: str) -> str:
        if self.full:
            return text
        lines, ends = text.split("\n"), 2 if self.terse else 5
        if len(lines) > 2 * ends + 1:
            lines[ends:-ends] = [f"[… {count(len(lines) - 2 * ends, 'line')} …]"]
        return clip("\n".join(lines), 1500)


def _row(event: Event, *pieces: Piece) -> None:
    hang([(f"{event.label:>6}  ", "dim")], *pieces)


def _heading(title: str, event: Event, detail: str = "") -> None:
    say()
    hang([(title, "bold green" if event.phase == Phase.WAKE else "bold blue"), "  "],
         (f"{moment(event.at)}  {detail}", "dim"))  # fmt: skip


def _wake_ended(event: Event) -> None:
    facts = event.data
    totals = f"({count(facts['actions'], 'action')}, {dollars(facts['cost_usd'])})"
    pieces: list[Piece] = [(f"Sleeps for {span(facts['seconds'])} ", "bold"), (totals, "dim")]
    if event.text:
        pieces.append((f"\n{event.text}", "yellow"))
    if facts["summary"]:
        pieces.append((f'\n"{facts["summary"]}"', "italic"))
    _row(event, *pieces)
