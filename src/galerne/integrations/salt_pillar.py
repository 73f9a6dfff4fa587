"""Galerne as an external pillar of Salt. `galerne salt-module` prints this file.

    ext_pillar:
      - galerne:
          url: https://galerne.example.org
          token_file: /etc/salt/galerne.token

It runs in Salt's own Python, so it uses the standard library only. Every failure is raised: Salt then refuses to run
states, whereas an empty pillar would let them run.
"""

from __future__ import annotations

import json
import re
import ssl
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener


class GalernePillarError(Exception):
    """Its text reaches the minion, so it never holds the token or a value."""


class _NoRedirect(HTTPRedirectHandler):
    """The token would follow a redirection, to whatever host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def ext_pillar(
    minion_id: str,
    pillar: object,
    url: str,
    token_file: str,
    secrets: str = "reveal",
    domain: str = "",
    ca_file: str | None = None,
    timeout: float = 30,
) -> dict[str, Any]:
    """The server is found by the minion's id, which its key proves; never by a grain, which the minion chooses."""
    name = minion_id
    if domain and name.lower().endswith(suffix := f".{domain.strip('.').lower()}"):
        name = name[: -len(suffix)]
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
        raise GalernePillarError(f"{name!r} cannot be the name of a server in Galerne")
    if not url.startswith(("http://", "https://")):
        raise GalernePillarError("url must start with https:// or http://")
    address = f"{url.rstrip('/')}/api/v1/servers/{name}/configuration?{urlencode({'secrets': secrets})}"
    request = Request(address, headers={"Authorization": f"Bearer {_token(token_file)}"})
    try:
        opener = build_opener(_NoRedirect, HTTPSHandler(context=ssl.create_default_context(cafile=ca_file)))
        with opener.open(request, timeout=float(timeout)) as response:
            body = response.read()
    except HTTPError as error:
        raise GalernePillarError(_refusal(error)) from None
    except (OSError, HTTPException) as error:
        raise GalernePillarError(f"Cannot reach Galerne at {url}: {getattr(error, 'reason', error)}") from None
    try:
        document = json.loads(body)
        return {"galerne": dict(document["values"]), "galerne_server": dict(document["server"])}
    except (ValueError, KeyError, TypeError):
        raise GalernePillarError(f"What answers at {url} is not Galerne") from None


def _token(path: str) -> str:
    try:
        token = Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise GalernePillarError(f"Cannot read the token_file {path}: {error.strerror}") from None
    if not re.fullmatch(r"[!-~]+", token):
        raise GalernePillarError(f"The token_file {path} must hold a token and nothing else")
    return token


def _refusal(error: HTTPError) -> str:
    try:
        problem = json.load(error)
        faults = [": ".join(filter(None, (fault["variable"], fault["message"]))) for fault in problem["errors"]]
        return "; ".join([problem["detail"], *faults])
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        return f"Galerne's address answers {error.code} {error.reason}"
