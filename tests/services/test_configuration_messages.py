"""What outside systems send, with NATS but no PostgreSQL, and with PostgreSQL but no NATS."""

import uuid

import pytest

from galerne.bus import messages
from galerne.bus.cloudevents import Frame
from galerne.errors import GalerneError
from tests.creole import dictionaries as xml
from tests.support.engine import model, op, set_
from tests.support.outside import Outside, cloud_event
from tests.support.small_fleet import OPERATIONS, base_dictionary, galerne, head, rows, settled


class Inside:
    """The same messages, for the bus that no other process can reach."""

    def __init__(self, bus):
        self.bus = bus

    def publish(self, topic, id=None, /, **data):
        self.publish_bytes(topic, cloud_event(topic, data, id))

    def publish_bytes(self, topic, body):
        self.bus.send([Frame(str(uuid.uuid4()), topic, body)])

    def call(self, topic, /, **data):
        [call] = [each for each in messages.CALLS if each.topic == topic]
        try:
            return self.bus.call(call(**data)).model_dump()
        except GalerneError as error:
            return {"status": error.status, "detail": error.detail}


@pytest.fixture(params=["nats without postgresql", "postgresql without nats"])
def fleet(request, tmp_path):
    nats = request.getfixturevalue("nats") if request.param.startswith("nats") else None
    with galerne(tmp_path, None if nats else request.getfixturevalue("postgres_url"), nats) as running:
        running.api.change(*OPERATIONS)
        running.system = Outside(nats.url) if nats else Inside(running.parts.bus)
        yield running


def send(fleet, topic, id=None, **data):
    fleet.system.publish(topic, id, **data)
    settled(fleet)


def letters(fleet):
    return fleet.api.read("/dead-letters")["dead_letters"]


def update(fleet, text):
    reply = fleet.system.call("model.update", model="base", user="bob", dictionaries=[{"name": "d.xml", "text": text}])
    settled(fleet)
    return reply


def test_each_event_is_applied_once_and_a_duplicate_undoes_nothing(fleet):
    api = fleet.api
    events = [
        ("server.created", {"name": "n", "model": "base", "variants": ["east"], "tags": {"ring": "pilot"}}),
        ("probe.reported", {"values": {"mtu": 1000}}),
        ("server.model_changed", {"model": "web"}),
        ("probe.reported", {"values": {"mtu": 1100}}),
        ("server.model_changed", {"model": "base", "variants": []}),
    ]
    for id, (topic, data) in [*enumerate(events), *enumerate(events[:3])]:
        send(fleet, topic, f"event-{id}", server_id=9, **data)
    found = api.read("/servers/n")
    assert (found["id"], found["model"], found["variants"], found["groups"]) == (9, "base", [], ["pilots"])
    assert [each["reported"] for each in api.read("/drift")["drift"]] == [1100]
    assert api.read("/revisions/3")["author"] == "bus:/inventory"
    send(fleet, "server.created", server_id=9, name="n", model="web")
    assert head(api) == 4
    send(fleet, "server.deleted", "gone", server_id=9)
    send(fleet, "server.deleted", server_id=9)
    send(fleet, "server.created", "event-0", server_id=9, **events[0][1])
    assert api.get("/servers/n").status_code == 404
    send(fleet, "server.created", server_id=9, name="again", model="base")
    send(fleet, "server.deleted", "gone", server_id=9)
    assert (api.read("/servers/again")["id"], head(api), letters(fleet)) == (9, 6, [])


def test_a_known_name_takes_an_id_and_a_listed_member_can_be_deleted(fleet):
    fleet.api.change(op("update", "group/pilots", members=["c"]))
    send(fleet, "server.created", server_id=3, name="c", model="base")
    assert (fleet.api.read("/servers/c")["id"], fleet.api.values("c")["hostname"]) == (3, "c")
    send(fleet, "server.deleted", server_id=3)
    assert (letters(fleet), fleet.api.read("/groups/pilots")["members"]) == ([], [])


def test_what_can_never_succeed_is_a_dead_letter_and_blocks_nothing(fleet):
    fleet.system.publish_bytes("server.created", b"not json")
    refused = {
        "belongs to server/a": ("server.created", {"server_id": 1, "name": "other", "model": "base"}),
        "has the id 1": ("server.created", {"server_id": 7, "name": "a", "model": "base"}),
        "did you mean 'web'": ("server.model_changed", {"server_id": 1, "model": "webb"}),
        "cannot name a server": ("server.created", {"server_id": 7, "name": "no spaces", "model": "base"}),
        "server_id": ("server.deleted", {"server_id": "seven"}),
        "No server has the id 7": ("probe.reported", {"server_id": 7, "values": {"db_key": "reported-secret"}}),
    }
    for topic, data in refused.values():
        fleet.system.publish(topic, **data)
    send(fleet, "server.created", server_id=8, name="next", model="base")
    assert (fleet.api.read("/servers/next")["id"], head(fleet.api)) == (8, 2)
    for letter, reason in zip(letters(fleet), ["not JSON", *refused], strict=True):
        assert reason in letter["reason"]
    assert "reported-secret" not in str(rows(fleet.parts.db))


def test_a_dead_letter_is_replayed_once_mended_unless_it_is_stale(fleet):
    api = fleet.api
    send(fleet, "server.created", server_id=9, name="n", model="mail")
    send(fleet, "server.model_changed", server_id=1, model="mail")
    send(fleet, "server.model_changed", server_id=1, model="web")
    created, stale = (f"/dead-letters/{letter['id']}" for letter in letters(fleet))
    assert "mail" in api.post(f"{created}/replay").json()["detail"]
    api.change(model("mail", parents=["base"]))
    assert api.post(f"{created}/replay").json()["outcome"] == "applied"
    assert "stale" in api.post(f"{stale}/replay").json()["detail"]
    assert [api.read(f"/servers/{name}")["model"] for name in "na"] == ["mail", "web"]
    assert (api.delete(stale).status_code, api.delete(stale).status_code, letters(fleet)) == (204, 404, [])


def test_an_edit_request_gives_a_draft_that_a_save_request_commits(fleet):
    call, api = fleet.system.call, fleet.api
    assert call("configuration.edit", server_id=77, user="bob")["status"] == 404
    opened = call("configuration.edit", server_id=1, user="bob")
    assert opened["url"] == f"{fleet.url}/drafts/{opened['draft_id']}"
    assert call("configuration.edit", name="a", user="bob") == opened
    api.patch(f"/drafts/{opened['draft_id']}", json={"edits": {"mtu": {"value": 9001}}})
    assert call("configuration.save", draft_id=opened["draft_id"], user="bob")["status"] == 422
    api.patch(f"/drafts/{opened['draft_id']}", json={"edits": {"mtu": {"value": 900}}})
    assert call("configuration.save", draft_id=opened["draft_id"], user="bob", message="why") == {"revision": 2}
    assert call("configuration.save", draft_id=opened["draft_id"], user="bob")["status"] == 404
    source = api.read("/servers/a/explain/mtu")["source"]
    assert (source["author"], source["message"], head(api)) == ("bob", "why", 2)


def test_a_model_update_is_adopted_with_its_descendants_in_one_revision(fleet):
    assert update(fleet, "<creole>")["status"] == 422
    digest = update(fleet, base_dictionary(xml.var("extra", "x")))["digest"]
    assert [fleet.api.values(name)["extra"] for name in "ab"] == ["x", "x"]
    assert (fleet.api.read("/models/base")["digest"], fleet.api.read("/revisions/2")["author"]) == (digest, "bob")
    update(fleet, base_dictionary(xml.var("extra", "x")))
    assert head(fleet.api) == 2


def test_a_refused_model_update_is_held_until_an_operator_decides(fleet):
    api = fleet.api
    api.change(set_("a", mtu=8000))
    update(fleet, base_dictionary(most_mtu=3000))
    update(fleet, base_dictionary(most_mtu=2000))
    [held] = api.read("/problems")["held"]
    assert "2000" in held["reason"].replace(",", "") and head(api) == 2
    assert fleet.user("ed", "editor").post("/held/base/accept", json={}).status_code == 403
    assert api.delete(f"/held/{held['id']}").status_code == 204
    assert api.post("/held/base/accept", json={}).status_code == 404
    update(fleet, base_dictionary(most_mtu=2000))
    assert api.post("/held/base/accept", json={"dry_run": True}).json()["plan"]["invalid"] == 1
    assert api.post("/held/base/accept", json={}).json()["revision"] == 3
    assert (api.read("/servers/a")["status"], api.read("/held")["held"]) == ("invalid", [])
