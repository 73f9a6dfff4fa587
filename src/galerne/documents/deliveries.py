"""What became of a configuration on its machine."""

from typing import Literal

from typing_extensions import TypedDict

DeliveryState = Literal["up_to_date", "behind", "failed", "edited", "never"]
PullOutcome = Literal["applied", "failed", "refused", "unwritable", "edited"]
"""`failed` is the command's failure; `refused`, a configuration that is invalid or incomplete."""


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
