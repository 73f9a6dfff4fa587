"""Commands that copy the whole fleet: to a fleet file, to a backup and back, to Git."""

import base64
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from galerne.cli.failures import usage
from galerne.cli.flow import confirm, on_terminal
from galerne.cli.options import At, Json, Reveal, Yes
from galerne.cli.output import Span, counted, print_json, progress, say, tell, when
from galerne.cli.session import connect
from galerne.errors import InvalidError

if TYPE_CHECKING:
    from galerne.storage.backup_file import Header

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


def dump(file: File, at: At = None, reveal: Reveal = False, as_json: Json = False) -> None:
    """Write the whole fleet as a fleet file, which apply reads back.

    FILE is YAML, or JSON if it ends in .json; dictionaries and patches go in a folder beside it. Secrets are cipher
    text, which only a server with the same key can apply, unless you give --reveal.
    """
    from galerne.formats import fleet_file

    _check_plain_file(file)
    with progress("Dumping"):
        found = connect().dump(at=at, reveal=reveal)
        fleet_file.write(found["fleet"], {key: base64.b64decode(text) for key, text in found["files"].items()}, file)
    counts = {section: len(found["fleet"].get(section, ())) for section in ("models", "variants", "groups", "servers")}
    if as_json:
        return print_json({"file": str(file), "revision": found["revision"], "revealed": reveal, **counts})
    say(f"Revision {found['revision']} is in {file}, with {counted(counts['servers'], 'server')}.")
    return tell(Span("It holds the secrets in plain text.", "yellow")) if reveal else None


def backup(
    file: File,
    data: Annotated[
        Path | None,
        typer.Option(help="Ask no server: read the database of this data folder, or of GALERNE_DATABASE_URL."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Save one snapshot of the database, while the server runs.

    It holds the fleet, its history, the journal and the accounts, but never the key file: save that apart.
    """
    from galerne.storage import backup_file

    _check_plain_file(file)
    if file.exists() and file.stat().st_size and not backup_file.is_one(file):
        raise InvalidError(f"{file} exists and is not a backup, so it is left alone; choose another name")
    with progress("Saving"):
        header = _replaced(file, connect().backup if data is None else _direct(data))
    if as_json:
        about = {"revision": header.revision, "time": header.time, "key_id": header.key_id}
        print_json({"file": str(file), "bytes": file.stat().st_size, "holds": list(header.schemas), **about})
    else:
        say("The database" if header.revision is None else f"Revision {header.revision}", f" is saved in {file}.")
        if header.key_id:
            tell(Span(f"Its secrets need the key file (key {header.key_id}), which is not in it.", "dim"))
    for service in sorted({"configuration", "models", "journal"} - header.schemas.keys()):
        tell(Span("Warning: ", "yellow"), f"the {service} service has another database; save it with --data")


def restore_backup(
    file: File,
    data: Annotated[Path | None, typer.Option(help="The data folder, as for serve.")] = None,
    key: Annotated[Path | None, typer.Option(help="The saved key file, to check and copy into place.")] = None,
    as_json: Json = False,
) -> None:
    """Fill an empty database from a backup, before a server is started on it.

    The database is that of GALERNE_DATABASE_URL, else a new one in the data folder. A backup of SQLite restores to
    PostgreSQL, and the other way round.
    """
    from galerne.runtime import restoring
    from galerne.runtime.settings import Settings

    settings = Settings.from_environment(data=data)
    with progress("Restoring"):
        restored = restoring.restore(settings, file, key)
    if as_json:
        print_json(restored)
    else:
        what = "The database" if restored["revision"] is None else f"Revision {restored['revision']}"
        place = settings.sqlite_path if restored["database"] == "sqlite" else "PostgreSQL"
        say(f"{what}, saved at {when(restored['time'])}, is restored to {place}.")
        if restored["token_file"]:
            say(f"Users and tokens are those of the backup. The admin's token is in {restored['token_file']}.")
    for warning in restored["warnings"]:
        tell(Span("Warning: ", "yellow"), warning)


def rebuild_git(yes: Yes = False, as_json: Json = False) -> None:
    """Erase the Git repository and write it again, without the values that have become secret.

    Clones and mirrors keep what they have. Other branches, lost/... included, are erased too.
    """
    client = connect()
    if on_terminal() and not yes:
        confirm("Erase the Git repository, with all its branches, and write it again from the history?")
    started = client.rebuild_git()
    if as_json:
        return print_json(started)
    return say(f"The repository is erased, and is being written again up to revision {started['revision']}.")


def _check_plain_file(file: Path) -> None:
    if str(file) in ("-", "/dev/stdout") or (file.exists() and not file.is_file()):
        raise usage(f"{file} is not an ordinary file; give the name of a file to write")


def _direct(data: Path) -> Callable[[IO[bytes]], None]:
    from galerne.runtime import restoring
    from galerne.runtime.settings import Settings

    return lambda file: restoring.save_directly(Settings.from_environment(data=data), file)


def _replaced(file: Path, write: Callable[[IO[bytes]], None]) -> "Header":
    """An earlier backup of that name stays until the new one is whole, checked and on the disk."""
    from galerne.storage import backup_file

    place = file.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".galerne-") as folder:
            draft = Path(folder, place.name)
            draft.touch(0o600)
            with draft.open("wb") as opened:
                write(opened)
                opened.flush()
                os.fsync(opened.fileno())
            header = backup_file.verify(draft)
            draft.replace(place)
    except OSError as error:
        raise InvalidError(f"Cannot write the backup {file}: {error.strerror}") from None
    return header
