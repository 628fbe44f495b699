"""Gives a creature an upstream, at its birth or later. Nothing is stored until a fetch works."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home import secrets
from orchestrator.home.git import GitFailed
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Records
from orchestrator.repository.address import Address, server_of
from orchestrator.repository.checkout import Repository
from orchestrator.repository.delivery import Delivery, deliver
from orchestrator.repository.fetching import record_delivery
from orchestrator.repository.gaps import gaps
from orchestrator.repository.mirror import Mirror
from orchestrator.repository.upstream import AccessRefused, Upstream
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.settings.edit import change_section
from orchestrator.settings.files import creature_settings, read_values, validate

SECRET = "repository"
"""The name under which a token is stored, unless the operator names a secret."""
_FIRST_FETCH_SECONDS = 1800
_ABOUT_UPSTREAM = ("url", "branch", "secret", "username")


@dataclass(frozen=True)
class Connection:
    """What the operator asks for. A token, a secret or a folder that is left out stays as it is."""

    address: Address
    secret: str | None = None
    folder: str | None = None


def connect(
    creature: CreaturePaths, sandbox: Sandbox, wanted: Connection, clock: Clock
) -> list[str]:
    """Fetches into the workspace, stores the settings and the token, and gives warnings."""
    address = wanted.address
    values = _values(creature, wanted)
    chosen = validate({"repository": values}, "Not set").repository
    token = address.token or _stored_token(creature, chosen.secret)
    patient = chosen.model_copy(update={"fetch_seconds": _FIRST_FETCH_SECONDS})
    settings = creature_settings(creature).model_copy(update={"repository": patient})
    repository = Repository(creature, settings, sandbox)
    with repository.mirror.exclusive():
        delivery = _first_fetch(repository, Upstream(repository.mirror, patient, token, True))
        if address.token and chosen.secret:
            known = secrets.read_secrets(creature).get(chosen.secret)
            secrets.set_secret(
                creature, chosen.secret, known or secrets.Secret(value=""), token or ""
            )
        change_section(creature, "repository", values)
        with Records(creature, clock) as records:
            record_delivery(records, delivery)
        missing = gaps(repository.mirror, delivery.commit) if delivery.commit else []
    return [*_about_the_token(address, chosen.secret, token), *missing]


def disconnect(creature: CreaturePaths) -> None:
    """Keeps the settings that `torpor diff` and `torpor pull` still need."""
    values = read_values(creature.settings).get("repository", {})
    kept = {key: value for key, value in values.items() if key not in _ABOUT_UPSTREAM}
    with Mirror(creature).exclusive():
        change_section(creature, "repository", kept)
        token = secrets.read_secrets(creature).get(SECRET)
        if token and not (token.url or token.variable):
            secrets.remove_secret(creature, SECRET)


def _values(creature: CreaturePaths, wanted: Connection) -> dict[str, Any]:
    """Gives the new [repository] section. A token never follows an address to another server."""
    address = wanted.address
    values = dict(read_values(creature.settings).get("repository", {}))
    before = values.get("url", "")
    if server_of(before) != address.server:
        values.update(secret=None, username=None)
    if before != address.url:
        values["branch"] = None
    if (address.token or wanted.secret) and not address.server:
        raise TorporError("A token goes with an https address. For ssh, git uses your own keys.")
    secret = wanted.secret
    if address.token and len(address.token) >= secrets.SHORTEST:
        secret = secret or SECRET
        _require_hidden(creature, secret)
    elif address.token:
        values["secret"] = secret = None
    given = {"branch": address.branch, "username": address.username, "folder": wanted.folder}
    given |= {"url": address.url, "secret": secret}
    values |= {key: value for key, value in given.items() if value is not None}
    return {key: value for key, value in values.items() if value is not None}


def _stored_token(creature: CreaturePaths, name: str | None) -> str | None:
    if name is None:
        return None
    known = secrets.read_secrets(creature)
    if name not in known:
        raise TorporError(f"There is no secret {name}. To type in a token, add --token.")
    _require_hidden(creature, name)
    return known[name].value


def _require_hidden(creature: CreaturePaths, name: str) -> None:
    secret = secrets.read_secrets(creature).get(name)
    if secret and secret.variable:
        raise TorporError(
            f"The creature can read the secret {name}, as ${secret.variable}. Use another one."
        )


def _first_fetch(repository: Repository, upstream: Upstream) -> Delivery:
    try:
        return deliver(repository, upstream)
    except AccessRefused as error:
        creature = repository.creature
        command = f"torpor repo set {creature.name} {upstream.url} --token"
        if upstream.token:
            cure = "Check the token."
        elif creature.name in creature.home.names():
            cure = f"To type one in: {command}"
        else:
            cure = f"Spawn it without --repo, and then type one in: {command}"
        raise TorporError(f"Could not fetch {upstream.url}: {error} {cure}") from None
    except GitFailed as error:
        raise TorporError(f"Could not fetch {upstream.url}: {error}") from None


def _about_the_token(address: Address, secret: str | None, token: str | None) -> Iterator[str]:
    if address.token and not secret:
        yield (
            "That password is too short to be kept as a secret, so later fetches go without it. "
            "`torpor repo set` takes a token."
        )
    if token and address.url.startswith("http:"):
        yield "That address is not https, so the token travels in the clear."
