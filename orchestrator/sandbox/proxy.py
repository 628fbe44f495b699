"""A sandbox with no network of its own, and the proxy beside it that enforces its allowlist."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.home.disk import write_folder
from orchestrator.sandbox import squid
from orchestrator.sandbox.lines import LineFault, Lines
from orchestrator.sandbox.protocol import Limits, Process, SandboxUnavailable, StaticFiles
from orchestrator.text import brief, short_hash

WAY_OUT = "/opt/torpor/way-out"
"""Where both have the volume with the proxy's socket."""
PROXY_LIMITS = Limits(memory_mb=256, cpus=1, processes=512, tmp_mb=8)
_FOLDER = "/opt/torpor/proxy"
_TIMEOUT_SECONDS = 60
_HOSTS: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[str], Field(max_length=20)])


def proxy_script(cache: Path) -> tuple[list[str], StaticFiles]:
    """Gives the command that runs the proxy's script, and the mount that this needs."""
    source = (Path(__file__).parent / "inside" / "proxy.py").read_bytes()
    folder = write_folder(cache / f"proxy-{short_hash(source)}", {"proxy.py": source})
    return ["python3", "-I", "-B", f"{_FOLDER}/proxy.py"], StaticFiles(folder, _FOLDER)


def open_proxy(
    proxy: Process, hosts: Sequence[str], door: Mapping[str, object] | None = None
) -> None:
    """Returns once it serves: on its socket, or at the `address` and `port` to the one `caller`."""
    try:
        _ask(proxy, configuration=squid.configuration(hosts), door=door)
    except (LineFault, OutOfTime):
        said = brief(proxy.errors.decode(errors="replace")[-400:], 400)
        raise SandboxUnavailable(f"The proxy for the allowlist did not start. {said}") from None


def _ask(proxy: Process, **request: object) -> list[str]:
    lines = Lines(proxy, Deadline(_TIMEOUT_SECONDS), 10_000)
    lines.send(request, _TIMEOUT_SECONDS)
    return lines.receive(_HOSTS, _TIMEOUT_SECONDS)


class Proxied:
    def __init__(self, inner: Process, proxy: Process, clear: Callable[[], None]) -> None:
        self.errors = b""
        self.refused_hosts: list[str] = []
        self._inner = inner
        self._proxy = proxy
        self._clear = clear
        self._status: int | None = None

    def send(self, data: bytes, timeout: float) -> None:
        self._inner.send(data, timeout)

    def receive(self, timeout: float) -> bytes:
        return self._inner.receive(timeout)

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            try:
                self._status = self._inner.stop(grace)
                self.errors = self._inner.errors
                with suppress(LineFault, OutOfTime, SandboxUnavailable):
                    self.refused_hosts = _ask(self._proxy)
            finally:
                self._clear()
        return self._status

    def was_ended_from_outside(self) -> bool:
        return self._inner.was_ended_from_outside()
