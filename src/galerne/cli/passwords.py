"""Passwords never go on the command line: they are asked for, or read from a file."""

import sys
from typing import Annotated

import typer

from galerne.cli.failures import usage
from galerne.cli.options import read_text
from galerne.errors import InvalidError

PasswordFile = Annotated[
    str | None, typer.Option("--password-file", metavar="FILE", help="Read the password from a file, or - for stdin.")
]


def read_password(file: str | None, prompt: str, twice: bool = False, option: str = "--password-file") -> str:
    from getpass import getpass

    if file is not None:
        return read_text(file, 2**20, f"the file of {option}").removesuffix("\n").removesuffix("\r")
    if not sys.stdin.isatty():
        raise usage(f"There is no terminal to ask for the password: give {option} FILE, or - for stdin")
    try:
        password = getpass(f"{prompt}: ")
        if twice and getpass("Again: ") != password:
            raise InvalidError("The two passwords differ")
    except EOFError:
        raise typer.Abort from None
    return password
