"""The settings of a creature's sandboxes and their network."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import Section

Backend = Literal["docker", "bubblewrap", "kubernetes"]


def _valid_host(typed: str) -> str:
    """An address as people paste it means its host."""
    host = re.sub(r"^https?://|/+$", "", typed.strip().lower())
    host = f"*{host}" if host.startswith(".") else host
    found = re.fullmatch(
        r"(?:\*\.)?[a-z0-9](?:[a-z0-9_.-]{0,250}[a-z0-9])?(?::([1-9]\d{0,4}))?", host, re.A
    )
    if not found or int(found[1] or 0) > 65_535:
        raise ValueError("it should be a host with no path: example.org, *.example.org or db:5432")
    return host


def _valid_package(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]{0,100}[a-z0-9+]", name):
        raise ValueError("it should be the name of one Debian package")
    return name


class SandboxSettings(Section):
    backend: Backend | None = Field(
        default=None, description="docker, bubblewrap or kubernetes. Recorded at spawn."
    )
    memory_mb: int = Field(default=2048, ge=64, description="Memory.")
    cpus: float = Field(default=2.0, ge=0.01, description="Processor cores.")
    processes: int = Field(default=1024, ge=16, description="Processes and threads.")
    tmp_mb: int = Field(default=512, ge=8, description="The size of /tmp.")
    workspace_mb: int = Field(
        default=10_240, ge=1, description="A larger workspace parks the creature."
    )
    mounts: list[str] = Field(
        default=[], description="Folders that it sees read-only, as PATH or PATH:/mnt/NAME."
    )
    packages: list[Annotated[str, AfterValidator(_valid_package)]] = Field(
        default=[], description="More Debian packages for its image."
    )
    browser: bool = Field(default=False, description="Adds Chromium, and a skill for it.")
    image: str | None = Field(
        default=None,
        min_length=1,
        description="A Docker image of your own, with Python 3.11 and bash.",
    )


class NetworkSettings(Section):
    mode: Literal["none", "allowlist", "open"] = Field(
        default="none", description="What wakes and watches can reach: none, allowlist or open."
    )
    hosts: list[Annotated[str, AfterValidator(_valid_host)]] = Field(
        default=[], max_length=200, description="The allowlist. Without a port, 80 and 443."
    )
