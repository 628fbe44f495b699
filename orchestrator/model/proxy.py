"""Chooses the proxy for one address, from the variables that curl also reads."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from orchestrator.model.faults import NotSetUp

_SCHEMES = ("http", "https", "socks5", "socks5h")


@dataclass(frozen=True)
class Proxy:
    url: str
    variable: str


def proxy_for(address: str) -> Proxy | None:
    """Gives None for a direct connection, which loopback always gets.

    The HTTP library would read every proxy variable, and fail on one that is not even used.
    """
    target = urlsplit(address)
    proxies = getproxies()
    kind = target.scheme if target.scheme in proxies else "all"
    if kind not in proxies or proxy_bypass(target.netloc):
        return None
    if _is_exempt(target.hostname or "", proxies.get("no", "")):
        return None
    variable = f"{kind}_proxy"
    if variable not in os.environ:
        variable = variable.upper()
    return Proxy(_usable_url(proxies[kind], variable), variable)


def proxy_url(address: str) -> str | None:
    """Gives the same choice as an HTTP transport takes it."""
    proxy = proxy_for(address)
    return proxy.url if proxy else None


def _is_exempt(host: str, no_proxy: str) -> bool:
    """Says whether a host is loopback, or is in one of the address ranges of NO_PROXY."""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    if ip.is_loopback or ip.is_unspecified:
        return True
    for entry in no_proxy.split(","):
        try:
            if ip in ipaddress.ip_network(entry.strip(), strict=False):
                return True
        except ValueError:
            continue
    return False


def _usable_url(written: str, variable: str) -> str:
    url = written.strip()
    if "://" not in url:
        url = f"http://{url}"
    url = re.sub(r"^socks://", "socks5://", url)  # GNOME writes it so.
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise NotSetUp(
            f"{variable} is no proxy that Torpor can use. Write it as http://HOST:PORT or "
            "socks5://HOST:PORT, or unset it."
        )
    return url
