"""Finds a creature's forge from its settings, and opens it with the repository's token."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from orchestrator.errors import TorporError
from orchestrator.forge.api import Api, ForgeFailed, TokenRefused
from orchestrator.forge.gitea import Gitea
from orchestrator.forge.github import GitHub, is_githubs
from orchestrator.forge.service import Forge
from orchestrator.host import Records
from orchestrator.repository.fetching import record_refusal, require_url
from orchestrator.settings.sections.forge import ForgeKind

KINDS: dict[ForgeKind, type[Forge]] = {"github": GitHub, "gitea": Gitea}
_ADDRESS = re.compile(r"(https?://[^?#]+)/([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def branch_prefix(name: str) -> str:
    """Gives what the names of a creature's branches begin with on the forge."""
    return f"torpor/{name}/"


def signature(name: str) -> str:
    """Gives what the host puts at the end of each text that a creature writes on the forge."""
    return f"\n\n<sub>Written by {name}, an AI agent run by Torpor.</sub>"


def likely_kind(records: Records) -> ForgeKind:
    return "github" if is_githubs(_site_and_repository(records)[0]) else "gitea"


@contextmanager
def open_forge(records: Records) -> Iterator[Forge]:
    """Opens the forge that is set. A token that it refuses alerts the operator once."""
    kind = records.settings.forge_in_use
    if kind is None:
        raise ForgeFailed(f"{records.name} has no forge. Run: torpor forge set {records.name}")
    try:
        with open_as(records, kind) as forge:
            yield forge
    except TokenRefused as error:
        record_refusal(records, str(error))
        raise


@contextmanager
def open_as(records: Records, kind: ForgeKind) -> Iterator[Forge]:
    site, repository = _site_and_repository(records)
    secret = records.secrets.get(records.settings.repository.secret or "")
    if secret is None:
        raise TokenRefused("There is no token for the forge.")
    service = KINDS[kind]
    with closing(Api(service.api_of(site), secret.value, service.headers, records.clock)) as api:
        yield service(api, repository)


def _site_and_repository(records: Records) -> tuple[str, str]:
    found = _ADDRESS.fullmatch(require_url(records))
    if found is None:
        raise TorporError(
            "Pull requests need the repository's web address and a token. "
            f"Run: torpor repo set {records.name} https://HOST/OWNER/REPOSITORY --token"
        )
    return found[1], found[2]
