"""The engine with no service around it: a fleet, and its history in memory."""

import hashlib
from functools import lru_cache
from random import Random

import pytest

from galerne.creole import flattened_xml
from galerne.creole.flatten import Source, flatten
from galerne.engine.changes.planning import check_valid, plan_change, plan_report
from galerne.engine.changes.world import Version
from galerne.engine.fleet import Fleet
from galerne.engine.operations import Change
from galerne.engine.program import Program
from galerne.engine.selection import select
from galerne.engine.values import Sealed, frozen, plain
from galerne.errors import InvalidError


@lru_cache(maxsize=256)
def flattened(sources):
    """`sources` holds a model, a file name and bytes for each dictionary."""
    result = flatten([Source(*source) for source in sources])
    digest = hashlib.sha256(flattened_xml.write(result.schema)).hexdigest()
    return Version(digest, result.errors, result.warnings), result.schema


class MemoryWorld:
    def __init__(self):
        self.rng = Random(0)
        self.fleets = [Fleet()]
        self.written = [[]]
        self.files = {}
        self.programs = {}
        self.reported = {}

    def flatten(self, lineages, files):
        self.files.update(files)
        versions = {}
        for name, models in lineages.items():
            sources = tuple((m.name, file.name, self.files[file.digest]) for m in models for file in m.dictionaries)
            version, schema = flattened(sources)
            if not version.errors and version.digest not in self.programs:
                self.programs[version.digest] = Program(schema)
            versions[name] = version
        return versions

    def program(self, digest):
        return self.programs[digest]

    def writes(self, revision):
        return self.written[revision]

    def layers_at(self, uids, revision):
        return {uid: layer for uid in uids if (layer := self.fleets[revision].with_uid(uid))}

    def layer_at(self, key, revision):
        return self.fleets[revision].get(key)

    def ever_written(self, variables):
        return {name for writes in self.written for write in writes for name in write.variables()} & set(variables)

    def reports(self, uids):
        return {uid: self.reported[uid] for uid in uids if uid in self.reported}

    def unseal(self, text):
        return text.removeprefix("sealed:") if text.startswith("sealed:") else Sealed(text)


class Sandbox:
    """Plans, commits and reads as the configuration service does. Lists are given and returned as lists."""

    def __init__(self, *operations, **options):
        self.world = MemoryWorld()
        if operations:
            self.do(*operations, **options)

    @property
    def fleet(self):
        return self.world.fleets[-1]

    @property
    def revision(self):
        return self.fleet.revision

    def plan(self, *operations, **options):
        return plan_change(self.fleet, Change(operations=operations, **options), self.world)

    def do(self, *operations, **options):
        plan = self.plan(*operations, **options)
        if not options.get("allow_invalid"):
            check_valid(plan)
        return self.commit(plan)

    def commit(self, plan):
        if plan.writes:
            self.world.fleets.append(plan.after)
            self.world.written.append(plan.writes)
        return plan

    def refused(self, *operations, error=InvalidError, **options):
        """The whole text of the refusal."""
        with pytest.raises(error) as caught:
            self.do(*operations, **options)
        return str(caught.value)

    def report(self, name, **values):
        server = self.fleet.servers[name]
        first = server.uid not in self.world.reported
        report = self.world.reported.get(server.uid, {}) | {key: frozen(value) for key, value in values.items()}
        self.world.reported[server.uid] = report
        return self.commit(plan_report(self.fleet, server, report, first, self.world))

    def layer(self, target):
        return self.fleet.find(key_of(target))

    def resolve(self, target):
        return self.fleet.resolve(self.layer(target))

    def values(self, target):
        return {name: plain(value) for name, value in self.resolve(target).values.items()}

    def explain(self, target, variable):
        """The value, the kind of its source, and the name of the layer that gives it."""
        cell = self.resolve(target).cell(variable)
        return plain(cell.value), cell.kind, cell.layer and cell.layer.name

    def parts(self, target, variable):
        """The same for each cell of a column, or each item of an extended list."""
        return [(p.value, p.kind, p.layer and p.layer.name) for p in self.resolve(target).cell(variable).parts]

    def status(self, name):
        return self.fleet.summary(self.layer(name)).status

    def stored(self, target):
        return {name: plain(entry.value) for name, entry in self.layer(target).entries.items()}

    def select(self, *selectors):
        return [server.name for server in select(self.fleet, selectors)]


def key_of(target):
    """A bare name is a server's."""
    return target if "/" in target else f"server/{target}"


def model(name, *texts, **fields):
    if texts:
        fields["dictionaries"] = [{"name": f"{name}-{n}.xml", "text": text} for n, text in enumerate(texts, 1)]
    return {"op": "apply", "target": f"model/{name}", **fields}


def variant(name, *parents, **fields):
    return {"op": "apply", "target": f"variant/{name}", **({"parents": list(parents)} if parents else {}), **fields}


def group(name, **fields):
    return {"op": "apply", "target": f"group/{name}", **fields}


def server(name, model=None, *variants, **fields):
    placed = {"model": model, "variants": list(variants)} if model else {}
    return {"op": "apply", "target": f"server/{name}", **placed, **fields}


def op(kind, target=None, **fields):
    return {"op": kind, **({"target": key_of(target)} if target else {}), **fields}


def set_(target, **values):
    return op("set", target, values=values)


def reset(target, *variables, **fields):
    return op("reset", target, variables=list(variables), **fields)
