"""The tools and the prompt of a creature that may keep an app. The docstrings are prompts."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestrator.apps import log, orders
from orchestrator.apps.process import INNER_PORT
from orchestrator.apps.request import request
from orchestrator.apps.status import app_status, wait_for_start, wait_for_stop
from orchestrator.clock import Stopped
from orchestrator.errors import Refused, TorporError
from orchestrator.home.app_files import AppStatus
from orchestrator.host import Host, Records
from orchestrator.memory.tool_inputs import Text
from orchestrator.model.toolbox import Output
from orchestrator.sandbox.backends import capabilities
from orchestrator.text import brief, clip
from orchestrator.tools.outward import Contribution, OutwardTool, Pin

_LOG_SHOWN = 12_000
_LINES_AT_START = 15


class StartApp(BaseModel):
    """Keep one command running between wakes, in place of the last. Call it again to restart,
    as after a change to its code."""

    command: Text = Field(description="For bash. It must stay in the foreground.")


class StopApp(BaseModel):
    """Stop your app."""


class CheckApp(BaseModel):
    """Show how the app stands, and the end of its log."""

    lines: int = Field(default=40, ge=1, le=500)


class GetFromApp(BaseModel):
    """Make a GET request to the creature's running app, to check what it says it serves."""

    path: str = Field(default="/", pattern=r"^/[!-~]*$", max_length=2000)


class CallApp(GetFromApp):
    """Make an HTTP request to your running app, which your shell cannot reach."""

    model_config = ConfigDict(extra="forbid")
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda v: str(v).upper())
    ] = "GET"
    headers: dict[str, str] = Field(default={}, max_length=20)
    body: str = Field(default="", max_length=100_000, description="JSON, unless a header says.")


def contribution(records: Records) -> Contribution:
    if not capabilities(records.settings.sandbox.backend).apps:
        return Contribution(prompt="# Your app\n\nYour sort of sandbox cannot keep one running.")
    # Not evidence, since the answer would let a command pass for something that was seen.
    start = OutwardTool("start_app", StartApp, _start, default="allow", trust="echo")
    stop = OutwardTool("stop_app", StopApp, _stop, default="allow", trust="echo")
    check = OutwardTool("check_app", CheckApp, _check, default="allow")
    call = OutwardTool("call_app", CallApp, _call, default="allow")
    if orders.standing(records.journal):
        check = replace(check, read_only=True)
        call = replace(call, for_dreams=replace(call, schema=GetFromApp, run=_get, read_only=True))
    return Contribution([start, stop, check, call], _prompt(records))


def _prompt(records: Records) -> str:
    """It names no state of the moment, which would spoil the prompt cache."""
    port = records.settings.app.port
    address = f" at http://127.0.0.1:{port}/" if port else ""
    text = (
        "# Your app\n\nEvery process of yours ends when you sleep, except the one of `start_app`. "
        "That runs in a sandbox of its own, with your workspace, network and variables, and is "
        f"restarted if it ends. What it serves over HTTP on 127.0.0.1:$PORT ({INNER_PORT}) your "
        f"operator gets{address}, on their own machine only. "
        "If it keeps crashing you are woken, so you need not keep checking."
    )
    if order := orders.standing(records.journal):
        return f"{text}\nIts command: `{brief(order.text, 500)}`"
    if orders.is_stopped_by_operator(records.journal):
        return f"{text}\nYour operator has stopped it, and only they can start it again."
    return f"{text}\nYou have none running."


def _start(host: Host, given: StartApp, pin: Pin) -> Output:
    def require_going_on() -> None:
        if host.stop.is_set():
            raise Stopped

    if orders.is_stopped_by_operator(host.records.journal):
        raise Refused("Your operator stopped the app, and only they can start it again.")
    # Opened afresh, because the grant may have been taken back during this wake.
    with Records(host.records.creature, host.records.clock) as records:
        try:
            orders.start(records, given.command, "creature")
        except TorporError as error:
            raise Refused(str(error)) from None
        status = wait_for_start(records, require_going_on)
    failed = status.state in ("restarting", "blocked")
    return Output(_describe(host.records, status, _LINES_AT_START), failed=failed)


def _stop(host: Host, given: StopApp, pin: Pin) -> Output:
    if not orders.standing(host.records.journal):
        raise Refused("You have no app running.")
    orders.stop(host.records, "creature")
    wait_for_stop(host.records)
    return Output("Stopped.", failed=False)


def _check(host: Host, given: CheckApp, pin: Pin) -> Output:
    return Output(_describe(host.records, app_status(host.records), given.lines), failed=False)


def _get(host: Host, given: GetFromApp, pin: Pin) -> Output:
    return request(host.records, "GET", given.path, {})


def _call(host: Host, given: CallApp, pin: Pin) -> Output:
    return request(host.records, given.method, given.path, given.headers, given.body)


def _describe(records: Records, status: AppStatus, lines: int) -> str:
    text = f"State: {status.state}. {status.detail}"
    if status.listening:
        text += f" Your operator gets it at {status.url}"
    logged = records.journal.redact("\n".join(log.last_lines(records.creature, lines)))
    return f"{text}\nIts log:\n{clip(logged, _LOG_SHOWN)}" if logged else text
