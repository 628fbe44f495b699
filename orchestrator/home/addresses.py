"""The addresses on this machine at which Torpor itself may be listening."""

import ipaddress
from contextlib import suppress
from pathlib import Path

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
