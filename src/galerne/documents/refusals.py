"""Refusals."""

from typing_extensions import TypedDict


class FaultDoc(TypedDict):
    message: str
    place: str
    variable: str | None


class ProblemDetails(TypedDict):
    """A refusal, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[FaultDoc]
