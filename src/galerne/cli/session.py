"""The client that a command uses."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from galerne.client import Client


def connect() -> "Client":
    """A client that is closed when the command ends."""
    from typer._click.globals import get_current_context

    from galerne.client import Client

    return get_current_context().with_resource(Client())
