"""Writes `config.eol`: what the layers store, so that the machine's own defaults and calculations stay live."""

from collections.abc import Collection
from typing import Any, NamedTuple

import orjson

from galerne.creole.eol import AUTOMATIC_OWNER, VERSION_KEY, WITHHELD_KEY, release_numbers
from galerne.engine.resolution import Resolution
from galerne.engine.stored import held_cells, held_rows, held_value
from galerne.engine.values import Value, listed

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
            cells = _column(resolution, name, rule.variable.master)
            if any(each is not None for each in cells):
                found[name] = Stored(cells)
        elif cell.basis == "stored":
            found[name] = Stored(cell.value, cell.kind == "generated")
        elif cell.basis == "disabled" and (kept := held_value(resolution, rule)):
            found[name] = Stored(kept.value, kept.generated)
    return found


def write_eol(resolution: Resolution, release: str | None, withheld: Collection[str] = ()) -> str:
    """One variable a line, by name, so that two files compare well."""
    lines = [f'"{VERSION_KEY}": {_json(release)}'] if release else []
    if withheld:  # An import must not take their absence for a wish to clear them.
        lines.append(f'"{WITHHELD_KEY}": {_json({"owner": _OWNER, "val": sorted(withheld)})}')
    numbers = release_numbers(release)
    by_row = not numbers or numbers >= (2, 6)
    for name, (value, generated) in sorted(stored_values(resolution).items()):
        if name in withheld:
            continue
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


def _column(resolution: Resolution, slave: str, master: str) -> tuple[Any, ...]:
    cells, parts = held_cells(resolution, slave, held_rows(resolution, master)), resolution.cell(slave).parts
    if parts is None:
        return cells
    return tuple(cell if p.basis in ("stored", "disabled") else None for cell, p in zip(cells, parts, strict=True))
