"""The torpor command: parse, call, show."""
