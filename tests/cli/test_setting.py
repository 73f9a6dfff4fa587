"""How values are written on the command line, and the commands that store them."""

import pytest

from tests.cli.running import dictionary


def test_text_is_read_by_the_type_of_its_variable(cli):
    for word, expected in [
        ("ntp=a,b", ["a", "b"]),
        ('ntp=["c", "d"]', ["c", "d"]),
        ("ntp=a", ["a"]),
        ("ntp=", []),
        ('words=["a,b", 1.10]', ["a,b", "1.10"]),
        ("motd=a,b", "a,b"),
        ('motd=["a","b"]', '["a","b"]'),
        ("motd= x=y ", " x=y "),
        ("motd=null", "null"),
        ("motd=010", "010"),
        ("motd=", ""),
        ("motd:=null", None),
        ('motd:="@home"', "@home"),
        ("mtu=1400", 1400),
    ]:
        cli("set", "gw-a", word)
        assert cli.api.values("gw-a")[word.partition("=")[0].rstrip(":")] == expected, word


def test_an_empty_cell_of_a_column_takes_its_default(cli):
    cli("set", "variant/east", "vlan_id=10,20,30", "vlan_name=phones,,guests")
    assert cli.api.values("gw-a")["vlan_name"] == ["phones", "lan", "guests"]


def test_values_come_from_files_and_stdin(cli, tmp_path):
    (tmp_path / "motd").write_bytes("Bienvenue\nà tous\n".encode("cp1252"))
    (tmp_path / "words").write_bytes(b"\xef\xbb\xbfa, b\r\rc\r")
    words = f"motd=@{tmp_path / 'motd'}", f"words=@{tmp_path / 'words'}", "root_password=-"
    assert "s3cret" not in cli("set", "gw-a", *words, stdin="s3cret,[\n").output
    values = cli.json("get", "gw-a", "--reveal")["values"]
    assert (values["motd"], values["words"], values["root_password"]) == (
        "Bienvenue\nà tous\n",
        ["a, b", "c"],
        "s3cret,[",
    )


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["gw-dijon", "backup_password", "s3cret"], 2, "Assignment 1 is not VAR=VALUE"),
        (["gw-dijon", "snmp_community=@s3cret"], 1, "the file given for snmp_community"),
        (["gw-dijon", "snmp_community:=s3cret"], 1, "not valid JSON"),
        (["gw-dijon", "snmp_community=-"], 1, "is empty"),
        (["gw-dijon", "motd=-", "room=-"], 2, "Only one value"),
        (["gw-dijon", "ntp=[a,b]"], 1, "a list is written a,b"),
        (["gw-dijon", "ntp=a,,b"], 1, "item 2 is empty"),
        (["gw-dijon", "ntp=a", "ntp=b"], 2, "given twice"),
        (["gw-dijon", "ntp+=a"], 2, "galerne extend"),
        (["gw-dijon", "ntpp=a,b"], 1, "did you mean 'ntp'?"),
        (["gw-dijon", "motd=\udcff"], 1, "UTF-8"),
        (["gw-dijn", "ntp=a,b"], 1, "did you mean 'gw-dijon'?"),
        (["gw-dijon"], 2, "give VAR=VALUE"),
        (["mtu=1400"], 2, "Give a target"),
        (["server/gw-dijon", "--select", "all", "mtu=1400"], 2, "either a target"),
        (["gw-dijon", "ssh_root_login=oui"], 1, "locked by variant/essl"),
    ],
)
def test_a_mistake_is_explained_without_its_value(reader, words, code, message):
    refusal = reader.refused("set", *words, code=code)
    assert message in refusal
    assert "s3cret" not in refusal


def test_a_name_that_is_a_list_in_only_some_selected_models_takes_json(cli, tmp_path):
    (tmp_path / "odd.xml").write_text(dictionary('<variable name="ntp" type="string"/>'))
    cli("create", "model/odd", "--dictionary", tmp_path / "odd.xml")
    cli("create", "server/odd", "--model", "odd", "ntp=a,b")
    assert "a list in some of these models" in cli.refused("set", "--select", "all", "ntp=a,b")
    cli("set", "--servers", "gw-a", "ntp=a,b")
    assert (cli.api.values("odd")["ntp"], cli.api.values("gw-a")["ntp"]) == ("a,b", ["a", "b"])


def test_a_lock_wins_until_it_is_lifted(cli):
    cli("set", "variant/amon", "mtu=1300", "--lock")
    cli("set", "variant/amon", "mtu=1200")
    assert "mtu 1200 variant/amon (locked)" in cli.lines("get", "gw-a")
    cli("unlock", "amon", "mtu")
    assert "mtu 1400 variant/east" in cli.lines("get", "gw-a")


def test_extend_keeps_inheriting(cli):
    cli("extend", "gw-a", "ntp", "--add", "a,b", "--remove", "old")
    cli("set", "variant/amon", "ntp=old,new")
    assert cli.lines("explain", "gw-a", "ntp")[-3:] == [
        "├─ new from variant/amon, revision 3 by admin",
        "├─ a from server/gw-a, revision 2 by admin",
        "└─ b from server/gw-a, revision 2 by admin",
    ]


def test_base_revision_refuses_a_lost_update(cli):
    cli("set", "gw-a", "mtu=1300")
    assert "changed since revision 1" in cli.refused("set", "gw-a", "mtu=1200", "--base-revision", 1)


def test_a_frozen_value_takes_unfreeze(cli, tmp_path):
    (tmp_path / "ice.xml").write_text(dictionary('<variable name="ice" auto_freeze="True"><value>a</value></variable>'))
    cli("update", "model/amon", "--dictionary", tmp_path / "ice.xml")
    cli.api.post("/servers/gw-a/reports", json={"values": {}}).raise_for_status()
    assert "unfreeze" in cli.refused("set", "gw-a", "ice=b")
    cli("set", "gw-a", "ice=b", "--unfreeze")
    assert cli.api.values("gw-a")["ice"] == "b"
