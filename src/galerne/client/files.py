"""Configurations as files."""

from typing import NamedTuple, cast
from urllib.parse import unquote

import httpx

from galerne.client.connection import Connection, UnreachableError, segment
from galerne.client.values import At
from galerne.documents import Status
from galerne.documents.files import FileFormat


class ServerFile(NamedTuple):
    content: bytes | None
    """None when it is still that of the `etag` given."""
    etag: str
    values_etag: str
    """What `poll` takes to wait for a change."""
    revision: int
    status: Status
    withheld: list[str]
    """The secrets that `reveal=False` left out."""


class FileMethods(Connection):
    def file(
        self,
        name: str,
        format: FileFormat = "eol",
        *,
        etag: str | None = None,
        at: At = None,
        reveal: bool | None = None,
    ) -> ServerFile:
        """One server's file. If it has secrets, anyone but its machine must say whether to `reveal` or omit them."""
        response = self.request(
            "GET",
            f"/servers/{segment(name)}/file",
            params={"format": format, "at": at, "reveal": reveal},
            headers={"If-None-Match": etag} if etag else None,
        )
        return ServerFile(
            None if response.status_code == 304 else response.content,
            _header(response, "ETag"),
            _header(response, "Galerne-Values-ETag"),
            int(_header(response, "Galerne-Revision")),
            cast(Status, _header(response, "Galerne-Status")),
            _withheld(response),
        )


def _header(response: httpx.Response, name: str) -> str:
    if name not in response.headers:
        raise UnreachableError(f"The answer lacks the header {name}: is a proxy at fault?")
    return response.headers[name]


def _withheld(response: httpx.Response) -> list[str]:
    return [unquote(name) for name in response.headers.get("Galerne-Withheld", "").split(",") if name]
