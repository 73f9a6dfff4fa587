"""Commands on users, their grants and their passwords."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from galerne.cli.flow import confirm, on_terminal
from galerne.cli.options import Json, Yes
from galerne.cli.output import Span, fields, print_json, say, table, tell, when
from galerne.cli.passwords import PasswordFile, read_password
from galerne.cli.session import connect

if TYPE_CHECKING:
    from galerne.documents.accounts import User

app = typer.Typer(
    help="""Manage users and their grants.

    A grant is ROLE[+reveal][@variant/NAME | @SELECTOR], such as editor+reveal@variant/essl-bfc or viewer@region=bfc.
    The roles are viewer, editor, maintainer and admin; each includes those before it.
    """
)

Name = Annotated[str, typer.Argument(metavar="USER", show_default=False)]
Someone = Annotated[str | None, typer.Argument(metavar="[USER]", help="By default, yourself.", show_default=False)]
Grants = Annotated[list[str], typer.Argument(metavar="GRANT...", show_default=False)]


@app.command("list")
def list_users(as_json: Json = False) -> None:
    """Show every user."""
    found = connect().users()
    if as_json:
        return print_json(found)
    rows = [
        (each["name"], _grants(each["grants"]), _way_in(each), when(last) if (last := each["last_sign_in"]) else "")
        for each in found["users"]
    ]
    return table(("name", "grants", "signs in with", "last sign-in"), rows, cut=False)


@app.command()
def create(
    name: Name,
    grants: Annotated[list[str] | None, typer.Argument(metavar="[GRANT]...", show_default=False)] = None,
    ask: Annotated[bool, typer.Option("--ask-password", help="Ask for a password.")] = False,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Add a user. One with no password works with tokens and sign-in links."""
    client = connect()
    password = read_password(password_file, f"Password of {name}", twice=True) if ask or password_file else None
    _show(client.create_user(name, grants or (), password), "is created, with", as_json)
    if password is None and not as_json:
        tell(Span(f"To let them in: `galerne link {name}`, or `galerne password {name}`.", "dim"))


@app.command()
def grant(name: Name, grants: Grants, as_json: Json = False) -> None:
    """Add grants. They apply at once, to the user's tokens too."""
    _show(connect().update_user(name, add_grants=grants), "now has", as_json)


@app.command()
def revoke(name: Name, grants: Grants, as_json: Json = False) -> None:
    """Take grants away."""
    _show(connect().update_user(name, remove_grants=grants), "now has", as_json)


@app.command()
def disable(name: Name, as_json: Json = False) -> None:
    """End a user's sessions, and refuse their sign-ins and tokens."""
    _show(connect().update_user(name, disabled=True), "is disabled, and keeps", as_json)


@app.command()
def enable(name: Name, as_json: Json = False) -> None:
    """Let a disabled user, and their tokens, in again."""
    _show(connect().update_user(name, disabled=False), "is enabled, with", as_json)


@app.command()
def delete(name: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Remove a user and their tokens. A single sign-on user would return: disable them instead."""
    client = connect()
    if on_terminal() and not yes:
        confirm(f"Delete the user {name} and their tokens?")
    client.delete_user(name)
    return print_json({"deleted": name}) if as_json else say(f"The user {name} is deleted.")


def whoami(as_json: Json = False) -> None:
    """Show who your token belongs to, and what it may do."""
    client = connect()
    me = client.whoami()
    if as_json:
        return print_json(me)
    ending = f"until {when(me['expires'])}" if me["expires"] else "with no end"
    token = f"{me['token_id']}, {'narrowed, ' if me['narrowed'] else ''}valid {ending}"
    return fields([("user", me["name"]), ("grants", _grants(me["grants"])), ("token", token), ("server", client.url)])


def password(
    user: Someone = None,
    password_file: PasswordFile = None,
    current_file: Annotated[
        str | None, typer.Option("--current-file", metavar="FILE", help="Read your current password from a file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change your password or, as an admin, set a user's. It ends their browser sessions."""
    client = connect()
    if user is None:
        me = client.whoami()
        current = None
        if me["has_password"]:
            current = read_password(current_file, "Current password", option="--current-file")
        client.change_password(current, read_password(password_file, "New password", twice=True))
        user = me["name"]
    else:
        client.update_user(user, password=read_password(password_file, f"Password of {user}", twice=True))
    return print_json({"user": user}) if as_json else say(f"The password of {user} is set.")


def link(user: Someone = None, as_json: Json = False) -> None:
    """Print a URL that signs a browser in, once."""
    made = connect().sign_in_link(user)
    if as_json:
        return print_json(made)
    say(made["url"])
    return tell(Span(f"It signs in as {made['user']}, once, until {when(made['expires'])}.", "dim"))


def reset_admin(
    data: Annotated[Path | None, typer.Option(help="The data folder, as for serve.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Get back in when the admin's token is lost.

    Run it on the server's machine, with the server's settings; on SQLite, stop the server first. It makes the user
    admin anew, with no password and no token but the one that it writes to admin.token. Other users are untouched.
    """
    from galerne.runtime import recovery
    from galerne.runtime.settings import Settings

    if on_terminal() and not yes:
        confirm("Revoke the password and all the tokens of admin, and make a new token?")
    path = recovery.reset_admin(Settings.from_environment(data=data))
    return print_json({"token_file": str(path)}) if as_json else say(f"The new token of admin is in {path}.")


def _show(user: "User", state: str, as_json: bool) -> None:
    return print_json(user) if as_json else say(f"{user['name']} {state} {_grants(user['grants'])}.")


def _grants(grants: list[str]) -> str:
    return "; ".join(grants) or "no grant"


def _way_in(user: "User") -> Span:
    if user["disabled"]:
        return Span("nothing: disabled", "red")
    return Span(user["issuer"] or ("a password" if user["has_password"] else "tokens and links"))
