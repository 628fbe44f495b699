"""A file or a folder as a stream of small pieces, for either side of a sandbox's wall."""

import base64
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Piece = dict[str, Any]
SIZE = 1 << 20


def pieces(
    top: Path, skip: Callable[[Path], bool] = lambda _: False, name: str = "."
) -> Iterator[Piece]:
    """Follows no link but `top` itself, and opens nothing but plain files."""
    path = top / name
    mode = (path.stat() if name == "." else path.lstat()).st_mode
    if stat.S_ISDIR(mode):
        yield {"path": name, "kind": "folder"}
        for child in sorted(child for child in path.iterdir() if not skip(child)):
            yield from pieces(top, skip, child.relative_to(top).as_posix())
    elif stat.S_ISREG(mode):
        kind = "program" if mode & stat.S_IXUSR else "file"
        with path.open("rb") as file:
            while (data := file.read(SIZE)) or kind != "more":
                yield {"path": name, "kind": kind, "data": base64.b64encode(data).decode()}
                kind = "more"
    elif stat.S_ISLNK(mode):
        yield {"path": name, "kind": "link", "data": os.readlink(path)}  # noqa: PTH115
    else:
        yield {"path": name, "kind": "special"}


def place(top: Path, piece: Piece) -> None:
    path, kind = top / piece["path"], piece["kind"]
    if kind == "folder":
        path.mkdir(parents=True, exist_ok=True)
        return
    if kind != "more":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a link or a pipe, which must not be opened.
    if kind == "link":
        path.symlink_to(piece["data"])
    else:
        with path.open("ab") as file:
            file.write(base64.b64decode(piece["data"]))
        if kind == "program":
            path.chmod(0o755)
