"""A layer in the form that a fleet file gives it."""

from collections.abc import Callable, Container
from typing import Any

import msgspec

from galerne.engine.cells import typed
from galerne.engine.definitions import Group, Model, Variant
from galerne.engine.layers import Entry, Layer
from galerne.engine.program import Program
from galerne.engine.values import Scalar, each_leaf, listed, plain

Conceal = Callable[[Scalar, Entry], Scalar]


def layer_document(layer: Layer, program: Program | None, secrets: Container[str], conceal: Conceal) -> dict[str, Any]:
    """Secrets go under `encrypted`, as `conceal` gives them. With a `program`, what `set` would refuse is an orphan."""
    definition = layer.definition
    document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(definition))
    for field in ("type", "name", "digest"):
        document.pop(field, None)
    if isinstance(definition, Variant) and definition.model == definition.name:
        document.pop("parents", None)
        del document["model"]
    if isinstance(definition, Model) or (isinstance(definition, Group) and definition.model is None):
        return document

    def put(section: str, name: str, entry: Entry) -> None:
        holder = document.setdefault("encrypted", {}) if name in secrets else document

        def shown(value: Any) -> Any:
            return each_leaf(value, lambda leaf: conceal(leaf, entry)) if name in secrets else value

        if entry.add is None:
            content = plain(shown(entry.value))
        else:
            sides = {"add": entry.add, "remove": entry.remove}
            content = {
                side: plain(shown(tuple(item.value for item in items))) for side, items in sides.items() if items
            }
        holder.setdefault(section, {})[name] = content

    for name, entry in sorted((_with_whole_tables(layer, program) if program else layer.entries).items()):
        orphan = program is not None and not _settable(layer, program, name, entry)
        if entry.add is not None and orphan:
            document.setdefault("orphans", {})[name] = None
        if entry.add is not None:
            put("extend", name, entry)
        else:
            put("generated" if entry.generated else "orphans" if orphan else "values", name, entry)
        for flag in ("locked", "frozen"):
            if getattr(entry, flag):
                document.setdefault(flag, []).append(name)
    for name, entry in sorted(layer.probed.items()):
        put("probed", name, entry)
    return document


def _with_whole_tables(layer: Layer, program: Program) -> dict[str, Entry]:
    """A column that the file left out would be filled with inherited cells."""
    entries = dict(layer.entries)
    for name, entry in layer.entries.items():
        for slave in program.rules[name].variable.slaves if name in program.rules else ():
            if not program.rules[slave].unsettable:
                entries.setdefault(slave, Entry((None,) * len(listed(entry.value)), entry.revision))
    return entries


def _settable(layer: Layer, program: Program, name: str, entry: Entry) -> bool:
    rule = program.rules.get(name)
    if rule is None or rule.unsettable:
        return False
    variable = rule.variable
    if entry.add is not None:
        items = tuple(item.value for item in (*entry.add, *entry.remove))
        return variable.multi and not (variable.master or variable.slaves or typed(variable, items, "stored").fault)
    if variable.master:
        master = layer.entries.get(variable.master)
        whole = master is not None and len(listed(master.value)) == len(listed(entry.value))
        if not (whole and master and _settable(layer, program, variable.master, master)):
            return False
    return typed(variable, entry.value, "stored").fault is None
