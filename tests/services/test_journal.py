import random

import pytest
from sqlalchemy import func, select

from galerne.bus.messages import ConfigurationRevisions, JournalNote, JournalRecorded, JournalSearch
from galerne.errors import InvalidError
from galerne.services.journal import tables
from galerne.services.journal.service import JournalService
from tests.support.buses import History, new_bus, running
from tests.support.schemas import assert_migrations_match
from tests.support.waiting import wait_until


@pytest.fixture
def history(database, tmp_path):
    with running(new_bus(database, tmp_path)) as bus:
        yield History(bus)


@pytest.fixture
def journal(database, history):
    with running(JournalService(database, history.bus)) as service:
        yield service


def found(history, **criteria):
    """The revision, or else the message, of each entry, through every page."""
    entries, before = [], None
    while True:
        page = history.bus.call(JournalSearch(**criteria, before=before))
        entries += [entry.revision or entry.message for entry in page.entries]
        if (before := page.next) is None:
            return entries


def test_migrations_build_the_declared_tables(database):
    assert_migrations_match(database, "journal", tables.MIGRATIONS, tables.metadata)


def test_announced_once_to_journals_that_are_new_or_were_down(database, history, tmp_path):
    for _ in range(450):
        history.add(("server/a", {}), announce=False)
    for head in (450, 451):
        elsewhere = new_bus(database, tmp_path)
        elsewhere.serve(ConfigurationRevisions, history.answer)
        with running(JournalService(database, history.bus)) as one, running(JournalService(database, elsewhere)):
            wait_until(lambda one=one, head=head: one.last_revision() == head)
            assert found(history, limit=100) == list(range(head, 0, -1))
        history.add(("server/a", {}))


def test_search_by_each_criterion(history, journal):
    history.add(("variant/amon", {"values": {"ntp": 1}}), servers=["gw-a", "gw-b"], message="Été: 100% NTP")
    history.add(("server/GW-A", {"values": {"mtu": 1}}), author="Bob", summary=["mtu set"], time="2026-03-02T23:59:59Z")
    history.add({"kind": "server", "name": "gw-c", "former_name": "gw-b"}, time="2026-03-03T00:30:00-02:00")
    note = history.bus.call(JournalNote(author="bob", text="Disk replaced", targets=["server/gw-b"]))
    assert (note.kind, note.targets) == ("note", ["server/gw-b"])
    reveal = {"kind": "reveal", "author": "eve", "time": "2020-01-01T00:00:00Z", "text": "Revealed"}
    for _ in range(2):
        history.bus.publish(JournalRecorded(**reveal, targets=["server/gw-a"], variables=["ntp"]), id="same")
    wait_until(lambda: history.bus.lag() == {"journal": 0})
    history.bus.withdraw(ConfigurationRevisions)
    for criteria, expected in [
        ({}, ["Revealed", "Disk replaced", 3, 2, 1]),
        ({"server": "gw-a"}, ["Revealed", 2, 1]),
        ({"target": "server/gw-b"}, ["Disk replaced", 3, 1]),
        ({"target": "variant/amon"}, [1]),
        ({"server": "gw"}, []),
        ({"variable": "ntp"}, ["Revealed", 1]),
        ({"variable": "ntp", "kind": "change"}, [1]),
        ({"author": "BOB"}, ["Disk replaced", 2]),
        ({"since": "2026-03-02", "until": "2026-03-02"}, [2]),
        ({"since": "2026-03-03T02:30:00Z", "kind": "change"}, [3]),
        ({"text": "ntp ete"}, [1]),
        ({"text": "%"}, [1]),
        ({"text": "MTU"}, [2]),
        ({"text": "' OR 1=1 --"}, []),
    ]:
        assert found(history, **criteria, limit=2) == expected, criteria


def test_bad_input_is_refused_with_its_cause(history, journal):
    with pytest.raises(InvalidError, match=r"(?s)'gw' is not server/NAME.*cannot be empty"):
        history.bus.call(JournalNote(author="a", text=" ", targets=["gw"]))
    with pytest.raises(InvalidError, match="since: 'yesterday' is not a date"):
        history.bus.call(JournalSearch(since="yesterday"))
    history.bus.publish(JournalRecorded(kind="account", author="a", time="noon", text="x"))
    assert "not a date" in wait_until(history.bus.dead_letters.list)[0].reason
    assert found(history) == []


def test_search_by_server_equals_a_plain_scan_whatever_the_size_of_changes(history, journal):
    chance, fleet = random.Random(4), [f"gw-{number}" for number in range(300)]
    for step in range(60):
        reached = chance.sample(fleet[: 150 + 2 * step], chance.choice([0, 3, 50, 51, 140]))
        history.add(servers=reached, author=chance.choice("ab"), announce=False)
    for name in [*chance.sample(fleet, 15), fleet[0], fleet[-1]]:
        reaching = [revision for revision in reversed(history.revisions) if name in revision.servers]
        assert found(history, server=name, limit=3) == [revision.revision for revision in reaching]
        assert found(history, server=name, author="a") == [one.revision for one in reaching if one.author == "a"]


def test_a_change_to_a_whole_fleet_is_cheap_to_store(database, history, journal):
    fleet = [f"gw-{number}" for number in range(20_000)]
    for _ in range(3):
        history.add(("variant/base", {}), servers=fleet)
    assert found(history, server="gw-19999") == [3, 2, 1]
    assert history.bus.call(JournalSearch()).entries[0].changed == 20_000
    with database.read() as conn:
        assert conn.scalar(select(func.count()).select_from(tables.subjects)) == 3
        assert conn.scalar(select(func.sum(func.length(tables.crowds.c.bits)))) < 300


def test_revisions_lost_to_a_restored_backup_are_kept_apart(history, journal):
    for message in ("kept", "gone", "gone too"):
        history.add(message=message)
    assert found(history) == [3, 2, 1]
    del history.revisions[1:]
    history.add(message="new")
    wait_until(lambda: found(history) == [2, "gone too", "gone", 1])
    assert found(history, kind="lost") == ["gone too", "gone"]
