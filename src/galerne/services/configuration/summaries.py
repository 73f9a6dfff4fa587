"""A change in a few lines, for the log, the journal and Git. They name variables, never values."""

from collections import Counter
from collections.abc import Sequence

from galerne.engine.changes.plans import Plan
from galerne.engine.layers import Write
from galerne.engine.operations import (
    Aimed,
    Define,
    Delete,
    Extend,
    Move,
    Operation,
    Rename,
    Reset,
    Restore,
    Revert,
    Set,
    Tag,
    Unlock,
)
from galerne.errors import some

_MOST_LINES = 10


def summarise(operations: Sequence[Operation], plan: Plan) -> list[str]:
    if len(operations) <= _MOST_LINES and not any(isinstance(operation, Define) for operation in operations):
        return [_line(operation) for operation in operations]
    if len(plan.writes) <= _MOST_LINES:
        return [_written(write) for write in plan.writes]
    counts = Counter((_verb(write), write.layer.kind) for write in plan.writes)
    return [f"{verb} {count:,} {kind}{'s' * (count > 1)}" for (verb, kind), count in counts.items()]


def _verb(write: Write) -> str:
    return "create" if write.before is None else "delete" if write.after is None else "update"


def _written(write: Write) -> str:
    names = write.variables() if write.before and write.after else []
    return f"{_verb(write)} {write.layer.key}" + (f": {some(names)}" if names else "")


def _aim(operation: Aimed) -> str:
    selectors = [operation.selector] if isinstance(operation.selector, str) else operation.selector or []
    return operation.target or some([*(text[:200] for text in selectors), *(operation.servers or ())])


def _line(operation: Operation) -> str:
    match operation:
        case Set():
            flags = [flag for flag in ("force", "lock", "unfreeze") if getattr(operation, flag)]
            return f"set {some(list(operation.values))} on {_aim(operation)}" + "".join(f", {flag}" for flag in flags)
        case Reset():
            return f"reset {some(operation.variables)} on {_aim(operation)}"
        case Unlock():
            return f"unlock {some(operation.variables)} on {operation.target}"
        case Extend():
            return f"extend {operation.variable} on {_aim(operation)}"
        case Tag():
            return f"tag {_aim(operation)}: {some([key[:100] for key in operation.tags])}"
        case Move():
            steps = [f"to model {operation.model}"] if operation.model else []
            steps += [f"into {name}" for name in operation.add_variants]
            steps += [f"out of {name}" for name in operation.remove_variants]
            return f"move {_aim(operation)} {some(steps)}"
        case Revert():
            partly = operation.variables or operation.selector or operation.servers
            return f"revert {'part of ' if partly else ''}revision {operation.revision}"
        case Restore():
            return f"restore {operation.target} to revision {operation.revision}"
        case Rename():
            return f"rename {operation.target} to {operation.name}"
        case Delete() | Define():
            return f"{operation.op} {operation.target}"
