"""Commands that look across many servers."""

from functools import partial
from typing import Annotated

import typer

from galerne.cli import completion, sources
from galerne.cli.failures import usage
from galerne.cli.flow import Write, writes
from galerne.cli.options import Full, Json, Select, Servers, Variables, name_of, selectors, variable_names
from galerne.cli.output import Span, counted, fields, named, print_json, progress, say, shown, table, tell, when
from galerne.cli.plans import limit
from galerne.cli.session import connect


def spread(
    variable: Annotated[str, typer.Argument(metavar="VAR", autocompletion=completion.variables)],
    select: Select = None,
    servers: Servers = None,
    full: Full = False,
    as_json: Json = False,
) -> None:
    """Show which values a variable has, on how many servers, and from where."""
    found = connect().spread(variable, selectors(select, servers), limit=limit(full))
    if as_json:
        return print_json(found)
    rows = [
        (
            f"{each['count']:,}",
            Span("(disabled)", "dim") if each["disabled"] else shown(each["value"]),
            ", ".join(
                f"{'/'.join(filter(None, (one['kind'], one['name'])))} ({one['count']:,})" for one in each["sources"]
            ),
            named(each["servers"], each["count"], each["count"] if full else 3),
        )
        for each in found["values"]
    ]
    table(("servers", "value", "from", "on"), rows, cut=not full)
    having = counted(found["total"] - found["lacking"], "server")
    lacking = f"; {found['lacking']:,} more lack the variable" if found["lacking"] else ""
    hidden = "; --full lists them all" if found["distinct"] > len(rows) else ""
    return tell(f"{counted(found['distinct'], 'value')} on {having}{lacking}{hidden}.")


def overrides(
    target: Annotated[str, typer.Argument(metavar="VARIANT", autocompletion=completion.variants)],
    variable: Annotated[str | None, typer.Argument(metavar="[VAR]", autocompletion=completion.variables)] = None,
    as_json: Json = False,
) -> None:
    """List what a variant's descendants set for themselves: what --force would remove."""
    found = connect().overrides(name_of(target, "variant"), variable)
    if as_json:
        return print_json(found)
    rows = [
        (each["target"], each["variable"], shown(each["value"]), Span(sources.stamp(each["source"]), "dim"))
        for each in found["overrides"]
    ]
    return table(("layer", "variable", "value", "set in"), rows, empty="No override.")


def problems(select: Select = None, servers: Servers = None, as_json: Json = False) -> None:
    """List invalid and missing values, orphans, and held model updates."""
    found = connect().problems(selectors(select, servers))
    if as_json:
        return print_json(found)
    rows = [
        (server["name"], sources.status(server["status"]), each["variable"], f"{each['kind']}: {each['message']}")
        for server in found["servers"]
        for each in server["problems"]
    ]
    table(("server", "status", "variable", "problem"), rows, cut=False, empty="No server has a problem.")
    for held in found["held"]:
        say(Span("Held: ", "yellow"), f"update {held['id']} of model/{held['model']}, by {held['author']}")
        say(f"  {held['reason']}")
    return None


@writes
def drift(
    target: Annotated[str | None, typer.Argument(metavar="[SERVER]", autocompletion=completion.layers)] = None,
    *,
    write: Write,
    select: Select = None,
    servers: Servers = None,
    variables: Variables = None,
    adopt: Annotated[bool, typer.Option("--adopt", help="Store what the machines reported as their values.")] = False,
) -> None:
    """List where machines differ from their configuration, or adopt that."""
    if target and (select or servers):
        raise usage("Give either a server, or --select or --servers")
    if adopt and not (target or select or servers):
        raise usage("--adopt needs a server, --select or --servers; for the whole fleet, write --select all")
    chosen = selectors(select, [f"{name_of(target, 'server')},"] if target else servers)
    if adopt:
        write.run(partial(connect().adopt_drift, chosen, variables=variable_names(variables)))
        return None
    found = connect().drift(chosen, variables=variable_names(variables))
    if write.as_json:
        return print_json(found)
    rows = [
        (
            each["server"],
            each["variable"],
            shown(each["expected"]),
            Span(shown(each["reported"]), "yellow"),
            when(each["time"]),
            "yes" if each["adoptable"] else "no",
        )
        for each in found["drift"]
    ]
    return table(("server", "variable", "expected", "reported", "seen", "adoptable"), rows, empty="No drift.")


@writes
def tidy(
    write: Write,
    apply: Annotated[bool, typer.Option("--apply", help="Write the proposal; --yes and --plan-id do too.")] = False,
) -> None:
    """Propose to turn needless overrides into inheritance, with no value changed."""
    with progress("Looking for needless overrides"):
        found = connect().tidy()
    planning = apply or write.yes or write.plan_id or write.dry_run
    if not write.as_json:
        rows = [
            (
                each["variable"],
                f"move {shown(each['value'])} up to {each['variant']}"
                if each["reason"] == "repeated"
                else "reset: it equals what is inherited",
                named(each["targets"], each["count"], 20 if write.full else 3),
            )
            for each in found["proposals"]
        ]
        table(("variable", "proposal", "now set on"), rows, cut=not write.full, empty="Nothing to tidy.")
        if not rows:
            return
        if planning:
            say()
        else:
            tell("Nothing was written. --dry-run shows the plan, and --apply writes it.")
    if planning:
        write.titled("Tidy").change(found["operations"], base_revision=found["revision"])
    elif write.as_json:
        print_json(found)


def status(as_json: Json = False) -> None:
    """Show which server answers, as whom, and the state of its fleet."""
    client = connect()
    overview = client.overview()
    troubled = {
        state: client.get("/servers", selector=f"status={state}", limit=1)["total"]
        for state in ("invalid", "incomplete")
    }
    if as_json:
        return print_json({"url": client.url, **overview, **troubled})
    counts = overview["models"], overview["variants"], overview["groups"], overview["servers"]
    troubles = ", ".join(f"{count:,} {state}" for state, count in troubled.items() if count)
    return fields(
        [
            ("Server", f"{client.url}, Galerne {overview['version']}"),
            ("User", f"{overview['user']} ({', '.join(overview['grants'])})"),
            ("Revision", str(overview["revision"])),
            ("Fleet", ", ".join(map(counted, counts, ("model", "variant", "group", "server")))),
            ("Problems", Span(f"{troubles}; see `galerne problems`", "yellow") if troubles else "none"),
        ]
    )
