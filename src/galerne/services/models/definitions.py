"""The models in effect, which configuration owns. The last answer is kept for when it is down."""

import msgspec
from sqlalchemy import select

from galerne.bus.interface import Bus
from galerne.bus.messages import ConfigurationModels
from galerne.engine.definitions import Model
from galerne.errors import UnavailableError
from galerne.services.models.tables import definitions
from galerne.storage.database import Database


class Definitions:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db, self._bus = db, bus

    def current(self) -> dict[str, Model]:
        try:
            self.refresh()
        except UnavailableError:
            if self._kept() is None:
                raise
        return {model.name: model for model in msgspec.json.decode(self._kept() or "[]", type=list[Model])}

    def refresh(self) -> None:
        # Asking under the lock keeps a slow answer from overwriting a later one.
        with self._db.exclusive("models.definitions"):
            answer = self._bus.call(ConfigurationModels())
            models = msgspec.json.encode(answer.models).decode()
            if models != self._kept():
                with self._db.write() as conn:
                    conn.execute(definitions.delete())
                    conn.execute(definitions.insert().values(id=1, revision=answer.revision, models=models))

    def _kept(self) -> str | None:
        with self._db.read() as conn:
            kept: str | None = conn.scalar(select(definitions.c.models))
        return kept
