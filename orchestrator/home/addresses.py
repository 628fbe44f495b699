"""Addresses on this machine: those that no sandbox reaches, and those that are Torpor's own."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home

USUAL_PORT = 8677
"""The dashboard's."""


def dashboard_port_file(home: Home) -> Path:
    return home.root / ".locks" / "dashboard-port"


def own_ports(home: Home) -> set[int]:
    """Gives the dashboard's usual port, and the one on which the orchestrator last served it."""
    with suppress(OSError, ValueError):
        return {USUAL_PORT, int(dashboard_port_file(home).read_text())}
    return {USUAL_PORT}


def is_loopback(host: str) -> bool:
    """Says whether a host's name means "here", which in a sandbox is the sandbox."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def loopback_entries(allowlist: Iterable[str]) -> list[str]:
    return [entry for entry in allowlist if is_loopback(entry.partition(":")[0])]


def why_unreachable(entry: str) -> str:
    return (
        f"No sandbox can reach {entry}, because there that address is the sandbox's own. To let a "
        f"creature call it: torpor secret set NAME KEY --url http://{entry}"
    )


def refuse_loopback(allowlist: Iterable[str]) -> None:
    for entry in loopback_entries(allowlist):
        raise TorporError(why_unreachable(entry))
