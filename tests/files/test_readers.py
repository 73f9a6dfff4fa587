import io
import json
import zipfile
from datetime import date

import openpyxl
import pytest

from galerne.creole.eol import read_eol
from galerne.errors import InvalidError
from galerne.formats import xlsx_reader
from galerne.formats.eol_folders import read_folder
from galerne.formats.sheets import parse_sheet
from galerne.formats.xlsx_writer import write_xlsx
from tests.files.fleet import eol_text

JSON = """{
  "___version___": "2.8.1",
  "town": {"owner": "gen_config", "val": "Dôle"},
  "port": {"owner": {"1": "gen_config"}, "val": {"1": 25}},
  "unset": {"owner": "default", "val": 1}
}
"""
INI = "[town]\nvaldefault = []\nval = ['Dôle']\n\n[port]\nvalprec = ['']\nval = ['', '25%']\n"
CSV = 'name,town,ntp\ngw,Dôle,"a.lan\nb.lan"\nfs,"Aix, ""centre""",010\n'
ROWS = [["name", "town", "ntp"], ["gw", "Dôle", "a.lan\nb.lan"], ["fs", 'Aix, "centre"', "010"]]

SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n \n".encode(),
}


def cells(data, **options):
    found = parse_sheet(data, "s", **options)
    return [row["cells"] for row in (found["header"], *found["rows"])]


def workbook(*sheets, prepare=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        page = book.create_sheet(f"Feuil{number + 1}")
        for row in rows:
            page.append(row)
    if prepare:
        prepare(book.worksheets[0])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def with_worksheet(xml):
    with zipfile.ZipFile(io.BytesIO(write_xlsx(["name"], [["gw"]], 1))) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    parts["xl/worksheets/sheet1.xml"] = xml(parts["xl/worksheets/sheet1.xml"])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_encodings_and_line_ends_make_no_difference(save):
    eol = read_eol(save(JSON), "f")
    assert (eol.values, eol.version, eol.listing) == ({"town": "Dôle", "port": [None, 25]}, "2.8.1", False)
    assert read_eol(save(INI), "f").values == {"town": ["Dôle"], "port": ["", "25%"]}
    assert cells(save(CSV)) == ROWS


@pytest.mark.parametrize(
    "line",
    [
        r"val = ['D\xc3\xb4le']",
        r"val = [u'D\xf4le']",
        r"val = ['D\xf4le']",
        'VAL: ["Dôle"]  ',
        "  val=['Dôle',]",
        "; a comment\nval = [\n  'Dôle']",
    ],
)
def test_the_spellings_of_an_ini_value(line):
    assert read_eol(f"[town]\n{line}\n".encode(), "f").values == {"town": ["Dôle"]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "f: the file is empty"),
        ("hunter2", "f:1: this is not a config.eol"),
        ('{"a": {"val": "hunter2"},\n', "f:2: it is not valid JSON"),
        ('{"a": "hunter2"}', "this JSON is not a config.eol"),
        ('{"a": {"val": 1}, "a": {"val": 2}}', "it gives a twice"),
        ('{"a": {"val": {"999999999": "hunter2"}}}', "f: a: the rows of a slave"),
        ('{"a": {"val": NaN}}', "must be finite"),
        ('{"a": {"val": 1%s}}' % ("0" * 30), "64 bits"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
        ("[a]\nval = ['hunter2'\n", "f:2: a: expected a line such as"),
        ("[a]\nval = [open('hunter2')]\n", "f:2: a: expected a line such as"),
        ("[a]\nvalprec = ['hunter2']\n", "f:1: a: expected a line such as"),
        ("[a]\nval = []\n[a]\nval = []\n", "f:3: it gives a twice"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_eol_is_refused_with_its_place_and_without_its_values(text, reason):
    with pytest.raises(InvalidError, match=reason) as refusal:
        read_eol(text.encode(), "f")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        'name;town;ntp\ngw;Dôle;"a.lan\nb.lan"\nfs;"Aix, ""centre""";010\n',
        'sep=;\nname;town;ntp;;\ngw;Dôle;"a.lan\nb.lan";;\n;;;;\nfs;"Aix, ""centre""";010;;\n',
        'name\ttown\tntp\ngw\tDôle\t"a.lan\nb.lan"\nfs\t"Aix, ""centre"""\t010\n',
        'Name\nSites, 2026; by town\n\nname , town , ntp\ngw , Dôle , "a.lan\nb.lan" \nfs, "Aix, ""centre""" , 010\n',
        'name,town,ntp\ngw,Dôle,"a.lan\nb.lan"\nname,town,ntp\nfs,"Aix, ""centre""",010\n',
    ],
)
def test_separators_titles_and_padding_make_no_difference(text):
    assert cells(text.encode()) == ROWS


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "it is empty"),
        (b"host,town\na,b\n", "one must have a column name"),
        (b"name,town\n", "no row under its header"),
        (b'name,town\na,b\nc,"open\nd,e\n', "row 3: a quote"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"x" * 100, "neither CSV text nor"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (workbook(ROWS)[:-200], "not a readable xlsx"),
        (with_worksheet(lambda xml: xml[:-30]), "not a readable xlsx"),
        (with_worksheet(lambda xml: xml.replace(b"<worksheet", b"<!DOCTYPE w []><worksheet")), "document type"),
        (workbook([["name", "mtu"], ["gw", "=700*2"]]), "row 2, column B: its formula has no stored result"),
        (workbook([["name", "mtu"], ["gw", "#REF!"]]), "row 2, column B: the cell holds an error"),
        (workbook(ROWS, ROWS), "--sheet: Feuil1, Feuil2"),
    ],
    ids=range(12),
)
def test_a_bad_sheet_is_refused_for_a_stated_reason(data, reason):
    with pytest.raises(InvalidError, match=reason):
        cells(data)


def test_a_small_workbook_that_claims_to_be_huge_is_refused(monkeypatch):
    monkeypatch.setattr(xlsx_reader, "MAX_CELLS", 50_000)
    monkeypatch.setattr(xlsx_reader, "MAX_UNPACKED_BYTES", 2**20)
    far_right = b"".join(b'<row r="%d"><c r="XFD%d"><v>1</v></c></row>' % (n, n) for n in range(3, 100))
    for rows, reason in ((far_right, "many cells"), (b'<row r="999999999"/>', "many cells"), (b" " * 2**21, "large")):
        with pytest.raises(InvalidError, match=reason):
            cells(with_worksheet(lambda xml, rows=rows: xml.replace(b"</sheetData>", rows + b"</sheetData>")))
    monkeypatch.undo()
    with pytest.raises(InvalidError, match="one of its rows"):
        cells(with_worksheet(lambda xml: xml.replace(b"</row>", b"<c/>" * 300_000 + b"</row>")))
    assert cells(with_worksheet(lambda xml: xml)) == [["name"], ["gw"]]


def test_a_workbook_is_read_as_it_is_shown():
    def prepare(page):
        page["B4"].number_format, page["C4"].number_format = "00000", "0.00"
        page.merge_cells("F4:F5")

    rows = [["Parc"], [], ["name", *"abcde"], [" gw ", 1000, 1.1, date(2030, 2, 1), True, "amon"], ["fs", 21.0]]
    assert cells(workbook(rows, [["Read me"]], prepare=prepare))[1:] == [
        ["gw", "01000", "1.10", "2030-02-01", "true", "amon"],
        ["fs", "21", "", "", "", "amon"],
    ]
    assert cells(workbook([["name"], ["x"]], ROWS), worksheet="feuil2") == ROWS
    computed = b'<row r="3"><c r="A3" t="str"><f>"f"&amp;"s"</f><v>fs</v></c></row></sheetData>'
    assert cells(with_worksheet(lambda xml: xml.replace(b"</sheetData>", computed)))[2] == ["fs"]


@pytest.fixture
def folder(tmp_path):
    names = ["a.eol", "b/config.eol", "0210001A/21/zephir.eol", "0210001A/21/dico.eol", "0210001A/22/zephir.eol"]
    for name in [*names, "._a.eol"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(eol_text(town=name))
    return tmp_path


def targets(folder, mapping=None, **options):
    table = mapping and parse_sheet(mapping.encode(), "map.csv", keys=("name", "file", "id"))
    return {file["values"]["town"]: file["into"] for file in read_folder(folder, mapping=table, **options)}


def test_a_folder_names_its_servers_in_zephirs_layout_too(folder):
    assert targets(folder) == {
        "a.eol": {"name": "a"},
        "b/config.eol": {"name": "b"},
        "0210001A/21/zephir.eol": {"name": "0210001A-21", "id": 21},
        "0210001A/22/zephir.eol": {"name": "0210001A-22", "id": 22},
    }
    assert targets(folder, kind="variant")["0210001A/21/dico.eol"] == {"name": "21"}


def test_a_mapping_finds_files_by_path_id_or_name(folder):
    mapping = "FILE;ID;Name;Model;Variants\n;21;gw;amon;x y\n.\\0210001A\\22\\zephir.eol;;fs\n;;A;amon\n"
    assert list(targets(folder, mapping, defaults={"model": "base"}).values()) == [
        {"name": "gw", "id": 21, "model": "amon", "variants": ["x", "y"]},
        {"name": "fs", "id": 22, "model": "base"},
        {"name": "A", "model": "amon"},
        {"name": "b", "model": "base"},
    ]


def test_the_faults_of_a_folder_and_of_its_mapping_come_together(folder):
    (folder / "a.eol").write_text("{")
    with pytest.raises(InvalidError) as refusal:
        targets(folder, "file,name,modle\nzephir.eol,x,amon\nnowhere.eol,y\nb,z\nb/config.eol,w\n")
    found = json.dumps([str(fault) for fault in refusal.value.faults])
    for part in ("did you mean 'model'", "row 2: it could be", "no file for nowhere", "already that of", "a.eol:1"):
        assert part in found
