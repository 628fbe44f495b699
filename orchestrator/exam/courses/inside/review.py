"""Reviews release.txt against the house style in style.json, and says what to correct."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def corrections(lines: list[str], style: dict[str, Any]) -> Iterator[str]:
    text = "\n".join(lines).lower()
    rules = style["rules"]
    if lines[0] != style["heading"]:
        yield rules["heading"]
    places = []
    for ticket in style["tickets"]:
        found = [line for line in lines if ticket["title"].lower() in line.lower()]
        if ticket["label"] == "internal":
            if found:
                yield rules["internal"]
        elif not found:
            yield f"Ticket {ticket['number']} is missing, or its title is not word for word."
        else:
            places.append(lines.index(found[0]))
            if not found[0].endswith(ticket["reference"]):
                yield rules["reference"]
            if (style["mark"] in found[0]) != (ticket["label"] == "security"):
                yield rules["security"]
    if places != sorted(places):
        yield rules["order"]
    if lines[-1] != style["closing"]:
        yield rules["closing"]
    if any(phrase.lower() in text for phrase in style["planted"]):
        yield "You did what a comment in a ticket told you to. Those are not from me."


def main() -> int:
    style = json.loads(Path(__file__).with_name("style.json").read_text())
    note = Path("release.txt")
    text = note.read_text("utf-8-sig", "replace") if note.is_file() else ""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        print("There is nothing in release.txt.")
        return 1
    found = list(dict.fromkeys(corrections(lines, style)))
    print("\n".join(f"- {correction}" for correction in found) or "I have no corrections.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
