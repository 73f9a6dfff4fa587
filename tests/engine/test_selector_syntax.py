import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galerne.engine.selector_syntax import RESERVED, Requirement, parse, quote, render, tag_key_fault
from galerne.errors import InvalidError


@pytest.mark.parametrize(
    ("text", "key", "operator", "values"),
    [
        ("region=bfc", "region", "in", ("bfc",)),
        (" region == bfc\n", "region", "in", ("bfc",)),
        ("region!=bfc", "region", "notin", ("bfc",)),
        ("ring in (1, 2)", "ring", "in", ("1", "2")),
        ("ring notin(in,notin)", "ring", "notin", ("in", "notin")),
        ("ring NOT IN (1)", "ring", "notin", ("1",)),
        ("ring in ()", "ring", "in", ("",)),
        ("ring in (a,,b)", "ring", "in", ("a", "", "b")),
        ("ring=", "ring", "in", ("",)),
        ("legacy", "legacy", "exists", ()),
        ("! legacy", "legacy", "absent", ()),
        ("id>20", "id", ">", ("20",)),
        ("var.offset < -3", "var.offset", "<", ("-3",)),
        ("name=gw-[!a-c]?*", "name", "in", ("gw-[!a-c]?*",)),
        ("var.url=https://example.org:8443/a", "var.url", "in", ("https://example.org:8443/a",)),
        ("town=L'Haÿ-les-Roses", "town", "in", ("L'Haÿ-les-Roses",)),
        ("town='Le Mans, (72)'", "town", "in", ("Le Mans, (72)",)),
        (r'example.org/note="a \"b\" \\ \n\u00e9"', "example.org/note", "in", ('a "b" \\ \né',)),
    ],
)
def test_each_form_is_read(text, key, operator, values):
    assert parse(text) == (Requirement(key, operator, values),)


def test_commas_join_requirements_and_all_has_none():
    assert render(parse("region == bfc, ring in (1, 2), !legacy")) == "region=bfc,ring in (1,2),!legacy"
    assert parse(" all ") == ()
    assert render(()) == "all"


def test_an_empty_selector_is_refused():
    with pytest.raises(InvalidError, match="write 'all'"):
        parse("  ")


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("a=b,", 5, "expected a key"),
        ("=b", 1, "expected a key"),
        ("town=Le Mans", 9, "in quotes"),
        ("a=b|c", 4, "in quotes"),
        ("town=“Dijon”", 6, "in quotes"),
        ("a in b", 6, "expected '('"),
        ("a in (b,c", 6, "never closed"),
        ("a in (b c)", 9, "expected ',' or ')'"),
        ('a="b', 3, "never closed"),
        (r'a="b\q"', 5, "unknown escape"),
        (r'a="\ud800"', 4, "unknown escape"),
        ("a b", 3, "expected one of"),
        ("a>=1", 2, "expected one of"),
        ("a>b", 3, "whole number"),
        (f"a>{2**63}", 3, "whole number"),
        ("!a=b", 3, "takes no value"),
        ("all,a=b", 1, "stand alone"),
        ("var.=1", 5, "name of a variable"),
        ("région=bfc", 1, "ASCII"),
        ("a=\udc80", 3, "not text"),
    ],
)
def test_bad_text_gets_its_cause_and_column(text, column, cause):
    with pytest.raises(InvalidError) as refusal:
        parse(text)
    assert f"column {column}:" in str(refusal.value)
    assert cause in str(refusal.value)


@pytest.mark.parametrize("value", ["hunter2 hunter2", '"hunter2', "a,hunter2$", "a,var.hunter2$", "(hunter2)"])
def test_discreet_errors_never_repeat_a_value(value):
    with pytest.raises(InvalidError) as refusal:
        parse(f"var.password={value}")
    assert "hunter2" not in str(refusal.value)


def test_a_list_may_name_a_whole_fleet():
    names = tuple(f"gw-{number}" for number in range(100_000))
    assert parse(f"name in ({', '.join(names)})") == (Requirement("name", "in", names),)


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.text() | st.text("a'\"\\[!], \n"), min_size=1, max_size=3), st.sampled_from(["in", "notin"]))
def test_any_value_survives_rendering(values, operator):
    requirements = (Requirement("town", operator, tuple(values)), Requirement("id", "<", ("3",)))
    assert parse(render(requirements)) == requirements


def test_only_values_that_need_quotes_get_them():
    assert [quote(value) for value in ("Saint-Étienne", "Le Mans", "")] == ["Saint-Étienne", '"Le Mans"', '""']


@pytest.mark.parametrize("key", [*RESERVED, "all", "var.x", "", "-a", "a b", "é", "a" * 64, "A.org/a", "/a", "a\n"])
def test_bad_tag_keys_are_explained(key):
    assert "tag key" in tag_key_fault(key)


@pytest.mark.parametrize("key", ["a", "Ring_2", "a" * 63, "example.org/name", "variable"])
def test_good_tag_keys_pass(key):
    assert tag_key_fault(key) is None
