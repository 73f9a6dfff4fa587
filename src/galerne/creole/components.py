"""Files, services, packages and containers. They never affect a value, so they are kept as plain records."""

from collections.abc import Callable
from dataclasses import replace

from galerne.creole.diagnostics import Diagnostics
from galerne.creole.document import Node
from galerne.engine.schema import Component, Condition

LISTS = {
    "file": "filelist",
    "service": "servicelist",
    "port": "service_accesslist",
    "tcpwrapper": "service_accesslist",
    "ip": "service_restrictionlist",
    "interface": "interfacelist",
    "host": "hostlist",
    "fstab": "fstablist",
}
"""For each kind, the attribute through which conditions reach it."""
NAMED_BY_ATTRIBUTE = ("file", "host", "fstab", "container")
"""The others are named by their text."""
WRAPPERS = {"port": "service_access", "tcpwrapper": "service_access", "ip": "service_restriction"}
"""These kinds sit in an element that names their service."""
EVERY_CONTAINER = "all"


class Components:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self.diagnostics = diagnostics
        self._by_container: dict[str | None, list[Component]] = {None: []}
        self._positions: dict[tuple[str | None, str, str], int] = {}

    def read_files(self, section: Node, container: str | None = None) -> None:
        for node in section.children:
            if node.tag not in WRAPPERS.values():
                self._add(node, container)
                continue
            for child in node.children:
                if "service" in node.attributes:
                    child.attributes["service"] = node.attributes["service"]
                self._add(child, container)

    def read_container(self, node: Node) -> None:
        name = EVERY_CONTAINER if node.tag == "all" else self.diagnostics.required(node, "name")
        if name and name != EVERY_CONTAINER:
            self._add(node, name)
        if name:
            self.read_files(node, name)

    def _add(self, node: Node, container: str | None) -> None:
        name = node.get("name") if node.tag in NAMED_BY_ATTRIBUTE else node.content.strip()
        if not name:
            self.diagnostics.warn(node, f"this <{node.tag}> has no name, and is ignored")
            return
        attributes = {key: text for key, text in node.attributes.items() if key not in _NOT_KEPT}
        records = self._by_container.setdefault(container, [])
        position = self._positions.get((container, node.tag, name))
        redefine = self.diagnostics.flag(node, "redefine")
        if position is not None and (redefine or node.tag == "container"):
            merged = dict(records[position].attributes) | attributes
            records[position] = replace(records[position], attributes=tuple(sorted(merged.items())))
            return
        if redefine:
            self.diagnostics.warn(node, f"nothing before declares the {node.tag} '{name}', so it is declared here")
        self._positions[container, node.tag, name] = len(records)
        inside = None if node.tag == "container" else container
        origin = self.diagnostics.origin(node)
        records.append(Component(node.tag, name, origin, inside, tuple(sorted(attributes.items()))))

    def finish(self, conditions_on: Callable[[tuple[str, str]], tuple[Condition, ...]]) -> tuple[Component, ...]:
        """Those of the machine itself, then each container followed by what it holds."""
        return tuple(
            replace(record, conditions=conditions_on(key)) if (key := list_of(record)) else record
            for records in self._by_container.values()
            for record in records
        )


_NOT_KEPT = ("name", "redefine", "origin", "redefined")


def list_of(component: Component) -> tuple[str, str] | None:
    """The kind and name of the list that it is in."""
    kind = LISTS.get(component.kind, "")
    name = dict(component.attributes).get(kind, "").strip()
    return (kind, name) if name else None
