"""Commands that list models, variants, groups and servers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from galerne.cli import completion, sources
from galerne.cli.options import Json, Select, Servers, listed, name_of, selectors
from galerne.cli.output import Line, Node, Span, counted, print_json, say, say_all, shown, table, tell, tree
from galerne.cli.session import connect
from galerne.errors import did_you_mean

if TYPE_CHECKING:
    from galerne.client import Client
    from galerne.documents import Variant


def servers(
    select: Select = None,
    servers: Servers = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="VAR,VAR", help="A column for each of these.", autocompletion=completion.variables),
    ] = None,
    names: Annotated[bool, typer.Option("--names", help="Only the names, as --servers reads them.")] = False,
    as_json: Json = False,
) -> None:
    """List servers, with the values of some variables."""
    client, variables = connect(), listed(show)
    found = client.servers(selectors(select, servers), show=variables)
    if as_json:
        print_json(found)
    elif names:
        say_all([each["name"]] for each in found["servers"])
    else:
        rows: list[Line] = []
        for each in found["servers"]:
            values = each.get("values", {})
            details = [shown(values[name]) if name in values else "-" for name in variables]
            details = details or [",".join(each["variants"]) or "-", tags_text(each["tags"])]
            rows.append([each["name"], each["model"], sources.status(each["status"]), *details])
        table(("name", "model", "status", *(variables or ("variants", "tags"))), rows)
        tell(f"{counted(found['total'], 'server')}.")
    if select and not found["total"]:
        _doubt_tags(client, select)


def models(as_json: Json = False) -> None:
    """List the models."""
    found = connect().models()
    if as_json:
        return print_json(found)
    rows = [
        (
            each["name"],
            each["release"] or "-",
            (",".join(each["parents"]) or "-") + (f" (succeeds {each['succeeds']})" if each["succeeds"] else ""),
            f"{each['variables']:,}",
            f"{each['servers']:,}",
            each["description"],
        )
        for each in found["models"]
    ]
    headers = ("name", "release", "parents", "variables", "servers", "description")
    return table(headers, rows, empty="There is no model yet: see `galerne apply --help`.")


def variants(
    root: Annotated[
        str | None,
        typer.Argument(metavar="[VARIANT]", help="Only it and its descendants.", autocompletion=completion.variants),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the variants, as a tree."""
    client = connect()
    top = client.variant(name_of(root, "variant"))["name"] if root else None
    found = client.variants()
    if top:
        found["variants"] = [each for each in found["variants"] if top in each["lineage"]]
        found["total"] = len(found["variants"])
    if as_json:
        return print_json(found)
    if not found["variants"]:
        say("There is no variant yet: each model comes with its own.")
    by_name = {each["name"]: each for each in found["variants"]}
    children: dict[str | None, list[Variant]] = {}
    for each in sorted(by_name.values(), key=lambda each: not each["own"]):
        parent = next((name for name in _parents(each) if name in by_name), None)
        children.setdefault(parent, []).append(each)
    return say_all(line for each in children.get(None, ()) for line in tree(_branch(each, None, children)))


def groups(as_json: Json = False) -> None:
    """List the groups."""
    found = connect().groups()
    if as_json:
        return print_json(found)
    rows = [
        (
            each["name"],
            " + ".join(filter(None, (each["selector"], f"{len(each['members']):,} listed" if each["members"] else "")))
            or "-",
            f"{each['servers']:,}",
            each["model"] or "-",
            "-" if each["priority"] is None else str(each["priority"]),
            f"{each['values']:,}",
            each["description"],
        )
        for each in found["groups"]
    ]
    headers = ("name", "members", "servers", "model", "priority", "values", "description")
    return table(headers, rows, empty="There is no group.")


def tags_text(tags: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in tags.items())


def _parents(variant: "Variant") -> list[str]:
    """One that names a model and no parent inherits from that model's own variant."""
    return variant["parents"] + ([] if variant["own"] else [variant["model"]])


def _branch(variant: "Variant", under: str | None, children: Mapping[str | None, Sequence["Variant"]]) -> Node:
    """A variant with several parents appears once, under the first."""
    facts = [counted(variant["servers"], "server"), counted(variant["values"], "value")]
    if variant["locked"]:
        facts.append(f"locks {', '.join(variant['locked'])}")
    if under and (others := [name for name in variant["parents"] if name != under]):
        facts.append(f"also under {', '.join(others)}")
    name = Span(f"{variant['name']} (model)", "bold") if variant["own"] else Span(variant["name"])
    below = [_branch(each, variant["name"], children) for each in children.get(variant["name"], ())]
    return Node([name, Span(f"  {', '.join(facts)}", "dim")], below)


def _doubt_tags(client: "Client", select: Sequence[str]) -> None:
    """A read may name a tag that nobody has; when it finds nothing, a slip is the likely cause."""
    from galerne.engine.selector_syntax import RESERVED, parse

    known: dict[str, set[str]] = {}
    for server in client.servers()["servers"]:
        for key, value in (*server["tags"].items(), ("name", server["name"])):
            known.setdefault(key, set()).add(value)
    for each in (requirement for selector in select for requirement in parse(selector)):
        if each.key in known:
            for value in set(each.values) - known[each.key]:
                tell(f"No server has {each.key}={value}{did_you_mean(value, known[each.key])}")
        elif each.key not in RESERVED and not each.key.startswith("var."):
            tell(f"No server has a tag {each.key!r}{did_you_mean(each.key, [*known, *RESERVED])}")
