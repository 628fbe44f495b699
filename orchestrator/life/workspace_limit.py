"""Holds a workspace to its size limit, measuring it from inside a sandbox."""

from contextlib import suppress

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.host import Host
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import Ended, LineFault
from orchestrator.sandbox.protocol import SandboxLost
from orchestrator.sandbox.workspaces import describe_workspace
from orchestrator.schedule.retry_or_park import NeedsOperator

_MEASURED = "/opt/torpor/workspace"


def require_workspace_within_limit(host: Host) -> None:
    """Uses the measure that a dream took, if one had to copy the workspace."""
    creature = host.records.creature
    limits = host.records.settings.sandbox
    limit = limits.workspace_mb << 20
    if host.workspace_size is None:
        mounts = [layout.workspace_mount(creature, _MEASURED)]
        with (
            CommandRunner(
                host.sandbox, creature, layout.plain(limits), mounts, Deadline(900, host.stop)
            ) as runner,
            suppress(LineFault, OutOfTime),  # Too large to count is too large.
        ):
            try:
                host.workspace_size = runner.measure(_MEASURED, limit)
            except Ended:
                raise SandboxLost("A sandbox was ended while it measured the workspace.") from None
    if host.workspace_size is None or host.workspace_size > limit:
        raise NeedsOperator(
            f"Its workspace is over the limit of {limits.workspace_mb:,} MB. Delete files in "
            f"{describe_workspace(host.sandbox, creature)}, or raise sandbox.workspace_mb."
        )
