"""Refuses a file for all its faults at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from galerne.errors import Fault, InvalidError


def refusal_of(faults: Sequence[Fault]) -> InvalidError:
    more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
    return InvalidError(f"{faults[0]}{more}", faults[:1000])


@contextmanager
def gathering(faults: list[Fault]) -> Iterator[None]:
    """Keeps the faults of a refusal for later."""
    try:
        yield
    except InvalidError as error:
        faults += error.faults or [Fault(error.detail)]


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise refusal_of([Fault(f"it cannot be read: {error.strerror}", str(path))]) from None
    if len(data) > most:
        raise refusal_of([Fault(f"it is larger than the limit of {most // 2**20} MB", str(path))])
    return data
