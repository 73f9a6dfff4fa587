"""Bad files and the stated limits, through `apply` and `dictionary check`."""

import codecs

import pytest

from galerne.creole import flattened_xml
from tests.cli.running import Cli, dictionary, small_fleet
from tests.support.needs import real

ACCENTED = dictionary('<variable name="town" type="string"><value>Mâcon</value></variable>')


def fill(target, source):
    return f'<fill name="calc_val" target="{target}"><param type="eole">{source}</param></fill>'


BAD = {
    "broken": (lambda: "<creole>\n<variables>\n</creole>", "d.xml:3", "broken XML"),
    "cycle": (
        lambda: dictionary('<variable name="a"/><variable name="b"/>', fill("a", "b") + fill("b", "a")),
        "d.xml:",
        "cycle",
    ),
    "unknown name": (lambda: dictionary('<variable name="town"/>', fill("town", "twon")), "d.xml:3", "'town'?"),
    "wrong type": (
        lambda: dictionary('<variable name="n" type="number"><value>big</value></variable>'),
        "d.xml:2",
        "whole number",
    ),
    "10 MB": (lambda: f"<creole><!--{'x' * 10 * 2**20}--></creole>", "d.xml", "10"),
    "50,000 variables": (
        lambda: dictionary("".join(f'<variable name="v{n}"/>' for n in range(50_001))),
        "d.xml",
        "50,000",
    ),
}


def fleet_of(folder, content):
    (folder / "d.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "f.yaml").write_text("models:\n  m: {dictionaries: [d.xml]}\nservers:\n  s: {model: m}\n")
    return folder / "f.yaml"


@pytest.mark.parametrize("case", BAD)
def test_a_bad_dictionary_is_refused_with_its_cause_and_place(reader, tmp_path, case):
    content, place, cause = BAD[case]
    fleet = fleet_of(tmp_path, content())
    for message in (reader.refused("apply", fleet), reader.refused("dictionary", "check", tmp_path / "d.xml")):
        assert place in message
        assert cause in message.replace(str(tmp_path), "")


def test_an_external_entity_is_never_read(reader, tmp_path):
    (tmp_path / "private").write_text("hidden-text")
    entity = f'<!DOCTYPE creole [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    fleet = fleet_of(tmp_path, entity + dictionary('<variable name="a"><value>&x;</value></variable>'))
    for command in (("apply", fleet), ("dictionary", "flatten", tmp_path / "d.xml")):
        message = reader.refused(*command)
        assert "entit" in message.replace(str(tmp_path), "")
        assert "hidden-text" not in message


@pytest.mark.parametrize(
    "content",
    [
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{ACCENTED}'.encode("latin-1"),
        ACCENTED.encode("latin-1"),
        codecs.BOM_UTF8 + ACCENTED.encode(),
    ],
    ids=["Latin-1", "undeclared Latin-1", "BOM"],
)
def test_other_encodings_work(server, tmp_path, content):
    cli = Cli(server)
    cli("apply", fleet_of(tmp_path, content))
    assert cli("get", "s", "town", "--raw").stdout == "Mâcon\n"
    xml = cli("dictionary", "flatten", tmp_path / "d.xml").stdout_bytes
    assert flattened_xml.read(xml).variables["town"].default == "Mâcon"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("servers:\n  a: {model: base\n", ["f.yaml:"]),
        ("servers:\n  a:\n    model: base\n    valeus: {}\n", ["f.yaml:4", "'values'?"]),
        ("servers:\n\n  a: {model: amonn}\n", ["f.yaml:3: server/a", "'amon'?"]),
        (
            "servers:\n  a:\n    model: base\n    values:\n      mtu: big\n      ntpp: x\n",
            ["f.yaml:5: server/a: mtu: expected a whole number", "f.yaml:6: server/a: ntpp", "'ntp'?"],
        ),
        (
            "servers:\n  a:\n    model: base\n    values:\n      mtu: 1\n",
            ["f.yaml:5: server/a: mtu", "--allow-invalid"],
        ),
        ("variants:\n  a: {model: base, parents: [b]}\n  b: {model: base, parents: [a]}\n", ["f.yaml:", "cycle"]),
        ("servers:\n  GW-dijon: {model: base}\n", ["f.yaml:2", "letter case"]),
        (f"servers:\n  a: {{model: base, values: {{motd: {'x' * (2**20 + 1)}}}}}\n", ["f.yaml:2", "1,048,576 bytes"]),
        (
            "variants:\n  v0: {model: base}\n" + "".join(f"  v{n + 1}: {{parents: [v{n}]}}\n" for n in range(101)),
            ["f.yaml:", "100"],
        ),
    ],
    ids=["syntax", "key", "model", "values", "check", "cycle", "case", "1 MB", "100 levels"],
)
def test_a_bad_fleet_file_is_refused_with_its_lines(reader, tmp_path, text, expected):
    (tmp_path / "f.yaml").write_text(text)
    message = reader.refused("apply", tmp_path / "f.yaml")
    assert [part for part in expected if part not in message] == [], message
    assert len(message) < 2000


def test_missing_files_are_named(reader, tmp_path):
    assert "nope.yaml: No such file" in reader.refused("apply", tmp_path / "nope.yaml")
    assert "no such file" in reader.refused("dictionary", "check", tmp_path / "nope.xml")


def test_apply_twice_changes_nothing_and_prune_resets(cli, tmp_path):
    fleet = small_fleet(tmp_path)
    cli("set", "gw-a", "motd=hello")
    assert cli.lines("apply", fleet) == ["Nothing to change."]
    assert "- motd hello → inherited" in cli.lines("apply", fleet, "--prune")
    assert cli.api.values("gw-a")["motd"] is None
    assert cli.json("log")["revisions"][0]["message"] == "Apply fleet.yaml"


def test_warnings_fail_a_check_only_when_strict(reader, tmp_path):
    fleet_of(tmp_path, dictionary('<variable name="a" colour="red"/>'))
    warning, verdict = reader.lines("dictionary", "check", tmp_path, GALERNE_URL="")
    assert warning.startswith("Warning: d.xml:2")
    assert verdict == "Valid: 1 dictionary, 1 variable, 1 warning."
    assert "colour" in reader.refused("dictionary", "check", tmp_path, "--strict")


def test_the_real_amon_model_is_applied_and_read(server, tmp_path):
    cli, folder = Cli(server), real("amon-2.2")
    (tmp_path / "f.yaml").write_text(
        f"models:\n  amon: {{dictionaries: ['{folder}']}}\nservers:\n  gw:\n    model: amon\n"
        "    values: {adresse_ip_eth0: 10.21.5.77, adresse_netmask_eth0: 255.255.255.192}\n"
    )
    assert cli.json("dictionary", "check", folder)["variables"] == 441
    cli("apply", tmp_path / "f.yaml")
    found = cli.json("get", "gw", "--all")
    assert len(found["sources"]) == 441
    assert found["values"]["adresse_network_eth0"] == "10.21.5.64"
    assert found["values"]["adresse_broadcast_eth0"] == "10.21.5.127"
    assert "│ └─ declared in model/amon, 0_amon.xml:137" in cli.lines("explain", "gw", "adresse_ip_eth0")
    assert "numero_etab: missing: a value is required" in cli.lines("get", "gw")
    served = cli("show", "model/amon", "--flattened").stdout_bytes
    assert served == cli("dictionary", "flatten", folder, "--model", "amon").stdout_bytes
