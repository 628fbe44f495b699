"""An /etc/passwd and /etc/group that know the sandbox's user, for tools that look it up."""

from pathlib import Path

from orchestrator.home.disk import write_folder
from orchestrator.sandbox.local import BindMount


def account_texts(user: int, group: int) -> dict[str, str]:
    home = "/creature/workspace/.home"
    return {
        "passwd": f"creature:x:{user}:{group}::{home}:/bin/bash\nroot:x:0:0::/root:/bin/false\n",
        "group": f"creature:x:{group}:\nroot:x:0:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    }


def account_files(cache: Path, user: int, group: int) -> list[BindMount]:
    files = account_texts(user, group)
    encoded = {name: text.encode() for name, text in files.items()}
    folder = write_folder(cache / f"accounts-{user}-{group}", encoded)
    return [BindMount(folder / name, f"/etc/{name}") for name in files]
