"""Reports, drift and the journal."""

from typing import Any

from typing_extensions import TypedDict

from galerne.documents.refusals import FaultDoc


class ReportTaken(TypedDict):
    revision: int | None
    drift: list[str]
    ignored: list[FaultDoc]


class Drifted(TypedDict):
    server: str
    variable: str
    expected: Any
    reported: Any
    time: str
    adoptable: bool


class Drift(TypedDict):
    revision: int
    total: int
    drift: list[Drifted]


class JournalEntry(TypedDict):
    id: int
    kind: str
    revision: int | None
    author: str
    time: str
    message: str
    summary: list[str]
    targets: list[str]
    variables: list[str]
    target_count: int
    variable_count: int
    changed: int


class Journal(TypedDict):
    entries: list[JournalEntry]
    next: int | None
