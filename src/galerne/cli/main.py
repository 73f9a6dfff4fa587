"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from galerne.errors import GalerneError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def galerne() -> None:
    """A configuration server for fleets of machines."""


@app.command()
def serve(
    data: Annotated[Path | None, typer.Option(help="Folder of the database, the key and the Git repository.")] = None,
    host: Annotated[str | None, typer.Option(help="Address to listen on; loopback by default.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8470 by default; 0 takes a free one.")] = None,
    services: Annotated[str | None, typer.Option(help="Some of models,configuration,journal,versioning.")] = None,
) -> None:
    """Run the server."""
    from galerne.runtime import serving
    from galerne.runtime.settings import Settings

    chosen = tuple(name.strip() for name in services.split(",")) if services else None
    serving.serve(Settings.from_environment(data=data, host=host, port=port, services=chosen))


def main() -> None:
    try:
        app()
    except GalerneError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
