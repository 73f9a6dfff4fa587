"""`tag`, `move`, `rename` and `delete`: where a thing stands, and what it is called."""

from collections.abc import Mapping, Set
from dataclasses import replace as with_fields

from msgspec.structs import replace

from galerne.engine.changes.structure import check_server, restructure
from galerne.engine.changes.workspace import Workspace
from galerne.engine.definitions import Definition, Group, Model, Server, Variant
from galerne.engine.layers import Layer, check_name
from galerne.engine.operations import Aimed, Move, Tag
from galerne.engine.selector_syntax import parse, render, tag_key_fault
from galerne.errors import ConflictError, InvalidError, some

NewNames = Mapping[tuple[str, str], str]
"""By kind and present name."""

_MOST_TAGS = 200
_KIND_OF_KEY = {"name": "server", "model": "model", "variant": "variant", "group": "group"}


def merged_tags(tags: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    for key, value in changes.items():
        if value is not None and (fault := tag_key_fault(key)):
            raise InvalidError(fault)
    merged = {key: value for key, value in sorted({**tags, **changes}.items()) if value is not None}
    if len(merged) > _MOST_TAGS:
        raise InvalidError(f"a server may have {_MOST_TAGS} tags at most")
    return merged


def run_tag(work: Workspace, operation: Tag) -> None:
    for layer in _servers(work, operation, "tag"):
        work.redefine(layer, replace(layer.server, tags=merged_tags(layer.server.tags, operation.tags)))


def run_move(work: Workspace, operation: Move) -> None:
    """A new variant takes the place of the one that it replaces; otherwise it comes first, as the strongest."""
    hierarchy = work.settled.hierarchy
    if operation.model is not None:
        hierarchy.known("move", "model", operation.model)
    for name in (*operation.add_variants, *operation.remove_variants):
        hierarchy.known("move", "variant", name)
    for layer in _servers(work, operation, "move"):
        listed = layer.server.variants
        place = next((index for index, name in enumerate(listed) if name in operation.remove_variants), 0)
        variants = [name for name in listed if name not in operation.remove_variants]
        for name in reversed(dict.fromkeys(operation.add_variants)):
            if name not in variants:
                # A child must come before its ancestors.
                first = min([place, *(i for i, each in enumerate(variants) if each in hierarchy.lineage(name))])
                after = [i + 1 for i, each in enumerate(variants) if name in hierarchy.lineage(each)]
                variants.insert(max([first, *after]), name)
        moved = replace(layer.server, model=operation.model or layer.server.model, variants=tuple(variants))
        check_server(work, work.redefine(layer, moved))
    work.raise_faults()


def rename(work: Workspace, layer: Layer, name: str) -> None:
    """Whatever refers to it follows. A model's own variant follows too."""
    check_name(layer.kind, name)
    _refuse_own_variant(work, layer, "rename")
    if name == layer.name:
        return
    fleet = work.flush()
    rename_all(work, {(kind, layer.name): name for kind in _kinds(layer)})
    if layer.kind != "server" or fleet.hierarchy.groups:
        restructure(work)


def rename_all(work: Workspace, names: NewNames) -> None:
    """Renames all at once, so that two things may swap their names. The caller checks the outcome."""
    if any(kind != "server" for kind, _ in names):
        layers = work.layers()
    else:
        layers = [*work.shared_layers(), *filter(None, (work.get(f"server/{name}") for _, name in names))]
    for layer in layers:
        if (layer.kind, layer.name) in names:
            work.remove(layer)
    for layer in layers:
        work.redefine(layer, renamed(layer, names))


def delete(work: Workspace, layer: Layer) -> None:
    _refuse_own_variant(work, layer, "delete")
    if layer.kind == "server":
        work.remove(layer)
        unlist(work, {layer.name})
        work.flush()
        return
    kinds = _kinds(layer)
    doomed = [work.find(f"{kind}/{layer.name}") for kind in kinds]
    gone = {(kind, layer.name) for kind in kinds}
    users = [each for each in work.layers() if each not in doomed and gone & references(each.definition)]
    if users:
        named = sorted(each.key for each in users if work.sees(each)) or ["things that you cannot see"]
        raise ConflictError(f"{layer.key} is in use by {some(named, 10)}; move or delete them first")
    for each in doomed:
        work.remove(each)
    restructure(work)


def unlist(work: Workspace, servers: Set[str]) -> None:
    """Takes servers out of the members of every group."""
    for group in work.shared_layers():
        if isinstance(group.definition, Group) and not servers.isdisjoint(group.definition.members):
            members = tuple(member for member in group.definition.members if member not in servers)
            work.redefine(group, replace(group.definition, members=members))


def renamed_selector(selector: str, names: NewNames) -> str:
    requirements = parse(selector)
    changed = []
    for each in requirements:
        kind = _KIND_OF_KEY.get(each.key, "")
        changed.append(with_fields(each, values=tuple(names.get((kind, value), value) for value in each.values)))
    return selector if tuple(changed) == requirements else render(tuple(changed))


def references(definition: Definition) -> set[tuple[str, str | None]]:
    """The kinds and names of the things that it cannot do without."""
    match definition:
        case Model():
            models = (definition.succeeds, *definition.parents)
            return {("variant", definition.name), *(("model", name) for name in models)}
        case Variant():
            return {("model", definition.model), *(("variant", name) for name in definition.parents)}
        case Server():
            return {("model", definition.model), *(("variant", name) for name in definition.variants)}
    requirements = parse(definition.selector) if definition.selector else ()
    named = ((each.key, name) for each in requirements if each.key in ("model", "variant") for name in each.values)
    return {("model", definition.model), *named}


def _servers(work: Workspace, operation: Aimed, verb: str) -> list[Layer]:
    layers, _ = work.aims(operation)
    if layers and layers[0].kind != "server":
        raise InvalidError(f"{verb} applies to servers only, not to {layers[0].key}")
    return layers


def _kinds(layer: Layer) -> tuple[str, ...]:
    return ("model", "variant") if layer.kind == "model" else (layer.kind,)


def _refuse_own_variant(work: Workspace, layer: Layer, verb: str) -> None:
    if layer.kind == "variant" and work.get(f"model/{layer.name}"):
        raise InvalidError(f"{layer.key} is the own variant of model/{layer.name}: {verb} the model")


def renamed(layer: Layer, names: NewNames) -> Definition:
    """Its definition, with its name and its references renamed."""

    def one(kind: str, name: str | None) -> str | None:
        return name and names.get((kind, name), name)

    def each(kind: str, listed: tuple[str, ...]) -> tuple[str | None, ...]:
        return tuple(one(kind, name) for name in listed)

    definition = replace(layer.definition, name=one(layer.kind, layer.name))
    match definition:
        case Model():
            return replace(
                definition, parents=each("model", definition.parents), succeeds=one("model", definition.succeeds)
            )
        case Variant():
            return replace(
                definition, model=one("model", definition.model), parents=each("variant", definition.parents)
            )
        case Server():
            return replace(
                definition, model=one("model", definition.model), variants=each("variant", definition.variants)
            )
    return replace(
        definition,
        model=one("model", definition.model),
        members=each("server", definition.members),
        selector=definition.selector and renamed_selector(definition.selector, names),
    )
