"""Requests that the host makes for a creature, with a credential that the creature never sees."""

import json
import mimetypes
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, get_args
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestrator.errors import Refused, TorporError
from orchestrator.home import attachments
from orchestrator.home.secrets import Secret
from orchestrator.host import Host, Records
from orchestrator.memory.tool_inputs import Text
from orchestrator.model.faults import NotSetUp
from orchestrator.model.proxy import proxy_url
from orchestrator.model.toolbox import Output
from orchestrator.text import brief, clip, short_hash
from orchestrator.tools.outward import Contribution, OutcomeUnknown, OutwardTool, Pin
from orchestrator.tools.permissions import require_allowed
from orchestrator.waking import http_files, json_pick

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
_SECONDS = 30
_MOST_BYTES = 2_000_000
_SECONDS_FOR_A_FILE = 120
_SHOWN = 20_000
_HEADERS_SHOWN = ("content-type", "location", "link", "retry-after")


class Get(BaseModel):
    """Make a GET request to a service of the creature's, to check what it says it did there."""

    url: Text = Field(max_length=2000, description="It must begin with a service's base URL.")
    accept: str = Field(default="*/*", pattern=r"^[ -~]{1,200}$", description="The Accept header.")
    pick: str = Field(
        default="", max_length=1000, description="JMESPath, to get only part of a JSON response."
    )


class Http(Get):
    """Make a request to one of your services. The host adds its credential, which you cannot read,
    and follows no redirect. This works whether or not your sandbox has a network."""

    model_config = ConfigDict(extra="forbid")  # Or a request would go out without its data.
    method: Annotated[Method, BeforeValidator(lambda v: str(v).upper())] = Field(
        default="GET", description="Default GET."
    )
    body: Annotated[
        str, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, dict | list) else v)
    ] = Field(default="", max_length=100_000)
    content_type: str = Field(
        default="application/json", pattern=r"^[ -~]{1,200}$", description="Default JSON."
    )
    body_file: str = Field(
        default="", max_length=1000, description="A workspace file to send as the body."
    )
    form_field: str = Field(
        default="",
        pattern=r"^[\w.\[\]-]{0,100}$",
        description="Send that file as this field of a multipart form.",
    )
    save_to: str = Field(
        default="", max_length=1000, description="A workspace file to write the response to."
    )


class _NoResponse(Exception):
    """Says why a request that changed nothing has no response to show."""


@dataclass(frozen=True)
class _Response:
    status: int
    head: str
    body: bytes | None
    """None if it was over the limits, which `head` then says."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300 and self.body is not None


def services(records: Records) -> list[str]:
    return [secret.url for secret in records.secrets.values() if secret.url]


def describe_services(records: Records) -> str:
    return f"The services: {', '.join(services(records))}"


def contribution(records: Records) -> Contribution:
    """Gives the `http` tool, with a permission for each method of each service."""
    names = [name for name, secret in records.secrets.items() if secret.url]
    if not names:
        return Contribution()
    tool = OutwardTool(
        name="http",
        schema=Http,
        run=_run,
        default="allow",
        pin=_pin,
        permissions=[f"http:{name}:{method}" for name in names for method in get_args(Method)],
        permission_for=partial(_permission_name, records),
    )
    only_get = replace(
        tool,
        schema=Get,
        description=describe_services(records),
        read_only=True,
        permissions=[f"http:{name}:GET" for name in names],
    )
    return Contribution([replace(tool, for_dreams=only_get)])


def request(records: Records, given: Get) -> Output:
    """Makes a request that is allowed without asking, and gives the response without secrets."""
    return request_whole(records, given)[0]


def request_whole(records: Records, given: Get) -> tuple[Output, str]:
    """Gives the response as a model is shown it, and also with nothing left out."""
    require_allowed(records.creature, _permission_name(records, given), "allow")
    try:
        response = _exchange(records, _as_http(given), None)
    except _NoResponse as reason:
        return Output(str(reason), failed=True, ran=False), ""
    return _as_output(records, response), _whole_text(records, response)


def is_bound(records: Records, url: str) -> bool:
    """Says whether a URL belongs to one of the creature's services."""
    try:
        return bool(_secret_for(records, url))
    except Refused:
        return False


def _as_http(given: Get) -> Http:
    return given if isinstance(given, Http) else Http(**vars(given))


def _permission_name(records: Records, given: Get) -> str:
    name, _ = _secret_for(records, given.url)
    return f"http:{name}:{_as_http(given).method}"


def _pin(host: Host, given: Get) -> Pin:
    """Refuses what is wrong before anything is sent or asked, and reads the file to send."""
    wanted = _as_http(given)
    http_files.require_valid_options(wanted.save_to, wanted.pick)
    if not wanted.body_file:
        if wanted.form_field:
            raise Refused("`form_field` goes with `body_file`.")
        return Pin()
    if wanted.body or wanted.method == "GET":
        raise Refused("`body_file` takes the place of `body`, and needs a `method` such as POST.")
    content, facts = http_files.read_to_send(host, wanted.body_file)
    return Pin(facts, content=content)


def _run(host: Host, given: Get, pin: Pin) -> Output:
    records = host.records
    wanted = _as_http(given)
    try:
        response = _exchange(records, wanted, pin.content)
    except _NoResponse as reason:
        return Output(str(reason), failed=True, ran=False)
    if response.body is None or not response.is_success:
        return _as_output(records, response)
    # The service has acted by now, so whatever fails from here on, its response is shown.
    body = response.body
    try:
        if wanted.pick:
            body = _picked(records, wanted.pick, body)
        if wanted.save_to:
            body = http_files.save(host, wanted.save_to, body).encode()
    except json_pick.CannotPick as error:
        response = replace(response, head=f"{response.head}\n[not picked or saved: {error}]")
    except TorporError as error:
        response = replace(response, head=f"{response.head}\n[not saved: {error}]")
    return _as_output(records, replace(response, body=body))


def _picked(records: Records, expression: str, body: bytes) -> bytes:
    try:
        # Secrets go first, because an expression could rearrange one beyond recognition.
        document = records.journal.redact.json(json.loads(body))
    except (ValueError, RecursionError):
        raise json_pick.CannotPick("the response is not JSON") from None
    return json_pick.pick(expression, document).encode()


def _as_output(records: Records, response: _Response) -> Output:
    text = _whole_text(records, response)
    if len(text) > _SHOWN:
        # The hash lets a watch tell whether the part that is left out has changed.
        digest = short_hash(response.body or b"")
        text = f"{clip(text, _SHOWN)}\n[The whole body has the hash {digest}]"
    return Output(text, failed=not response.is_success)


def _whole_text(records: Records, response: _Response) -> str:
    body = (response.body or b"").decode(errors="replace")
    return f"{response.head}\n\n{records.journal.redact(body)}".rstrip()


def _exchange(records: Records, wanted: Http, file: bytes | None) -> _Response:
    """Sends one request, and never a second. Raises OutcomeUnknown if it may have had an effect."""
    import httpx2

    name, secret = _secret_for(records, wanted.url)
    is_large = bool(wanted.save_to or wanted.pick or wanted.body_file)
    seconds = _SECONDS_FOR_A_FILE if is_large else _SECONDS
    most = attachments.MOST_BYTES if is_large else _MOST_BYTES
    deadline = time.monotonic() + seconds
    body = bytearray()
    try:
        transport = httpx2.HTTPTransport(proxy=proxy_url(secret.url or wanted.url))
    except NotSetUp as error:
        raise _NoResponse(f"[no response: {error}]") from None
    try:
        with (
            httpx2.Client(transport=transport, timeout=seconds, follow_redirects=False) as client,
            client.stream(wanted.method, wanted.url, **_parts(wanted, secret, file)) as answer,
        ):
            head = _head(records, answer.status_code, answer.headers)
            for piece in answer.iter_raw():  # Raw, so that nothing can unpack beyond the limit.
                body += piece
                if len(body) > most or time.monotonic() > deadline:
                    over = f"[the response was over {most:,} bytes or {seconds} seconds]"
                    if wanted.method == "GET":
                        raise _NoResponse(over)
                    return _Response(answer.status_code, f"{head}\n{over}", None)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        why = brief(records.journal.redact(str(error) or type(error).__name__), 300)
        never_sent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL)
        if wanted.method == "GET" or isinstance(error, never_sent):
            raise _NoResponse(f"[no response: {why}]") from None
        raise OutcomeUnknown(f"[no response: {why}] The service may have acted on it.") from None
    if answer.status_code == 401:
        _alert_of_expired_token(records, name, secret)
    return _Response(answer.status_code, head, bytes(body))


def _parts(wanted: Http, secret: Secret, file: bytes | None) -> dict[str, Any]:
    """Gives the headers and the body of a request, as the client takes them."""
    headers = {"Accept": wanted.accept, "Accept-Encoding": "identity", "User-Agent": "Torpor"}
    header, _, template = secret.header.partition(":")
    headers[header] = template.strip().replace("{}", secret.value)
    if file is None:
        if wanted.body:
            headers["Content-Type"] = wanted.content_type
        return {"headers": headers, "content": wanted.body or None}
    name = PurePosixPath(wanted.body_file).name
    media_type = wanted.content_type
    if "content_type" not in wanted.model_fields_set:
        guessed, compression = mimetypes.guess_type(name)
        media_type = guessed if guessed and not compression else "application/octet-stream"
    if wanted.form_field:
        return {"headers": headers, "files": {wanted.form_field: (name, file, media_type)}}
    return {"headers": {**headers, "Content-Type": media_type}, "content": file}


def _head(records: Records, status: int, headers: Mapping[str, str]) -> str:
    lines = [f"HTTP {status}"]
    for key in _HEADERS_SHOWN:
        if key in headers:
            lines.append(f"{key}: {records.journal.redact(headers[key])[:2000]}")
    return "\n".join(lines)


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
