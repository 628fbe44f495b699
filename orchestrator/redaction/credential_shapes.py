"""Keeps credentials out of memory, which is in every prompt and in git for good."""

import re
from collections.abc import Callable, Iterable, Iterator

from orchestrator.errors import Refused

# Known shapes only. Entropy would also catch git hashes, which are worth remembering.
_TOKEN = re.compile(
    r"""
    \bsk-(?:ant-|proj-)[\w-]{16,} | \bsk-[A-Za-z0-9]{32,} | \b[sr]k_live_\w{16,}
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,} | \bglpat-[\w-]{20,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bAIza[\w-]{35} | \bxox[abprs]-[\w-]{10,}
    | \b(?:hf|npm)_[A-Za-z0-9]{30,} | \bpypi-AgE[\w-]{30,}
    | \beyJ[\w-]{10,4000}+\.eyJ[\w-]{10,}\.[\w-]{10,}
    | -----BEGIN[A-Z ]+PRIVATE[ ]KEY-----(?:\s*[A-Za-z0-9+/=]{16,})*
    | (?<=://)[^\s/:@]{1,100}:[^\s/:@$]{6,200}(?=@)
    """,
    re.VERBOSE,
)
# How each of those begins.
_STARTS = (
    *("sk-", "sk_live_", "rk_live_", "gh", "github_pat_", "glpat-", "AKIA", "ASIA", "AIza", "xox"),
    *("hf_", "npm_", "pypi-AgE", "eyJ", "-----BEGIN"),
)


def tokens(text: str) -> Iterator[re.Match[str]]:
    after_schemes = (at + len("://") for at in places(text, ["://"]))
    return matches(_TOKEN, text, [*places(text, _STARTS), *after_schemes])


def places(text: str, words: Iterable[str]) -> Iterator[int]:
    for word in words:
        at = -1
        while (at := text.find(word, at + 1)) >= 0:
            yield at


def matches(pattern: re.Pattern[str], text: str, starts: Iterable[int]) -> Iterator[re.Match[str]]:
    """Like `finditer`, which tries every position and is too slow for a whole journal."""
    done = 0
    for start in sorted(starts):
        if start >= done and (found := pattern.match(text, start)):
            done = found.end()
            yield found


def replaced(text: str, found: Iterable[re.Match[str]], by: Callable[[re.Match[str]], str]) -> str:
    parts, done = [], 0
    for match in found:
        parts += [text[done : match.start()], by(match)]
        done = match.end()
    return "".join([*parts, text[done:]])


def refuse_secrets(*texts: str) -> None:
    if any(any(tokens(text)) for text in texts):
        raise Refused("That holds what looks like a credential. Say where it is kept instead.")


def redact(text: str) -> str:
    """For logs and notes, where there is nobody left to refuse."""
    return replaced(text, tokens(text), lambda _: "[credential]")
