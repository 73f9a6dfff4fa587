"""Every refusal that Galerne gives: a cause, a place, and all the faults at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong. `place` is for people: `30_amon.xml:12`, `server/gw-dijon`, `row 4, column mtu`."""

    message: str
    place: str = ""
    variable: str | None = None

    def __str__(self) -> str:
        return ": ".join(part for part in (self.place, self.variable, self.message) if part)


class GalerneError(Exception):
    """A refusal that a user can act on. Its text never holds a secret."""

    status: ClassVar[int] = 500
    title: ClassVar[str] = "Failed"

    def __init__(self, detail: str, faults: Iterable[Fault] = (), **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults: Sequence[Fault] = tuple(faults)
        self.extra = extra
        """More members for the problem document, as plain JSON."""

    def __str__(self) -> str:
        return "\n  ".join([self.detail, *map(str, self.faults)])


class UnauthenticatedError(GalerneError):
    status, title = 401, "Not signed in"


class ForbiddenError(GalerneError):
    status, title = 403, "Not allowed"


class NotFoundError(GalerneError):
    status, title = 404, "Not found"


class ConflictError(GalerneError):
    status, title = 409, "Conflict"


class TooLargeError(GalerneError):
    status, title = 413, "Too large"


class InvalidError(GalerneError):
    status, title = 422, "Invalid"


class ThrottledError(GalerneError):
    status, title = 429, "Too many attempts"


class UnavailableError(GalerneError):
    """A part that Galerne needs is down. The same request may succeed later."""

    status, title = 503, "Unavailable"


def error_for(status: int) -> type[GalerneError]:
    """The class that a status stands for, to rebuild an error that crossed HTTP or the bus."""
    return next((kind for kind in GalerneError.__subclasses__() if kind.status == status), GalerneError)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """`; did you mean 'amon'?`, or nothing when no known name is near."""
    head = name[:2].lower()
    by_lower = {candidate.lower(): candidate for candidate in known}
    candidates = list(by_lower)
    if len(candidates) > 5_000:  # Comparing with a whole fleet would take seconds.
        candidates = [c for c in candidates if c.startswith(head) and abs(len(c) - len(name)) <= 2][:5_000]
    nearest = get_close_matches(name[:200].lower(), candidates, n=1, cutoff=0.6)
    return f"; did you mean '{by_lower[nearest[0]]}'?" if nearest else ""


def some(names: Sequence[str], most: int = 5) -> str:
    """`a, b, c and 12 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
