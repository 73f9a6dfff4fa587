"""Every string of the pages, the scripts and their Python code has a French version."""

import re
from pathlib import Path

import pytest
from babel.messages.extract import extract_from_dir

from galerne import web
from galerne.engine.types import TYPES, WrongTypeError, convert_item
from galerne.web.languages import catalogue, translations

METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract"), ("**.js", "javascript")]
OPTIONS = {"**.html": {"trimmed": "true", "silent": "false"}, "**.js": {"parse_template_string": True}}


@pytest.fixture(scope="module")
def strings():
    found = extract_from_dir(Path(web.__file__).parent, METHODS, OPTIONS)
    return [(f"{file}:{line}", message, context) for file, line, message, _, context in found]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def test_strings_are_found_in_every_kind_of_file(strings):
    assert {Path(place.partition(":")[0]).suffix for place, _, _ in strings} == {".py", ".html", ".js"}


def test_every_string_is_translated(strings):
    def translated(text, context):
        message = catalogue("fr").get(text, context)
        return message and all(forms(message.string)) and len(forms(message.string)) == len(forms(text))

    missing = [f"{place}: {text!r}" for place, text, context in strings if not translated(text, context)]
    assert not missing, "\n".join(missing)


def test_translations_keep_their_placeholders():
    def placeholders(text):
        return set(re.findall(r"%\(\w+\)[sd]", "".join(forms(text))))

    assert [each.id for each in catalogue("fr") if each.id and placeholders(each.id) != placeholders(each.string)] == []


@pytest.mark.parametrize("type_name", sorted(set(TYPES) - {"string", "password"}))
def test_what_a_type_expects_is_translated(type_name):
    with pytest.raises(WrongTypeError) as refusal:
        convert_item(type_name, "a text that no type accepts")
    assert catalogue("fr").get(str(refusal.value))


@pytest.mark.parametrize(("count", "word"), [(0, "serveur"), (1, "serveur"), (2, "serveurs"), (10**6, "serveurs")])
def test_french_plurals_are_french(count, word):
    assert translations("fr").ngettext("%(count)s server", "%(count)s servers", count) == f"%(count)s {word}"
