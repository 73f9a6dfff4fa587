"""Users, tokens and sign-in links, through the API."""

from datetime import datetime, timedelta

import httpx
import pytest

from galerne.errors import ForbiddenError
from galerne.usecases import accounts, tokens
from galerne.usecases.caller import Caller
from tests.access.regions import journal, ok, refused, using

PASSWORD = "correct horse battery"


def log_in(server, user, password=PASSWORD, **more):
    body = {"user": user, "password": password, **more}
    return httpx.post(f"{server.url}/api/v1/login", json=body, trust_env=False)


def token(server, api, **body):
    return using(server, ok(api.post("/tokens", json={"label": "test", **body}))["token"])


def test_a_user_is_made_signs_in_and_is_removed_and_the_journal_says_so(fleet):
    ok(fleet.api.post("/users", json={"name": "ana", "password": PASSWORD, "grants": ["viewer@variant/east"]}))
    issued = ok(log_in(fleet, "ANA"))
    ana = using(fleet, issued["token"])
    assert ana.read("/me")["grants"] == ["viewer@variant/east"]
    ok(fleet.api.patch("/users/ana", json={"add_grants": ["editor@region=west"]}))
    ok(fleet.api.patch("/users/ana", json={"remove_grants": ["viewer@variant/east"]}))
    assert [each["name"] for each in ana.read("/servers")["servers"]] == ["rival-1", "rival-2"]
    refused(ana.put("/me/password", json={"current": "not the one", "new": "a new password"}), 403, "is wrong")
    ok(ana.put("/me/password", json={"current": PASSWORD, "new": "a new password"}))
    refused(log_in(fleet, "ana"), 401)
    ok(fleet.api.patch("/users/ana", json={"disabled": True}))
    refused(ana.get("/me"), 401, "disabled")
    ok(fleet.api.patch("/users/ana", json={"disabled": False}))
    ok(ana.delete(f"/tokens/{issued['id']}"))
    refused(ana.get("/me"), 401, "revoked")
    ok(fleet.api.delete("/users/ana"))
    entries = journal(fleet, kind="account")[::-1]
    assert [(each["author"], *each["message"].split()[:3]) for each in entries] == [
        ("admin", "Created", "the", "user"),
        ("ana", "Created", "the", "token"),
        ("admin", "ana", "now", "has"),
        ("admin", "ana", "now", "has"),
        ("ana", "Changed", "their", "own"),
        ("admin", "Disabled", "the", "user"),
        ("admin", "Enabled", "the", "user"),
        ("ana", "Revoked", "the", "token"),
        ("admin", "Deleted", "the", "user"),
    ]
    assert not any(secret in str(entries) for secret in (PASSWORD, issued["token"]))


def test_every_wrong_grant_is_reported_and_no_user_is_made(fleet):
    grants = ["editor@variant/eats", "viewer@var.mtu=1500", "viewer@group=pilots", "editer", "viewer@region=east"]
    errors = refused(fleet.api.post("/users", json={"name": "ana", "grants": grants}), 422, "'east'")["errors"]
    assert [each["place"] for each in errors] == ["grant 1", "grant 2", "grant 3", "grant 4"]
    refused(fleet.api.get("/users/ana"), 404)
    refused(fleet.api.patch("/users/admin", json={"remove_grants": ["viewer"]}), 422, "does not have viewer")
    refused(fleet.api.patch("/users/admin", json={"grants": ["viewer"]}), 409, "last admin")


def test_tokens_are_their_users_own(fleet):
    ana, bob = fleet.user("ana", "maintainer"), fleet.user("bob", "viewer")
    [theirs] = bob.read("/tokens")["tokens"]
    refused(ana.get("/tokens", params={"user": "bob"}), 403)
    refused(ana.get("/tokens", params={"everyone": True}), 403)
    refused(ana.post("/tokens", json={"label": "x", "user": "bob"}), 403)
    refused(ana.post("/links", json={"user": "bob"}), 403)
    assert refused(ana.delete(f"/tokens/{theirs['id']}"), 404) == refused(ana.delete("/tokens/000000000000"), 404)
    assert {each["user"] for each in fleet.api.read("/tokens", everyone=True)["tokens"]} == {"admin", "ana", "bob"}
    assert token(fleet, fleet.api, user="bob").read("/me")["name"] == "bob"
    ok(fleet.api.delete(f"/tokens/{theirs['id']}"))
    refused(bob.get("/me"), 401)


def test_a_narrowed_token_makes_nothing_wider(fleet):
    ana = fleet.user("ana", "editor+reveal", password=PASSWORD)
    narrow = token(fleet, ana, role="viewer", reveal=False)
    assert narrow.read("/me")["narrowed"]
    refused(narrow.post("/tokens", json={"label": "x", "role": "editor"}), 403, "wider")
    refused(narrow.post("/tokens", json={"label": "x", "reveal": True}), 403, "wider")
    refused(narrow.post("/links", json={}), 403, "narrowed")
    refused(narrow.put("/me/password", json={"current": PASSWORD, "new": PASSWORD}), 403, "narrowed")
    refused(narrow.post("/machine-tokens", json={"servers": ["east-1"]}), 403)
    refused(narrow.delete(f"/tokens/{ana.read('/me')['token_id']}"), 403, "narrowed")
    assert token(fleet, narrow).read("/me")["grants"] == ["viewer"]
    ok(narrow.delete(f"/tokens/{narrow.read('/me')['token_id']}"))


@pytest.mark.parametrize("how", ["grant", "token"])
def test_an_admin_who_may_not_reveal_cannot_obtain_the_right(fleet, how):
    blind = fleet.user("ana", "admin") if how == "grant" else token(fleet, fleet.api, reveal=False)
    fleet.user("sees", "viewer+reveal@region=east")
    refused(blind.post("/users", json={"name": "bob", "grants": ["viewer+reveal"]}), 403)
    refused(blind.patch(f"/users/{blind.read('/me')['name']}", json={"add_grants": ["viewer+reveal"]}), 403)
    refused(blind.patch("/users/sees", json={"password": PASSWORD}), 403)
    refused(blind.post("/links", json={"user": "sees"}), 403)
    assert blind.post("/tokens", json={"label": "x", "user": "sees", "reveal": True}).status_code == 403
    assert token(fleet, blind, user="sees", reveal=False).read("/me")["grants"] == ["viewer@region=east"]
    ok(blind.post("/users", json={"name": "bob", "grants": ["admin"], "password": PASSWORD}))
    ok(blind.patch("/users/sees", json={"add_grants": ["viewer"]}))


def test_a_token_makes_nothing_that_outlives_it(fleet):
    brief = token(fleet, fleet.user("ana", "editor+reveal"), expires="5m")
    end = brief.read("/me")["expires"]
    for expires in ("1h", "never"):
        refused(brief.post("/tokens", json={"label": "x", "expires": expires}), 403, "lasts longer")
        refused(brief.post("/machine-tokens", json={"servers": ["east-1"], "expires": expires}), 403, "lasts longer")
    assert ok(brief.post("/tokens", json={"label": "x"}))["expires"] == end
    assert ok(brief.post("/tokens", json={"label": "x", "expires": "1m"}))["expires"] < end
    assert ok(brief.post("/machine-tokens", json={"servers": ["east-1"]}))["tokens"][0]["expires"] == end
    refused(brief.put("/me/password", json={"new": PASSWORD}), 403, "outlive")

    link = ok(brief.post("/links", json={}))
    session = accounts.sign_in_by_link(fleet.parts, link["url"].removeprefix(fleet.url + accounts.LINK_PATH))
    assert link["expires"] == accounts.time_text(session.expires) == end
    with pytest.raises(ForbiddenError, match="lasts longer"):
        tokens.create_token(Caller(fleet.parts, session.principal), "x", expires="1d")


def test_a_password_gives_a_token_of_any_lifetime(fleet):
    ok(fleet.api.put("/me/password", json={"new": PASSWORD}))
    assert ok(log_in(fleet, "admin", expires="never"))["expires"] is None
    issued = ok(log_in(fleet, "admin"))
    created, expires = (datetime.fromisoformat(issued[field]) for field in ("created", "expires"))
    assert expires - created == timedelta(days=90)
    refused(log_in(fleet, "admin", expires="soon"), 422, "not a lifetime")


def test_a_machine_token_is_made_by_someone_who_edits_and_reveals_its_server(fleet):
    def ask(api, **body):
        return api.post("/machine-tokens", json=body)

    refused(ask(fleet.user("blind", "admin"), servers=["east-1"]), 403, "reveal")
    refused(ask(fleet.user("reader", "viewer+reveal"), servers=["east-1"]), 403, "editor")
    ana = fleet.user("ana", "editor", "editor+reveal@variant/east")
    refused(ask(ana, selector=["all"]), 403, "server/rival-1")
    refused(ask(ana, selector=["region=nowhere"]), 422, "no server")
    assert fleet.api.read("/machine-tokens")["tokens"] == []
    made = ok(ask(ana, selector=["region=east"], servers=["east-1"]))["tokens"]
    assert [each["server"] for each in made] == ["east-1", "east-2"]
    machine = using(fleet, made[0]["token"])
    assert machine.values("east-1")["db_password"] == "east's own"
    assert journal(fleet, kind="account")[0]["targets"] == ["server/east-1", "server/east-2"]

    rival = fleet.user("rival", "editor+reveal@variant/rival")
    assert rival.read("/machine-tokens")["tokens"] == []
    refused(rival.delete(f"/tokens/{made[0]['id']}"), 404)
    ok(fleet.user("bob", "editor@region=east").delete(f"/tokens/{made[0]['id']}"))
    refused(machine.get("/servers/east-1/values"), 401)


def test_failed_sign_ins_are_throttled_and_unknown_users_look_like_known_ones(fleet):
    fleet.user("ana", "viewer", password=PASSWORD)
    assert refused(log_in(fleet, "ana", "wrong"), 401) == refused(log_in(fleet, "nobody", "wrong"), 401)
    assert [log_in(fleet, "ana", "wrong").status_code for _ in range(10)] == [401] * 9 + [429]
    answer = log_in(fleet, "ana")
    refused(answer, 429, "try again in")
    assert 0 < int(answer.headers["Retry-After"]) <= 600
