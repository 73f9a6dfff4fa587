"""What a long history costs: start-up, a write and a past read, on a new store and after many revisions."""

import random

from benchmarks.fleets import Fleet, server_name
from benchmarks.galerne_runs import ADMIN, loaded
from benchmarks.measuring import apart, median_of
from galerne.engine.operations import Change, Set
from galerne.runtime import logs
from galerne.runtime.application import Application
from galerne.runtime.settings import Settings
from galerne.usecases import changes
from galerne.usecases.caller import Caller


def measure(size, revisions, repeats):
    with loaded("first", size) as run:
        new = _costs(run, repeats)
        run.server.stop()
        apart(_age, run.server.data, size, revisions)
        run.server.start()
        run.idle(window=2)
        return {"servers": size, "revisions": revisions, "new": new, "old": _costs(run, repeats)}


def _costs(run, repeats):
    rng, name = random.Random(2), run.fleet.root_edits()[0]
    some = [server_name(rng.randrange(run.fleet.size)) for _ in range(10 * repeats)]
    figures = {"start": sorted(run.restart() for _ in range(repeats))[repeats // 2]}
    figures["write"] = median_of(lambda server: run.set(name, target=f"server/{server}"), some)
    run.idle()
    head = run.api.read("/overview")["revision"]
    figures["past_read"] = median_of(lambda server: run.api.values(server, at=rng.randint(1, head - 1)), some)
    return figures


def _age(data, size, revisions):
    """Real changes, with the journal and Git following: one in a hundred on a site, the others on a server."""
    logs.configure("warning")
    rng, names = random.Random(3), Fleet(size).root_edits()
    with Application(Settings(data)) as application:
        for number in range(revisions):
            target = (
                f"server/{server_name(rng.randrange(size))}" if number % 100 else f"variant/site{rng.randrange(100)}"
            )
            change = Change(operations=[Set(target=target, values={rng.choice(names[:5]): f"age-{number}"})])
            changes.change(Caller(application.parts, ADMIN), change)
