"""The way back in when every admin credential is lost. It takes access to the database, not a token."""

from contextlib import ExitStack
from pathlib import Path

from galerne import local
from galerne.access.accounts import ADMIN, Accounts
from galerne.bus.in_process import InProcessBus
from galerne.bus.messages import JournalRecorded
from galerne.bus.outbox import Outbox
from galerne.errors import NotFoundError
from galerne.runtime.databases import open_database
from galerne.runtime.settings import Settings
from galerne.services.configuration import clock
from galerne.storage.folder_lock import FolderLock


def reset_admin(settings: Settings) -> Path:
    """Makes `admin` anew and gives the file of its token. On SQLite the server must be stopped: it remembers tokens."""
    path = settings.data / local.TOKEN_FILE
    with ExitStack() as stack:
        if settings.database_url is None and not settings.sqlite_path.is_file():
            raise NotFoundError(f"{settings.data} holds no database; give the server's --data, or GALERNE_DATABASE_URL")
        db = open_database(settings)
        stack.callback(db.close)
        if not db.shared:
            stack.enter_context(FolderLock(settings.data))
        Accounts(db).ensure_admin(path, reset=True)
        text = f"Reset the user {ADMIN} and its token, from the server's machine"
        outbox = Outbox(db, InProcessBus(db))  # Neither is started: a server sends the event.
        with db.write() as conn:
            outbox.add(conn, JournalRecorded(kind="account", author="galerne", time=clock.now(), text=text))
    return path
