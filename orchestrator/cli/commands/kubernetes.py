"""The command that prints what a cluster needs."""

import sys
from typing import Annotated

import typer

from orchestrator.cli.arguments import torpor_of
from orchestrator.cli.help import Listing

commands = typer.Typer()
kubernetes = typer.Typer(cls=Listing, no_args_is_help=True, help="Prepare a Kubernetes cluster.")
commands.add_typer(kubernetes, name="kubernetes")


@kubernetes.command()
def manifest(
    context: typer.Context,
    namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: kubernetes.namespace.")
    ] = None,
) -> None:
    """Print the namespace, the role and the network policies, for `kubectl apply -f -`."""
    sys.stdout.write(torpor_of(context).kubernetes_manifest(namespace))
