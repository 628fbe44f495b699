"""Finds the files that ship with Torpor, in a checkout or in an installed wheel."""

from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).resolve().parent
CHECKOUT = None if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
GENOME = (CHECKOUT or _PACKAGE / "data") / "genome"
IMAGES = (CHECKOUT or _PACKAGE / "data") / "images"


def genome_files() -> dict[str, bytes]:
    """The dreamer's source, by path inside the genome."""
    return {
        path.relative_to(GENOME).as_posix(): path.read_bytes()
        for pattern in ("*.py", "*.md", "tests/*.py")
        for path in sorted(GENOME.glob(pattern))
    }


def prompt(path: str, **values: object) -> str:
    """A Markdown prompt of this package, with its $placeholders filled."""
    return Template((_PACKAGE / path).read_text("utf-8")).substitute(values).strip()
