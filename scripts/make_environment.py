"""Makes .venv and installs one part of Torpor's dependencies into it: run, or an extra."""

import fcntl
import importlib.util
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
sys.path.insert(0, str(ROOT))

from orchestrator.errors import TorporError  # noqa: E402
from orchestrator.sandbox import packages  # noqa: E402


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def make_venv() -> None:
    if importlib.util.find_spec("ensurepip") is None:  # Debian and Ubuntu ship it apart.
        package = "python{}.{}-venv".format(*sys.version_info)
        packages.install([package], "to make its virtual environment", progress)
    progress(f"Making a virtual environment in {VENV}")
    venv.create(VENV, clear=True, symlinks=True, with_pip=True)


def report(line: str) -> None:
    """Turns a line of pip's into a word of progress, if it is about a direct dependency."""
    is_indirect = "(from " in line and "(from torpor" not in line  # An old pip does not say.
    if line.startswith("Collecting") and not is_indirect:
        requirement = line.split()[1]
        name = re.split("[<>]", requirement)[0]
        progress(f"  {name}")
    elif line.startswith("Installing collected"):
        progress("  unpacking")


def install(part: str) -> None:
    progress("Installing Python packages (once, about half a minute)")
    target = "." if part == "run" else f".[{part}]"
    pip = [str(VENV / "bin/python"), "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    with subprocess.Popen(
        [*pip, "--constraint", "constraints.txt", "--editable", target],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as job:
        for line in job.stdout or ():
            report(line)
    if job.returncode != 0:
        raise TorporError("pip could not install the packages. Its reasons are above.")


def main(part: str) -> None:
    fcntl.flock(os.open(ROOT / "scripts", os.O_RDONLY), fcntl.LOCK_EX)  # Two first uses at once.
    made_here = any(stamp.read_text() == str(ROOT) for stamp in VENV.glob("has-*"))
    if not (made_here and (VENV / "bin/python").exists()):
        make_venv()
    install(part)
    # pip compiles what it installs, but not an editable checkout.
    compiler = [str(VENV / "bin/python"), "-I", "-m", "compileall", "-q", "orchestrator"]
    subprocess.run(compiler, cwd=ROOT, check=False)
    for done in {part, "run"}:
        (VENV / f"has-{done}").write_text(str(ROOT))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (TorporError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"torpor: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
