"""The key: lost, wrong, rotated, retired; and values that become secret."""

import re

import pytest

from galerne.access.vault import Vault
from galerne.bus.messages import ProbeReported
from galerne.errors import ConflictError
from galerne.runtime import recovery
from tests.access import traces
from tests.access.regions import journal, ok, populate, refused, setting, update
from tests.support.servers import ThreadServer
from tests.support.waiting import wait_until

MASK = "********"


def key_ids(server):
    """Those that the database's cipher texts name."""
    rows = traces.rows(server, but=["bus_stream"])  # Only a test can put a report on the in-process bus.
    return {found.decode() for found in re.findall(rb"enc:v1:([0-9a-f]{12}):", rows)}


@pytest.mark.parametrize("mishap", ["lost", "wrong", "damaged"])
def test_without_its_key_no_secret_is_written_or_delivered_and_none_is_lost(tmp_path, mishap):
    with ThreadServer(tmp_path / "data") as server:
        populate(server.api)
    path = server.settings.key_path
    key = path.read_bytes()
    path.unlink()
    if mishap == "wrong":
        Vault.open(path, create=True)
    elif mishap == "damaged":
        path.write_bytes(key[:50])
    found = path.read_bytes() if path.exists() else None

    with ThreadServer(tmp_path / "data") as server:
        api, machine = server.api, server.machine("east-1")
        assert api.read("/keys")["fault"]
        refused(api.attempt(setting("server/east-1", db_password="new")), 503, "key file")
        refused(api.post("/servers/east-1/reports", json={"values": {"db_password": "new"}}), 503)
        for what in ("values", "file", "configuration"):
            refused(machine.get(f"/servers/east-1/{what}"), 503)
        for action in ("rotate", "retire"):
            refused(api.post(f"/keys/{action}"), 503)
        api.change(setting("variant/east", motd="written beside a secret"))
        assert api.values("east-1")["db_url"] == MASK
        assert (path.read_bytes() if path.exists() else None) == found

        path.write_bytes(key)
        assert machine.values("east-1")["db_url"] == "db://app:east's own"
        assert api.read("/keys")["fault"] is None
        api.change(setting("server/east-1", db_password="new"))


def test_a_key_that_is_lost_for_good_is_replaced_on_purpose_and_secrets_are_set_again(tmp_path):
    with ThreadServer(tmp_path / "data") as server:
        populate(server.api)
    with pytest.raises(ConflictError, match="works"):
        recovery.replace_key(server.settings)
    server.settings.key_path.unlink()
    assert server.run("key", "replace", "--data", server.data, "--yes").returncode == 0
    with ThreadServer(tmp_path / "data") as server:
        api, east, west = server.api, server.machine("east-1"), server.machine("rival-2")
        assert "db_password on variant/east" in api.read("/keys")["fault"]
        api.change(setting("variant/east", db_password="again"))
        assert east.values("east-1")["db_url"] == "db://app:again"
        refused(west.get("/servers/rival-2/values"), 503, "db_password on variant/rival")
        refused(api.get("/servers/east-1/values?at=1&reveal=true"), 503)
        api.change(setting("variant/rival", db_password="again"), setting("group/rival-vault", db_password="again"))
        assert ok(api.post("/keys/rotate"))["fault"] is None
        assert "Replaced the lost" in journal(server, kind="account")[-1]["message"]


def test_rotation_encrypts_everything_anew_and_old_dumps_last_until_retirement(tmp_path, database_url):
    with ThreadServer(tmp_path / "data", database_url=database_url) as server:
        api = server.api
        populate(api)
        api.change(setting("variant/east", db_password="second"))
        draft = f"/drafts/{ok(api.post('/servers/east-2/drafts'))['draft_id']}"
        ok(api.patch(draft, json={"edits": {"db_password": {"value": "drafted"}}}))
        ok(api.post("/servers/east-1/reports", json={"values": {"db_password": "probed"}}))
        server.parts.bus.publish(ProbeReported(server_id=9, values={"db_password": "late"}))
        [letter] = wait_until(lambda: api.read("/dead-letters")["dead_letters"], "a dead letter")
        dumped = update("variant/rival", **api.read("/dump")["fleet"]["variants"]["east"])
        etag, old = api.get("/servers/east-1/values").headers["ETag"], api.read("/keys")["current"]
        assert key_ids(server) == {old}

        new = ok(api.post("/keys/rotate"))["current"]
        assert key_ids(server) == {new}
        assert api.get("/servers/east-1/values").headers["ETag"] == etag
        api.change(dumped, dry_run=True)
        assert ok(api.post("/keys/retire"))["retired"] == [old]
        refused(api.attempt(dumped), 422, "cannot decrypt")

    with ThreadServer(tmp_path / "data", database_url=database_url) as server:
        api = server.api
        assert api.values("east-1", at=1, reveal=True)["db_password"] == "east's own"
        ok(api.post(f"{draft}/save", json={}))
        ok(api.post("/drift/adopt", json={"selector": ["all"]}))
        assert [api.values(f"east-{n}", reveal=True)["db_password"] for n in (1, 2)] == ["probed", "drafted"]
        api.change(update("server/rival-2", id=9))
        ok(api.post(f"/dead-letters/{letter['id']}/replay"))
        assert [each["message"].split()[0] for each in journal(server, kind="account")] == ["Retired", "Rotated"]


def test_retiring_after_a_rotation_that_was_cut_short_loses_nothing(tmp_path):
    with ThreadServer(tmp_path / "data") as server:
        populate(server.api)
        server.parts.vault.rotate()
    with ThreadServer(tmp_path / "data") as server:
        assert ok(server.api.post("/keys/retire"))["retired"]
    with ThreadServer(tmp_path / "data") as server:
        assert server.api.values("east-1", reveal=True)["db_password"] == "east's own"


def test_a_value_that_becomes_secret_is_encrypted_and_masked_in_the_past_too(fleet):
    api = fleet.api
    for value in ("zq-former", "zq-present"):
        api.change(setting("server/east-1", community=value), setting("server/rival-2", community=value))
    api.change({"op": "delete", "target": "server/rival-2"})
    assert traces.holding(traces.stored(fleet), "zq-former") == ["rows", "git", "backup", "files"]

    [warning] = api.change(update("model/base", secrets=["pin_*", "community"]))["plan"]["warnings"]
    assert all(word in warning["message"] for word in ("community", "Git", "backups"))
    assert traces.holding(traces.stored(fleet), "zq-") == ["git"]
    for path in ("/servers/east-1/values?at=2", "/servers/rival-2/sources?at=3", "/revisions/3", "/export?at=2"):
        assert MASK in (text := api.get(path).text) and "zq-" not in text, path
    assert "zq-" not in api.get("/dump?at=2").text
    refused(api.get("/export?at=2&selector=var.community=zq-former"), 422, "is secret")
    assert api.values("east-1", at=2, reveal=True)["community"] == "zq-former"
    ok(api.post("/git/rebuild"))
    assert traces.holding(traces.stored(fleet), "zq-") == []


def test_a_secret_stays_one_when_its_variable_leaves_and_in_the_revisions_where_it_was_one(fleet):
    api = fleet.api
    api.change(update("model/base", secrets=["community"]), setting("server/east-1", community="zq-was-secret"))
    api.change(setting("server/east-1", community="open"), update("model/base", secrets=[]))
    assert [api.values("east-1", at=at)["community"] for at in (2, 3)] == [MASK, "open"]
    assert "zq-" not in api.get("/revisions/3").text
    ok(api.post("/git/rebuild"))

    api.change(setting("server/east-1", db_url="zq-calculated-or-not"))
    empty = [{"name": "empty.xml", "text": "<creole><variables/></creole>"}]
    api.change(update("model/base", dictionaries=empty), update("model/other", dictionaries=empty))
    assert api.read("/servers/east-1/sources")["orphans"]["db_url"]["value"] == MASK
    assert traces.holding(traces.stored(fleet), "zq-") == []
