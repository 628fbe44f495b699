"""Lets `python -m orchestrator` stand in for the torpor command."""

from orchestrator.cli.entry import main

main()
