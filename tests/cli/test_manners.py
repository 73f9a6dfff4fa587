"""What holds for every command: JSON, escapes, pipes, locales, terminals, help and completion."""

import json
import os
import subprocess
import sys

import pytest
import typer
from typer.core import TyperGroup

from galerne.cli.main import app
from galerne.cli.output import shown
from tests.cli.running import Terminal
from tests.support.waiting import free_port

HOSTILE = "[red]a[/red] \x1b]0;title\x07 \x9b31m \u202e é"


def test_every_command_has_help_and_takes_json(reader):
    def leaves(group, path):
        for name in group.list_commands(None):
            command = group.get_command(None, name)
            yield from leaves(command, [*path, name]) if isinstance(command, TyperGroup) else [([*path, name], command)]

    found = list(leaves(typer.main.get_command(app), []))
    assert len(found) > 30
    assert [path for path, command in found if not any("--json" in each.opts for each in command.params)] == []
    assert [path for path, command in found if not command.help] == []
    assert "Usage: galerne set [OPTIONS] [TARGET] VAR=VALUE..." in reader.lines("set", "--help")


def test_help_loads_neither_the_server_nor_the_client(reader):
    done = reader.server.run("--help", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ("typer" in loaded, "explain" in done.stdout) == (True, True)
    assert not loaded & {"httpx", "fastapi", "sqlalchemy", "lxml", "yaml", "openpyxl", "galerne.engine.operations"}


@pytest.mark.parametrize(("command", "code", "status"), [("get nobody", 1, 404), ("get", 2, 422), ("gte", 2, 422)])
def test_with_json_a_failure_is_a_problem_on_stdout(reader, command, code, status):
    result = reader(*command.split(), "--json", code=code)
    problem = json.loads(result.stdout)
    assert problem["status"] == status
    assert problem["detail"] in result.stderr


def test_a_server_that_is_absent_or_refuses_the_token_is_explained(reader):
    assert "Nothing answers" in reader.refused("status", GALERNE_URL=f"http://127.0.0.1:{free_port()}")
    assert "galerne serve" in reader.refused("status", GALERNE_URL="", GALERNE_DATA=reader.server.data / "none")
    assert reader.json("status", code=1, GALERNE_TOKEN="wrong")["status"] == 401


def test_a_bug_shows_neither_a_traceback_nor_its_text(reader, monkeypatch, capsys):
    monkeypatch.delenv("GALERNE_DEBUG", raising=False)
    monkeypatch.setattr("galerne.cli.surveys.connect", lambda: {}["s3cret"])
    with pytest.raises(SystemExit, match="1"):
        app(["status"])
    assert (
        capsys.readouterr().err
        == "Error: Unexpected KeyError, which is a bug; GALERNE_DEBUG=1 shows where it happens\n"
    )


def test_users_text_is_neither_markup_nor_escapes(cli):
    outputs = [
        cli("set", "gw-a", f"motd={HOSTILE}", "-m", HOSTILE),
        cli("tag", "gw-a", f"site={HOSTILE}"),
        cli("journal", "--note", HOSTILE, "--json"),
        *(cli(*command.split()) for command in ("get gw-a", "explain gw-a motd", "log", "show 2", "spread motd")),
        *(cli(*command.split()) for command in ("servers", "show gw-a", "journal", "get gw-a --json")),
        cli("get", "gw-a", HOSTILE, code=1),
    ]
    for result in outputs:
        assert "[red]a[/red]" in result.output
        assert result.output.replace("\n", "").isprintable()
    assert cli.json("get", "gw-a")["values"]["motd"] == HOSTILE


def test_different_values_never_look_the_same():
    values = [None, "null", "", " ", [], "[]", ["a", "b"], ["a, b"], "[a, b]", [None], ["null"], [""], '"', "a\nb"]
    assert len({shown(value) for value in values}) == len(values)


def test_an_ascii_locale_gets_ascii(reader):
    def run(*arguments):
        done = reader.server.run(*arguments, PYTHONIOENCODING="ascii")
        assert (done.returncode, done.stdout.isascii()) == (0, True), done.stderr
        return done.stdout

    assert run("explain", "gw-macon", "town").startswith("town = M\\xe2con\n|- variable")
    assert json.loads(run("get", "gw-macon", "--json"))["values"]["town"] == "Mâcon"


def test_a_closed_pipe_ends_the_command_quietly(reader):
    reading, writing = os.pipe()
    os.close(reading)
    command, env = [sys.executable, "-m", "galerne", "groups"], reader.server.environment(PYTHONUNBUFFERED="")
    done = subprocess.run(command, env=env, stdout=writing, stderr=subprocess.PIPE, timeout=60)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_closed_or_full_stream_gives_no_traceback(reader):
    def run(redirection):
        command = ["sh", "-c", f'"$0" -m galerne groups {redirection}', sys.executable]
        done = subprocess.run(command, env=reader.server.environment(PYTHONUNBUFFERED=""), capture_output=True)
        return done.returncode, done.stderr

    assert run("<&- >&-") == (0, b"")
    assert run(">/dev/full") == (1, b"Error: No space left on device\n")


def test_a_narrow_terminal_cuts_values_but_never_names(reader):
    with Terminal(reader.server, "get", "gw-dijon", columns=60) as terminal:
        assert terminal.finish() == 0
    rows = terminal.text.splitlines()[2:]
    assert max(map(len, rows)) <= 60
    assert {row.split()[0] for row in rows} == set(reader.api.values("gw-dijon"))
    assert "…" in terminal.text
    assert "…" not in reader("get", "gw-dijon", COLUMNS="60").stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("expl", ["explain"]),
        ("get server/gw-dij", ["server/gw-dijon"]),
        ("get gw-dij", ["gw-dijon"]),
        ("show model/dd", ["model/ddt", "model/ddt-2.9"]),
        ("explain variant/amon mt", ["mtu"]),
        ("set variant/essl-b", ["variant/essl-bfc"]),
        ("set variant/amon mt", ["mtu"]),
        ("set --select all share_na", ["share_name"]),
        ("move gw-dijon --model ddt-", ["ddt-2.9"]),
    ],
)
def test_completion_offers_live_names(reader, line, offered):
    words = {"COMP_WORDS": f"galerne {line}", "COMP_CWORD": len(line.split())}
    assert reader.lines(_GALERNE_COMPLETE="complete_bash", **words) == offered


def test_completion_is_silent_without_a_server(reader):
    words = {"COMP_WORDS": "galerne get gw", "COMP_CWORD": 2, "GALERNE_URL": f"http://127.0.0.1:{free_port()}"}
    assert reader(_GALERNE_COMPLETE="complete_bash", **words).output.strip() == ""
