"""Records a release. At its commit, run: python -m tests.compatibility.record VERSION

The tests hold the product to every folder in released/, and such a folder is never edited.
"""

import json
import sys
import tempfile
from pathlib import Path

import orchestrator
from tests.compatibility import inputs, scenario

RELEASED = Path(__file__).with_name("released")


def releases():
    return sorted(folder for folder in RELEASED.iterdir() if folder.is_dir())


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def _write(release, name, table):
    """One line for each entry, so that two records can be compared with diff."""
    lines = (f"  {json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table))
    (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(version):
    release = RELEASED / version
    if release.exists():
        sys.exit(f"{version} is recorded already, and a record does not change.")
    print(f"Recording {Path(orchestrator.__file__).parent} as {version}")
    tables = {name: describe() for name, describe in inputs.TABLES.items()}
    with tempfile.TemporaryDirectory() as folder:
        tables |= scenario.play(Path(folder), "bubblewrap")
    release.mkdir(parents=True)
    for name, table in tables.items():
        _write(release, name, table)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
