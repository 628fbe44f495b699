"""Squid's configuration for one allowlist."""

import ipaddress
from collections.abc import Sequence

PORT = 3128
_LOCAL = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 ::1 fe80::/10"
_PRIVATE = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 fc00::/7"
_FIXED = f"""
http_port 127.0.0.1:{PORT}
visible_hostname torpor-proxy
pid_filename none
cache deny all
cache_mem 0 MB
cache_log /dev/null
netdb_filename none
pinger_enable off
max_filedescriptors 1024
forwarded_for delete
via off
error_directory /tmp/pages
logformat outcome %Ss %>rd %>rP
access_log stdio:/dev/stdout outcome
acl local dst {_LOCAL}
acl private dst {_PRIVATE}
acl web proto HTTP
acl tunnel method CONNECT
http_access deny !web !tunnel
http_access deny manager
"""


def configuration(hosts: Sequence[str]) -> str:
    """A name is looked up only once it has matched, so refused ones leak nothing through DNS."""
    lines = [_FIXED]
    for number, entry in enumerate(hosts):
        host, _, port = entry.partition(":")
        lines += [
            f"acl host{number} dstdomain -n {host.removeprefix('*')}",
            f"acl port{number} port {port or '80 443'}",
            f"http_access allow host{number} port{number} {_barred_addresses(host)}",
        ]
    return "\n".join([*lines, "http_access deny all", ""])


def _barred_addresses(host: str) -> str:
    # Whoever owns a subdomain can point it inward. A name in full is the operator's own choice.
    if host.startswith("*"):
        return "!local !private"
    return "" if _is_address(host) else "!local"


def covers(entry: str, refused: str) -> bool:
    """Says whether an entry of an allowlist names a host as the proxy reports it."""
    pattern, _, allowed_port = entry.partition(":")
    host, _, port = refused.partition(":")
    is_named = f".{host}".endswith(pattern[1:]) if pattern.startswith("*") else host == pattern
    if not is_named:
        return False
    if port:
        return allowed_port == port
    return allowed_port in ("", "80", "443")


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False
