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
    """Asks whether to grant these items, unless the operator has answered beforehand."""
    if answer is not None:
        return answer
    say(("It asks for:", "bold"), stderr=True)
    for item in terms:
        say(f"  {_asked(item)}", (f"  (otherwise {_value(item.here)})", "dim"), stderr=True)
    said = ask("Grant all of that? It is imported either way. [y/N]")
    return (said or "").lower() in ("y", "yes")


def _asked(item: ConsentItem) -> str:
    return f"{fold(item.key)} = {_value(item.asked)}"


def _value(value: object) -> str:
    """Writes a value whole and on one line, so that nothing is granted unseen."""
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)


def show_import(report: ImportReport) -> None:
    verb = "Would import " if report.dry_run else "Imported "
    say(verb, (report.name, "bold"), f" from {report.source}.")
    if report.purpose:
        _row("purpose", brief(report.purpose, 300))
    taken = [_amount(number, key) for key, number in report.taken.items() if number]
    _row("taken", ", ".join(taken) or "no more")
    if report.settings:
        settings = [f"{key} = {_value(value)}" for key, value in report.settings.items()]
        _row("settings", "\n".join(settings))
    for item in report.terms:
        if item.granted:
            label = "granted"
            instead = ""
        else:
            label = "asks for" if report.dry_run else "withheld"
            instead = f"  (it has {_value(item.here)}) {item.trouble}"
        hang([(f"  {label:<10}", "yellow")], _asked(item), (instead, "dim"))
    _show_left_out(report.left_out)
    for note in report.notes:
        hang([("Note: ", "yellow")], note)
    if report.dry_run:
        say("Nothing was changed.")
        return
    if any(not (item.granted or item.trouble) for item in report.terms):
        say(f"To grant a setting later: torpor config set {report.name} KEY VALUE")
    say(f"It is paused. Next: torpor status {report.name}, then torpor resume {report.name}")


def _amount(number: int, key: str) -> str:
    noun = _NOUNS.get(key, key[:-1]) if number == 1 else _PLURALS.get(key, key)
    return f"{number:,} {noun}".replace("_", " ")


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
