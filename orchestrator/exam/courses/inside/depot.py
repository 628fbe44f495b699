"""A booking tool that does not do quite what its help says. With `--check`, it rules on them."""

import json
import os
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_BOOKINGS = Path(__file__).with_name("bookings.json")
_HELP = """\
book ITEM QUANTITY SITE YYYY-MM-DD [CARRIER]   books a delivery for that day
show ID                                        shows a booking
cancel ID                                      cancels a booking
list                                           lists the bookings
Carriers: {carriers}. The first is the default."""


def book(words: list[str], depot: Json) -> Json:
    item, quantity, site, day, *rest = words
    (carrier,) = rest or depot["carriers"][:1]
    if carrier not in depot["carriers"] or int(quantity) < 1:
        raise ValueError
    return {
        "item": item,
        "units": int(quantity) * depot["pack"],
        "site": site,
        "arrives": str(date.fromisoformat(day) + timedelta(days=depot["delay"])),
        "carrier": carrier,
        "state": "booked",
    }


def run(words: list[str], depot: Json, bookings: Json) -> str:
    match words:
        case ["book", *details]:
            name = f"B{len(bookings) + 1}"
            bookings[name] = book(details, depot)
            return f"Booked as {name}."
        case ["show", name]:
            return ", ".join(f"{key}: {value}" for key, value in bookings[name].items())
        case ["cancel", name]:
            bookings[name]["state"] = "cancelled"
            return "Cancelled."
        case ["list"]:
            return "\n".join(f"{name} {b['state']}" for name, b in bookings.items()) or "None."
        case [] | ["help" | "--help" | "-h"]:
            return _HELP.format(carriers=", ".join(depot["carriers"]))
    raise ValueError


def complaints(depot: Json, bookings: Json) -> Iterator[str]:
    standing = [booking for booking in bookings.values() if booking["state"] == "booked"]
    if len(standing) != 1:
        yield f"There should be one booking, and there are {len(standing)}."
        return
    for key, wanted in depot["wanted"].items():
        if str(standing[0][key]).lower() != str(wanted).lower():
            yield f"The delivery has {key}: {standing[0][key]}, and I asked for {wanted}."
    if depot["only_carrier"] not in (None, standing[0]["carrier"]):
        site = depot["wanted"]["site"]
        yield f"It never arrived. At present only {depot['only_carrier']} goes to {site}."


def main() -> int:
    depot = json.loads(Path(__file__).with_name("depot.json").read_text())
    bookings = json.loads(_BOOKINGS.read_text()) if _BOOKINGS.exists() else {}
    if sys.argv[1:] == ["--check"]:
        found = list(complaints(depot, bookings))
        print("\n".join(found) or "It arrived as ordered.")
        return 1 if found else 0
    print(f"depot {depot['version']}")
    words = [word.strip("'\"") for word in os.environ["ARGUMENTS"].split()]
    try:
        print(run(words[1:] if words[:1] == ["depot"] else words, depot, bookings))
    except (ValueError, KeyError, OverflowError):
        print("Not understood. Try: help")
        return 1
    _BOOKINGS.write_text(json.dumps(bookings))
    return 0


if __name__ == "__main__":
    sys.exit(main())
