"""Commands that read the demo fleet."""

import pytest


def test_get_filters_and_flags(reader):
    assert reader.lines("get", "gw-belfort", "ntp", "mtu", "ssh_root_*") == [
        "server/gw-belfort at revision 1: ok",
        "VARIABLE VALUE SOURCE",
        "ntp [ntp.belfort.example.org] server/gw-belfort (override)",
        "mtu 1400 variant/essl-bfc",
        "ssh_root_login non variant/essl (locked)",
    ]
    here = reader.json("get", "variant/amon", "--here")
    assert list(here["values"]) == here["overrides"] == ["ntp", "proxy_cache_size"]
    kinds = {each["kind"] for each in reader.json("get", "gw-dijon", "--stored")["sources"].values()}
    assert kinds == {"server", "generated", "group", "variant"}
    assert reader.json("get", "gw-dijon")["values"] == reader.api.values("gw-dijon")


def test_a_disabled_variable_is_shown_only_when_asked_for(reader):
    line = "fax_device (disabled) disabled"
    assert line not in reader.lines("get", "gw-dijon")
    assert line in reader.lines("get", "gw-dijon", "--all")
    assert line in reader.lines("get", "gw-dijon", "fax_device")
    assert "Disabled because" in reader("explain", "gw-dijon", "fax_device").stdout


def test_raw_gives_a_value_or_fails(reader):
    assert reader("get", "gw-dijon", "ntp", "--raw").stdout == "ntp1.example.org\nntp2.example.org\n"
    assert "--reveal" in reader.refused("get", "gw-dijon", "snmp_community", "--raw")
    assert "disabled" in reader.refused("get", "gw-dijon", "fax_device", "--raw")


def test_secrets_are_masked_unless_revealed(reader):
    assert "fake-demo" not in reader("get", "gw-dijon").output
    assert reader.json("get", "gw-dijon", "snmp_community")["masked"] == ["snmp_community"]
    assert "fake-demo-community" in reader("get", "gw-dijon", "snmp_*", "--reveal").stdout


def test_lists(reader):
    assert len(reader("servers", "--names").stdout.split()) == 200
    assert reader.lines("servers", "--servers", "gw-dijon", "--show", "town,mtu")[1] == "gw-dijon ddt ok Dijon 1400"
    assert reader.lines("groups")[3].startswith("pilots ring=pilot 15 base 10 2")
    assert reader.lines("models")[4].startswith("ddt-2.9 2.9.0 essl,site (succeeds ddt)")
    assert "files-vannes incomplete ups_host missing: a value is required" in reader.lines("problems")
    assert "Problems 1 incomplete; see `galerne problems`" in reader.lines("status")
    assert "patch squid.conf.patch amon yes" in reader.lines("components", "gw-dijon")
    assert reader.lines("spread", "ntp")[2].startswith("66 [ntp1.example.org, ntp2.example.org] variant/amon (66)")
    assert "Lineage dijon, essl-bfc, ddt, essl, amon, site, base" in reader.lines("show", "gw-dijon")
    assert any(line.startswith("ntp list of") for line in reader.lines("show", "model/base", "--variables"))


def test_variants_make_a_tree_in_which_each_appears_once(reader):
    assert len(reader.lines("variants")) == reader.json("variants")["total"] == 59
    assert reader("variants", "amon").stdout.splitlines()[:3] == [
        "amon (model)  80 servers, 2 values",
        "├─ essl (model)  60 servers, 6 values, locks ssh_root_login",
        "│  ├─ ddt (model)  40 servers, 0 values, also under site",
    ]


def test_edit_prints_the_url_of_a_draft(reader):
    url = reader("edit", "variant/amon").stdout.strip()
    assert url.startswith(reader.server.url)
    assert reader.api.read(f"/drafts/{url.rpartition('/')[2]}")["target"] == "variant/amon"


@pytest.mark.parametrize(
    ("command", "code", "meant"),
    [
        ("expalin", 2, "explain"),
        ("dictionary chek", 2, "check"),
        ("get gw-dijn", 1, "gw-dijon"),
        ("get amon", 1, "variant/amon"),
        ("get varaint/amon", 1, "variant"),
        ("get gw-dijon mtuu", 1, "mtu"),
        ("explain variant/amon mtuu", 1, "mtu"),
        ("show modle/amon", 2, "model"),
        ("show model/amonn", 1, "amon"),
        ("show model/amon --file squid.patch", 1, "squid.conf.patch"),
        ("variants essll", 1, "essl"),
        ("overrides amon mtuu", 1, "mtu"),
        ("spread mtuu", 1, "mtu"),
        ("servers --show mtuu", 1, "mtu"),
        ("servers --servers gw-dijn", 1, "gw-dijon"),
        ("servers --select regoin=bfc", 0, "region"),
        ("servers --select town=Dijn", 0, "Dijon"),
        ("log --variable mtuu", 0, "mtu"),
        ("log variant/amonn", 1, "amon"),
        ("journal --server gw-dijn", 0, "gw-dijon"),
        ("components gw-dijon --kind pakage", 0, "package"),
        ("move gw-dijon --model ddt-29", 1, "ddt-2.9"),
        ("update group/flood-watch --remove-members gw-macn", 1, "gw-macon"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(reader, command, code, meant):
    assert f"id you mean '{meant}'?" in reader(*command.split(), code=code).stderr
