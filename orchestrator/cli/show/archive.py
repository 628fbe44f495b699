"""Exports and imports, as the operator reads them."""

import json
from collections.abc import Sequence

from orchestrator.archive.consent import ConsentItem
from orchestrator.archive.container import LeftOut
from orchestrator.archive.export import Exported
from orchestrator.archive.staging import ImportReport
from orchestrator.cli.terminal import ask, hang, say
from orchestrator.text import brief, count, fold

_NOUNS = {"days": "day of notes", "diaries": "diary"}
_PLURALS = {"days": "days of notes"}


def show_export(done: Exported) -> None:
    held = f"{count(done.events, 'event')}, {count(done.workspace_files, 'workspace file')}"
    size = f"{done.bytes / 1e6:,.1f} MB" if done.bytes > 1e5 else f"{done.bytes / 1e3:.0f} KB"
    say("Exported ", (done.name, "bold"), f" to {done.file} ({size}: {held}).")
    if done.secrets:
        say(f"Its secrets stay here: {', '.join(done.secrets)}.")
    if done.redactions:
        say(f"A secret or a token is blanked out in {count(done.redactions, 'text')}.")
    _show_left_out(done.left_out)


def ask_for(terms: Sequence[ConsentItem], answer: bool | None) -> bool:
    """With an answer given beforehand, only the report shows the terms."""
    if answer is not None:
        return answer
    say(("It asks for:", "bold"), stderr=True)
    for term in terms:
        say(f"  {_asked(term)}", (f"  (otherwise {_value(term.here)})", "dim"), stderr=True)
    said = ask("Grant all of that? It is imported either way. [y/N]")
    return (said or "").lower() in ("y", "yes")


def _asked(term: ConsentItem) -> str:
    return f"{fold(term.key)} = {_value(term.asked)}"


def _value(value: object) -> str:
    """Whole and on one line, so that nothing is granted unseen."""
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)


def show_import(report: ImportReport) -> None:
    verb = "Would import " if report.dry_run else "Imported "
    say(verb, (report.name, "bold"), f" from {report.source}.")
    if report.purpose:
        _row("purpose", brief(report.purpose, 300))
    _row("taken", ", ".join(_amount(n, key) for key, n in report.taken.items() if n) or "no more")
    if report.settings:
        _row("settings", "\n".join(f"{k} = {_value(v)}" for k, v in report.settings.items()))
    for term in report.terms:
        label = "granted" if term.granted else "asks for" if report.dry_run else "withheld"
        instead = f"  (it has {_value(term.here)}) {term.trouble}" * (not term.granted)
        hang([(f"  {label:<10}", "yellow")], _asked(term), (instead, "dim"))
    _show_left_out(report.left_out)
    for note in report.notes:
        hang([("Note: ", "yellow")], note)
    if report.dry_run:
        return say("Nothing was changed.")
    if any(not (term.granted or term.trouble) for term in report.terms):
        say(f"To grant a setting later: torpor config set {report.name} KEY VALUE")
    return say(f"It is paused. Next: torpor status {report.name}, then torpor resume {report.name}")


def _amount(number: int, key: str) -> str:
    one, many = _NOUNS.get(key, key[:-1]), _PLURALS.get(key, key)
    return f"{number:,} {one if number == 1 else many}".replace("_", " ")


def _row(label: str, text: str) -> None:
    hang([(f"  {label:<10}", "dim")], text)


def _show_left_out(left_out: Sequence[LeftOut]) -> None:
    places: dict[str, list[str]] = {}
    for one in left_out:
        places.setdefault(one.why, []).append(fold(one.where))
    if places:
        say(("Left out", "bold"))
    for why, where in places.items():
        hang(["  "], why)
        hang(["    "], ("\n".join(where), "cyan"))
