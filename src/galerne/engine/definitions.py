"""What models, variants, groups and servers are, apart from the values that they hold."""

from typing import Literal, TypeAlias

from msgspec import Struct

Kind: TypeAlias = Literal["model", "variant", "group", "server"]


class File(Struct, frozen=True):
    """A dictionary or a patch. The models service keeps its bytes."""

    name: str
    digest: str
    """SHA-256 of the bytes, in hexadecimal."""


class Model(Struct, frozen=True, tag="model", omit_defaults=True):
    name: str
    parents: tuple[str, ...] = ()
    succeeds: str | None = None
    release: str | None = None
    description: str = ""
    dictionaries: tuple[File, ...] = ()
    packages: tuple[str, ...] = ()
    patches: tuple[File, ...] = ()
    secrets: tuple[str, ...] = ()
    not_secrets: tuple[str, ...] = ()
    digest: str = ""
    """Names the flattened version in effect."""


class Variant(Struct, frozen=True, tag="variant", omit_defaults=True):
    """A model's own variant has its model's name, and its parents follow the model's."""

    name: str
    model: str
    parents: tuple[str, ...] = ()
    description: str = ""


class Group(Struct, frozen=True, tag="group", omit_defaults=True):
    name: str
    selector: str | None = None
    members: tuple[str, ...] = ()
    model: str | None = None
    priority: int | None = None
    description: str = ""


class Server(Struct, frozen=True, tag="server", omit_defaults=True):
    name: str
    model: str
    variants: tuple[str, ...] = ()
    tags: dict[str, str] = {}
    id: int | None = None
    description: str = ""


Definition: TypeAlias = Model | Variant | Group | Server
