from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galerne.engine.limits import MAX_INTEGER, MAX_VALUE_BYTES
from galerne.engine.schema import Origin, Variable
from galerne.engine.types import TYPES, WrongTypeError, convert, convert_item, type_warning
from galerne.engine.values import Sealed

TEXT_CASES = {
    "string": (["no", "010", "1.10", " a\nb ", "é😀"], ["a\0", "\ud800"]),
    "password": (["p@ss word"], ["a\0"]),
    "oui/non": (["oui", "non"], ["Oui", "yes"]),
    "on/off": (["on", "off"], ["oui"]),
    "yes/no": (["yes", "no"], ["non"]),
    "schedule": (["none", "weekly"], ["hourly"]),
    "schedulemod": (["pre", "post"], ["during"]),
    "ip": (["0.0.0.0", "255.255.255.255"], ["10.0.0.256", "10.0.0.01", "10.0.0.1/8", "10.0.0.1\n", "::1", "١.0.0.1"]),
    "local_ip": (["10.0.0.1", "8.8.8.8"], ["10.0.0"]),
    "broadcast": (["10.0.0.255"], ["10.255"]),
    "netmask": (["0.0.0.0", "255.255.255.255", "255.255.254.0"], ["0.0.0.255", "255.0.255.0", "24"]),
    "network": (["239.0.0.0"], ["240.0.0.0"]),
    "cidr": (["10.0.0.1/32"], ["10.0.0.1", "10.0.0.1/33"]),
    "network_cidr": (["10.0.0.0/8"], ["10.0.0.1/8"]),
    "domain": (
        ["gw", "a-b.example.org", "10.0.0.1"],
        ["Gw.org", "-a.org", "a..b", "10.0.0.256", "x" * 64, "x." * 128 + "x"],
    ),
    "domain_strict": (["example.org"], ["gateway", "10.0.0.1"]),
    "hostname": (["gw-1", "10.0.0.1"], ["gw.example"]),
    "hostname_strict": (["x" * 63], ["10.0.0.1", "gw_1"]),
    "netbios": (["x" * 15, "SCHOOL"], ["x" * 16, "10.0.0.1"]),
    "web_address": (["http://gw", "https://10.0.0.1:0/a?b=c%20#d"], ["ftp://gw", "http://gw:65536", "http://gw/a b"]),
    "mail": (["a+b@host", "A.B@Example.org"], ["a@@b", "a b@c", "é@b"]),
    "port": (["1", "65535"], ["00000", "65536", "80:90", "²"]),
    "filename": (["/etc/a-b_c.~+", "relative"], ["/a b"]),
    "unix_user": (["_a-1", "pc$", "x" * 32], ["1ab", "Root", "x" * 33]),
    "date": (["2024-02-29"], ["2023-02-29", "20240229", "2024-W01-1"]),
    "mac": (["00:00:5e:00:53:AF"], ["00-00-5e-00-53-01"]),
}


def variable(type="string", **fields):
    return Variable("v", Origin("m", "d.xml", 1), type, **fields)


def test_every_type_has_cases():
    assert set(TYPES) == {*TEXT_CASES, "number", "float", "boolean"}


@pytest.mark.parametrize("name", TEXT_CASES)
def test_a_text_type_keeps_what_it_accepts_and_never_quotes_what_it_refuses(name):
    accepted, refused = TEXT_CASES[name]
    for text in [*accepted, "", None]:
        assert convert_item(name, text) == text
    for raw in [*refused, True, 1.1, ["x"], {"a": 1}, b"x"]:
        with pytest.raises(WrongTypeError, match=r"^expected") as refusal:
            convert_item(name, raw)
        assert str(raw) not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "raw", "expected"),
    [
        ("string", 10, "10"),
        ("port", 8080, "8080"),
        ("date", date(2024, 2, 29), "2024-02-29"),
        ("number", "8080", 8080),
        ("number", " -010 ", -10),
        ("number", 3.0, 3),
        ("number", str(MAX_INTEGER), MAX_INTEGER),
        ("number", "", None),
        ("float", "1.10", 1.1),
        ("float", 2, 2.0),
        ("float", "", None),
        ("boolean", "False", False),
        ("boolean", True, True),
        ("boolean", "", None),
    ],
)
def test_a_value_is_converted_by_its_type(name, raw, expected):
    assert repr(convert_item(name, raw)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("number", [True, 1.5, "1.0", "1_000", "0x10", "٣", MAX_INTEGER + 1, "9" * 5000, float("inf"), 1e300]),
        ("float", [True, "nan", "inf", "1e999", "1,5", float("nan"), 10**400]),
        ("boolean", [1, "oui", "0"]),
        ("string", [10**5000, date(2024, 1, 1)]),
        ("nonesuch", ["x"]),
    ],
    ids=["number", "float", "boolean", "string", "nonesuch"],
)
def test_nothing_is_guessed(name, refused):
    for raw in refused:
        with pytest.raises(WrongTypeError):
            convert_item(name, raw)


@settings(derandomize=True, deadline=None, database=None)
@given(st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("0123456789.-e/ "))
def test_conversion_is_idempotent_or_a_clean_refusal(raw):
    for name in TYPES:
        once = None
        with suppress(WrongTypeError):
            once = convert_item(name, raw)
        assert repr(convert_item(name, once)) == repr(once)


def test_a_whole_value_takes_the_shape_of_its_variable():
    multi = variable("number", multi=True)
    assert [convert(multi, raw) for raw in (["1", 2], "1", [], None)] == [(1, 2), (1,), (), None]
    assert convert(variable("number", multi=True, master="m"), ["1", None]) == (1, None)
    cells = variable("number", multi=True, master="m", multi_cells=True)
    assert convert(cells, [["1", 2], "3", None, []]) == ((1, 2), (3,), None, ())
    with pytest.raises(WrongTypeError, match="a single value, not a list"):
        convert(variable(), ["x"])
    with pytest.raises(WrongTypeError, match="item 2: expected a whole number"):
        convert(multi, [1, [2]])
    with pytest.raises(WrongTypeError, match="row 1: expected a whole number"):
        convert(cells, [[[1]]])


def test_closed_choices_are_left_to_resolution():
    assert convert(variable(choices=("a",)), "b") == "b"


def test_a_sealed_secret_passes_untouched():
    sealed = Sealed("cipher text")
    assert convert(variable("ip", multi=True), sealed) is sealed
    assert convert(variable("ip", multi=True), [sealed])[0] is sealed


def test_the_size_of_a_value_is_limited():
    assert len(convert(variable(), "x" * MAX_VALUE_BYTES)) == MAX_VALUE_BYTES
    for raw in ("x" * (MAX_VALUE_BYTES + 1), "é" * (MAX_VALUE_BYTES // 2 + 1), ["x" * 1000] * 1100, [""] * 2_000_000):
        with pytest.raises(WrongTypeError, match="at most 1,048,576 bytes"):
            convert(variable(multi=True), raw)


def test_doubtful_values_only_warn():
    assert "public" in type_warning("local_ip", "8.8.8.8")
    assert "lower-case" in type_warning("netbios", "SCHOOL")
    quiet = [("local_ip", "10.0.0.1"), ("local_ip", ""), ("ip", "8.8.8.8"), ("netbios", "school"), ("netbios", None)]
    assert {type_warning(*case) for case in quiet} == {None}
