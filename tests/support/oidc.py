"""A real OpenID Connect provider on loopback. Importing `identity_provider_fixture` gives a test module the fixture."""

import threading
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import flask
import httpx
import oidc_provider_mock
import pytest
from werkzeug.serving import make_server

from galerne.access.grants import parse_group_grants
from galerne.access.oidc import OidcSettings


class IdentityProvider:
    """Accepts any client until `register` is called; `forms` and `edits` let a test see and alter its side."""

    def __init__(self):
        self.app = oidc_provider_mock.app(require_nonce=True)
        self.app.after_request(self._intercept)
        self.server = make_server("127.0.0.1", 0, self.app, threaded=True)
        self.issuer = f"http://127.0.0.1:{self.server.server_port}"
        self.http = httpx.Client(base_url=self.issuer, trust_env=False)
        self.forms = {}
        """By path, the last form received."""
        self.edits = {}
        """By path, a function that gives the JSON to answer in place of the JSON that it is given."""

    def settings(self, group_grants, **others):
        client = {"client_id": "galerne", "client_secret": "client secret"}
        return OidcSettings(
            **{"issuer": self.issuer, "group_grants": parse_group_grants(group_grants)} | client | others
        )

    def register(self, redirect_uri):
        """A client whose secret is checked."""
        client = self.http.post("/oauth2/clients", json={"redirect_uris": [redirect_uri]}).raise_for_status().json()
        return {"client_id": client["client_id"], "client_secret": client["client_secret"]}

    def set_user(self, subject, **claims):
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()

    def authorize(self, url, subject=None):
        """Signs in at the provider's page, or declines with no subject. Gives the URL that the browser is sent to."""
        return self.http.post(url, data={"sub": subject} if subject else {"action": "deny"}).headers["location"]

    def _intercept(self, response):
        self.forms[flask.request.path] = flask.request.form.to_dict()
        if edit := self.edits.get(flask.request.path):
            response.set_data(flask.json.dumps(edit(response.get_json())))
        return response


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


@contextmanager
def running_provider():
    provider = IdentityProvider()
    thread = threading.Thread(target=provider.server.serve_forever, args=(0.01,))
    with pytest.MonkeyPatch.context() as patch, provider.http:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # The provider's own switch for plain HTTP.
        thread.start()
        try:
            yield provider
        finally:
            provider.server.shutdown()
            thread.join()


@pytest.fixture(name="identity_provider")
def identity_provider_fixture():
    with running_provider() as provider:
        yield provider
