"""How a failure is shown: words on stderr and, with --json, a problem document on stdout."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from typer._click.exceptions import ClickException, NoArgsIsHelpError, UsageError
from typer._click.globals import get_current_context

from galerne.cli.output import Span, named, print_json, tell
from galerne.errors import Fault, GalerneError, InvalidError

_MOST_FAULTS = 50
_LAYERS = re.compile(r"((?:server|variant|group)/[\w.-]+)(?: and ([0-9,]+) more)?")
_FIELDS = re.compile(r"(?<![\w'/-])(allow_invalid|skip_missing|skip_conflicts|keep_overrides|base_revision)\b")


def usage(message: str) -> Exception:
    """To raise when the command line itself is wrong: the exit code is 2."""
    return UsageError(message, get_current_context(silent=True))


def report(error: Exception, as_json: bool) -> int:
    """Returns the exit code."""
    if isinstance(error, NoArgsIsHelpError):
        error.show()
        return error.exit_code
    refusal = _refusal(error)
    with suppress(OSError):
        if as_json:
            print_json(_problem(refusal))
    with suppress(OSError):
        _show(refusal)
        if isinstance(error, UsageError) and error.ctx:
            tell(Span(f"See `{error.ctx.command_path} --help`.", "dim"))
    return error.exit_code if isinstance(error, ClickException) else 1


def _refusal(error: Exception) -> GalerneError:
    if isinstance(error, GalerneError):
        return error
    if isinstance(error, ClickException):
        return InvalidError(error.format_message())
    if isinstance(error, OSError):
        return GalerneError(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    # Its text may hold a secret.
    return GalerneError(f"Unexpected {type(error).__name__}, which is a bug; GALERNE_DEBUG=1 shows where it happens")


def _show(error: GalerneError) -> None:
    lines = _grouped(error.faults)
    detail = error.detail
    if len(error.faults) == 1 and str(error.faults[0]) in detail:
        lines = []
    elif lines and (sample := re.search(rf"{re.escape(str(error.faults[0]))} \(and [0-9,]+ more\)(\. )?", detail)):
        detail = (detail[: sample.start()] + detail[sample.end() :]).strip() or error.title  # The list has it.
    first, *others = _with_options(detail).split("\n")
    tell(Span("Error: ", "red"), first)
    for line in others:
        tell(line)
    for line in lines[:_MOST_FAULTS]:
        tell("  ", _with_options(line))
    if len(lines) > _MOST_FAULTS:
        tell(f"  and {len(lines) - _MOST_FAULTS:,} more, which --json lists")


def _grouped(faults: Sequence[Fault]) -> list[str]:
    """The same fault on many layers makes one line. Each place in a file keeps its own."""
    groups: dict[object, list[Fault]] = {}
    for number, fault in enumerate(faults):
        groups.setdefault((fault.variable, fault.message) if _LAYERS.fullmatch(fault.place) else number, []).append(
            fault
        )
    lines = []
    for group in groups.values():
        fault, layers = group[0], [found for each in group if (found := _LAYERS.fullmatch(each.place))]
        if len(layers) > 1:
            count = sum(1 + int((found[2] or "0").replace(",", "")) for found in layers)
            fault = replace(fault, place=named([found[1] for found in layers], count, 3))
        lines.append(str(fault))
    return lines


def _with_options(text: str) -> str:
    """The server names the fields of its API; here they are options."""
    return _FIELDS.sub(lambda field: "--" + field[1].replace("_", "-"), text)


def _problem(error: GalerneError) -> dict[str, object]:
    return {
        **error.extra,
        "type": "about:blank",
        "title": error.title,
        "status": error.status,
        "detail": error.detail,
        "errors": [{"message": each.message, "place": each.place, "variable": each.variable} for each in error.faults],
    }
