"""A time zone's rules as a file, for a sandbox whose system has no time zone database."""

import zoneinfo
from importlib.util import find_spec
from pathlib import Path
from zoneinfo import ZoneInfo

from orchestrator.home.disk import write_folder
from orchestrator.text import short_hash

DATABASE = Path("/usr/share/zoneinfo")
"""Where programs look for the zone that TZ names."""
LOCAL_RULES = Path("/etc/localtime")
"""What programs read when TZ is not set."""


def zone_name(zone: ZoneInfo) -> str:
    return zone.key or "local"


def rules_file(cache: Path, zone: ZoneInfo) -> Path:
    """Gives a copy of the zone's rules that every engine can reach."""
    content = rules(zone_name(zone))
    return write_folder(cache / f"zone-{short_hash(content)}", {"rules": content}) / "rules"


def rules(name: str) -> bytes:
    """Looks where `zoneinfo` does. A zone that is in none of those places is the machine's own."""
    databases = list(map(Path, zoneinfo.TZPATH))
    if package := find_spec("tzdata"):
        databases += [Path(top, "zoneinfo") for top in package.submodule_search_locations or ()]
    for file in (*(database / name for database in databases), LOCAL_RULES):
        if file.is_file():
            return file.read_bytes()
    return b""  # Programs take an empty file for UTC, which is such a machine's zone.
