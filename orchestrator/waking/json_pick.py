"""Picks fields from JSON with a creature's JMESPath expression.

A short expression can double its result again and again, so it runs in a process of its own with
limits. That process runs this file as a script, so the file imports nothing of Torpor's.
"""

import json
import resource
import subprocess
import sys
from contextlib import suppress

_PROCESSOR_SECONDS = 5
_WALL_SECONDS = 60
_MEMORY_BYTES = 1 << 30
_LONGEST_RESULT = 20_000_000
_EXPLAINED = 3
"""The exit status with which the script has printed what is wrong."""


class CannotPick(Exception):
    """Says what is wrong with the expression or the document."""


def require_valid(expression: str) -> None:
    import jmespath

    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError) as error:
        raise CannotPick(str(error)) from None


def pick(expression: str, document: object) -> str:
    """Gives what the expression selects, as compact JSON."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=json.dumps([expression, document]).encode(),
            capture_output=True,
            timeout=_WALL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CannotPick("it took too long") from None
    output = done.stdout.decode(errors="replace")
    if done.returncode == _EXPLAINED:
        raise CannotPick(output)
    if done.returncode:
        raise CannotPick("it needs too much time or memory")
    return output


def _main() -> int:
    import jmespath

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_PROCESSOR_SECONDS, _PROCESSOR_SECONDS))
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    expression, document = json.load(sys.stdin.buffer)
    try:
        picked = jmespath.search(expression, document)
        text = json.dumps(picked, ensure_ascii=False, separators=(",", ":"))
        if len(text) > _LONGEST_RESULT:
            raise ValueError("its result is too large")
    except (ValueError, TypeError) as error:
        sys.stdout.buffer.write(str(error)[:300].encode(errors="replace"))
        return _EXPLAINED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
