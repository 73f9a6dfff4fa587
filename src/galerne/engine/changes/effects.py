"""Compares the fleet before and after a change.

Servers that share their stack, and whose own values do not touch what changed, are compared once for all. Only
the variables that the change can affect are resolved, unless a server's schema or stack is another.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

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
    idle: bool
    """The change does not reach them through this stack."""
    alike: list[str] = field(default_factory=list)
    """Those whose own values play no part."""


class Comparison:
    def __init__(self, work: Workspace, reach: Reach, plan: Plan) -> None:
        self._work, self._reach, self._plan = work, reach, plan
        before, after = reach.before.shared, reach.after.shared
        self._whole = before.resolver, after.resolver
        narrow = after.narrowed(lambda program: program.around(reach.variables))
        earlier = narrow if before is after else before.narrowed(lambda program: program.around(reach.variables))
        self._narrow = earlier, narrow
        self._classes: dict[tuple[int, int, bool], _Class] = {}
        self._differing: dict[tuple[Resolution, Resolution], list[str]] = {}
        self._stirred: set[str] = set()
        """The servers whose values or problems differ."""
        self._changed: set[str] = set()

    def run(self) -> None:
        reach = self._reach
        old_stack, new_stack = reach.before.hierarchy.stack, reach.after.hierarchy.stack
        steady = reach.before.hierarchy is reach.after.hierarchy
        for old, new in reach.servers():
            if old is None:
                self._created(new)
                continue
            stack = new_stack(new.definition)
            if steady and old.definition is new.definition:
                earlier, moved = stack, False
            else:
                earlier, moved = old_stack(old.definition), reach.moved(old, new)
            kin = self._classes.get((id(earlier), id(stack), moved)) or self._class(earlier, stack, moved)
            if moved or old is not new or new.key in self._work.intents:
                self._single(kin, old, new)
            elif not kin.idle:
                names = kin.new.program.names
                if names.isdisjoint(new.entries) and not (new.probed and not names.isdisjoint(new.probed)):
                    kin.alike.append(new.definition.name)
                else:
                    self._single(kin, old, new)
        for kin in self._classes.values():
            if kin.alike:
                self._record(kin.alike, kin.old, kin.new, kin.differing)
                self._shields(kin.alike, kin.stack, kin.new, kin.intents)
        self._plan.changed = sorted(self._changed.union(layer.name for layer in reach.deleted))
        self._written_layers()
        self._carry_summaries()

    def _class(self, earlier: Stack, stack: Stack, moved: bool) -> _Class:
        before, after = self._whole if moved else self._narrow
        old, new = before.stack(earlier), after.stack(stack)
        differing = [] if old is new else self._differing.get((old, new))
        if differing is None:
            was, now = old.values, new.values
            differing = [name for name, value in now.items() if was.get(name, _ABSENT) is not value]
            differing += [name for name in was if name not in now]
            self._differing[old, new] = differing
        intended = self._work.intents
        intents = [(key, name) for key in stack[1:] for name in intended.get(key, ())]
        kin = _Class(stack, old, new, differing, intents, self._reach.shared.isdisjoint(stack))
        kin.idle &= self._reach.before.hierarchy is self._reach.after.hierarchy
        self._classes[id(earlier), id(stack), moved] = kin
        return kin

    def _created(self, server: Layer) -> None:
        after = self._reach.after
        resolution = after.resolve(server)
        after.summary(server, resolution)
        self._changed.add(server.name)
        self._new_problems([server.key], {}, resolution)

    def _single(self, kin: _Class, old: Layer, new: Layer) -> None:
        was, now = kin.old.under(old), kin.new.under(new)
        names = set(kin.differing)
        for link, shared in ((was, kin.old), (now, kin.new)):
            if link is not shared:
                names.update(link.cells)
        random = self._random(now) if new.uid in self._work.drawn else ()
        own = self._work.intents.get(new.key, ())
        self._record([new.name], was, now, names, random)
        self._shields([new.name], kin.stack, now, [*kin.intents, *((new.key, name) for name in own)])
        for name in own:
            if (new.key, name) in self._work.spared:
                self._plan.shielded.setdefault((name, new.key), []).append(new.name)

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
