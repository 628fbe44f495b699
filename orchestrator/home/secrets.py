"""A creature's secrets: one file of mode 0600 that is in no sandbox, no commit and no fork."""

import json
import re
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from orchestrator.errors import TorporError
from orchestrator.home import versions
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.versions import require_known_version
from orchestrator.text import brief, decode

FORMAT = versions.SECRETS
SHORTEST = 8
LONGEST = 16_000
DEFAULT_HEADER = "Authorization: Bearer {}"
_NAME = re.compile(r"[A-Za-z_][\w-]{0,63}", re.ASCII)
VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NEEDED = re.compile(r"PATH|HOME|USER|LANG|PWD|TERM|BASH_ENV|LD_\w+|PYTHON\w+")
_URL = re.compile(
    r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[\w.~/-]*)?", re.A | re.I
)


class Secret(BaseModel):
    value: str = Field(repr=False)
    url: str | None = None
    """The base URL of the service to which the host may send it."""
    header: str = DEFAULT_HEADER
    variable: str | None = None
    """The name under which a wake's commands get it."""


class _File(BaseModel):
    format: int = FORMAT
    secrets: dict[str, Secret] = {}


def read_secrets(creature: CreaturePaths) -> dict[str, Secret]:
    try:
        values = json.loads(decode(creature.secrets.read_bytes()))
        require_known_version(creature.secrets, values["format"], FORMAT)
        return _File.model_validate(values).secrets
    except FileNotFoundError:
        return {}
    except (ValidationError, ValueError, LookupError, TypeError):
        raise TorporError(
            f"{creature.secrets} is damaged. Delete it, and set them again."
        ) from None


def describe(name: str, url: str | None, header: str | None, variable: str | None) -> Secret:
    """Checks all but the value, so that nobody types one in vain."""
    if not _NAME.fullmatch(name):
        raise TorporError("A secret's name has up to 64 letters, digits, - and _, as in github.")
    if not (url or variable):
        raise TorporError(
            "Say how it is used: --url https://api.example.org keeps it unreadable, and "
            "--env NAME gives it to the creature's commands."
        )
    if url and not (_URL.fullmatch(url) and ".." not in url and _has_a_port(url)):
        raise TorporError("--url must be a base such as https://api.example.org/v1, and no more.")
    if header and not (url and re.fullmatch(r"[A-Za-z][\w-]*: ?[ -~]*\{\}[ -~]*", header, re.A)):
        raise TorporError(f"--header goes with --url, and looks like '{DEFAULT_HEADER}'.")
    if variable and not VARIABLE.fullmatch(variable):
        raise TorporError(f"{brief(variable, 40)!r} cannot be a variable. Try GITHUB_TOKEN.")
    if variable and _NEEDED.fullmatch(variable):
        raise TorporError(f"The sandbox needs ${variable} for itself. Choose another variable.")
    base = url and url.rstrip("/")
    return Secret(value="", url=base, header=header or DEFAULT_HEADER, variable=variable)


def set_secret(creature: CreaturePaths, name: str, secret: Secret, value: str) -> None:
    value = value.strip()
    if not SHORTEST <= len(value) <= LONGEST:
        raise TorporError(
            f"A secret has {SHORTEST} to {LONGEST:,} characters, and this has {len(value):,}. "
            "A shorter one could not be told from ordinary output."
        )
    if secret.url and not re.fullmatch(r"[ -~]+", value):
        raise TorporError("A secret for a header must be one line of ASCII. Copy it again.")
    with lock(creature.lock("secrets")):
        others = {key: other for key, other in read_secrets(creature).items() if key != name}
        for key, other in others.items():
            same_url = secret.url and secret.url == other.url
            same_variable = secret.variable and secret.variable == other.variable
            if same_url or same_variable:
                raise TorporError(f"The secret {key} has that URL or variable. Remove it first.")
        _write(creature, {**others, name: secret.model_copy(update={"value": value})})


def remove_secret(creature: CreaturePaths, name: str) -> None:
    with lock(creature.lock("secrets")):
        known = read_secrets(creature)
        if known.pop(name, None) is None:
            raise TorporError(
                f"{creature.name} has no secret {brief(name, 40)}. "
                f"It has: {', '.join(known) or 'none'}."
            )
        _write(creature, known)


def _write(creature: CreaturePaths, secrets: dict[str, Secret]) -> None:
    write_file(creature.secrets, _File(secrets=secrets).model_dump_json(indent=1).encode(), 0o600)


def _has_a_port(url: str) -> bool:
    try:
        return urlsplit(url).port != 0
    except ValueError:
        return False
