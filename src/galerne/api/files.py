"""Configurations as files."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Header, Query, Response

from galerne.api.routing import At, Who, router
from galerne.documents.files import FileFormat
from galerne.usecases import files

routes = router("Files")

Reveal = Annotated[
    bool | None,
    Query(description="True gives the secrets and false leaves them out. Required if there are any, but of a machine"),
]
_MEDIA_TYPES = {
    "eol": "application/json",
    "json": "application/json",
    "yaml": "application/yaml",
    "shell": "text/plain",
}
_MOST_WITHHELD = 100


@routes.get(
    "/servers/{name}/file",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}, 304: {}},
)
def server_file(
    caller: Who,
    name: str,
    format: FileFormat = "eol",
    at: At = None,
    reveal: Reveal = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """`eol` holds what the layers store; the other formats hold every value.

    `ETag` is that of the file's content, and `Galerne-Values-ETag` that of the server's values. `Galerne-Revision`
    and `Galerne-Status` come with a 304 too. `Galerne-Withheld` names the secrets that were left out.
    """
    known = [tag.strip().removeprefix("W/").strip('"') for tag in if_none_match.split(",") if tag]
    file = files.read(caller, name, format, at, reveal, known)
    headers = {
        "ETag": f'"{file.etag}"',
        "Galerne-Revision": str(file.revision),
        "Galerne-Status": file.status,
        "Galerne-Values-ETag": f'W/"{file.values_etag}"',
        **_withheld(file.withheld),
    }
    if file.content is None:
        return Response(None, 304, headers)
    return Response(file.content, headers=headers, media_type=_MEDIA_TYPES[format])


def _withheld(names: list[str]) -> dict[str, str]:
    return {"Galerne-Withheld": ",".join(map(quote, names[:_MOST_WITHHELD]))} if names else {}
