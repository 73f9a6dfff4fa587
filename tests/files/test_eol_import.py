import json
from random import Random

import pytest

from galerne.client import Client
from galerne.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from tests.files.fleet import SECRET, eol_file, eol_text, ini_text, own, warnings
from tests.support.needs import real


def load(fleet, text, *variants, name="new", model="gw", **options):
    return fleet.client.import_eol([eol_file(name, text, model=model, variants=list(variants))], **options)


def test_a_value_equal_to_the_inherited_one_is_dropped_and_follows_its_variant(fleet):
    outcome = load(fleet, eol_text(host="a", mtu=1400, domain="bfc.lan", label="a.bfc.lan"), "bfc")
    assert own(fleet, "new") == {"host": "a"}
    assert (outcome["counts"]["stored"], outcome["counts"]["inherited"]) == (1, 3)
    fleet.api.change({"op": "set", "target": "variant/bfc", "values": {"mtu": 1300}})
    assert fleet.api.values("new")["mtu"] == 1300


def test_keep_equal_stores_what_the_file_sets(fleet):
    load(fleet, eol_text(mtu=1400, domain="bfc.lan"), "bfc", keep_equal=True)
    assert own(fleet, "new") == {"mtu": 1400, "domain": "bfc.lan"}


def test_what_the_machine_would_lose_is_pinned_and_listed(fleet):
    outcome = load(fleet, eol_text(host="a"), "bfc", "routed")
    assert own(fleet, "new") == {"host": "a", "mtu": 1500, "domain": "lan", "root_password": None} | {
        name: [] for name in ("route", "route_metric", "route_via", "route_password")
    }
    assert warnings(outcome)["mtu"] == "pinned to 1500, as on the machine; variant/bfc gives 1400"
    assert outcome["counts"]["pinned"] == 4
    assert SECRET not in json.dumps(outcome)


def test_inherit_declines_the_pins_and_says_what_will_change(fleet):
    outcome = load(fleet, eol_text(host="a"), "bfc", inherit=True)
    assert own(fleet, "new") == {"host": "a"}
    assert warnings(outcome)["mtu"] == "will go from 1500 to 1400, from variant/bfc"


def test_the_file_replaces_what_an_existing_server_stores_unless_inherit(fleet):
    text = eol_text(host="dijon", mtu=1400, domain="bfc.lan")
    assert load(fleet, text, "bfc", "routed", name="dijon", inherit=True)["revision"] is None
    load(fleet, text, "bfc", name="dijon")
    assert own(fleet, "dijon") == {"host": "dijon", "proxy_port": 8080}


def test_a_mandatory_value_that_the_file_lacks_is_not_pinned_to_nothing(fleet):
    fleet.api.change({"op": "set", "target": "variant/keyed", "values": {"contact": "ops"}})
    outcome = load(fleet, eol_text(token="t"), model="keyed")
    assert fleet.api.values("new")["contact"] == "ops"
    assert "not pinned" in warnings(outcome)["contact"]


def test_unknown_variables_are_orphans_and_unsettable_ones_are_skipped(fleet):
    outcome = load(fleet, eol_text(gone="x", gone_slave={"1": "b"}, fqdn="x", build="9", level="debug"), "locking")
    assert own(fleet, "new") == {"gone": "x", "gone_slave": [None, "b"]}
    said = warnings(outcome)
    assert "orphan" in said["gone"]
    assert ("automatic" in said["fqdn"], "hidden" in said["build"]) == (True, True)
    assert "variant/locking locks another value" in said["level"]


def test_values_that_the_machine_saved_by_itself_are_kept(fleet):
    saved = {"token": "drawn-long-ago", "cert": "first-name.lan"}
    text = json.dumps({name: {"owner": "forced", "val": value} for name, value in saved.items()})
    load(fleet, text, model="keyed")
    sources = fleet.client.sources("new", reveal=True)["variables"]
    assert {name: sources[name]["value"] for name in saved} == saved
    assert {sources[name]["source"]["kind"] for name in saved} == {"generated"}
    assert "new random value" in warnings(load(fleet, "{}", name="other", model="keyed"))["token"]


def test_a_frozen_value_changes_only_with_unfreeze(fleet):
    load(fleet, eol_text(site_code="0210001A"))
    assert fleet.api.post("/servers/new/reports", json={"values": {}}).status_code == 200
    with pytest.raises(InvalidError, match=r"new\.eol: site_code: it was frozen"):
        load(fleet, eol_text(site_code="0210002B"))
    load(fleet, eol_text(site_code="0210002B"), unfreeze=True)
    assert fleet.api.values("new")["site_code"] == "0210002B"


def test_a_table_is_dropped_or_stored_whole(fleet):
    table = {"route": ["10.0.0.1", "10.0.0.2"], "route_password": ["one", "two"], "root_password": SECRET}
    load(fleet, eol_text(**table, route_metric={"0": 10, "1": 20}), "routed")
    assert own(fleet, "new") == {}
    load(fleet, eol_text(**table), "routed", name="other")
    assert fleet.api.values("other")["route_metric"] == [10, 10]
    assert own(fleet, "other")["route_password"] == ["one", "two"]


def test_a_listing_keeps_its_choices_and_not_its_defaults(fleet):
    text = ini_text(
        host=["a"],
        domain=["lan"],
        mtu=["1500"],
        label=["a.lan"],
        town=[""],
        level=[],
        proxy_port=["3128"],
        route=[],
        route_metric=["10"],
        unused=[""],
        gone=["x"],
    )
    outcome = load(fleet, text, keep_equal=True)
    assert own(fleet, "new") == {"host": "a", "gone": "x"}
    assert list(warnings(outcome)) == ["gone"]
    load(fleet, text, "bfc", name="pinned")
    assert own(fleet, "pinned") == {"host": "a", "gone": "x", "mtu": 1500, "domain": "lan"}
    load(fleet, text, "bfc", name="inheriting", inherit=True)
    assert own(fleet, "inheriting") == {"host": "a", "gone": "x"}


def test_a_variant_drops_what_its_parents_give_and_pins_nothing(fleet):
    files = [
        eol_file("child", eol_text(town="Dole", mtu=9000, host="h", label="h.bfc.lan"), parents=["jura"]),
        eol_file("jura", eol_text(mtu=9000), parents=["bfc"]),
    ]
    fleet.client.import_eol(files, kind="variant")
    assert own(fleet, "variant/jura") == {"mtu": 9000}
    assert own(fleet, "variant/child") == {"town": "Dole", "host": "h", "label": "h.bfc.lan"}


def test_all_faults_name_their_file_and_nothing_is_written(fleet):
    files = [
        eol_file("fine", eol_text(host="a"), model="gw"),
        eol_file("typed", eol_text(mtu="big", proxy_port="disabled junk"), model="gw"),
        eol_file("lost", "{}", model="gww"),
    ]
    with pytest.raises(InvalidError) as refusal:
        fleet.client.import_eol(files)
    assert sorted(map(str, refusal.value.faults)) == [
        "lost.eol: there is no model 'gww'; did you mean 'gw'?",
        "typed.eol: mtu: expected a whole number",
    ]
    with pytest.raises(InvalidError, match=r"new\.eol: level: must be one of .*allow_invalid"):
        load(fleet, eol_text(level="loud"))
    assert fleet.api.read("/servers")["total"] == 1
    assert load(fleet, eol_text(level="loud"), allow_invalid=True)["plan"]["invalid"] == 1


def test_a_preview_writes_nothing_and_goes_stale_with_what_is_inherited(fleet):
    text = eol_text(mtu=1400, contact="ops")
    preview = load(fleet, text, "bfc", model="keyed", dry_run=True)
    assert fleet.api.read("/servers")["total"] == 1
    assert load(fleet, text, "bfc", model="keyed", plan_id=preview["plan"]["id"])["plan"] == preview["plan"]
    preview = load(fleet, text, "bfc", name="late", dry_run=True)
    fleet.api.change({"op": "set", "target": "variant/bfc", "values": {"mtu": 1300}})
    with pytest.raises(ConflictError):
        load(fleet, text, "bfc", name="late", plan_id=preview["plan"]["id"])


def test_an_import_stays_within_its_authors_scope(fleet):
    def attempt(grant, name, variant):
        with Client(fleet.url, fleet.user(f"{name}-{variant}", grant).token) as client:
            return client.import_eol([eol_file(name, "{}", model="gw", variants=[variant])], inherit=True)

    assert attempt("editor@variant/bfc", "mine", "bfc")["revision"]
    with pytest.raises(ForbiddenError):
        attempt("viewer", "seen", "bfc")
    with pytest.raises(ForbiddenError):
        attempt("editor@variant/bfc", "theirs", "locking")
    with pytest.raises(NotFoundError):
        attempt("editor@variant/locking", "dijon", "locking")


CHOICES = {
    "host": ["a", "b", None],
    "domain": ["lan", "x.lan"],
    "label": ["a.lan", "b.x.lan", "other"],
    "cert": ["a.lan", "old"],
    "town": ["Dole", "", None],
    "mtu": [1500, 1400],
    "ntp": [["pool.lan"], ["a.lan", "pool.lan"], ["pool.lan", "a.lan"]],
    "proxy": ["oui", "oui", "non"],
    "proxy_port": [3128, 8080],
    "proxy_auth": ["oui", "non"],
    "proxy_user": ["u", "v"],
    "strict": ["oui", "non"],
    "usb": ["oui", "non"],
    "root_password": ["p", "q"],
}


def some_values(rng):
    values = {name: rng.choice(choices) for name, choices in CHOICES.items() if rng.random() < 0.45}
    if rng.random() < 0.6:
        values["route"] = rows = rng.choice([[], ["10.0.0.1"], ["10.0.0.1"], ["10.0.0.2", "10.0.0.1"]])
        for name, cells in (("route_metric", [None, 10, 20]), ("route_via", [None, "lan", "x.lan"])):
            if rng.random() < 0.5:
                values[name] = [rng.choice(cells) for _ in rows]
    return values


@pytest.mark.parametrize("seed", [1, 2])
def test_moving_in_changes_no_running_machine(fleet, seed):
    """A machine is played by a server that has its file's values, and inherits nothing."""
    rng = Random(seed)
    variants = [f"v{number}" for number in range(12)]
    operations = [
        {"op": "apply", "target": f"variant/{name}", "model": "gw", "values": some_values(rng)} for name in variants
    ]
    operations += [{"op": "extend", "target": "variant/v0", "variable": "ntp", "add": ["a.lan"]}]
    files, chosen = [], {}
    for number in range(150):
        name, values, parents = f"s{number}", some_values(rng), rng.sample(variants, rng.randint(0, 2))
        chosen[name] = values
        operations.append({"op": "apply", "target": f"server/machine-{name}", "model": "gw", "values": values})
        if number % 3 == 0:
            known = {"model": "gw", "variants": parents, "values": some_values(rng)}
            operations.append({"op": "apply", "target": f"server/{name}", **known})
        text = eol_text(**values)
        files.append(eol_file(name, text, model="gw", variants=parents))
    fleet.api.change(*operations)
    machines = {each["name"]: each["values"] for each in fleet.client.export("name=machine-*", reveal=True)}
    for file in files[::5]:
        listing = machines[f"machine-{file['into']['name']}"]
        if listing["town"] != "":  # A listing cannot tell an empty text from null.
            texts = {name: value if isinstance(value, list) else [value] for name, value in listing.items()}
            text = ini_text(**{n: ["" if item is None else str(item) for item in items] for n, items in texts.items()})
            file |= eol_file(file["into"]["name"], text) | {"into": file["into"]}

    counts = fleet.client.import_eol(files)["counts"]

    assert min(counts["stored"], counts["inherited"], counts["pinned"]) > 100
    for each in fleet.client.export("name=s*", reveal=True):
        assert each["values"] == machines[f"machine-{each['name']}"], chosen[each["name"]]
    assert fleet.client.import_eol(files)["revision"] is None
    # What the machines will pull gives them the same values too.
    pulled = [fleet.client.file(name, reveal=True).content for name in list(chosen)[:40]]
    fleet.client.import_eol([eol_file(f"pulled-s{n}", content, model="gw") for n, content in enumerate(pulled)])
    for each in fleet.client.export("name=pulled-*", reveal=True):
        assert each["values"] == machines[each["name"].replace("pulled", "machine")]


def test_every_real_file_imports_or_is_refused_for_a_stated_reason(server):
    wpad = """<creole><variables><family name="wpad"><variable name="nombre_interfaces" type="string"/>
    <variable name="adresse_ip_wpad_exclude" type="ip" multi="True"/><variable name="bash_tmout" type="number"/>
    <variable name="adresse_netmask_wpad_exclude" type="netmask"/><variable name="vnets" multi="True"/>
    <variable name="vnet_range_size" type="number"/></family></variables><constraints>
    <group master="adresse_ip_wpad_exclude"><slave>adresse_netmask_wpad_exclude</slave></group>
    <group master="vnets"><slave>vnet_range_size</slave></group></constraints></creole>"""
    server.api.change({"op": "apply", "target": "model/m", "dictionaries": [{"name": "wpad.xml", "text": wpad}]})
    refused = {}
    with Client(server.url, server.token) as client:
        for path in sorted(real("eol").glob("*.eol")):
            try:
                file = eol_file(path.stem, path.read_bytes(), model="m")
            except InvalidError as error:
                refused[path.stem] = error.detail
                continue
            client.import_eol([file])
            assert own(server, path.stem).keys() == file["values"].keys()
            assert client.import_eol([file])["revision"] is None
    assert list(refused) == ["2.3-invalid"]
    assert "this is not a config.eol" in refused["2.3-invalid"]
    old, new = server.api.values("2.3-exceptions23"), server.api.values("2.4.0-exceptions240")
    assert old == new
    assert len(new["adresse_netmask_wpad_exclude"]) == 2
    assert server.api.values("2.6.2-config_maj")["vnet_range_size"] == [150]
