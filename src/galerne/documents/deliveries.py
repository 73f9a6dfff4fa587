"""A configuration on its way to a machine, and what became of it."""

from typing import Any, Literal

from typing_extensions import TypedDict

from galerne.documents.values import Placement

DeliveryState = Literal["up_to_date", "behind", "failed", "edited", "never"]
PullOutcome = Literal["applied", "failed", "refused", "unwritable", "edited"]
"""`failed` is the command's failure; `refused`, a configuration that is invalid or incomplete."""
SecretsPolicy = Literal["reveal", "omit"]


class ServerFacts(Placement):
    name: str
    revision: int
    omitted: list[str]
    """The secrets that were left out on request."""


class Configuration(TypedDict):
    """Valid, complete, and without a mask."""

    server: ServerFacts
    values: dict[str, Any]


class Delivery(TypedDict):
    server: str
    state: DeliveryState
    outcome: PullOutcome | None
    """Of the last pull."""
    time: str | None
    revision: int | None
    """The one at which the machine got the file that it holds."""
    exit_status: int | None
    """Of the command that failed; minus the signal, for one that was killed."""


class Deliveries(TypedDict):
    revision: int
    counts: dict[DeliveryState, int]
    """Over the whole selection, whatever the states asked for."""
    total: int
    deliveries: list[Delivery]
