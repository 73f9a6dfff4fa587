"""Which variables are secret. Layers are shared between models, so a name that is secret in one is secret in all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from galerne.engine.hierarchy import Hierarchy
from galerne.engine.program import Program
from galerne.engine.schema import Variable
from galerne.engine.values import masked


@dataclass(frozen=True)
class Secrets:
    names: frozenset[str] = frozenset()
    public: frozenset[str] = frozenset()
    """The declared variables that are not secret. For any other name, only the name can tell."""
    patterns: tuple[str, ...] = ()

    def __contains__(self, name: object) -> bool:
        if name in self.public or not isinstance(name, str):
            return False
        return name in self.names or _sounds_secret(name) or _matches(name, self.patterns)

    def shown(self, name: str, value: Any) -> Any:
        return masked(value) if name in self else value


def find_secrets(hierarchy: Hierarchy, programs: Mapping[str, Program], earlier: Iterable[str]) -> Secrets:
    """An `earlier` secret that no model declares any more stays one, since its values remain as orphans."""
    declared = {name for program in programs.values() for name in program.rules}
    names = {name for name in earlier if name not in declared}
    for model, program in programs.items():
        family = [hierarchy.models[name] for name in hierarchy.lineage(model)]
        patterns = [pattern for each in family for pattern in each.secrets]
        lifted = [pattern for each in family for pattern in each.not_secrets]
        for name, variable in program.schema.variables.items():
            guessed = _guessed(variable) and not _matches(name, lifted)
            if variable.type == "password" or guessed or _matches(name, patterns):
                names.add(name)
    names = _with_their_readers(names, programs)
    everywhere = sorted({pattern for model in hierarchy.models.values() for pattern in model.secrets})
    return Secrets(frozenset(names), frozenset(declared - names), tuple(everywhere))


def with_hindsight(then: Secrets, programs: Mapping[str, Program], now: Secrets) -> Secrets:
    """What is secret now was secret then, with all that the `programs` of then calculated from it."""
    if then is now:
        return then
    names = then.names | now.names
    if later := [name for name in then.public if name in now]:
        names |= _with_their_readers(later, programs)
    return Secrets(names, (then.public | now.public) - names, (*then.patterns, *now.patterns))


def _with_their_readers(secrets: Iterable[str], programs: Mapping[str, Program]) -> set[str]:
    readers: dict[str, set[str]] = {}
    for program in programs.values():
        for name, variable in program.schema.variables.items():
            for param in variable.calculation.params if variable.calculation else ():
                if param.variable:
                    readers.setdefault(param.variable, set()).add(name)
    names = set(secrets)
    pending = list(names)
    while pending:
        fresh = readers.get(pending.pop(), set()) - names
        names |= fresh
        pending += fresh
    return names


def _guessed(variable: Variable) -> bool:
    """Real dictionaries type their passwords as strings."""
    return variable.type == "string" and variable.choices is None and _sounds_secret(variable.name)


def _sounds_secret(name: str) -> bool:
    return "passw" in name.lower() or "secret" in name.lower()


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
