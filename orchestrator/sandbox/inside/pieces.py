"""Reads a file or a folder as a stream of small parts, and writes one from such a stream.

The host and the sandbox both use it. Each part has a `path` below the top, quoted as in a URL
because a name need not be text, a `kind`, and where they apply a `mode`, `mtime_ns` and `data`.
"""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

SIZE = 1 << 20
TOP = "."


def read_parts(
    top: Path, skip: Callable[[Path], bool] = lambda _: False
) -> Iterator[dict[str, Any]]:
    """Gives each folder before what is in it. It follows no link but `top` itself."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        name = quote(os.fsencode(path.relative_to(top)))
        try:
            about = path.stat() if path == top else path.lstat()
            header = {"path": name, "mode": about.st_mode & 0o777, "mtime_ns": about.st_mtime_ns}
            if stat.S_ISDIR(about.st_mode):
                children = [child for child in sorted(path.iterdir()) if not skip(child)]
                waiting += reversed(children)
                yield {**header, "kind": "folder"}
            elif stat.S_ISLNK(about.st_mode):
                target = os.readlink(path)  # noqa: PTH115 (Path would tidy the target)
                yield {**header, "kind": "link", "data": os.fsencode(target)}
            elif stat.S_ISREG(about.st_mode):
                with path.open("rb") as file:
                    yield {**header, "kind": "file", "data": file.read(SIZE)}
                    while data := file.read(SIZE):
                        yield {**header, "kind": "more", "data": data}
            else:
                yield {"path": name, "kind": "special"}
        except OSError as error:
            reason = str(error)[:600].encode(errors="replace")
            yield {"path": name, "kind": "unreadable", "data": reason}


def unquoted(path: str) -> str:
    return os.fsdecode(unquote_to_bytes(path))


def write_part(top: Path, part: dict[str, Any], *, overwrite: bool) -> Path:
    """Writes a part, and gives its path. Without `overwrite`, that path must be new."""
    path = top / unquoted(part["path"])
    kind = part["kind"]
    if kind == "folder":
        path.mkdir(parents=overwrite, exist_ok=overwrite)
        return path
    if overwrite and kind != "more":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a link or a pipe, which must not be opened.
    if kind == "link":
        path.symlink_to(os.fsdecode(part["data"]))
        return path
    with path.open("ab" if kind == "more" else "xb") as file:
        file.write(part["data"])
    if kind == "file" and part["mode"] & stat.S_IXUSR:
        path.chmod(0o755)
    return path
