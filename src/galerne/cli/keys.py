"""Commands on the keys that encrypt secrets."""

from pathlib import Path
from typing import Annotated

import typer

from galerne.cli.failures import usage
from galerne.cli.flow import confirm, on_terminal
from galerne.cli.options import Json, Yes
from galerne.cli.output import Span, fields, print_json, progress, say, tell
from galerne.cli.session import connect

app = typer.Typer(help="See and change the keys that encrypt secrets.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show the key file and its keys. The exit code is 1 if secrets cannot be read or written."""
    keys = connect().keys()
    if as_json:
        print_json(keys)
    else:
        fault = keys["fault"] and Span(keys["fault"], "red")
        fields([("file", keys["file"]), ("key", keys["current"]), ("old", ", ".join(keys["old"])), ("fault", fault)])
    raise typer.Exit(1 if keys["fault"] else 0)


@app.command()
def rotate(as_json: Json = False) -> None:
    """Encrypt every secret with a new key. The old keys stay, for backups and dumps."""
    with progress("Encrypting"):
        done = connect().rotate_key()
    if as_json:
        return print_json(done)
    say(f"Secrets are now encrypted with the key {done['current']}.")
    return tell(Span(f"Save {done['file']} again: new backups cannot be decrypted without it.", "yellow"))


@app.command()
def retire(yes: Yes = False, as_json: Json = False) -> None:
    """Drop the old keys for good. The secrets of older backups and dumps can then no longer be read."""
    client = connect()
    if not yes and client.keys()["old"]:
        if not on_terminal():
            raise usage("The secrets of backups and dumps made before the last rotation would be lost; add --yes")
        confirm("Drop the old keys, and with them the secrets of backups and dumps made before the last rotation?")
    with progress("Encrypting"):
        done = client.retire_keys()
    if as_json:
        return print_json(done)
    return say(f"Retired: {', '.join(done['retired'])}." if done["retired"] else "There is no old key.")


@app.command()
def replace(
    data: Annotated[Path | None, typer.Option(help="The data folder, as for serve.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Go on with a new key, when the key file is lost for good. Every secret must then be set again.

    Run it on the server's machine, with the server's settings, while the server is stopped.
    """
    from galerne.runtime import recovery
    from galerne.runtime.settings import Settings

    if not yes:
        if not on_terminal():
            raise usage("Every secret would have to be set again; add --yes")
        confirm("Give up the lost key, and set every secret again?")
    key_id = recovery.replace_key(Settings.from_environment(data=data))
    if as_json:
        return print_json({"current": key_id})
    return say(f"The key is now {key_id}. Start the server: `galerne key status` lists the secrets to set again.")
