"""Shell completion with the server's own names. When the server does not answer at once, nothing is offered."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from galerne.errors import GalerneError

if TYPE_CHECKING:
    from galerne.client import Client

_PATIENCE_SECONDS = 2.0
_LAYER_KINDS = ("server", "variant", "group")


def names(kind: str) -> Callable[[str], list[str]]:
    """Completes the bare name of a server, a variant, a group or a model."""

    def complete(incomplete: str) -> list[str]:
        return _offer(incomplete, lambda client: _names(client, kind))

    return complete


def layers(incomplete: str) -> list[str]:
    return _targets(incomplete, _LAYER_KINDS)


def variants(incomplete: str) -> list[str]:
    return _targets(incomplete, ("variant",))


def things(incomplete: str) -> list[str]:
    return _targets(incomplete, (*_LAYER_KINDS, "model"))


def variables(ctx: typer.Context, incomplete: str) -> list[str]:
    """Those of the command's target if it has one, else those of every model."""
    return _variables(ctx.params.get("target"), incomplete)


def layer_then_variables(ctx: typer.Context, incomplete: str) -> list[str]:
    """For `[TARGET] VAR...`, where --select or --servers takes the place of the target."""
    words = ctx.params.get("words") or ctx.args
    if ctx.params.get("select") or ctx.params.get("servers"):
        return _variables(None, incomplete)
    return _variables(words[0], incomplete) if words else layers(incomplete)


def every_variable(client: "Client") -> set[str]:
    return {each["name"] for model in _names(client, "model") for each in client.variables(model)["variables"]}


def _variables(target: str | None, incomplete: str) -> list[str]:
    """A bare name may be a server's or a variant's, so it narrows nothing."""
    if target and target.startswith(tuple(f"{kind}/" for kind in _LAYER_KINDS)):
        return _offer(incomplete, lambda client: client.sources(target)["variables"])
    return _offer(incomplete, every_variable)


def _targets(incomplete: str, kinds: tuple[str, ...]) -> list[str]:
    wanted = [kind for kind in kinds if f"{kind}/".startswith(incomplete) or incomplete.startswith(f"{kind}/")]
    if not wanted:
        return names(kinds[0])(incomplete)
    return _offer(incomplete, lambda client: [f"{kind}/{name}" for kind in wanted for name in _names(client, kind)])


def _names(client: "Client", kind: str) -> list[str]:
    from galerne.client.fleet import PAGE

    found = client.get(f"/{kind}s", limit=PAGE if kind in ("server", "variant") else None)
    return [each["name"] for each in found[f"{kind}s"]]


def _offer(incomplete: str, find: Callable[["Client"], Iterable[str]]) -> list[str]:
    from galerne.client import Client

    try:
        with Client(timeout=_PATIENCE_SECONDS) as client:
            return sorted(name for name in find(client) if name.startswith(incomplete))
    except GalerneError:
        return []
