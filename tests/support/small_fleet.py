"""A fleet of three servers with one of everything, and ways to compare what two servers read."""

import json

import httpx
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import MetaData, select

from galerne.bus.nats_link import NatsOptions
from tests.creole import dictionaries as xml
from tests.support.engine import group, model, server, variant
from tests.support.servers import ThreadServer
from tests.support.waiting import wait_until

SECRET = "hunter2-of-the-small-fleet"


def base_dictionary(*more, most_mtu=9000):
    variables = [
        xml.var("hostname"),
        xml.var("motd"),
        xml.var("mtu", "1500", type="number"),
        xml.var("primary", "a"),
        xml.var("secondary", "b"),
        xml.var("ntp", "pool", multi=True),
        xml.var("db_key", type="password"),
        xml.var("certificate", auto_freeze=True),
        xml.var("token", type="password", auto_save=True),
        xml.var("method", "static"),
        xml.var("address", type="ip"),
        xml.var("route", multi=True),
        xml.var("metric", "100", type="number"),
        *more,
    ]
    method = '<param name="parametre" type="eole">method</param>'
    constraints = [
        xml.call("check", "valid_entier", "mtu", f'<param name="maxi">{most_mtu}</param>'),
        xml.call("check", "valid_differ", "secondary", "$primary"),
        xml.call("fill", "calc_val", "certificate", "$hostname"),
        xml.call("fill", "gen_random", "token"),
        xml.call("auto", "auto_eth", "address", '<param name="condition">dhcp</param>', method),
        xml.group("route", "metric"),
    ]
    return xml.dictionary("".join(variables), "".join(constraints))


OPERATIONS = [
    model("base", base_dictionary()),
    model("web", xml.dictionary(xml.var("port", "80", type="port")), parents=["base"]),
    variant("base", values={"db_key": SECRET}),
    variant("east", "base", values={"mtu": 1400}),
    group("pilots", selector="ring=pilot", model="base", priority=1, values={"ntp": ["pilot"]}),
    server("a", "base", "east", id=1, values={"hostname": "a"}),
    server("b", "web", "east", id=2, tags={"ring": "pilot"}, values={"hostname": "b"}),
    server("c", "base", values={"hostname": "c"}),
]


def galerne(folder, database_url=None, nats=None, **settings):
    """A server in a thread. A SQLite URL stands for the default database, in the data folder."""
    url = database_url if database_url and database_url.startswith("postgresql") else None
    return ThreadServer(folder, database_url=url, nats=nats and NatsOptions(nats.url), **settings)


def exported(api, **params):
    response = api.get("/export", params={"placement": True, **params})
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def reading(api, **params):
    """Every effective value, secrets included, and everything that is stored."""
    return exported(api, reveal=True, **params), api.read("/dump", reveal=True, **params)


def head(api):
    return api.read("/overview")["revision"]


def rows(database, prefix=""):
    """The content of the tables."""
    metadata = MetaData()
    with database.read() as conn:
        metadata.reflect(conn, only=lambda name, _: name.startswith(prefix))
        return {name: sorted(map(repr, conn.execute(select(table)))) for name, table in metadata.tables.items()}


def probe(running, path):
    """A route that needs no token."""
    return httpx.get(running.url + path, trust_env=False, verify=False, timeout=60)


def metrics(running):
    """By name, followed by the values of the labels if there are any: `("galerne_check", "bus")`."""
    families = text_string_to_metric_families(probe(running, "/metrics").raise_for_status().text)
    return {
        (sample.name, *sample.labels.values()) if sample.labels else sample.name: sample.value
        for family in families
        for sample in family.samples
    }


def settled(running):
    """Waits until every event that was written has been sent and taken."""
    parts = running.parts
    wait_until(lambda: not parts.outbox.lag() and not any(parts.bus.lag().values()), "the bus to drain", timeout=60)
