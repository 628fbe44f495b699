"""Tells a model what the operator has given the creature beyond its workspace."""

from collections.abc import Sequence

from orchestrator.home.addresses import loopback_entries
from orchestrator.host import Records
from orchestrator.sandbox.protocol import OperatorFolder
from orchestrator.text import brief
from orchestrator.waking.http_tool import services
from orchestrator.waking.mail import group_mates
from orchestrator.waking.triggers import tools as trigger_tools


def access_prompt(records: Records, mounts: Sequence[OperatorFolder]) -> str:
    network = records.settings.network
    hosts = [host for host in network.hosts if not loopback_entries([host])]
    reach = {
        "none": "none.",
        "open": "open.",
        "allowlist": f"only {', '.join(hosts) or 'nothing yet'}, through the proxy that "
        "curl, git and pip use by themselves. Your operator sees which hosts it refuses.",
    }
    lists = {
        "Read-only folders": [mount.target for mount in mounts],
        "Services, which the `http` tool reaches without a network": services(records),
        "Secrets in variables, to use and never to print or store": [
            f"${name}" for name in records.access().variables
        ],
        "Your group, for `mail`": group_mates(records),
    }
    lines = ["# What you can reach\n", f"- Network: {reach[network.mode]}"]
    for what, names in lists.items():
        if names:
            lines.append(f"- {what}: {brief(', '.join(names), 2000)}")
    if not records.settings.app.enabled:
        lines.append(
            "- Every process ends when you sleep. If asked to keep one running, say that your "
            "operator must first allow that, with `torpor app grant`."
        )
    lines.append(f"\nYour time zone is {records.settings.creature_zone}.")
    if triggers := trigger_tools.prompt(records):
        lines.append(f"\n{triggers}")
    return "\n".join(lines)
