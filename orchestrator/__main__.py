"""Lets `python -m orchestrator` stand in for the torpor command."""

from orchestrator.cli.main import main

main()
