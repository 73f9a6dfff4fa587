"""Requests, and how they fail. Each subject of the client is a subclass of `Connection`."""

import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import orjson

from galerne.client import settings
from galerne.errors import Fault, GalerneError, InvalidError, NotFoundError, UnavailableError, did_you_mean, error_for

_CONNECT_SECONDS = 10.0
_WRITE_SECONDS = 3600.0
"""A write that is given up on may still land, so it is given all the time that a huge fleet needs."""
_PROBLEM_MEMBERS = ("type", "title", "status", "detail", "errors")
_LAYER_KINDS = ("server", "variant", "group")


class UnreachableError(UnavailableError):
    """No whole answer came from Galerne."""


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        token_file: str | Path | None = None,
        ca_file: str | Path | None = None,
        timeout: float = 120.0,
    ) -> None:
        """What is not given comes from GALERNE_URL, GALERNE_TOKEN, GALERNE_TOKEN_FILE and GALERNE_CA_FILE,
        else from the server that runs on this machine. `timeout` bounds each silence of a read, in seconds.
        """
        self.url, self.timeout = settings.find_url(url), timeout
        token = settings.find_token(self.url, token, token_file)
        verify = self.url.lower().startswith("https:") and _trust(ca_file or os.environ.get("GALERNE_CA_FILE"))
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1",
                headers={"Authorization": f"Bearer {token}", "User-Agent": "galerne"},
                verify=verify,
                trust_env=not settings.is_loopback(self.url),
            )
        except (httpx.InvalidURL, ValueError, ImportError):
            raise InvalidError(f"Cannot use {self.url}: check that URL, and the proxy settings (HTTPS_PROXY)") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, /, **params: Any) -> Any:
        """The JSON document of a path under /api/v1. Parameters that are None are left out."""
        return self.document(self.request("GET", path, params=params))

    def post(self, path: str, body: Any = None, /, **params: Any) -> Any:
        return self.document(self.request("POST", path, params=params, body=body))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """A whole response; the options are those of `stream`."""
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Iterator[httpx.Response]:
        """A successful (or 304) response, not read yet. `body` is sent as JSON, unless it is bytes."""
        seconds = timeout or (self.timeout if method == "GET" else _WRITE_SECONDS)
        if body is not None and not isinstance(body, bytes):
            body, headers = _encoded(body), {"Content-Type": "application/json", **(headers or {})}
        try:
            with self._http.stream(
                method,
                path,
                params={name: value for name, value in (params or {}).items() if value is not None},
                content=body,
                headers=headers,
                timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            ) as response:
                if not response.is_success and response.status_code != 304:
                    response.read()
                    raise self._refusal(response)
                yield response
        except httpx.RequestError as error:
            raise self._silence(method, error) from None
        except httpx.InvalidURL as error:
            raise InvalidError(f"The request cannot be sent: {error}") from None
        except UnicodeEncodeError:
            raise InvalidError("The request holds text that is not valid UTF-8") from None

    def document(self, response: httpx.Response) -> Any:
        if response.status_code == 204:
            return None
        try:
            return orjson.loads(response.content)
        except ValueError:
            raise UnreachableError(f"{self.url} did not answer in JSON: is it a Galerne server?") from None

    def _refusal(self, response: httpx.Response) -> GalerneError:
        try:
            problem = orjson.loads(response.content)
            faults = [Fault(each["message"], each["place"], each["variable"]) for each in problem["errors"]]
            extra = {name: value for name, value in problem.items() if name not in _PROBLEM_MEMBERS}
            return error_for(response.status_code)(problem["detail"], faults, **extra)
        except (ValueError, LookupError, TypeError):
            status = f"{self.url} answered {response.status_code} {response.reason_phrase}"
            if response.is_redirect:  # Following it would hand the token to another address.
                return UnreachableError(f"{status}, towards {response.headers.get('location')}: correct GALERNE_URL")
            return UnreachableError(f"{status}, and not as Galerne would: check GALERNE_URL, and any proxy on the way")

    def _silence(self, method: str, error: httpx.RequestError) -> UnreachableError:
        cause = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return UnreachableError(f"The certificate of {self.url} is not trusted ({cause}): see GALERNE_CA_FILE")
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            return UnreachableError(f"Nothing answers at {self.url} ({cause}): is the server running?")
        doubt = "" if method == "GET" else "; a change may still have been written: see `galerne log`"
        return UnreachableError(f"The answer of {self.url} did not come whole ({cause}){doubt}")


def segment(name: str | int) -> str:
    """A name as one step of a path, whatever it holds."""
    text = str(name)
    if not text.strip(".") or "/" in text:  # Routers read these as steps, even when they are escaped.
        raise NotFoundError(f"{text[:200]!r} is not a name")
    return quote(text, safe="", errors="replace")


def layer_path(target: str) -> str:
    """`variant/amon` → `/variants/amon`. A bare name is a server's."""
    kind, _, name = target.partition("/") if "/" in target else ("server", "", target)
    if kind not in _LAYER_KINDS:
        hint = f"; a model's values are on variant/{name}" if kind == "model" else did_you_mean(kind, _LAYER_KINDS)
        raise InvalidError(f"Expected server/NAME, variant/NAME or group/NAME, not {target[:200]!r}{hint}")
    return f"/{kind}s/{segment(name)}"


def _encoded(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except TypeError as error:
        raise InvalidError(f"The request cannot be written as JSON: {error}") from None


def _trust(ca_file: str | Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise InvalidError(f"Cannot use the certificates of {ca_file}: {error.strerror}") from None
