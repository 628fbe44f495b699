"""The archive's container: a zip file with fixed members, none of which is ever unpacked.

Each member is a stream of records: a line of JSON, and then as many raw bytes as it announces.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from orchestrator.errors import TorporError
from orchestrator.home.paths import NAME
from orchestrator.home.versions import require_known_version
from orchestrator.text import brief, storable_json

FORMAT = 1
MANIFEST = "torpor.json"
JOURNAL = "journal.jsonl"
BLOBS = "blobs"
COMMITS = "commits.jsonl"
TASKS = "tasks"
WORKSPACE = "workspace"
LIMITS_MB = {MANIFEST: 2, JOURNAL: 8192, BLOBS: 8192, COMMITS: 128, TASKS: 100, WORKSPACE: 1 << 20}
LARGEST_RECORD = 32 << 20
_CHUNK = 1 << 20
Shape = TypeVar("Shape", bound=BaseModel)
ByteProgress = Callable[[str, int, int], None]
"""Is called with what is being read, how many of its bytes are done, and how many there are."""


class Put(Protocol):
    def __call__(self, record: BaseModel, data: bytes | None = None) -> None: ...


class InvalidArchive(Exception):
    """What is wrong with an archive. The text reads on from "It cannot be imported: "."""


class LeftOut(BaseModel):
    where: str
    why: str


class Manifest(BaseModel):
    format: int = Field(default=FORMAT, ge=1)
    name: str = Field(pattern=f"^{NAME.pattern}$")
    exported: AwareDatetime
    journal_format: int
    settings: dict[str, Any]
    branches: dict[str, str]
    secrets: list[str] = []
    """Only the names of the secrets, never their values."""
    left_out: list[LeftOut] = []


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3)

    @contextmanager
    def member(self, name: str) -> Iterator[Put]:
        """Opens a member, and gives the function that writes one record into it.

        It holds to the reader's limits, so that no backup turns out useless when it is needed.
        """
        room = LIMITS_MB[name] << 20

        def put(record: BaseModel, data: bytes | None = None) -> None:
            nonlocal room
            values = record.model_dump()
            if data is not None:
                values["bytes"] = len(data)
            line = json.dumps(values, default=lambda value: value.isoformat()).encode() + b"\n"
            content = data or b""
            room -= len(line) + len(content)
            if room < 0 or max(len(line), len(content)) > LARGEST_RECORD:
                raise TorporError(f"It cannot be exported: {_describe_limit(name)}.")
            stream.write(line + content)

        with self._zip.open(name, "w", force_zip64=True) as stream:
            yield put

    def close(self) -> None:
        self._zip.close()


class _SmallReads(io.BufferedReader):
    """Refuses a huge read, since `zipfile` reads the list of members whole, however long it is."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > 2 * _CHUNK:
            raise InvalidArchive("it has far more members than an archive of Torpor's")
        return super().read(size)


_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    ValueError,
)


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def open_archive(path: Path, gauge: ByteProgress) -> Iterator["Reader"]:
    try:
        with _SmallReads(io.FileIO(path)) as file:
            yield Reader(path, file, gauge)
    except InvalidArchive as fault:
        raise TorporError(f"{path} cannot be imported: {fault}.") from None


class Reader:
    def __init__(self, path: Path, file: IO[bytes], gauge: ByteProgress) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_SIGNS_OF_DAMAGE, OSError):
            raise InvalidArchive("it is cut short or damaged") from None
        members = self._zip.infolist()
        self.sizes = {member.filename: member.file_size for member in members}
        self._progress = gauge
        if MANIFEST not in self.sizes:
            raise InvalidArchive(
                "it is no archive of Torpor's. If it holds another agent, unpack it first"
            )
        for member in members:
            # The other methods would be expanded in one piece, whatever size they announce.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InvalidArchive("it is compressed in a way that Torpor does not use")
        self._require_size(MANIFEST)
        for stated, _ in self.records(MANIFEST, _FormatOnly):
            require_known_version(path, stated.format, FORMAT)
        self.manifest = self._checked_manifest(len(members))

    def _checked_manifest(self, member_count: int) -> Manifest:
        """Gives the manifest, provided that the archive has exactly the members of this format."""
        if odd := sorted(self.sizes.keys() ^ LIMITS_MB.keys()):
            verb = "has the unknown member" if odd[0] in self.sizes else "lacks the member"
            raise InvalidArchive(f"it {verb} {brief(odd[0], 80)!r}")
        for name in LIMITS_MB:
            self._require_size(name)
        manifests = [manifest for manifest, _ in self.records(MANIFEST, Manifest)]
        if len(manifests) != 1 or member_count != len(self.sizes):
            raise InvalidArchive("it should have each member and its manifest exactly once")
        return manifests[0]

    def _require_size(self, name: str) -> None:
        """Checks the announced size, which is enough, as `zipfile` never gives more than that."""
        if self.sizes[name] > LIMITS_MB[name] << 20:
            raise InvalidArchive(_describe_limit(name))

    def records(
        self, name: str, shape: type[Shape], title: str = ""
    ) -> Iterator[tuple[Shape, bytes]]:
        """Gives each record of a member with its bytes. With a `title`, progress is reported."""
        number = 0
        try:
            with self._zip.open(name) as member:
                stream = io.BufferedReader(member, _CHUNK)  # type: ignore[type-var]
                while line := _read_line(stream, name):
                    number += 1
                    values = json.loads(line)
                    size = values.pop("bytes", 0) if isinstance(values, dict) else 0
                    record = shape.model_validate(storable_json(values))
                    yield record, _read_bytes(stream, size, name)
                    if title:
                        self._progress(title, stream.tell(), self.sizes[name])
        except ValidationError as error:
            raise InvalidArchive(
                f"record {number} of {name} is not valid ({first_problem(error)})"
            ) from None
        except _SIGNS_OF_DAMAGE as error:
            raise InvalidArchive(
                f"{name} is damaged at record {number} ({brief(str(error), 99)})"
            ) from None


class _FormatOnly(BaseModel):
    format: int


def _read_line(stream: IO[bytes], name: str) -> bytes:
    line = stream.readline(LARGEST_RECORD + 1)
    if len(line) > LARGEST_RECORD:
        raise InvalidArchive(_describe_limit(name))
    return line


def _read_bytes(stream: IO[bytes], size: object, name: str) -> bytes:
    if not isinstance(size, int) or not 0 <= size <= LARGEST_RECORD:
        raise InvalidArchive(_describe_limit(name))
    data = b"".join(stream.read(min(_CHUNK, size - at)) for at in range(0, size, _CHUNK))
    if len(data) != size:
        raise EOFError("it ends too soon")
    return data


def _describe_limit(name: str) -> str:
    return f"{name} may have {LIMITS_MB[name]:,} MB, and one record {LARGEST_RECORD >> 20} MB"


def first_problem(error: ValidationError) -> str:
    """Describes the first problem of a failed validation in one short line."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return brief(f"{field}: {problem['msg']}".lstrip(": "), 200)
