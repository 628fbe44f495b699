"""The dashboard's token. It lasts across restarts, so that a bookmark goes on working."""

import json
import secrets
from pathlib import Path

from orchestrator.home import versions
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import Home
from orchestrator.home.versions import require_known_version
from orchestrator.text import decode

FORMAT = versions.WEB_TOKEN
_SHORTEST = 32


def _file(home: Home) -> Path:
    return home.root / "web.json"


def read_token(home: Home) -> str | None:
    try:
        values = json.loads(decode(_file(home).read_bytes()))
        require_known_version(_file(home), values["format"], FORMAT)
        token = values["token"]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return None
    is_fit = isinstance(token, str) and token.isascii() and token.isalnum()
    return token if is_fit and len(token) >= _SHORTEST else None


def issue_token(home: Home, *, new: bool = False) -> str:
    """Gives the present token, or a new one if it is missing, damaged or unwanted."""
    home.root.mkdir(parents=True, exist_ok=True)
    with lock(home.root / ".locks" / "token"):
        token = read_token(home)
        if token is None or new:
            token = secrets.token_hex(_SHORTEST // 2)
            write_file(_file(home), json.dumps({"format": FORMAT, "token": token}).encode(), 0o600)
    return token
