"""The client that a command uses."""

from typing import TYPE_CHECKING

from typer._click.globals import get_current_context

if TYPE_CHECKING:
    from galerne.client import Client


def connect() -> "Client":
    """One client for the whole command, closed when it ends."""
    from galerne.client import Client

    context = get_current_context()
    if "client" not in context.meta:
        context.meta["client"] = context.with_resource(Client())
    client: Client = context.meta["client"]
    return client
