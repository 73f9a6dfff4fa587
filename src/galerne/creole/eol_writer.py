"""Writes `config.eol`: what the layers store, so that the machine's own defaults and calculations stay live."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from galerne.engine.cells import typed
from galerne.engine.program import Rule
from galerne.engine.resolution import Resolution
from galerne.engine.tables import aligned
from galerne.engine.values import Value, listed

VERSION_KEY = "___version___"
AUTOMATIC_OWNER = "forced"
"""EOLE's mark for a value that it saved by itself."""
_OWNER = "galerne"


class Stored(NamedTuple):
    value: Value
    generated: bool = False


def stored_values(resolution: Resolution) -> dict[str, Stored]:
    """What the strongest layer gives each variable. A slave has null in the rows that it leaves to the dictionary.

    A disabled variable keeps its value, as it does in a file that EOLE writes. A value that the dictionary overrules
    is left out, since the machine might obey it.
    """
    rules = resolution.program.rules
    found = {}
    for name in {name for layer in resolution.layers for name in layer.entries} & rules.keys():
        rule, cell = rules[name], resolution.cell(name)
        if rule.variable.master:
            cells = _column(resolution, rule, rule.variable.master)
            if any(each is not None for each in cells):
                found[name] = Stored(cells)
        elif cell.basis == "stored":
            found[name] = Stored(cell.value, cell.kind == "generated")
        elif cell.basis == "disabled" and (kept := _kept_for_later(resolution, rule)):
            found[name] = kept
    return found


def write_eol(stored: Mapping[str, Stored], resolution: Resolution, release: str | None) -> str:
    """One variable a line, by name, so that two files compare well."""
    lines = [f'"{VERSION_KEY}": {_json(release)}'] if release else []
    numbers = tuple(int(number) for number in re.findall(r"[0-9]{1,9}", release or ""))
    by_row = not numbers or numbers >= (2, 6)
    for name, (value, generated) in sorted(stored.items()):
        owner = AUTOMATIC_OWNER if generated else _OWNER
        entry: dict[str, object] = {"owner": owner, "val": value}
        variable = resolution.program.rules[name].variable
        if variable.master and by_row:
            cells = {str(row): cell for row, cell in enumerate(listed(value)) if cell is not None}
            entry = {"owner": dict.fromkeys(cells, owner), "val": cells}
        elif variable.master:  # A plain list cannot leave a row to the dictionary.
            entry["val"] = resolution.values.get(name, value)
        elif variable.multi:
            entry["val"] = listed(value)
        lines.append(f"{_json(name)}: {_json(entry)}")
    return "{" + ",".join(f"\n  {line}" for line in lines) + "\n}\n"


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _kept_for_later(resolution: Resolution, rule: Rule) -> Stored | None:
    entries = [layer.entries[rule.name] for layer in resolution.holders(rule.name)]
    if not entries or (rule.unsettable and not entries[0].generated):
        return None
    whole = next((index for index, entry in enumerate(entries) if entry.add is None), len(entries))
    value = entries[whole].value if whole < len(entries) else resolution.computed(rule, resolution.values).value
    for extension in reversed(entries[:whole]):
        removed = [item.value for item in extension.remove]
        items = [item for item in listed(value) if item not in removed]
        value = (*items, *(item.value for item in extension.add or () if item.value not in items))
    return Stored(typed(rule.variable, value, "stored").value, entries[0].generated)


def _column(resolution: Resolution, rule: Rule, master: str) -> tuple[Value, ...]:
    layer = next(resolution.holders(master), None)
    if layer is None or rule.name not in layer.entries or rule.unsettable:
        return ()
    rules = resolution.program.rules
    keys, cells = (
        listed(typed(rules[name].variable, layer.entries[name].value, "stored").value) for name in (master, rule.name)
    )
    cells = aligned(keys, cells, listed(resolution.values.get(master, keys)))
    parts = resolution.cell(rule.name).parts
    if parts is None:
        return cells
    return tuple(cell if p.basis in ("stored", "disabled") else None for cell, p in zip(cells, parts, strict=True))
