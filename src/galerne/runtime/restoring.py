"""Backups made and restored with no server running."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO

from galerne import local
from galerne.access import accounts
from galerne.access.private_files import write_private
from galerne.access.vault import Vault
from galerne.bus import tables as bus_tables
from galerne.documents.operations import Restored
from galerne.errors import ConflictError, GalerneError, InvalidError
from galerne.runtime.databases import open_database
from galerne.runtime.settings import Settings
from galerne.services.configuration import tables as configuration_tables
from galerne.services.configuration.backups import save_backup
from galerne.services.journal import tables as journal_tables
from galerne.services.models import tables as models_tables
from galerne.storage import backup, backup_file
from galerne.storage.database import Database
from galerne.storage.folder_lock import FolderLock

MIGRATIONS = {
    "access": accounts.MIGRATIONS,
    "bus": bus_tables.MIGRATIONS,
    "configuration": configuration_tables.MIGRATIONS,
    "journal": journal_tables.MIGRATIONS,
    "models": models_tables.MIGRATIONS,
}


def save_directly(settings: Settings, file: IO[bytes]) -> None:
    """Reads the database itself, whether a server is using it or not."""
    if not settings.database_url and not os.path.isfile(settings.sqlite_path):  # noqa: PTH113 (It never raises.)
        raise InvalidError(f"There is no database at {settings.sqlite_path}, and GALERNE_DATABASE_URL is not set")
    with closing(open_database(settings)) as db:
        save_backup(db, file)


def restore(settings: Settings, path: Path, key: Path | None = None) -> Restored:
    """Everything that can be checked is checked before anything is written. `key` is copied to the key's place."""
    header = backup_file.verify(path)
    backup.check_known(header, MIGRATIONS)
    key_path = settings.key_path
    has_key = os.path.lexists(key_path)
    for candidate in filter(None, (key, key_path if has_key else None)) if header.key_id else ():
        _check_key(candidate, header.key_id)
    with ExitStack() as stack:
        if not settings.database_url:
            stack.enter_context(FolderLock(settings.data))
        db = stack.enter_context(closing(open_database(settings)))
        backup.restore(db, path, header, MIGRATIONS)
        try:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if key and not has_key:
                write_private(key_path, key.read_bytes())
            token_file = _admin_token(db, settings.data / local.TOKEN_FILE) if "access" in header.schemas else None
        except OSError as error:
            raise InvalidError(f"The database is restored, but {error.filename}: {error.strerror}") from None
    warnings = []
    if header.key_id and not (key or has_key):
        warnings.append(
            f"There is no key file at {key_path}. Secrets can be neither read nor written until you put there "
            f"the one that holds key {header.key_id}"
        )
    return {
        "revision": header.revision,
        "time": header.time,
        "database": "postgresql" if db.shared else "sqlite",
        "token_file": str(token_file) if token_file else None,
        "warnings": warnings,
    }


def _check_key(path: Path, key_id: str | None) -> None:
    vault = Vault.open(path, create=False)
    vault.expect(key_id)
    if fault := vault.fault:
        raise ConflictError(
            f"The key does not match the backup: {fault}. Nothing was restored. Give the key file of the server that "
            "was saved; or, if it is lost, restore with no key file and do without the secrets"
        )


def _admin_token(db: Database, path: Path) -> Path | None:
    """A backup holds only the digests of tokens, and local commands look for this file."""
    known = accounts.Accounts(db)
    with suppress(GalerneError):  # The file is another server's; or the user was removed or disabled on purpose.
        if path.exists():
            known.authenticate(path.read_text("ascii", "replace").strip())
        else:
            write_private(path, f"{known.tokens.issue(accounts.ADMIN, path.name, lifetime=None).secret}\n".encode())
        return path
    return None
