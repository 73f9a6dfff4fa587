"""Servers on real EOLE dictionaries. The expected values are worked out from the XML."""

from base64 import b64encode

import pytest

from galerne.creole.folders import dictionary_files
from tests.support.engine import Sandbox, model, server, set_, variant
from tests.support.needs import ROOT, real


def loaded(name, path, **fields):
    files = [{"name": file.name, "base64": b64encode(file.read_bytes()).decode()} for file in dictionary_files([path])]
    return model(name, dictionaries=files, **fields)


def missing(box, name):
    return {problem.variable for problem in box.resolve(name).all_problems() if problem.kind == "missing"}


def network(box, card):
    values = box.values("gw")
    return [values[f"adresse_{part}_{card}"] for part in ("ip", "netmask", "network", "broadcast")]


@pytest.fixture
def amon():
    shared = {"nom_domaine_academique": "ac-dijon", "ip_ssh_eth0": ["192.0.2.0"], "ip_ssh_eth1": ["10.21.0.0"]}
    shared |= {"netmask_ssh_eth0": ["255.255.255.0"], "netmask_ssh_eth1": ["255.255.0.0"]}
    return Sandbox(
        loaded("amon", real("amon-2.2")),
        variant("dijon", "amon", values=shared | {"adresse_netmask_eth1": "255.255.240.0"}),
        server("gw", "amon", "dijon", values={"numero_etab": "0210001A", "adresse_ip_eth1": "10.21.37.1"}),
    )


def test_amon_2_2_calculates_networks_from_a_servers_address_and_its_variants_mask(amon):
    assert missing(amon, "gw") == {"adresse_ip_eth0", "adresse_network_eth0", "adresse_broadcast_eth0"}
    amon.do(set_("gw", adresse_ip_eth0="192.0.2.77"))
    assert network(amon, "eth0") == ["192.0.2.77", "255.255.255.0", "192.0.2.0", "192.0.2.255"]
    assert network(amon, "eth1") == ["10.21.37.1", "255.255.240.0", "10.21.32.0", "10.21.47.255"]
    assert (len(amon.values("gw")), amon.status("gw")) == (441, "ok")
    plan = amon.plan(set_("variant/dijon", adresse_netmask_eth1="255.255.0.0"))
    assert {each.variable: each.after for each in plan.differences} == {
        "adresse_netmask_eth1": "255.255.0.0",
        "adresse_network_eth1": "10.21.0.0",
        "adresse_broadcast_eth1": "10.21.255.255",
    }


def test_amon_2_2_calculates_aliases_row_by_row(amon):
    amon.do(set_("gw", alias_ip_eth0=["198.51.100.9", "203.0.113.70"], alias_netmask_eth0=[None, "255.255.255.192"]))
    values = amon.values("gw")
    assert values["alias_netmask_eth0"] == ["255.255.255.0", "255.255.255.192"]
    assert values["alias_network_eth0"] == ["198.51.100.0", "203.0.113.64"]
    assert values["alias_broadcast_eth0"] == ["198.51.100.255", "203.0.113.127"]
    assert values["alias_gw_eth0"] == ["aucun", "aucun"]


def test_amon_2_2_under_dhcp_takes_its_addresses_from_the_report(amon):
    amon.do(set_("gw", adresse_ip_eth0="192.0.2.77", adresse_ip_gw="192.0.2.1"))
    amon.do(set_("variant/dijon", eth0_method="dhcp"))
    assert (network(amon, "eth0"), amon.status("gw")) == ([None, "255.255.255.0", None, None], "ok")
    leased = ["172.16.5.9", "255.255.0.0", "172.16.0.0", "172.16.255.255"]
    parts = {
        f"adresse_{part}_eth0": value
        for part, value in zip(("ip", "netmask", "network", "broadcast"), leased, strict=True)
    }
    amon.report("gw", **parts, adresse_ip_gw="172.16.0.1", adresse_ip_eth1="10.9.9.9")
    assert (network(amon, "eth0"), network(amon, "eth1")[0]) == (leased, "10.21.37.1")
    assert amon.explain("gw", "adresse_ip_gw") == ("172.16.0.1", "probe", "gw")
    amon.do(set_("gw", eth0_method="statique"))
    assert network(amon, "eth0") == ["192.0.2.77", "255.255.255.0", "192.0.2.0", "192.0.2.255"]
    assert amon.explain("gw", "adresse_ip_gw") == ("192.0.2.1", "server", "gw")


def test_amon_2_2_asks_for_an_interface_only_when_the_server_has_it(amon):
    amon.do(set_("gw", adresse_ip_eth0="192.0.2.77", adresse_ip_eth1=None))
    assert missing(amon, "gw") == {"adresse_ip_eth1", "adresse_network_eth1", "adresse_broadcast_eth1"}
    amon.do(set_("gw", nombre_interfaces="1"))
    assert (amon.status("gw"), amon.values("gw")["adresse_netmask_eth1"]) == ("ok", "255.255.240.0")
    assert "must be one of" in amon.refused(set_("gw", nombre_interfaces="9"))
    assert amon.fleet.secrets.names == {"freerad_nas_passwd", "ldapad_passwd", "pppoe_passwd"}


def test_meta_conteneurs_enables_one_family_a_container():
    box = Sandbox(loaded("meta", real("meta-conteneurs")), server("s", "meta"))
    assert (len(box.values("s")), missing(box, "s")) == (10, {"conteneur1_name"})
    assert box.values("s")["conteneur1_type"] == "docker"
    box.do(set_("s", conteneur1_name="web", conteneur1_type="podman", conteneur3_name="db"))
    box.do(set_("variant/meta", nombre_conteneur="3"))
    assert (len(box.values("s")), missing(box, "s")) == (28, {"conteneur2_name"})
    box.do(set_("s", nombre_conteneur="0"))
    assert (box.values("s"), box.status("s")) == ({"nombre_conteneur": "0"}, "ok")


def test_amon_2_6_opens_link_aggregation_one_condition_after_another():
    box = Sandbox(
        loaded("base", ROOT / "tests" / "creole" / "base_for_amon_2_6.xml"),
        loaded("amon", real("amon-2.6"), parents=["base"]),
        variant("base", values={"system_mail_to": "ops@example.org"}),
        server("gw", "amon", values={"activer_agregation": "oui", "ag_active_mail": "oui"}),
    )
    values = box.values("gw")
    assert [values[name] for name in ("eole_module", "nombre_interfaces", "activer_routage_ipv4")] == [
        "amon",
        "2",
        "oui",
    ]
    assert not values.keys() & {"activer_agregation", "ag_mode", "ag_mail_dest", "agriates_member"}
    box.do(set_("variant/amon", alias_eth0="oui"))
    assert box.explain("gw", "ag_mail_dest") == (["ops@example.org"], "calculation", None)
    assert {"alias_gw_eth0", "ag_weight_eth0"} <= missing(box, "gw")
    box.do(set_("gw", ag_mode="mode_fo"))
    assert ("ag_weight_eth0" in box.values("gw"), box.values("gw")["ag_pause"]) == (False, 10)
    assert "server/gw: nombre_interfaces: must be one of '2'" in box.refused(
        set_("variant/base", nombre_interfaces="1")
    )
