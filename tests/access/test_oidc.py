import json
from dataclasses import replace
from datetime import timedelta

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jws, jwt
from joserfc.jwk import OctKey, RSAKey

from galerne.access.oidc import OidcSettings, SingleSignOn
from galerne.access.principals import Grant, Principal
from galerne.access.records import Identity, utc_now
from galerne.errors import InvalidError, UnauthenticatedError, UnavailableError
from tests.support.accounts import quick_accounts
from tests.support.oidc import query_of, running_provider

BACK = "http://127.0.0.1/auth/callback"
MAPPING = "ops=admin+reveal;bfc=editor@variant/essl-bfc"
BFC = Grant("editor", variant="essl-bfc")
DISCOVERY, TOKEN = "/.well-known/openid-configuration", "/oauth2/token"


@pytest.fixture(scope="module")
def running():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(running):
    running.edits.clear()
    running.set_user("u1", preferred_username="alice", groups=["bfc", "chess"])
    return running


@pytest.fixture
def sso(provider):
    return SingleSignOn(provider.settings(MAPPING))


@pytest.fixture(scope="module")
def key():
    return RSAKey.generate_key(2048, auto_kid=True)


def come_back(provider, sso, subject="u1"):
    url, kept = sso.begin(BACK)
    return query_of(provider.authorize(url, subject)), kept


def sign_in(provider, sso):
    return sso.finish(BACK, *come_back(provider, sso))


def sign_again(provider, key, algorithm="RS256", publish=True, **changes):
    """Makes the provider send its ID token with other claims; None removes one."""

    def edit(tokens):
        claims = jws.extract_compact(tokens["id_token"].encode()).payload
        claims = {name: value for name, value in (json.loads(claims) | changes).items() if value is not None}
        return tokens | {"id_token": jwt.encode({"alg": algorithm, "kid": key.kid}, claims, key)}

    provider.edits[TOKEN] = edit
    if publish:
        provider.edits["/jwks"] = lambda _: {"keys": [key.as_dict(private=algorithm == "HS256")]}


def test_groups_become_the_grants_of_a_session(provider, database):
    sso = SingleSignOn(provider.settings(MAPPING, **provider.register(BACK)))
    identity = sign_in(provider, sso)
    assert identity == Identity(provider.issuer, "u1", "alice", ("bfc", "chess"), (BFC,))
    assert quick_accounts(database, utc_now).sign_in_identity(identity).principal == Principal("alice@sso", (BFC,))


def test_the_code_is_exchanged_with_the_verifier_of_its_challenge(provider, sso):
    url, kept = sso.begin(BACK)
    sso.finish(BACK, query_of(provider.authorize(url, "u1")), kept)
    verifier, asked = provider.forms[TOKEN]["code_verifier"], query_of(url)
    assert (asked["code_challenge"], asked["code_challenge_method"]) == (create_s256_code_challenge(verifier), "S256")
    assert verifier not in url


@pytest.mark.parametrize(
    ("claim", "claims", "grants"),
    [
        ("groups", {"groups": "bfc"}, (BFC,)),
        ("realm_access.roles", {"realm_access": {"roles": ["bfc", 3]}}, (BFC,)),
        ("https://example.org/groups", {"https://example.org/groups": ["bfc"]}, (BFC,)),
        ("groups", {"groups": "not-bfc"}, ()),
        ("groups", {}, ()),
    ],
)
def test_groups_are_read_as_providers_write_them(provider, claim, claims, grants):
    provider.set_user("u1", **claims)
    sso = SingleSignOn(provider.settings(f"{MAPPING};*=viewer", groups_claim=claim, issuer=f"{provider.issuer}/"))
    assert sign_in(provider, sso).grants == (*grants, Grant("viewer"))


def test_groups_left_out_of_the_token_come_from_the_same_users_information(provider, sso, key):
    sign_again(provider, key, groups=None)
    assert sign_in(provider, sso).grants == (BFC,)
    provider.edits["/userinfo"] = lambda claims: claims | {"sub": "u2"}
    with pytest.raises(UnauthenticatedError, match="another user"):
        sign_in(provider, sso)


def test_an_answer_works_once_and_only_in_the_browser_that_asked(provider, sso):
    query, kept = come_back(provider, sso)
    for other in (None, "", "é.é.é", sso.begin(BACK)[1]):
        with pytest.raises(UnauthenticatedError, match="browser"):
            sso.finish(BACK, query, other)
    with pytest.raises(UnauthenticatedError, match="no code"):
        sso.finish(BACK, query | {"code": ""}, kept)
    assert sso.finish(BACK, query, kept).subject == "u1"
    with pytest.raises(UnauthenticatedError, match="invalid_grant"):
        sso.finish(BACK, query, kept)


def test_a_declined_sign_in_says_so(provider, sso):
    with pytest.raises(UnauthenticatedError, match="access_denied"):
        sso.finish(BACK, *come_back(provider, sso, subject=None))


@pytest.mark.parametrize(
    "changes",
    [
        {"iss": "https://other.example.org"},
        {"aud": "other", "azp": "galerne"},
        {"nonce": "other"},
        {"nonce": None},
        {"exp": None},
    ],
)
def test_a_token_with_a_wrong_claim_is_refused(provider, sso, key, changes):
    sign_again(provider, key, **changes)
    with pytest.raises(UnauthenticatedError, match=f"not valid .*{next(iter(changes))}"):
        sign_in(provider, sso)


def test_an_expired_token_is_refused(provider, sso):
    with pytest.raises(UnauthenticatedError, match="expired"):
        sign_in(provider, SingleSignOn(sso.settings, lambda: utc_now() + timedelta(hours=2)))


def test_a_token_needs_the_signature_of_a_published_public_key(provider, sso, key):
    sign_again(provider, key, publish=False)
    provider.edits["/jwks"] = lambda keys: {"keys": [keys["keys"][0] | {"kid": key.kid}]}
    with pytest.raises(UnauthenticatedError, match="bad_signature"):
        sign_in(provider, sso)
    sign_again(provider, OctKey.generate_key(auto_kid=True), "HS256")
    with pytest.raises(UnauthenticatedError, match="algorithm"):
        sign_in(provider, sso)
    provider.edits[TOKEN] = lambda tokens: tokens | {"id_token": "not a token"}
    with pytest.raises(UnauthenticatedError, match="ID token"):
        sign_in(provider, sso)


def test_a_wrong_client_secret_is_named_but_not_shown(provider):
    settings = provider.settings(MAPPING, **provider.register(BACK) | {"client_secret": "mistyped"})
    with pytest.raises(UnavailableError, match="client id or secret") as refusal:
        sign_in(provider, SingleSignOn(settings))
    assert "mistyped" not in f"{refusal.value} {settings}"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda described: described | {"issuer": "https://other.example.org"}, "calls itself"),
        (lambda described: described | {"token_endpoint": None}, "token_endpoint is not an https"),
        (lambda described: [described], "not a JSON object"),
    ],
)
def test_a_provider_that_describes_itself_badly_is_not_used(provider, sso, edit, cause):
    provider.edits[DISCOVERY] = edit
    with pytest.raises(UnavailableError, match=cause):
        sso.begin(BACK)


def test_a_wrong_path_or_a_stopped_provider_is_reported(provider, sso):
    with pytest.raises(UnavailableError, match="status 404"):
        SingleSignOn(replace(sso.settings, issuer=f"{provider.issuer}/realm")).begin(BACK)
    with running_provider() as stopped:
        settings = stopped.settings(MAPPING)
    with pytest.raises(UnavailableError, match="cannot be reached"):
        SingleSignOn(settings).begin(BACK)


def test_bad_settings_are_reported_together():
    with pytest.raises(InvalidError) as refusal:
        OidcSettings("http://sso.example.org", "", scopes="email")
    assert [fault.place for fault in refusal.value.faults] == ["issuer", "client id", "group grants", "scopes"]
