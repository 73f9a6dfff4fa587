"""What the forms send becomes the operations that were meant."""

import json

import pytest

from galerne.errors import InvalidError
from galerne.web.fleet import forms
from galerne.web.fleet.forms import Fields

SERVER = {"model": "ddt", "id": 0, "variants": ["a", "b"], "description": "x\r\ny", "tags": {"k": "1\n2", "old": "v"}}


def edited(kind, thing, files=(), **changes):
    fields = forms.filled(kind, thing)
    pairs = [(name, text) for name, texts in (fields | changes).items() for text in texts]
    operation = forms.update(kind, "it", Fields([*pairs, ("was", json.dumps(fields))], files))
    return operation.model_dump(exclude_unset=True, exclude={"op", "target"})


def test_an_untouched_form_changes_nothing():
    assert edited("server", SERVER) == {}


def test_only_edited_fields_are_sent_and_emptied_ones_are_cleared():
    changed = edited("server", SERVER, id=[" "], variants=["b", "", "a"], tag_key=["k", "new"], tag_value=["12", ""])
    assert changed == {"id": None, "variants": ["b", "a"], "tags": {"old": None, "new": ""}}


def test_a_new_file_replaces_its_namesake_in_place_and_others_go_last_by_name():
    model = {"dictionaries": [{"name": "b.xml", "digest": "1"}, {"name": "c.xml", "digest": "2"}]}
    sent = [("new_dictionaries", name, b"\xe9") for name in ("z.xml", "b.xml", "a.xml", "")]
    files = edited("model", model, sent)["dictionaries"]
    assert [(each["name"], each.get("digest") or each["base64"]) for each in files] == [
        ("b.xml", "6Q=="),
        ("c.xml", "2"),
        ("a.xml", "6Q=="),
        ("z.xml", "6Q=="),
    ]


@pytest.mark.parametrize(
    ("typed", "multi", "value"),
    [(" a, b ", False, " a, b "), ("", True, []), ("a, b\r\n\r\n c \r\n", True, ["a, b", None, "c"])],
)
def test_a_value_stays_as_typed_and_a_list_has_one_item_a_line(typed, multi, value):
    form = Fields({"action": "set", "all": "1", "variable": "v", "value": typed}.items())
    assert forms.batch(form, multi).values == {"v": value}


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("action", "reset"), ("variable", "v"), ("selector", "a=b")], "Tick at least one server"),
        ([("all", "1"), ("action", "set"), ("variable", "v")], "Give the value of v"),
        ([("all", "1"), ("action", "reset")], "Choose a variable"),
        ([("all", "1"), ("action", "tag"), *[("tag_key", "k"), ("tag_value", "v")] * 2], "'k' comes twice"),
        ([("all", "1"), ("action", "tag"), ("tag_key", ""), ("tag_value", "v")], "has no key"),
    ],
)
def test_an_incomplete_batch_is_refused(pairs, cause):
    with pytest.raises(InvalidError, match=cause):
        forms.batch(Fields(pairs))


@pytest.mark.parametrize("was", ["", "[]", '{"a": 1}', '{"a": [1]}'])
def test_a_form_that_lost_its_initial_state_is_refused(was):
    with pytest.raises(InvalidError, match="open its page again"):
        forms.update("server", "it", Fields([("was", was)]))
