"""Who may do what. Every door asks here, and nowhere else.

A change is judged on its effect, not on its operations: whatever the means (tags, parents, force, revert, a file),
all that it writes and every server that it changes must be in the author's scope, before and after.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from galerne.access.principals import ROLES, Grant, Principal, Role
from galerne.engine.changes.plans import Plan
from galerne.engine.definitions import Server, Variant
from galerne.engine.fleet import Fleet
from galerne.engine.layers import Layer, Write
from galerne.engine.matching import server_test
from galerne.engine.selector_syntax import parse
from galerne.errors import ForbiddenError

Test = Callable[[Layer], bool]


def holds(principal: Principal, role: Role, scoped: bool = False, reveal: bool = False) -> bool:
    """Whether the principal has the role over the whole fleet; or, with `scoped`, over any part of it."""
    return any(scoped or not grant.scoped for grant in _grants(principal, role, reveal))


def require_person(principal: Principal) -> None:
    if principal.machine is not None:
        raise ForbiddenError("A machine token only reads its own server's values and posts its own reports")


def require(principal: Principal, role: Role, scoped: bool = False, reveal: bool = False) -> None:
    require_person(principal)
    if not holds(principal, role, scoped, reveal):
        needed = f"the role {role}{' with the right to reveal secrets' if reveal else ''}"
        raise ForbiddenError(f"This needs {needed}{'' if scoped else ' over the whole fleet'}; ask an administrator")


class Rights:
    """A principal's rights on one revision of the fleet."""

    def __init__(self, principal: Principal, fleet: Fleet) -> None:
        self.principal, self._fleet = principal, fleet
        self._tests: dict[tuple[Role, bool], Test] = {}

    @property
    def visible(self) -> Test | None:
        """None for someone who sees everything."""
        return None if holds(self.principal, "viewer") else self.sees

    def sees(self, layer: Layer) -> bool:
        """A scope shows its own layers, those that they inherit from, and the models."""
        if self.covers(layer, "viewer"):
            return True
        if layer.kind == "server" or not holds(self.principal, "viewer", scoped=True):
            return False
        return layer.kind == "model" or layer.key in self._inherited

    def edits(self, layer: Layer) -> bool:
        return holds(self.principal, "maintainer") if layer.kind == "model" else self.covers(layer, "editor")

    def creates(self, kind: str) -> bool:
        """Whether some new thing of this kind could be in the principal's scope."""
        if kind == "model":
            return holds(self.principal, "maintainer")
        return any(
            kind == "server" or not grant.scoped or (kind == "variant" and grant.variant is not None)
            for grant in _grants(self.principal, "editor", False)
        )

    def redefines(self, layer: Layer) -> bool:
        """The variant at the top of a scope may be given values, but no other name or place."""
        if layer.kind != "variant" or holds(self.principal, "editor"):
            return self.edits(layer)
        ancestors = self._fleet.hierarchy.lineage(layer.name)[1:]
        return any(grant.variant in ancestors for grant in _grants(self.principal, "editor", False))

    def reveals(self, layer: Layer) -> bool:
        return layer.uid == self.principal.machine or self.covers(layer, "viewer", reveal=True)

    def covers(self, layer: Layer, role: Role, reveal: bool = False) -> bool:
        test = self._tests.get((role, reveal))
        if test is None:
            tests = [self._scope(grant) for grant in _grants(self.principal, role, reveal)]
            test = self._tests[role, reveal] = lambda each: any(within(each) for within in tests)
        return test(layer)

    def require_edit(self, layer: Layer) -> None:
        if not self.edits(layer):
            role = "maintainer" if layer.kind == "model" else "editor"
            raise ForbiddenError(f"Changing {layer.key} needs the role {role} on it; ask an administrator")

    def require_reveal(self, layers: Iterable[Layer]) -> None:
        for layer in layers:
            if not self.reveals(layer):
                raise ForbiddenError(f"Reading the secrets of {layer.key} needs the right to reveal them")

    def _scope(self, grant: Grant) -> Test:
        hierarchy = self._fleet.hierarchy
        if grant.selector is not None:
            tests = [server_test(requirement, hierarchy) for requirement in parse(grant.selector)]
            return lambda layer: isinstance(layer.definition, Server) and all(test(layer.server) for test in tests)
        if grant.variant is None:
            return lambda _: True

        def descends(layer: Layer) -> bool:
            if isinstance(layer.definition, Server):
                return grant.variant in hierarchy.server_lineage(layer.definition)
            return isinstance(layer.definition, Variant) and grant.variant in hierarchy.lineage(layer.name)

        return descends

    @cached_property
    def _inherited(self) -> set[str]:
        fleet = self._fleet
        covered = (each for kind in ("variant", "server") for each in fleet.all(kind) if self.covers(each, "viewer"))
        return {key for stack in {fleet.hierarchy.stack(each.definition) for each in covered} for key in stack[1:]}


class Gate:
    """Judges one change of a principal."""

    def __init__(self, principal: Principal) -> None:
        require(principal, "editor", scoped=True)
        self._principal = principal

    def visible(self, fleet: Fleet) -> Test | None:
        return Rights(self._principal, fleet).visible

    def check(self, plan: Plan) -> None:
        principal = self._principal
        before, after = Rights(principal, plan.before), Rights(principal, plan.after)
        if plan.before.shared is not plan.after.shared and any(w.layer.kind == "model" for w in plan.writes):
            require(principal, "maintainer")
            _check_disclosure(principal, plan)
        if holds(principal, "editor"):
            return
        for uid in plan.aimed:
            if (layer := plan.before.with_uid(uid)) and layer.kind != "model":
                before.require_edit(layer)
        for write in plan.writes:
            if write.before and not before.edits(write.before):
                raise _outside(write.before.key if before.sees(write.before) else "something")
            if write.after and not after.edits(write.after):
                raise ForbiddenError(f"{write.after.key} would be outside your scope; nothing was written")
            self._check_inheritance(plan, write, before)
        for name in plan.changed:
            for rights, fleet in ((before, plan.before), (after, plan.after)):
                if (server := fleet.servers.get(name)) and not rights.edits(server):
                    raise _outside("a server")

    def _check_inheritance(self, plan: Plan, write: Write, rights: Rights) -> None:
        """New parents must not bring someone else's values in, nor leave someone else's locks behind."""
        old, new = write
        if old and new and old.definition == new.definition:
            return
        if old and old.kind == "variant" and not rights.redefines(old):
            raise ForbiddenError(f"{old.key} is the top of your scope: you may change its values, not its place")
        if new is None:
            return
        had = set(plan.before.hierarchy.stack(old.definition)[1:]) if old else set()
        has = set(plan.after.hierarchy.stack(new.definition)[1:])
        for gained in filter(None, map(plan.before.get, has - had)):
            of_a_model = gained.kind == "variant" and gained.name in plan.before.hierarchy.models
            if not (rights.sees(gained) or (of_a_model and not _holds_secrets(plan.before, gained))):
                raise ForbiddenError(f"{new.key} would inherit from {gained.key}, which is outside your scope")
        for lost in filter(None, map(plan.after.get, had - has)):
            if any(entry.locked for entry in lost.entries.values()) and not rights.edits(
                plan.before.get(lost.key) or lost
            ):
                raise ForbiddenError(f"{new.key} would escape the locks of {lost.key}, which is outside your scope")


def _grants(principal: Principal, role: Role, reveal: bool) -> list[Grant]:
    least = ROLES.index(role)
    return [grant for grant in principal.grants if ROLES.index(grant.role) >= least and (grant.reveal or not reveal)]


def _outside(what: str) -> ForbiddenError:
    return ForbiddenError(f"This would change {what}, outside your scope; nothing was written")


def _holds_secrets(fleet: Fleet, layer: Layer) -> bool:
    return any(name in fleet.secrets for name in layer.entries)


def _check_disclosure(principal: Principal, plan: Plan) -> None:
    """To make a secret an ordinary variable is to reveal it."""
    before, after = plan.before, plan.after
    if before.secrets is after.secrets or holds(principal, "viewer", reveal=True):
        return
    stored = {
        name for layers in (before.shared.layers, before.servers) for each in layers.values() for name in each.entries
    }
    for name in sorted(stored | before.secrets.names):
        if name in before.secrets and name not in after.secrets:
            raise ForbiddenError(f"{name} would no longer be secret; that needs the right to reveal secrets")
