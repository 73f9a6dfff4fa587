"""A file that `galerne pull` looks after, and what it remembers of it, in `.NAME.galerne` beside it."""

import json
import stat
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

from galerne.access.private_files import write_private
from galerne.errors import InvalidError

# Contents are kept as Latin-1 text, which stands for any bytes.
_BYTES = "latin-1"


@dataclass
class Held:
    """The last file that was put in place for good."""

    server: str
    format: str
    content: str
    etag: str
    values_etag: str
    revision: int


@dataclass
class Trial:
    """A replacement whose command has not succeeded yet, and all that it takes to undo it."""

    content: str
    previous: str | None
    mode: int


@dataclass
class Memory:
    held: Held | None = None
    trial: Trial | None = None
    reported: list[str] = field(default_factory=list)
    """The variables that the server was told are edited on site."""


def as_text(content: bytes) -> str:
    return content.decode(_BYTES)


def as_bytes(text: str) -> bytes:
    return text.encode(_BYTES)


class PulledFile:
    """Use it under the file's lock."""

    def __init__(self, path: Path) -> None:
        self.path, self._memory_path = path, path.with_name(f".{path.name}.galerne")
        self.memory = self._recall()

    def read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None

    def save(self) -> None:
        write_private(self._memory_path, json.dumps(asdict(self.memory)).encode())

    def try_out(self, content: bytes, previous: bytes | None) -> None:
        """The way back is on the disk before the file changes. `confirm` or `roll_back` follows."""
        mode = 0o600 if previous is None else stat.S_IMODE(self.path.stat().st_mode)
        self.memory.trial = Trial(as_text(content), None if previous is None else as_text(previous), mode)
        self.save()
        write_private(self.path, content)

    def confirm(self, held: Held) -> None:
        self.memory.held, self.memory.trial = held, None
        self.save()

    def roll_back(self) -> Path | None:
        """Undoes the trial. If something else has written the file since, gives the path of a copy of that."""
        trial, found, copy = self.memory.trial, self.read(), None
        if trial is None:
            return None
        previous = None if trial.previous is None else as_bytes(trial.previous)
        if found is not None and found not in (previous, as_bytes(trial.content)):
            copy = self.keep_copy(found)
        if previous is None:
            self.path.unlink(missing_ok=True)
        elif found != previous:
            write_private(self.path, previous)
            self.path.chmod(trial.mode)
        self.memory.trial = None
        self.save()
        return copy

    def recover(self) -> bool:
        """Undoes a trial that a crash cut short, unless someone has mended the file meanwhile."""
        trial = self.memory.trial
        if trial is None:
            return False
        if self.read() in (None, as_bytes(trial.content)):
            self.roll_back()
            return True
        self.memory.trial = None
        self.save()
        return False

    def keep_copy(self, content: bytes) -> Path:
        """No earlier copy is lost. Its name is hidden, so that no `conf.d/*` takes it in."""
        paths = (self.path.with_name(f".{self.path.name}.on-site.{number}") for number in count(1))
        path = next(each for each in paths if not each.exists() or each.read_bytes() == content)
        write_private(path, content)
        return path

    def _recall(self) -> Memory:
        """A memory that cannot be read is none, which is safe: the file then counts as someone else's."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            kept = json.loads(self._memory_path.read_bytes())
            held, trial = kept["held"], kept["trial"]
            return Memory(held and Held(**held), trial and Trial(**trial), kept["reported"])
        return Memory()


def checked_path(path: Path) -> Path:
    """Links are followed. Replacing a device, such as /dev/stdout, would damage the machine."""
    if path.exists() and not path.is_file():
        raise InvalidError(f"{path} is not an ordinary file; without --output, pull prints")
    if not path.resolve().parent.is_dir():
        raise InvalidError(f"There is no folder {path.resolve().parent} to write {path.name} in")
    return path.resolve()
