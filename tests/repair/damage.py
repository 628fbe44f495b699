"""A home that has lived, and the accidents that can befall it."""

import os
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

from orchestrator.home.paths import Home

FIXTURE = Path(__file__).parents[1] / "fixtures/home-1.tar.xz"


def move_into_the_demo(world, folder):
    """Gives the world the released demo's home, which has five dreams and a waiting proposal."""
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(folder, filter="data")
    world.home = Home(folder)
    world.creature = world.home.creature("demo")
    world.configure(sandbox={"backend": world.backend})
    return world


def git(root, *arguments):
    command = ["git", "-C", root, "-c", "user.name=A", "-c", "user.email=a@b.c", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def overwrite(path, data=b""):
    path.unlink(missing_ok=True)
    path.write_bytes(data)


def cut(path, share):
    os.truncate(path, int(path.stat().st_size * share))


def garble_page_of(path, event):
    """Zeroes the page of the journal that holds an event."""
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT phase || kind || data FROM events WHERE id = ?"
        start = db.execute(query, (event,)).fetchone()[0].encode()[:300]
    with path.open("r+b") as file:
        file.seek(file.read().index(start) // 4096 * 4096)
        file.write(bytes(4096))


def empty_object(root, name):
    """Empties one object's file, as a power cut does."""
    wanted = git(root, "rev-parse", name)
    for pack in list(root.glob(".git/objects/pack/*.pack")):
        data = pack.read_bytes()
        for part in pack.parent.glob(f"{pack.stem}.*"):
            part.unlink()
        subprocess.run(["git", "-C", root, "unpack-objects", "-q"], input=data, check=True)
    overwrite(root / ".git/objects" / wanted[:2] / wanted[2:])


def cut_pack(root):
    git(root, "gc", "--quiet")
    (pack,) = root.glob(".git/objects/pack/*.pack")
    overwrite(pack, pack.read_bytes()[:-2000])


def commit_bad_record(root):
    (root / ".self/provenance/state.json").write_text("{")
    git(root, "commit", "-am", "Oops")


def append(path, data):
    path.write_bytes(path.read_bytes() + data)


def lose_git_and_journal(root):
    shutil.rmtree(root / ".git")
    (root / "journal.db").unlink()


DAMAGE = {
    "journal deleted": lambda root: (root / "journal.db").unlink(),
    "journal empty": lambda root: overwrite(root / "journal.db"),
    "journal cut": lambda root: cut(root / "journal.db", 0.61),
    "journal page": lambda root: garble_page_of(root / "journal.db", 40),
    "journal junk": lambda root: overwrite(root / "journal.db", b"junk" * 3000),
    "main empty": lambda root: overwrite(root / ".git/refs/heads/main"),
    "HEAD empty": lambda root: overwrite(root / ".git/HEAD"),
    "branch empty": lambda root: overwrite(root / ".git/refs/heads/proposal/p1"),
    "last commit empty": lambda root: empty_object(root, "main"),
    "present file empty": lambda root: empty_object(root, "main:genome/main.py"),
    "old tree empty": lambda root: empty_object(root, "main~3:.self"),
    "pack cut": cut_pack,
    "git marker junk": lambda root: overwrite(root / ".git/torpor-written", b"\xff\x00"),
    "git deleted": lambda root: shutil.rmtree(root / ".git"),
    "git and journal deleted": lose_git_and_journal,
    "record committed damaged": commit_bad_record,
    "workspace deleted": lambda root: shutil.rmtree(root / "workspace"),
    "database junk": lambda root: overwrite(root.parent / "torpor.db", b"junk" * 3000),
    "database cut": lambda root: cut(root.parent / "torpor.db", 0.5),
    "secrets junk": lambda root: overwrite(root / "secrets.json", b'{"format'),
    "settings junk": lambda root: append(root / "creature.toml", b"\n[budget\n\x00\x00"),
    "settings deleted": lambda root: (root / "creature.toml").unlink(),
    "home settings junk": lambda root: append(root.parent / "torpor.toml", b"\n= = =\n"),
}
"""Each takes a creature's folder."""
