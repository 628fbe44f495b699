"""Requests that the host makes for a creature, with a credential that the creature never sees."""

import json
import re
import time
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestrator.errors import Refused
from orchestrator.home.secrets import Secret
from orchestrator.host import Records
from orchestrator.memory.tool_inputs import Text
from orchestrator.model.toolbox import Output
from orchestrator.text import brief, clip, short_hash

_SECONDS = 30
_MOST_BYTES = 2_000_000
_SHOWN = 20_000
_HEADERS_SHOWN = ("content-type", "location", "link", "retry-after")


class Get(BaseModel):
    """Make a GET request to a service of the creature's, to check what it says it did there."""

    url: Text = Field(max_length=2000, description="It must begin with a service's base URL.")
    accept: str = Field(default="*/*", pattern=r"^[ -~]{1,200}$", description="The Accept header.")


class Http(Get):
    """Make a request to one of your services. The host adds its credential, which you cannot read,
    and follows no redirect. This works whether or not your sandbox has a network."""

    model_config = ConfigDict(extra="forbid")  # Or a request would go out without its data.
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda v: str(v).upper())
    ] = Field(default="GET", description="Default GET.")
    body: Annotated[
        str, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, dict | list) else v)
    ] = Field(default="", max_length=100_000)
    content_type: str = Field(
        default="application/json", pattern=r"^[ -~]{1,200}$", description="Default JSON."
    )


def services(records: Records) -> list[str]:
    return [secret.url for secret in records.secrets.values() if secret.url]


def describe_services(records: Records) -> str:
    return f"The services: {', '.join(services(records))}"


def request(records: Records, given: Get) -> Output:
    """Makes a request with the service's credential, and gives the response without secrets."""
    return request_whole(records, given)[0]


def is_bound(records: Records, url: str) -> bool:
    """Says whether a URL belongs to one of the creature's services."""
    try:
        return bool(_secret_for(records, url))
    except Refused:
        return False


def request_whole(records: Records, given: Get) -> tuple[Output, str]:
    """Gives the response as a model is shown it, and also with nothing left out."""
    import httpx2

    wanted = given if isinstance(given, Http) else Http(**vars(given))
    name, secret = _secret_for(records, wanted.url)
    headers = _headers(wanted, secret)
    deadline = time.monotonic() + _SECONDS
    body = bytearray()
    try:
        with (
            httpx2.Client(timeout=_SECONDS, follow_redirects=False) as client,
            client.stream(
                wanted.method, wanted.url, headers=headers, content=wanted.body or None
            ) as answer,
        ):
            for piece in answer.iter_raw():  # Raw, so that nothing can unpack beyond the limit.
                body += piece
                if len(body) > _MOST_BYTES or time.monotonic() > deadline:
                    limit = f"{_MOST_BYTES:,} bytes or {_SECONDS} seconds"
                    return Output(f"[the response was over {limit}]", failed=True, ran=False), ""
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        why = brief(records.journal.redact(str(error) or type(error).__name__), 300)
        return Output(f"[no response: {why}]", failed=True, ran=False), ""
    if answer.status_code == 401:
        _alert_of_expired_token(records, name, secret)
    text = _describe_response(records, answer.status_code, answer.headers, bytes(body))
    return Output(_shortened(text, bytes(body)), failed=not answer.is_success), text


def _headers(wanted: Http, secret: Secret) -> dict[str, str]:
    headers = {"Accept": wanted.accept, "Accept-Encoding": "identity", "User-Agent": "Torpor"}
    if wanted.body:
        headers["Content-Type"] = wanted.content_type
    header, _, template = secret.header.partition(":")
    headers[header] = template.strip().replace("{}", secret.value)
    return headers


def _describe_response(
    records: Records, status: int, headers: Mapping[str, str], body: bytes
) -> str:
    redact = records.journal.redact
    lines = [f"HTTP {status}"]
    for key in _HEADERS_SHOWN:
        if key in headers:
            lines.append(f"{key}: {redact(headers[key])[:2000]}")
    return "\n".join([*lines, "", redact(body.decode(errors="replace"))]).rstrip()


def _shortened(text: str, body: bytes) -> str:
    if len(text) <= _SHOWN:
        return text
    # The hash lets a watch tell whether the part that is left out has changed.
    return f"{clip(text, _SHOWN)}\n[The whole body has the hash {short_hash(body)}]"


def _secret_for(records: Records, url: str) -> tuple[str, Secret]:
    """Finds the secret of the service that a URL belongs to, with the secret's name.

    It goes by the URL's text, so that no two parsers can disagree about where it leads.
    """
    path = unquote(unquote(re.split("[?#]", url)[0]))
    if re.search(r"[^!-~]|\\", url) or re.search(r"\\|/\.\.?(?:[/;]|$)", path):
        raise Refused("The URL may have no spaces, backslashes or `..`. Percent-encode the rest.")
    by_length = sorted(records.secrets.items(), key=lambda item: -len(item[1].url or ""))
    for name, secret in by_length:
        if secret.url and re.match(rf"{re.escape(secret.url)}(?:[/?]|$)", url):
            return name, secret
    raise Refused(f"That URL does not begin with a service's base. {describe_services(records)}")


def _alert_of_expired_token(records: Records, name: str, secret: Secret) -> None:
    """Alerts the operator once for each time that the secrets are set, and then once a week."""
    now = records.clock.now()
    file = records.creature.secrets
    last_set = file.stat().st_mtime_ns if file.exists() else 0
    occasion = f"{name} {last_set} {now:%G-%V}"
    text = (
        f"{secret.url} answered 401 to {records.name}, so its token may have expired. "
        f"Run: torpor secret set {records.name} {name}"
    )
    records.index.outbox.add(records.name, "token", occasion, text, now)
