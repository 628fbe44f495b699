"""Lets the operator edit some files in their own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file


@contextmanager
def editing(files: Mapping[str, bytes]) -> Iterator[dict[str, bytes]]:
    """Gives the files as they were left. If the block fails, they stay on disk."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    folder = Path(tempfile.mkdtemp(prefix="torpor-edit-"))
    for name, data in files.items():
        write_file(folder / name, data)
    # Not run from that folder, where the editor's own Python could import the patch's files.
    paths = shlex.join(str(folder / name) for name in files)
    status = subprocess.run(f"{editor} {paths}", shell=True).returncode
    if status:
        shutil.rmtree(folder)
        raise TorporError(f"The editor `{editor}` ended with status {status}, so nothing was done.")
    try:
        yield {name: (folder / name).read_bytes() for name in files if (folder / name).is_file()}
    except TorporError as error:
        raise TorporError(f"{error} Your files are in {folder}.") from None
    shutil.rmtree(folder)
