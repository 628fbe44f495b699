"""Checks a server as the operator gives it, and sets its credentials apart."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from orchestrator.errors import TorporError
from orchestrator.home import secrets
from orchestrator.home.addresses import refuse_loopback
from orchestrator.home.paths import expand_user
from orchestrator.mcp_client.launchers import without_launcher
from orchestrator.mcp_client.servers import McpSandbox, Server, WorkspaceAccess
from orchestrator.redaction.credential_shapes import find_tokens
from orchestrator.settings.files import validate
from orchestrator.text import brief, short_hash

LONGEST_NAME = 24
PLACEHOLDER = re.compile(r"\$\{(?:env:|input:)?([\w-]+)(?::-([^}]*))?\}")
_NAME = re.compile(r"[a-z0-9]+(?:[_-][a-z0-9]+)*")
_URL = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:[/?][!-~]*)?", re.A | re.I)
_HEADER = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_SECRET_KEY = re.compile(
    r"(?i)(?:key|token|secret|password|passwd|credentials?|authorization|cookie)s?$"
    r"|(?:^|[_-])(?:pat|pass|auth|dsn|headers)$"
)
_PASSWORD_IN_A_URL = re.compile(r"://[^/@\s:]*:[^/@\s]+@")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +")
_OWN_VARIABLES = ("HOME", "PATH")


@dataclass(frozen=True)
class Wanted:
    name: str
    command: Sequence[str] = ()
    url: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    sse: bool = False


@dataclass
class Prepared:
    """A server that is ready to be tried. Nothing of it is stored yet."""

    server: Server
    secrets: dict[str, str] = field(default_factory=dict)
    """The values of its own secrets, by their names."""
    warnings: list[str] = field(default_factory=list)


def prepare(
    wanted: Wanted, sandbox: McpSandbox, timeout: float, value_of: Callable[[str], str]
) -> Prepared:
    """`value_of` fills each `${NAME}`, and is called only once all else is known to be valid."""
    if not (_NAME.fullmatch(wanted.name) and len(wanted.name) <= LONGEST_NAME):
        raise TorporError(
            f"{brief(wanted.name, 50)!r} cannot be a server's name. Use up to {LONGEST_NAME} "
            "lower-case letters and digits, with single - or _ between them."
        )
    if bool(wanted.command) == bool(wanted.url):
        raise TorporError("Give either --url URL, or the server's command after --.")
    if not 1 <= timeout <= 3600:
        raise TorporError("The timeout must be from 1 to 3,600 seconds.")
    server = _by_url(wanted) if wanted.url else _by_command(wanted, sandbox)
    server.timeout = timeout
    prepared = Prepared(server)
    for key, value in (wanted.headers if wanted.url else wanted.env).items():
        if key in _OWN_VARIABLES and not wanted.url:
            prepared.warnings.append(f"The sandbox has a {key} of its own, so that is left out.")
        else:
            _take_value(prepared, key, value, value_of)
    if any(map(_looks_secret, [*server.command, server.url or ""])):
        prepared.warnings.append(
            f"The command or URL of {server.name} seems to hold a credential. Only those in "
            "variables and headers are redacted."
        )
    if server.is_privileged and server.workspace != "none":
        prepared.warnings.append(
            f"If {server.name} runs anything from the workspace, as git runs hooks, the creature "
            "can get at the server's secrets and network."
        )
    return prepared


def _by_url(wanted: Wanted) -> Server:
    url = (wanted.url or "").strip()
    if not _URL.fullmatch(url):
        raise TorporError(
            f"The URL of {wanted.name} must be like https://example.org/mcp, with no password."
        )
    if wanted.env:
        raise TorporError("A server given by URL has no variables. Use --token or --header.")
    _require_keys(wanted.headers, _HEADER, "header")
    is_sse = wanted.sse or url.partition("?")[0].rstrip("/").endswith("/sse")
    return Server(name=wanted.name, url=url, sse=is_sse)


def _by_command(wanted: Wanted, sandbox: McpSandbox) -> Server:
    if wanted.headers:
        raise TorporError("A server given by command has no headers. Use --secret or --env.")
    if isinstance(wanted.command, str) or any("\0" in word for word in wanted.command):
        raise TorporError("A server's command must be a list of words.")
    _require_keys(wanted.env, secrets.VARIABLE, "variable")
    command, sandbox = without_launcher(wanted.command, _checked(sandbox))
    return Server(name=wanted.name, command=command, sandbox=sandbox)


def _checked(sandbox: McpSandbox) -> McpSandbox:
    if sandbox.workspace not in (None, *get_args(WorkspaceAccess)):
        raise TorporError("A server's access to the workspace is none, read or write.")
    if sandbox.hosts and sandbox.network == "open":
        raise TorporError("An open network has no allowlist. Give either.")
    mode = "allowlist" if sandbox.hosts else sandbox.network
    values = {
        "network": {"mode": mode, "hosts": list(sandbox.hosts)},
        "sandbox": {"packages": list(sandbox.packages)},
    }
    network = validate(values, "Not added").network
    refuse_loopback(network.hosts)
    mounts = tuple(str(expand_user(mount).absolute()) for mount in sandbox.mounts)
    return replace(
        sandbox,
        network=network.mode,
        hosts=tuple(network.hosts),
        mounts=mounts,
        packages=tuple(sandbox.packages),
    )


def _require_keys(values: Mapping[str, str], shape: re.Pattern[str], what: str) -> None:
    for key in values:
        if not shape.fullmatch(key):
            raise TorporError(f"{brief(key, 40)!r} cannot be the name of a {what}.")


def _take_value(prepared: Prepared, key: str, given: str, value_of: Callable[[str], str]) -> None:
    server = prepared.server
    typed: list[str] = []

    def fill(found: re.Match[str]) -> str:
        if found[2] is not None:
            return found[2]
        typed.append(value_of(found[1]).strip())
        if not typed[-1]:
            raise TorporError(f"{server.name} needs a value for {found[1]}, and got none.")
        return typed[-1]

    value = PLACEHOLDER.sub(fill, given)
    if "\0" in value or (server.url and not re.fullmatch(r"[ -~]*", value.strip())):
        raise TorporError(f"The value of {key} has a character that it cannot have. Copy it again.")
    server.values[key] = value.strip() if server.url else value
    if not (typed or _SECRET_KEY.search(key) or _looks_secret(value)):
        return
    value = value.strip()
    scheme = _SCHEME.match(value)
    secret = typed[0] if len(typed) == 1 else value[scheme.end() if scheme else 0 :]
    if len(secret) > secrets.LONGEST:
        raise TorporError(f"The value of {key} is over {secrets.LONGEST:,} characters.")
    if len(secret) < secrets.SHORTEST:
        prepared.warnings.append(f"The value of {key} is too short to be kept as a secret.")
        return
    if "{}" in value.replace(secret, ""):
        secret = value
    name = f"{secret_prefix(server.name)}{key}"
    if len(name) > 64:
        name = f"{name[:57]}-{short_hash(key.encode())[:6]}"
    server.values[key] = value.replace(secret, "{}")
    server.secrets[key] = name
    prepared.secrets[name] = secret


def secret_prefix(server: str) -> str:
    return f"mcp-{server}-"


def _looks_secret(text: str) -> bool:
    return bool(_PASSWORD_IN_A_URL.search(text)) or any(find_tokens(text))
