"""What one layer stores itself, whether or not it is in effect."""

from functools import partial

from galerne import documents
from galerne.usecases.caller import Caller
from galerne.usecases.sources import stored_value


def stored(caller: Caller, target: str) -> list[documents.Override]:
    layer = caller.find(target)
    book, shown = caller.sources([layer]), caller.fleet.secrets.shown
    return [
        {
            "target": layer.key,
            "variable": name,
            "value": stored_value(entry, partial(shown, name)),
            "source": book.stored(layer, entry),
        }
        for name, entry in sorted(layer.entries.items())
    ]
