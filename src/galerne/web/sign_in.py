"""Signing in, by password, single sign-on or link, and signing out."""

import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Form, Query, Request, Response

from galerne.access.oidc import SingleSignOn
from galerne.access.records import Session, utc_now
from galerne.errors import GalerneError, NotFoundError, UnauthenticatedError
from galerne.usecases import accounts
from galerne.web import site
from galerne.web.languages import translator
from galerne.web.rendering import json, render
from galerne.web.routing import PUBLIC, SignedIn, router

HOME = "/servers"
_FLOW_COOKIE = "galerne_sign_on"
_FLOW_SECONDS = 600
_CALLBACK = "/login/callback"
# Browsers read `//host` and `/\host` as other sites, and skip tabs and line ends.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,2000}")

Next = Annotated[str, Query(alias="next")]
Text = Annotated[str, Form()]

routes = router()


@routes.get("/")
async def home(request: Request) -> Response:
    return site.redirect(request, HOME)


@routes.get("/login", openapi_extra=PUBLIC)
def form(request: Request, to: Next = "") -> Response:
    return site.redirect(request, _local(to)) if "galerne.session" in request.scope else _form(request, to)


@routes.post("/login", openapi_extra=PUBLIC)
def with_password(request: Request, name: Text = "", password: Text = "", to: Next = "") -> Response:
    address = request.client.host if request.client else None
    try:
        return _enter(request, accounts.sign_in(site.site_of(request).parts, name, password, address), to)
    except UnauthenticatedError:
        _ = translator(request).gettext
        return _form(request, to, UnauthenticatedError(_("Wrong user name or password.")), name)
    except GalerneError as error:
        return _form(request, to, error, name)


@routes.get("/login/sso", openapi_extra=PUBLIC)
def to_provider(request: Request, to: Next = "") -> Response:
    try:
        address, kept = _provider(request).begin(site.base_url(request) + _CALLBACK)
    except GalerneError as error:
        return _form(request, to, error)
    response = site.redirect(request, address)
    site.set_cookie(request, response, _FLOW_COOKIE, f"{kept}~{quote(_local(to)[:1000], safe='')}", _FLOW_SECONDS)
    return response


@routes.get(_CALLBACK, openapi_extra=PUBLIC)
def from_provider(request: Request) -> Response:
    kept, _, to = unquote(request.cookies.get(_FLOW_COOKIE, "")).partition("~")
    try:
        identity = _provider(request).finish(site.base_url(request) + _CALLBACK, request.query_params, kept)
        response = _enter(request, accounts.sign_in_identity(site.site_of(request).parts, identity), to)
    except GalerneError as error:
        response = _form(request, to, error)
    response.delete_cookie(_FLOW_COOKIE)
    return response


@routes.get("/link/{code}", openapi_extra=PUBLIC)
def with_link(request: Request, code: str, to: Next = "") -> Response:
    try:
        return _enter(request, accounts.sign_in_by_link(site.site_of(request).parts, code), to)
    except UnauthenticatedError:
        if "galerne.session" in request.scope:  # The same link, opened twice.
            return site.redirect(request, _local(to))
        _ = translator(request).gettext
        return _form(request, to, UnauthenticatedError(_("This link was already used, or has expired.")))


@routes.post("/logout")
def sign_out(request: Request, session: SignedIn) -> Response:
    site.site_of(request).parts.accounts.sessions.sign_out(session.secret)
    response = site.redirect(request, "/login")
    response.delete_cookie(site.SESSION_COOKIE)
    return response


@routes.get("/session")
async def current(session: SignedIn) -> Response:
    """Lets a page that stayed open carry on, once its user has signed in again in another tab."""
    return json({"user": session.principal.name, "csrf": session.csrf})


def _form(request: Request, to: str, error: GalerneError | None = None, name: str = "") -> Response:
    known = request.cookies.get(site.VISITOR_COOKIE, "")
    token = known if re.fullmatch(r"[0-9a-f]{64}", known) else secrets.token_hex(32)
    offered = site.site_of(request).single_sign_on is not None
    context = {"csrf": token, "to": to and _local(to), "error": error, "name": name, "single_sign_on": offered}
    response = render(request, "login.html", error.status if error else 200, **context)
    site.set_cookie(request, response, site.VISITOR_COOKIE, token)
    return response


def _enter(request: Request, session: Session, to: str) -> Response:
    if former := request.scope.get("galerne.session"):
        site.site_of(request).parts.accounts.sessions.sign_out(former.secret)
    response = site.redirect(request, _local(to))
    seconds = int((session.expires - utc_now()).total_seconds())
    site.set_cookie(request, response, site.SESSION_COOKIE, session.secret, seconds)
    return response


def _provider(request: Request) -> SingleSignOn:
    if provider := site.site_of(request).single_sign_on:
        return provider
    raise NotFoundError(translator(request).gettext("Single sign-on is not set up on this server."))


def _local(to: str) -> str:
    return to if _LOCAL_PATH.fullmatch(to) else HOME
