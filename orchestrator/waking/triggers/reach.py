"""Which addresses a trigger may watch: those that the creature may reach, and never Torpor's."""

import re
from urllib.parse import urlsplit

from orchestrator.errors import Refused
from orchestrator.home.addresses import is_loopback, own_ports
from orchestrator.host import Records
from orchestrator.sandbox.squid import covers
from orchestrator.waking import http_tool

_USUAL_PORTS = {"http": 80, "https": 443}


def require_reachable(records: Records, url: str) -> None:
    host, port = _host_and_port(url)
    settings = records.settings
    torpor_ports = {*own_ports(records.creature.home), settings.orchestrator.webhook_port}
    if is_loopback(host) and port in torpor_ports:
        raise Refused("That address is Torpor's own, which no trigger may watch.")
    if http_tool.is_bound(records, url):
        return
    bind = f"torpor secret set {records.name} NAME --url BASE"
    if is_loopback(host):
        raise Refused(f"No sandbox reaches {host}. The operator can bind it as a service: {bind}")
    network = settings.network
    place = host if port in _USUAL_PORTS.values() else f"{host}:{port}"
    is_listed = network.mode == "allowlist" and any(covers(e, place) for e in network.hosts)
    if not (is_listed or network.mode == "open"):
        raise Refused(
            f"{records.name} may not reach {place}. The operator can run `torpor allow "
            f"{records.name} {place}`, or bind it as a service: {bind}"
        )


def _host_and_port(url: str) -> tuple[str, int]:
    refusal = Refused("A URL begins with http:// or https://, and has no spaces or user name.")
    try:
        parts = urlsplit(url)
        port = parts.port or _USUAL_PORTS[parts.scheme]
    except (ValueError, KeyError):
        raise refusal from None
    is_plain = re.fullmatch(r"https?://[!-~]+", url) and "@" not in parts.netloc
    if not (is_plain and parts.hostname):
        raise refusal
    return parts.hostname, port
