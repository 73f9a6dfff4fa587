"""How a failure is shown: words on stderr and, with --json, a problem document on stdout."""

import re
from contextlib import suppress

from typer._click.exceptions import ClickException, NoArgsIsHelpError, UsageError

from galerne.cli.output import Span, print_json, tell
from galerne.errors import GalerneError, InvalidError

_MOST_FAULTS = 50
_FIELDS = re.compile(r"(?<![\w'/-])(allow_invalid|skip_missing|skip_conflicts|keep_overrides|base_revision)\b")


def usage(message: str) -> Exception:
    """To raise when the command line itself is wrong: the exit code is 2."""
    from typer._click.globals import get_current_context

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
    faults = error.faults
    first, *others = _with_options(error.detail).split("\n")
    tell(Span("Error: ", "red"), first)
    for line in others:
        tell(line)
    if len(faults) == 1 and str(faults[0]) in error.detail:
        return
    for fault in faults[:_MOST_FAULTS]:
        tell("  ", _with_options(str(fault)))
    if len(faults) > _MOST_FAULTS:
        tell(f"  and {len(faults) - _MOST_FAULTS:,} more, which --json lists")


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
