import csv
import io
import json
import subprocess
import zipfile

import openpyxl
import pytest
import yaml

from galerne.client import Client
from galerne.errors import ForbiddenError, InvalidError
from galerne.formats.value_files import write_shell, write_yaml
from tests.files.fleet import SECRET, eol_file, own, sheet
from tests.support.needs import program

TEXTS = [
    "=1+1",
    "+33 3 80",
    "-2",
    "@SUM(A1)",
    "\t=1",
    "'=quoted",
    "'",
    "it's $(touch marker) `touch marker` $HOME \\n !! *",
    " padded ",
    "two\nlines\n",
    "cr\r\nlf\r",
    'a "b" ; c, d|e',
    "no",
    "010",
    "1.10",
    "1e3",
    "null",
    "[x]",
    "#N/A",
    "_x000D_ \x01\x1b\x7f\x85\u2028\ufffe <&> é😀",
]


@pytest.fixture
def awkward(fleet):
    """A server for each awkward text, as a value, an item, a tag and a description."""
    definitions = [
        {"values": {"town": text, "notes": [text, "x"][: 1 + n % 2]}, "description": text, "tags": {"t": text}}
        for n, text in enumerate(TEXTS)
    ]
    fleet.api.change(
        *({"op": "create", "target": f"server/s{n}", "model": "gw", **each} for n, each in enumerate(definitions)),
        {"op": "set", "target": "server/s0", "values": {"mtu": -(2**62), "load": 1e22, "audit": False}},
        {"op": "create", "target": "server/no", "model": "keyed", "variants": ["locking"], "values": {"ntp": None}},
    )
    return fleet


def everything(server):
    return {each["name"]: each["values"] for each in server.client.export(reveal=True)}


def eol_files(download):
    with zipfile.ZipFile(io.BytesIO(download.content)) as archive:
        return [eol_file(name.removesuffix(".eol"), archive.read(name)) for name in archive.namelist()]


def test_eol_holds_what_layers_store_and_the_release(fleet):
    file = json.loads(fleet.client.file("dijon", reveal=True).content)
    assert file.pop("___version___") == "2.8.1"
    assert {name: entry["val"] for name, entry in file.items()} == {
        "host": "dijon",
        "town": "Dijon",
        "domain": "bfc.lan",
        "mtu": 1400,
        "cert": "dijon.bfc.lan",
        "ntp": ["pool.lan", "ntp.dijon.lan"],
        "proxy_port": 8080,
        "root_password": SECRET,
        "route": ["10.0.0.1", "10.0.0.2"],
        "route_metric": {"1": 20},
        "route_password": {"0": "one", "1": "two"},
    }
    assert (file["cert"]["owner"], list(file["route_metric"]["owner"])) == ("forced", ["1"])


def test_an_old_release_gets_its_slaves_as_lists(fleet):
    fleet.api.change({"op": "update", "target": "model/gw", "release": "2.4.2"})
    content = fleet.client.file("dijon", reveal=True).content
    assert json.loads(content)["route_metric"]["val"] == [10, 20]
    assert fleet.client.import_eol([eol_file("dijon", content)])["revision"] is None


def test_a_file_has_its_own_etag_and_a_past(fleet):
    machine = fleet.machine("dijon")
    first = machine.get("/servers/dijon/file")
    assert SECRET in first.text
    assert first.headers["Galerne-Values-ETag"] == machine.get("/servers/dijon/values").headers["ETag"]
    known = {"If-None-Match": first.headers["ETag"]}
    fleet.api.change({"op": "set", "target": "variant/locking", "values": {"town": "elsewhere"}})
    same = machine.get("/servers/dijon/file", headers=known)
    assert (same.status_code, same.headers["Galerne-Revision"], same.headers["Galerne-Status"]) == (304, "2", "ok")
    fleet.api.change({"op": "set", "target": "server/dijon", "values": {"level": "info"}})
    assert machine.get("/servers/dijon/file", headers=known).status_code == 200
    assert fleet.client.file("dijon", at=1, reveal=True).content == first.content
    assert machine.get("/servers/other/file").status_code == machine.get("/export/json").status_code == 403


@pytest.mark.parametrize("format", ["eol", "json", "yaml", "shell"])
def test_a_file_never_holds_a_mask(fleet, format):
    with Client(fleet.url, fleet.user("vera", "viewer").token) as viewer:
        for fetch in (lambda **how: viewer.file("dijon", format, **how), lambda **how: viewer.download(format, **how)):
            with pytest.raises(InvalidError, match=r"has secrets \(root_password, route_password\)"):
                fetch()
            with pytest.raises(ForbiddenError):
                fetch(reveal=True)
            found = fetch(reveal=False)
            assert found.withheld == ["root_password", "route_password"]
            text = found.content
            if text.startswith(b"PK"):
                archive = zipfile.ZipFile(io.BytesIO(text))
                text = b"".join(map(archive.read, archive.namelist()))
            assert b"Dijon" in text and b"****" not in text and SECRET.encode() not in text


def test_json_and_yaml_read_back_exactly(awkward):
    values = everything(awkward)
    assert json.loads(awkward.client.download("json", reveal=True).content) == values
    assert yaml.safe_load(awkward.client.download("yaml", reveal=True).content) == values
    assert yaml.safe_load(write_yaml({"on": 1e-7, "1": (("a",), None)})) == {"on": 1e-7, "1": [["a"], None]}
    assert json.loads(awkward.client.download("json", at=1, reveal=True).content).keys() == {"dijon"}


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_expands_nothing(shell, tmp_path):
    values = {f"v{number}": text for number, text in enumerate(TEXTS)}
    (tmp_path / "values.sh").write_bytes(write_shell(values | {"list": tuple(TEXTS), "no": None, "on": True}).encode())
    names = [*values, *(f"list__{number}" for number in range(len(TEXTS))), "list__count", "no", "on"]
    script = "set -eu; . ./values.sh; printf '%s\\0' " + " ".join(f'"${name}"' for name in names)
    done = subprocess.run([program(shell), "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.decode().split("\0")[:-1] == [*TEXTS, *TEXTS, str(len(TEXTS)), "", "true"]
    assert [path.name for path in tmp_path.iterdir()] == ["values.sh"]


@pytest.mark.parametrize("name", ["a-b", "PATH", "RANDOM", "ntp__0"])
def test_a_name_that_a_shell_would_not_take_as_plain_text_is_refused(name):
    with pytest.raises(InvalidError, match=name):
        write_shell({"ntp": ("a",), "path": "fine", name: "x"})


def test_a_sheet_holds_no_formula(awkward):
    cells = [cell for row in csv.reader(io.StringIO(awkward.client.download("csv").content.decode())) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))] == [str(-(2**62))]
    workbook = openpyxl.load_workbook(io.BytesIO(awkward.client.download("xlsx").content))
    cells = [cell for row in workbook.active.iter_rows() for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {"=1+1", "010", "1.10", "********", 1400} <= {cell.value for cell in cells}
    assert SECRET not in {cell.value for cell in cells}


def test_export_then_import_changes_nothing(awkward):
    client = awkward.client
    awkward.api.change({"op": "set", "target": "server/s1", "values": {"mtu": 1500, "strict": "oui", "usb": "non"}})
    for reveal in (True, False):
        assert client.import_eol(eol_files(client.download("eol", reveal=reveal)))["revision"] is None
        for format, separator in (("csv", ","), ("csv", ";"), ("xlsx", ",")):
            for kind in ("server", "variant"):
                content = client.download(format, reveal=reveal, kind=kind, separator=separator).content
                assert client.import_sheet(sheet(content), kind=kind)["revision"] is None


@pytest.mark.parametrize("format", ["csv", "xlsx", "eol"])
def test_an_export_rebuilds_its_servers(awkward, format):
    awkward.api.change({"op": "delete", "target": "server/no"})
    values, listed = everything(awkward), awkward.api.read("/servers")["servers"]
    download = awkward.client.download(format, reveal=True)
    awkward.api.change(*({"op": "delete", "target": f"server/{name}"} for name in values))
    if format == "eol":
        awkward.client.import_eol([file | {"into": file["into"] | {"model": "gw"}} for file in eol_files(download)])
        assert own(awkward, "dijon")["proxy_port"] == 8080
    else:
        awkward.client.import_sheet(sheet(download.content))
        fields = ("name", "id", "variants", "tags", "description")
        again = awkward.api.read("/servers")["servers"]
        assert [[each.get(f) for f in fields] for each in again] == [[each.get(f) for f in fields] for each in listed]
    assert everything(awkward) == values


def test_an_export_is_never_empty_and_knows_its_variables(fleet):
    with pytest.raises(InvalidError, match="selection is empty"):
        fleet.client.download("csv", "ring=late")
    with pytest.raises(InvalidError, match="did you mean 'mtu'"):
        fleet.client.download("csv", variables=["mtuu"])
    found = fleet.client.download("csv", variables=["mtu"])
    assert (found.content.splitlines()[1], found.withheld) == (b'"dijon",21,"gw","bfc|routed","","pilot",1400', [])
