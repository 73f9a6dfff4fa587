import base64
from collections import Counter

import pytest

from galerne.creole.flatten import Source, flatten
from galerne.demo import FLEET
from galerne.engine.definitions import Group, Model, Server, Variant
from galerne.engine.fleet import hierarchy_of
from galerne.engine.layers import Entry, Layer
from galerne.engine.linearisation import Lineages
from galerne.engine.operations import Change
from galerne.engine.program import Program
from galerne.engine.resolver import Resolver
from galerne.engine.types import convert
from galerne.formats.fleet_file import read


@pytest.fixture(scope="module")
def things():
    things = {"model": {}, "variant": {}, "group": {}, "server": {}}
    for operation in Change(operations=read(FLEET).operations).operations:
        kind, name = operation.target.split("/")
        things[kind][name] = operation
    return things


@pytest.fixture(scope="module")
def flattened(things):
    models = things["model"]
    lineage = Lineages("model", lambda name: models[name].parents or ()).of

    def sources(name):
        return [Source(name, file.name, base64.b64decode(file.base64)) for file in models[name].dictionaries]

    return {name: flatten([file for model in reversed(lineage(name)) for file in sources(model)]) for name in models}


def definitions(things):
    for name, model in things["model"].items():
        yield "model", Model(name)
        yield "variant", Variant(name, name, tuple(filter(None, [model.succeeds, *(model.parents or ())])))
    for name, variant in things["variant"].items():
        if name not in things["model"]:
            yield "variant", Variant(name, variant.parents[0], tuple(variant.parents))
    for name, group in things["group"].items():
        yield "group", Group(name, group.selector, tuple(group.members or ()), group.model, group.priority)
    for name, server in things["server"].items():
        yield "server", Server(name, server.model, tuple(server.variants), server.tags, server.id)


@pytest.fixture(scope="module")
def resolved(things, flattened):
    """Each server, from the plain values of the file, which must all name a variable and fit its type."""
    layers = {}
    for uid, (kind, definition) in enumerate(definitions(things)):
        given = getattr(things[kind].get(definition.name), "values", None) or {}
        entries = {
            name: Entry(convert(flattened[definition.model].schema.variables[name], value), 1)
            for name, value in given.items()
        }
        key = f"{kind}/{definition.name}"
        layers[key] = Layer(uid, key, definition, 1, entries)
    programs = {name: Program(result.schema) for name, result in flattened.items()}
    resolver = Resolver(hierarchy_of(layers.values()), layers, programs.__getitem__)
    return {name: resolver.resolve(layers[f"server/{name}"]) for name in things["server"]}


def test_the_dictionaries_have_no_error_and_no_warning(flattened):
    assert [str(fault) for result in flattened.values() for fault in (*result.errors, *result.warnings)] == []
    assert len({name for result in flattened.values() for name in result.schema.variables}) >= 150


def test_there_are_40_sites_of_5_servers(things):
    servers = things["server"].values()
    assert Counter(Counter(server.tags["town"] for server in servers).values()) == {5: 40}
    assert len({server.id for server in servers}) == 200
    assert sum(variant.parents == ["site"] for variant in things["variant"].values()) == 40


def test_one_server_is_incomplete_and_the_others_have_no_problem(resolved):
    problems = [(name, p.variable, p.kind) for name, server in resolved.items() for p in server.all_problems()]
    assert problems == [("files-vannes", "ups_host", "missing")]


def test_a_gateway_draws_on_its_site_its_region_its_group_and_its_calculations(resolved):
    expected = {
        "fqdn": "gw.dijon.example.org",
        "gateway": "192.0.2.17",
        "broadcast": "192.0.2.31",
        "site_code": "0210001A",
        "mtu": 1400,
        "ntp": ("ntp1.example.org", "ntp2.example.org"),
        "log_level": "debug",
        "vlan_network": ("10.2.20.0", "10.2.30.0"),
    }
    assert {name: resolved["gw-dijon"].values[name] for name in expected} == expected
    assert resolved["files-dijon"].values["gateway"] == "192.0.2.17"


def test_turning_the_proxy_off_closes_the_filter_too(resolved):
    assert "filter_categories" in resolved["gw-dijon"].values
    assert "filter_categories" not in resolved["gw-mende"].values
