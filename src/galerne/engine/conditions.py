"""When a condition fires."""

from collections.abc import Iterable, Mapping

from galerne.engine.schema import Condition
from galerne.engine.values import Value


def fires(condition: Condition, values: Mapping[str, Value]) -> bool:
    """`values` lacks the disabled variables. A list is "in" when any of its items is."""
    source = condition.source
    if source is None:
        return True
    if source not in values:
        return condition.effect in ("disabled", "hidden")
    value = values[source]
    if isinstance(value, tuple):
        found = any((None if item == "" else item) in condition.values for item in value or (None,))
    else:
        found = (None if value == "" else value) in condition.values
    return found != condition.negated


def first_firing(conditions: Iterable[Condition], values: Mapping[str, Value]) -> Condition | None:
    for condition in conditions:
        if fires(condition, values):
            return condition
    return None


def describe(condition: Condition, values: Mapping[str, Value]) -> str:
    """Why it fires, in words that hold no value but the dictionary's own."""
    if condition.source is None:
        return f"its source is not declared ({condition.origin})"
    if condition.source not in values:
        return f"{condition.source} is disabled ({condition.origin})"
    listed = " or ".join("empty" if value is None else repr(value) for value in condition.values)
    return f"{condition.source} is {'not ' if condition.negated else ''}{listed} ({condition.origin})"
