"""The released functions with which a command opened its home and its creature's records."""

import typer

from orchestrator.cli.arguments import creature_of, torpor_of
from orchestrator.clock import Clock
from orchestrator.home.paths import Home
from orchestrator.host import Records


def home_of(context: typer.Context) -> Home:
    return torpor_of(context).paths


def open_records(context: typer.Context, name: str) -> Records:
    return Records(creature_of(context, name).paths, Clock())
