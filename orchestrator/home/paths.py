"""Where the home and each creature's files are."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator import bundled
from orchestrator.errors import NotFound, TorporError
from orchestrator.home.damage import Damaged
from orchestrator.text import brief

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_MOST_LINKS = 40


def expand_user(typed: str | Path) -> Path:
    """Replaces the ~ at the start of a path that the operator gave."""
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise TorporError(
            f"{brief(str(typed), 200)} is in the home folder of no user. Your own is ~/."
        ) from None


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls, given: Path | None = None) -> "Home":
        """Finds the home. The current directory never counts, since it may be a workspace."""
        chosen = given or os.environ.get("TORPOR_HOME")
        if not chosen and bundled.CHECKOUT:
            chosen = bundled.CHECKOUT / "creatures"
        if not chosen:
            from platformdirs import user_data_path

            chosen = user_data_path("torpor")
        root = expand_user(chosen).resolve()
        if root.exists() and not root.is_dir():
            raise TorporError(f"The home {root} is not a folder. Choose another with --home.")
        return cls(root)

    @property
    def settings(self) -> Path:
        return self.root / "torpor.toml"

    @property
    def index(self) -> Path:
        return self.root / "torpor.db"

    @property
    def cache(self) -> Path:
        return self.root / ".cache"

    @property
    def groups(self) -> Path:
        return self.root / "groups.d"  # No creature's name has a dot.

    @property
    def tasks(self) -> Path:
        return self.root / "tasks.d"

    @property
    def courses(self) -> Path:
        return self.root / "courses.d"

    @property
    def exams(self) -> Path:
        return self.root / "exams.d"

    def names(self) -> list[str]:
        return sorted(self.settings_times())

    def names_without_settings(self) -> list[str]:
        """Names the creatures that have lost their creature.toml, which `names` leaves out."""
        found = (journal.parent.name for journal in self.root.glob("*/journal.db"))
        return sorted(set(filter(NAME.fullmatch, found)) - set(self.names()))

    def settings_times(self) -> dict[str, int]:
        """Gives when each creature's settings were written. It is polled, so it avoids Path."""
        if not self.root.is_dir():
            return {}
        times = {}
        root = str(self.root)
        for name in filter(NAME.fullmatch, os.listdir(root)):  # noqa: PTH208
            try:
                times[name] = os.stat(f"{root}/{name}/creature.toml").st_mtime_ns  # noqa: PTH116
            except (FileNotFoundError, NotADirectoryError):
                continue
        return times

    def place_for(self, name: str) -> "CreaturePaths":
        """Gives where a creature of this name lives or would live."""
        if not NAME.fullmatch(name):
            raise TorporError(
                f"{brief(name, 50)!r} cannot be a creature's name. Use up to 40 lower-case "
                "letters, digits, - and _, starting with a letter or a digit."
            )
        return CreaturePaths(self, name, self.root / name)

    def creature(self, name: str) -> "CreaturePaths":
        creature = self.place_for(name)
        if creature.settings.is_file():
            return creature
        if creature.journal.exists():
            raise Damaged(creature.settings, "is missing")
        close = difflib.get_close_matches(name, self.names(), n=1)
        hint = f"Did you mean {close[0]}?" if close else "`torpor ls` lists the creatures."
        raise NotFound(f"There is no creature named {name} in {self.root}. {hint}")


class Folder:
    """A folder with locks and a cache of its own."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @property
    def cache(self) -> Path:
        return self.root / ".cache"

    def lock(self, name: str) -> Path:
        return self.root / ".locks" / name


@dataclass(frozen=True)
class CreaturePaths(Folder):
    home: Home
    name: str
    root: Path

    @property
    def own_name(self) -> str:
        """The name without the role, such as `.shell`, that marks a sandbox beside a wake's."""
        return self.name.partition(".")[0]

    @property
    def settings(self) -> Path:
        return self.root / "creature.toml"

    @property
    def journal(self) -> Path:
        return self.root / "journal.db"

    @property
    def memory(self) -> Path:
        return self.root / ".self"

    @property
    def tasks(self) -> Path:
        return self.root / "tasks"

    @property
    def secrets(self) -> Path:
        return self.root / "secrets.json"

    @property
    def mcp_servers(self) -> Path:
        return self.root / "mcp.json"

    @property
    def mcp_homes(self) -> Path:
        """Each folder in it has a workspace, which is as untrusted as the creature's."""
        return self.root / "mcp.d"

    @property
    def watch(self) -> Path:
        return self.root / "watch.json"

    @property
    def workspace(self) -> Path:
        """Untrusted. The host mounts this folder and never looks inside."""
        return self.root / "workspace"


def orchestrator_lock(home: Home) -> Path:
    """Gives the lock that a home's orchestrator holds for as long as it runs."""
    return home.root / ".locks" / "orchestrator"


def way_to(path: Path) -> Iterator[Path]:
    """Gives each place that the system passes to reach a path, before any link there is read."""
    here = Path("/")
    ahead = list(path.absolute().parts)
    links = 0
    while ahead:
        part = ahead.pop(0)
        step = here.parent if part == ".." else here / part
        yield step
        if not step.is_symlink():
            here = step
            continue
        links += 1
        if links > _MOST_LINKS:
            raise TorporError(f"{path} leads through a loop of links.")
        ahead[:0] = step.readlink().parts


def is_a_creature(folder: Path) -> bool:
    """Says whether a creature lives in this folder. One that is still being made does not."""
    return bool(NAME.fullmatch(folder.name)) and (folder / "creature.toml").exists()


def is_a_home(folder: Path) -> bool:
    return os.path.isfile(Home(folder).index)  # noqa: PTH113 (the folder may be unreadable)


def refuse_workspace(path: Path) -> None:
    """Refuses a path that leads through a workspace, where a creature can plant links."""
    for step in way_to(path):
        if step.name == "workspace" and (step.parent / "creature.toml").is_file():
            raise TorporError(
                f"{path} is in a creature's workspace, which Torpor never opens. "
                "`torpor cp` copies in and out of one."
            )
