"""One pull: what it writes, what it refuses, and what it never overwrites."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from galerne.client import Client
from galerne.errors import ConflictError, ForbiddenError, InvalidError
from galerne.integrations import site_files
from galerne.integrations.pull import Puller
from galerne.integrations.pulled_file import checked_path
from tests.integrations.fleet import AWKWARD, SECRET, set_values

FORMATS = ["eol", "json", "yaml", "shell"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc" / "config"


@pytest.fixture
def pull(fleet, path):
    """Each call is a new agent, as a new process would be."""
    own = fleet.machine("gw-1").token

    def once(format="json", token=own, server="gw-1", **options):
        with Client(fleet.url, token) as client:
            return Puller(client, server, format, path, once.told.append, **options).pull()

    once.told = []
    return once


def delivery(fleet, name="gw-1"):
    return fleet.api.read("/deliveries", selector=f"name={name}")["deliveries"][0]


def drift(fleet):
    return {each["variable"]: each["reported"] for each in fleet.api.read("/drift")["drift"]}


def edit(path, old="8080", new="9090"):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path.read_bytes()


def test_the_file_is_private_whole_and_written_only_when_it_changes(fleet, pull, path):
    run = f'echo "$GALERNE_REVISION $GALERNE_FILE" >> {path}.runs'
    assert pull(run=run).changed
    assert json.loads(path.read_text()) == fleet.api.values("gw-1", reveal=True)
    assert {stat.S_IMODE(each.stat().st_mode) for each in (path, *path.parent.glob(".*"))} == {0o600}
    first = path.stat().st_ino
    set_values(fleet, "server/gw-2", port=1)
    assert not pull(run=run).changed
    assert (path.stat().st_ino, delivery(fleet)["state"]) == (first, "up_to_date")
    set_values(fleet, "variant/site-a", port=2)
    assert delivery(fleet)["state"] == "behind"
    with path.open() as reader:
        assert pull(run=run).changed
        assert json.load(reader)["port"] == 8080
    assert path.with_suffix(".runs").read_text() == f"1 {path}\n3 {path}\n"
    assert (delivery(fleet)["state"], delivery(fleet)["revision"]) == ("up_to_date", 3)


def test_an_unchanged_file_is_not_sent_again(fleet, pull):
    pull()
    with Client(fleet.url, fleet.token) as client:
        answers = []
        client._http.event_hooks["response"].append(lambda response: answers.append(response.status_code))
        Puller(client, "gw-1", "json", fleet.data.parent / "etc" / "config", print).pull()
    assert answers == [304, 200]


def test_an_eol_file_and_the_values_change_apart(fleet, pull, path):
    pull("eol")
    set_values(fleet, "server/gw-1", mtu=1500)
    assert pull("eol").changed
    assert json.loads(path.read_text())["mtu"]["val"] == 1500
    dictionary = path.parent.parent / "base.xml"
    edit(dictionary, "staging", "live")
    fleet.api.apply(dictionary.with_name("fleet.json"))
    assert delivery(fleet)["state"] == "behind"
    assert not pull("eol").changed
    assert delivery(fleet)["state"] == "up_to_date"


def test_loud_an_incomplete_configuration_is_refused_and_the_file_stays(fleet, pull, path):
    pull("eol")
    before = path.read_bytes()
    fleet.api.change({"op": "reset", "target": "server/gw-1", "variables": ["hostname"]})
    assert "hostname: a value is required" in pull("eol").message
    assert path.read_bytes() == before
    assert (delivery(fleet)["state"], delivery(fleet)["outcome"]) == ("failed", "refused")


def test_loud_a_file_never_comes_without_its_secrets(fleet, pull, path):
    viewer = fleet.user("viewer", "viewer").token
    with pytest.raises(ForbiddenError, match="db_password"):
        pull(token=viewer)
    assert not path.exists()
    assert pull(token=viewer, server="gw-2").changed
    assert "was not told" in pull.told[0]


def test_a_failed_command_puts_the_previous_file_back(fleet, pull, path):
    assert pull(run="exit 3").outcome == "failed"
    assert not path.exists()
    pull(run='chmod 640 "$GALERNE_FILE"')
    before = path.read_bytes()
    set_values(fleet, "server/gw-1", port=9)
    assert pull(run='grep -q \'"port": 9\' "$GALERNE_FILE" && exit 7').exit_status == 7
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (before, 0o640)
    assert delivery(fleet) | {"time": 0} == {
        "server": "gw-1",
        "state": "failed",
        "outcome": "failed",
        "time": 0,
        "revision": 1,
        "exit_status": 7,
    }
    assert "was stopped after" in pull(run="sleep 100", timeout=0.05).message
    assert path.read_bytes() == before
    assert pull(run="true").changed
    assert delivery(fleet)["state"] == "up_to_date"


def test_a_command_may_save_the_same_values_in_its_own_layout(fleet, pull):
    pull(run='echo >> "$GALERNE_FILE"')
    assert not pull().changed
    set_values(fleet, "server/gw-1", port=9)
    assert pull().changed


@pytest.mark.parametrize("format", FORMATS)
def test_an_edit_on_site_is_drift_until_it_is_adopted(fleet, pull, path, format):
    pull(format)
    edit(path, "ntp.example.org", "ntp.example.net")
    edited = edit(path)
    set_values(fleet, "server/gw-1", hostname="renamed")
    result = pull(format)
    assert "differs in ntp, port" in result.message
    assert (path.read_bytes(), delivery(fleet)["state"]) == (edited, "edited")
    assert drift(fleet) == {"port": 9090, "ntp": ["{{ 7*7 }}", "ntp.example.net"]}
    assert fleet.api.post("/drift/adopt", json={"selector": ["name=gw-1"]}).status_code == 200
    assert pull(format).changed
    assert ("renamed" in path.read_text(), "9090" in path.read_text()) == (True, True)
    assert (path.parent / ".config.on-site.1").read_bytes() == edited
    set_values(fleet, "server/gw-1", port=1)
    assert drift(fleet) == {}


@pytest.mark.parametrize("content", [lambda old: old + b"# why\n", lambda _: b"\xff: [", lambda _: b""])
def test_an_edit_that_gives_no_value_is_kept_too(fleet, pull, path, content):
    pull("yaml")
    path.write_bytes(edited := content(path.read_bytes()))
    set_values(fleet, "server/gw-1", port=9)
    assert "--overwrite" in pull("yaml").message
    assert (path.read_bytes(), drift(fleet)) == (edited, {})
    path.unlink()
    assert pull("yaml").changed


def test_a_file_of_someone_else_is_replaced_only_on_request(fleet, pull, path):
    path.write_text(theirs := '{"mtu": {"owner": "root", "val": 9000}, "db_password": {"val": "hunter2"}}')
    result = pull("eol")
    assert "not written by galerne pull" in result.message
    assert "hunter2" not in f"{result}{pull.told}"
    assert drift(fleet) == {"mtu": 9000, "db_password": "********"}
    assert pull("eol", overwrite=True, run="false").outcome == "failed"
    assert (pull("eol").outcome, path.read_text()) == ("edited", theirs)
    assert pull("eol", overwrite=True).changed
    assert [each.read_text() for each in path.parent.glob(".config.on-site.*")] == [theirs]
    assert drift(fleet) == {}


def test_a_file_that_cannot_be_written_is_a_failure(fleet, pull, path):
    path.mkdir()
    assert "Is a directory" in pull().message
    assert (delivery(fleet)["state"], delivery(fleet)["outcome"]) == ("failed", "unwritable")


def test_a_file_serves_one_server_in_one_format(fleet, pull):
    pull()
    with pytest.raises(ConflictError, match="holds server/gw-1 as json"):
        pull(token=fleet.token, server="gw-2")
    assert pull("yaml", overwrite=True).changed


def test_pulls_of_one_file_take_turns(pull, path):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: pull(run=f"sleep 0.2; echo ran >> {path}.runs"), range(4)))
    assert sorted((each.outcome, each.changed) for each in results) == [("applied", False)] * 3 + [("applied", True)]
    assert path.with_suffix(".runs").read_text() == "ran\n"


def test_only_an_ordinary_file_is_an_output(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for unfit in (tmp_path, tmp_path / "pipe", tmp_path / "absent" / "config"):
        with pytest.raises(InvalidError):
            checked_path(unfit)
    (tmp_path / "link").symlink_to("target")
    assert checked_path(tmp_path / "link") == tmp_path / "target"


def test_either_form_of_a_shell_list_may_be_edited():
    original = b"a='x\ny'\na__count='2'\na__0='x'\na__1='y'\n"
    assert site_files.edits(original.replace(b"a__1='y'", b"a__1='z'"), original, "shell") == {"a": ["x", "z"]}
    assert site_files.edits(original + b"export a=z # why\n", original, "shell") == {"a": ["z"]}


def test_the_command_prints_unless_given_an_output(steady, path):
    printed = steady.run("pull", "gw-1", "--format", "json")
    assert json.loads(printed.stdout) == json.loads(printed.stdout) | AWKWARD | {"db_password": SECRET}
    refused = steady.run("pull", "bare")
    assert (refused.returncode, refused.stdout, "hostname" in refused.stderr) == (1, "", True)
    assert steady.run("pull", "gw-1", "--watch").returncode == 2
    failed = steady.run("pull", "gw-1", "--output", path, "--run", "echo noise; exit 4", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["exit_status"], "noise" in failed.stderr) == (1, 4, True)
    assert steady.run_json("pull", "gw-1", "--output", path)["changed"]


def test_a_report_takes_assignments_and_files(fleet, tmp_path):
    (tmp_path / "config.eol").write_text('{"___version___": "2.8", "mtu": {"owner": "root", "val": 9000}}')
    words = ["ntp=a,b", "motd=a,b", "code=011", "typo=1", tmp_path / "config.eol", "-"]
    done = fleet.run("report", "gw-1", *words, stdin='{"port": 1}', GALERNE_TOKEN=fleet.machine("gw-1").token)
    assert (done.returncode, "typo" in done.stderr, "Reported 5 values" in done.stdout) == (0, True, True)
    assert drift(fleet) == {"ntp": ["a", "b"], "motd": "a,b", "code": "011", "mtu": 9000, "port": 1}
    unquoted = fleet.run("report", "gw-1", "db_password=two", "halves")
    assert (unquoted.returncode, "halves" in unquoted.stderr) == (1, False)


@pytest.mark.parametrize(
    "content",
    [
        b'{"a": "\xc3\xa9"}',
        b'{"values": {"a": "\xe9"}}',
        '{"a": {"val": "é"}}'.encode("utf-16"),
        b"[a]\nval = ['\xe9']",
    ],
)
def test_a_report_is_read_in_every_spelling(content):
    assert site_files.alike(site_files.read_report(content, "file")["a"], "é")


@pytest.mark.parametrize("content", [b"", b"[1]", b"3", b'{"a": 1', b'{"a": 1, "a": 2}', b"[" * 2000])
def test_a_malformed_report_is_refused_by_name(content):
    with pytest.raises(InvalidError, match=r"probe\.json"):
        site_files.read_report(content, "probe.json")


def test_a_file_that_agrees_is_no_drift_though_it_leaves_cells_out_or_lists_single_values(fleet, tmp_path):
    table = """<variable name="route" type="string" multi="True"/>
        <variable name="metric" type="number"><value>10</value></variable></family></variables>
        <constraints><group master="route"><slave>metric</slave></group></constraints>"""
    edit(tmp_path / "base.xml", "</family></variables>", table)
    fleet.api.apply(tmp_path / "fleet.json")
    set_values(fleet, "server/gw-1", route=["a", "b", "c"], metric=[None, 5, None])
    (tmp_path / "new.eol").write_text(fleet.api.get("/servers/gw-1/file", params={"reveal": True}).text)
    (tmp_path / "old.eol").write_text("[port]\nval = ['8080']\n[unset]\nval = ['']\n")
    assert fleet.run_json("report", "gw-1", tmp_path / "new.eol", tmp_path / "old.eol")["drift"] == []
    fleet.api.post("/servers/gw-1/reports", json={"values": {"metric": [None, None, 10]}})
    assert list(drift(fleet)) == ["metric"]
