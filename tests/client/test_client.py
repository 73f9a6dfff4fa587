"""The client against a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from galerne.client import Client
from galerne.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from tests.cli.running import small_fleet


@pytest.fixture
def client(server, tmp_path):
    server.api.apply(small_fleet(tmp_path))
    with Client(server.url, server.token) as opened:
        yield opened


def setting(target, **values):
    return [{"op": "set", "target": target, "values": values}]


def test_a_change_is_previewed_committed_and_read_back(client):
    preview = client.change(setting("variant/east", mtu=1300), dry_run=True, limit=1)
    assert (preview["revision"], preview["plan"]["changed"], preview["plan"]["changed_servers"]) == (None, 2, ["gw-a"])
    assert client.change(setting("variant/east", mtu=1300), plan_id=preview["plan"]["id"])["revision"] == 2
    assert client.values("gw-a")["values"]["mtu"] == 1300
    assert client.values("variant/east", at=1)["values"]["mtu"] == 1400
    assert client.explain("server/gw-a", "mtu")["source"]["revision"] == 2


def test_refusals_come_back_as_the_errors_that_they_were(client, server):
    with pytest.raises(InvalidError) as refusal:
        client.change(setting("server/gw-a", mtu="big", ntpp="a"))
    assert [(each.place, each.variable) for each in refusal.value.faults] == [
        ("server/gw-a", "mtu"),
        ("server/gw-a", "ntpp"),
    ]
    with pytest.raises(ConflictError, match="stale"):
        client.change(setting("server/gw-a", mtu=1300), plan_id="old")
    with pytest.raises(InvalidError, match="no query parameter 'selecter'; did you mean 'selector'"):
        client.get("/servers", selecter="site=a")
    with Client(server.url, server.user("ada", "viewer").token) as viewer, pytest.raises(ForbiddenError):
        viewer.change(setting("server/gw-a", mtu=1300))


def test_a_name_is_never_read_as_part_of_the_address(client):
    for name in ("..", "", "gw-a/values", "gw-a?x", "gw-a#x", "gw-%61"):
        with pytest.raises(NotFoundError):
            client.server(name)


def test_polling_wakes_only_for_this_servers_values(client):
    etag, first = client.poll("gw-a")
    assert first["values"]["mtu"] == 1400
    assert client.poll("gw-a", etag, wait=0.05) == (etag, None)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.poll, "gw-a", etag, wait=60)
        client.change(setting("server/gw-b", mtu=1200))
        client.change(setting("server/gw-a", mtu=1300))
        assert waiting.result().document["values"]["mtu"] == 1300


def test_lists_are_read_to_their_last_page(client, monkeypatch):
    assert [each["name"] for each in client.servers(page=1)["servers"]] == ["files-a", "gw-a", "gw-b"]
    assert len(client.variants(page=2)["variants"]) == 3
    monkeypatch.setattr("galerne.client.fleet.PAGE", 1)
    assert [each["variable"] for each in client.overrides("base")["overrides"]] == ["ntp", "mtu"]


def test_an_export_streams_one_revision(client):
    export = client.export(["site=b", "model=base,site=a"])
    assert (export.revision, export.servers) == (1, 3)
    assert list(export) == [client.values(name) for name in ("files-a", "gw-a", "gw-b")]
    with pytest.raises(InvalidError, match="empty"):
        client.export("")


def test_a_draft_is_edited_saved_and_gone(client):
    draft = client.open_draft("gw-a")["draft_id"]
    client.edit_draft(draft, {"mtu": {"value": 1300}})
    assert [each["draft_id"] for each in client.drafts()["drafts"]] == [draft]
    assert client.save_draft(draft, message="Tunnel")["revision"] == 2
    assert client.report("gw-a", {"mtu": 1400})["drift"] == ["mtu"]
    other = client.open_draft("variant/east")["draft_id"]
    client.discard_draft(other)
    with pytest.raises(NotFoundError):
        client.draft(other)
