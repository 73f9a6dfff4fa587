import json
import re

import jsonschema_rs
import pytest

from galerne.bus import asyncapi, cloudevents, messages
from galerne.bus.kinds import Call, Event
from galerne.bus.splitting import MAX_EVENT_BYTES, split
from galerne.errors import InvalidError


def parts_of(event):
    parts = list(split(event))
    assert all(len(cloudevents.frame(part).body) < MAX_EVENT_BYTES - 200 for part in parts)
    return parts


@pytest.mark.parametrize("count", [0, 1, 100_000])
def test_a_long_list_of_servers_is_spread_over_small_events(count):
    names = [f"gw-{number}" + "x" * (110 if number < 2_000 else 0) for number in range(count)]
    parts = parts_of(messages.ConfigurationChanged(revision=3, servers=names))
    assert [name for part in parts for name in part.servers] == names
    assert {part.revision for part in parts} == {3}
    assert len(parts) <= 1 + count // 2_000


def test_each_part_of_a_flattening_names_the_updated_model_first():
    models = [messages.FileRef(name=f"m{number}", digest="0" * 64) for number in range(2_000)]
    parts = parts_of(messages.ModelFlattened(models=models, user="a", update="u"))
    assert {part.models[0].name for part in parts} == {"m0"}
    assert [model for part in parts for model in part.models[1:]] == models[1:]


def test_an_oversized_text_is_cut():
    [part] = parts_of(messages.ChangeCommitted(revision=1, author="a", message="é" * 100_000))
    assert part.message.endswith("é…")


@pytest.mark.parametrize(
    "body",
    [b"[]", b"\xff", b"[" * 5_000, b'{"values": "hunter2"}', b'{"server_id": true, "values": {"a": "hunter2"}}'],
    ids=range(5),
)
def test_a_malformed_report_is_refused_without_its_values(body):
    with pytest.raises(InvalidError) as caught:
        cloudevents.typed(cloudevents.parse(body, {}), "probe.reported", messages.ProbeReported)
    assert "hunter2" not in str(caught.value)


def test_asyncapi_describes_every_message_as_it_is_sent():
    document = asyncapi.document()
    declared = [one for one in vars(messages).values() if isinstance(one, type) and hasattr(one, "topic")]
    assert all(issubclass(one, Call | Event) for one in declared)
    assert {one.subject() for one in declared} == {one["address"] for one in document["channels"].values()} - {None}
    for reference in re.findall(r'"\$ref": "#/([^"]+)"', json.dumps(document)):
        found = document
        for step in reference.split("/"):
            found = found[step]

    def conforms(topic, body):
        schema = {**document["components"]["messages"][topic]["payload"], "components": document["components"]}
        return jsonschema_rs.is_valid(schema, json.loads(body))

    assert conforms("server.deleted", cloudevents.frame(messages.ServerDeleted(server_id=1)).body)
    assert not conforms("server.deleted", cloudevents.encode("server.deleted", {"server_id": "one"}))
    assert conforms("problem", cloudevents.encode_problem(InvalidError("No")))
