"""Who is up to date: the outcome of each machine's last pull, against its values of now."""

from collections.abc import Collection, Sequence
from typing import cast, get_args

from galerne.documents.deliveries import Deliveries, Delivery, DeliveryState, PullOutcome
from galerne.engine.layers import Layer
from galerne.services.configuration import clock, reports
from galerne.usecases import values
from galerne.usecases.caller import Caller

STATES: tuple[DeliveryState, ...] = get_args(DeliveryState)


def record(
    caller: Caller,
    name: str,
    outcome: PullOutcome,
    etag: str | None = None,
    revision: int | None = None,
    exit_status: int | None = None,
) -> Delivery:
    """`etag` and `revision` are those of the values that the machine holds now, if it holds any."""
    server = caller.find(f"server/{name}", own_machine=True)
    if caller.principal.machine is None:
        caller.rights.require_edit(server)
    # A number is all that is kept of a failure: what a command prints may hold secrets.
    detail = "" if exit_status is None else str(exit_status)
    pull = reports.Delivery(clock.now(), revision or 0, (etag or "").removeprefix("W/").strip('"'), outcome, detail)
    caller.configuration.reports.delivered(server.uid, pull)
    return _document(caller, server, pull)


def of_servers(caller: Caller, names: Sequence[str]) -> dict[str, Delivery]:
    """For a page of servers, at a cost that follows its length."""
    return {each["server"]: each for each in _documents(caller, [caller.find(f"server/{name}") for name in names])}


def deliveries(
    caller: Caller,
    selectors: Sequence[str] = (),
    states: Collection[DeliveryState] = (),
    offset: int = 0,
    limit: int = 1000,
) -> Deliveries:
    found, counts = _documents(caller, caller.select(selectors)), dict.fromkeys(STATES, 0)
    for each in found:
        counts[each["state"]] += 1
    wanted = [each for each in found if not states or each["state"] in states]
    return {
        "revision": caller.fleet.revision,
        "counts": counts,
        "total": len(wanted),
        "deliveries": wanted[offset : offset + limit],
    }


def _documents(caller: Caller, servers: Sequence[Layer]) -> list[Delivery]:
    pulls = caller.configuration.reports.deliveries([server.uid for server in servers])
    return [_document(caller, server, pulls.get(server.uid)) for server in servers]


def _document(caller: Caller, server: Layer, pull: reports.Delivery | None) -> Delivery:
    return {
        "server": server.name,
        "state": _state(caller, server, pull),
        "outcome": cast(PullOutcome, pull.outcome) if pull else None,
        "time": pull.time if pull else None,
        "revision": pull.revision if pull and pull.revision else None,
        "exit_status": int(pull.detail) if pull and pull.detail else None,
    }


def _state(caller: Caller, server: Layer, pull: reports.Delivery | None) -> DeliveryState:
    if pull is None:
        return "never"
    if pull.outcome != "applied":
        return "edited" if pull.outcome == "edited" else "failed"
    return "up_to_date" if pull.etag == values.etag(caller, caller.fleet, server) else "behind"
