"""Bytes stored under their digest."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, Table, select

from galerne.storage.database import Database


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Blobs:
    def __init__(self, db: Database, table: Table) -> None:
        self._db, self._table = db, table

    def get(self, digest: str) -> bytes | None:
        with self._db.read() as conn:
            packed = conn.scalar(select(self._table.c.content).where(self._table.c.digest == digest))
        return None if packed is None else zlib.decompress(packed)

    def missing(self, digests: Iterable[str]) -> set[str]:
        wanted, column = list(set(digests)), self._table.c.digest
        missing = set(wanted)
        with self._db.read() as conn:
            for start in range(0, len(wanted), 1_000):
                missing -= set(conn.scalars(select(column).where(column.in_(wanted[start : start + 1_000]))))
        return missing

    def pack(self, contents: Mapping[str, bytes]) -> list[dict[str, object]]:
        """The rows for `add`, made beforehand to keep the write short; sorted, so that two writers cannot deadlock."""
        return [{"digest": new, "content": zlib.compress(contents[new], 3)} for new in sorted(self.missing(contents))]

    def add(self, conn: Connection, rows: list[dict[str, object]]) -> None:
        if rows:
            conn.execute(self._db.insert(self._table).on_conflict_do_nothing(), rows)
