"""A small fleet for the examples.

models     base ─┬─ amon ── essl ──┬─ ddt
                 └─ site ──────────┴─ (files, of site alone)
variants   essl-bfc (parent essl)    dijon (parent site)
servers    gw (ddt; dijon, essl-bfc)    fs (files; dijon)    lone (amon)
"""

from tests.creole.dictionaries import call, condition, dictionary, group, var
from tests.support.engine import Sandbox, model, server, variant

BASE = dictionary(
    var("ntp", "pool.example.org")
    + var("mtu", "1500", type="number")
    + var("note")
    + var("debug", type="boolean")
    + var("dns", "a", "b", multi=True, mandatory=False)
    + var("host")
    + var("domain", "example.org")
    + var("fqdn")
    + var("url")
    + var("module", "eole", hidden=True)
    + var("use_proxy", "non", type="oui/non")
    + var("proxy", mandatory=True)
    + var("route", multi=True)
    + var("via")
    + var("metric", "10", type="number")
    + var("label"),
    call("fill", "concat", "fqdn", "$host", ".", "$domain")
    + call("auto", "concat", "url", "https://", "$fqdn")
    + call("check", "valid_entier", "mtu", '<param name="mini">576</param>', '<param name="maxi">9000</param>')
    + call("check", "valid_differ", "note", "$host")
    + condition("disabled_if_in", "use_proxy", ["non"], "proxy")
    + group("route", "via", "metric", "label")
    + call("fill", "concat", "label", "to ", "$route"),
)
AMON = dictionary(var("filter", "on", type="on/off"))
SITE = dictionary(var("town") + var("gateway", type="ip"))


def example():
    return Sandbox(
        model("base", BASE),
        model("amon", AMON, parents=["base"]),
        model("essl", parents=["amon"]),
        model("site", SITE, parents=["base"]),
        model("ddt", parents=["essl", "site"]),
        model("files", parents=["site"]),
        variant("essl-bfc", "essl"),
        variant("dijon", "site"),
        server("gw", "ddt", "dijon", "essl-bfc", id=21, tags={"region": "bfc", "ring": "1"}),
        server("fs", "files", "dijon", tags={"region": "bfc"}),
        server("lone", "amon", tags={"town": "Saint-Étienne"}),
    )


def alone(variables, constraints="", **fields):
    """One model `m`, its variant `v`, and the servers `s` and `t` below it."""
    servers = (server(name, "m", "v") for name in "st")
    return Sandbox(model("m", dictionary(variables, constraints), **fields), variant("v", "m"), *servers)
