"""`apply`: a fleet file as one change."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from galerne.cli.flow import Write, writes
from galerne.cli.options import BaseRevision
from galerne.cli.output import progress
from galerne.errors import GalerneError


@writes
def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A fleet file, in YAML or JSON.")],
    write: Write,
    prune: Annotated[
        bool, typer.Option("--prune", help="On the layers that it names, also reset the values that it omits.")
    ] = False,
    base_revision: BaseRevision = None,
) -> None:
    """Make the fleet match a fleet file, in one revision.

    It sets what the file names and leaves the rest; applying it twice changes nothing.
    """
    from galerne.formats import fleet_file

    with progress(f"Reading {file.name}"):
        fleet = fleet_file.read(file, prune)
    try:
        write.titled(f"Apply {file.name}").change(fleet.operations, base_revision=base_revision)
    except GalerneError as error:
        raise _located(error, file, fleet.places, [each["target"] for each in fleet.operations]) from None


def _located(error: GalerneError, file: Path, places: Mapping[str, str], targets: list[str]) -> GalerneError:
    """The server names things and operations; whoever wrote the file wants its lines."""
    from galerne.formats.fleet_file import value_places

    by_number = {f"operations[{number}]": target for number, target in enumerate(targets)}
    things = [by_number.get(fault.place.partition(".")[0], fault.place) for fault in error.faults]
    valued = [(thing, fault.variable) for thing, fault in zip(things, error.faults, strict=True) if fault.variable]
    exact = value_places(file, [(thing, variable) for thing, variable in valued if thing in places])
    faults, detail = [], error.detail
    for thing, fault in zip(things, error.faults, strict=True):
        line = exact.get((thing, fault.variable or "")) or places.get(thing)
        faults.append(replace(fault, place=f"{line}: {thing}") if line else fault)
    if faults:
        detail = detail.replace(str(error.faults[0]), str(faults[0]))
    elif line := next((places[word] for word in detail.replace(":", " ").split() if word in places), None):
        detail = f"{line}: {detail}"
    return type(error)(detail, faults, **error.extra)
