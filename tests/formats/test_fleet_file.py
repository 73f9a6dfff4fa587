import base64
import hashlib
import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from galerne.engine.operations import Change
from galerne.errors import InvalidError
from galerne.formats.fleet_file import read, to_yaml, write
from galerne.formats.fleet_file_syntax import parse
from galerne.formats.text import decode


@pytest.fixture
def load(tmp_path):
    def load(text, name="fleet.yaml", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read(tmp_path / name, **options)

    return load


@pytest.fixture
def faults(load):
    def faults(text, name="fleet.yaml"):
        with pytest.raises(InvalidError) as refusal:
            load(text, name)
        return [str(fault) for fault in refusal.value.faults]

    return faults


def uploaded(operation, key="dictionaries"):
    return [(file["name"], base64.b64decode(file["base64"])) for file in operation[key]]


def test_a_file_becomes_operations_with_only_the_keys_it_gives(load):
    fleet = load(
        """\
servers:
  gw: {id: 21, model: amon, tags: {ring: 1, old: ~}, extend: {ntp: {add: [a]}}}
groups:
  pilots: {selector: ring=1, priority: -5}
variants:
  amon: {values: {mtu: 1400}, locked: [mtu]}
models:
  amon:
"""
    )
    assert fleet.operations == [
        {"op": "apply", "target": "model/amon"},
        {"op": "apply", "target": "variant/amon", "values": {"mtu": "1400"}, "locked": ["mtu"]},
        {"op": "apply", "target": "group/pilots", "selector": "ring=1", "priority": -5},
        {"op": "apply", "target": "server/gw", "id": 21, "model": "amon", "tags": {"ring": "1", "old": None}}
        | {"extend": {"ntp": {"add": ["a"]}}},
    ]
    assert list(fleet.places.values()) == ["fleet.yaml:8", "fleet.yaml:6", "fleet.yaml:4", "fleet.yaml:2"]
    assert Change(operations=fleet.operations).operations[3].id == 21


def test_prune_goes_to_layers_only(load):
    fleet = load("{models: {a: {}}, variants: {a: {}}}", prune=True)
    assert [operation.get("prune") for operation in fleet.operations] == [None, True]


@pytest.mark.parametrize(
    "text", ["no", "010", "1.10", "0210001A", "2026-01-02", "12:30", "1e3", "true", "NULL", "-0", "1.5", "9" * 30]
)
def test_scalars_stay_as_typed(load, text):
    (operation,) = load(f"variants:\n  {text}:\n    values:\n      a: {text}\n      b:\n      - {text}").operations
    assert (operation["target"], operation["values"]) == (f"variant/{text}", {"a": text, "b": [text]})


def test_only_null_is_null(load):
    (operation,) = load("variants: {v: {values: {a: null, b: ~, c: , d: 'null', e: '', f: !!str null}}}").operations
    assert list(operation["values"].values()) == [None, None, None, "null", "", "null"]


def test_orphans_keep_their_json_type(load):
    (operation,) = load("variants: {v: {orphans: {a: [3, '3', 1.5, true, 010, 1.10, no]}}}").operations
    assert json.dumps(operation["orphans"]["a"]) == '[3, "3", 1.5, true, "010", "1.10", "no"]'


def test_json_keeps_numbers_as_typed_and_gives_lines(load):
    text = (
        '{"servers": {\n\t"a": {"model": "m"},\n\t"b": {"model": "m", "values": {"x": [1.10, 2, "\\ud83d\\ude00"]}}}}'
    )
    fleet = load(text, "fleet.json")
    assert fleet.operations[1]["values"] == {"x": ["1.10", "2", "😀"]}
    assert fleet.places == {"server/a": "fleet.json:2", "server/b": "fleet.json:3"}


def test_anchors_and_merge_keys_work(load):
    (operation,) = load(
        "x-a: &a {model: first, id: 1}\nx-b: &b {model: second, description: &d text}\n"
        "servers:\n  s: {id: 2, <<: [*a, *b], values: {x: *d}}"
    ).operations
    assert [operation[key] for key in ("model", "id", "description", "values")] == ["first", 2, "text", {"x": "text"}]


def test_folders_are_read_in_name_order_beside_the_file(load, tmp_path):
    (tmp_path / "dicos").mkdir()
    for name in ("2_b.xml", "10_a.XML", "notes.txt", "._2_b.xml"):
        (tmp_path / "dicos" / name).write_bytes(b"\xe9" + name.encode())
    (model,) = load("models: {m: {dictionaries: [dicos], patches: [dicos/notes.txt]}}").operations
    assert uploaded(model) == [("10_a.XML", b"\xe910_a.XML"), ("2_b.xml", b"\xe92_b.xml")]
    assert uploaded(model, "patches") == [("notes.txt", b"\xe9notes.txt")]


def test_all_faults_come_together_with_their_lines(faults, tmp_path):
    (tmp_path / "base.xml").touch()
    (tmp_path / "empty").mkdir()
    found = faults(
        """\
models:
  base:
    dictionaries:
      - bsae.xml
      - empty
    parents: other
    values: {}
server: {}
servers:
  a:
    modle: base
    id: twelve
    values:
      mtu: 1
      mtu: 2
      ntp: {a: b}
    extend: {ntp: {ad: [x]}}
"""
    )
    expected = [
        (4, "did you mean 'base.xml'"),
        (5, "no .xml file"),
        (6, "model/base, parents: expected a list"),
        (7, "own variant"),
        (8, "did you mean 'servers'"),
        (10, "needs a 'model'"),
        (11, "did you mean 'model'"),
        (12, "whole number"),
        (15, "duplicate key 'mtu', first given on line 14"),
        (16, "values.ntp: expected a value or a list"),
        (17, "did you mean 'add'"),
    ]
    for fault, (line, cause) in zip(found, expected, strict=True):
        assert fault.startswith(f"fleet.yaml:{line}: ")
        assert cause in fault


def test_json_faults_have_lines_too(faults):
    found = faults('{"servers": {"a": {"model": "m",\n"values": {"x": 1,\n"x": 2},\n"tag": {}}}}', "f.json")
    assert found == [
        "f.json:3: duplicate key 'x', first given on line 2",
        "f.json:4: server/a, tag: unknown key; did you mean 'tags'?",
    ]
    assert faults('{"servers": {},\n}', "f.json")[0].startswith("f.json:2: not valid JSON")


BOMB = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found nothing"),
        ("- a", "found a list"),
        ("servers: [a]", "found a list"),
        ("servers:\n\ta: {}", "not tabs"),
        ("servers:\n  a:\xa0{}\n  b: {}", "no-break space"),
        ("models: {}\n---\nservers: {}", "second YAML document"),
        ("groups:\n  g:\n    selector: !legacy", "put it in quotes"),
        ("servers: &a {s: *a}", "no such anchor"),
        ("servers: {<<: 3}", "merges a mapping"),
        ("servers: \x00", "U+0000"),
        ('{"variants": {"v": {"description": "\\ud800"}}}', "half a character"),
        pytest.param(BOMB, "aliases expand", id="aliases"),
        pytest.param("a: " + "[" * 50_000, "nest", id="deep YAML"),
        pytest.param('{"a": {"b": ' + "[" * 50_000, "nested", id="deep JSON"),
    ],
)
def test_bad_files_get_a_cause(faults, text, cause):
    (fault,) = faults(text)
    assert cause in fault


@pytest.mark.parametrize(
    "values",
    ["{a: *hunter2}", "{a: !hunter2 }", "{a: &hunter2 }", "{a:hunter2}", '{a: "hunter2}', "{a: {hunter2}}", "hunter2"],
)
def test_discreet_faults_never_repeat_a_value(faults, values):
    assert "hunter2" not in "".join(faults(f"variants:\n  v:\n    values: {values}"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidError, match=r"absent\.yaml: No such file"):
        read(tmp_path / "absent.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_usual_encodings_are_read(load, encoding):
    (operation,) = load("variants:\r\n  v:\r\n    description: Œuvre à 3 €\r\n".encode(encoding)).operations
    assert operation["description"] == "Œuvre à 3 €"


def test_a_file_that_belies_its_mark_is_refused():
    with pytest.raises(InvalidError, match="line 2"):
        decode(b"\xef\xbb\xbfa\n\xe9")


@pytest.mark.parametrize("name", ["dump.yaml", "dump.json"])
def test_a_dump_reads_back_the_same(tmp_path, name):
    names = ["z.xml", "a.xml", "A.xml", "../../out.xml", "no suffix"]
    contents = [(file, f"<!-- {file} -->".encode()) for file in names]
    files = {hashlib.sha256(content).hexdigest(): content for _, content in contents}
    listed = [{"name": file, "digest": digest} for file, digest in zip(names, files, strict=True)]
    server = {
        "id": 1,
        "model": "m",
        "values": {"a": "no", "b": ["010", None, ["x"]], "c": "two\nlines", "d": []},
        "orphans": {"e": 3, "f": "3", "g": 1e-07, "h": False},
        "encrypted": {"values": {"p": "gAAAA=="}, "extend": {"q": {"add": ["gAAAB=="]}}},
    }
    path = tmp_path / "out" / name
    write({"models": {"m": {"dictionaries": listed, "patches": listed[:1]}}, "servers": {"s": server}}, files, path)
    model, read_back = read(path).operations
    assert (uploaded(model), uploaded(model, "patches")) == (contents, contents[:1])
    assert read_back == {"op": "apply", "target": "server/s", **server}
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file()} == {
        path.parent,
        path.parent / "dump.files/m",
    }
    assert path.stat().st_mode & 0o077 == 0


def test_yaml_is_readable():
    text = to_yaml({"values": {"town": "Mâcon", "ntp": ["a", "b"], "mtu": 1400, "ssl": "on", "ip": "192.0.2.1"}})
    assert text == 'values:\n  town: Mâcon\n  ntp: [a, b]\n  mtu: 1400\n  ssl: "on"\n  ip: 192.0.2.1\n'


TEXTS = st.text() | st.text("01.e-+:~ \n#<_x") | st.sampled_from(["null", "<<", "true", "1e-07", "2026-01-02", "No"])
SCALARS = TEXTS | st.none() | st.booleans() | st.integers(-(2**62), 2**62)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dictionaries(TEXTS, SCALARS | st.lists(SCALARS, max_size=3), max_size=4))
def test_any_document_survives_yaml_for_galerne_and_for_others(document):
    text = to_yaml(document)
    assert json.dumps(parse(text).data) == json.dumps(yaml.safe_load(text)) == json.dumps(document)


def test_the_reader_does_not_load_pydantic():
    code = "import sys, galerne.formats.fleet_file; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
