"""The arguments and options that commands share: `def servers(select: Select = None, as_json: Json = False)`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from galerne.cli import completion
from galerne.cli.failures import usage
from galerne.errors import InvalidError

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and write nothing.")]
Message = Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="Why, for the log.", show_default=False)]
AllowInvalid = Annotated[bool, typer.Option("--allow-invalid", help="Write even if a value then fails a check.")]
PlanId = Annotated[
    str | None, typer.Option("--plan-id", metavar="ID", help="Refuse unless the effect is that of this dry run.")
]
Full = Annotated[bool, typer.Option("--full", help="List every line and every server, and cut nothing.")]
Select = Annotated[
    list[str] | None,
    typer.Option("--select", "-s", metavar="SELECTOR", help="Such as 'region=bfc,ring in (1,2)'. Several are a union."),
]
Servers = Annotated[
    list[str] | None,
    typer.Option(
        "--servers",
        metavar="A,B|@FILE",
        help="Servers by name: a list, a file with a name a line, or - for stdin.",
        autocompletion=completion.names("server"),
    ),
]
SkipMissing = Annotated[bool, typer.Option("--skip-missing", help="Pass over selected servers that lack a variable.")]
BaseRevision = Annotated[
    int | None,
    typer.Option("--base-revision", metavar="N", min=0, help="Refuse if what is written was changed since then."),
]
At = Annotated[str | None, typer.Option("--at", metavar="REV", help="As it was at a revision, or at a date.")]
Reveal = Annotated[bool, typer.Option("--reveal", help="Show secrets in plain text. The journal records it.")]
Layer = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help="server/NAME, variant/NAME or group/NAME. A bare name is a server's.",
        autocompletion=completion.layers,
    ),
]


def target_of(text: str, kind: str = "server") -> str:
    """`gw-dijon` → `server/gw-dijon`."""
    return text if "/" in text else f"{kind}/{text}"


def listed(options: list[str] | None) -> list[str]:
    """`--show a,b --show c` → a, b, c."""
    return [name.strip() for option in options or () for name in option.split(",") if name.strip()]


def server_names(servers: list[str] | None) -> list[str]:
    """What --servers names. An empty list is refused: it must not come to mean the whole fleet."""
    names: list[str] = []
    for option in servers or ():
        # No name holds a slash, so that is a path; a bare word is a file only if one is there.
        in_file = option == "-" or option.startswith("@") or ("/" in option and not option.startswith("server/"))
        text = read_text(option.removeprefix("@")) if in_file or _is_file(option) else option
        names += [name.removeprefix("server/") for name in re.findall(r"[^\s,]+", re.sub(r"#.*", "", text))]
    if servers and not names:
        raise InvalidError("--servers names no server")
    return list(dict.fromkeys(names))


def aim(select: list[str] | None, servers: list[str] | None) -> dict[str, Any]:
    """The `selector` and `servers` of an operation; empty if neither option was given."""
    return {key: found for key, found in (("selector", select), ("servers", server_names(servers))) if found}


def selectors(select: list[str] | None, servers: list[str] | None = None) -> list[str]:
    """Both options as selectors, for a read."""
    names = server_names(servers)
    if odd := [name for name in names if not re.fullmatch(r"[A-Za-z0-9._-]+", name)]:
        raise usage(f"--servers takes names, and {odd[0][:200]!r} is not one; patterns go in --select 'name=gw-*'")
    return [*(select or ()), *([f"name in ({','.join(names)})"] if names else ())]


def read_text(path: str, most: int = 16 * 2**20) -> str:
    """A file, or stdin for `-`."""
    from galerne.formats.text import decode

    name = "stdin" if path == "-" else path
    try:
        if path == "-":
            content = sys.stdin.buffer.read(most + 1)
        else:
            with Path(path).expanduser().open("rb") as file:
                content = file.read(most + 1)
    except OSError as error:
        raise InvalidError(f"Cannot read {name}: {error.strerror}") from None
    if len(content) > most:
        raise InvalidError(f"{name} is larger than the limit of {most / 2**20:g} MB")
    try:
        return decode(content)
    except InvalidError as error:
        raise InvalidError(f"Cannot read {name}: {error.detail}") from None


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:  # A long list is too long for a file's name.
        return False
