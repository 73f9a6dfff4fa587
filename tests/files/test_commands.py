import json

from tests.files.fleet import SECRET, eol_text, own


def test_a_zephir_fleet_moves_in_and_comes_out_again(fleet, tmp_path):
    for number, host in ((21, "dijon"), (39, "dole")):
        path = tmp_path / "conf" / "0210001A" / str(number) / "zephir.eol"
        path.parent.mkdir(parents=True)
        path.write_text(eol_text(host=host, domain="bfc.lan"))
    (tmp_path / "map.csv").write_text("id;name;model;variants;remarks\n39;dole;gw;bfc;to check\n")

    done = fleet.run("import", "conf", "--map", "map.csv", "--skip-column", "remarks", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert "server/dijon, server/dole: mtu: pinned to 1500, as on the machine; variant/bfc gives 1400" in done.stdout
    assert own(fleet, "dole") == {"host": "dole", "mtu": 1500}
    written = fleet.run_json("export", "--format", "eol", "--output", tmp_path / "out", "--reveal")
    assert (written["layers"], written["revision"]) == (2, 2)
    assert (tmp_path / "out" / "dole.eol").stat().st_mode & 0o777 == 0o600
    assert fleet.run_json("import", tmp_path / "out")["revision"] is None
    fleet.run_json("import", "variant/jura", tmp_path / "out" / "dole.eol", "--variant", "bfc")
    assert own(fleet, "variant/jura") == {"host": "dole", "mtu": 1500, "cert": "dole.bfc.lan"}


def test_export_says_what_it_does_with_secrets(fleet, tmp_path):
    refused = fleet.run("export", "dijon")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "--reveal" in refused.stderr
    assert json.loads(fleet.run("export", "server/dijon", "--reveal").stdout)["root_password"] == SECRET
    masked = fleet.run("export", "dijon", "--output", tmp_path / "fleet.xlsx")
    assert "secrets are masked (root_password, route_password)" in masked.stderr
    assert "Nothing to change." in fleet.run("import", tmp_path / "fleet.xlsx").stdout


def test_a_wrong_command_line_is_a_usage_error(fleet):
    for arguments in (("import", "config.eol"), ("import", "a.csv", "--inherit"), ("export", "--format", "eol")):
        assert fleet.run(*arguments).returncode == 2
