"""Opens the database that the settings name."""

import re
import time

import structlog

from galerne.errors import ConflictError, InvalidError, UnavailableError
from galerne.runtime.settings import Settings
from galerne.storage import migration
from galerne.storage.database import Database

log = structlog.get_logger(__name__)

# A failed connection has no error code. In another language, these wait like an outage, and are then reported.
_WRONG_SETTING = re.compile(r"authentication failed|no password supplied|does not exist|pg_hba\.conf|permission denied")


def open_database(settings: Settings) -> Database:
    return Database(settings.database_url) if settings.database_url else Database.sqlite(settings.sqlite_path)


def check_not_moving(db: Database, settings: Settings) -> None:
    """Starting would hide the fleet behind an empty one, and overwrite its admin's token."""
    if db.shared and settings.sqlite_path.exists():
        with db.read() as conn:
            empty = not migration.versions(conn)
        if empty:
            raise ConflictError(
                f"PostgreSQL is empty, while {settings.sqlite_path} exists. Move the fleet first, with "
                "`galerne backup --data` and `galerne restore-backup`; or choose another data folder"
            )


def wait_for(db: Database, seconds: float) -> None:
    """PostgreSQL may be starting along with this process. A wrong password is not worth waiting for."""
    deadline, told = time.monotonic() + seconds, False
    while True:
        try:
            return db.ping()
        except UnavailableError as error:
            if not db.shared:
                raise
            reason = error.detail.partition(": ")[2]
            if _WRONG_SETTING.search(reason):
                raise InvalidError(f"PostgreSQL refuses GALERNE_DATABASE_URL: {reason}") from None
            if time.monotonic() >= deadline:
                raise UnavailableError(
                    f"PostgreSQL did not answer within {seconds:g} s: {reason}. Start it, or mend GALERNE_DATABASE_URL"
                ) from None
            if not told:
                log.warning("waiting for PostgreSQL", reason=reason, seconds=seconds)
            told = True
        time.sleep(0.25)
