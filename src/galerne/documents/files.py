"""The files that come out of Galerne, and those that go in."""

from typing import Literal, TypeAlias

FileFormat: TypeAlias = Literal["eol", "json", "yaml", "shell"]
