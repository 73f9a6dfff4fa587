"""One pull: bring a file up to date, or say why not, and tell the server."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from galerne.access.private_files import exclusive
from galerne.client import Client, UnreachableError
from galerne.documents import Status
from galerne.documents.deliveries import PullOutcome
from galerne.documents.files import FileFormat
from galerne.errors import ConflictError, Fault, ForbiddenError, GalerneError, InvalidError, some
from galerne.integrations import command, site_files
from galerne.integrations.pulled_file import Held, PulledFile, as_bytes, as_text


class Offer(NamedTuple):
    """The file that the server has for the machine."""

    content: bytes
    etag: str
    values_etag: str
    revision: int
    status: Status


@dataclass(frozen=True)
class Result:
    outcome: PullOutcome
    message: str
    changed: bool = False
    exit_status: int | None = None
    edits: dict[str, Any] = field(default_factory=dict, repr=False)
    """The values that were edited on site. Some may be secret."""
    stopped: bool = False


def fetch(client: Client, server: str, format: FileFormat, known: tuple[str, bytes] | None = None) -> Offer:
    """Always with its secrets. `known` is an ETag and its content."""
    etag = known[0] if known else None
    try:
        file = client.file(server, format, etag=etag, reveal=True)
    except ForbiddenError:  # The right to reveal is needed only if there is a secret.
        file = client.file(server, format, etag=etag, reveal=False)
    if file.withheld:
        raise ForbiddenError(
            f"server/{server} has secrets ({some(file.withheld)}) that this token may not reveal, and a file is "
            "never delivered without them; use the machine's own token"
        )
    content = known[1] if known and file.content is None else file.content
    if content is None:
        raise UnreachableError("The answer holds no file: is a proxy at fault?")
    return Offer(content, file.etag, file.values_etag, file.revision, file.status)


def refusal(client: Client, server: str, offer: Offer) -> GalerneError:
    problems = client.values(server, reveal=False)["problems"]
    faults = [Fault(problem["message"], variable=problem["variable"]) for problem in problems]
    return ConflictError(f"server/{server} is {offer.status}, so its configuration is refused", faults)


@dataclass
class Puller:
    client: Client
    server: str
    format: FileFormat
    path: Path
    tell: Callable[[str], None]
    run: str | None = None
    timeout: float = 3600
    overwrite: bool = False
    offer: Offer | None = None
    """The latest."""
    _told: object = field(default=None, repr=False)

    def pull(self, spared: tuple[str, Result] | None = None) -> Result:
        """`spared` is the ETag of a file that is not to be tried again yet, and what came of it."""
        # The lock covers the request too, so that an older answer never lands after a newer one.
        with exclusive(self.path):
            file = PulledFile(self.path)
            if file.recover():
                self.tell(f"The last pull was cut short; {self.path} is back as it was before.")
            held = self._held(file)
            known = (held.etag, as_bytes(held.content)) if held else None
            if self.offer and not (held and held.etag == self.offer.etag):
                known = self.offer.etag, self.offer.content
            offer = self.offer = fetch(self.client, self.server, self.format, known)
            try:
                result = self._update(file, held, offer, spared)
            except OSError as error:
                result = Result("unwritable", f"Cannot update {self.path}: {error.strerror}")
            self._report(file, result)
            return result

    def _held(self, file: PulledFile) -> Held | None:
        held = file.memory.held
        if held is None or (held.server, held.format) == (self.server, self.format):
            return held
        if self.path.exists() and not self.overwrite:
            raise ConflictError(
                f"{self.path} holds server/{held.server} as {held.format}; choose another --output, or add --overwrite"
            )
        return None

    def _update(self, file: PulledFile, held: Held | None, offer: Offer, spared: tuple[str, Result] | None) -> Result:
        if offer.status != "ok":
            return Result("refused", str(refusal(self.client, self.server, offer)))
        found, written = file.read(), as_bytes(held.content) if held else None
        if held and found == written and (held.etag == offer.etag or found == offer.content):
            if (held.etag, held.values_etag) != (offer.etag, offer.values_etag):
                file.confirm(self._holding(as_bytes(held.content), offer))
            self.overwrite = False
            return Result("applied", f"{self.path} is up to date.")
        foreign = found if found not in (written, offer.content) else None
        if foreign is not None and not self.overwrite and (edited := self._edited(foreign, written, offer)):
            return edited
        if spared and spared[0] == offer.etag:
            return spared[1]
        if foreign is not None:
            self.tell(f"What {self.path} held is kept in {file.keep_copy(foreign)}.")
        self.overwrite = False  # It is for the file that was there, not for every edit to come.
        return self._replace(file, found, offer)

    def _edited(self, found: bytes, written: bytes | None, offer: Offer) -> Result | None:
        """None if Galerne has taken in every edit since, so that its file loses none."""
        what = f"{self.path} was not written by galerne pull" if written is None else f"{self.path} was edited on site"
        overwrite = "pull once with --overwrite, which keeps a copy"
        try:
            edits = site_files.edits(found, offer.content if written is None else written, self.format)
        except InvalidError as error:
            return Result("edited", f"{what}, so it is left as it is ({error.detail}). To replace it, {overwrite}.")
        wanted = site_files.read(offer.content, self.format)
        if written is not None and edits and all(site_files.alike(edits[name], wanted.get(name)) for name in edits):
            return None
        # What is absent from a config.eol has the machine's default, which is not known here.
        absent_is_null = written is not None and self.format != "eol"
        reported = {name: value for name, value in edits.items() if value is not None or absent_is_null}
        lines = [
            f"{what}, so it is left as it is; "
            + (f"it differs in {some(list(edits), 20)}." if edits else "no value differs.")
        ]
        if reported:
            lines.append(f"To keep those values, adopt them in Galerne: galerne drift {self.server} --adopt")
        lines.append(f"To replace the file, {overwrite}.")
        return Result("edited", "\n".join(lines), edits=reported)

    def _replace(self, file: PulledFile, previous: bytes | None, offer: Offer) -> Result:
        ended = command.Ended(0)
        try:
            file.try_out(offer.content, previous)
            if self.run:
                environment = {"GALERNE_FILE": str(self.path), "GALERNE_REVISION": str(offer.revision)}
                ended = command.run(self.run, environment, self.timeout)
            if ended.status == 0:
                file.confirm(self._holding(self._as_left(file, offer.content), offer))
                message = f"{self.path} is at revision {offer.revision}."
                return Result("applied", message, changed=True, stopped=ended.stopped)
        finally:
            if copy := file.roll_back():
                self.tell(f"{self.path} was changed while the command ran; that is kept in {copy}.")
        how = f"was killed by signal {-ended.status}" if ended.status < 0 else f"exited with status {ended.status}"
        how = f"was stopped after {self.timeout:g} s" if ended.timed_out else how
        undone = f"{self.path} is removed again" if previous is None else f"the previous {self.path} is back"
        message = f"The command {how} on revision {offer.revision}; {undone}."
        return Result("failed", message, exit_status=ended.status, stopped=ended.stopped)

    def _as_left(self, file: PulledFile, content: bytes) -> bytes:
        """A command that saves the same values in its own layout has not edited the file."""
        left = file.read()
        try:
            return left if left and left != content and not site_files.edits(left, content, self.format) else content
        except InvalidError:
            return content

    def _holding(self, content: bytes, offer: Offer) -> Held:
        return Held(self.server, self.format, as_text(content), offer.etag, offer.values_etag, offer.revision)

    def _report(self, file: PulledFile, result: Result) -> None:
        """Its failure changes nothing on the machine, and the next pull tries again."""
        memory = file.memory
        held = memory.held if memory.held and memory.held.server == self.server else None
        news = (result.outcome, result.exit_status, result.edits, held and held.values_etag)
        if news == self._told:
            return
        known = result.outcome in ("applied", "edited")
        withdrawn = [name for name in memory.reported if known and name not in result.edits]
        try:
            if result.edits:
                memory.reported = sorted({*memory.reported, *result.edits})
                file.save()
                self.client.report(self.server, result.edits)
            self.client.delivered(
                self.server,
                result.outcome,
                etag=held.values_etag if held else None,
                revision=held.revision if held else None,
                exit_status=result.exit_status,
                withdrawn=withdrawn,
            )
            self._told = news
            if withdrawn:
                memory.reported = sorted(result.edits)
                file.save()
        except (GalerneError, OSError) as error:
            self.tell(f"Warning: Galerne was not told how this pull ended: {error}")
            if isinstance(error, ForbiddenError):
                self._told = news
