"""Makes a Docker image: from the Dockerfile, or with mmdebstrap where that fails."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from docker import APIClient
from docker.auth import AuthConfig
from docker.errors import DockerException
from requests import RequestException

from orchestrator.bundled import IMAGES
from orchestrator.errors import TorporError
from orchestrator.sandbox import packages
from orchestrator.sandbox.protocol import Progress, SandboxUnavailable
from orchestrator.text import brief

SUITE = "bookworm"
BASE = f"debian:{SUITE}-slim"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


class _NoCredentials(AuthConfig):
    """Keeps the client from asking the operator's credential helpers, which may be long gone."""

    @property
    def is_empty(self) -> bool:
        return False  # Or the client would load the operator's configuration in its place.


def image_tag(extra: tuple[str, ...] = ()) -> str:
    inputs = b"\0".join((IMAGES / name).read_bytes() for name in ("Dockerfile", "packages.txt"))
    inputs += " ".join(extra).encode()
    return f"torpor:{hashlib.sha256(inputs).hexdigest()[:12]}"


def has_image(client: APIClient, tag: str) -> bool:
    return bool(client.images(tag, quiet=True))


def make_image(
    client: APIClient, tag: str, progress: Progress, base: str = BASE, extra: tuple[str, ...] = ()
) -> None:
    source = os.environ.get("TORPOR_IMAGE_SOURCE") or "auto"
    if source not in ("auto", "registry", "bootstrap"):
        raise TorporError(f"TORPOR_IMAGE_SOURCE is {source!r}. Use auto, registry or bootstrap.")
    if source != "bootstrap":
        client._auth_configs = _NoCredentials({})  # type: ignore[attr-defined]
        try:
            progress(f"Fetching {base}")
            if failure := _pull(client, base):
                raise SandboxUnavailable(f"Cannot fetch {base}: {failure}")
            return _build(client, tag, base, progress, extra)
        except SandboxUnavailable as error:
            if source == "registry" or sys.platform != "linux":
                raise
            progress(brief(str(error), 200))
    return _bootstrap(client, tag, progress, extra)


def _pull(client: APIClient, base: str) -> str | None:
    """Why the base image is not to be had, or None when it is there."""
    if has_image(client, base):
        return None
    try:
        errors = [n["error"] for n in client.pull(base, stream=True, decode=True) if "error" in n]
    except (DockerException, RequestException) as error:
        return brief(str(getattr(error, "explanation", None) or error), 300)
    return brief(errors[0], 300) if errors else None


def _build(
    client: APIClient, tag: str, base: str, progress: Progress, extra: tuple[str, ...]
) -> None:
    progress("Building the sandbox image (once, about a minute)")
    recent: deque[str] = deque(maxlen=3)
    for news in client.build(
        path=str(IMAGES),
        tag=tag,
        buildargs={"BASE": base, "EXTRA": " ".join(extra)},
        forcerm=True,
        rm=True,
        decode=True,
    ):
        if "error" in news:
            said = brief(" ".join([*recent, news["error"]]), 400)
            raise SandboxUnavailable(f"Building the sandbox image failed: {said}")
        line = _COLOUR.sub("", news.get("stream", "")).strip()
        recent.extend(filter(None, line.splitlines()))
        if line.startswith("Step "):
            progress(f"  {brief(line, 70)}")


def _bootstrap(client: APIClient, tag: str, progress: Progress, extra: tuple[str, ...]) -> None:
    present = {
        "mmdebstrap": shutil.which("mmdebstrap"),
        "debian-archive-keyring": _KEYRING.exists() or not shutil.which("apt-get"),
        "uidmap": os.geteuid() == 0 or shutil.which("newuidmap"),
    }
    if missing := [name for name, found in present.items() if not found]:
        packages.install(missing, "to make the sandbox image without a registry", progress)
    progress("Making the sandbox image with mmdebstrap (once, a minute or two)")
    included = ",".join([*(IMAGES / "packages.txt").read_text().split(), *extra])
    command = [
        "mmdebstrap",
        "--variant=minbase",
        f"--include={included}",
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        SUITE,
        "-",
    ]
    with tempfile.TemporaryFile() as archive:
        recent: deque[str] = deque(maxlen=4)
        causes: list[str] = []
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=archive, stderr=subprocess.PIPE
        ) as job:
            for raw in job.stderr or ():
                line = raw.decode(errors="replace").strip()
                recent.append(line)
                # It repeats apt's whole command line, which would bury the cause.
                if line.startswith("E: ") and "apt-get -o" not in line:
                    causes.append(line)
                if line.startswith(("I: downloading", "I: installing", "I: creating")):
                    progress(f"  {line[3:].rstrip('.')}")
        if job.returncode != 0:
            raise SandboxUnavailable(f"mmdebstrap failed: {brief(' '.join(causes or recent), 400)}")
        progress("  importing into Docker")
        archive.seek(0)
        repository, version = tag.split(":")
        answer = client.import_image_from_data(archive, repository=repository, tag=version)
    if not has_image(client, tag):
        raise SandboxUnavailable(f"Docker did not take the sandbox image: {brief(answer, 300)}")
