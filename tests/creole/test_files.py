"""Encodings, broken XML, limits and folders."""

import pytest

from galerne.creole import flattened_xml
from galerne.creole.flatten import Source, flatten
from galerne.creole.folders import dictionary_files
from galerne.engine.limits import MAX_DICTIONARY_BYTES, MAX_VALUE_BYTES, MAX_VARIABLES
from galerne.errors import InvalidError
from tests.creole.dictionaries import call, condition, dictionary, errors, load, var, variables, warned
from tests.support.needs import ROOT

TEXT = dictionary(var("town", "Saint-Étienne"))


def declaring(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>{TEXT}'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-32"),
        declaring("UTF-16").encode("utf-16-be"),
        declaring("UTF-16").encode(),
        declaring("utf-8").encode("utf-16"),
        declaring("ISO-8859-1").encode("latin-1"),
        declaring("iso-8859-15").encode("iso-8859-15"),
        declaring("windows-1252").encode("cp1252"),
        f"  {declaring('utf-8')}".replace("\n", "\r\n").encode(),
        f'<!DOCTYPE creole SYSTEM "creole.dtd">{TEXT}'.encode(),
    ],
    ids=range(11),
)
def test_every_usual_encoding_gives_the_same_schema(data):
    assert load(data) == load(TEXT)


@pytest.mark.parametrize(
    ("data", "doubt"),
    [
        (declaring("utf-8").encode("latin-1"), "line 2 is not UTF-8"),
        (TEXT.encode("latin-1"), "line 2 is not UTF-8"),
        (declaring("ISO-8859-1").encode(), "holds UTF-8"),
    ],
)
def test_a_wrongly_declared_encoding_is_read_with_a_warning(data, doubt):
    found, (warning,) = warned(data)
    assert found["town"].default == "Saint-Étienne"
    assert doubt in warning


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("", "1: the file is empty"),
        ("town: Dijon", "1: broken XML at column 1"),
        (b"\x89PNG\0\1", "1: broken XML"),
        ("<creole>\n<files>\n</creole>", "3: broken XML at column 3: mismatched tag; <files> of line 2 is not closed"),
        ("<creole>\n<files>", "2: broken XML at column 8: no element found; <files> of line 2 is not closed"),
        (dictionary(var("a", "R & D")), "2: broken XML"),
        ("<html/>", "1: not a Creole dictionary"),
        (declaring("klingon"), "1: the encoding 'klingon' is not supported"),
        (TEXT.encode("utf-16")[:-1], "1: the file is not valid utf-16"),
        (
            '<creole flattened="True"><files><package origin="x">p</package></files></creole>',
            "1: the attribute 'origin'",
        ),
    ],
)
def test_an_unreadable_file_is_refused_with_its_place(data, expected):
    (error,) = errors(data)
    assert error.startswith(f"1.xml:{expected}")


def test_an_unreadable_file_does_not_make_its_variables_look_undeclared():
    found = errors("<creole>", dictionary(var("a", redefine=True)), "<")
    assert [error.split(":")[0] for error in found] == ["1.xml", "3.xml"]


def test_entities_and_dtds_are_never_read(tmp_path):
    (tmp_path / "private").write_text("hunter2")
    (tmp_path / "creole.dtd").write_text('<!ENTITY e "hunter2">')
    for body in (dictionary(var("a", "&e;")), dictionary(var("a", description="&e;"))):
        for entity in (f'SYSTEM "file://{tmp_path}/private"', '"inline"'):
            assert "reads no DTD and no entity" in errors(f"<!DOCTYPE creole [<!ENTITY e {entity}>]>{body}")[0]
        assert "undefined entity" in errors(f'<!DOCTYPE creole SYSTEM "file://{tmp_path}/creole.dtd">{body}')[0]


def test_the_size_of_a_dictionary_is_limited_but_not_that_of_a_flattened_model():
    full = b"<creole/>".ljust(MAX_DICTIONARY_BYTES)
    assert errors(full) == []
    assert errors(full + b" ") == ["1.xml:1: a dictionary may hold 10,485,760 bytes at most"]
    assert flattened_xml.read(full + b" ").variables == {}


def test_the_number_of_variables_is_limited():
    full = Source("m", "1.xml", dictionary("".join(f'<variable name="v{n}"/>' for n in range(MAX_VARIABLES))).encode())
    (error,) = flatten([full, Source("m", "2.xml", TEXT.encode())]).errors
    assert str(error) == "2.xml:2: a model may have 50,000 variables at most"


def test_the_size_of_a_default_is_limited():
    assert len(variables(dictionary(var("a", "x" * MAX_VALUE_BYTES)))["a"].default) == MAX_VALUE_BYTES
    assert "1,048,576 bytes at most" in errors(dictionary(var("a", "x" * (MAX_VALUE_BYTES + 1))))[0]


def test_nesting_and_the_reach_of_conditions_are_limited():
    assert "32 levels deep" in errors("<creole>" + "<a>" * 100_000)[0]
    many = "".join(var(f"v{n}") for n in range(1500))
    wide = condition("hidden_if_in", "v0", range(1500), "family:general")
    assert "2,000,000 comparisons at most" in errors(dictionary(many, wide))[0]


def test_a_flood_of_faults_is_cut_short():
    found = errors(dictionary(var("a"), "".join(call("check", "valid_differ", "a", f"$x{n}") for n in range(1200))))
    assert (len(found), found[-1]) == (1001, "and 200 more")


def test_a_broken_flattened_xml_is_refused():
    with pytest.raises(InvalidError, match="broken XML"):
        flattened_xml.read(flattened_xml.write(load(TEXT))[:-20])


def test_a_folder_gives_its_dictionaries_in_name_order(tmp_path):
    for name in ("2_b.xml", "10_a.XML", "notes.txt", "._2_b.xml", "2_b.xml~", "last.dico"):
        (tmp_path / name).write_text("<creole/>")
    (tmp_path / "local.xml").mkdir()
    found = dictionary_files([tmp_path, str(tmp_path / "last.dico"), tmp_path / "2_b.xml"])
    assert [path.name for path in found] == ["10_a.XML", "2_b.xml", "last.dico"]


def test_every_path_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "empty").mkdir()
    with (tmp_path / "large.xml").open("wb") as large:
        large.truncate(MAX_DICTIONARY_BYTES + 1)
    with pytest.raises(InvalidError) as refusal:
        dictionary_files(tmp_path / name for name in ("absent", "empty", "large.xml"))
    assert [str(fault).removeprefix(f"{tmp_path}/") for fault in refusal.value.faults] == [
        "absent: no such file or folder",
        "empty: this folder holds no .xml file (sub-folders are not read)",
        "large.xml: a dictionary may hold 10,485,760 bytes at most",
    ]


def test_the_example_of_the_manual_loads():
    example = (ROOT / "docs" / "dictionaries.md").read_text().partition("```xml")[2].partition("```")[0]
    assert variables(example)["time_poll"].inputs() == ("time_server", "sync_time")
