"""A backup of the database that configuration uses, labelled with its revision and its key."""

from importlib.metadata import version
from typing import IO

import orjson
from sqlalchemy import Connection, func, select

from galerne.services.configuration import clock
from galerne.services.configuration.tables import facts, revisions
from galerne.storage import backup
from galerne.storage.backup_file import Header
from galerne.storage.database import Database


def save_backup(db: Database, file: IO[bytes]) -> Header:
    return backup.save(db, file, _header)


def _header(conn: Connection, schemas: dict[str, str]) -> Header:
    revision = key_id = None
    if "configuration" in schemas:
        revision = conn.scalar(select(func.max(revisions.c.revision))) or 0
        key_id = orjson.loads(conn.scalar(select(facts.c.value).where(facts.c.name == "key_id")) or "null")
    return Header(version("galerne"), clock.now(), revision, key_id, schemas)
