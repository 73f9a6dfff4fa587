"""Everything that a server keeps or says, with whatever is compressed or in base64 opened."""

import base64
import binascii
import gzip
import re
import zlib
from contextlib import suppress

from dulwich.repo import Repo
from sqlalchemy import MetaData

from tests.support.waiting import wait_until

_BASE64 = re.compile(rb"[A-Za-z0-9+/]{24,}={0,2}")


def opened(data):
    with suppress(OSError, EOFError, zlib.error):
        return opened(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else zlib.decompress(data))
    inner = []
    for text in _BASE64.findall(data):
        with suppress(binascii.Error):
            inner.append(opened(base64.b64decode(text)))
    return b"\n".join([data, *inner])


def rows(server, but=()):
    metadata = MetaData()
    with server.parts.db.read() as conn:
        metadata.reflect(conn)
        tables = [table for name, table in metadata.tables.items() if name not in but]
        cells = [cell for table in tables for row in conn.execute(table.select()) for cell in row]
    return b"\n".join(opened(cell if isinstance(cell, bytes) else str(cell).encode()) for cell in cells)


def git(server):
    revision = server.api.read("/overview")["revision"]
    wait_until(lambda: server.application.versioning.last_revision() == revision, "Git")
    with Repo(str(server.settings.git_path)) as repository:
        store = repository.object_store
        return b"\n".join(store[name].as_raw_string() for name in store)


def files(folder):
    """As they are on the disk, freed pages and logs included."""
    contents = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            contents.append(path.read_bytes())
    return b"\n".join(contents)


def stored(server):
    return {
        "rows": rows(server),
        "git": git(server),
        "backup": opened(server.api.get("/backup").raise_for_status().content),
        "files": files(server.data),
    }


def holding(places, text):
    return [name for name, content in places.items() if text.encode() in content]
