"""Where the torpor command starts."""

from orchestrator.cli.exits import orderly


def main() -> None:
    with orderly():
        from orchestrator.cli.main import run  # Here, so that an early Ctrl-C shows no traceback.

        run()
