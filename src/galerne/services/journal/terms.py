"""The forms in which the journal stores what it is searched by."""

import re
import unicodedata
from datetime import UTC, datetime

from galerne.errors import InvalidError

SERVER = "server/"
_LONGEST = 500  # PostgreSQL cannot index much more.


def folded(text: str) -> str:
    """Without case or accents, in the same way on every database."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return text.casefold().replace("\0", " ")


def key(name: str) -> str:
    return name[:_LONGEST].lower().replace("\0", " ")


def variable_key(name: str) -> str:
    return key(f"variable:{name}")


def seconds(text: str, place: str, end_of_day: bool = False) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
        found = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise InvalidError(
            f"{place}: {text[:50]!r} is not a date; write 2026-03-14 or 2026-03-14T09:30:00+01:00"
        ) from None
    return found + 86_400 - 1e-6 if end_of_day and re.fullmatch(r"\d{4}-?\d\d-?\d\d", text) else found
