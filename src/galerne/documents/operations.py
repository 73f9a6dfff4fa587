"""What an administrator sees of dead letters, dumps and backups."""

from typing import Any, Literal

from typing_extensions import TypedDict

from galerne.documents.fleet import HeldUpdate


class DeadLetter(TypedDict):
    id: int
    consumer: str
    topic: str
    source: str
    event_id: str
    sequence: int
    time: str
    reason: str
    about: dict[str, Any]
    """Its `server_id`, `name` and `model`, if it has them."""
    replayable: bool
    replay_pending: bool


class DeadLetters(TypedDict):
    total: int
    dead_letters: list[DeadLetter]
    next: int | None
    """What to give as `after` for the next page."""


class Replayed(TypedDict):
    id: int
    outcome: Literal["applied", "pending"]
    """`pending` when its consumer runs in another process, which replays it within seconds."""


class HeldUpdates(TypedDict):
    held: list[HeldUpdate]


class Dump(TypedDict):
    revision: int
    fleet: dict[str, dict[str, Any]]
    """A fleet file, in which a model's dictionaries and patches are `{name, digest}`."""
    files: dict[str, str]
    """The content of each digest, in base64."""


class Rebuilding(TypedDict):
    revision: int
    """The repository is whole again once it holds this one."""


class Restored(TypedDict):
    revision: int | None
    time: str
    database: Literal["sqlite", "postgresql"]
    token_file: str | None
    warnings: list[str]
