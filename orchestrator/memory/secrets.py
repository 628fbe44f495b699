"""Keeps credentials out of memory, which is in every prompt and in git for good."""

import re

from orchestrator.errors import Refused

# Known shapes only. Entropy would also catch git hashes, which are worth remembering.
TOKEN = re.compile(
    r"""
    \bsk-(?:ant-|proj-)[\w-]{16,} | \bsk-[A-Za-z0-9]{32,} | \b[sr]k_live_\w{16,}
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,} | \bglpat-[\w-]{20,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bAIza[\w-]{35} | \bxox[abprs]-[\w-]{10,}
    | \b(?:hf|npm)_[A-Za-z0-9]{30,} | \bpypi-AgE[\w-]{30,}
    | \beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}
    | -----BEGIN[A-Z ]+PRIVATE[ ]KEY-----(?:\s*[A-Za-z0-9+/=]{16,})*
    | (?<=://)[^\s/:@]{1,100}:[^\s/:@$]{6,200}(?=@)
    """,
    re.VERBOSE,
)


def refuse_secrets(*texts: str) -> None:
    if any(TOKEN.search(text) for text in texts):
        raise Refused("That holds what looks like a credential. Say where it is kept instead.")


def redact(text: str) -> str:
    """For logs and notes, where there is nobody left to refuse."""
    return TOKEN.sub("[credential]", text)
