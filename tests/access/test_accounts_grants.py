import subprocess
import sys

import pytest

from galerne.access.grants import format_grant, parse_grant, parse_group_grants
from galerne.access.principals import Grant
from galerne.errors import InvalidError


@pytest.mark.parametrize(
    ("text", "grant"),
    [
        ("admin", Grant("admin")),
        ("editor+reveal@variant/x", Grant("editor", variant="x", reveal=True)),
        ("viewer@region=bfc", Grant("viewer", selector="region=bfc")),
        ("viewer@variant=x,ring in (1,2)", Grant("viewer", selector="variant=x,ring in (1,2)")),
        ('viewer@owner="a+b@c"', Grant("viewer", selector='owner="a+b@c"')),
    ],
)
def test_a_grant_reads_back_as_written(text, grant):
    assert (parse_grant(text), format_grant(grant)) == (grant, text)


def test_case_and_spaces_are_free():
    assert parse_grant(" Editor + Reveal @ variant/x ") == Grant("editor", variant="x", reveal=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("editer", "did you mean 'editor'"),
        ("", "the roles are"),
        ("editor+secrets", "Only 'reveal'"),
        ("editor@", "A scope must follow"),
        ("editor@variant/", "not the name of a variant"),
        ("editor@variant/x+reveal", "not the name of a variant"),
        ("editor@server/gw", "write 'name=gw'"),
        ("editor@ring in (1", "never closed"),
    ],
)
def test_a_bad_grant_is_refused_with_the_cause(text, cause):
    with pytest.raises(InvalidError, match=cause):
        parse_grant(text)


def test_groups_map_to_grants():
    text = 'ops=admin+reveal; Équipe BFC = editor@town="a;b"\r\n"cn=x,dc=y"=viewer;ops=viewer@variant/x;'
    assert parse_group_grants(text) == {
        "ops": (Grant("admin", reveal=True), Grant("viewer", variant="x")),
        "Équipe BFC": (Grant("editor", selector='town="a;b"'),),
        "cn=x,dc=y": (Grant("viewer"),),
    }


def test_every_bad_entry_is_reported():
    with pytest.raises(InvalidError) as refusal:
        parse_group_grants("ops;dev=editor;bfc=boss;=admin")
    assert [fault.place for fault in refusal.value.faults] == ["entry 1", "entry 3 (bfc)", "entry 4"]


def test_the_command_line_can_import_grants_cheaply():
    code = "import sys, galerne.access.grants; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"sqlalchemy", "pydantic", "authlib", "cryptography", "httpx"}
