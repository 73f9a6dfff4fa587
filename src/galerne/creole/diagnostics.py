"""Collects what is wrong in dictionaries, and reads the attributes that may be wrong anywhere."""

from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from galerne.creole.document import File, Node
from galerne.engine.schema import Origin
from galerne.errors import Fault, did_you_mean

MAX_FAULTS = 1_000
_MAX_SUGGESTIONS = 30


class _Faults:
    def __init__(self) -> None:
        self._found: dict[Fault, tuple[int, int]] = {}
        self._left_out = 0

    def add(self, file: File, line: int, message: str, variable: str | None) -> None:
        if len(self._found) >= MAX_FAULTS:
            self._left_out += 1
            return
        short = message if len(message) <= 600 else message[:600] + "..."
        self._found.setdefault(Fault(short, f"{file.name}:{line}", variable and variable[:200]), (file.rank, line))

    def in_order(self) -> tuple[Fault, ...]:
        faults = sorted(self._found, key=self._found.__getitem__)
        return (*faults, Fault(f"and {self._left_out:,} more")) if self._left_out else tuple(faults)


class Diagnostics:
    def __init__(self) -> None:
        self.errors = _Faults()
        self.warnings = _Faults()
        self._suggestions = 0

    def error(self, node: Node, message: str, variable: str | None = None) -> None:
        self.errors.add(node.file, node.line, message, variable)

    def warn(self, node: Node, message: str, variable: str | None = None) -> None:
        self.warnings.add(node.file, node.line, message, variable)

    def advise(self, node: Node, message: str, variable: str | None = None) -> None:
        """A warning about something that stays in the schema. It is not given again for the flattened XML."""
        if not node.file.flattened:
            self.warn(node, message, variable)

    def suggest(self, name: str, known: Iterable[str]) -> str:
        """Each suggestion scans every known name, so only the first faults get one."""
        self._suggestions += 1
        return did_you_mean(name, known) if self._suggestions <= _MAX_SUGGESTIONS else ""

    def flag(self, node: Node, name: str) -> bool | None:
        """A boolean attribute, or nothing if it is absent."""
        if name not in node.attributes:
            return None
        text = node.get(name).lower()
        if text not in ("true", "false"):
            self.error(node, f"the attribute '{name}' of <{node.tag}> must be True or False")
            return None
        return text == "true"

    def required(self, node: Node, name: str) -> str:
        text = node.get(name)
        if not text:
            self.error(node, f"<{node.tag}> needs the attribute '{name}'")
        return text

    def origin(self, node: Node) -> Origin:
        if node.file.flattened and (written := self.origins(node, "origin")):
            return written[0]
        return Origin(node.file.model, node.file.name, node.line)

    def origins(self, node: Node, name: str) -> list[Origin]:
        """The origins that a flattened dictionary carries in an attribute."""
        origins = []
        for text in node.get(name).split() if node.file.flattened else ():
            model, _, rest = text.partition("/")
            dictionary, _, line = rest.partition(":")
            if line.isascii() and line.isdigit() and len(line) < 10:
                origins.append(Origin(_unquoted(model), _unquoted(dictionary), int(line)))
            else:
                self.error(node, f"the attribute '{name}' must be written model/file:line")
        return origins


def origin_text(origin: Origin) -> str:
    return f"{_quoted(origin.model)}/{_quoted(origin.dictionary)}:{origin.line}"


@lru_cache(maxsize=1024)
def _quoted(name: str) -> str:
    return quote(name, safe="", errors="surrogateescape")


def _unquoted(text: str) -> str:
    return unquote(text, errors="surrogateescape")
