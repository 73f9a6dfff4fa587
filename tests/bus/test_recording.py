"""Events that belong to no change."""

from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest
from sqlalchemy import select

from galerne.bus import tables
from galerne.bus.in_process import InProcessBus
from galerne.bus.messages import ProbeReported, ServerDeleted
from galerne.bus.outbox import Outbox


def test_events_recorded_together_are_each_stored_once_and_a_refused_one_harms_no_other(database):
    outbox = Outbox(database, InProcessBus(database))

    def record(number):
        if number % 10:
            outbox.record(ServerDeleted(server_id=number))
        else:
            with pytest.raises(ValueError, match="secret"):
                outbox.record(ProbeReported(server_id=number, values={}))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(record, range(200)))
    with database.read() as conn:
        stored = [orjson.loads(body)["data"]["server_id"] for body in conn.scalars(select(tables.outbox.c.body))]
    assert sorted(stored) == [number for number in range(200) if number % 10]
