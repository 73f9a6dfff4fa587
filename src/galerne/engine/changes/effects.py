"""Compares the fleet before and after a change.

Servers that share their stack, and whose own values do not touch what changed, are compared once for all. Only
the variables that the change can affect are resolved, unless a server's stack is another.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse

from galerne.engine.changes.plans import Blank, Difference, Plan
from galerne.engine.changes.reach import Reach
from galerne.engine.changes.workspace import Workspace
from galerne.engine.definitions import Group, Model
from galerne.engine.hierarchy import Stack
from galerne.engine.layers import Layer, same
from galerne.engine.problems import Problem
from galerne.engine.resolution import Resolution

_ABSENT = Blank.ABSENT


@dataclass(slots=True)
class _Class:
    """The servers of one stack."""

    stack: Stack
    old: Resolution
    new: Resolution
    differing: list[str]
    intents: list[tuple[str, str]]
    alike: list[str] = field(default_factory=list)
    """Those whose own values play no part."""
    shielded_alike: list[str] = field(default_factory=list)
    """Those whose own values play a part, but do not shield them."""


class Comparison:
    def __init__(self, work: Workspace, reach: Reach, plan: Plan) -> None:
        self._work, self._reach, self._plan = work, reach, plan
        before, after = reach.before.shared, reach.after.shared
        self._whole = before.resolver, after.resolver
        narrow = after.resolver_for(reach.watched)
        self._narrow = narrow if before is after else before.resolver_for(reach.watched), narrow
        self._classes: dict[tuple[Stack, Stack, bool], _Class] = {}
        self._essentials: dict[Stack, Stack] = {}
        self._stirred: set[str] = set()
        """The servers whose values or problems differ."""
        self._changed: set[str] = set()

    def run(self) -> None:
        reach, plan = self._reach, self._plan
        for old, new in self._apart_from_crowds() if reach.shared and reach.steady else reach.servers():
            self._place(old, new)
        for kin in self._classes.values():
            if kin.alike:
                self._record(kin.alike, kin.old, kin.new, kin.differing)
            if servers := kin.alike + kin.shielded_alike:
                self._shields(servers, kin.stack, kin.new, kin.intents)
        changed = self._changed
        if reach.deleted or len(changed) < len(reach.after.order) // 10:
            plan.changed = sorted(changed.union(layer.name for layer in reach.deleted))
        else:
            plan.changed = list(filter(changed.__contains__, reach.after.order))
        for groups in (plan.differences, plan.shielded, plan.problems):
            for names in groups.values():
                names.sort()
        self._written_layers()
        self._carry_summaries()

    def _apart_from_crowds(self) -> Iterator[tuple[Layer | None, Layer]]:
        """Places the servers that the census vouches for, a stack at a time, and gives the others."""
        reach, fleet = self._reach, self._reach.before
        apart = fleet.census.holders(reach.watched).union(fleet.uncounted, reach.own)
        for stack, members in fleet.census.members.items():
            if not reach.shared.isdisjoint(stack):
                self._class(stack, stack, False).alike.extend(filterfalse(apart.__contains__, members))
        return reach.pairs(sorted(apart))

    def _place(self, old: Layer | None, new: Layer) -> None:
        reach = self._reach
        if old is None:
            self._created(new)
            return
        earlier = stack = reach.after.hierarchy.stack(new.definition)
        if moved := reach.moved(old, new):
            earlier = reach.before.hierarchy.stack(old.definition)
        if moved or new.name in reach.own:
            self._single(self._class(earlier, stack, moved), old, new)
        elif not (reach.steady and reach.shared.isdisjoint(stack)):
            kin = self._class(stack, stack, False)
            if reach.watched.isdisjoint(new.entries) and reach.watched.isdisjoint(new.probed):
                kin.alike.append(new.name)
            else:
                self._single(kin, old, new)

    def _class(self, earlier: Stack, stack: Stack, moved: bool) -> _Class:
        if not moved:
            earlier = stack = self._essential(stack)
        kin = self._classes.get((earlier, stack, moved))
        if kin is None:
            before, after = self._whole if moved else self._narrow
            old, new = before.stack(earlier), after.stack(stack)
            was, now = old.values, new.values
            differing = (
                [] if old is new else [name for name, value in now.items() if was.get(name, _ABSENT) is not value]
            )
            differing += was.keys() - now.keys()
            intents = [(key, name) for key in stack[1:] for name in self._work.intents.get(key, ())]
            kin = self._classes[earlier, stack, moved] = _Class(stack, old, new, differing, intents)
        return kin

    def _essential(self, stack: Stack) -> Stack:
        """The stack without the layers that play no part, so that a thousand sites may make one class."""
        essential = self._essentials.get(stack)
        if essential is None:
            watched, written, layers = self._reach.watched, self._reach.shared, self._reach.after.shared.layers
            kept = [key for key in stack[1:] if key in written or not layers[key].entries.keys().isdisjoint(watched)]
            essential = self._essentials[stack] = (stack[0], *kept)
        return essential

    def _created(self, server: Layer) -> None:
        after = self._reach.after
        resolution = after.resolve(server)
        after.summary(server, resolution)
        self._changed.add(server.name)
        self._new_problems([server.key], {}, resolution)

    def _single(self, kin: _Class, old: Layer, new: Layer) -> None:
        was, now, server = kin.old.under(old), kin.new.under(new), new.name
        names = set(kin.differing)
        if was is not kin.old:
            names.update(was.cells)
        if now is not kin.new:
            names.update(now.cells)
        self._record([server], was, now, names, self._random(now) if new.uid in self._work.drawn else ())
        own = self._work.intents.get(new.key, ())
        if own or any(name in now.cells for _, name in kin.intents):
            intents = kin.intents + [(new.key, name) for name in own if name in now.locks]
            self._shields([server], kin.stack, now, intents)
        else:
            kin.shielded_alike.append(server)
        for name in own:
            if (new.key, name) in self._work.spared:
                self._plan.shielded.setdefault((name, new.key), []).append(server)

    def _random(self, resolution: Resolution) -> set[str]:
        program = resolution.program
        return program.followers(rule.name for rule in program.settled if rule.random)

    def _record(
        self,
        servers: list[str],
        old: Resolution,
        new: Resolution,
        names: Iterable[str],
        random: Container[str] = (),
    ) -> None:
        was, now = old.values, new.values
        differs = False
        for name in names:
            before, after = was.get(name, _ABSENT), now.get(name, _ABSENT)
            if not same(before, after):
                differs = True
                shown = Blank.RANDOM if name in random and after is not _ABSENT else after
                self._plan.differences.setdefault(Difference(name, before, shown), []).extend(servers)
        if differs:
            self._changed.update(servers)
        if old.problems != new.problems:
            self._stirred.update(servers)
            self._new_problems([f"server/{name}" for name in servers], old.problems, new)

    def _new_problems(self, keys: list[str], known: dict[str, tuple[Problem, ...]], new: Resolution) -> None:
        for name, problems in new.problems.items():
            kinds = {problem.kind for problem in known.get(name, ())}
            for problem in problems:
                if problem.kind not in kinds:
                    self._plan.problems.setdefault(problem, []).extend(keys)

    def _shields(self, servers: list[str], stack: Stack, new: Resolution, intents: list[tuple[str, str]]) -> None:
        found: dict[tuple[str, str], None] = {}
        for key, name in intents:
            if name not in new.program.names or new.cell(name).basis != "stored":
                continue
            # An extension lets the value through.
            winner = next(
                (each for each in new.holders(name) if each.key == key or each.entries[name].add is None), None
            )
            if winner is None or winner.key == key:
                continue
            stronger = key in stack and (winner.key not in stack or stack.index(winner.key) > stack.index(key))
            if stronger or name in new.locks:
                found[name, winner.key] = None
        for shield in found:
            self._plan.shielded.setdefault(shield, []).extend(servers)

    def _written_layers(self) -> None:
        """A variant or a group may not become invalid itself, even if it has no server yet."""
        for before, after in self._plan.writes:
            definition = after and after.definition
            if after is None or after.kind == "server" or isinstance(definition, Model):
                continue
            if isinstance(definition, Group) and definition.model is None:
                continue
            kept = before is not None and before.definition == definition and not self._reach.moved(before, after)
            earlier, later = self._narrow if kept else self._whole
            if before is None or (isinstance(before.definition, Group) and before.definition.model is None):
                known = later.inherited(after).problems
            else:
                known = earlier.resolve(before).problems
            for name, problems in later.resolve(after).problems.items():
                if not any(problem.kind == "invalid" for problem in known.get(name, ())):
                    for problem in (each for each in problems if each.kind == "invalid"):
                        self._plan.problems.setdefault(problem, []).append(after.key)

    def _carry_summaries(self) -> None:
        before, after = self._reach.before.shared, self._reach.after.shared
        if before is not after and before.secrets is after.secrets and before.programs is after.programs:
            stale = self._changed | self._stirred
            kept = {key: each for key, each in before.summaries.copy().items() if key[7:] not in stale}
            after.summaries.update(kept | after.summaries)
