"""`tag`, `move`, `rename` and `delete`: where a thing stands, and what it is called."""

from collections.abc import Mapping
from dataclasses import replace as with_fields

from msgspec.structs import replace

from galerne.engine.changes.structure import check_server, restructure
from galerne.engine.changes.workspace import Workspace
from galerne.engine.definitions import Definition, Group, Model, Server, Variant
from galerne.engine.layers import Layer, check_name
from galerne.engine.operations import Aimed, Move, Tag
from galerne.engine.selector_syntax import parse, render, tag_key_fault
from galerne.errors import ConflictError, InvalidError, some

_MOST_TAGS = 200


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
    kinds = _kinds(layer)
    fleet = work.flush()
    for each in [*fleet.shared.layers.values(), *([layer] if layer.kind == "server" else fleet.servers.values())]:
        definition = _renamed(each.definition, kinds, layer.name, name)
        if each.kind in kinds and each.name == layer.name:
            definition = replace(definition, name=name)
        work.redefine(each, definition)
    if layer.kind != "server" or fleet.hierarchy.groups:
        restructure(work)


def delete(work: Workspace, layer: Layer) -> None:
    _refuse_own_variant(work, layer, "delete")
    fleet = work.flush()
    if layer.kind == "server":
        work.remove(layer)
        for group in fleet.all("group"):
            if isinstance(group.definition, Group) and layer.name in group.definition.members:
                members = tuple(name for name in group.definition.members if name != layer.name)
                work.redefine(group, replace(group.definition, members=members))
                work.flush()
        return
    kinds = _kinds(layer)
    doomed = [work.find(f"{kind}/{layer.name}") for kind in kinds]
    everything = [*fleet.shared.layers.values(), *fleet.servers.values()]
    users = [
        e for e in everything if e not in doomed and _renamed(e.definition, kinds, layer.name, "-") != e.definition
    ]
    if users:
        named = sorted(each.key for each in users if work.sees(each)) or ["things that you cannot see"]
        raise ConflictError(f"{layer.key} is in use by {some(named, 10)}; move or delete them first")
    for each in doomed:
        work.remove(each)
    restructure(work)


def renamed_in_selector(selector: str, keys: tuple[str, ...], old: str, new: str) -> str:
    requirements = parse(selector)
    changed = tuple(
        with_fields(each, values=tuple(new if value == old else value for value in each.values))
        if each.key in keys
        else each
        for each in requirements
    )
    return selector if changed == requirements else render(changed)


def _servers(work: Workspace, operation: Aimed, verb: str) -> list[Layer]:
    layers, _ = work.aims(operation)
    if layers and layers[0].kind != "server":
        raise InvalidError(f"{verb} applies to servers; use update for {layers[0].key}")
    return layers


def _kinds(layer: Layer) -> tuple[str, ...]:
    return ("model", "variant") if layer.kind == "model" else (layer.kind,)


def _refuse_own_variant(work: Workspace, layer: Layer, verb: str) -> None:
    if layer.kind == "variant" and work.get(f"model/{layer.name}"):
        raise InvalidError(f"{layer.key} is the own variant of model/{layer.name}: {verb} the model")


def _renamed(definition: Definition, kinds: tuple[str, ...], old: str, new: str) -> Definition:
    """The definition with its references to one thing renamed."""

    def one(kind: str, name: str | None) -> str | None:
        return new if kind in kinds and name == old else name

    def each(kind: str, names: tuple[str, ...]) -> tuple[str | None, ...]:
        return tuple(one(kind, name) for name in names)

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
    keys = ("name",) if kinds == ("server",) else kinds
    return replace(
        definition,
        model=one("model", definition.model),
        members=each("server", definition.members),
        selector=definition.selector and renamed_in_selector(definition.selector, keys, old, new),
    )
