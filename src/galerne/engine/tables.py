"""Rows of a table match by the master's value, never by position."""

from collections import deque
from collections.abc import Sequence

from galerne.engine.values import Value


def aligned(keys: Sequence[Value], cells: Sequence[Value], rows: Sequence[Value]) -> tuple[Value, ...]:
    """A column stored beside the master `keys`, as it stands beside the master `rows`.

    A new row gets a null cell. When a key repeats, its nth row matches its nth row.
    """
    if keys == rows and len(cells) == len(rows):
        return tuple(cells)
    waiting: dict[Value, deque[Value]] = {}
    for key, cell in zip(keys, cells, strict=False):
        waiting.setdefault(key, deque()).append(cell)
    return tuple(waiting[row].popleft() if waiting.get(row) else None for row in rows)
